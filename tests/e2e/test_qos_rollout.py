"""A change of QoS classes goes out in slices, and other changes pass it."""

import json
import time

import pytest

from harness import tenant, two_leaves, two_tenants, wait_for
from harness.changes import BANK, key_writes
from harness.qos import (BRONZE, DROP, EITHER_SWITCH, GOLD, assert_shares, classes, enters_by,
                         gold_lane, lanes, map_writes, qos_writes, tenants)

SILVER = {"share": 10, "police": True, "sl": 4}


def send(connection, command, **members):
    connection.sendall(json.dumps({"v": 1, "command": command, **members}).encode() + b"\n")


def receive(connection):
    return json.loads(connection.makefile().readline())


def outlast_a_slice(hold):
    wait_for(lambda: hold.hits, "the held map")
    since = time.monotonic()
    wait_for(lambda: time.monotonic() - since > 0.1, "the end of the slice")


def begin_slow_apply(lab, connection, files, **members):
    """Its round and the next tick write only four maps each. Returns the fault that holds that."""
    first, second = (lab.shim.fault("hold", "Set", "SL2VL", skip=n, count=1) for n in (0, 4))
    lab.write(files)
    send(connection, "apply", **members)
    with first:
        outlast_a_slice(first)
    outlast_a_slice(second)
    return second


def test_a_move_overtakes_the_rewrite_for_a_new_class(qos_lab):
    lab = qos_lab(plugin_options={"verify_interval": 0})
    silver = classes(silver=SILVER)
    with lab.connect() as adding, lab.connect() as moving, lab.shim.capture() as packets:
        lab.status()  # by now both connections are accepted
        with begin_slow_apply(lab, adding, silver):
            lab.write(tenants(acme=["a1", "b2"], bank=["b1", "a2"]))
            send(moving, "apply")
        assert receive(moving)["exit"] == receive(adding)["exit"] == 0
        done = lab.records("qos", action="rollout")
    maps = map_writes(packets)
    given_a_lane = [p for p in maps if p.data[2] >> 4 == 4]
    closed = [p for p in maps if enters_by(lab, p, "b1") and p.data[2] >> 4 == DROP]
    grant = next(p for p in key_writes(packets) if p.card.startswith("a2") and 0x8020 in p.keys)
    assert packets.index(grant) < packets.index(closed[-1]) < packets.index(given_a_lane[0])
    assert {gold_lane(p) for p in map_writes(packets[:packets.index(grant)])
            if enters_by(lab, p, "a2")} >= {DROP}
    assert [(r["confirmed"], r["complete"]) for r in done] == [(True, True)]
    assert lab.records("alarm", kind="qos_pending") and not lab.alarms("qos_pending")
    assert lab.keys("a2") == BANK
    assert [lanes(lab, host, GOLD) for host in ("a2", "b2")] == [{DROP}, {GOLD}]
    assert [lanes(lab, host, 4) for host in ("a1", "mgmt1")] == [{DROP}, {4}]
    assert_shares(lab, {0: 10, GOLD: 60, BRONZE: 20, 4: 10})


@EITHER_SWITCH
def test_a_sweep_leaves_running_links_to_the_rewrite_but_polices_a_new_one(qos_lab, lane_maps):
    lab = qos_lab({**two_tenants(two_leaves()), "qos.conf": ""}, lane_maps=lane_maps,
                  opensm_options={"sweep_on_trap": False, "sweep_interval": 86400})
    lab.unlink("b1:mlx5_1")
    lab.sweep()
    lab.relink("b1:mlx5_1")
    lab.write({**classes(), **tenants()})
    with lab.shim.capture() as packets:
        with lab.shim.fault("hold", "Set", "SL2VL", count=1) as hold:
            lab.signal()
            outlast_a_slice(hold)
        done, = wait_for(lambda: lab.records("qos", action="rollout"), "the rewrite")
    activation = max(n for n, p in enumerate(packets)
                     if (p.event, p.method, p.attribute, p.target)
                     == ("request", "Set", "PortInfo", lab.edge("b1:mlx5_1")))
    in_sweep = map_writes(packets[:activation])
    assert {gold_lane(p) for p in in_sweep if p.target == lab.edge("b1:mlx5_1")} == {DROP}
    assert not [p for p in in_sweep if p.target.startswith("spine")]
    assert done["confirmed"] and lanes(lab, "b1", GOLD) == {DROP}
    assert_shares(lab, {0: 20, GOLD: 60, BRONZE: 20})
    lab.ibtenant("verify")


def test_apply_does_not_call_an_unfinished_rewrite_done(qos_lab):
    lab = qos_lab()
    with lab.connect() as connection:
        begin_slow_apply(lab, connection, classes(extra={"share": 5}), timeout=1).clear()
        reply = receive(connection)
    assert reply["exit"] == 1 and "not every QoS table" in reply["diagnostics"][0]["message"]
    wait_for(lambda: not lab.alarms("qos_pending"), "the rest of the tables")

    plain = {**two_tenants(two_leaves()), "qos.conf": None}
    with lab.connect() as connection, lab.shim.fault("ignore", "Set", "SL2VL", target="spine2"):
        begin_slow_apply(lab, connection, plain).clear()
        reply = receive(connection)
        assert lab.status()["qos"]["active"]
    assert reply["exit"] == 1 and "QoS tables of spine2" in reply["diagnostics"][0]["message"]
    wait_for(lambda: not lab.status()["qos"]["active"], "the retry")
    assert lanes(lab, "b1", GOLD) == {0}


