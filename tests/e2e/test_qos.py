# SPDX-License-Identifier: BSD-2-Clause
"""QoS classes on a simulated fabric: tables from the devices, paths from the SA."""
import pytest

from harness import section, tenant, two_leaves, two_tenants, wait_for
from harness.qos import (BRONZE, BULK, DROP, EITHER_SWITCH, GOLD, assert_shares, classes, enters_by,
                         give_cards_four_lanes, gold_lane, lanes, map_writes, qos_writes, tenants)


def assert_path(lab, a, b, sl, key, ask=None):
    for path in (lab.path(a, b, pkey=ask), lab.path(b, a, pkey=ask)):
        assert (path["sl"], path["pkey"] & 0x7fff) == (sl, key)


@EITHER_SWITCH
def test_classes_reach_devices_paths_and_groups(qos_lab, lane_maps):
    lab = qos_lab(lane_maps=lane_maps)
    assert_shares(lab, {0: 20, GOLD: 60, BRONZE: 20})
    for host in ("a1", "stor1", "mgmt1", "mgmt2"):
        assert lanes(lab, host, GOLD) == {GOLD}, host
    for host in ("b1", "spare"):
        assert [lanes(lab, host, sl) for sl in (0, GOLD, BRONZE, 9)] == [{0}, {DROP}, {BRONZE}, {0}]
    assert_path(lab, "a1", "a2", GOLD, 0x10)
    assert_path(lab, "a1", "a2", GOLD, 0x10, ask=0x10)
    assert_path(lab, "b1", "b2", BRONZE, 0x20)
    assert_path(lab, "a1", "stor1", 0, 0x100)
    assert_path(lab, "a1", "mgmt2", 0, 0x7fff)
    assert lab.join("a1", 0x10)["sl"] == GOLD
    assert lab.status()["qos"]["active"] and lab.status()["healthy"]
    assert "ERR AC" not in lab.log()
    lab.ibtenant("verify")


def test_rendered_files_give_stock_opensm_the_same_shares_and_paths(qos_lab, tmp_path):
    lab = qos_lab({
        "storage.conf": section("service", "storage", pkey=0x100, hosts=["stor1"], qos="bronze"),
        "plain.conf": section("partition", "side", pkey=0x1, full=["a1", "a2"])}, start=False)
    out = tmp_path / "out"
    lab.ibtenant("render", "--out", str(out), "--topology", str(lab.topology_file))
    lines = (out / "opensm-options.conf").read_text().splitlines()
    lab.start(plugin=False, opensm_options=dict(
        line.split(None, 1) for line in lines if line and not line.startswith("#")))
    assert "ERR AC" not in lab.log()
    assert_shares(lab, {0: 20, GOLD: 60, BRONZE: 20})
    assert_path(lab, "a1", "a2", GOLD, 0x10)
    assert_path(lab, "a1", "a2", 0, 0x1, ask=0x1)
    assert_path(lab, "a1", "stor1", BRONZE, 0x100)
    assert_path(lab, "a1", "mgmt2", 0, 0x7fff)


def test_policed_service_is_open_to_its_users_and_wins_no_tenant_path(qos_lab):
    lab = qos_lab({
        **classes(bulk={"share": 10, "police": True, "sl": BULK}),
        "storage.conf": section("service", "storage", pkey=0x100, hosts=["stor1"], qos="bulk"),
        "plain.conf": section("partition", "side", pkey=0x1, full=["a1", "a2"])})
    assert lanes(lab, "b1", BULK) == lanes(lab, "stor1", BULK) == {4}
    assert lanes(lab, "spare", BULK) == {DROP}
    assert_path(lab, "b1", "stor1", BULK, 0x100)
    assert_path(lab, "a1", "a2", GOLD, 0x10)
    assert_path(lab, "a1", "a2", 0, 0x1, ask=0x1)


