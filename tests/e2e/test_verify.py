"""verify, and the live discovery that it shares with enroll."""

import pytest

from harness import section, tenant
from harness.managers import NO_TIMED_SWEEPS
from harness.topology import star

ACME = [0x8010, 0x0100, 0x7fff]


def start_stock(lab):
    """Runs OpenSM with no plugin, on what `render` writes."""
    lab.ibtenant("render", "--out", lab.root / "rendered")
    lines = (lab.root / "rendered/opensm-options.conf").read_text().splitlines()
    lab.start(opensm_options=dict(line.split(None, 1) for line in lines if line[:1].isalpha()))
    return lab


@pytest.fixture
def lab(make_lab):
    return start_stock(make_lab(enforcement=True, plugin=False, start=False))


def verify(lab, *arguments, **options):
    return lab.ibtenant("verify", "--json", *arguments, **options).json


def found(result, which="findings"):
    return {(item["kind"], item["name"]) for item in result[which]}


def test_a_sound_fabric_passes_and_is_only_read(lab):
    with lab.shim.capture(manager=False) as packets:
        result = verify(lab, "--strict", host="mgmt2")
    assert result["ok"] and not result["warnings"]
    assert result["read"] == {"ports": 17, "switch_ports": 13, "qos_tables": 0}
    assert result["sm_guid"] == f"{lab.guid('mgmt1'):#018x}"
    assert {packet.method for packet in packets} == {"Get"}
    assert "all are as the policy says" in lab.ibtenant("verify").stdout


def test_names_each_table_that_differs_and_the_reach_it_gives(lab):
    lab.write_table("a1:mlx5_0", ACME + [0] * 40 + [0x0020])
    lab.write_table("a2:mlx5_0", ACME[::-1])
    lab.write_table(lab.edge("b1:mlx5_1"), [0x8020, 0x7fff, 0x8010])
    lab.set_enforcement(lab.edge("b2:mlx5_0"), True, False)
    result = verify(lab, exit=1)
    assert found(result) == {("keys", "a1:mlx5_0"), ("reach", "a1:mlx5_0"), ("keys", "a2:mlx5_0"),
                             ("switch_keys", "b1:mlx5_1"), ("enforcement_off", "b2:mlx5_0")}
    assert result["ports"]["differing"] == 4
    text = lab.ibtenant("verify", exit=1).stdout
    for line in ["a1:mlx5_0 of tenant acme reaches b1:mlx5_0 of tenant bank through key 0x0020",
                 "a1:mlx5_0 at leaf1/2: must not hold 0x0020 (limited in bank)",
                 "has 0x7fff at index 0, instead of 0x8010 (full in acme)",
                 "admits 0x8010 (full in acme); lacks 0x0100 (limited in storage)",
                 "can enforce keys but does not outbound"]:
        assert line in text


@pytest.mark.parametrize("action, attribute, target, name", [
    ("drop", "PKeyTable", "a1:mlx5_0", "a1:mlx5_0"),
    ("reject", "PKeyTable", "leaf1/2", "a1:mlx5_0"),
    ("busy", "PKeyTable", "a1:mlx5_0", "a1:mlx5_0"),
    ("drop", "PortInfo", "leaf1/2", "leaf1/2"),
    ("drop", "NodeInfo", "a1:mlx5_0", "leaf1/2"),
    ("drop", "SwitchInfo", "leaf2", "a1:mlx5_1"),
])
def test_what_cannot_be_read_is_a_finding(lab, action, attribute, target, name):
    with lab.shim.fault(action, "Get", attribute, target, manager=False):
        result = verify(lab, exit=1)
    assert ("unread", name) in found(result)
    assert {kind for kind, _ in found(result)} == {"unread"}


def test_a_busy_device_is_asked_again(lab):
    expected = verify(lab)
    rules = [lab.shim.fault("busy", "Get", attribute, count=3, manager=False)
             for attribute in ["NodeInfo", "SwitchInfo", "PortInfo", "PKeyTable"]]
    result = lab.ibtenant("verify", "--json")
    assert [rule.hits for rule in rules] == [3] * 4
    assert (result.json, result.stderr) == (expected, "")


