"""OpenSM's memory and descriptors after 10,000 applies, against those after the first tenth."""

import os

from harness import FULL
from harness.bench import Figure, main, memory

SWEEP_EVERY = 100


def usage(lab):
    return memory(lab.pid), len(os.listdir(f"/proc/{lab.pid}/fd"))


def measure(bench):
    applies = bench.size(10000, 200)
    cluster = bench.cluster(bench.size(256, 64))
    with cluster.lab(bench.folder, plugin_options={"verify_interval": 5}) as lab:
        for done in range(1, applies + 1):
            changes, pkey = cluster.move()
            lab.write(changes)
            reply = lab.request("apply")
            assert reply["exit"] == 0 and reply["result"]["changed"], reply
            if done % SWEEP_EVERY == 0:
                lab.sweep(exit=0)
            if done == applies // 10:
                early = usage(lab)
        late = usage(lab)
        assert pkey | FULL in lab.keys(cluster.mover)
    yield Figure(f"memory after {applies:,} applies", late[0], early[0], "MiB", at_most=1.05)
    # One of the two counts may include a client that the plugin has not yet seen leave.
    yield Figure(f"descriptors after {applies:,} applies", late[1], early[1], limit=early[1] + 1)


main(measure)
