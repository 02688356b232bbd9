"""Free hosts, switches, and look-up by LID or key, from the policy and a topology file."""

import pytest

from harness import section, tenant, two_leaves, two_tenants, write_files


@pytest.fixture
def ask(ibtenant, tmp_path):
    topology = two_leaves()
    for host in "n1", "n2", "n3", "n4", "7":
        topology.add_host(host, "leaf2" if host < "n3" else "spine1")
    write_files(tmp_path / "policy", {
        **two_tenants(topology), **tenant("300", 0x30, ["7"]),
        "old.conf": section("partition", "old", pkey=0x40, full=["n4"])})
    del topology.nodes["spine2"]
    for leaf in topology.select("leaf1") + topology.select("leaf2"):
        leaf.links = {n: link for n, link in leaf.links.items() if link[0].name != "spine2"}
    text = topology.text()
    at = text.index("lid 0 lmc 0", text.index('# "a1 mlx5_0"\n'))
    (tmp_path / "fabric.topo").write_text(text[:at] + "lid 230 lmc 1" + text[at + 11:])

    def call(*words, fabric=True, **options):
        source = ["--topology", "fabric.topo"] if fabric else ["--files"]
        return ibtenant("--policy", "policy", *words, *source, **options)
    return call


def test_free_hosts_end_with_a_host_list(ask, ibtenant):
    assert ask("show", "hosts", "--free", "--json").json["hostlist"] == "n[1-3],spare"
    without_plugin = ibtenant("--policy", "policy", "show", "hosts", "--free").stdout
    assert "not the fabric" in without_plugin and without_plugin.endswith("\nn[1-3],spare\n")


def test_switches_are_present_missing_or_not_known(ask):
    def states(**options):
        return {switch["name"]: (switch["present"], switch["role"], switch["tenants"])
                for switch in ask("show", "switches", "--json", **options).json["switches"]}
    assert states()["leaf1"] == (True, "leaf", ["acme", "bank"])
    assert states()["spine2"] == (False, None, [])
    assert states(fabric=False)["leaf1"] == (None, None, ["acme", "bank"])
    assert "did you mean 'leaf1'" in ask("show", "switch", "laef1", exit=2).stderr


def test_a_number_is_a_name_before_it_is_a_lid_or_a_key(ask):
    for word, name in ("230", "a1:mlx5_0"), ("231", "a1:mlx5_0"), ("7", "7:mlx5_0"):
        assert ask("show", "port", word, "--json").json["name"] == name
    for word, name in ("0x10", "acme"), ("0x8020", "bank"), ("pkey:16", "acme"), ("300", "300"):
        assert ask("show", "tenant", word, "--json").json["name"] == name
    assert ask("show", "partition", "0x8100", "--json").json["kind"] == "service"
    assert ask("why", "0x8010", "231").stdout.startswith("yes: acme reaches a1:mlx5_0")


@pytest.mark.parametrize("words, message", [
    (["why", "232", "bank"], "no port on the fabric has the LID 232"),
    (["why", "lid:7", "bank"], "no port on the fabric has the LID 7"),
    (["why", "70000", "bank"], "from 1 to 49151"),
    (["why", "lid:x", "bank"], "'lid:x' is no port's LID"),
    (["why", "0xe7", "bank"], "no partition has the key 0x00e7"),
    (["why", "0x8000", "bank"], "is not a key"),
    (["show", "tenant", "0x100"], "that is the service 'storage'"),
    (["show", "tenant", "16"], "write a key as 0x0010"),
    (["show", "switch", "230"], "no switch's, but that of a1:mlx5_0"),
])
def test_an_unknown_number_gets_its_own_error(ask, words, message):
    error = ask(*words, exit=2).stderr
    assert message in error and "enroll" not in error


def test_a_policy_alone_has_no_lids(ask):
    assert "keep no LIDs" in ask("why", "231", "bank", fabric=False, exit=2).stderr
