"""What the plugin adds to OpenSM: its share of a heavy sweep, and its memory.

The baseline is stock OpenSM on the same fabric, with the partition file that the plugin wrote.
"""

import time
from statistics import median

from harness import wait_for
from harness.bench import Figure, main, memory

ROUNDS = 3


def timed_sweep(lab):
    start = time.monotonic()
    lab.sweep(exit=0)
    return (time.monotonic() - start) * 1e3


def own_share(lab):
    """One sweep's milliseconds: the plugin's, all, and all as timed from outside."""
    outside = timed_sweep(lab)
    statistics = lab.status()["statistics"]
    return statistics["last_sweep_own_us"] / 1e3, statistics["last_sweep_us"] / 1e3, outside


def measure(cluster, folder):
    with cluster.lab(folder / "ours") as lab:
        wait_for(lambda: lab.status()["statistics"]["last_verified"], "the first read-back",
                 lab.timeout)
        quiet = [own_share(lab) for _ in range(ROUNDS)]
        edited = []
        for _ in range(ROUNDS):
            lab.write(cluster.move()[0])
            edited.append(own_share(lab))
        ours, our_peak = memory(lab.pid), memory(lab.pid, "VmHWM")

    options = {"partition_config_file": lab.state / "partitions.conf"}
    with cluster.lab(folder / "stock", plugin=False, opensm_options=options) as lab:
        stock_whole = median(timed_sweep(lab) for _ in range(ROUNDS))
        stock, stock_peak = memory(lab.pid), memory(lab.pid, "VmHWM")

    size = f"{cluster.ports:,} ports"
    for name, sweeps in ("own work in a sweep", quiet), ("own work, one host moved", edited):
        own, whole, _ = map(median, zip(*sweeps))
        yield Figure(f"{name}, {size}", own, whole, "ms", at_most=0.03)
    whole = median(outside for *_, outside in quiet)
    yield Figure(f"whole sweep against stock, {size}", whole, stock_whole, "ms")
    yield Figure(f"memory added, {size}", ours - stock, stock, "MiB", at_most=0.05)
    yield Figure(f"peak memory added, {size}", our_peak - stock_peak, stock_peak, "MiB",
                 at_most=0.05)


main(lambda bench: bench.at_each_size(measure))
