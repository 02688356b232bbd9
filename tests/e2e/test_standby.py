"""A standby reads the devices too, and is healthy only while they agree with its policy."""

import pytest

from harness import section, wait_for
from harness.changes import AS_AT_FIRST, MOVE_A2, tenants

OFTEN = {"verify_interval": 1}


def next_reading(standby):
    """Waits until a reading that began after this call has ended, and returns the alarms."""
    for _ in range(2):
        last = standby.status()["statistics"]["last_verified"]
        wait_for(lambda: standby.status()["statistics"]["last_verified"] != last, "a reading",
                 timeout=15)
    return [alarm for alarm in standby.alarms() if alarm["severity"] == "alarm"]


def watching(lab, **options):
    standby = lab.standby(plugin_options=OFTEN, **options)
    wait_for(lambda: standby.status()["role"] == "standby", "the standby")
    return standby


def difference(standby, words):
    return wait_for(lambda: [alarm for alarm in standby.alarms("fabric_differs")
                             if words in alarm["message"]], f"an alarm that says {words}",
                    timeout=15)[0]


def test_a_master_without_the_plugin_is_an_alarm_on_the_standby(make_lab):
    lab = make_lab(plugin=False, opensm_options={"partition_config_file": "/dev/null/none"})
    assert lab.reach("a1", "b1")
    with lab.shim.capture() as packets:
        standby = watching(lab)
        alarm = difference(standby, "a1:mlx5_0 holds 0xffff")
    assert "the master is on mgmt1:mlx5_0" in alarm["message"]
    assert "Healthy" not in standby.ibtenant("status", exit=1).stdout
    assert {packet.method for packet in packets if packet.pid == standby.pid} == {"Get"}


@pytest.mark.threads
def test_a_standby_whose_policy_is_behind_says_so_until_it_catches_up(lab):
    standby = watching(lab)
    assert next_reading(standby) == []
    lab.apply(MOVE_A2)
    assert "on 2 ports: a2:mlx5_0 holds 0x8020" in difference(standby, "2 ports")["message"]
    standby.apply(MOVE_A2, exit=1)
    wait_for(lambda: not standby.alarms("fabric_differs"), "the alarm to clear")

    lab.apply(tenants(["a1"], ["b1", "b2"]))
    difference(standby, "a2:mlx5_0 lacks 0x8020")
    lab.kill()
    wait_for(lambda: standby.status()["statistics"]["sweeps"], "the takeover")
    assert standby.alarms("fabric_differs") == []


def test_leases_and_links_that_are_not_active_are_no_difference(make_lab):
    lab = make_lab(opensm_options={"sweep_on_trap": False, "sweep_interval": 86400},
                   plugin_options={"verify_interval": 0})
    lab.apply({"leases.conf": section("leases", uses=["storage"])})
    standby = watching(lab)
    lab.ibtenant("lease", "add", "job", "spare", "--uses", "storage")
    assert 0x0100 in lab.keys("spare")
    lab.unlink("b1")
    lab.relink("b1")
    lab.write_table("b1:mlx5_0", [0xffff])
    assert lab.tables()["b1:mlx5_0"].state == "Init"
    assert next_reading(standby) == []

    key = max(lab.keys("spare"))
    lab.write_table("a1:mlx5_0", [0x8010, 0x0100, 0x7fff, key])
    difference(standby, f"a1:mlx5_0 holds {key:#06x}")
    lab.write_table("a1:mlx5_0", [0x8010, 0x0100, 0x7fff])
    lab.write_table("spare:mlx5_0", [key, 0x8100, 0x7fff])
    difference(standby, "spare:mlx5_0 holds 0x8100")


def test_switch_ports_are_read_too(make_lab):
    lab = make_lab(enforcement=True, plugin_options={"verify_interval": 0})
    standby = watching(lab)
    assert next_reading(standby) == []
    lab.set_enforcement(lab.edge("b1:mlx5_0"), False, True)
    difference(standby, "b1:mlx5_0's switch port has enforcement off")
    lab.write_table(lab.edge("b1:mlx5_0"), [0x8020, 0x0100, 0x7fff, 0x8010])
    difference(standby, "b1:mlx5_0's switch port holds 0x8010")


def test_a_standby_follows_the_cabling(make_lab):
    lab = make_lab(start=False)
    lab.write({"inventory.conf": lab.topology.inventory(pinned=False)})
    lab.unlink("b2")
    lab.start()
    standby = watching(lab)
    edges = lab.edge("a1:mlx5_0"), lab.edge("b1:mlx5_0")
    lab.unlink("a1:mlx5_0")
    lab.recable("b1:mlx5_0", edges[0])
    lab.link("a1:mlx5_0", edges[1])
    lab.unlink("spine1")
    lab.relink("b2")
    lab.sweep()
    assert next_reading(standby) == []
    lab.apply(tenants(["a1", "a2", "b2"], ["b1"]))
    difference(standby, "b2:mlx5_0 holds 0x8010")
    lab.apply(AS_AT_FIRST)
    wait_for(lambda: not standby.alarms("fabric_differs"), "the alarm to clear")


@pytest.mark.parametrize("attribute, target, place", [
    ("PKeyTable", "a1:mlx5_0", "leaf1/2"), ("SwitchInfo", "spine1", "spine1/0")])
def test_a_standby_that_cannot_read_is_not_healthy(make_lab, attribute, target, place):
    lab = make_lab(opensm_options={"sweep_interval": 86400}, plugin_options={"verify_interval": 0})
    standby = watching(lab)
    assert next_reading(standby) == []
    with lab.shim.fault("drop", "Get", attribute, target=target):
        alarm, = wait_for(lambda: standby.alarms("fabric_unread"), "the alarm")
        assert f"in 1 place, first at {place}" in alarm["message"]
        standby.ibtenant("status", exit=1)
    assert next_reading(standby) == []


def test_a_manager_that_the_default_partition_names_is_no_stranger(make_lab):
    lab = make_lab(start=False)
    lab.write({"management.conf": section("partition", "Default", pkey=0x7fff, limited=["ALL"],
                                          full=["mgmt1", "mgmt2"])})
    lab.start()
    standby = watching(lab)
    assert next_reading(standby) == []
    assert standby.records("alarm", kind="foreign_sm") == []


def test_a_standby_sees_a_foreign_manager_come_and_go(lab):
    standby = watching(lab)
    rogue = lab.standby(port="b1", name="rogue", plugin=False)
    alarm, = wait_for(lambda: standby.alarms("foreign_sm"), "the alarm", timeout=15)
    assert "b1:mlx5_0 at leaf1/" in alarm["message"]
    rogue.stop()
    wait_for(lambda: not standby.alarms("foreign_sm"), "the alarm to clear")
