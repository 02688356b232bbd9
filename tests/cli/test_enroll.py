"""enroll and enroll --update, on topology files."""

import re
import shutil
import subprocess

import pytest

from harness import ROOT, base_policy, section, star, tenant, write_files

NEW_GUID = 0x0002c90300ff0000


@pytest.fixture
def enroll(ibtenant, tmp_path):
    """Enrolls a topology, and holds the output to `check`. Returns (JSON, stderr)."""
    def call(text):
        write_files(tmp_path, {"f.topo": text})
        printed = ibtenant("enroll", "--topology", "f.topo")
        write_files(tmp_path / "p", {"inventory.conf": printed.stdout})
        ibtenant("--policy", "p", "check", "--topology", "f.topo")
        return ibtenant("enroll", "--topology", "f.topo", "--json").json, printed.stderr
    return call


def hosts_of(result):
    return {host["name"]: [port["name"] for port in host["ports"]] for host in result["hosts"]}


def described(*descriptions):
    topology = star()
    for number, description in enumerate(descriptions):
        topology.add_host(f"h{number}", "leaf1")
        topology.nodes[f"h{number}:mlx5_0"].description = description
    return topology


def test_groups_ports_into_hosts_and_pins_them(enroll):
    topology = described("gpu10 HCA-1", "gpu2 mlx5_1 ", "GPU2 mlx5_0", "login.example.org")
    topology.nodes["leaf1"].description = "MF0;rack-7:MQM8700/U1"
    result, warnings = enroll(topology.text())
    assert list(hosts_of(result).items())[:3] == [
        ("GPU2", ["mlx5_0", "mlx5_1"]), ("gpu10", ["HCA-1"]), ("login.example.org", ["port1"])]
    assert result["hosts"][1]["ports"] == [{"name": "HCA-1", "guid": f"{topology.guid('h0'):#018x}",
                                            "at": "rack-7/3", "description": "gpu10 HCA-1"}]
    assert not warnings


@pytest.mark.parametrize("descriptions, reason", [
    (["localhost HCA-1"] * 24, "is a factory default"),
    (["localhost HCA-1", "localhost HCA-2"], "is a factory default"),
    (["MT4129 ConnectX7   Mellanox Technologies"], "is a factory default"),
    (["twin mlx5_0", "TWIN mlx5_0", "twin mlx5_1"], "another device claims too"),
    (["", "0x10 mlx5_0", "ALL x", "management a", "a:b c", "n[1-9] x", "${HOME} x", "né x",
      'x" } host "y', "a b c", "x" * 64, "\x1b[2J x", "card-0002c90300000041 port1"],
     "gives no usable name"),
])
def test_doubtful_descriptions_are_never_merged(enroll, descriptions, reason):
    topology = described(*descriptions)
    result, warnings = enroll(topology.text())
    assert set(hosts_of(result)) - {"mgmt1", "mgmt2"} == {
        f"card-{topology.guid(f'h{number}'):016x}" for number in range(len(descriptions))}
    assert reason in warnings and "\x1b" not in warnings


def test_only_a_switchs_own_aggregation_node_is_left_out(enroll):
    topology = described(*["Mellanox Technologies Aggregation Node"] * 3)
    topology.nodes["leaf1"].port_count = 5
    result, notes = enroll(topology.text())
    assert [host["ports"][0]["at"] for host in result["hosts"][:-2]] == ["leaf1/3", "leaf1/4"]
    assert "are left out (1)" in notes


def test_switches_with_one_name_are_named_by_guid(enroll):
    topology = star().add_switch("other").link("leaf1", "other")
    topology.nodes["other"].description = "LEAF1"
    result, warnings = enroll(topology.text())
    assert [switch["name"][:7] for switch in result["switches"]] == ["switch-"] * 2
    assert "another device claims too" in warnings


@pytest.mark.parametrize("mangle", [
    lambda text: text.replace("\n", "\r\n"),
    lambda text: text.replace("\t", ""),
    lambda text: "=~=~= PuTTY log\n[root@ufm ~]# ibnetdiscover\n" + text + "[root@ufm ~]# ",
    lambda text: "Chassis 1 (guid 0x1)\n\n# Spine Nodes\nNon-Chassis Nodes\n" + text,
    lambda text: text.replace("lid 0", "lid 65535").replace("4xEDR", "1xGDR"),
    lambda text: text.replace('-0002c9', '-2c9'),
    lambda text: text.encode("utf-8-sig"),
    lambda text: text.replace("\t", " \N{NO-BREAK SPACE}"),
])
def test_reads_files_as_people_save_them(enroll, mangle):
    text = star("a1", cards=2).text()
    assert enroll(mangle(text)) == enroll(text)


def test_a_list_of_ports_from_a_web_page(enroll):
    text = "CA 2 1 0x11 4x EDR - SW 1 7 0x20 ( 'gpu01 HCA-1' - 'leaf1' )\n"
    assert enroll(text.replace(" ", "\N{NO-BREAK SPACE}")) == enroll(text)


@pytest.mark.parametrize("name, switches, ports", [
    ("selene-compute.topo", 666, 4341 - 666), ("dgx-ndr.topo", 40, 582 - 40),
    ("small-lab.topo", 2, 12), ("port-list.ports", 4, 3)])
