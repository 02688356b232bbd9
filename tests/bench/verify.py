"""The whole `verify` process, against ibnetdiscover with a serial reader, and a smpquery loop."""

import time
from statistics import median

from harness import IBTENANT
from harness.bench import QUICK_ROUTING, Figure, main

ROUNDS = 3
LOOP_SAMPLE = 4096


def seconds(lab, *command):
    start = time.monotonic()
    lab.exec(*command, timeout=lab.timeout)
    return time.monotonic() - start


def smpquery_loop(lab):
    """Reads each card's table and its switch port's, as a site's own script would.

    Each card costs two processes, so on a larger fabric an even sample is timed and scaled up.
    """
    tables = lab.tables()
    sample = tables.cards[::max(1, len(tables.cards) // LOOP_SAMPLE)]
    lids = {switch.guid: switch.ports[0].lid for switch in tables.switches.values()}
    script = lab.root / "loop.sh"
    script.write_text("".join(
        f"smpquery pkeys {card.lid}\n"
        f"smpquery pkeys {lids[card.peer.node_guid]} {card.peer.number}\n"
        for card in sample))
    return seconds(lab, "sh", "-e", script) * len(tables.cards) / len(sample)


def measure(cluster, folder):
    ports = cluster.ports
    with cluster.lab(folder, opensm_options=QUICK_ROUTING) as lab:
        lab.stop()
        rounds = [(seconds(lab, IBTENANT, "verify"),
                   seconds(lab, "ibnetdiscover") + lab.probe("time")["seconds"])
                  for _ in range(ROUNDS)]
        ours, serial = map(median, zip(*rounds))
        loop = smpquery_loop(lab)
    yield Figure(f"verify, {ports:,} ports, against ibnetdiscover and a serial read", ours, serial,
                 "s", at_most=1.5)
    yield Figure(f"verify, {ports:,} ports, against a smpquery loop", ours, loop, "s",
                 times_faster=20)


main(lambda bench: bench.at_each_size(measure))
