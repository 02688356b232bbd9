"""What `check` and `render` say about routing, and the usage of `routes`."""

import pytest

from harness import base_policy, tenant, write_files
from harness.routes import reserving, routing, two_level_tree

ODD = [f"n{leaf}-1" for leaf in (1, 2, 3)]
EVEN = [f"n{leaf}-2" for leaf in (1, 2, 3)]


def cut(topology, leaf, spine):
    near = next(n for n, (peer, _) in topology.nodes[leaf].links.items() if peer.name == spine)
    peer, far = topology.nodes[leaf].links.pop(near)
    del peer.links[far]


@pytest.fixture
def tree():
    return two_level_tree(leaves=3, spines=2, hosts=2)


@pytest.fixture
def check(ibtenant, tmp_path, tree):
    def run(files, exit=0):
        write_files(tmp_path / "p", {**base_policy(tree), **files})
        (tmp_path / "fabric.topo").write_text(tree.text())
        return ibtenant("--policy", "p", "check", "--topology", "fabric.topo", exit=exit).stderr
    return run


@pytest.mark.parametrize("engines, exit, message", [
    (["fttree"], 1, 'error: unknown routing engine "fttree"; did you mean "ftree"?'),
    (["shortest"], 1, 'error: unknown routing engine "shortest"; choose from tenant, minhop'),
    (["updn", "updn"], 1, 'error: routing engine "updn" is listed twice'),
    (["ar_updn"], 0, 'warning: routing engine "ar_updn" needs NVIDIA\'s OpenSM; upstream OpenSM '
                     "ignores it")])
def test_engine_names(check, engines, exit, message):
    assert f"p/routing.conf:1: {message}" in check(routing(*engines), exit)


def test_ftree_takes_a_whole_tree(check):
    assert "ftree" not in check(routing("ftree"))


def test_a_missing_uplink_is_named_with_roots_that_work(check, tree):
    cut(tree, "leaf3", "spine2")
    said = check(routing("ftree"))
    assert "ftree will refuse this fabric, and minhop would run instead" in said
    assert "leaf3 lacks an uplink" in said
    assert 'roots = {"spine[1-2]"}' in said
    assert "and updn would run instead" in check(routing("ftree", "updn"))
    assert "ftree" not in check(routing("ftree", roots=["spine[1-2]"]))
    assert "ftree" not in check(routing("tenant", "ftree"))


def test_an_empty_leaf_is_named(check, tree):
    tree.add_switch("leaf4").link("leaf4", "spine1").link("leaf4", "spine2")
    cut(tree, "leaf3", "spine2")
    said = check(routing("ftree"))
    assert "leaf4 has no cards, so ftree takes that leaf for a root" in said
    assert 'roots = {"spine[1-2]"}' in said


def test_no_roots_help_with_a_host_on_a_spine(check, tree):
    tree.add_host("extra", "spine1")
    said = check(routing("ftree", roots=["spine[1-2]"]))
    assert "leaf1 and spine1 both have cards, but are on different levels" in said
    assert 'no roots would help, so use the "tenant" engine' in said


def test_absent_roots_and_spines_are_warnings(check, tree):
    files = {**reserving(tree, [ODD], [["spine1", "gone"]]), **routing("tenant", roots=["gone"]),
             "gone.conf": 'switch "gone" { guid = 0x77 }\n'}
    said = check(files)
    assert 'warning: root "gone" is not on the fabric' in said
    assert 'warning: spine "gone" of tenant "t1" is not on the fabric' in said


def test_reservations_that_hold(check, tree):
    assert "spine" not in check(reserving(tree, [ODD, EVEN], [["spine1"], ["spine2"]]))


@pytest.mark.parametrize("spines, message", [
    ([["spine1"], ["spine1"]], 'switch "spine1" is reserved for both "t2" and "t1"'),
    ([["leaf2"], []], 'tenant "t1" cannot reserve "leaf2": it is a leaf'),
    ([["spine[1-2]"], []], 'which is reserved for "t1", as no unreserved spine joins the two')])
def test_reservations_that_cannot_hold(check, tree, spines, message):
    assert message in check(reserving(tree, [ODD, EVEN], spines), exit=1)


def test_a_leaf_cut_off_from_its_tenants_spines(check, tree):
    cut(tree, "leaf3", "spine2")
    said = check(reserving(tree, [ODD, EVEN], [[], ["spine2"]]), exit=1)
    assert ('routes to tenant "t2" from leaf3 to leaf1 have to cross spine1, which is not one of '
            "its spines") in said
    assert "tenants.d/t2.conf:" in said and "t1" not in said


def test_spines_need_the_tenant_engine(check):
    files = tenant("t1", 1, ODD, spines=["spine1"])
    assert 'add routing { engine = {"tenant"} }' in check(files)
    assert 'which routing engine "ftree" knows nothing of' in check(routing("ftree"), exit=1)


def test_render_names_what_needs_the_plugin(ibtenant, tmp_path, tree):
    write_files(tmp_path / "p", {**reserving(tree, [ODD], [["spine1"]]),
                                 **routing("tenant", "ftree", "updn", roots=["spine[1-2]"])})
    said = ibtenant("--policy", "p", "render", "--out", tmp_path / "out").stderr
    assert 'the "tenant" routing engine needs the plugin' in said
    assert 'the spines of tenant "t1" are not reserved without the plugin' in said
    options = (tmp_path / "out/opensm-options.conf").read_text().splitlines()
    assert "routing_engine ftree,updn" in options
    assert f"root_guid_file {tmp_path}/out/roots.conf" in options
    assert (tmp_path / "out/roots.conf").read_text().split() == [
        f"{tree.guid(spine):#018x}" for spine in ("spine1", "spine2")]


@pytest.mark.parametrize("words, message", [
    (["a1"], "give both A and B, or neither"), (["--top", "x"], "--top takes a number"),
    (["--top", "1", "--all"], "either --top or --all"),
    (["--top", "1", "a", "b"], "leave out A and B")])
def test_routes_usage(ibtenant, words, message):
    assert message in ibtenant("routes", *words, exit=2).stderr