def test_real_fabrics(enroll, shared, name, switches, ports):
    result, _ = enroll(shared(f"data/topology/{name}").read_bytes())
    assert len(result["switches"]) == switches
    assert sum(map(len, hosts_of(result).values())) == ports


def test_bad_input_prints_no_inventory(ibtenant):
    text = star("a1").text()
    for arguments, given, message in [
            (["--topology", "-"], text[:text.rindex("caguid")], "input:5: error: this port is"),
            (["--topology", "-"], "hello", "no switch or card is described"),
            (["--topology", "-"], "\0", "not a text file"),
            (["--topology", "nowhere"], "", "nowhere: error: cannot read the topology"),
            (["--topology", "."], "", "Is a directory"),
            (["--topology", "-", "--dry-run"], text, "go with --update"),
            (["--device", "no_such_card"], "", "has no InfiniBand port no_such_card")]:
        result = ibtenant("enroll", *arguments, input=given, exit=2)
        assert message in result.stderr and not result.stdout


class Site:
    """A policy of two tenants, and the fabric that the test changes under it."""

    def __init__(self, ibtenant, folder):
        self.ibtenant, self.folder = ibtenant, folder
        self.topology = star("a1", "b1", cards=2)
        self.inventory = folder / "p/inventory.conf"
        write_files(folder / "p", {**base_policy(self.topology), **tenant("acme", 0x10, ["a1"]),
                                   **tenant("bank", 0x20, ["b1"])})
        self.before = self.inventory.read_text()

    def swap(self, name):
        """Returns the old and the new GUID, as the inventory writes them."""
        node = self.topology.nodes[name]
        old, node.guid = node.port_guid, NEW_GUID
        return f"{old:#018x}", f"{node.port_guid:#018x}"

    def cross_cables(self, one, other):
        one, other = self.topology.nodes[one], self.topology.nodes[other]
        one.links, other.links = other.links, one.links
        for card in one, other:
            switch, number = card.links[1]
            switch.links[number] = (card, 1)

    def update(self, *arguments, **options):
        return self.ibtenant("--policy", "p", "enroll", "--update", "--topology", "-", *arguments,
                             input=self.topology.text(), **options)


@pytest.fixture
def site(ibtenant, tmp_path):
    return Site(ibtenant, tmp_path)


def test_a_card_swap_changes_one_value(site):
    old, new = site.swap("a1:mlx5_1")
    text = "\ufeff" + site.before.replace(f"guid = {old}", f"/* guid = {old} }} */ guid =\n'{old}'")
    text = (text + f"# once {old}").replace("\n", "\r\n").encode()
    site.inventory.write_bytes(text)
    site.inventory.chmod(0o640)
    result = site.update("--json", "--accept-swap", "a1:mlx5_1").json
    assert result["replaced"] == [
        {"kind": "card", "name": "a1:mlx5_1", "from": old, "to": new, "file": "inventory.conf"}]
    assert site.inventory.read_bytes() == text.replace(f"'{old}'".encode(), f"'{new}'".encode())
    assert site.inventory.stat().st_mode & 0o777 == 0o640
    assert not site.update("--json").json["changed"]


@pytest.mark.skipif(not shutil.which("patch"), reason="needs patch")
def test_a_dry_run_prints_the_diff_that_an_update_makes(site):
    site.inventory.write_text(site.before.rstrip())
    site.swap("mgmt1:mlx5_0")
    site.topology.add_switch("leaf2").link("leaf1", "leaf2").add_host("c1", ["leaf1", "leaf2"])
    diff = site.update("--dry-run", "--accept-swap=mgmt1").stdout
    assert site.inventory.read_text() == site.before.rstrip()
    subprocess.run(["patch", "-sp0", "--fuzz=0", "-o", "patched"], input=diff, text=True,
                   cwd=site.folder, check=True)
    assert site.update("--accept-swap=mgmt1").stdout == diff
    assert site.inventory.read_text() == (site.folder / "patched").read_text()
    assert re.search(r'\+host "c1" {\n\+.*"leaf1/8" }\n\+.*"leaf2/2" }\n\+}\n$', diff)


def test_no_description_moves_a_port(site):
    site.topology.nodes["a1:mlx5_0"].description = "b1 mlx5_7"
    assert not site.update().stdout

    site.topology.add_host("guest", "leaf1", description="b1 mlx5_2")
    result = site.update("--json")
    assert result.json["replaced"] == []
    assert list(hosts_of(result.json["added"])) == [f"card-{site.topology.guid('guest'):016x}"]
    assert "the policy uses already" in result.stderr


@pytest.mark.parametrize("host, files, gets", [
    ("a1", {}, "the keys of tenant 'acme'"),
    ("mgmt1", {}, "the keys of management"),
    ("b1", {"tenants.d/bank.conf": section("service", "disk", pkey=0x20, hosts=["b1"])},
     "the keys of service 'disk'"),
    ("b1", {"tenants.d/bank.conf": section("partition", "lab", pkey=0x20, full=["b1"])},
     "the keys of partition 'lab'"),
    ("b1", {"tenants.d/bank.conf": None}, "a free host's place")])
