"""What import, check and render say of roots, keywords, IPoIB and virtual ports."""

import json
import resource
import subprocess

import pytest

from harness import IBTENANT, base_policy, section, star, tenant, write_files
from harness.directors import two_directors
from harness.routes import routing, two_level_tree

CLOSED = "Default=0x7fff,ipoib: ALL=limited, SELF=full;\n"
FABRIC = star("a1", "b1")
A, B = (f"{FABRIC.guid(host):#x}" for host in ("a1", "b1"))
TOPOLOGY = "--topology", "f.topo"


@pytest.fixture
def imported(ibtenant, tmp_path):
    def call(text, *arguments, options=None):
        write_files(tmp_path, {"old": text, "f.topo": FABRIC.text(), "options": options or ""})
        more = ["--options", "options"] if options else []
        return ibtenant("import", "old", "--out", "p", "--json", *arguments, *more)
    return call


@pytest.fixture
def check(ibtenant, tmp_path):
    def call(topology, files, *arguments, exit=0):
        write_files(tmp_path, {"f.topo": topology.text()})
        write_files(tmp_path / "p", {**base_policy(topology), **files})
        return ibtenant("--policy", "p", "check", *TOPOLOGY, *arguments, exit=exit).stderr
    return call


def test_roots_are_judged_by_their_routes(check):
    tree, best = two_directors(), 'set roots = {"A-top[1-2]", "B-top[1-2]"}'
    said = check(tree, routing("ftree", roots=["A-line[1-2]", "B-line[1-2]"]))
    assert "no route up and down between edge1 and edge3" in said and best in said
    assert best in check(tree, routing("ftree", roots=["B-top1", "A-top[1-2]"]), "--strict", exit=1)
    assert not check(tree, routing("tenant", "updn", roots=["A-spare"]))

    tree.add_switch("small").add_host("store", "small")
    tree.link("small", "A-line1").link("small", "B-line1")
    assert best in check(tree, routing("ftree"))


def test_ftree_with_aggregation_nodes_needs_the_hosts_listed(check):
    tree = two_level_tree(leaves=3, spines=2, hosts=2)
    for switch in [node for node in tree.nodes.values() if node.is_switch]:
        tree.add_host(f"an-{switch.name}", switch.name, enrolled=False,
                      description="Mellanox Technologies Aggregation Node")
        number = max(switch.links)
        switch.port_count, switch.links[41] = 41, switch.links.pop(number)
        switch.links[41][0].links[1] = (switch, 41)
    assert 'cn_guid_file and set roots = {"spine[1-2]"}' in check(tree, routing("ftree"))
    assert "these roots work only if" in check(tree, routing("ftree", roots=["spine[1-2]"]))


@pytest.mark.parametrize("count, members, arguments, becomes", [
    (7, "ALL", TOPOLOGY, ["ALL"]), (8, "ALL", TOPOLOGY, ["ALL_CAS"]),
    (8, "ALL", (), ["ALL_CAS", "ALL_ROUTERS"]),
    (8, "ALL_CAS, ALL_SWITCHES", TOPOLOGY, ["ALL_CAS"])])
def test_keys_that_no_switch_holds_go_to_the_cards(imported, ibtenant, count, members, arguments,
                                                   becomes):
    result = imported(CLOSED + "".join(f"n{key}={key},defmember=full: {members};\n"
                                       for key in range(1, count + 1)), *arguments)
    assert [p["full"] for p in result.json["partitions"][:-1]] == [becomes] * count
    assert ("gives each switch 9 keys" in result.stderr) == (count == 8)
    ibtenant("--policy", "p", "check", *TOPOLOGY)


def test_a_partition_for_switches_outlasts_that(imported):
    result = imported(CLOSED + f"sw=1: ALL_SWITCHES, {A}=full;\n" +
                      "".join(f"n{key}={key}: ALL=full;\n" for key in range(2, 10)), *TOPOLOGY)
    assert result.json["partitions"][0]["limited"] == ["ALL_SWITCHES"]


def test_all_vcas_is_carried_through_to_render(imported, ibtenant, tmp_path):
    result = imported(f"{CLOSED}Default=0x7fff: ALL_VCAS=full;\nred=0x10,indx0,ipoib: {A}=full;\n"
                      f"vms=0x30,indx0: ALL_VCAS=limited;\nvms=0x30: {A}=full;\n", *TOPOLOGY)
    assert "old:2: warning: ALL_VCAS is NVIDIA's keyword for virtual ports" in result.stderr
    assert result.json["partitions"][1]["joins"] == ["red"]
    said = ibtenant("--policy", "p", "render", "--out", "out", "--ufm").stderr
    assert "for NVIDIA's OpenSM only" in said and "UFM takes GUIDs, not ALL_VCAS" in said
    rendered = (tmp_path / "out/partitions.conf").read_text()
    assert "vms=0x0030,indx0 : ALL_VCAS=limited ;" in rendered
    assert "=0x7fff : ALL_VCAS=full ;" in rendered


