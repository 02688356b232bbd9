"""A master and a standby, each with its own policy and state."""

import pytest

from harness import wait_for
from harness.changes import ACME, BANK, MOVE_A2, NOTHING, key_writes, tenants


def start_standby(lab, **options):
    standby = lab.standby(**options)
    wait_for(lambda: standby.status()["role"] == "standby" and standby.status()["generation"],
             "a standby with a policy")
    return standby


def fail_over(lab, standby):
    lab.kill()
    wait_for(lambda: standby.status()["statistics"]["sweeps"], "the takeover")


@pytest.mark.threads
def test_a_standby_checks_its_policy_and_never_writes(lab):
    standby = start_standby(lab)
    with lab.shim.capture() as packets:
        standby.write({"broken.conf": "tenant {"})
        alarm, = wait_for(lambda: standby.alarms("policy_rejected"), "the standby's alarm")
        assert "broken.conf:1" in alarm["message"]
        result = standby.apply({"broken.conf": None, **MOVE_A2}, exit=1)
        assert "no device was written" in result.stderr
        assert standby.request("lease_add", name="job", hosts="spare")["exit"] == 2
    assert key_writes(packets) == []
    assert lab.keys("a2") == ACME


@pytest.mark.threads
def test_a_takeover_that_agrees_disturbs_nothing(lab):
    standby = start_standby(lab)
    with lab.shim.capture() as packets:
        fail_over(lab, standby)
    assert key_writes(packets) == []
    assert not standby.status()["frozen"]
    assert standby.records("decision", host="a1", cause="failover")
    standby.ibtenant("status", host="mgmt2")


def test_a_stale_standby_freezes_until_an_apply(lab):
    standby = start_standby(lab)
    lab.apply(MOVE_A2)
    key = int(lab.request("lease_add", name="job", hosts="spare")["result"]["lease"]["pkey"], 0)
    before = lab.tables().snapshot()
    fail_over(lab, standby)
    assert "may be stale" in standby.alarms("frozen")[0]["message"]
    assert lab.tables().snapshot() == before
    assert lab.join("spare", key)

    standby.restart()
    standby.sweep()
    assert standby.status()["frozen"]
    assert lab.tables().snapshot() == before
    assert "frozen" in standby.request("lease_add", name="x", hosts="spare")["diagnostics"][0][
        "message"]

    lab.unlink("b1")
    standby.sweep()
    lab.relink("b1")
    standby.sweep()
    assert lab.keys("b1") == NOTHING

    standby.apply(MOVE_A2)
    assert (lab.keys("a2"), lab.keys("b1"), lab.keys("spare")) == (BANK, BANK, NOTHING)
    assert standby.alarms("frozen") == []


def test_a_freeze_does_not_keep_tables_that_join_tenants(lab):
    standby = start_standby(lab)
    wait_for(lambda: lab.status()["statistics"]["last_verified"], "the read-back at start-up")
    for card, table in [("a1:mlx5_0", [0x8010, 0x8020, 0x7fff]), ("b1:mlx5_0", [0x8020, 0xffff]),
                        ("b2:mlx5_0", [0x8020, 0x8100, 0x7fff])]:
        lab.write_table(card, table)
        lab.write_table(lab.edge(card), table)
    fail_over(lab, standby)
    assert standby.status()["frozen"]
    lab.assert_apart(["a1", "a2"], ["b1", "b2"])
    assert lab.reach("a1", "a2") and lab.reach("b1", "b2")


def test_a_standby_with_no_good_policy_does_not_take_the_tenants_down(lab):
    standby = lab.standby(policy={"broken.conf": "tenant {"})
    wait_for(lambda: standby.alarms("no_policy"), "the standby's alarm")
    fail_over(lab, standby)
    assert standby.status()["frozen"]
    assert (lab.keys("a1"), lab.keys("b1")) == (ACME, BANK)


def test_a_former_master_that_returns_alone_freezes_too(lab):
    standby = start_standby(lab)
    fail_over(lab, standby)
    standby.apply(MOVE_A2)
    standby.stop()
    lab.start()
    assert lab.status()["frozen"]
    assert lab.keys("a2") == BANK


def test_a_leaf_that_the_takeover_missed_can_still_cause_a_freeze(lab):
    standby = start_standby(lab, opensm_options={"sweep_interval": 86400})
    lab.apply(tenants(["a1", "a2", "spare:mlx5_1"], ["b1", "b2"]))
    with lab.shim.fault("drop", "Get", "SwitchInfo", target="leaf2"):
        fail_over(lab, standby)
        assert not standby.status()["frozen"]
    standby.sweep()
    assert standby.status()["frozen"]
    assert lab.tables()["spare:mlx5_1"].keys <= ACME


def test_a_stale_lease_can_be_ended_on_a_frozen_fabric(lab):
    standby = start_standby(lab)
    assert lab.request("lease_add", name="job", hosts="spare")["exit"] == 0
    fail_over(lab, standby)
    files = tenants(["a1", "a2", "spare"], ["b1", "b2"])
    standby.apply(files)
    standby.stop()
    lab.start()
    assert "end the lease" in lab.apply(files, exit=1).stderr
    assert "keep their keys" in lab.ibtenant("lease", "end", "job", exit=1).stderr
    lab.apply()
    assert lab.keys("spare") == ACME