def test_adding_hosts_accepts_no_swap(site, host, files, gets):
    write_files(site.folder / "p", files)
    site.topology.nodes[f"{host}:mlx5_0"].description = "localhost HCA-1"
    old, new = site.swap(f"{host}:mlx5_0")
    site.topology.add_host("c1", "leaf1")
    result = site.update("--json", exit=1)
    for words in f"would get {gets}", '"localhost HCA-1"', f"--accept-swap {host}:mlx5_0":
        assert words in result.stderr
    assert (result.json["replaced"], result.json["unsettled"]) == ([], 1)
    assert result.json["swaps"] == [{
        "name": f"{host}:mlx5_0", "from": old, "to": new, "description": "localhost HCA-1",
        "tenant": "acme" if host == "a1" else None, "verdict": "needs_consent"}]
    after = site.inventory.read_text()
    assert after.startswith(site.before) and 'host "c1"' in after and new not in after
    assert f"gets {gets}" in site.update("--accept-swap", host).stderr
    assert site.inventory.read_text() == after.replace(old, new)


def test_consent_covers_only_the_ports_that_it_names(site):
    old, new = site.swap("a1:mlx5_0")
    site.topology.nodes["b1:mlx5_0"].guid = NEW_GUID + 0x100
    for ports, message in ("acme", "'acme' is a tenant"), ("a1:mlx5_9", "has no port 'mlx5_9'"):
        assert message in site.update("--accept-swap", ports, exit=2).stderr
        assert site.inventory.read_text() == site.before
    site.update("--accept-swap", "a1:mlx5_[0-1],b1:mlx5_1", exit=1)
    assert site.inventory.read_text() == site.before.replace(old, new)


@pytest.mark.parametrize("description", ["b1 mlx5_3", "new-rack-7 mlx5_0", "a11 mlx5_0"])
def test_a_card_that_claims_another_host_is_left_unsettled(site, description):
    site.topology.nodes["a1:mlx5_0"].description = description
    site.swap("a1:mlx5_0")
    for consent in [], ["--accept-swap", "a1:mlx5_0"]:
        said = site.update(*consent, exit=1).stderr
        assert "describes itself as another host" in said and description in said
        assert site.inventory.read_text() == site.before


@pytest.mark.parametrize("new_card, other_card", [("A1.example.org", "a1"), ("node7", "node7")])
def test_another_name_for_the_same_host_is_no_such_claim(site, new_card, other_card):
    site.topology.nodes["a1:mlx5_0"].description = f"{new_card} mlx5_0"
    site.topology.nodes["a1:mlx5_1"].description = f"{other_card} mlx5_1"
    old, new = site.swap("a1:mlx5_0")
    site.update("--accept-swap", "a1:mlx5_0")
    assert site.inventory.read_text() == site.before.replace(old, new)


def test_recabled_cards_keep_their_pins_until_repinned(site):
    site.cross_cables("a1:mlx5_0", "b1:mlx5_0")
    assert "a1:mlx5_0 is not on its pin leaf1/3" in site.update(exit=1).stderr
    assert site.inventory.read_text() == site.before
    site.update("--repin")
    assert site.inventory.read_text() == site.topology.inventory() != site.before


def test_a_swapped_switch_keeps_its_name(site):
    old, new = site.swap("leaf1")
    site.update("--accept-swap", "leaf1")
    assert site.inventory.read_text() == site.before.replace(old, new)


def test_a_switch_on_a_hosts_cable_is_not_enrolled(site):
    del site.topology.nodes["b1:mlx5_1"], site.topology.nodes["leaf1"].links[6]
    site.topology.add_switch("rogue").link("leaf1", "rogue").add_host("behind", "rogue")
    assert "is on the cable of b1:mlx5_1" in site.update(exit=1).stderr
    assert site.inventory.read_text() == site.before


@pytest.mark.parametrize("rule", ['partition p { pkey = 5 full = {"%s"} }',
                                  'never n { from = {"%s"} to = {"bank"} }'])
def test_a_card_that_a_rule_names_by_guid_is_not_replaced(site, rule):
    old, _ = site.swap("a1:mlx5_0")
    write_files(site.folder / "p", {"rule.conf": rule % old})
    assert f"rule.conf:1: error: {old} is the card that was taken out of a1:mlx5_0" in site.update(
        "--accept-swap", "a1", exit=2).stderr
    assert site.inventory.read_text() == site.before


def test_a_broken_policy_is_not_updated(site):
    site.swap("a1:mlx5_0")
    write_files(site.folder / "p", {"broken.conf": "tenant {"})
    assert "broken.conf:1" in site.update(exit=2).stderr
    assert site.inventory.read_text() == site.before


@pytest.mark.parametrize("example", ["dgx-pod", "gpu-cloud"])
def test_the_examples_inventories_are_what_enroll_prints(ibtenant, example):
    folder = ROOT / "examples" / example
    printed = ibtenant("enroll", "--topology", folder / "fabric.topo").stdout
    assert printed == (folder / "policy/inventory.conf").read_text()