def test_virtual_ports_count_as_unknown_cards(check, ibtenant, tmp_path):
    vms = {"vms.conf": section("partition", "vms", pkey=0x30, full=["a1"], limited=["ALL_VCAS"])}
    assert "reaches any unknown card" in check(FABRIC, {**vms, **tenant("red", 1, ["a1"])}, exit=1)
    misplaced = FABRIC.inventory().replace("leaf1/4", "leaf1/9")
    write_files(tmp_path / "p", {"tenants.d/red.conf": None, "inventory.conf": misplaced})
    said = ibtenant("--policy", "p", "render", "--out", "out", *TOPOLOGY).stderr
    assert "ALL_VCAS is left out" in said
    assert "VCAS" not in (tmp_path / "out/partitions.conf").read_text()


@pytest.mark.parametrize("members, reach", [
    ("ALL_CAS=full, ALL_SWITCHES=full, SELF=full", "everyone"), ("ALL_CAS=full", "everyone"),
    (f"ALL=full, {A}=limited, {B}=limited", "full_members"), ("ALL_SWITCHES=full", "full_members")])
@pytest.mark.parametrize("arguments", [(), TOPOLOGY])
def test_reach_is_about_hosts(imported, members, reach, arguments):
    result = imported(f"Default=0x7fff,ipoib: {members};", *arguments)
    assert result.json["partitions"][0]["reach"] == reach


@pytest.mark.parametrize("text, key, severity", [
    ("Default=0x7fff: ALL=full;", "0x7fff", "warning"),
    (f"red=0x10,ipoib: {A}=full;", "0x7fff", "note"),
    (f"{CLOSED}red=0x10,indx0: {A}=full;", "0x0010", "note"),
    (f"{CLOSED}red=0x10,indx0: ALL_CAS, {A}=full;", "0x0010", "warning"),
    (f"{CLOSED}red=0x10: {A}=full;", None, None)])
@pytest.mark.parametrize("arguments", [(), TOPOLOGY])
def test_ib0_needs_a_group_on_the_key_at_index_0(imported, ibtenant, text, key, severity,
                                                 arguments):
    said = imported(text, *arguments).stderr, ibtenant("--policy", "p", "check", *arguments).stderr
    for words, level in zip(said, ("warning", severity)):
        assert words.count("ib0 stays down") == bool(key)
        assert not key or f"{level}: {key} has no IPoIB broadcast group" in words


@pytest.mark.parametrize("ufm, options, virtual", [
    (True, None, True), (True, "virt_enabled 2", True), (False, "virt_enabled 2", True),
    (True, "virt_enabled 0", False), (False, "sm_priority 3", False)])
def test_an_absent_guid_may_be_a_virtual_port(imported, ufm, options, virtual):
    text = json.dumps({"0x5": {"guids": [A, "0x77"]}}) if ufm else f"{CLOSED}p=5: {A}, 0x77;"
    said = imported(text, *TOPOLOGY, options=options).stderr
    assert ("may be a virtual port" in said, "remove it there" in said) == (virtual, not virtual)


@pytest.mark.parametrize("item", ["{}", "[]", "0", '""'])
def test_json_of_nothing_is_refused_unread(ibtenant, tmp_path, item):
    (tmp_path / "old").write_text("[" + f"{item}," * 1000000 + "0]")
    said = ibtenant("import", "old", "--dry-run", exit=1).stderr
    assert "mostly empty or tiny JSON values" in said and len(said.splitlines()) == 1


def test_want_of_memory_is_not_called_bad_json(tmp_path):
    if b"libasan" in IBTENANT.read_bytes() or b"libtsan" in IBTENANT.read_bytes():
        pytest.skip("a sanitizer needs the address space")
    members = ",".join(f'{{"guid":"{guid:016x}"}}' for guid in range(1, 400000))
    (tmp_path / "old").write_text(f'{{"0x5":{{"guids":[{members}]}}}}')
    cap = (100 << 20,) * 2
    result = subprocess.run([IBTENANT, "import", tmp_path / "old", "--dry-run"], text=True,
                            capture_output=True,
                            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, cap))
    assert result.returncode == 2
    assert "out of memory" in result.stderr and "JSON" not in result.stderr
