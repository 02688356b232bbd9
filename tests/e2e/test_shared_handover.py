"""The list of managers, its alarms, and `handover`."""

import re
import signal

from harness import ROOT, run, section, wait_for
from harness.changes import BANK, MOVE_A2
from harness.store_driver import Driver


def roles(manager):
    return {listed["name"].split(":")[0]: listed["role"] if listed["alive"] else "gone"
            for listed in manager.status()["managers"]}


def priority_of(lab, manager):
    lid = lab.tables()[manager.port].lid
    return int(re.search(r"priority (\d+)", lab.exec("sminfo", lid).stdout)[1])


def all_keys(lab):
    return {port.name: (port.table, port.peer.table) for port in lab.tables().cards}


def test_handover_and_back_change_no_table(make_team, make_etcd):
    team = make_team(3, make_etcd(1), opensm_options={"sm_priority": 15})
    main, standby, third = team
    main.ibtenant("lease", "add", "job", "spare")
    wait_for(lambda: roles(main).get("mgmt3") == "standby", "the list")
    before = all_keys(main)

    result = main.ibtenant("handover", "mgmt3", "--reason", "new kernel", "--json").json
    assert (result["changed"], result["epoch"], result["generation"]) == (True, 2, 2)
    assert roles(third) == {"mgmt1": "standby", "mgmt2": "standby", "mgmt3": "master"}
    assert [priority_of(main, manager) for manager in team] == [14, 14, 15]
    record, = main.records("handover")
    assert (record["to"], record["reason"]) == (result["to"], "new kernel")

    # Neither a new reading of opensm.conf nor the old master's restart takes the fabric back.
    third.sweep()
    main.restart()
    third.sweep()
    assert team.wait_until_agreed() is third and third.status()["store"]["epoch"] == 2

    assert "mgmt1:mlx5_0 is master now" in main.ibtenant("handover").stdout
    assert "is master already" in standby.ibtenant("handover", "mgmt1").stdout
    assert main.status()["store"]["epoch"] == 3 and all_keys(main) == before
    assert [manager.ibtenant("status").returncode for manager in team] == [0, 0, 0]
    standby.apply(MOVE_A2)
    assert main.keys("a2") == BANK


def test_the_chosen_manager_takes_over_again_after_its_death(make_team, make_etcd):
    team = make_team(etcd=make_etcd(1))
    main, standby = team
    wait_for(lambda: roles(main).get("mgmt2") == "standby", "the list")
    main.ibtenant("handover")
    standby.kill()
    wait_for(lambda: main.status()["role"] == "master", "the takeover")
    standby.start()
    wait_for(lambda: roles(main) == {"mgmt1": "standby", "mgmt2": "master"}, "the fail-back")


def test_a_standby_that_is_not_fit_is_refused(make_team, make_etcd):
    main, standby = make_team(etcd=make_etcd(1))

    def refusal(*words):
        result = main.ibtenant("handover", *words, "--json", exit=1)
        return result.json.get("error"), result.stderr

    wait_for(lambda: roles(main).get("mgmt2") == "standby", "the list")
    code, message = refusal("a1")
    assert code == "no_standby" and 'no manager of the shared store is on "a1"' in message
    standby.signal(signal.SIGSTOP)
    assert "the handover is called off" in refusal("--timeout", "1s")[1]
    wait_for(lambda: roles(main)["mgmt2"] == "gone", "the standby to be missed")
    assert "has stopped" in refusal("mgmt2")[1]
    standby.signal(signal.SIGCONT)
    wait_for(lambda: roles(main)["mgmt2"] == "standby", "the standby")

    main.ibtenant("isolate", "mgmt2")
    assert "is isolated" in refusal("mgmt2")[1]
    main.apply({"management.conf": section("management", hosts=["mgmt1"])})
    main.ibtenant("release", "mgmt2")
    assert "outside management" in refusal("mgmt2")[1]
    main.route.cut(refuse=True)
    wait_for(lambda: main.alarms("store_unavailable"), "the alarm")
    assert refusal("mgmt2")[0] == "no_store"
    assert main.status()["role"] == "master" and main.status()["store"]["epoch"] == 1


def metrics_of(manager):
    path = manager.state / "metrics.prom"
    return path.read_text() if path.exists() else ""


def test_a_manager_that_is_gone_is_an_alarm_until_it_is_waived(make_team, make_etcd):
    team = make_team(3, make_etcd(1))
    main, standby, third = team
    wait_for(lambda: list(roles(standby).values()).count("standby") == 2, "the list")
    status = standby.ibtenant("status", "--json").json
    assert {key: status["store"][key] for key in ("reachable", "problem", "epoch", "committed")} \
        == {"reachable": True, "problem": None, "epoch": 1, "committed": True}
    assert [(listed["role"], listed["lag"], listed["self"]) for listed in status["managers"]] \
        == [("master", 0, False), ("standby", 0, True), ("standby", 0, False)]

    third.kill()
    main.apply(MOVE_A2)
    for manager in main, standby:
        alarm, = wait_for(lambda manager=manager: manager.alarms("manager_gone"), "the alarm")
        assert alarm["subject"] == "mgmt3:mlx5_0" and "waive mgmt3:mlx5_0 " in alarm["fix"]
    assert "the master has" not in standby.ibtenant("status", exit=1).stdout
    assert re.search(r"mgmt3:mlx5_0 +\S+ +gone +1 +1\n", main.ibtenant("status", exit=1).stdout)
    label = f'{{manager="{main.guid("mgmt3"):#018x}"}}'
    wait_for(lambda: f"ibtenant_manager_alive{label} 0\n" in metrics_of(main), "the metrics")
    assert f"ibtenant_manager_lag{label} 1\n" in metrics_of(main)
    run("promtool", "check", "metrics", input=metrics_of(main).encode())
    used = "".join(path.read_text() for path in (ROOT / "examples/monitoring").iterdir())
    assert set(re.findall(r"ibtenant_(?:store|manager)_\w+", used)) \
        <= set(re.findall(r"^# TYPE (\w+)", metrics_of(main), re.M))

    assert "none of these" in main.ibtenant("waive", "mgmt2", "--reason", "alive", exit=1).stderr
    standby.ibtenant("waive", "mgmt3", "--reason", "retired")
    assert main.records("waive_manager", managers=["mgmt3:mlx5_0"], reason="retired")
    wait_for(lambda: list(roles(main)) == list(roles(standby)) == ["mgmt1", "mgmt2"], "the list")
    main.ibtenant("status")
    standby.ibtenant("status")


def test_a_standby_that_does_not_follow_is_an_alarm_and_cannot_take_over(make_team, make_etcd):
    team = make_team(1, make_etcd(1))
    main, = team
    assert "no other manager" in main.ibtenant("handover", exit=1).stderr
    stuck = Driver(main.root / "stuck", team.etcd.options())
    try:
        said = {"role": "standby", "history": main.status()["store"]["history"], "generation": 1}
        main.apply(MOVE_A2)
        stuck.announce(main.guid("mgmt2"), sequence=1, **said)
        alarm, = wait_for(lambda: main.alarms("manager_behind"), "the alarm")
        assert alarm["subject"] == "mgmt2:mlx5_0" and main.status()["managers"][1]["lag"] == 1
        assert "is behind" in main.ibtenant("handover", exit=1).stderr
        stuck.announce(main.guid("mgmt2"), sequence=1000, **said)
        wait_for(lambda: not main.alarms("manager_behind"), "the alarm to end")
    finally:
        stuck.stop()