def test_sweeps_keep_the_tables_and_send_nothing(qos_lab):
    lab = qos_lab(opensm_options={"qos": False, "qos_vlarb_low": "0:1,1:1"},
                  plugin_options={"verify_interval": 0})
    lab.sweep()
    records = len(lab.records("qos"))
    with lab.shim.capture() as packets:
        lab.sweep()
    assert packets and not [p for p in packets if p.attribute in ("SL2VL", "VLArbitration")]
    assert len(lab.records("qos")) == records
    assert_shares(lab, {0: 20, GOLD: 60, BRONZE: 20})
    assert_path(lab, "a1", "a2", GOLD, 0x10)


@pytest.mark.parametrize("how", ["apply", "sweep"])
def test_a_move_closes_before_the_grant_and_opens_after_it(qos_lab, how):
    lab = qos_lab(plugin_options={"verify_interval": 0})
    with lab.shim.capture() as packets:
        lab.write(tenants(acme=["a1", "b2"], bank=["b1", "a2"]))
        getattr(lab, how)()
    closes = [p for p in map_writes(packets) if enters_by(lab, p, "a2")]
    opens = [p for p in map_writes(packets) if enters_by(lab, p, "b2")]
    assert len(closes) + len(opens) == len(map_writes(packets))
    assert {gold_lane(p) for p in closes} == {DROP} and {gold_lane(p) for p in opens} == {GOLD}
    grants = [n for n, p in enumerate(packets)
              if (p.event, p.method, p.attribute) == ("request", "Set", "PKeyTable")
              and p.keys & {0x8010, 0x8020}]
    assert packets.index(closes[-1]) < grants[0] < packets.index(opens[0])
    assert lanes(lab, "a2", GOLD) == {DROP} and lanes(lab, "b2", GOLD) == {GOLD}
    assert_path(lab, "a1", "b2", GOLD, 0x10)


def test_a_reroute_keeps_policing_and_paths(qos_lab):
    lab = qos_lab()
    with lab.shim.capture() as packets:
        lab.apply({"routing.conf": section("routing", engine=["tenant"])})
        wait_for(lambda: "tenant tables configured" in lab.log(), "the reroute")
    assert {gold_lane(p) for p in map_writes(packets) if enters_by(lab, p, "b1")} <= {DROP}
    assert lanes(lab, "b1", GOLD) == {DROP}
    assert_shares(lab, {0: 20, GOLD: 60, BRONZE: 20})
    assert_path(lab, "a1", "a2", GOLD, 0x10)


@EITHER_SWITCH
def test_no_open_map_is_sent_at_link_up_or_restart(qos_lab, lane_maps):
    lab = qos_lab(lane_maps=lane_maps)
    with lab.shim.capture() as packets:
        lab.unlink("b1")
        lab.sweep()
        lab.relink("b1")
        lab.sweep()
        lab.restart()
    assert {gold_lane(p) for p in map_writes(packets) if enters_by(lab, p, "b1")} == {DROP}
    assert lanes(lab, "b1", GOLD) == {DROP} and lanes(lab, "a1", GOLD) == {GOLD}


@EITHER_SWITCH
def test_a_link_stays_down_until_it_is_policed(qos_lab, lane_maps):
    lab = qos_lab(lane_maps=lane_maps)
    lab.unlink("b1:mlx5_0")
    lab.sweep()
    with lab.shim.fault("reject", "Set", "SL2VL", target="leaf1"):
        lab.relink("b1:mlx5_0")
        lab.sweep()
        assert lab.tables()["b1:mlx5_0"].state.lower() != "active"
        assert "kept down" in lab.alarms("qos_unconfirmed")[0]["message"]
    wait_for(lambda: lab.tables()["b1:mlx5_0"].state.lower() == "active", "the link")
    assert lanes(lab, "b1", GOLD) == {DROP} and not lab.alarms("qos_unconfirmed")