def silver_lane(packet):
    return packet.data[2] >> 4


def test_a_second_change_gives_no_lane_before_the_first_has_closed_its_level(qos_lab):
    lab = qos_lab(plugin_options={"verify_interval": 0})
    with lab.connect() as first, lab.connect() as second, lab.shim.capture() as packets:
        lab.status()
        with begin_slow_apply(lab, first, classes(silver=SILVER)):
            lab.write(classes(gold=50, silver=SILVER))
            send(second, "apply")
        assert receive(second)["exit"] == receive(first)["exit"] == 0
    maps = map_writes(packets)
    early = maps[:next(n for n, p in enumerate(maps) if silver_lane(p) == 4)]
    assert {p.target.partition("/")[0] for p in early
            if enters_by(lab, p, "b1") and silver_lane(p) == DROP} == {"leaf1", "leaf2"}
    assert_shares(lab, {0: 20, GOLD: 50, BRONZE: 20, 4: 10})


@pytest.mark.parametrize("how", ["apply", "restart"])
def test_a_new_class_gets_no_lane_while_a_switch_has_not_closed_its_level(qos_lab, how):
    lab = qos_lab()
    with lab.shim.fault("reject", "Set", "SL2VL", target="leaf2"):
        if how == "apply":
            lab.apply(classes(silver=SILVER), exit=1)
            lab.sweep()
        else:
            lab.stop()
            lab.standby(policy=classes(silver=SILVER)).apply(exit=1)
        assert lanes(lab, "mgmt1", 4) == {0} and lanes(lab, "mgmt1", GOLD) == {GOLD}
    wait_for(lambda: lanes(lab, "mgmt1", 4) == lanes(lab, "mgmt2", 4) == {4}, "the lane")
    assert lanes(lab, "b1", 4) == {DROP}


def test_no_map_uses_a_lane_while_it_has_no_weight(qos_lab):
    lab = qos_lab(plugin_options={"verify_interval": 0})

    def kinds_by_device(files):
        with lab.shim.capture() as packets:
            lab.apply(files)
        kinds = {}
        for packet in qos_writes(packets):
            kinds.setdefault(packet.target.partition("/")[0], []).append(packet.attribute)
        assert {"leaf1", "spine1", "b1:mlx5_0"} <= set(kinds)
        return kinds.values()

    for kinds in kinds_by_device({**classes(silver={**SILVER, "police": False}),
                                  **tenant("idle", 0x30, ["spare"], qos="silver")}):
        assert kinds == sorted(kinds, key="SL2VL".__eq__)
    for kinds in kinds_by_device({**classes(), "tenants.d/idle.conf": None}):
        assert kinds == sorted(kinds, key="SL2VL".__ne__)


def test_a_slow_move_waits_for_its_own_tables_alone(qos_lab):
    lab = qos_lab(plugin_options={"verify_interval": 0})
    with lab.connect() as adding, lab.connect() as moving:
        lab.status()
        with begin_slow_apply(lab, adding, classes(extra={"share": 5})):
            lab.write(tenants(acme=["a1", "a2", "b2"], bank=["b1"]))
            send(moving, "apply")
            # These end the move's own slice, and then the one that finishes its tables.
            cuts = [lab.shim.fault("hold", "Set", "SL2VL", skip=4, count=1),
                    lab.shim.fault("hold", "Set", "VLArbitration", count=1)]
            last = lab.shim.fault("hold", "Set", "VLArbitration", skip=8)
        for cut in cuts:
            with cut:
                outlast_a_slice(cut)
        with last:
            assert receive(moving)["exit"] == 0
        assert receive(adding)["exit"] == 0
    assert lanes(lab, "b2", GOLD) == {GOLD}


def test_the_time_to_confirm_starts_when_the_rewrite_is_answered(qos_lab):
    lab = qos_lab()
    with lab.connect() as connection:
        begin_slow_apply(lab, connection, classes(extra={"share": 5}), confirm=150_000).clear()
        reply = receive(connection)
    done = lab.records("qos", action="rollout")[0]
    assert reply["exit"] == 0 and reply["result"]["confirm_by"] > done["time"]
    undone, = wait_for(lambda: lab.records("policy_accepted", cause="rollback"), "the rollback")
    assert undone["seq"] > done["seq"]


def test_apply_says_if_it_was_rolled_back_before_its_rewrite_ended(qos_lab):
    lab = qos_lab()
    with lab.connect() as adding, lab.connect() as undoing:
        lab.status()
        with begin_slow_apply(lab, adding, classes(extra={"share": 5})):
            send(undoing, "rollback")
        assert receive(undoing)["exit"] == 0
        reply = receive(adding)
    assert reply["exit"] == 1 and "rolled back meanwhile" in reply["diagnostics"][0]["message"]
