"""A new master leaves running jobs their service levels, their shares and their policing."""

import pytest

from harness import section, tenant, two_leaves, two_tenants, wait_for
from harness.managers import fail_over, reboot, start_standby
from harness.qos import (BRONZE, DROP, GOLD, assert_shares, classes, enters_by, gold_lane, lanes,
                         map_writes, tenants)


def levels(manager):
    return {c["name"]: c["sl"] for c in manager.status()["qos"]["classes"]}


def qos_tables(lab):
    tables = lab.tables(lanes=True)
    cards = [card for host in ("a1", "a2", "b1", "b2", "stor1") for card in tables.ports(host)]
    return {port.name: (port.sl2vl, port.vlarb_low, port.vlarb_high)
            for port in cards + [card.peer for card in cards]}


@pytest.mark.parametrize("gold, control", [
    ({"share": 60}, {"priority": "high"}),
    ({"share": 30, "police": True}, {"share": 30, "police": True}),
    ({"share": 60, "police": False}, {"share": 20, "police": False}),
], ids=["defaults", "told apart by policing", "told apart by share"])
def test_classes_that_came_in_another_order_keep_their_levels(lab, gold, control):
    """The two names give the same level, so the class that comes first has it."""
    first = {"gold.conf": section("qos", "gold", **gold)}
    second = {"control.conf": section("qos", "control", **control)}
    both = {**first, **second, **tenant("acme", 0x10, ["a1", "a2"], qos="gold"),
            **tenant("bank", 0x20, ["b1", "b2"], qos="control")}
    standby = lab.standby(policy=second)
    standby.apply(exit=1)
    standby.apply(both, exit=1)
    lab.apply(first)
    lab.apply(both)
    running, tables = levels(lab), qos_tables(lab)
    assert levels(standby) == {"gold": running["control"], "control": running["gold"]}

    with lab.shim.capture() as packets:
        lab.kill()
        wait_for(lambda: standby.status()["role"] == "master", "the takeover")
        standby.sweep()
    assert levels(standby) == running and qos_tables(lab) == tables
    assert lab.path("a1", "a2")["sl"] == lab.join("a1", 0x10)["sl"] == running["gold"]
    byte, shift = running["gold"] // 2, 0 if running["gold"] % 2 else 4
    assert DROP not in {p.data[byte] >> shift & 0xf for p in map_writes(packets)
                        if enters_by(lab, p, "a1")}
    assert standby.records("policy_accepted", cause="failover")
    standby.apply()
    assert levels(standby) == running


def test_classes_that_a_stale_master_gets_only_after_the_takeover_keep_their_levels(lab):
    stale = lab.standby(start=False)
    gold = {"gold.conf": section("qos", "gold", share=60)}
    both = {**gold, "control.conf": section("qos", "control", priority="high"),
            **tenant("acme", 0x10, ["a1"], qos="gold"),
            **tenant("bank", 0x20, ["a2", "b1", "b2"], qos="control")}
    lab.apply(gold)
    lab.apply(both)
    running, tables = levels(lab), qos_tables(lab)
    lab.stop()
    stale.start()
    assert stale.status()["frozen"]
    stale.apply(both)
    assert levels(stale) == running and qos_tables(lab) == tables


def test_a_restart_keeps_the_levels_of_classes_that_look_alike(make_lab):
    alike = "".join(section("qos", name, share=20, police=False) for name in ("a", "b", "c"))
    lab = make_lab(policy={**two_tenants(two_leaves()), "qos.conf": alike})
    before = levels(lab), lab.status()["generation"]
    lab.restart()
    assert (levels(lab), lab.status()["generation"]) == before


@pytest.mark.parametrize("configured", [False, True])
def test_a_stale_master_keeps_the_running_classes_until_an_apply(qos_lab, configured):
    lab = qos_lab(opensm_options={"qos": configured}, start=False)
    lab.unlink("spare")
    lab.start()
    lab.apply({**classes(gold=30), **tenants(acme=["a1"], bank=["a2", "b1", "b2"])})
    lab.stop()
    tables = qos_tables(lab)
    stale = lab.standby(policy={**classes(), **tenants()}, start=False)
    with lab.shim.capture() as packets:
        stale.start()
        stale.sweep()
    assert stale.status()["frozen"] and qos_tables(lab) == tables
    assert {gold_lane(p) for p in map_writes(packets) if enters_by(lab, p, "a2")} <= {DROP}
    assert lab.path("a2", "b1")["sl"] == lab.join("b1", 0x20)["sl"] == BRONZE

    lab.relink("spare")
    stale.sweep()
    assert lanes(lab, "spare", GOLD) == {DROP}
    assert_shares(lab, {0: 50, GOLD: 30, BRONZE: 20}, hosts=["spare"])

    stale.apply()
    assert lanes(lab, "a2", GOLD) == {GOLD}
    assert_shares(lab, {0: 20, GOLD: 60, BRONZE: 20})
    assert lab.path("a1", "a2")["sl"] == lab.join("a1", 0x10)["sl"] == GOLD


@pytest.mark.parametrize("knows", ["other classes", "no class"])
def test_a_stale_master_keeps_a_class_that_it_has_never_heard_of(qos_lab, knows):
    lab = qos_lab(opensm_options={"qos": True})
    old = {} if knows == "other classes" else {**two_tenants(two_leaves()), "qos.conf": None}
    stale = lab.standby(policy=old, start=False)
    lab.apply({**classes(silver={"share": 10, "sl": 4, "police": True}),
               **tenant("acme", 0x10, ["a1"], uses=["storage"], qos="gold"),
               **tenant("bank", 0x20, ["a2", "b1", "b2"], uses=["storage"], qos="silver")})
    lab.stop()
    tables = qos_tables(lab)
    stale.start()
    stale.sweep()
    assert stale.status()["frozen"] and qos_tables(lab) == tables
    assert levels(stale)["(unknown)"] == 4

    stale.apply()
    wait_for(lambda: lanes(lab, "a1", 4) != {DROP}, "the end of the class")


def test_a_standby_that_missed_only_a_change_of_shares_does_not_undo_it(qos_lab):
    lab = qos_lab()
    stale = start_standby(lab)
    lab.apply(classes(gold=30))
    fail_over(lab, stale)
    reboot(lab, stale, "a1")
    assert not stale.status()["frozen"]
    assert_shares(lab, {0: 50, GOLD: 30, BRONZE: 20})
    assert (lanes(lab, "a1", GOLD), lanes(lab, "b1", GOLD)) == ({GOLD}, {DROP})

    stale.write(classes(gold=40))
    stale.sweep()
    assert_shares(lab, {0: 40, GOLD: 40, BRONZE: 20})
