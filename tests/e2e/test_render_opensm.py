"""Stock OpenSM, given a rendered file, programs exactly what the evaluator decided."""

import os
import random

import pytest

from harness import FULL, section, star, tenant, two_leaves, two_tenants

SEEDS = int(os.environ.get("IBTENANT_RENDER_SEEDS", "8"))
KEYWORDS = ["ALL", "ALL_CAS", "ALL_SWITCHES", "SELF"]


def random_policy(rng):
    """Plain partitions of every shape around a tenant and a service, with no clash at index 0."""
    text = section("service", "disk", pkey=0x100, hosts=["b"])
    text += section("tenant", "red", pkey=0x10, hosts=["a"], uses=["disk"])
    first = {"a"}
    for key in rng.sample([0x5, 0x20, 0x200, 0x7fff], rng.randint(1, 4)):
        lists = {"full": [], "limited": [], "both": [], "index0": []}
        for member in rng.sample(["a", "b", "c", "d", "mgmt2"] + KEYWORDS, rng.randint(1, 5)):
            lists[rng.choice(["full", "limited", "both"])].append(member)
            if member not in first and rng.random() < 0.4:
                first.add(member)
                lists["index0"].append(member)
        text += section("partition", f"p{key}", pkey=key, bridges=["red"], **lists)
    return text, not first.isdisjoint(KEYWORDS)


@pytest.mark.parametrize("both", [False, True], ids=["usual", "both_keys"])
def test_random_policies(make_lab, tmp_path, both):
    topology = star("a", "b", "c", "d")
    inventory = topology.inventory()
    partitions = tmp_path / "out/partitions.conf"
    lab = make_lab(topology, {"inventory.conf": inventory}, plugin=False, opensm_options={
        "partition_config_file": partitions, "allow_both_pkeys": both})
    options = ["--allow-both-pkeys"] * both
    for seed in range(SEEDS):
        text, keyword_at_index0 = random_policy(random.Random(seed))
        lab.write({"random.conf": text})
        sm = f"# Subnet manager on port {topology.guid('mgmt1'):#x}\n" * ("SELF" in text)
        (tmp_path / "now.topo").write_text(sm + lab.topology_file.read_text())
        lab.ibtenant("render", "--out", partitions.parent, *options,
                     *["--topology", tmp_path / "now.topo"] * (both and keyword_at_index0))
        # A running OpenSM never reuses an index, and soon runs out of a switch's eight.
        lab.restart()
        if both:
            # Where 0xffff takes index 0 from 0x7fff, OpenSM adds that again only a sweep later.
            lab.sweep()
        assert "PARSE" not in lab.log()
        lab.ibtenant("verify", *options)


def test_tenants_and_groups(make_lab, tmp_path):
    topology = two_leaves()
    policy = {**two_tenants(topology),
              **tenant("bank", 0x20, ["b1"], limited=["b2"], mtu=1024, rate="2.5G")}
    partitions = tmp_path / "out/partitions.conf"
    lab = make_lab(topology, policy, plugin=False,
                   opensm_options={"partition_config_file": partitions})
    lab.ibtenant("render", "--out", partitions.parent)
    lab.sweep()
    tables = lab.tables()
    assert tables.keys("a1") == {FULL | 0x10, 0x100, 0x7fff}
    assert tables.keys("b2") == {0x20, 0x7fff}
    assert tables.keys("spare") == {0x7fff}
    assert [tables[card].table[0] for card in ("a1:mlx5_0", "stor1:mlx5_0", "mgmt2:mlx5_0")] == [
        FULL | 0x10, FULL | 0x100, 0xffff]
    assert lab.join("b1", 0x20) and not lab.join("a1", 0x20)
    lab.assert_apart(["a1", "a2"], ["b1", "b2"])


def test_a_keyword_leaves_out_a_misplaced_card(make_lab, tmp_path):
    topology = star("a", "b")
    partitions = tmp_path / "out/partitions.conf"
    lab = make_lab(topology, {"inventory.conf": topology.inventory(),
                              "all.conf": section("partition", "all", pkey=5, full=["ALL_CAS"])},
                   plugin=False, opensm_options={"partition_config_file": partitions})
    lab.recable("b:mlx5_0", "leaf1/20")
    lab.sweep()
    (tmp_path / "now.topo").write_text(lab.exec("ibnetdiscover").stdout)
    lab.ibtenant("render", "--out", partitions.parent, "--topology", tmp_path / "now.topo")
    lab.sweep()
    assert (lab.keys("a"), lab.keys("b")) == ({FULL | 5, 0x7fff}, {0x7fff})
