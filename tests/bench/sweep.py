"""What the plugin adds to OpenSM: its share of a heavy sweep, and its memory.

The baseline is stock OpenSM on the same fabric, with the partition file that the plugin wrote.
"""

import time
from statistics import median

from harness import wait_for
from harness.bench import Figure, main, memory

ROUNDS = 5


def timed_sweep(lab):
    start = time.monotonic()
    lab.sweep(exit=0)
    return (time.monotonic() - start) * 1e3


def own_share(lab):
    """One sweep's milliseconds: the plugin's, and all."""
    lab.sweep(exit=0)
    statistics = lab.status()["statistics"]
    return statistics["last_sweep_own_us"] / 1e3, statistics["last_sweep_us"] / 1e3


def measure(bench):
    ports = bench.size(4096, 128)
    cluster = bench.cluster(ports)
    with cluster.lab(bench.folder / "ours") as lab:
        wait_for(lambda: lab.status()["statistics"]["last_verified"], "the first read-back",
                 lab.timeout)
        quiet = [own_share(lab) for _ in range(ROUNDS)]
        edited = []
        for _ in range(ROUNDS):
            lab.write(cluster.move()[0])
            edited.append(own_share(lab))
        whole = median(timed_sweep(lab) for _ in range(ROUNDS))
        ours, our_peak = memory(lab.pid), memory(lab.pid, "VmHWM")

    options = {"partition_config_file": lab.state / "partitions.conf"}
    with cluster.lab(bench.folder / "stock", plugin=False, opensm_options=options) as lab:
        stock_whole = median(timed_sweep(lab) for _ in range(ROUNDS))
        stock, stock_peak = memory(lab.pid), memory(lab.pid, "VmHWM")

    size = f"{ports:,} ports"
    for name, sweeps in ("own work in a sweep", quiet), ("own work, one host moved", edited):
        yield Figure(f"{name}, {size}", *map(median, zip(*sweeps)), "ms", at_most=0.03)
    yield Figure(f"whole sweep against stock, {size}", whole, stock_whole, "ms")
    yield Figure(f"memory added, {size}", ours - stock, stock, "MiB", at_most=0.05)
    yield Figure(f"peak memory added, {size}", our_peak - stock_peak, stock_peak, "MiB",
                 at_most=0.05)


main(measure)
