"""Steps with two subnet managers."""

from .manager import wait_for

# So that no timer's sweep comes between the steps of a test.
NO_TIMED_SWEEPS = {"sweep_interval": 86400}


def start_standby(lab, **options):
    standby = lab.standby(**options)
    wait_for(lambda: standby.status()["role"] == "standby" and standby.status()["generation"],
             "a standby with a policy")
    return standby


def wait_until_master(manager):
    def is_master():
        status = manager.status()
        return (status["role"], status["phase"]) == ("master", "idle") \
            and status["statistics"]["sweeps"]
    wait_for(is_master, f"{manager.name} to be master", timeout=60)


def fail_over(lab, standby):
    lab.kill()
    wait_until_master(standby)


def lease(manager, name, hosts, **members):
    """Returns the new lease's key, in its full form."""
    reply = manager.request("lease_add", name=name, hosts=hosts, **members)
    assert reply["exit"] == 0, reply
    return int(reply["result"]["lease"]["pkey"], 0) | 0x8000


def reboot(lab, manager, host):
    lab.unlink(host)
    manager.sweep()
    lab.relink(host)
    manager.sweep()


def cut_uplinks(lab, leaf):
    """The leaf goes on switching, and its cards stay Active."""
    for uplink in uplinks(lab, leaf):
        lab.unlink(uplink)


def mend_uplinks(lab, leaf):
    for uplink in uplinks(lab, leaf):
        lab.relink(uplink)


def uplinks(lab, leaf):
    switch, = lab.topology.select(leaf)
    return [f"{leaf}/{number}" for number, (peer, _) in switch.links.items() if peer.is_switch]