def test_a_silent_first_switch_is_no_empty_fabric(lab):
    with lab.shim.fault("drop", "Get", "NodeInfo", skip=1, manager=False):
        assert "the fabric does not answer" in lab.ibtenant("verify", exit=2).stderr


def node_info(lab, node, kind, ports, port):
    """A patch for a NodeInfo, from its type to its port number."""
    guid = lab.locate(node)[0].to_bytes(8, "big")
    return {"offset": 2, "data": bytes([kind, ports, *guid * 3, 0, 64, *bytes(6), port])}


@pytest.mark.parametrize("node, kind, ports, port", [
    ("b2:mlx5_0", 1, 1, 200),
    ("b2:mlx5_0", 1, 1, 0),
    ("a1:mlx5_0", 1, 1, 1),
    ("a1:mlx5_0", 1, 200, 200),
    ("leaf2", 1, 36, 30),
    ("leaf2", 2, 36, 30),
    ("leaf1", 2, 36, 30),
    ("leaf1", 2, 36, 2),
])
def test_a_card_cannot_hide_behind_what_it_says_it_is(lab, node, kind, ports, port):
    with lab.shim.fault("patch", "Get", "NodeInfo", "b2:mlx5_0", manager=False,
                        **node_info(lab, node, kind, ports, port)):
        result = lab.ibtenant("verify", "--json", exit=1)
    assert "unread" in {kind for kind, _ in found(result.json)} and not result.stderr


def test_a_switch_port_0_with_no_link_state_still_has_its_lid(lab):
    with lab.shim.fault("patch", "Get", "PortInfo", "leaf1/0", manager=False, offset=32,
                        data=bytes(2)):
        assert verify(lab, host="leaf1")["sm_guid"] == f"{lab.guid('mgmt1'):#018x}"


def test_the_local_port_is_the_managers_or_the_first_active_one(lab):
    lab.shim.settings.other_cards = 3
    assert "ibsim0:1, one of 2 InfiniBand ports" in lab.ibtenant("verify", host="mgmt2").stderr
    lab.shim.settings.other_cards = 4
    assert "ibsim0:1, one of 3 InfiniBand ports" in lab.ibtenant("verify", host="mgmt1").stderr
    assert "packets from d_active:1" in lab.ibtenant("verify", host="mgmt2", exit=2).stderr
    assert not lab.ibtenant("verify", "--device", "ibsim0", host="mgmt2").stderr
    for device, message in [("a_down", "has no InfiniBand link"),
                            ("ibsim0:2", "no InfiniBand port"),
                            ("b_ethernet:1", "has no InfiniBand link")]:
        assert message in lab.ibtenant("verify", "--device", device, exit=2).stderr


def test_a_switch_that_cannot_enforce_is_a_finding_only_if_strict(make_lab):
    lab = start_stock(make_lab(enforcement=False, plugin=False, start=False))
    leaves = {("not_enforced", "leaf1"), ("not_enforced", "leaf2")}
    assert found(verify(lab), "warnings") == leaves
    assert found(verify(lab, "--strict", exit=1)) == leaves


