"""What policed QoS classes add to a move and to an idle sweep, and who waits for a new class.

For the first two, the baseline is the same fabric and policy with no classes, and times are the
plugin's own figures. For a wait, it is the whole `apply` that adds or removes the class.
"""

import time
from concurrent.futures import ThreadPoolExecutor, wait
from statistics import median

from harness import section, wait_for
from harness.bench import Figure, main

MOVES = 10
SWEEPS = 3


def in_class(files, name):
    """Puts the tenants among `files` in that class, if there is one."""
    return {path: text[:-2] + f'    qos = "{name}"\n}}\n'
            if name and path.startswith("tenants.d/") else text for path, text in files.items()}


def sample(lab, cluster, name):
    lab.apply(in_class(cluster.policy(), name))
    moves = [lab.apply(in_class(cluster.move()[0], name)).json for _ in range(MOVES)]
    sweeps = []
    for _ in range(SWEEPS):
        packets = lab.shim.count
        lab.sweep()
        sweeps.append((lab.status()["statistics"]["last_sweep_us"], lab.shim.count - packets))
    return [("move", median(move["elapsed_us"] for move in moves) / 1e3, "ms"),
            ("move's packets", median(move["packets"] for move in moves), "packets"),
            ("idle sweep", median(took for took, _ in sweeps) / 1e3, "ms"),
            ("idle sweep's packets", median(count for _, count in sweeps), "packets")]


def timed(call, *args):
    start = time.monotonic()
    call(*args)
    return (time.monotonic() - start) * 1e3


def waits(lab, cluster, what, files):
    """Moves a host, and then asks for the status over and over, while `files` are applied."""
    packets = lab.shim.count
    with ThreadPoolExecutor(2) as pool:
        change = pool.submit(timed, lab.apply, files)
        wait_for(lambda: lab.shim.count > packets, "the first packet")
        move = pool.submit(timed, lab.apply, in_class(cluster.move()[0], "gold"))
        statuses = [timed(lab.status)]
        while wait([change], timeout=0.1).not_done:
            statuses.append(timed(lab.status))
    for name, value in ("longest status", max(statuses)), ("move", move.result()):
        yield Figure(f"{name} while a class is {what}, {cluster.ports:,} ports", value,
                     change.result(), "ms", at_most=0.25)
    yield Figure(f"a class is {what}, {cluster.ports:,} ports", lab.shim.count - packets,
                 unit="packets")


def measure(bench):
    cluster = bench.cluster(bench.size(1024, 128))
    with cluster.lab(bench.folder, plugin_options={"verify_interval": 0}) as lab:
        without = sample(lab, cluster, None)
        lab.write({"qos.conf": section("qos", "gold", share=60, police=True)})
        policed = sample(lab, cluster, "gold")
        silver = section("qos", "silver", share=20, police=True)
        yield from waits(lab, cluster, "added", {"silver.conf": silver})
        yield from waits(lab, cluster, "removed", {"silver.conf": None})
    for (name, value, unit), (_, baseline, _) in zip(policed, without):
        yield Figure(f"{name} with QoS, {cluster.ports:,} ports", value, baseline, unit,
                     at_most=1.01 if unit == "packets" else 1.25)


if __name__ == "__main__":
    main(measure)
