"""Sharing between tenants, and what becomes of it when hosts move, as the devices show it."""

import pytest

from harness import section, tenant, two_leaves, two_tenants
from harness.changes import NOTHING


def policy(acme=("a1", "a2"), bank=("b1", "b2"), corp=("spare",)):
    """acme offers a1 to bank and corp."""
    owner = section("tenant", "acme", pkey=0x10, hosts=list(acme))
    share = section("share", "models", pkey=0x11, hosts=["a1"], guests=["bank", "corp"])
    return {"tenants.d/acme.conf": owner[:-2] + share + "}\n",
            **tenant("bank", 0x20, list(bank)), **tenant("corp", 0x30, list(corp))}


def link(**lists):
    return {"link.conf": section("partition", "link", pkey=0x300, **lists)}


def assert_shared(lab):
    assert lab.keys("a1") == {0x8010, 0x8011, 0x7fff}
    assert lab.keys("b1") == {0x8020, 0x0011, 0x7fff}
    assert lab.reach("a1", "b1") and lab.reach("a1", "spare")
    lab.assert_apart("a2", ["b1", "b2"], "spare")


def test_access_follows_membership(lab):
    lab.write(policy())
    plan = lab.ibtenant("plan", exit=(0, 1)).stdout
    assert "added share models (0x0011)" in plan and "acme gains reach to bank" in plan
    assert "bank gains reach to corp" not in plan
    lab.apply()
    assert_shared(lab)
    assert lab.join("b1", 0x11) is not None

    lab.apply(policy(bank=["b1"]))
    assert lab.keys("b2") == NOTHING
    lab.apply(policy(acme=["a2"], bank=["b1"], corp=["spare", "a1"]))
    assert lab.keys("a1") == {0x8030, 0x0011, 0x7fff}
    lab.assert_apart("a2", "b1", ["a1", "spare"], "b2")
    assert lab.ibtenant("audit", "report", "--json").json["verdict"]["result"] == "apart"


def test_stock_opensm_programs_a_rendered_share(make_lab, ibtenant, tmp_path):
    topology, partitions = two_leaves(), tmp_path / "out/partitions.conf"
    lab = make_lab(topology, {**two_tenants(topology), **policy()}, plugin=False, start=False,
                   opensm_options={"partition_config_file": partitions})
    ibtenant("--policy", lab.policy, "render", "--out", partitions.parent)
    lab.start()
    assert_shared(lab)


def test_a_guest_with_the_full_key_is_a_breach(make_lab):
    lab = make_lab(plugin_options={"verify_interval": 0})
    lab.apply(policy())
    lab.write_table("b1:mlx5_0", [0x8020, 0x8011, 0x7fff])
    lab.restart()
    found = lab.ibtenant("audit", "report", "--json", exit=1).json
    assert found["verdict"]["result"] == "not_apart"
    assert all("bank" in span["full"] for span in found["joined_as_seen"]["listed"])
    assert {span["pkey"] for span in found["joined_as_seen"]["listed"]} == {"0x0011"}


def test_an_unknown_card_breaks_a_never_from_all_in_the_report(make_lab):
    def result():
        found = lab.ibtenant("audit", "report", "--json", exit=(0, 1)).json
        return found["assertions"][0]["result"]

    lab = make_lab(plugin_options={"verify_interval": 0})
    # The subnet manager runs on mgmt1, which is excepted although nothing names it.
    lab.apply({"management.conf": None, "never.conf": section(
        "never", "private", from_all_but=["acme", "bank"], to=["storage"])})
    assert result() == "holds"
    lab.swap_card("spare:mlx5_0")
    lab.sweep()
    lab.write_table("spare:mlx5_0", [0x7fff, 0x0100])
    lab.restart()
    assert result() == "broken"


BRIDGE = link(full=["a1"], limited=["a2", "b1", "b2", "spare"], bridges=["acme", "bank", "corp"])


@pytest.mark.parametrize("partition, host, move", [
    (BRIDGE, "b2", tenant("bank", 0x20, ["b1"])),
    (BRIDGE, "a1", {**tenant("acme", 0x10, ["a2"]), **tenant("corp", 0x30, ["spare", "a1"])}),
    (link(full=["a1", "a2"]), "a2", tenant("acme", 0x10, ["a1"]))],
    ids=["a guest leaves", "the server changes tenant", "no bridges"])
def test_a_move_that_leaves_a_host_in_a_plain_partition_is_refused(lab, partition, host, move):
    lab.apply({**tenant("corp", 0x30, ["spare"]), **partition})
    before = lab.keys(host)
    refusal = lab.apply(move, exit=1).stdout
    assert f"{host}:mlx5_0 leaves tenant" in refusal and "stays in partition 'link'" in refusal
    assert lab.keys(host) == before
    lab.apply({"link.conf": partition["link.conf"].replace(f'"{host}"', '"stor1"')})
    assert lab.keys(host).isdisjoint({0x0300, 0x8300})


def test_a_host_may_move_between_tenants_that_have_the_same_access(lab):
    lab.apply({**tenant("corp", 0x30, ["spare"]), **BRIDGE})
    lab.apply({**tenant("bank", 0x20, ["b1"]), **tenant("corp", 0x30, ["spare", "b2"])})
    assert lab.keys("b2") == {0x8030, 0x0300, 0x7fff}


def test_check_and_render_refuse_the_leaver_that_apply_refuses(lab):
    lab.apply({"link.conf": section("partition", "link", pkey=0x300, full=["a1", "a2"],
                                    limited=["b1", "b2"], bridges=["acme", "bank"])})
    lab.write({**tenant("acme", 0x10, ["a2"]), **tenant("bank", 0x20, ["a1", "b1", "b2"])})
    for words in ["apply"], ["check"], ["render", "--out", lab.root / "out"]:
        assert "a1:mlx5_0 leaves tenant 'acme'" in lab.ibtenant(*words, exit=1).stderr
    assert not (lab.root / "out").exists()
