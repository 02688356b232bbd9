"""Files take effect only when someone asks."""

import os
import shutil

from harness import tenant, wait_for
from harness.changes import ACME, BANK, MOVE_A2, NOTHING
from harness.managers import start_standby


def flap(lab, card="spare:mlx5_0"):
    """Sweeps that nobody asked for."""
    for change, step in (lab.unlink, -1), (lab.relink, 1):
        ports = lab.status()["ports"]["total"]
        change(card)
        wait_for(lambda: (status := lab.status())["ports"]["total"] == ports + step
                 and status["phase"] == "idle", "a sweep")


def metrics(lab):
    return (lab.state / "metrics.prom").read_text()


def test_neither_a_flap_nor_a_restart_takes_up_an_edit(lab):
    lab.write(MOVE_A2)
    flap(lab)
    assert lab.keys("a2") == ACME
    lab.restart()
    assert lab.keys("a2") == ACME
    assert "not those in force" in lab.ibtenant("status").stdout
    wait_for(lambda: "ibtenant_unapplied 1\n" in metrics(lab), "the metric")

    lab.apply()
    assert lab.keys("a2") == BANK
    assert not lab.status()["unapplied"]
    wait_for(lambda: "ibtenant_unapplied 0\n" in metrics(lab), "the metric")


def test_a_folder_that_cannot_be_read_counts_as_unapplied(lab):
    shutil.rmtree(lab.policy)
    assert lab.ibtenant("status", "--json").json["unapplied"]


def test_sighup_takes_up_an_edit_in_its_senders_name(lab):
    lab.write(MOVE_A2)
    lab.signal()
    outcome, = wait_for(lambda: lab.records("outcome", host="a2", port="mlx5_1", gen=2), "the move")
    assert outcome["confirmed"] and lab.keys("a2") == BANK
    for record in lab.records("policy_accepted", gen=2) + lab.records("decision", gen=2):
        assert (record["actor"]["pid"], record["actor"]["uid"]) == (os.getpid(), os.getuid())


def test_sighup_never_deletes_a_tenant(lab):
    (lab.policy / "tenants.d").rename(lab.root / "aside")
    flap(lab)
    assert lab.alarms("policy_rejected") == []
    lab.sweep()
    assert (lab.keys("a1"), lab.keys("b1")) == (ACME, BANK)
    assert "only `ibtenant apply` deletes a tenant" in lab.alarms("policy_rejected")[0]["message"]

    (lab.root / "aside").rename(lab.policy / "tenants.d")
    lab.ibtenant("status")


def test_an_apply_that_deletes_most_tenants_needs_a_plan(lab):
    shutil.rmtree(lab.policy / "tenants.d")
    assert "--plan" in lab.apply(exit=1).stderr
    assert (lab.keys("a1"), lab.keys("b1")) == (ACME, BANK)
    lab.apply({}, "--plan", lab.ibtenant("plan", "--json").json["id"])
    assert lab.keys("a1") == lab.keys("b1") == NOTHING


def test_an_apply_that_deletes_small_tenants_needs_none(lab):
    small = {**tenant("x", 0x30, ["spare:mlx5_0"]), **tenant("y", 0x40, ["spare:mlx5_1"])}
    lab.apply(small)
    lab.apply(dict.fromkeys(small))
    assert lab.keys("spare") == NOTHING


def test_a_standby_takes_up_files_only_when_asked_too(lab):
    standby = start_standby(lab)
    standby.write(MOVE_A2)
    wait_for(lambda: "ibtenant_unapplied 1\n" in metrics(standby), "the standby to look")
    assert standby.status()["generation"] == 1
    standby.signal()
    accepted, = wait_for(lambda: standby.records("policy_accepted", gen=2), "the new policy")
    assert accepted["actor"]["pid"] == os.getpid()

    shutil.rmtree(standby.policy / "tenants.d")
    assert "--plan" in standby.apply(exit=1).stderr
    plan = standby.ibtenant("plan", "--json").json
    assert "no device was written" in standby.apply({}, "--plan", plan["id"], exit=1).stderr
    assert standby.status()["tenants"] == 0
