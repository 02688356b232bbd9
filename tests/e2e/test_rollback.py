"""Confirmation, rollback, and sites where only `apply` may change anything."""

from harness import wait_for
from harness.changes import ACME, BANK, MOVE_A2, NOTHING, tenants


def test_an_unconfirmed_change_is_rolled_back_and_not_taken_up_again(lab):
    assert lab.apply(MOVE_A2, "--confirm", "300ms").json["confirm_by"]
    wait_for(lambda: lab.records("outcome", host="a2", gen=3), "the rollback")
    assert lab.records("policy_accepted")[-1]["reason"] == "not confirmed in time"
    lab.sweep()
    lab.restart()
    assert lab.keys("a2") == ACME
    assert "was rolled back" in lab.ibtenant("confirm", exit=1).stderr

    lab.write(tenants(["a1", "spare"], ["a2", "b1", "b2"]))
    lab.sweep()
    assert lab.keys("a2") == BANK


def test_a_confirmed_change_stays(lab):
    lab.apply(MOVE_A2, "--confirm", "1h")
    assert "awaits confirmation" in lab.apply(tenants(["a1"], ["b1"]), exit=1).stderr
    lab.sweep()
    assert lab.keys("a2") == BANK
    lab.write(MOVE_A2)
    lab.ibtenant("confirm")
    lab.restart()
    assert lab.status()["confirm_by"] is None
    assert lab.keys("a2") == BANK


def test_the_timer_survives_a_crash(lab):
    lab.apply(MOVE_A2, "--confirm", "2s")
    lab.kill()
    lab.start()
    wait_for(lambda: lab.records("outcome", host="a2", tenant="acme", gen=3), "the rollback")
    assert lab.keys("a2") == ACME


def test_rollback_undoes_one_change_and_keeps_leases(lab):
    assert "no earlier policy" in lab.ibtenant("rollback", exit=1).stderr
    lab.apply(MOVE_A2)
    key = int(lab.request("lease_add", name="job", hosts="spare")["result"]["lease"]["pkey"], 0)
    lab.ibtenant("rollback")
    assert lab.keys("a2") == ACME
    assert lab.keys("spare") == {0x8000 | key} | NOTHING
    assert "no earlier policy" in lab.ibtenant("rollback", exit=1).stderr
    lab.apply()
    assert lab.keys("a2") == BANK


def test_with_reload_apply_neither_sweeps_nor_restarts_take_up_files(make_lab):
    lab = make_lab(plugin_options={"reload": "apply"})
    lab.write(MOVE_A2)
    lab.sweep()
    lab.restart()
    assert lab.keys("a2") == ACME
    lab.apply()
    assert lab.keys("a2") == BANK
