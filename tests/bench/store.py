"""The shared store: what it adds to a move and to a takeover.

etcd has three members, which share this machine's cores and disk with two subnet managers.
A takeover runs from `kill -9`, just after the standby's poll, with the lab's polling options.
Ours ends when a `lease add` on the standby's host has exited 0, and stock's at SUBNET UP.
"""

import subprocess
import time
from statistics import median

from harness import FULL, IBTENANT, wait_for
from harness.bench import Figure, main
from harness.team import running

MOVES = 40
POLLING = {"sminfo_polling_timeout": 1000, "polling_retry_number": 3}
SEATS = "mgmt01", "mgmt02"


def command(manager, *words):
    return subprocess.run([IBTENANT, "--policy", manager.policy, "--state", manager.state, *words],
                          capture_output=True, text=True)


def moves(folder, cluster, store):
    """The milliseconds of each."""
    with running(cluster.lab(folder), SEATS, store) as team:
        master, standby = team
        wait_for(lambda: master.status()["statistics"]["last_verified"], "the first read-back",
                 master.timeout)
        for _ in range(MOVES):
            changes, pkey = cluster.move()
            master.write(changes)
            if store:
                team.wait_until_agreed()
            start = time.monotonic()
            done = command(master, "apply")
            yield (time.monotonic() - start) * 1e3
            assert not done.returncode, done.stdout + done.stderr
        assert pkey | FULL in master.keys(cluster.mover)


def kill_after_poll(master):
    """So that every takeover waits for the same number of polls. Returns when that was."""
    with master.lab.shim.tally("Get", "SMInfo", target=master.port) as polls:
        while not polls.matches:
            time.sleep(0.001)
    time.sleep(0.05)
    start = time.monotonic()
    master.kill()
    return start


def serve_change(standby, host):
    """A client gives up after a while, and a prolog would try again."""
    wait_for(lambda: not command(standby, "lease", "add", "--extend", "job", host).returncode,
             "a change", standby.lab.timeout)


def takeovers(folder, cluster, count, partitions=None):
    """The seconds of each. With `partitions`, it is stock OpenSM with that file."""
    stock = {"partition_config_file": partitions} if partitions else {}
    lab = cluster.lab(folder, plugin=not stock, opensm_options={**POLLING, **stock})
    with running(lab, SEATS, store=not stock) as team:
        master, standby = team
        for _ in range(count):
            if not stock:
                team.wait_until_agreed()
            with open(standby.folder / "opensm.log") as log:
                log.read()
                start = kill_after_poll(master)
                while stock and "-> SUBNET UP" not in (line := log.readline()):
                    assert standby.alive(), standby.log_tail()
                    time.sleep(0 if line else 0.005)
            if not stock:
                serve_change(standby, cluster.mover)
            yield time.monotonic() - start
            if not stock:
                assert len(lab.keys(cluster.mover)) > 1
                standby.ibtenant("lease", "end", "job")
            team.rejoin(master, below=standby)
            master, standby = standby, master


def measure(bench):
    cluster = bench.cluster(bench.size(4096, 128))
    size = f"{cluster.ports:,} ports"
    ours, plain = (median(moves(bench.folder / f"move-{store}", cluster, store))
                   for store in (True, False))
    yield Figure(f"move with a store, {size}", ours, plain, "ms", at_most=2)

    cluster.members[0].remove(cluster.mover)
    count = bench.size(5, 1)
    ours = median(takeovers(bench.folder / "ours", cluster, count))
    stock = median(takeovers(bench.folder / "stock", cluster, count,
                             bench.folder / "ours/state/partitions.conf"))
    yield Figure(f"takeover until a change is served, {size}", ours, stock, "s", at_most=1.2)


main(measure)