@pytest.mark.parametrize("lanes, weights, police, message", [
    ("0,1,2", "0:20,1:60,2:20", False, None),
    ("0,1,2", "0:20,1:20,2:60", False, "gives class gold 20% instead of 60%"),
    ("0,1,1", "0:20,1:80", False, "puts class gold on the lane of class iron"),
    ("15,1,2", "0:20,1:60,2:20", False, "drops service level 0"),
    ("0,1,2", "0:0,1:60,2:20", False, "gives no share to service level 0"),
    ("1,1,2", "1:80,2:20", False, "puts class gold on the lane of service level 0"),
    ("0,15,2", "0:20,1:60,2:20", False, "drops class gold"),
    ("0,1,2", "0:20,1:60,2:20", True, "spare:mlx5_[0-1]: can send in the policed class iron"),
])
def test_qos_tables_must_keep_the_promise_of_each_class(lab, lanes, weights, police, message):
    lab.write({"qos.conf": section("qos", "gold", share=60, sl=1, police=False)
               + section("qos", "iron", share=20, sl=2, police=police),
               **tenant("acme", 0x10, ["a1", "a2"], uses=["storage"], qos="gold"),
               **tenant("bank", 0x20, ["b1", "b2"], uses=["storage"], qos="iron")})
    lab.restart(opensm_options={**lab.opensm_options, "qos": True, "qos_vlarb_low": weights,
                                "qos_sl2vl": lanes + ",0" * 13, "qos_vlarb_high": "0:0"})
    text = lab.ibtenant("verify", exit=1 if message else 0).stdout
    assert (message or "and 102 QoS tables") in text
    lab.ibtenant("verify", "--no-qos")


def test_one_dropped_level_is_found_on_a_card_and_on_its_switch_port(qos_lab):
    lab = qos_lab(plugin_options={"verify_interval": 0}, opensm_options=NO_TIMED_SWEEPS)
    lab.ibtenant("verify", "--strict")
    switch, number = lab.edge("b1:mlx5_0").split("/")
    for port, entry, message in [
            ('"b1:mlx5_0"', "0:15", "drops service level 0"),
            (f'"{switch}"[{number}]', "0:15", "its switch port drops service level 0"),
            (f'"{switch}"[{number}]', "2:15", "its switch port drops class bronze")]:
        lab.console(f"MapSL {port} {entry}")
        assert f"b1:mlx5_0 at {switch}/{number}: {message}" in lab.ibtenant("verify", exit=1).stdout
        lab.console(f"Restore {port}")


def test_weights_in_a_tables_second_block_count(lab):
    lab.write({"qos.conf": section("qos", "gold", share=60, sl=1)})
    lab.shim.settings.arbitration_entries = 40
    weights = ",".join(["0:40", "1:60"] + ["0:0"] * 37 + ["0:100"])
    lab.restart(opensm_options={**lab.opensm_options, "qos": True, "qos_vlarb_low": weights,
                                "qos_sl2vl": "0,1" + ",0" * 14})
    assert "gives class gold 30% instead of 60%" in lab.ibtenant("verify", exit=1).stdout


ODD_NODES = """Ca 2 "H-100" # "sm0 mlx5_0"
[1](101) "S-10"[1]
[2](102) "S-20"[1]
Ca 2 "H-200" # "dual mlx5_0"
[1](201) "S-10"[2]
[2](202) "S-20"[2]
Rt 1 "R-300" # "router"
[1](301) "S-20"[3]
Switch 8 "S-10" # "leaf1"
[7] "S-20"[7]
[8] "S-20"[8]
Switch 8 "S-20" # "leaf2"
[5] "S-20"[6]
"""


def test_two_port_cards_routers_and_a_looped_cable(ibtenant, make_lab, tmp_path):
    (tmp_path / "odd.topo").write_text(ODD_NODES)
    inventory = ibtenant("enroll", "--topology", "odd.topo").stdout
    lab = start_stock(make_lab(tmp_path / "odd.topo", {
        "inventory.conf": inventory, **tenant("one", 0x10, ["0x201"]),
        **tenant("two", 0x20, ["0x202"])}, sm_port="0x101", plugin=False, start=False))
    assert lab.ibtenant("enroll").stdout == inventory
    result = verify(lab)
    assert result["read"] == {"ports": 7, "switch_ports": 5, "qos_tables": 0}
    assert {key["pkey"]: len(key["full"]) for key in result["reach"]} == {
        "0x0010": 1, "0x0020": 1, "0x7fff": 1}