def test_apply_turns_qos_on_changes_it_and_turns_it_off_with_no_sweep(lab):
    plain = two_tenants(two_leaves())
    sweeps = lab.status()["statistics"]["sweeps"]
    lab.apply({**classes(), **tenants()})
    assert_shares(lab, {0: 20, GOLD: 60, BRONZE: 20})
    assert_path(lab, "a1", "a2", GOLD, 0x10)
    assert lanes(lab, "b1", GOLD) == {DROP}

    lab.apply(classes(gold=30, urgent={"priority": "high", "sl": 3}))
    assert_shares(lab, {0: 50, GOLD: 30, BRONZE: 20})
    high = lab.tables(lanes=True)["a1:mlx5_0"].peer.vlarb_high
    assert [lane for lane, weight in high if weight] == [3]

    lab.apply({**plain, "qos.conf": None})
    assert lanes(lab, "b1", GOLD) == {0}
    assert_path(lab, "a1", "a2", 0, 0x10)
    assert not lab.status()["qos"]["active"]
    assert lab.status()["statistics"]["sweeps"] == sweeps
    assert [len(r["classes"]) for r in lab.records("qos", action="classes")] == [2, 3, 0]


@pytest.mark.parametrize("entries", [40, 64])
def test_long_arbitration_tables_are_written_to_their_end(make_lab, entries):
    lab = make_lab(start=False, plugin_options={"verify_interval": 0})
    lab.shim.settings.arbitration_entries = entries
    lab.start()
    assert lab.tables(lanes=True)["a1:mlx5_0"].vlarb_low == [[1, 1]] * entries
    lab.apply({**classes(urgent={"priority": "high", "sl": 3}), **tenants()})
    for _ in "by the plugin", "by OpenSM, from the hooks":
        # The shim cannot tell the route by which the probe reads its own card.
        assert_shares(lab, {0: 20, GOLD: 60, BRONZE: 20}, hosts=("a1", "b2", "stor1"))
        high = lab.tables(lanes=True)["leaf1/2"].vlarb_high
        assert len(high) == entries and [lane for lane, weight in high if weight] == [3]
        lab.restart()
    with lab.shim.capture() as packets:
        lab.sweep()
    assert not qos_writes(packets) and lab.status()["healthy"]


def test_opensm_conf_rules_again_without_classes(qos_lab):
    lab = qos_lab(opensm_options={"qos": True, "qos_vlarb_low": "0:10,5:30"})
    assert_shares(lab, {0: 20, GOLD: 60, BRONZE: 20})
    sweeps = lab.status()["statistics"]["sweeps"]
    lab.apply({**two_tenants(two_leaves()), "qos.conf": None})
    wait_for(lambda: lab.status()["statistics"]["sweeps"] > sweeps, "a sweep")
    assert_shares(lab, {0: 25, 5: 75})


def test_a_device_that_ignores_a_write_fails_the_apply(qos_lab):
    lab = qos_lab()
    with lab.shim.fault("ignore", "Set", "SL2VL", target="leaf1"):
        result = lab.apply(tenants(acme=["a1"], bank=["b1", "b2", "a2"]), exit=1)
        assert "QoS tables of leaf1/" in result.stderr
        assert lab.alarms("qos_unconfirmed")
    wait_for(lambda: not lab.alarms("qos_unconfirmed"), "the retry")
    assert lanes(lab, "a2", GOLD) == {DROP}


def test_drift_is_repaired_and_recorded(qos_lab):
    # Writes that a card only pretends to take in a sweep leave OpenSM's cache wrong.
    lab = qos_lab(start=False, plugin_options={"verify_interval": 1})
    with lab.shim.fault("ignore", "Set", "VLArbitration", target="a1:mlx5_0", count=2):
        lab.start()
    wait_for(lambda: lab.records("qos", action="drift"), "the periodic read")
    drift = lab.records("qos", action="drift")[0]
    assert (drift["at"], drift["confirmed"]) == ("a1:mlx5_0", True)
    assert_shares(lab, {0: 20, GOLD: 60, BRONZE: 20})


