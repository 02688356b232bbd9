"""A master and a standby, each with its own policy and state."""

import signal

import pytest

from harness import tenant, wait_for
from harness.changes import ACME, BANK, MOVE_A2, NOTHING, key_writes, tenants
from harness.managers import (NO_TIMED_SWEEPS, cut_uplinks, fail_over, lease, mend_uplinks, reboot,
                              start_standby)


@pytest.mark.threads
def test_a_standby_checks_its_policy_and_never_writes(lab):
    standby = lab.standby()
    status = standby.status()
    assert status["statistics"]["last_verified"] or not status["healthy"]
    wait_for(lambda: standby.status()["generation"], "its first policy")
    with lab.shim.capture() as packets:
        standby.write({"broken.conf": "tenant {"})
        standby.signal()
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


def test_a_stale_standby_holds_the_ports_that_differ_until_an_apply(lab):
    standby = start_standby(lab)
    lab.apply(MOVE_A2)
    key = lease(lab, "job", "spare")
    before = lab.tables().snapshot()
    fail_over(lab, standby)
    assert "may be stale" in standby.alarms("frozen")[0]["message"]
    assert standby.status()["ports"]["held"] == 4
    assert lab.tables().snapshot() == before
    assert lab.join("spare", key)
    assert "acme gains a2 (2 ports) from bank" in " ".join(standby.ibtenant("plan").stdout.split())

    standby.restart()
    standby.sweep()
    assert standby.status()["frozen"]
    assert lab.tables().snapshot() == before
    assert "spare:mlx5_0 is held" in standby.ibtenant("lease", "add", "x", "spare", exit=1).stderr
    standby.write(tenant("new", key & 0x7fff, ["mgmt1"]) | {"management.conf": None})
    standby.sweep()
    assert "while ports are held" in standby.alarms("policy_rejected")[0]["message"]

    reboot(lab, standby, "a2")
    assert lab.keys("a2") == NOTHING

    standby.apply({"tenants.d/new.conf": None, **MOVE_A2,
                   "management.conf": (lab.policy / "management.conf").read_text()})
    assert (lab.keys("a2"), lab.keys("b1"), lab.keys("spare")) == (BANK, BANK, NOTHING)
    assert standby.alarms("frozen") == []


def test_other_tenants_reboots_and_leases_go_on_beside_held_ports(lab):
    standby = start_standby(lab)
    lab.apply(MOVE_A2)
    fail_over(lab, standby)
    standby.restart()
    assert standby.status()["frozen"]
    reboot(lab, standby, "b1")
    assert lab.keys("b1") == BANK
    assert lab.keys("spare") | {lease(standby, "job", "spare")} == lab.keys("spare")
    standby.ibtenant("lease", "end", "job")
    assert (lab.keys("spare"), lab.keys("a2")) == (NOTHING, BANK)


def test_a_host_that_was_off_at_a_takeover_gets_no_tenants_key(lab):
    standby = start_standby(lab)
    lab.unlink("a2")
    lab.sweep()
    lab.apply(MOVE_A2)
    fail_over(lab, standby)
    assert "a2:mlx5_0" in standby.alarms("in_doubt")[0]["message"]
    assert "absent ports too: 2 ports (a2:mlx5_0" in standby.ibtenant("plan").stderr
    assert f"{lab.guid('a2'):016x}" not in (standby.state / "partitions.conf").read_text()
    standby.restart()
    lab.relink("a2")
    standby.sweep()
    assert lab.keys("a2") == NOTHING
    assert standby.ibtenant("status", "--json", exit=1).json["frozen"]
    standby.apply(MOVE_A2)
    assert lab.keys("a2") == BANK


def test_a_free_host_that_was_off_is_not_leased_on_the_strength_of_our_own_write(lab):
    standby = start_standby(lab)
    lab.unlink("spare")
    lab.sweep()
    lab.apply(tenants(["a1", "a2", "spare"], ["b1", "b2"]))
    fail_over(lab, standby)
    lab.relink("spare")
    standby.sweep()
    standby.restart()
    assert "is held" in standby.ibtenant("lease", "add", "job", "spare", exit=1).stderr


def test_the_former_masters_host_is_not_held_when_it_returns(lab):
    standby = start_standby(lab)
    lab.signal(signal.SIGSTOP)
    lab.unlink("mgmt1")
    fail_over(lab, standby)
    lab.relink("mgmt1")
    standby.sweep()
    assert lab.keys("mgmt1") == {0xffff}
    assert not standby.status()["frozen"]


def test_a_managers_own_changes_never_look_stale_to_it(lab):
    standby = start_standby(lab)
    fail_over(lab, standby)
    lease(standby, "job", "spare")
    cut_uplinks(lab, "leaf1")
    standby.sweep()
    standby.request("lease_end", name="job")
    mend_uplinks(lab, "leaf1")
    standby.sweep()
    assert not standby.status()["frozen"]
    assert lab.keys("spare") == NOTHING
    assert lease(standby, "next", "spare") in lab.keys("spare")


def test_a_takeover_does_not_keep_tables_that_join_tenants(lab):
    standby = start_standby(lab)
    wait_for(lambda: lab.status()["statistics"]["last_verified"], "the read-back at start-up")
    for card, table in [("a1:mlx5_0", [0x8010, 0x8020, 0x7fff]), ("b1:mlx5_0", [0x8020, 0xffff]),
                        ("b2:mlx5_0", [0x8020, 0x8100, 0x7fff])]:
        lab.write_table(card, table)
        lab.write_table(lab.edge(card), table)
    fail_over(lab, standby)
    assert {record["host"] for record in standby.records("drift")} == {"a1", "b1", "b2"}
    lab.assert_apart(["a1", "a2"], ["b1", "b2"])
    assert lab.reach("a1", "a2") and lab.reach("b1", "b2")


