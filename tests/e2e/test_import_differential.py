"""Partition files give the devices the same keys through stock OpenSM as through import."""

import os
import random
import shutil

import pytest

from harness import star

SEEDS = int(os.environ.get("IBTENANT_IMPORT_SEEDS", "8"))
# OpenSM remembers indx0 and keyless names from file to file. After this one it is as if restarted.
FRESH = "Default=0x7fff,indx0: ALL=full;\nDefault=0x7fff: ALL=full;\n"

KEYS = ["0x10", "0x8010", "020", "32", "0x21", "0x10021", "0x8030", "0x7fff", "0xffff"]
KEYWORDS = ["ALL", "ALL", "ALL_CAS", "ALL_SWITCHES", "ALL_ROUTERS", "SELF", "A", "ALL_", "NONE"]
MEMBERSHIPS = ["", "", "=full", " = full", "=limited", "=both", "=f", "=", "=Full", "=limi"]
FLAGS = ["ipoib", "indx0", "indx0", "index0", "defmember=full", "defmember=", "def=both", "mtu=5"]


def wild_file(rng, guids):
    """Any rules that OpenSM accepts, misreadings included."""
    text = ""
    for number in range(rng.randint(1, 7)):
        title = rng.choice([f"p{number}={rng.choice(KEYS)}"] * 4 + [rng.choice(KEYS), "keyless"])
        text += ", ".join([title] + rng.sample(FLAGS, rng.randint(0, 3))) + " : "
        for _ in range(rng.randint(1, 5)):
            guid = rng.choice(guids + [0x123456])
            text += rng.choice([f"{guid:#x}", f"{guid:#018x}", str(guid), rng.choice(KEYWORDS)])
            text += rng.choice(MEMBERSHIPS) + rng.choice([", ", ",", ",\n\t", "\n", " # x\n"])
        text += f"{rng.choice(guids):#x}{rng.choice(MEMBERSHIPS)}"
        text += rng.choice([";\n", " ; ", "; # a=1: ALL;\n", f"=full {guids[0]:#x};\n"])
    return text


def tidy_file(rng, guids):
    """Tenants and a service, now and then with a rule that spoils their shape."""
    store, *cards = rng.sample(guids, len(guids))
    text = f"Default=0x7fff,ipoib: ALL={rng.choice(['limited'] * 3 + ['full'])}, SELF=full;\n"
    text += f"store=0x100,ipoib{rng.choice([',indx0'] * 3 + [''])}: {store:#x}=full;\n"
    for key in range(1, 4):
        members = ", ".join(f"{guid:#x}" for guid in cards[key - 1::3])
        last = rng.choice(["", "=limited"])
        text += f"t{key}={key},ipoib,indx0,defmember=full: {members}{last};\n"
        text += rng.choice([f"store=0x100: {members};\n", ""])
    return text + rng.choice(["", f"shared=0x200: {cards[0]:#x}=full, {cards[1]:#x};\n"])


class Pair:
    """Two copies of one fabric: under stock OpenSM, and under OpenSM with the plugin."""

    def __init__(self, make_lab, ibtenant, folder, options):
        topology = star("a", "b", "c", cards=2)
        self.ibtenant, self.old, self.options = ibtenant, folder / "old.conf", folder / "options"
        self.old.write_text(FRESH)
        self.options.write_text("".join(f"{name} TRUE\n" for name in options))
        options = dict.fromkeys(options, True)
        self.stock = make_lab(topology, {}, plugin=False,
                              opensm_options={**options, "partition_config_file": self.old})
        self.ours = make_lab(topology, {"inventory.conf": topology.inventory()},
                             opensm_options=options)
        self.sm = topology.guid("mgmt1")
        self.guids = [node.port_guid for node in topology.nodes.values()]
        self.cards = self.guids[2:]

    @staticmethod
    def held(lab, if_empty=0):
        """Each card's and switch's index 0 and keys, and the keys of each card's switch port."""
        tables = lab.tables()
        ports = tables.cards + [switch.ports[0] for switch in tables.switches.values()]
        return {port.name: (hex(port.table[0] or if_empty), sorted(map(hex, port.keys)),
                            port.peer and sorted(map(hex, port.peer.keys))) for port in ports}

    def compare(self, text, topology=True):
        """Returns the kinds of section that import wrote."""
        for content in FRESH, text:
            self.old.write_text(content)
            self.stock.sweep()
        shutil.rmtree(self.ours.policy)
        result = self.ibtenant("import", self.old, "--out", self.ours.policy, "--json",
                               "--options", self.options, "--sm-port", hex(self.sm),
                               *["--topology", self.ours.topology_file] * topology)
        self.ours.apply({}, "--plan", self.ours.ibtenant("plan", "--json").json["id"])
        self.ours.sweep()
        # With that option OpenSM may leave index 0 empty where a policy says 0x7fff.
        if_empty = 0x7fff if "allow_both_pkeys" in self.stock.opensm_options else 0
        assert self.held(self.ours, if_empty) == self.held(self.stock, if_empty), text
        return {partition["section"] for partition in result.json["partitions"]}


@pytest.fixture
def make_pair(make_lab, ibtenant, tmp_path):
    return lambda *options: Pair(make_lab, ibtenant, tmp_path, options)


def test_public_partition_files(make_pair, shared):
    files = sorted(shared("data/partitions").glob("*.conf"))
    assert files
    pair = make_pair()
    for path in files:
        pair.compare(path.read_text())


@pytest.mark.parametrize("options", [(), ("allow_both_pkeys",)], ids=["usual", "both_keys"])
def test_random_files(make_pair, options):
    pair = make_pair(*options)
    for seed in range(SEEDS):
        pair.compare(wild_file(random.Random(seed), pair.guids))


def test_random_tenants_and_services(make_pair):
    pair, sections = make_pair(), set()
    for seed in range(SEEDS):
        # Straight from one set of tenants to the next, hosts would keep their old access.
        pair.compare(FRESH)
        sections |= pair.compare(tidy_file(random.Random(seed), pair.cards), seed % 2 == 0)
    assert sections == {"tenant", "service", "partition", "default"}
