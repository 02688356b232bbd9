"""Duplicate GUIDs, switches on hosts' ports, and subnet managers outside management."""

import pytest

from harness import two_leaves, wait_for
from harness.changes import ACME, BANK, MOVE_A2


def plug_in_twin(lab):
    lab.unlink("spare:mlx5_0")
    lab.sweep()
    lab.set_guid("spare:mlx5_0", lab.guid("a1:mlx5_0"))
    lab.relink("spare:mlx5_0")


@pytest.mark.threads
def test_a_duplicate_guid_raises_an_alarm_and_fails_an_apply(lab):
    plug_in_twin(lab)
    alarm, = wait_for(lambda: lab.alarms("duplicate_guid"), "the watchdog")
    assert f"{lab.edge('a1:mlx5_0')} (its place) and {lab.edge('spare:mlx5_0')}" in alarm["message"]
    assert "duplicate GUID" in lab.apply(MOVE_A2, exit=1).stderr
    assert not lab.tables()[lab.edge("spare:mlx5_0")].keys & {0x8010}

    lab.unlink("spare:mlx5_0")
    wait_for(lambda: not lab.alarms("duplicate_guid"), "the alarm to clear")
    lab.apply()
    assert (lab.keys("a1"), lab.keys("a2")) == (ACME, BANK)


def test_the_wrongly_cabled_twin_can_be_disabled(make_lab):
    lab = make_lab(plugin_options={"duplicates": "disable"})
    plug_in_twin(lab)
    alarm, = wait_for(lambda: lab.alarms("port_disabled"), "the watchdog")
    assert alarm["subject"] == lab.edge("spare:mlx5_0")
    wait_for(lambda: not lab.alarms("duplicate_guid"), "discovery to end")
    lab.apply(MOVE_A2)
    tables = lab.tables()
    assert tables[alarm["subject"]].disabled
    assert tables[lab.edge("a1:mlx5_0")].state == "Active"
    assert tables.keys("a1") == ACME


def test_a_manager_that_is_not_master_yet_disables_nothing(make_lab):
    lab = make_lab(plugin_options={"duplicates": "disable"})
    lab.stop()
    lab.unlink("spare:mlx5_0")
    lab.set_guid("spare:mlx5_0", lab.guid("a1:mlx5_0"))
    lab.relink("spare:mlx5_0")
    lab.start(wait=False)
    wait_for(lambda: "ALARM duplicate_guid" in lab.log(), "the watchdog")
    # A master acts on the second survey that shows the twin. Each one restates the alarm.
    edge = lab.edge("b1:mlx5_0")
    lab.unlink("b1:mlx5_0")
    lab.set_guid("b1:mlx5_0", lab.guid("a1:mlx5_0"))
    lab.relink("b1:mlx5_0")
    wait_for(lambda: lab.alarms("port_disabled") or
             any(edge in alarm["message"] for alarm in lab.alarms("duplicate_guid")), "a survey")
    assert lab.alarms("port_disabled") == []
    assert lab.status()["role"] == "discovering"


@pytest.mark.parametrize("pinned", [True, False])
def test_a_switch_on_a_hosts_port_stays_down_and_enforced(make_lab, pinned):
    topology = two_leaves()
    topology.add_switch("rogue", ports=4, enrolled=False)
    topology.add_host("hidden", ["rogue"], enrolled=False)
    lab = make_lab(topology=topology, enforcement=True)
    lab.apply({"inventory.conf": topology.inventory(pinned=pinned)})
    edge = lab.edge("a1:mlx5_0")
    lab.unlink("a1:mlx5_0")
    lab.sweep()
    lab.link("rogue/4", edge)
    lab.sweep()
    lab.sweep()
    port = lab.tables()[edge]
    assert (port.state, port.enforcement) == ("Init", (True, True))
    alarm, = lab.alarms("foreign_switch")
    assert (alarm["subject"], alarm["severity"]) == (edge, "alarm")
    lab.apply(MOVE_A2)

    lab.unlink("rogue/4")
    lab.link("a1:mlx5_0", edge)
    lab.sweep()
    assert lab.alarms("foreign_switch") == []
    assert lab.keys("a1") == ACME


def test_an_unlisted_switch_on_a_free_port_is_a_warning(make_lab):
    topology = two_leaves()
    topology.add_switch("new", ports=4, enrolled=False)
    lab = make_lab(topology=topology)
    lab.link("new/1", "spine1/12")
    lab.sweep()
    assert lab.alarms("foreign_switch")[0]["severity"] == "warning"
    assert lab.tables()["spine1/12"].state == "Active"


@pytest.mark.parametrize("sm_key", ["0x1", "0x77"])
def test_a_tenants_subnet_manager_raises_an_alarm_and_is_not_handed_the_fabric(lab, sm_key):
    with lab.shim.capture() as packets:
        rogue = lab.standby(port="b1", plugin=False, start=False,
                            opensm_options={"sm_priority": 15, "sm_key": sm_key,
                                            "sweep_interval": 0})
        if sm_key == "0x1":
            rogue.start()
        else:
            # It would not listen to us. What stops it on hardware is the M_Key.
            hold = lab.shim.fault("drop", "Set", "PKeyTable")
            rogue.start(wait=False)
        alarm, = wait_for(lambda: lab.alarms("foreign_sm"), "the alarm")
        lab.sweep()
        assert "b1:mlx5_0 at leaf1/" in alarm["message"]
        assert lab.status()["role"] == "master"
        rogue.kill()
    assert not [packet for packet in packets
                if (packet.method, packet.attribute) == ("Set", "SMInfo")]
    if sm_key != "0x1":
        hold.clear()
    lab.sweep()
    assert lab.alarms("foreign_sm") == []
