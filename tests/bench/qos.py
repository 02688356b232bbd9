"""What policed QoS classes add to a move that changes no class, and to an idle heavy sweep.

The baseline is the same fabric and policy with no classes. Times are the plugin's own figures.
"""

from statistics import median

from harness import section
from harness.bench import Figure, main

MOVES = 10
SWEEPS = 3


def sample(lab, cluster, suffix):
    def with_class(files):
        return {name: text[:-2] + suffix if name.startswith("tenants.d/") else text
                for name, text in files.items()}

    lab.apply(with_class(cluster.policy()))
    moves = [lab.apply(with_class(cluster.move()[0])).json for _ in range(MOVES)]
    sweeps = []
    for _ in range(SWEEPS):
        packets = lab.shim.count
        lab.sweep()
        sweeps.append((lab.status()["statistics"]["last_sweep_us"], lab.shim.count - packets))
    return [("move", median(move["elapsed_us"] for move in moves) / 1e3, "ms"),
            ("move's packets", median(move["packets"] for move in moves), "packets"),
            ("idle sweep", median(time for time, _ in sweeps) / 1e3, "ms"),
            ("idle sweep's packets", median(count for _, count in sweeps), "packets")]


def measure(bench):
    cluster = bench.cluster(bench.size(1024, 128))
    with cluster.lab(bench.folder, plugin_options={"verify_interval": 0}) as lab:
        without = sample(lab, cluster, "}\n")
        lab.write({"qos.conf": section("qos", "gold", share=60, police=True)})
        policed = sample(lab, cluster, '    qos = "gold"\n}\n')
    for (name, value, unit), (_, baseline, _) in zip(policed, without):
        yield Figure(f"{name} with QoS, {cluster.ports:,} ports", value, baseline, unit,
                     at_most=1.01 if unit == "packets" else 1.25)


if __name__ == "__main__":
    main(measure)
