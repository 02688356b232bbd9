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

    for words, exit in [(("show", "host", "a2"), 0), (("show", "tenant", "acme"), 0),
                        (("show", "port", "a2:mlx5_0"), 0), (("why", "a2", "a1"), 1)]:
        said = lab.ibtenant(*words, exit=exit).stdout
        assert "Held: a2:mlx5_" in said and "not confirmed in time" in said
        assert "'ibtenant rollback'" in said and (exit or "assigned,held" in said)
    host = lab.ibtenant("show", "host", "a2", "--json").json
    assert (host["held"], [port["hold"] for port in host["ports"]]) == (2, ["rolled_back"] * 2)
    assert lab.ibtenant("why", "a2", "a1", "--json", exit=1).json["to"]["holds"] == []

    lab.ibtenant("rollback")
    assert lab.keys("a2") == ACME
    assert "held" not in lab.ibtenant("show", "host", "a2").stdout.lower()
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


def test_plans_tell_of_replaced_hardware_and_of_going_back_before_it(lab):
    for card in "a2:mlx5_0", "a2:mlx5_1", "b2:mlx5_0":
        lab.swap_card(card)
        lab.sweep()
    lab.ibtenant("isolate", "b2", "--repair")
    lab.ibtenant("enroll", "--update", "--accept-swap", "a2,b2")
    said = lab.ibtenant("apply").stdout
    assert "acme  replaces the cards of a2 (2 ports): +0x8010" in said
    assert "drops the replaced cards of a2 (2 ports): -0x8010" in said
    assert not any(word in said for word in ("gains", "loses", "the move", "the inventory")), said

    lab.console('Replace "leaf2" 0xbeef00')
    lab.sweep()
    lab.ibtenant("enroll", "--update", "--accept-swap", "leaf2")
    lab.apply()
    plan = lab.ibtenant("rollback", "--to", "1", "--dry-run", "--json").json
    cards, switch = plan["warnings"][:2]
    assert cards.startswith("a2,b2:mlx5_0: the cards that are there now leave the inventory")
    assert switch.startswith("leaf2: the switch that is there now leaves the inventory")
