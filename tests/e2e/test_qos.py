# SPDX-License-Identifier: BSD-2-Clause
"""QoS classes on a simulated fabric: tables from the devices, paths from the SA."""
import json
import time

import pytest

from harness import section, tenant, two_leaves, two_tenants, wait_for
from harness.changes import BANK, key_writes

GOLD, BRONZE, BULK, DROP = 1, 2, 11, 15
EITHER_SWITCH = pytest.mark.parametrize("lane_maps", [True, False])


def classes(gold=60, **more):
    text = (section("qos", "gold", share=gold, police=True, sl=GOLD)
            + section("qos", "bronze", share=20, sl=BRONZE))
    return {"qos.conf": text + "".join(section("qos", n, **s) for n, s in more.items())}


def tenants(acme=("a1", "a2"), bank=("b1", "b2")):
    return {**tenant("acme", 0x10, list(acme), uses=["storage"], qos="gold"),
            **tenant("bank", 0x20, list(bank), uses=["storage"], qos="bronze")}


@pytest.fixture
def qos_lab(make_lab):
    def make(files=None, start=True, lane_maps=True, **options):
        """ibsim's switches do not advertise their maps, as real ones do, unless `lane_maps`."""
        topology = two_leaves()
        policy = {**two_tenants(topology), **classes(), **tenants(), **(files or {})}
        lab = make_lab(topology=topology, policy=policy, start=False, **options)
        lab.shim.settings.lane_maps = lane_maps
        if start:
            lab.start()
        return lab
    return make


def lanes(lab, host, sl):
    """The lanes that what `host` sends on `sl` takes out of its switches."""
    tables = lab.tables(lanes=True)
    found = set()
    for card in tables.ports(host):
        switch = card.peer.name.partition("/")[0]
        found |= {lane_of[sl] for out, lane_of in card.peer.sl2vl.items()
                  if out and tables[f"{switch}/{out}"].peer}
    return found


def assert_shares(lab, wanted, hosts=("a1", "b2", "stor1", "mgmt1")):
    tables = lab.tables(lanes=True)
    cards = [card for host in hosts for card in tables.ports(host)]
    trunks = [port for port in (tables[f"spine1/{n}"] for n in range(1, 5)) if port.peer]
    assert trunks
    for port in cards + [card.peer for card in cards] + trunks:
        total = sum(weight for _, weight in port.vlarb_low)
        shares = {lane: 100 * weight / total for lane, weight in port.vlarb_low if weight}
        assert shares == pytest.approx(wanted, abs=2), port.name


def map_writes(packets):
    return [p for p in packets
            if (p.event, p.method, p.attribute) == ("request", "Set", "SL2VL")]


def enters_by(lab, packet, host):
    edges = {lab.edge(f"{host}:mlx5_{n}") for n in (0, 1)}
    return f"{packet.target.partition('/')[0]}/{packet.modifier >> 8 & 0xff}" in edges


def gold_lane(packet):
    return packet.data[0] & 0xf


def qos_writes(packets):
    return [p for p in packets if (p.event, p.method) == ("request", "Set")
            and p.attribute in ("SL2VL", "VLArbitration")]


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


def test_a_fabric_that_lost_lanes_raises_an_alarm_and_wraps_nothing(qos_lab):
    lab = qos_lab()
    lab.restart(opensm_options={"max_op_vls": 2})
    assert "need 3 virtual lanes, but there are only 2" in lab.alarms("qos_lanes")[0]["message"]
    assert lanes(lab, "a1", GOLD) == {GOLD} and lanes(lab, "b1", BRONZE) == {0}
    assert lanes(lab, "b1", GOLD) == {DROP}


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
    silver = classes(silver={"share": 10, "police": True, "sl": 4})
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


@pytest.mark.parametrize("configured", [False, True])
def test_a_frozen_fabric_keeps_its_tables_until_an_apply(qos_lab, configured):
    lab = qos_lab(opensm_options={"qos": configured})
    lab.apply({**classes(gold=30), **tenants(acme=["a1"], bank=["a2", "b1", "b2"])})
    lab.stop()
    stale = lab.standby(policy={**classes(), **tenants()}, start=False)
    with lab.shim.capture() as packets:
        stale.start()
        stale.sweep()
    assert stale.status()["frozen"] and not stale.status()["qos"]["active"]
    assert lanes(lab, "a2", GOLD) == {DROP} and not qos_writes(packets)
    assert_path(lab, "a2", "b1", 0, 0x20)

    stale.apply()
    assert lanes(lab, "a2", GOLD) == {GOLD}
    assert_shares(lab, {0: 20, GOLD: 60, BRONZE: 20})
    assert_path(lab, "a1", "a2", GOLD, 0x10)
    assert lab.join("a1", 0x10)["sl"] == GOLD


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
