"""Routing engines chosen by policy, the `tenant` engine, and `routes`."""

import random
import re

import pytest

from harness import base_policy, section, tenant, wait_for
from harness.reports import findings_of, report
from harness.routes import Routes, reserving, routing, two_level_tree

LEAVES = 4
# Neighbouring ports, so that engines which know no tenants put them on the same spines.
RED = [f"n{leaf}-{host}" for leaf in range(1, LEAVES + 1) for host in (1, 2, 3, 4)]
BLUE = [f"n{leaf}-{host}" for leaf in range(1, LEAVES + 1) for host in (5, 6, 7, 8)]
HALVES = [["spine[1-2]"], ["spine[3-4]"]]


def uplink(leaf, spine):
    return f"leaf{leaf}/{8 + spine}"


def read(lab):
    return Routes(lab.tables(routes=True))


def settled(lab):
    """The routing member of the status, once OpenSM has caught up with the policy."""
    return wait_for(lambda: not (now := lab.status()["routing"])["pending"] and now, "a reroute")


@pytest.fixture
def tree():
    return two_level_tree(leaves=LEAVES, spines=4, hosts=8)


@pytest.fixture
def start(make_lab, tree):
    def make(spines=HALVES, files=None, **options):
        policy = {**reserving(tree, [RED, BLUE], spines), **(files or {})}
        return make_lab(tree, policy, sm_port="mgmt1", **options)
    return make


def test_reservations_follow_the_policy_without_a_heavy_sweep(start, tree):
    lab = start(spines=[[], []], opensm_options={"use_ucast_cache": True})
    routes = read(lab)
    routes.assert_sound()
    assert len(routes.shared(RED, BLUE)) == 32
    sweeps = lab.status()["statistics"]["sweeps"]

    lab.apply(reserving(tree, [RED, BLUE], HALVES))
    assert settled(lab)["breaches"] == []
    routes = read(lab)
    routes.assert_sound()
    assert routes.spines(RED) == {"spine1", "spine2"}
    assert routes.spines(BLUE) == {"spine3", "spine4"}

    red, blue = RED[:-1], BLUE + RED[-1:]
    lab.apply(reserving(tree, [red, blue], HALVES))
    assert 0 < settled(lab)["entries_changed"] <= LEAVES
    assert read(lab).shared(red, blue) == set()
    assert lab.status()["statistics"]["sweeps"] == sweeps

    lab.write(reserving(tree, [red, blue], HALVES[::-1]))
    lab.sweep()
    assert read(lab).spines(red) == {"spine3", "spine4"}


def test_other_routes_prefer_unreserved_spines(start):
    lab = start(spines=[["spine1"], ["spine2"]])
    tables = lab.tables(routes=True)
    assert {tables.route(host, "mgmt1")[1].name[:6] for host in RED[4:]} <= {"spine3", "spine4"}
    mlid = [lab.join(host, 1) for host in ("n1-1", "n3-1")][0]["mlid"]
    used = wait_for(lambda: {name for name, switch in lab.tables(routes=True).switches.items()
                             if name.startswith("spine") and switch.multicast.get(mlid)})
    assert used <= {"spine3", "spine4"}


def test_connectivity_wins_and_the_breach_is_recorded(start):
    lab = start()
    before = read(lab)
    lab.unlink(uplink(3, 1))
    lab.sweep()
    assert settled(lab)["breaches"] == []
    after = read(lab)
    for host in BLUE[8:]:
        assert ([port.name for port in after.tables.route("n1-5", host)] ==
                [port.name for port in before.tables.route("n1-5", host)])

    lab.unlink(uplink(3, 2))
    lab.sweep()
    read(lab).assert_sound()
    alarm, = lab.alarms("reservation")
    assert alarm["subject"] == "t1" and 'which is reserved for "t2"' in alarm["message"]
    assert lab.records("routing")[-1]["breaches"][0]["tenant"] == "t1"
    lab.ibtenant("status", exit=1)
    red, blue = lab.ibtenant("routes", "--json").json["tenants"]
    assert red["foreign_links"] > 0 and blue["foreign_links"] == 0
    # A broken reservation must not stand in the way of a change of keys.
    lab.apply(tenant("t2", 2, BLUE[1:], spines=HALVES[1]))
    assert lab.keys(BLUE[0]) == {0x7fff}
    lab.apply(tenant("t3", 3, []))
    assert findings_of(report(lab, "qualified", "--tenant", "t2")) == ["alarms"]
    report(lab, "apart", "--tenant", "t3")

    lab.relink(uplink(3, 1))
    lab.relink(uplink(3, 2))
    lab.sweep()
    assert settled(lab)["breaches"] == [] and lab.alarms("reservation") == []
    assert set(read(lab).load(RED).values()) == {24}
    records = len(lab.records("routing"))
    lab.sweep()
    assert settled(lab)["entries_changed"] == 0 and len(lab.records("routing")) == records


