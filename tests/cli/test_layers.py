"""Dependencies point one way, judged by the built objects' symbols and by the #include lines."""

import functools
import os
import re
import subprocess
from collections import defaultdict, deque
from pathlib import PurePosixPath

from harness.build import BUILD, ROOT

LIB = {"lib/base", "lib/ib", "lib/log", "lib/control"}
BELOW_ENGINE = LIB | {"policy", "audit", "mad"}
MAY_USE = {
    "lib/base": set(),
    "lib/ib": {"lib/base"},
    "lib/log": {"lib/base"},
    "lib/control": {"lib/base"},
    "policy": LIB,
    "audit": LIB | {"policy"},
    "mad": LIB,
    "engine": BELOW_ENGINE,
    "etcd": BELOW_ENGINE | {"engine"},
    "plugin": BELOW_ENGINE | {"engine"},
    "cli": BELOW_ENGINE | {"engine"},
}

OPENSM_HEADER = re.compile(r"(infiniband/)?(opensm|complib|iba|vendor)/")
# The commands, what reads the audit log back, and the log's verifier.
NOT_FOR_THE_PLUGIN = re.compile(r"cli/|audit/\w+/|lib/log/(check\w*|reader|trust)\.c")


def layer_of(path):
    parts = PurePosixPath(path).parts
    return "/".join(parts[:2]) if parts[0] == "lib" else parts[0]


@functools.cache
def objects():
    """{object file: source}. The Makefile names them, since a build folder keeps stale ones."""
    makefile = (BUILD / "Makefile").read_text().replace("\\\n", " ")
    found = {}
    for names in re.findall(r"^am_(?!tests_)\w+_OBJECTS =(.*)$", makefile, re.M):
        for folder, name, suffix in re.findall(r"(\S+)/([\w-]+)\.(lo|\$\(OBJEXT\))", names):
            built = BUILD / folder / (".libs" if suffix == "lo" else "") / f"{name}.o"
            found[str(built)] = f"{folder}/{name.split('-')[-1]}.c"
    return found


def symbols_in(files):
    """Yields (file, name, nm's letter for its kind)."""
    listing = subprocess.check_output(["nm", "--print-file-name", "--portability", *files],
                                      text=True)
    for line in listing.splitlines():
        file, symbol = line.rsplit(": ", 1)
        name, kind = symbol.split()[:2]
        yield file, name, kind


@functools.cache
def symbols():
    return [(objects()[file], name, kind) for file, name, kind in symbols_in(objects())]


@functools.cache
def calls():
    """{(source, source that it uses): one symbol that shows it}."""
    homes = defaultdict(list)
    for source, name, kind in symbols():
        # Preloaded files stand in for functions of other libraries, which is where our calls go.
        if kind in "TDRB" and not source.startswith(("plugin/redact/", "cli/lab/devices/umad.c")):
            homes[name].append(source)
    return {(source, home): name
            for source, name, kind in symbols() if kind == "U" for home in homes[name]}


@functools.cache
def includes():
    """[(file, header)], for the system's headers too."""
    tops = sorted({layer.split("/")[0] for layer in MAY_USE})
    return [(str(path.relative_to(ROOT)), header)
            for top in tops for path in sorted((ROOT / top).rglob("*.[ch]"))
            for header in re.findall(r'^\s*#\s*include\s*["<](.*?)[">]', path.read_text(), re.M)]


def uses():
    """calls(), and the includes of our own headers."""
    ours = {(file, header): "#include" for file, header in includes() if (ROOT / header).is_file()}
    return {**ours, **calls()}


def shortest_cycle(graph, start):
    """The edges of the shortest way from `start` back to it, or None."""
    ways, seen = deque([[start]]), set()
    while ways:
        way = ways.popleft()
        for step in sorted(graph[way[-1]] - seen):
            if step == start:
                return list(zip(way, way[1:] + [start]))
            seen.add(step)
            ways.append(way + [step])
    return None


def cycles(edges, through=lambda node: True):
    """Describes a cycle through each node that is on one. `edges` is {(from, to): the cause}."""
    graph = defaultdict(set)
    for user, used in edges:
        graph[user].add(used)
    described, named = [], set()
    for node in filter(through, sorted(graph)):
        cycle = node not in named and shortest_cycle(graph, node)
        if cycle:
            named.update(user for user, _ in cycle)
            described.append(node + "".join(f" -> {edge[1]} ({edges[edge]})" for edge in cycle))
    return described


def assert_none(findings):
    __tracebackhide__ = True
    assert not findings, "\n" + "\n".join(findings)


def test_every_source_is_read_and_has_a_layer():
    on_disk = {file for file, _ in includes() if file.endswith(".c")}
    assert {source for source, _, _ in symbols()} == on_disk
    assert {layer_of(file) for file, _ in includes()} <= set(MAY_USE)
    assert ("lib/base/text.c", "lib/base/buf.c") in calls()


def test_a_cycle_is_named():
    edges = {("a", "b"): "f", ("b", "c"): "g", ("c", "a"): "h", ("c", "d"): "i"}
    assert cycles(edges) == ["a -> b (f) -> c (g) -> a (h)"]


def test_no_objects_call_each_other():
    assert_none(cycles(calls()))


def test_no_layer_uses_a_higher_one():
    assert_none([f"{user} uses {used} ({cause})" for (user, used), cause in uses().items()
                 if layer_of(used) not in MAY_USE[layer_of(user)] | {layer_of(user)}])


def test_no_folders_use_each_other():
    """Within each folder, a subfolder counts as a whole and each file beside it counts alone."""
    edges = {}
    for (user, used), cause in uses().items():
        depth = len(PurePosixPath(os.path.commonpath([user, used])).parts) + 1
        entries = tuple("/".join(path.split("/")[:depth]) for path in (user, used))
        edges[entries] = f"{user} uses {used}: {cause}"
    assert_none(cycles(edges, through=lambda entry: (ROOT / entry).is_dir()))


def test_only_the_plugin_includes_opensm():
    assert_none([f"{file} includes {header}" for file, header in includes()
                 if OPENSM_HEADER.match(header) and layer_of(file) != "plugin"])


def test_the_plugin_holds_no_code_of_the_commands():
    # Functions only: AddressSanitizer keeps the data of every object, whether it is used or not.
    linked = {name for _, name, kind in symbols_in([BUILD / ".libs/libosmtenant.so"])
              if kind in "Tt"}
    assert "log_append" in linked
    # A static function of the plugin's may have the name of one that is kept out.
    namesakes = {name for source, name, kind in symbols()
                 if kind in "Tt" and not NOT_FOR_THE_PLUGIN.match(source)}
    assert_none([f"{name} of {source}" for source, name, kind in symbols()
                 if kind == "T" and NOT_FOR_THE_PLUGIN.match(source)
                 and name in linked and name not in namesakes])
