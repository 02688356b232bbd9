"""Two masters at once: after a split, after a pause, and with different keys."""

import errno
import fcntl
import os
import signal

import pytest

from harness import tenant, wait_for
from harness.changes import ACME, BANK, MOVE_A2, NOTHING, key_writes, tenants
from harness.managers import (cut_uplinks, lease, mend_uplinks, start_standby, wait_until_master)

ONE_KEY = {"pool.conf": 'leases { pkeys = "0x7000-0x7000" }\n'}
A2_FREE = tenants(["a1"], ["b1", "b2"])


def split(lab):
    """Leaves the first manager with leaf1, and returns a second that is master of leaf2."""
    other = start_standby(lab)
    cut_uplinks(lab, "leaf2")
    lab.sweep()
    wait_until_master(other)
    other.ibtenant("waive", "leaf1", "--reason", "believed to be off")
    return other


def mend(lab, other):
    """Returns the manager that is left as master."""
    mend_uplinks(lab, "leaf2")

    def sole_master():
        states = {manager: manager.status() for manager in (lab, other)}
        roles = sorted(status["role"] for status in states.values())
        return roles == ["master", "standby"] and next(
            (manager for manager, status in states.items() if status["role"] == "master"
             and status["phase"] == "idle" and status["ports"]["total"] == 13), None)
    master = wait_for(sole_master, "one master", timeout=60)
    # The loser may have been in mid-sweep, and then the master examines the ports a second time.
    master.sweep()
    return master


def test_two_masters_start_at_different_keys(lab):
    lab.apply(A2_FREE)
    other = split(lab)
    assert lease(lab, "one", "spare:mlx5_0") != lease(other, "two", "a2:mlx5_1")


def test_one_key_for_two_jobs_is_taken_from_one_when_a_split_is_mended(lab):
    lab.apply({**A2_FREE, **ONE_KEY})
    other = split(lab)
    assert lease(lab, "one", "spare:mlx5_0") == lease(other, "two", "a2:mlx5_1")
    master = mend(lab, other)
    assert not lab.tables().reach("spare:mlx5_0", "a2:mlx5_1")
    assert master.ibtenant("status", "--json", exit=1).json["frozen"]
    report = master.ibtenant("audit", "report", "--json", exit=1).json
    assert report["verdict"]["result"] == "not_apart"


def test_one_key_for_two_new_tenants_is_taken_from_one_too(lab):
    lab.apply(A2_FREE)
    other = split(lab)
    lab.apply(tenant("one", 0x30, ["spare:mlx5_0"]))
    other.apply(tenant("two", 0x30, ["a2:mlx5_1"]))
    mend(lab, other)
    assert not lab.tables().reach("spare:mlx5_0", "a2:mlx5_1")


def test_a_split_costs_a_master_no_lease_and_its_waiting_grants_need_an_apply(lab):
    other = split(lab)
    key = lease(lab, "job", "spare")
    lab.apply(tenants(["a1"], ["a2", "b1"]), exit=1)
    assert mend(lab, other) is lab
    assert key in lab.keys("spare:mlx5_0") and lab.keys("b2") == NOTHING
    assert not lab.keys("a2") & {0x8010, 0x8020} and lab.status()["ports"]["held"] == 3
    lab.apply({}, "--plan", lab.ibtenant("plan", "--json").json["id"])
    assert (lab.keys("spare"), lab.keys("a2")) == ({key, 0x7fff}, BANK)


def test_the_survivor_of_two_masters_gives_back_no_key_that_the_other_revoked(make_lab):
    lab = make_lab(plugin_options={"verify_interval": "200ms"})
    other = lab.standby(opensm_options={"sm_key": "0x5ec2e7"})
    wait_for(lambda: lab.alarms("second_master") and other.alarms("second_master"), "the contest")
    other.apply(MOVE_A2, exit=1)
    wait_for(lambda: lab.records("drift", host="a2"), "the first master to notice")
    other.stop()
    wait_for(lambda: lab.alarms("frozen"), "the hold")
    assert not lab.keys("a2") & {0x8010, 0x8020}


def test_a_timer_that_a_split_has_dropped_is_an_alarm(lab):
    lab.apply(A2_FREE, "--confirm", "1h")
    assert mend(lab, split(lab)) is lab
    assert lab.alarms("timer_dropped") and lab.status()["confirm_by"] is None
    lab.ibtenant("confirm")
    lab.ibtenant("status")


