"""Confirmation, rollback, and sites where only `apply` may change anything."""

from harness import section, wait_for
from harness.changes import ACME, AS_AT_FIRST, BANK, MOVE_A2, NOTHING, tenants
from harness.managers import reboot


def wait_for_rollback(lab):
    wait_for(lambda: lab.records("outcome", gen=3), "the rollback")
    assert lab.records("policy_accepted")[-1]["reason"] == "not confirmed in time"


def test_a_timer_undoes_a_change_that_moved_no_host_between_tenants(lab):
    trial = lab.apply(tenants(["a1", "spare"], ["b1", "b2"]), "--confirm", "300ms")
    assert trial.json["confirm_by"]
    wait_for_rollback(lab)
    assert (lab.keys("a2"), lab.keys("spare")) == (ACME, NOTHING)
    assert "was rolled back" in lab.ibtenant("confirm", exit=1).stderr
    lab.ibtenant("status")


def test_a_timer_never_passes_a_host_from_one_tenant_to_another(lab):
    lab.apply(MOVE_A2, "--confirm", "300ms")
    wait_for_rollback(lab)
    assert lab.keys("a2") == NOTHING
    lab.restart()
    reboot(lab, lab, "a2")
    assert lab.keys("a2") == NOTHING
    assert "a2:mlx5_0" in lab.alarms("rollback_incomplete")[0]["message"]
    assert f"{lab.guid('a2'):016x}" not in (lab.state / "partitions.conf").read_text()

    lab.ibtenant("rollback")
    assert lab.keys("a2") == ACME
    lab.ibtenant("status")


def test_a_timer_does_not_make_a_tenants_host_a_server_again(lab):
    lab.apply({"storage.conf": section("service", "storage", pkey=0x100, hosts=["spare"]),
               **tenants(["a1", "a2", "stor1"], ["b1", "b2"])}, "--confirm", "300ms")
    wait_for_rollback(lab)
    assert lab.keys("stor1") == NOTHING


def test_a_rolled_back_move_returns_only_by_apply(lab):
    lab.apply(MOVE_A2)
    lab.ibtenant("rollback")
    lab.sweep()
    lab.ibtenant("status")
    lab.write({"storage.conf": (lab.policy / "storage.conf").read_text() + "# a comment\n"})
    lab.sweep()
    assert "after a rollback" in lab.alarms("policy_rejected")[0]["message"]
    lab.restart()
    assert lab.keys("a2") == ACME
    lab.apply()
    assert lab.keys("a2") == BANK

    lab.write(AS_AT_FIRST)
    lab.sweep()
    assert lab.keys("a2") == ACME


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
    wait_for_rollback(lab)
    assert lab.keys("a2") == NOTHING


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
