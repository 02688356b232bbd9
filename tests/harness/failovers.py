"""Failover after failover, on a fabric on which every host runs a job."""

from .managers import lease
from .topology import Topology, base_policy

HOSTS_ON_A_LEAF = 25


def pool(hosts):
    """(topology, policy) with the free hosts n0, n1 and so on, and mgmt1 and mgmt2."""
    fabric = Topology().add_switch("spine1")
    fabric.add_host("mgmt1", "spine1").add_host("mgmt2", "spine1")
    for number in range(hosts):
        leaf = f"leaf{number // HOSTS_ON_A_LEAF + 1}"
        if leaf not in fabric.nodes:
            fabric.add_switch(leaf).link(leaf, "spine1")
        fabric.add_host(f"n{number}", leaf)
    return fabric, base_policy(fabric)


def lease_every_host(team):
    master = team.wait_until_agreed()
    hosts = [node.host for node in team.lab.topology.nodes.values() if node.name[0] == "n"]
    keys = {host: lease(master, f"job-{host}", host) for host in hosts}
    tables = team.lab.tables()
    assert len(set(keys.values())) == len(hosts)
    assert all(key in tables.keys(host) for host, key in keys.items())


def changes_in_failovers(team, count):
    """Kills the master of two that many times, and starts it again as the standby."""
    lab, master = team.lab, team.wait_until_agreed()
    before, leases = lab.tables().snapshot(), master.status()["leases"]
    found = {"tables changed": 0, "ports held": 0, "leases lost": 0}
    # The writes too, as a table might change and change back between two readings.
    with lab.shim.tally("Set", "PKeyTable") as writes:
        for _ in range(count):
            former = master
            former.kill()
            master = team.master()
            found["ports held"] += master.status()["ports"]["held"]
            team.rejoin(former, below=master)
            assert team.wait_until_agreed() is master
            found["leases lost"] += leases - master.status()["leases"]
            after = lab.tables().snapshot()
            found["tables changed"] += sum(after[name] != before[name] for name in before)
        return {**found, "tables written": writes.matches}
