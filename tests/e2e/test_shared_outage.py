"""A shared store that is absent, hung, wiped, restored, or another fabric's."""

import pytest

from harness import base_policy, star, tenant, wait_for
from harness.changes import ACME, BANK, MOVE_A2, NOTHING, key_writes
from harness.managers import lease, reboot

from e2e.test_shared import assert_untroubled


def lose_store(manager):
    manager.route.cut(refuse=True)
    return wait_for(lambda: manager.alarms("store_unavailable"), "the store's alarm")[0]


def cold_boot(lab, manager, host):
    """ibsim never resets a table, as a real card does."""
    for card in lab.topology.select(host):
        lab.write_table(card.name, [0x7fff])
    reboot(lab, manager, host)


def names(manager):
    """Those of the leases, and of the isolated hosts."""
    return ([one["name"] for one in manager.request("lease_list")["result"]["leases"]],
            [one["name"] for one in manager.status()["isolated"]])


@pytest.mark.threads
def test_in_an_outage_hosts_run_and_reboot_and_revocations_go_on_and_are_merged(team):
    main, standby = team
    key = lease(main, "job", "spare")
    before = main.tables().snapshot()
    team.etcd.kill()
    for manager in team:
        wait_for(lambda: "127.0.0.1" in str(manager.alarms("store_unavailable")), "the alarm")
    main.sweep()
    assert main.tables().snapshot() == before
    cold_boot(main, main, "spare")
    assert key in main.keys("spare")

    main.ibtenant("isolate", "b2", exit=1)
    main.ibtenant("lease", "end", "job", exit=1)
    assert main.keys("b2") == main.keys("spare") == NOTHING
    for manager in team:
        assert "store" in manager.ibtenant("lease", "add", "next", "spare", exit=1).stderr
    assert "store" in main.ibtenant("release", "b2", exit=1).stderr
    assert main.keys("b2") == main.keys("spare") == NOTHING

    team.etcd.start()
    wait_for(lambda: names(standby) == ([], ["b2"]), "the standby to learn of them")
    assert lease(standby, "next", "spare") in main.keys("spare")
    assert_untroubled(main)


def test_another_master_merges_what_was_revoked_in_an_outage(team):
    main, standby = team
    lease(main, "job", "spare")
    lose_store(main)
    main.ibtenant("isolate", "b2", exit=1)
    main.ibtenant("lease", "end", "job", exit=1)
    main.kill()
    team.master().sweep()
    assert main.keys("b2") == main.keys("spare") == NOTHING
    standby.ibtenant("isolate", "a1")

    main.route.mend()
    standby.opensm_options["sm_priority"] = 5
    standby.restart()
    main.start()
    wait_for(lambda: names(standby) == names(main) == ([], ["a1", "b2"]), "the merge")
    assert team.master() is standby
    cold_boot(main, standby, "b2")
    assert main.keys("a1") == main.keys("b2") == main.keys("spare") == NOTHING


def test_a_master_that_took_over_in_an_outage_keeps_tables_and_gives_a_booting_host_no_key(team):
    main, standby = team
    lease(main, "job", "spare")
    team.wait_until_agreed()
    before = main.tables().snapshot()
    lose_store(standby)
    main.kill()
    team.master().sweep()
    assert main.tables().snapshot() == before
    cold_boot(main, standby, "a1")
    assert main.keys("a1") == NOTHING
    standby.route.mend()
    wait_for(lambda: not standby.alarms("store_unavailable") and all(
        port.keys == port.peer.keys == ACME for port in main.tables().ports("a1")), "a1's keys")
    assert_untroubled(standby)


def test_what_a_standby_has_revoked_in_an_outage_goes_to_the_devices_when_it_takes_over(team):
    main, standby = team
    lease(main, "job", "spare")
    team.wait_until_agreed()
    lose_store(standby)
    standby.ibtenant("lease", "end", "job", exit=1)
    standby.ibtenant("isolate", "b2", exit=1)
    main.kill()
    team.master()
    assert main.keys("spare") == main.keys("b2") == NOTHING
    assert main.keys("b1") == BANK and not standby.records("doubt")


