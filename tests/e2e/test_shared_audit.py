"""The logs of two managers with a real etcd, after a failover and a fail-back."""

import datetime
import json
import shutil
import signal

import pytest

from harness import logs
from harness.changes import MOVE_A2
from harness.command import run_ibtenant
from harness.manager import wait_for
from harness.managers import lease
from harness.topology import tenant


def now():
    return datetime.datetime.now(datetime.timezone.utc).isoformat()


def guid_of(manager):
    return f"{manager.lab.topology.guid(manager.port):#018x}"


def wait_until_mirrored(host, manager):
    """Until `host` has a checkpoint that covers all that `manager` has recorded so far."""
    seq = json.loads(logs.lines(manager.state)[-1])["seq"]
    path = host.state / "audit.peers" / guid_of(manager)
    wait_for(lambda: path.exists() and max(
        json.loads(line)["seq"] for line in path.read_text().splitlines()) >= seq, "a checkpoint")


def ask(first, second, *args, **options):
    __tracebackhide__ = True
    return run_ibtenant("--state", first.state, *args, "--also", second.state, **options)


def made(report):
    return [(change["reason"], change["log"]) for change in report["timeline"]["listed"]
            if change["type"] == "policy_accepted" and change["reason"]]


def give_spare(manager, pkey):
    manager.apply(tenant("guest", pkey, ["spare"]), "--reason", f"key {pkey:#x}")


def fail_over_and_back(team, how):
    """Returns a time at which the standby was master, and had leased the spare host to a job."""
    main, standby = team
    give_spare(main, 0x31)
    main.apply({"tenants.d/guest.conf": None}, "--reason", "back")
    team.wait_until_agreed()
    main.kill() if how == "killed" else main.signal(signal.SIGSTOP)
    assert team.master([standby]) is standby
    lease(standby, "job", "spare")
    leased = now()
    standby.ibtenant("lease", "end", "job")
    standby.stop()
    main.start() if how == "killed" else main.signal(signal.SIGCONT)
    wait_for(lambda: len(main.records("epoch", own=True)) > 1, "the fail-back", timeout=60)
    standby.start()
    assert team.wait_until_agreed() is main
    return leased


@pytest.mark.parametrize("how", ["killed", "paused"])
def test_a_failover_and_a_fail_back_are_one_history(team, how):
    main, standby = team
    leased = fail_over_and_back(team, how)
    give_spare(main, 0x32)
    team.wait_until_agreed()
    for manager in team:
        wait_until_mirrored(main, manager)

    assert not main.records("doubt") and not standby.records("doubt")
    report = ask(main, standby, "audit", "report", "--json", exit=None).json
    assert [reason for reason in report["verdict"]["reasons"] if reason["finding"]] == []
    assert made(report) == [("key 0x31", 0), ("back", 0), ("key 0x32", 0)]
    listed = report["timeline"]["listed"]
    assert [change["log"] for change in listed if change["type"] == "epoch"] == [0, 1, 0]
    assert len({(change["log"], change["seq"], change["type"]) for change in listed}) == len(listed)
    holders = ask(standby, main, "audit", "holders", "spare", "--json").json["holders"]
    assert [row["kind"] for row in holders] == ["free", "tenant", "free", "lease", "free", "tenant"]

    question = "why", "spare:mlx5_0", "spare:mlx5_1", "--at", leased
    assert ask(main, standby, *question).stdout.startswith("yes")
    alone = run_ibtenant("--state", main.state, *question, exit=2)
    assert f"the log of the subnet manager {guid_of(standby)}" in alone.stderr
    assert ask(main, standby, "audit", "verify", "--json").json["outside_checkpoint"]


def test_a_cut_log_is_noticed_from_the_other_host(team):
    main, standby = team
    wait_until_mirrored(main, standby)
    early = logs.checkpoints(standby.state)[-1]
    give_spare(main, 0x31)
    team.wait_until_agreed()
    wait_until_mirrored(main, standby)
    standby.stop()
    logs.cut_back(standby.state, early)
    shutil.rmtree(standby.state / "audit.peers")

    run_ibtenant("--state", standby.state, "audit", "verify")
    found = ask(main, standby, "audit", "verify", "--json", exit=1).json["logs"]
    assert [[finding["kind"] for finding in log["findings"]] for log in found] == [[], ["cut_tail"]]


def test_the_list_of_generations_is_the_same_with_a_lease_and_after_a_wipe(team):
    main, _ = team

    def listed():
        rows = main.ibtenant("rollback", "--list", "--json").json["generations"]
        return [(row["generation"], row["files"], row["restored"]) for row in rows]

    first = main.status()["generation"]
    main.apply(MOVE_A2)
    main.ibtenant("lease", "add", "job", "spare")
    main.ibtenant("rollback", "--to", first)
    wait_for((main.state / "history" / f"{first + 3}.json").exists, "the store's history")
    before = listed()
    assert before[0] == (first + 3, sorted(MOVE_A2), first)

    # The new history begins with a generation that changed no file.
    main.ibtenant("pull")
    main.ibtenant("lease", "end", "job")
    team.etcd.etcdctl("del", "--prefix", "/")
    wait_for(lambda: main.alarms("store_restored"), "the alarm")
    main.ibtenant("apply")
    wait_for((main.state / "history" / f"{first + 4}.json").exists, "the new history")
    assert listed() == before


def test_a_new_master_rolls_back_to_a_generation_that_it_had_missed(team):
    main, standby = team
    standby.stop()
    give_spare(main, 0x31)
    missed = main.status()["generation"]
    give_spare(main, 0x32)
    standby.start()
    team.wait_until_agreed()
    wait_for((standby.state / "history" / f"{missed}.json").exists, "the store's history")
    main.kill()
    assert team.master() is standby and not standby.records("policy_accepted", gen=missed)

    listed = standby.ibtenant("rollback", "--list", "--json").json["generations"]
    assert [(row["reason"], row["files"]) for row in listed[:2]] == [
        (reason, ["tenants.d/guest.conf"]) for reason in ("key 0x32", "key 0x31")]
    standby.ibtenant("rollback", "--to", missed)
    assert 0x8031 in main.tables().keys("spare")
