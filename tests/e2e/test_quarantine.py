"""Cards that are unknown, or known and in the wrong place."""

from harness.changes import ACME, NOTHING


def test_a_swapped_card_loses_its_keys_before_its_link_is_active(lab):
    edge = lab.edge("a1:mlx5_0")
    with lab.shim.capture() as packets:
        guid = lab.swap_card("a1:mlx5_0")
        lab.sweep()
    writes = [packet for packet in packets
              if packet.event == "request" and packet.method == "Set" and packet.target == edge]
    armed = next(at for at, packet in enumerate(writes)
                 if packet.attribute == "PortInfo" and packet.data[32] & 0xf >= 3)
    assert [packet.keys for packet in writes[:armed] if packet.attribute == "PKeyTable"][-1] \
        == NOTHING
    assert lab.tables()[guid].keys == NOTHING
    alarm, = lab.alarms("quarantine")
    assert edge in alarm["message"] and "enroll --update" in alarm["fix"]
    lab.ibtenant("status", exit=1)

    assert "tenant 'acme'" in lab.ibtenant("enroll", "--update", exit=1).stderr
    lab.apply()
    assert lab.tables()[guid].keys == NOTHING
    lab.ibtenant("enroll", "--update", "--accept-swap", "a1:mlx5_0")
    lab.apply()
    assert lab.tables()[guid].keys == ACME
    lab.ibtenant("status")


def test_a_recabled_card_is_quarantined_until_it_is_moved_back(lab):
    home = lab.edge("a1:mlx5_0")
    lab.recable("a1:mlx5_0", "leaf1/12")
    lab.sweep()
    tables = lab.tables()
    assert tables["a1:mlx5_0"].keys == tables["leaf1/12"].keys == NOTHING
    assert tables["a1:mlx5_1"].keys == ACME
    assert f"pinned to {home} but cabled to leaf1/12" in lab.alarms("quarantine")[0]["message"]
    assert lab.records("decision", host="a1")[-1]["status"] == "misplaced"
    assert f"{lab.guid('a1:mlx5_0'):#018x}" not in (lab.state / "partitions.conf").read_text()

    lab.recable("a1:mlx5_0", home)
    lab.sweep()
    assert lab.keys("a1") == ACME
    assert lab.alarms("quarantine") == []
