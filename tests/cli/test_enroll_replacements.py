"""enroll --update as a site changes: switches and hosts are replaced, and racks are added."""

import subprocess

import pytest

from harness import two_leaves, two_tenants, write_files

FACTORY = "Quantum Mellanox Technologies"


class Site:
    def __init__(self, ibtenant, folder):
        self.ibtenant, self.folder = ibtenant, folder
        self.topology = two_leaves()
        write_files(folder / "p", two_tenants(self.topology))
        self.inventory = folder / "p/inventory.conf"
        self.before = self.expected = self.inventory.read_text()

    def replace(self, name, description=None):
        for node in self.topology.select(name):
            old, node.guid = node.port_guid, node.guid + 0xff0000
            node.description = description or node.description
            self.expected = self.expected.replace(f"{old:#018x}", f"{node.port_guid:#018x}")

    def update(self, *arguments, names=None, exit=0):
        write_files(self.folder, {"f.topo": self.topology.text(), "names": names or ""})
        more = ["--node-name-map", "names"] if names else []
        return self.ibtenant("--policy", "p", "enroll", "--update", "--topology", "f.topo",
                             *arguments, *more, exit=exit)

    def warning(self, *arguments, **options):
        """The one warning of an update that must change nothing."""
        said = self.update(*arguments, exit=1, **options).stderr
        assert self.inventory.read_text() == self.before
        warning, = [line for line in said.splitlines() if "warning:" in line]
        return warning

    def accept(self, replaced, **options):
        result = self.update("--accept-swap", replaced, "--json", **options)
        assert self.inventory.read_text() == self.expected
        self.ibtenant("--policy", "p", "check", "--strict", "--topology", "f.topo")
        return result.json


@pytest.fixture
def site(ibtenant, tmp_path):
    return Site(ibtenant, tmp_path)


@pytest.mark.parametrize("name, description", [
    ("leaf1", None), ("leaf1", FACTORY), ("leaf1", "leaf2"), ("spine2", None), ("spine2", FACTORY),
    ("spine2", "MF0;switch-1a2b3c:MQM8700/U1")])
def test_a_replaced_switch_is_one_question(site, name, description):
    site.replace(name, description)
    warning = site.warning()
    assert f"{name} is gone" in warning and f"add --accept-swap {name}" in warning
    assert ("the 7 enrolled ports on it stay quarantined" in warning) == (name == "leaf1")
    assert f"add --accept-swap {name}" in site.warning("--accept-swap", "a1", "--repin")
    swap, = site.accept(name)["switch_swaps"]
    assert (swap["name"], swap["verdict"]) == (name, "accepted")
    assert not site.accept(name)["changed"]


def test_a_spare_with_a_name_of_its_own_is_added_unless_it_is_accepted(site):
    site.replace("spine1", "spare7")
    result = site.update("--dry-run")
    assert '+switch "spare7"' in result.stdout and "the fabric lacks: spine1" in result.stderr
    site.accept("spine1")


def test_two_nameless_spines_are_told_apart_by_a_map(site):
    for spine in "spine1", "spine2":
        site.replace(spine, FACTORY)
    said = site.update("--accept-swap", "spine[1-2]", exit=1).stderr
    assert "may replace spine[1-2]" in said and site.inventory.read_text() == site.before
    site.accept("spine[1-2]", names=f'{site.topology.guid("spine2"):#x} "spine2"')


def test_crossed_cables_on_a_new_leaf_keep_their_pins(site):
    site.replace("leaf1", FACTORY)
    leaf = site.topology.nodes["leaf1"]
    leaf.links[2], leaf.links[4] = leaf.links[4], leaf.links[2]
    for number in 2, 4:
        leaf.links[number][0].links[1] = (leaf, number)
    said = site.update("--accept-swap", "leaf1", exit=1).stderr
    assert site.inventory.read_text() == site.expected
    assert "a1:mlx5_0 is not on its pin leaf1/2" in said and "a2:" not in said