def test_a_directed_route_ends_after_63_hops(make_lab):
    topology = star()
    for hop in range(2, 64):
        topology.add_switch(f"leaf{hop}", ports=4).link(f"leaf{hop - 1}", f"leaf{hop}")
    topology.add_host("last", "leaf62").add_host("beyond", "leaf63")
    lab = start_stock(make_lab(topology, {"inventory.conf": topology.inventory()}, plugin=False,
                               start=False))
    result = verify(lab, exit=1)
    assert found(result) == {("unread", "leaf63/2")}
    assert result["read"]["ports"] == 63 + 3
    assert "the fabric is incomplete" in lab.ibtenant("routes", "mgmt1", "last").stderr


def test_with_no_policy_it_shows_who_reaches_whom(lab):
    reach = {key["pkey"]: key for key in verify(lab, "--no-policy")["reach"]}
    assert reach["0x0010"]["full"] == ["a1:mlx5_0", "a1:mlx5_1", "a2:mlx5_0", "a2:mlx5_1"]
    assert reach["0x0100"]["full"] == ["stor1:mlx5_0"] and len(reach["0x0100"]["limited"]) == 8
    assert "a[1-2]:mlx5_[0-1]" in lab.ibtenant("verify", "--no-policy").stdout
    assert "typo" in lab.ibtenant("--policy", "typo", "verify", exit=2).stderr


def test_the_m_key_goes_into_every_packet_and_nowhere_else(lab):
    key_file = lab.root / "m_key"
    key_file.write_text("sm_key 0x1\r\nm_key 0x2\r\nm_key '0xfeedfacecafe0001'# new\r\n"
                        "m_key 0x3 4\n")
    with lab.shim.capture(manager=False) as packets:
        result = lab.ibtenant("verify", "--m-key-file", key_file)
    assert {packet.m_key for packet in packets if packet.event == "request"} == {0xfeedfacecafe0001}
    assert "feedface" not in result.stdout + result.stderr
    key_file.write_text("feedface")
    refused = lab.ibtenant("verify", "--m-key-file", key_file, exit=2).stderr
    assert "no M_Key here" in refused and "feedface" not in refused


def test_recorded_runs_give_history_without_the_plugin(lab):
    lab.ibtenant("verify", "--record")
    lab.write_table("a1:mlx5_0", ACME + [0x8020])
    lab.ibtenant("verify", "--record", exit=1)
    lab.write(tenant("idle", 0x30, ["spare"]))
    lab.ibtenant("verify", "--record", exit=1)
    lab.ibtenant("audit", "verify")

    runs = lab.records("verified")
    assert [run["differing"] for run in runs] == [0, 1, 3]
    assert len(lab.records("policy_accepted")) == 2
    lab.ibtenant("why", "a1", "b1", "--at", runs[0]["time"], exit=1)
    lab.ibtenant("why", "a1", "b1", "--at", runs[1]["time"], exit=0)
    between = lab.records("opened")[1]["time"]
    text = lab.ibtenant("why", "a1", "b1", "--at", between, exit=2).stdout
    assert text.startswith("cannot tell") and "no run of verify was under way" in text


def test_the_plugins_log_is_left_to_the_plugin(make_lab):
    assert "belongs to the plugin" in make_lab().ibtenant("verify", "--record", exit=2).stderr


def test_the_live_fabric_enrolls_as_its_files_do(lab):
    live = lab.ibtenant("enroll").stdout
    assert f'port "mlx5_1" {{ guid = {lab.guid("b2:mlx5_1"):#018x}  at = "leaf2/5" }}' in live
    for flags in [], ["-g"], ["-p"], ["-s", "-p"], ["--full"]:
        saved = lab.exec("ibnetdiscover", *flags).stdout
        assert lab.ibtenant("enroll", "--topology", "-", input=saved).stdout == live


def test_a_card_swap_is_one_command_and_an_apply(make_lab):
    lab = make_lab()
    lab.swap_card("a1:mlx5_0")
    lab.sweep()
    assert lab.keys("a1:mlx5_0") == {0x7fff}
    assert "a1:mlx5_0 has a new card" in lab.ibtenant(
        "enroll", "--update", "--accept-swap", "a1:mlx5_0").stderr
    lab.apply()
    assert lab.keys("a1") == set(ACME)
