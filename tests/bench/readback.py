"""The plugin's pass over every card's and edge port's table, against a serial libibmad reader."""

from statistics import median

from harness import wait_for
from harness.bench import Figure, main

ROUNDS = 3


def next_pass(lab):
    """The seconds that the plugin's next full pass takes."""
    def statistics():
        return lab.status()["statistics"]

    last = statistics()["last_verified"]
    wait_for(lambda: statistics()["last_verified"] != last, "a read-back", lab.timeout)
    return statistics()["last_readback_us"] / 1e6


def measure(bench):
    ports = bench.size(4096, 128)
    options = {"verify_interval": bench.size(10, 1)}
    with bench.cluster(ports).lab(bench.folder, plugin_options=options) as lab:
        ours = median(next_pass(lab) for _ in range(ROUNDS))
        lab.stop()
        serial = median(lab.probe("time")["seconds"] for _ in range(ROUNDS))
    yield Figure(f"full read-back, {ports:,} ports", ours * 1e3, serial * 1e3, "ms", at_most=1.5)


main(measure)