def test_cards_with_four_lanes_behind_switches_with_eight(qos_lab):
    lab = qos_lab(classes(bulk={"share": 10, "sl": 7}), start=False)
    give_cards_four_lanes(lab)
    lab.start()
    tables = lab.tables(lanes=True)
    card = tables["a1:mlx5_0"]
    for port, lane in (card, 3), (card.peer, 3), (tables["spine1/1"], 7):
        assert [entry for entry in port.vlarb_low if entry[1]] == [
            [0, 40], [GOLD, 240], [BRONZE, 80], [lane, 40]], port.name
    assert lanes(lab, "mgmt1", 7) == {3, 7} and lanes(lab, "b1", 7) == {DROP}
    assert lab.status()["healthy"]
    refused = lab.apply(classes(bulk={"share": 10, "sl": 7}, more={"share": 5}), exit=1).stderr
    assert "need 5 virtual lanes, but there are only 4" in refused


def test_a_fabric_that_lost_lanes_raises_an_alarm_and_wraps_nothing(qos_lab):
    lab = qos_lab()
    lab.restart(opensm_options={"max_op_vls": 2})
    assert "need 3 virtual lanes, but there are only 2" in lab.alarms("qos_lanes")[0]["message"]
    assert lanes(lab, "a1", GOLD) == {GOLD} and lanes(lab, "b1", BRONZE) == {0}
    assert lanes(lab, "b1", GOLD) == {DROP}
    said = lab.ibtenant("verify", exit=(0, 1)).stdout
    assert "its link has no lane for class bronze" in said and "instead of" not in said


def test_no_table_is_written_down_a_route_that_now_leads_elsewhere(qos_lab):
    lab = qos_lab(opensm_options={"sweep_on_trap": False, "sweep_interval": 86400})
    wait_for(lambda: lab.status()["statistics"]["last_verified"], "the first read-back")
    lab.recable("mgmt1:mlx5_0", "leaf2/12")
    # This closes gold at stor1, on leaf1/7. The old route now ends at leaf2, whose 7 is an uplink.
    lab.write(tenant("acme", 0x10, ["a1", "a2"], qos="gold"))
    with lab.shim.capture() as packets:
        reply = lab.request("apply")
        lab.sweep()
    assert "QoS tables of leaf1/7" in reply["diagnostics"][0]["message"]
    assert not [p for p in map_writes(packets) if p.target == "leaf2/7" and gold_lane(p) == DROP]
    wait_for(lambda: not lab.alarms("qos_unconfirmed"), "the retry")
    assert lanes(lab, "stor1", GOLD) == {DROP}


def test_an_engine_in_opensm_conf_that_needs_the_levels(qos_lab):
    lab = qos_lab()
    lab.restart(opensm_options={"routing_engine": "lash,minhop"})
    assert "engine lash needs the service levels" in lab.alarms("qos_engine")[0]["message"]
    assert not lab.status()["qos"]["active"]
    # A fault that already stands must not block a change.
    assert "warning: routing engine lash" in lab.apply(classes(gold=30)).stderr

    lab.apply({"routing.conf": section("routing", engine=["minhop"])})
    assert not lab.alarms("qos_engine") and lanes(lab, "b1", GOLD) == {DROP}
    assert_shares(lab, {0: 50, GOLD: 30, BRONZE: 20})

    lab.apply({**two_tenants(two_leaves()), "qos.conf": None, "routing.conf": None})
    wait_for(lambda: lab.status()["routing"]["engine"] == "lash", "the reroute")
    assert DROP not in lanes(lab, "b1", GOLD) and not lab.status()["qos"]["active"]
    refused = lab.apply({**classes(), **tenants()}, exit=1).stderr
    assert "error: routing engine lash, selected in opensm.conf" in refused