def test_a_paused_master_writes_no_key_when_it_goes_on(make_lab):
    lab = make_lab(plugin_options={"verify_interval": 1})
    other = start_standby(lab)
    lab.signal(signal.SIGSTOP)
    try:
        wait_until_master(other)
        other.apply(MOVE_A2)
    finally:
        with lab.shim.capture() as packets:
            lab.signal(signal.SIGCONT)
            wait_for(lambda: lab.records("role", role="standby") or lab.records("doubt"),
                     "the old master to notice")
            wait_for(lambda: sorted(manager.status()["role"] for manager in (lab, other))
                     == ["master", "standby"], "one master", timeout=60)
    assert key_writes(packets) == []
    assert lab.keys("a2") == BANK
    assert lab.records("drift") == []


def test_a_paused_master_that_goes_on_alone_holds_what_the_other_moved(make_lab):
    lab = make_lab(plugin_options={"verify_interval": 1})
    other = start_standby(lab)
    lab.signal(signal.SIGSTOP)
    try:
        wait_until_master(other)
        other.apply(MOVE_A2)
        other.kill()
    finally:
        lab.signal(signal.SIGCONT)
    wait_for(lambda: lab.alarms("frozen"), "the hold")
    assert lab.keys("a2") == BANK


@pytest.mark.threads
def test_masters_with_different_keys_both_raise_an_alarm_and_only_revoke(lab):
    other = lab.standby(opensm_options={"sm_key": "0x5ec2e7"})
    for manager in lab, other:
        wait_for(lambda: manager.alarms("second_master"), f"the alarm on {manager.name}")
    for manager in lab, other:
        assert "master too" in manager.ibtenant("lease", "add", "job", "spare", exit=1).stderr
    assert "only revoked" in lab.apply(MOVE_A2, exit=1).stderr
    other.sweep()
    lab.sweep()
    assert not lab.keys("a2") & {0x8010, 0x8020}
    assert (lab.keys("a1"), lab.keys("spare")) == (ACME, NOTHING)

    other.stop()
    wait_for(lambda: not lab.alarms("second_master"), "the end of the alarm")
    lab.apply()
    assert lab.keys("a2") == BANK
    lab.ibtenant("status")


def test_drift_that_keeps_returning_is_an_alarm(make_lab):
    lab = make_lab(plugin_options={"verify_interval": "200ms"})
    for times in 1, 2, 3:
        assert lab.alarms("recurring_drift") == []
        lab.write_table("a1:mlx5_0", [0x8020, 0x7fff])
        wait_for(lambda: lab.status()["statistics"]["drifts"] == times, "the repair")
    alarm, = wait_for(lambda: lab.alarms("recurring_drift"), "the alarm")
    assert alarm["subject"] == "a1:mlx5_0"
    wait_for(lambda: lab.status()["healthy"], "clean read-backs")


def test_a_second_opensm_on_one_state_folder_never_becomes_master(lab):
    twin = lab.standby(start=False, opensm_options={"sm_priority": 15})
    twin.state.mkdir()
    # The lab gives each manager a folder of its own, so the lock that another would hold is ours.
    folder = os.open(twin.state, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        twin.start(wait=False)
        wait_for(lambda: "another OpenSM is using the state folder" in twin.log(), "the refusal")
    finally:
        os.close(folder)
    lab.sweep()
    lab.apply(MOVE_A2)
    assert lab.status()["role"] == "master" and lab.keys("a2") == BANK
    twin.kill()


def test_with_two_masters_a_flap_grants_nothing_and_an_apply_revokes_from_held_ports(lab):
    other = lab.standby(opensm_options={"sm_key": "0x5ec2e7"}, policy=A2_FREE)
    wait_for(lambda: lab.alarms("second_master") and other.alarms("frozen"), "the contest")
    other.apply(exit=1)
    assert lab.keys("a2") == NOTHING
    other.apply(MOVE_A2, exit=1)
    other.apply(A2_FREE, exit=1)
    assert "it is held" in other.ibtenant("rollback", exit=1).stdout
    lab.unlink("b1:mlx5_0")
    lab.relink("b1:mlx5_0")
    wait_for(lambda: lab.tables()["b1:mlx5_0"].state == "Active", "the link")
    assert lab.keys("b1:mlx5_0") == NOTHING


def test_a_takeover_that_a_full_disk_kept_from_being_saved_is_not_forgotten(lab):
    other = start_standby(lab)
    lab.sweep()
    lab.signal(signal.SIGSTOP)
    try:
        wait_until_master(other)
        lab.unlink("a2")
        other.sweep()
        other.apply(MOVE_A2)
        other.kill()
        lab.shim.set_disk_error(errno.ENOSPC)
    finally:
        lab.signal(signal.SIGCONT)
    lab.sweep()
    lab.kill()
    lab.shim.clear()
    lab.start()
    lab.relink("a2")
    lab.sweep()
    assert lab.keys("a2") == NOTHING
