"""What 100 failovers change while 200 leases are running, with a shared store."""

from harness import Lab
from harness.bench import Figure, main
from harness.failovers import changes_in_failovers, lease_every_host, pool
from harness.team import SEATS, running


def measure(bench):
    leases, failovers = bench.size((200, 100), (20, 3))
    with running(Lab(bench.folder, *pool(leases)), SEATS[:2]) as team:
        lease_every_host(team)
        changes = changes_in_failovers(team, failovers)
    for what, count in changes.items():
        yield Figure(f"{failovers} failovers with {leases} leases: {what}", count, limit=0)


main(measure)
