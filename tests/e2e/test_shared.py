"""Managers that share a store: following, takeovers, and requests on a standby's host."""

import os
import shutil

import pytest

from harness import tenant, wait_for
from harness.changes import ACME, BANK, MOVE_A2, NOTHING, key_writes, tenants
from harness.failovers import changes_in_failovers, lease_every_host, pool
from harness.managers import lease, reboot

from e2e.test_access import COLLEAGUE, GROUPS, READERS, SCHEDULERS, USER, as_user, assert_denied
from e2e.test_restore import remove_state


def assert_untroubled(manager):
    """Only the loss of another manager may be an alarm."""
    __tracebackhide__ = True
    status = manager.status()
    assert not status["frozen"] and not status["ports"]["held"]
    assert not [alarm for alarm in status["alarms"] if alarm["severity"] == "alarm"
                and not alarm["kind"].startswith(("standby_", "manager_"))]


def test_a_takeover_changes_no_table_and_keeps_leases_a_timer_and_an_isolated_host(make_team):
    main, standby, third = team = make_team(3, plugin_options={"reload": "apply"})
    key = lease(main, "job", "spare")
    main.ibtenant("isolate", "b2")
    main.apply(MOVE_A2, "--confirm", "1h")
    before, status = main.tables().snapshot(), main.status()
    with main.shim.capture() as packets:
        main.kill()
        assert team.wait_until_agreed() is standby
        standby.sweep()
    assert key_writes(packets) == [] and main.tables().snapshot() == before
    for member in "generation", "digest", "confirm_by", "leases", "isolated":
        assert standby.status()[member] == third.status()[member] == status[member]
    assert_untroubled(standby)
    assert standby.records("epoch")[-1]["epoch"] > main.records("epoch")[-1]["epoch"]

    # With no `apply`, although its own files are the old ones.
    reboot(main, standby, "spare")
    assert key in main.keys("spare")
    third.ibtenant("rollback")
    third.ibtenant("lease", "end", "job")
    assert (main.keys("a2"), main.keys("b2"), main.keys("spare")) == (ACME, NOTHING, NOTHING)


def test_a_timer_runs_out_on_the_next_master(team):
    main, standby = team
    main.apply(tenant("new", 0x30, ["spare"]), "--confirm", "2s")
    main.kill()
    wait_for(lambda: team.master().status()["confirm_by"] is None, "the timer")
    wait_for(lambda: main.tables().ports("spare")[1].keys == NOTHING, "the way back")
    assert_untroubled(standby)


def test_a_standbys_safety_net_is_current(team):
    main, standby = team
    key = lease(main, "job", "spare")
    main.apply(MOVE_A2, "--reason", "ticket 7")
    wait_for(lambda: "ticket 7" in str(standby.records("policy_accepted", followed=True)),
             "the standby to follow")
    standby.stop()
    main.kill()
    main.write_table("a2:mlx5_0", [0x7fff])
    standby.start(plugin=False)
    assert main.keys("a2") == BANK and key in main.keys("spare")


def test_after_a_power_cut_any_manager_brings_back_what_exited_0(team):
    main, standby = team
    standby.route.cut(refuse=True)
    key = lease(main, "job", "spare")
    main.apply(MOVE_A2)
    for each in main, standby, team.etcd:
        each.kill()
    for host in "a1", "a2", "spare":
        for card in main.topology.select(host):
            main.write_table(card.name, [0x7fff])
        main.unlink(host)
        main.relink(host)
    team.etcd.start()
    standby.route.mend()
    standby.start()
    assert (main.keys("a1"), main.keys("a2")) == (ACME, BANK) and key in main.keys("spare")
    assert_untroubled(standby)


def test_a_restored_or_an_empty_state_folder_catches_up(make_team):
    main, = make_team(1)
    lease(main, "old", "spare")
    main.stop()
    backup = shutil.copytree(main.state, main.root / "backup",
                             ignore=shutil.ignore_patterns("lab", "control.sock"))
    main.start()
    main.ibtenant("lease", "end", "old")
    main.apply(tenants(["a1"], ["a2", "b1"]))
    key = lease(main, "new", "b2")
    before, generation = main.tables().snapshot(), main.status()["generation"]
    main.write(tenants(["a1", "a2"], ["b1", "b2"]))
    for restored in True, False:
        main.stop()
        remove_state(main)
        if restored:
            shutil.copytree(backup, main.state, dirs_exist_ok=True)
        with main.shim.capture() as packets:
            main.start()
        assert key_writes(packets) == [] and main.tables().snapshot() == before
        assert main.status()["generation"] == generation
        assert_untroubled(main)
        reboot(main, main, "b2")
        assert key in main.keys("b2")


@pytest.mark.threads
def test_the_master_carries_out_what_a_standby_is_asked(team):
    main, standby = team
    added = standby.ibtenant("lease", "add", "job", "spare", "--json").json["lease"]
    assert int(added["pkey"], 0) | 0x8000 in main.keys("spare")
    assert "job" in standby.ibtenant("lease", "list").stdout
    assert "job" in standby.ibtenant("lease", "add", "other", "spare", exit=1).stderr
    standby.ibtenant("lease", "end", "job")
    assert main.keys("spare") == NOTHING

    standby.ibtenant("isolate", "a1", "--reason", "incident 9")
    assert main.keys("a1") == NOTHING and main.records("isolate", reason="incident 9")
    standby.ibtenant("release", "a1")
    assert main.keys("a1") == ACME

    main.apply(MOVE_A2, "--confirm", "1h")
    standby.ibtenant("confirm")
    assert main.status()["confirm_by"] is None and main.keys("a2") == BANK
    standby.ibtenant("rollback")
    assert main.keys("a2") == ACME
    assert [record["action"] for record in main.records("lease")] == ["add", "end"]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can take another user's ids")
def test_permissions_and_owners_hold_on_a_standbys_host_and_after_a_takeover(make_team):
    main, standby = team = make_team(plugin_options=GROUPS)
    assert_denied(standby, [READERS], "lease", "add", "job", "spare", hint="osmtenant.lease_group")
    assert_denied(standby, [SCHEDULERS], "isolate", "a1", hint="osmtenant.admin_group")
    as_user(standby, [SCHEDULERS], "lease", "add", "job", "spare")
    assert main.records("lease")[0]["actor"]["uid"] == USER
    assert_denied(standby, [SCHEDULERS], "lease", "end", "job", user=COLLEAGUE, hint=f"uid {USER}")
    main.kill()
    team.master()
    assert_denied(standby, [SCHEDULERS], "lease", "end", "job", user=COLLEAGUE, hint=f"uid {USER}")
    assert main.keys("spare") != NOTHING
    as_user(standby, [SCHEDULERS], "lease", "end", "job")
    assert (main.keys("spare"), main.keys("a1")) == (NOTHING, ACME)


def test_failovers_with_a_lease_on_every_host_change_no_table(make_team):
    fabric, policy = pool(30)
    team = make_team(topology=fabric, policy=policy)
    lease_every_host(team)
    assert not any(changes_in_failovers(team, 3).values())