def test_a_standby_with_no_good_policy_does_not_take_the_tenants_down(lab):
    standby = lab.standby(policy={"broken.conf": "tenant {"})
    wait_for(lambda: standby.alarms("no_policy"), "the standby's alarm")
    fail_over(lab, standby)
    assert standby.status()["frozen"]
    assert (lab.keys("a1"), lab.keys("b1")) == (ACME, BANK)


def test_a_former_master_that_returns_alone_holds_ports_too(lab):
    standby = start_standby(lab)
    fail_over(lab, standby)
    standby.apply(MOVE_A2)
    standby.stop()
    lab.start()
    assert lab.status()["frozen"]
    assert lab.keys("a2") == BANK


def test_a_leaf_that_the_takeover_missed_can_still_cause_a_hold(lab):
    standby = start_standby(lab, opensm_options=NO_TIMED_SWEEPS)
    lab.apply(tenants(["a1", "a2", "spare:mlx5_1"], ["b1", "b2"]))
    with lab.shim.fault("drop", "Get", "SwitchInfo", target="leaf2"):
        fail_over(lab, standby)
        assert not standby.status()["frozen"]
    standby.sweep()
    assert standby.status()["frozen"]
    assert lab.tables()["spare:mlx5_1"].keys <= ACME


def test_after_a_fail_back_dead_leases_stay_dead_and_a_live_job_stays_whole(lab):
    free_a2 = tenants(["a1"], ["b1", "b2"])
    lab.apply(free_a2)
    standby = start_standby(lab)
    dead = lease(lab, "dead", "spare")
    fail_over(lab, standby)
    standby.apply()
    live = lease(standby, "live", "spare,a2")
    assert live != dead
    standby.stop()
    lab.start()
    assert lab.status()["leases"] == 0
    assert lab.records("lease", action="end", tenant="dead")
    assert lab.keys("spare") == lab.keys("a2") == {live, 0x7fff}
    lab.apply()
    assert lab.keys("spare") == lab.keys("a2") == NOTHING


def test_a_lease_that_ran_through_another_masters_time_is_kept(lab):
    standby = start_standby(lab)
    key = lease(lab, "job", "spare")
    fail_over(lab, standby)
    standby.stop()
    lab.start()
    lab.ibtenant("status")
    assert key in lab.keys("spare")
    lab.ibtenant("lease", "end", "job")
    assert lab.keys("spare") == NOTHING


def test_a_timer_from_before_another_masters_time_rolls_nothing_back(lab):
    files = tenants(["a1", "a2", "spare"], ["b1", "b2"])
    standby = start_standby(lab, policy=files)
    lab.apply(files, "--confirm", "1h")
    fail_over(lab, standby)
    standby.stop()
    lab.start()
    assert lab.status()["confirm_by"] is None
    assert lab.records("doubt", lapse="other_master", timer_dropped=True)
    assert "no earlier policy" in lab.ibtenant("rollback", exit=1).stderr
    assert lab.keys("spare") == ACME


def test_a_former_master_can_drop_a_lease_that_keeps_it_from_new_files(lab):
    standby = start_standby(lab)
    lease(lab, "job", "spare")
    fail_over(lab, standby)
    files = tenants(["a1", "a2", "spare"], ["b1", "b2"])
    standby.apply(files)
    options = standby.opensm_options
    standby.restart(opensm_options={**options, "sm_priority": 5})
    lab.start(opensm_options=options)
    assert "end the lease" in lab.apply(files, exit=1).stderr
    assert "written no device" in lab.ibtenant("lease", "end", "job", exit=1).stderr
    assert "it keeps the policy" in lab.apply(exit=1).stderr
    fail_over(standby, lab)
    assert not lab.status()["frozen"] and lab.keys("spare") == ACME


def test_a_switch_port_that_does_not_answer_at_a_takeover_costs_no_key(lab):
    standby = start_standby(lab)
    with lab.shim.fault("drop", "Get", "PKeyTable", target=lab.edge("a1:mlx5_0")):
        lab.kill()
        wait_for(lambda: standby.status()["role"] == "master", "the takeover")
    standby.sweep()
    wait_for(lambda: standby.status()["healthy"], "the read-back")
    assert lab.keys("a1") == ACME


def cut_power(lab):
    nodes = lab.topology.nodes.values()
    for node in nodes:
        lab.console(f'Clear "{node.id}"')
    for node in nodes:
        # A cable that came back with its other end is an error here.
        lab.console(f'ReLink "{node.id}"', exit=None)


def test_after_a_power_cut_a_manager_with_a_partner_cannot_know_who_was_last(lab):
    standby = start_standby(lab)
    lab.sweep()
    fail_over(lab, standby)
    standby.apply(MOVE_A2)
    standby.stop()
    cut_power(lab)
    lab.start()
    assert lab.keys("a2") == NOTHING and lab.status()["frozen"]

    lab.apply(MOVE_A2)
    lab.stop()
    cut_power(lab)
    lab.start()
    assert lab.keys("a2") == BANK, "with no partner left, nobody else can have been master"


def test_the_apply_that_ends_a_hold_waits_for_the_port_to_confirm(lab):
    standby = start_standby(lab)
    files = tenant("acme", 0x10, ["a1", "a2"])
    with lab.shim.fault("ignore", "Set", "PKeyTable", target=lab.edge("a1:mlx5_0")):
        lab.apply(files, exit=1)
        fail_over(lab, standby)
        unconfirmed = standby.apply(files, exit=1).json["unconfirmed"]
    assert [port["name"] for port in unconfirmed] == ["a1:mlx5_0"]
