"""Moving one 8-port host to another tenant: `ibtenant apply` against stock OpenSM and SIGHUP.

Ours is the whole process, which ends after the devices have read back. Stock's is from the signal
until one card shows the new key, well before its sweep is over. Packets are all those sent.
"""

import os
import shutil
import subprocess
import time
from statistics import median

from harness import FULL, IBTENANT, wait_for
from harness.bench import Figure, main
from harness.lab import PROBE

APPLIES = 20
SIGHUPS = 3
MAX_PACKETS = 100


def timed_apply(lab):
    """Milliseconds and packets."""
    packets, start = lab.shim.count, time.monotonic()
    subprocess.run([IBTENANT, "--policy", lab.policy, "--state", lab.state, "apply"], check=True,
                   stdout=subprocess.DEVNULL)
    return (time.monotonic() - start) * 1e3, lab.shim.count - packets


def timed_sighup(lab, card, pkey):
    words = lab.exec_words(PROBE, "await", *lab.locate(card), pkey | FULL)
    env = {**os.environ, **{key: str(value) for key, value in lab.environment(False).items()}}
    with subprocess.Popen(list(map(str, words)), stdout=subprocess.PIPE, text=True, env=env,
                          cwd=lab.root) as watcher:
        assert watcher.stdout.readline() == "ready\n"
        sweeps, packets, start = lab.log().count("-> SUBNET UP"), lab.shim.count, time.monotonic()
        lab.signal()
        seen = float(watcher.stdout.readline())
    wait_for(lambda: lab.log().count("-> SUBNET UP") > sweeps, "the sweep's end", lab.timeout)
    return (seen - start) * 1e3, lab.shim.count - packets


def compare(folder, cluster, times_faster):
    ours, stock, files = [], [], {}
    with cluster.lab(folder) as lab:
        wait_for(lambda: lab.status()["statistics"]["last_verified"], "the first read-back",
                 lab.timeout)
        for _ in range(APPLIES):
            changes, pkey = cluster.move()
            lab.write(changes)
            ours.append(timed_apply(lab))
            files[pkey] = shutil.copy(lab.state / "partitions.conf", folder / f"{pkey}.conf")
        assert pkey | FULL in lab.keys(cluster.mover)

        # The key is written before routing, so the cache only saves waiting for each sweep's end.
        lab.restart(plugin=False, opensm_options={**lab.opensm_options, "use_ucast_cache": True})
        for _ in range(SIGHUPS):
            pkey = cluster.move()[1]
            shutil.copy(files[pkey], lab.state / "partitions.conf")
            stock.append(timed_sighup(lab, f"{cluster.mover}:mlx5_0", pkey))

    size = f"{cluster.ports:,} ports"
    (our_times, our_packets), (stock_times, stock_packets) = zip(*ours), zip(*stock)
    yield Figure(f"apply, {size}", median(our_times), median(stock_times), "ms",
                 times_faster=times_faster)
    yield Figure(f"apply's packets, {size}", max(our_packets), median(stock_packets), "packets",
                 limit=MAX_PACKETS)


def measure(bench):
    for ports, times_faster in bench.size([(4096, 50), (16384, 150)], [(128, None)]):
        yield from compare(bench.folder / str(ports), bench.cluster(ports), times_faster)


main(measure)
