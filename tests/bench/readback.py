"""The plugin's pass over every card's and edge port's table, against a serial libibmad reader."""

from statistics import median

from harness import wait_for
from harness.bench import QUICK_ROUTING, Figure, main

ROUNDS = 3


def next_pass(lab):
    """The seconds that the plugin's next full pass takes."""
    def statistics():
        return lab.status()["statistics"]

    last = statistics()["last_verified"]
    wait_for(lambda: statistics()["last_verified"] != last, "a read-back", lab.timeout)
    return statistics()["last_readback_us"] / 1e6


def measure(cluster, folder):
    ports = cluster.ports
    options = {"verify_interval": 1 + ports // 2048}
    with cluster.lab(folder, plugin_options=options, opensm_options=QUICK_ROUTING) as lab:
        ours = median(next_pass(lab) for _ in range(ROUNDS))
        lab.stop()
        serial = median(lab.probe("time")["seconds"] for _ in range(ROUNDS))
    yield Figure(f"full read-back, {ports:,} ports", ours * 1e3, serial * 1e3, "ms", at_most=1.5)


main(lambda bench: bench.at_each_size(measure))
