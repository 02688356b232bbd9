"""Which classes are policed, what happens where they cannot be, and what waits for policing."""

import pytest

from harness import section, tenant, two_leaves, two_tenants, wait_for
from harness.changes import BANK
from harness.qos import BRONZE, DROP, EITHER_SWITCH, GOLD, lanes, tenants

UNSTATED = {"qos.conf": section("qos", "gold", share=60, sl=GOLD)
            + section("qos", "bronze", share=20, sl=BRONZE, police=False)}
A2_TO_BANK = tenants(acme=["a1"], bank=["a2", "b1", "b2"])


@EITHER_SWITCH
def test_a_class_is_policed_unless_it_says_otherwise(qos_lab, lane_maps):
    lab = qos_lab(UNSTATED, lane_maps=lane_maps)
    assert [lanes(lab, host, GOLD) for host in ("a1", "stor1", "b1")] == [{GOLD}, {GOLD}, {DROP}]
    assert lanes(lab, "a1", BRONZE) == {BRONZE}
    assert [c["police"] for c in lab.status()["qos"]["classes"]] == [False, True]
    assert "policing" not in lab.ibtenant("verify").stdout


def test_a_partition_that_states_the_level_of_a_class_keeps_working(qos_lab):
    lab = qos_lab(UNSTATED)
    said = lab.apply({"old.conf": section("partition", "old", pkey=0x30, full=["spare"], sl=GOLD)})
    assert "not policed at its members" in said.stderr
    assert lanes(lab, "spare", GOLD) == {GOLD} and lanes(lab, "b1", GOLD) == {DROP}


def test_verify_tells_of_a_manager_that_cannot_police_and_finds_a_gap_in_one_that_can(qos_lab):
    lab = qos_lab(UNSTATED)
    lab.stop()
    lab.write(tenant("bank", 0x20, ["b1", "b2"], uses=["storage"], qos="gold")
              | tenant("acme", 0x10, ["a1", "a2"], uses=["storage"], qos="bronze"))
    assert "can send in the policed class gold" in lab.ibtenant("verify", exit=1).stdout
    lab.ibtenant("render", "--out", "out", "--topology", lab.topology_file)
    lines = (lab.root / "out/opensm-options.conf").read_text().splitlines()
    lab.start(plugin=False, opensm_options=dict(
        line.split(None, 1) for line in lines if line and not line.startswith("#")))
    assert "any port can send in class gold" in lab.ibtenant("verify").stdout


def test_a_switch_without_maps_holds_up_no_link_and_no_key(qos_lab):
    lab = qos_lab(UNSTATED, lane_maps=False, start=False)
    with lab.shim.fault("reject", None, "SL2VL", target="leaf2"):
        lab.start()
        assert lab.tables()["b1:mlx5_1"].state.lower() == "active"
        assert "leaf2" in lab.alarms("qos_unconfirmed")[0]["message"]
        lab.apply(A2_TO_BANK, exit=1)
        assert lab.keys("a2") == BANK


def test_no_level_stays_closed_under_an_engine_that_picks_them_itself(qos_lab):
    lab = qos_lab()
    lab.restart(opensm_options={"routing_engine": "lash,minhop"})
    assert lab.alarms("qos_engine")
    assert [lanes(lab, "b1", sl) for sl in (GOLD, 3)] == [{GOLD}, {3}]


def test_a_removal_that_was_cut_short_is_finished_at_the_next_start(qos_lab):
    lab = qos_lab()
    with lab.shim.fault("ignore", "Set", "SL2VL", target="leaf2"):
        lab.apply({**two_tenants(two_leaves()), "qos.conf": None}, exit=1)
        lab.stop()
    assert DROP in lanes(lab, "b1", GOLD)
    lab.start()
    assert lanes(lab, "b1", GOLD) == {0}
    wait_for(lambda: not lab.status()["qos"]["active"], "the end of QoS")


@pytest.mark.parametrize("failure", ["ignore", "reject"])
def test_no_key_is_granted_until_the_old_level_is_closed(qos_lab, failure):
    lab = qos_lab()
    with lab.shim.fault(failure, "Set", "SL2VL", target="leaf1"):
        waiting = lab.apply(A2_TO_BANK, exit=1).json["unconfirmed"]
        assert not lab.keys("a2:mlx5_0") & {0x8010, 0x8020}
        assert [(port["name"], "policing" in port["problem"]) for port in waiting] == [
            ("a2:mlx5_0", True)]
        lab.sweep()
        assert not lab.keys("a2:mlx5_0") & {0x8010, 0x8020}
        assert 0x8010 in lab.keys("a1") and lab.keys("b1") == BANK
    wait_for(lambda: lab.status()["healthy"], "the retry")
    assert lab.keys("a2") == BANK and lanes(lab, "a2", GOLD) == {DROP}


def test_a_port_that_moved_while_its_leaf_was_away_waits_for_its_policing_too(qos_lab):
    lab = qos_lab()
    uplinks = [f"leaf2/{n}" for n, (peer, _) in lab.topology.nodes["leaf2"].links.items()
               if peer.is_switch]
    for port in uplinks:
        lab.unlink(port)
    lab.sweep()
    lab.apply(A2_TO_BANK, exit=(0, 1))
    with lab.shim.fault("reject", "Set", "SL2VL", target="leaf2"):
        for port in uplinks:
            lab.relink(port)
        lab.sweep()
        assert not lab.keys("a2:mlx5_1") & {0x8010, 0x8020}
    wait_for(lambda: lab.keys("a2:mlx5_1") == BANK, "the retry")
    assert lanes(lab, "a2", GOLD) == {DROP}
