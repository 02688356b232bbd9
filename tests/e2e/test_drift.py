"""Tables and enforcement bits that someone else has changed."""

import pytest

from harness import wait_for
from harness.changes import ACME


@pytest.fixture
def watched(make_lab):
    return make_lab(plugin_options={"verify_interval": "200ms"}, switch_port_keys=64)


def repaired(lab):
    def outcome():
        drift = lab.records("drift")
        return drift and [record for record in lab.records("outcome", confirmed=True)
                          if record["seq"] > drift[-1]["seq"]] and drift
    return wait_for(outcome, "drift and its repair")[0]


@pytest.mark.threads
@pytest.mark.parametrize("side", ["card", "switch"])
@pytest.mark.parametrize("table", [[0x8010, 0x0100, 0xffff], [0x7fff],
                                   [0x8010, 0x0100, 0x7fff] + [0] * 40 + [0x8020]])
def test_a_changed_table_is_found_recorded_and_repaired(watched, side, table):
    watched.write_table("a1:mlx5_0" if side == "card" else watched.edge("a1:mlx5_0"), table)
    drift = repaired(watched)
    assert drift["host"] == "a1"
    assert drift["seen" if side == "card" else "switch_seen"] \
        == [f"{key:#06x}" for key in table if key]
    assert drift["since"] < drift["time"]
    assert watched.keys("a1") == ACME


def test_enforcement_is_on_both_ways_and_is_turned_on_again(watched):
    edge = watched.edge("b1:mlx5_1")
    assert watched.tables()[edge].enforcement == (True, True)
    watched.ibtenant("status", "--strict")
    watched.set_enforcement(edge, False, True)
    assert "enforcement is off" in repaired(watched)["problem"]
    assert watched.tables()[edge].enforcement == (True, True)


def test_enforcement_that_stays_off_is_a_finding(watched):
    edge = watched.edge("b1:mlx5_1")
    with watched.shim.fault("ignore", "Set", "PortInfo", target=edge):
        watched.set_enforcement(edge, False, False)
        alarm, = wait_for(lambda: watched.alarms("unconfirmed"), "an alarm")
        assert "enforcement is off" in alarm["message"]
        watched.ibtenant("status", exit=1)


def test_a_switch_that_cannot_enforce_is_a_finding_only_under_strict(make_lab):
    lab = make_lab(enforcement=False)
    assert "not enforced by this switch" in lab.ibtenant("status").stdout
    lab.ibtenant("status", "--strict", exit=1)


def test_what_changed_while_opensm_was_down_is_found_at_start_up(lab):
    lab.stop()
    lab.write_table("a1:mlx5_0", [0x8010, 0x8020, 0x7fff])
    lab.start()
    drift, = lab.records("drift")
    assert "0x8020" in drift["seen"]
    assert lab.keys("a1") == ACME


def test_a_port_that_cannot_be_read_is_not_counted_as_right(watched):
    with watched.shim.fault("drop", "Get", "PKeyTable", target="b2:mlx5_0"):
        alarm, = wait_for(lambda: watched.alarms("unconfirmed"), "an alarm")
        assert "b2:mlx5_0" in alarm["message"] and "does not answer" in alarm["message"]
    wait_for(lambda: not watched.alarms("unconfirmed"), "the alarm to clear")
