"""With a shared store, a paused, cut-off or second master cannot grant."""

import signal

from harness import wait_for
from harness.changes import BANK, MOVE_A2, NOTHING, key_writes, tenants
from harness.managers import cut_uplinks, lease, mend_uplinks, wait_until_master

ONE_KEY = {"pool.conf": 'leases { pkeys = "0x7000-0x7000" }\n'}
A2_FREE = tenants(["a1"], ["b1", "b2"])


def test_a_paused_master_gives_out_no_key_that_its_successor_has_given(team):
    main, standby = team
    main.apply({**A2_FREE, **ONE_KEY})
    with main.connect() as waiting:
        main.signal(signal.SIGSTOP)
        try:
            waiting.sendall(b'{"v": 1, "command": "lease_add", "name": "one", "hosts": "spare"}\n')
            wait_until_master(standby)
            key = lease(standby, "two", "a2")
        finally:
            with main.shim.capture() as packets:
                main.signal(signal.SIGCONT)
                reply = waiting.makefile().readline()
                master = team.wait_until_agreed()
    assert '"exit":0' not in reply.replace(" ", "") and key_writes(packets) == []
    assert (main.keys("spare"), main.keys("a2")) == (NOTHING, {key, 0x7fff})
    assert [one["name"] for one in master.request("lease_list")["result"]["leases"]] == ["two"]


def test_of_a_split_fabrics_two_masters_only_one_grants(team):
    main, standby = team
    main.apply({**A2_FREE, **ONE_KEY})
    cut_uplinks(main, "leaf2")
    main.sweep()
    wait_until_master(standby)
    wait_for(lambda: standby.alarms("no_epoch"), "the smaller side's alarm")
    key = lease(main, "one", "spare:mlx5_0")
    assert standby.request("lease_add", name="two", hosts="a2:mlx5_1")["exit"] == 1
    assert main.tables(host="mgmt2").keys("a2") == NOTHING
    mend_uplinks(main, "leaf2")
    master = team.wait_until_agreed()
    master.sweep()
    assert key in main.keys("spare:mlx5_0") and main.keys("a2") == NOTHING
    assert [one["name"] for one in master.request("lease_list")["result"]["leases"]] == ["one"]


def test_a_master_that_is_cut_off_from_the_store_grants_nothing(team):
    main, standby = team
    main.route.cut()
    # Before it has noticed, so that its write is on its way.
    said = main.apply(MOVE_A2, exit=1)
    assert "store" in said.stdout + said.stderr
    assert not main.keys("a2") & {0x8010, 0x8020}
    main.route.mend()
    wait_for(lambda: main.tables().ports("a2")[1].keys == BANK, "the grant")
    team.wait_until_agreed()
    assert standby.status()["digest"] == main.status()["digest"]


def test_a_second_master_with_another_sm_key_grants_nothing(make_team):
    main, second = team = make_team(start=False)
    main.start()
    second.start({**second.opensm_options, "sm_key": "0x5ec2e7"})
    wait_for(lambda: second.alarms("no_epoch") and main.alarms("second_master"), "the contest")
    with main.shim.capture() as packets:
        for manager in team:
            manager.ibtenant("lease", "add", "job", "spare", exit=1)
    assert key_writes(packets) == [] and main.keys("spare") == NOTHING
    second.stop()
    wait_for(lambda: not main.alarms("second_master"), "the end of the contest")
    assert lease(main, "job", "spare") in main.keys("spare")


def test_a_new_master_does_not_take_over_a_hold_on_its_own_port(team):
    main, standby = team
    for manager in standby, main:
        manager.stop()
    main.unlink("mgmt2")
    # As another master would have left it.
    for end in "a2:mlx5_0", main.edge("a2:mlx5_0"):
        main.write_table(end, sorted(BANK, reverse=True))
    main.start()
    wait_for(lambda: b"in_doubt" in b"".join(team.etcd.contents().values()), "the stored doubt")
    main.kill()
    main.relink("mgmt2")
    standby.start()
    assert standby.status()["frozen"] and main.keys("mgmt2") == {0xffff}
