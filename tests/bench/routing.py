"""The `tenant` engine against ftree: the whole routing phase, and the hottest link.

One OpenSM changes engine by `apply`. A phase runs from that request until OpenSM logs that the
tables are configured: hop tables, routes, and queueing the packets for the switches. Each engine
starts from another's tables, so neither has anything to reuse.
"""

import time

from harness import wait_for
from harness.bench import Figure, main
from harness.routes import routing


def route_with(lab, engine):
    """Seconds for the phase, and routes on the hottest link."""
    done = f"{engine} tables configured"
    before = lab.log().count(done)
    lab.write(routing(engine))
    start = time.monotonic()
    assert lab.request("apply")["result"]["changed"]
    while lab.log().count(done) == before:
        assert time.monotonic() - start < lab.timeout, f"{engine} did not route the fabric"
        time.sleep(0.02)
    seconds = time.monotonic() - start
    wait_for(lambda: not lab.status()["routing"]["pending"], "the switches", lab.timeout)
    routes = lab.ibtenant("routes", "--json", "--top", 1, timeout=lab.timeout).json
    return seconds, routes["hottest"][0]["routes"]


def measure(bench):
    ports = bench.size(16384, 1024)
    options = {"routing_engine": "tenant"}
    with bench.cluster(ports).lab(bench.folder, opensm_options=options) as lab:
        stock_time, stock_link = route_with(lab, "ftree")
        our_time, our_link = route_with(lab, "tenant")
        planning = lab.status()["routing"]["last_run_us"] / 1e6
    size = f"{ports:,} ports"
    yield Figure(f"routing phase against ftree, {size}", our_time, stock_time, "s", times_faster=10)
    yield Figure(f"of that, in the engine, {size}", planning, our_time, "s")
    yield Figure(f"hottest link against ftree, {size}", our_link, stock_link, "routes", at_most=1)


main(measure)
