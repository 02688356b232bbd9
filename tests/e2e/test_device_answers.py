"""Devices whose answers are impossible, undefined or slow."""

import collections
import os
import signal
import time

import pytest

from harness import section, wait_for
from harness.changes import ACME, BANK, MOVE_A2

# Offsets in NodeInfo and PortInfo.
KEY_CAPACITY, LOCAL_PORT = 28, 36
STATE = 32
KNOWS_EXTENDED_SPEEDS = 1 << 31


@pytest.mark.parametrize("target, offset, data, place, words", [
    ("spine1", LOCAL_PORT, b"\0", "leaf1/8", "a port number that it cannot have"),
    ("spare:mlx5_0", LOCAL_PORT, b"\x09", "leaf1/6", "a port"),
    ("spare:mlx5_0", KEY_CAPACITY, b"\xff\xff", "leaf1/6", "a key table far larger"),
], ids=["port 0", "port 9 of 1", "65535 keys"])
def test_a_device_with_impossible_node_info_is_left_out(make_lab, target, offset, data, place,
                                                        words):
    lab = make_lab(start=False)
    lab.unlink("leaf2/7")
    # The shim knows the device at the end of a route only once it has answered.
    lab.start()
    lab.stop()
    lab.unlink(place)
    lab.relink(place)
    lab.write({"routing.conf": section("routing", engine=["tenant"])})
    with lab.shim.fault("patch", "Get", "NodeInfo", target=target, offset=offset, data=data):
        with lab.shim.capture() as packets:
            lab.start()
            lab.apply(MOVE_A2, exit=(0, 1))
        assert max(p.modifier & 0xffff for p in packets if p.attribute == "PKeyTable") < 128
        alarm, = lab.alarms("bad_device")
        assert words in alarm["message"] and alarm["subject"] == place
        tables = lab.tables()
        assert tables[place].state == "Init"
        assert (tables.keys("a1"), tables.keys("a2")) == (ACME, BANK)
    lab.sweep()
    assert lab.alarms("bad_device") == []
    assert lab.tables()[place].state == "Active"


def test_the_port_info_of_a_port_that_is_down_is_not_believed(make_lab):
    lab = make_lab(enforcement=True, opensm_options={"sweep_interval": 86400},
                   plugin_options={"verify_interval": 1})
    down = bytes([0x01, 0x20]) + bytes(12)
    with lab.shim.capture() as packets, lab.shim.fault(
            "patch", "Get", "PortInfo", target=lab.edge("a1:mlx5_0"), offset=STATE,
            data=down) as fault:
        wait_for(lambda: fault.hits >= 3, "some read-backs")
    assert [p for p in packets if (p.method, p.attribute) == ("Set", "PortInfo")] == []
    assert lab.records("drift") == []


def most_in_flight(packets):
    flying, most = collections.Counter(), 0
    for packet in packets:
        flying[tuple(packet.path)] += 1 if packet.event == "request" else -1
        most = max(most, flying.total())
    return most


def test_a_slow_fabric_is_not_sent_ever_more_packets(make_lab):
    lab = make_lab(opensm_options={"sweep_interval": 86400}, plugin_options={"verify_interval": 1})
    with lab.shim.fault("hold", "Get", "PKeyTable") as hold, lab.shim.capture() as packets:
        wait_for(lambda: hold.hits, "a read-back")
        os.kill(lab._simulator, signal.SIGSTOP)
        try:
            hold.clear()
            time.sleep(0.5)  # the slowness itself
        finally:
            os.kill(lab._simulator, signal.SIGCONT)
        lab.status()
    # Four, and one more at each doubling of the silence.
    assert 4 <= most_in_flight([p for p in packets if p.attribute == "PKeyTable"]) <= 12
    assert lab.alarms("unconfirmed") == []


def test_the_walk_asks_for_extended_speeds_and_does_without(lab):
    with lab.shim.capture(manager=False) as packets:
        with lab.shim.fault("reject", "Get", "PortInfo", target="leaf1/2", count=1, manager=False):
            lab.ibtenant("verify")
    asked = [p for p in packets if (p.event, p.attribute) == ("request", "PortInfo")]
    assert [p.target for p in asked if not p.modifier & KNOWS_EXTENDED_SPEEDS] == ["leaf1/2"]
    assert len(asked) > 50


def test_a_management_host_keeps_the_default_key_at_index_0(lab):
    lab.apply({"storage.conf": section("service", "storage", pkey=0x100, hosts=["stor1", "mgmt1"])})
    lab.sweep()
    tables = lab.tables()
    assert tables["mgmt1:mlx5_0"].table[0] == 0xffff and 0x8100 in tables.keys("mgmt1")
    assert tables["stor1:mlx5_0"].table[0] == 0x8100