def test_an_uncommitted_policy_does_not_make_a_stuck_holder_a_member(team):
    main, _ = team
    with main.shim.fault("drop", "Set", "PKeyTable", target="b2:mlx5_0"):
        main.write({"tenants.d/bank.conf": None, **tenant("carol", 0x20, ["spare"])})
        main.ibtenant("apply", exit=1)
        lose_store(main)
        main.write(tenant("carol", 0x20, ["spare", "b2"]))
        assert "store" in main.ibtenant("apply", exit=1).stderr
        assert main.keys("spare") == NOTHING
        main.route.mend()
        wait_for(lambda: all(0x8020 in port.keys for port in main.tables().ports("spare")),
                 "the grant that follows the commit")


def test_a_hung_store_holds_up_no_sweep(make_team):
    main, = team = make_team(1)
    team.etcd.pause()
    # The store answers nothing for as long as this block lasts, and a write is on its way.
    with main.connect() as waiting:
        waiting.sendall(b'{"v": 1, "command": "isolate", "hosts": "b2"}\n')
        wait_for(lambda: main.tables().ports("b2")[0].keys == NOTHING, "the revocation")
        cold_boot(main, main, "a1")
        assert main.keys("a1") == ACME and main.tables()["a1:mlx5_0"].state == "Active"
    team.etcd.resume()
    wait_for(lambda: b"b2" in b"".join(team.etcd.contents().values()), "the write")


@pytest.mark.parametrize("fault", ["wiped", "restored"])
def test_a_store_that_went_back_is_noticed_and_grants_nothing_until_apply(team, fault):
    main, standby = team
    lease(main, "old", "spare")
    snapshot = team.etcd.snapshot()
    main.ibtenant("lease", "end", "old")
    main.apply(MOVE_A2)
    team.wait_until_agreed()
    before = main.tables().snapshot()
    with main.shim.capture() as packets:
        team.etcd.wipe() if fault == "wiped" else team.etcd.restore(snapshot)
        for manager in team:
            wait_for(lambda: manager.alarms("store_restored"), f"the alarm on {manager.name}")
        latest = main.status()["generation"]
        wait_for(lambda: [listed["generation"] for listed in standby.status()["managers"]]
                 == [latest, latest], "the managers' own generations, and not the store's")
        assert "store" in main.ibtenant("lease", "add", "new", "spare", exit=1).stderr
        main.restart()
        master = team.master()
        assert master.alarms("store_restored") and names(master) == ([], [])
    assert key_writes(packets) == [] and main.tables().snapshot() == before

    master.apply(MOVE_A2)
    for manager in team:
        wait_for(lambda: not manager.alarms("store_restored"), f"{manager.name} to follow")
    assert main.tables().snapshot() == before and main.keys("a2") == BANK
    assert lease(standby, "new", "spare") in main.keys("spare")


def test_another_fabrics_data_is_neither_followed_nor_overwritten(make_team, make_lab):
    main, = team = make_team(1)
    lease(main, "job", "spare")
    main.stop()
    fabric = star("x1", "x2")
    for node in fabric.nodes.values():
        node.guid += 1 << 20
    other = make_lab(fabric, {**base_policy(fabric), **tenant("x", 0x30, ["x1", "x2"])})
    before, contents = other.tables().snapshot(), team.etcd.contents()
    other.restart(plugin_options=team.etcd.options())
    alarm, = wait_for(lambda: other.alarms("store_unavailable"), "the alarm")
    assert "another fabric" in alarm["message"] and "osmtenant.store" in alarm["fix"]
    other.apply(exit=1)
    assert other.tables().snapshot() == before and names(other) == ([], [])
    assert contents.items() <= team.etcd.contents().items()

    other.restart(plugin_options={**team.etcd.options(), "store_prefix": "/second/"})
    other.ibtenant("isolate", "x2")
    main.start()
    assert names(main) == (["job"], []) and team.etcd.contents("/second/")
