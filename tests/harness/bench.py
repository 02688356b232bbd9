"""What the benchmarks in tests/bench share. Run them with tests/bench/run.

A benchmark is a script that ends with main(measure), where measure(bench) yields Figures.
"""

import argparse
import dataclasses
import json
import re
import sys
import tempfile
from pathlib import Path

from .command import run_ibtenant
from .lab import Lab
from .topology import Topology, base_policy, section, tenant

RAILS = 8
TENANTS = 16
STORAGE_PKEY = 0x100
# For benchmarks that need routes but do not time them.
QUICK_ROUTING = {"routing_engine": "tenant"}


@dataclasses.dataclass
class Figure:
    """A measurement beside its baseline from the same run, with at most one target."""
    name: str
    value: float
    baseline: float = None
    unit: str = ""
    at_most: float = None  # value / baseline
    times_faster: float = None  # baseline / value, at least
    limit: float = None  # on the value itself

    def ratio(self):
        if not self.baseline or (self.times_faster and not self.value):
            return None
        return self.baseline / self.value if self.times_faster else self.value / self.baseline

    def met(self):
        """None where there is no target."""
        if self.limit is not None:
            return self.value <= self.limit
        if self.times_faster is not None:
            return self.value * self.times_faster <= self.baseline
        return None if self.at_most is None else self.value <= self.at_most * self.baseline

    def cells(self):
        def amount(number, unit=self.unit):
            if number is None:
                return "-"
            return f"{number:,.0f} {unit}" if abs(number) >= 100 else f"{number:.3g} {unit}"

        target = "-"
        if self.limit is not None:
            target = f"<= {amount(self.limit)}"
        elif self.times_faster is not None:
            target = f">= {self.times_faster:g} x faster"
        elif self.at_most is not None:
            target = f"<= {self.at_most:g} x"
        return [self.name, amount(self.value), amount(self.baseline),
                amount(self.ratio(), "x faster" if self.times_faster else "x"), target,
                {True: "met", False: "MISSED", None: ""}[self.met()]]


def print_table(figures):
    rows = [["", "figure", "baseline", "ratio", "target", ""]] + [f.cells() for f in figures]
    widths = [max(len(row[column]) for row in rows) for column in range(len(rows[0]))]
    for row in rows:
        print("  ".join(cell.ljust(width) for cell, width in zip(row, widths)).rstrip())


class Cluster:
    """A rail-optimized fat tree of 8-port hosts, in tenants that share storage."""

    def __init__(self, ports):
        self.ports = ports
        self.topology = Topology.parse(run_ibtenant(
            "lab", "topology", "--hosts", ports // RAILS, "--rails", RAILS).stdout)
        hosts = sorted({node.host for node in self.topology.nodes.values()
                        if node.name.startswith("gpu")})
        count = min(TENANTS, len(hosts) // 2)
        self.members = [hosts[index::count] for index in range(count)]
        self.mover = self.members[0][-1]

    @staticmethod
    def pkey(index):
        return 0x10 + index

    def _tenant(self, index):
        return tenant(f"tenant{index}", self.pkey(index), self.members[index], uses=["storage"])

    def policy(self):
        files = base_policy(self.topology)
        files["storage.conf"] = section("service", "storage", pkey=STORAGE_PKEY,
                                        hosts=["stor[01-02]"])
        for index in range(len(self.members)):
            files.update(self._tenant(index))
        return files

    def move(self):
        """Moves one host between the first two tenants. Returns the changed files and its key."""
        source, destination = (0, 1) if self.mover in self.members[0] else (1, 0)
        self.members[source].remove(self.mover)
        self.members[destination].append(self.mover)
        return {**self._tenant(0), **self._tenant(1)}, self.pkey(destination)

    def lab(self, folder, **options):
        """Light sweeps and periodic reads are off, so that they fall into no measurement."""
        options["opensm_options"] = {"routing_engine": "ftree", "sweep_interval": 86400,
                                     **options.get("opensm_options", {})}
        options["plugin_options"] = {"verify_interval": 86400, **options.get("plugin_options", {})}
        return Lab(folder, self.topology, self.policy(), timeout=1800, **options)


@dataclasses.dataclass
class Bench:
    folder: Path  # scratch space
    quick: bool

    def size(self, full, quick):
        return quick if self.quick else full

    @staticmethod
    def cluster(ports):
        return Cluster(ports)

    def at_each_size(self, measure):
        """The figures of measure(cluster, folder), on each size of live fabric in turn."""
        for ports in self.size((4096, 16384), (128,)):
            yield from measure(Cluster(ports), self.folder / str(ports))


def memory(pid, field="VmRSS"):
    """OpenSM's memory in MiB, less the lab's port records, which the first discovery fills."""
    status, maps = (Path(f"/proc/{pid}/{name}").read_text() for name in ("status", "smaps"))
    records = re.search(r"/lab/ports\n.*?^Rss:\s*(\d+) kB", maps, re.S | re.M)
    return (int(re.search(rf"{field}:\s*(\d+) kB", status)[1]) - int(records[1])) / 1024


def add_options(parser):
    parser.add_argument("--quick", action="store_true",
                        help="small sizes, to check the benchmarks; targets do not count")
    parser.add_argument("--json", action="store_true", help="print the figures as JSON")


def report(figures, options):
    """Prints the figures and returns the exit code: 1 for a missed target."""
    if options.json:
        print(json.dumps([dataclasses.asdict(figure) for figure in figures], indent=2))
    else:
        print_table(figures)
    return int(not options.quick and any(figure.met() is False for figure in figures))


def main(measure):
    parser = argparse.ArgumentParser(description=sys.modules["__main__"].__doc__)
    add_options(parser)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="ibtenant-bench-") as folder:
        figures = list(measure(Bench(Path(folder), options.quick)))
    sys.exit(report(figures, options))