def test_a_fallback_is_an_alarm_until_roots_are_named(start):
    lab = start(spines=[[], []], files=routing("ftree"))
    assert settled(lab)["engine"] == "ftree"
    lab.unlink(uplink(3, 2))
    lab.sweep()
    alarm, = lab.alarms("routing_fallback")
    assert "ftree did not run; OpenSM fell back to minhop" in alarm["message"]
    assert "leaf3 lacks an uplink" in alarm["fix"]
    assert lab.records("routing", fallback=True, engine="minhop", wanted=["ftree"])

    lab.apply(routing("ftree", roots=re.findall(r'"(spine.*?)"', alarm["fix"])))
    assert settled(lab)["engine"] == "ftree"
    assert lab.alarms("routing_fallback") == []


def test_every_engine_can_be_chosen_and_opensm_confs_comes_back(start):
    lab = start(spines=[[], []], files={"routing.conf": ""},
                opensm_options={"routing_engine": "tenant,updn"})
    assert (settled(lab)["engine"], settled(lab)["chosen_by"]) == ("tenant", "opensm.conf")
    for engine in "updn", "minhop", "dnup", "ftree", "dor", "sssp", "dfsssp", "lash":
        lab.apply(routing(engine, roots=["spine[1-4]"]))
        assert settled(lab)["engine"] == engine
        assert f"{engine} tables configured" in lab.log()
    lab.apply(routing("ar_updn", "updn", roots=["spine[1-4]"]))
    assert (settled(lab)["engine"], settled(lab)["fallback"]) == ("updn", True)
    lab.apply({"routing.conf": None})
    assert settled(lab)["engine"] == "tenant" and lab.alarms("routing_fallback") == []
    read(lab).assert_sound()


def test_policing_outlasts_a_change_of_engine(start):
    lab = start(spines=[[], []], files={"qos.conf": section("qos", "gold", share=60, police=True),
                                        **tenant("t1", 1, RED, qos="gold")})

    def maps():
        tables = lab.tables(lanes=True)
        return [tables[host].peer.sl2vl for host in (RED[0], BLUE[0])]

    before = maps()
    assert before[0] != before[1]
    for engine in "ftree", "tenant":
        lab.apply(routing(engine))
        assert settled(lab)["engine"] == engine and maps() == before


def test_no_engine_at_all_is_an_alarm(start):
    lab = start(spines=[[], []], files={"routing.conf": ""},
                opensm_options={"routing_engine": "ftree,no_fallback"})
    lab.unlink(uplink(3, 2))
    alarm, = wait_for(lambda: lab.alarms("routing_fallback"), "the alarm")
    assert "without new routes" in alarm["message"]
    lab.relink(uplink(3, 2))
    lab.signal()
    wait_for(lambda: not lab.alarms("routing_fallback"), "the alarm to clear")


@pytest.mark.parametrize("damage, roots", [
    ("none", []), ("uplink", []), ("uplink", ["spine[1-3]"]), ("parallel cable", []),
    ("host on spine", []), ("host on spine", ["spine[1-3]"]), ("empty leaf", []),
    ("cable between leaves", []), ("none", ["leaf1"])])
def test_check_foresees_what_ftree_does(make_lab, damage, roots):
    tree = two_level_tree(leaves=3, spines=3, hosts=2)
    if damage == "uplink":
        spine, port = tree.nodes["leaf2"].links.pop(3)
        del spine.links[port]
    elif damage == "parallel cable":
        tree.link("leaf2", "spine2")
    elif damage == "host on spine":
        tree.add_host("extra", "spine1")
    elif damage == "empty leaf":
        tree.add_switch("leaf4").link("leaf4", "spine1").link("leaf4", "spine2")
    elif damage == "cable between leaves":
        tree.link("leaf2", "leaf3")
    choice = routing("ftree", roots=roots) if roots else routing("ftree")
    lab = make_lab(tree, {**base_policy(tree), **choice}, sm_port="mgmt1")
    said = lab.ibtenant("check", "--topology", lab.topology_file).stderr
    assert ("ftree will refuse" in said) == ("ftree tables configured" not in lab.log())


def test_multicast_reaches_each_member_once(make_lab, tree):
    tree.add_host("high1", "spine1").add_host("high2", "spine4")
    members = ["n1-1", "n1-2", "n2-1", "n4-3", "high1", "high2"]
    lab = make_lab(tree, reserving(tree, [RED + members[-2:], BLUE], [[], []]), sm_port="mgmt1",
                   opensm_options={"lmc": 1})
    mlid = [lab.join(host, 1) for host in members][0]["mlid"]

    def floods():
        routes = read(lab)
        return all(routes.flood(host, mlid) == {f"{other}:mlx5_0": 1 for other in members
                                                if other != host} for host in members)

    wait_for(floods, "the multicast tree")
    for leaf in 1, 2:
        lab.unlink(uplink(leaf, leaf))
    lab.sweep()
    assert floods()
    read(lab).assert_sound(lmc=1)
    lab.leave(members.pop(3), 1)
    wait_for(floods, "the smaller tree")