def test_a_leaf_that_comes_with_new_cards_takes_the_pins_and_not_the_cards(site):
    site.replace("leaf1", FACTORY)
    expected = site.expected
    for peer, _ in site.topology.nodes["leaf1"].links.values():
        if not peer.is_switch:
            site.replace(peer.name)
    said = site.update("--accept-swap", "leaf1", exit=1).stderr
    assert site.inventory.read_text() == expected and "the pin of a1:mlx5_0" in said
    site.accept("a[1-2],b[1-2],spare,mgmt1,stor1")


def test_consent_for_a_switch_that_has_no_successor(site):
    for peer, number in site.topology.nodes.pop("spine2").links.values():
        del peer.links[number]
    assert "spine2 is gone, but no new switch" in site.warning("--accept-swap", "spine2")
    assert "nearest name is 'spine2'" in site.update("--accept-swap", "spine02", exit=2).stderr


def test_a_replaced_host_is_one_question(site):
    site.replace("a1", "localhost HCA-1")
    warning = site.warning()
    assert "all 2 pins of a1" in warning and warning.endswith("add --accept-swap a1")
    assert "tenant 'acme', service 'storage'" in warning
    site.accept("a1")


def test_the_map_says_whose_a_new_card_is_but_accepts_no_swap(site):
    site.replace("a1", "staging7 HCA-1")
    warning = site.warning("--accept-swap", "a1")
    assert "named as another host" in warning and "must be given again" in warning
    rows = "".join(f"{card.port_guid:#x},a1\n" for card in site.topology.select("a1"))
    assert "add --accept-swap a1" in site.warning(names=rows)
    assert "another host" in site.warning("--accept-swap", "a1", names=rows.replace(",a1", ",b1"))
    site.accept("a1", names=rows)


def test_a_rack_is_added_with_the_names_of_its_list(site):
    topology = site.topology.add_switch("leaf3").link("leaf3", "spine1").link("leaf3", "spine2")
    topology.nodes["leaf3"].description = FACTORY
    topology.add_host("c1", ["leaf3", "leaf3"], description="ubuntu mlx5_0")
    rows = "".join(f"{card.port_guid:#x},{card.name.replace(':', ' ')}\n"
                   for name in ("leaf3", "c1") for card in topology.select(name))
    said = site.update(names=rows + "1.2E+15,c2\n", exit=2).stderr
    assert f"{site.folder}/names:4: error" in said and site.inventory.read_text() == site.before
    site.update(names=rows)
    lines = set(site.inventory.read_text().splitlines()) - {""}
    assert lines == set(topology.inventory().splitlines())


def test_the_map_adds_a_card_to_a_known_host_and_renames_nothing(site):
    before = site.before.replace('leaf2/2" }', 'leaf2/2" }  # ours').replace("\n", "\r\n").encode()
    site.inventory.write_bytes(before)
    site.topology.add_host("new", "leaf2", description="localhost HCA-1")
    guid = f"{site.topology.guid('new'):#018x}"
    assert "a1:mlx5_1 is also another card, at inventory.conf" in site.update(
        names=f"{guid} a1 mlx5_1", exit=2).stderr
    result = site.update(names=f"{guid} a1 mlx5_2\n{site.topology.guid('b1'):#x} b9")
    assert "is b9 here, but b1 in the inventory, and an update renames nothing" in result.stderr
    assert site.inventory.read_bytes() == before.replace(
        b"# ours", f'# ours\r\n    port "mlx5_2" {{ guid = {guid}  at = "leaf2/9" }}'.encode())

    site.inventory.write_text(site.before)
    site.replace("b2")
    diff = site.update("--accept-swap", "b2", "--dry-run", names=f"{guid} a1").stdout
    assert diff.count("\n+ ") == 3 and diff.count("\n- ") == 2
    subprocess.run(["patch", "-sp0", "--fuzz=0"], input=diff, text=True, cwd=site.folder,
                   check=True)
    assert not site.update().stdout