def test_routes_agrees_with_the_tables(start):
    classes = {"qos.conf": section("qos", "gold", share=60), **tenant("t1", 1, RED, qos="gold")}
    lab = start(spines=[[], []], files=routing("minhop"))
    routes, result = read(lab), lab.ibtenant("routes", "--all", "--json").json
    shared = {link.name for link in routes.shared(RED, BLUE)}
    assert result["complete"] and result["credit_loop"] is None
    assert {link["from"] for link in result["shared"]} == shared and shared
    assert result["shared_links"] == result["shared_lanes"] == len(shared)
    assert {link["from"]: link["routes"] for link in result["hottest"]} == {
        link.name: count for link, count in routes.load(routes.tables.cards).items()}
    assert f"Tenants share {len(shared)} of 32 directed links" in lab.ibtenant("routes").stdout

    path, = lab.ibtenant("routes", "n1-1", "n3-2", "--json").json["paths"]
    assert [hop["from"] for hop in path["hops"]] == [
        port.name for port in routes.tables.route("n1-1", "n3-2")]
    assert "did you mean 'mgmt1'" in lab.ibtenant("routes", "mgmt", "n1-1", exit=2).stderr

    lab.apply(classes)
    result = lab.ibtenant("routes", "--json").json
    assert (result["shared_links"], result["shared_lanes"]) == (len(shared), 0)


def test_routes_finds_dead_ends_and_credit_loops(make_lab):
    ring = two_level_tree(leaves=6, spines=0, hosts=1)
    for leaf in range(1, 7):
        ring.nodes[f"leaf{leaf}"].port_count = 4
    for leaf in range(1, 7):
        ring.link(f"leaf{leaf}", f"leaf{leaf % 6 + 1}")
    lab = make_lab(ring, base_policy(ring), sm_port="mgmt1")
    result = lab.ibtenant("routes", "--json", exit=1).json
    assert result["complete"] and len(result["credit_loop"]) == 6
    lab.apply(routing("tenant"))
    settled(lab)
    assert lab.ibtenant("routes").stdout.startswith("Complete, no credit loop")

    lab.stop()
    lab.unlink("leaf2/2")
    result = lab.ibtenant("routes", "--json", exit=1).json
    assert not result["complete"] and result["missing_routes"] > 0
    assert result["dead_ends"][0]["problem"] == "the entry names a port that has no link"
    assert "Does not arrive: at leaf2" in lab.ibtenant("routes", "n2-1", "n1-1", exit=1).stdout


@pytest.mark.large
def test_four_tenants_share_no_link_at_two_to_one(make_lab):
    tree = two_level_tree(leaves=32, spines=16, hosts=32)
    members, shuffle = [[], [], [], []], random.Random(1).sample
    for leaf in range(1, 33):
        for place, host in enumerate(shuffle(range(1, 33), 32)):
            members[place % 4].append(f"n{leaf}-{host}")
    lab = make_lab(tree, {**reserving(tree, members, [[]] * 4),
                          **routing("ftree")}, sm_port="mgmt1", timeout=300)
    stock = read(lab)
    assert settled(lab)["engine"] == "ftree" and len(stock.shared(*members)) > 700

    lab.apply(reserving(tree, members, [[f"spine[{n}-{n + 3}]"] for n in (1, 5, 9, 13)]))
    assert settled(lab)["breaches"] == []
    ours = read(lab)
    ours.assert_sound()
    assert ours.shared(*members) == set()
    assert lab.ibtenant("routes", "--json").json["shared_links"] == 0
    everyone = sum(members, [])
    assert max(ours.load(everyone).values()) <= 1.1 * max(stock.load(everyone).values())


def pull_cables(text, share):
    """A topology file without that share of the cables between its switches."""
    lines, switch = [], None
    for line in text.splitlines():
        if found := re.match(r'(Switch|Ca)\s+\d+\s+"([^"]+)"', line):
            switch = found[2] if found[1] == "Switch" else None
        found = switch and re.match(r'\[(\d+)\]\s+"(S-[^"]+)"\[(\d+)\]', line)
        lines.append((line, found and min((switch, found[1]), (found[2], found[3]))))
    cables = sorted({cable for _, cable in lines if cable})
    pulled = set(random.Random(1).sample(cables, round(len(cables) * share)))
    return "".join(f"{line}\n" for line, cable in lines if cable not in pulled)


@pytest.mark.large
@pytest.mark.parametrize("share", [0, 0.02])
def test_selene_is_complete_and_free_of_credit_loops(make_lab, shared, tmp_path, share):
    path = tmp_path / "selene.topo"
    path.write_text(pull_cables(shared("data/topology/selene-compute.topo").read_text(), share))
    lab = make_lab(path, routing("tenant"), timeout=600)
    assert settled(lab)["engine"] == "tenant"
    routes = read(lab)
    assert (len(routes.switches), len(routes.tables.cards)) == (666, 4341)
    routes.assert_sound()
