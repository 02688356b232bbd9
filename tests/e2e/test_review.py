"""Reviewed plans beside leases, reboots and holds, and the return to any generation."""

import os
import re

import pytest

from e2e.test_access import ADMINS, GROUPS, READERS, as_user, assert_denied
from harness import section, tenant, wait_for
from harness.changes import ACME, AS_AT_FIRST, BANK, MOVE_A2, NOTHING, tenants
from harness.managers import fail_over, lease, start_standby


def plan_id(manager):
    return manager.request("plan")["result"]["id"]


def test_a_plan_is_stale_only_if_its_effect_differs(lab):
    lab.write(MOVE_A2)
    reviewed, files = plan_id(lab), lab.status()["files_digest"]
    lease(lab, "job", "spare")
    assert plan_id(lab) == reviewed
    assert lab.status()["files_digest"] == files != lab.status()["digest"]
    assert f"(files {files[:12]})" in lab.ibtenant("status").stdout
    lab.request("lease_end", name="job")
    lease(lab, "brief", "spare", duration=1000)
    wait_for(lambda: not lab.status()["leases"], "the lease to expire")
    lab.unlink("a2")
    lab.write(AS_AT_FIRST)
    lab.sweep()
    lab.write(MOVE_A2)
    text = lab.ibtenant("apply", "--plan", reviewed).stdout
    assert text.startswith("Warnings:\n  a2: absent from the fabric")
    assert "bank  gains a2 (2 ports) from acme" in text and "mlx5" not in text

    lab.write({"leases.conf": section("leases", uses=["storage"])})
    reviewed = plan_id(lab)
    key = lease(lab, "job", "spare")
    assert "is stale" in lab.apply({}, "--plan", reviewed, exit=1).stderr
    assert lab.keys("spare") == {key} | NOTHING
    assert "spare:mlx5_0 at leaf1/6: keys +0x0100" in lab.ibtenant(
        "apply", "--plan", plan_id(lab), "--ports").stdout


def test_isolation_shows_in_a_plan_and_outlasts_a_rollback(lab):
    lab.write(MOVE_A2)
    reviewed = plan_id(lab)
    lab.request("isolate", hosts="b2")
    assert plan_id(lab) == reviewed
    lab.request("isolate", hosts="a2")
    assert "is stale" in lab.apply({}, "--plan", reviewed, exit=1).stderr
    while_isolated = lab.request("plan")["result"]
    assert (while_isolated["ports"], while_isolated["warnings"]) == ([], [
        "a2: isolated, so the move from acme to bank takes effect only at `ibtenant release`"])
    lab.request("release", hosts="a2")
    assert "is stale" in lab.apply({}, "--plan", while_isolated["id"], exit=1).stderr
    lab.apply({}, "--plan", reviewed)
    assert lab.request("plan")["result"]["warnings"] == []

    lab.request("release", hosts="b2")
    lab.request("isolate", hosts="a2")
    assert "move from bank to acme" in lab.ibtenant("rollback", "--to", "2").stdout
    assert (lab.keys("a2"), lab.keys("b2")) == (NOTHING, BANK)
    lab.request("release", hosts="a2")
    assert lab.keys("a2") == ACME


def test_a_plan_outlives_the_lease_of_a_host_that_keeps_its_services(lab):
    lab.apply({"leases.conf": section("leases", hosts=["spare"], uses=["storage"])})
    lab.write(MOVE_A2)
    reviewed = plan_id(lab)
    key = lease(lab, "job", "spare")
    lab.apply({}, "--plan", reviewed)
    lab.ibtenant("rollback", "--to", "2")
    assert (lab.keys("a2"), lab.keys("spare")) == (ACME, {key, 0x0100} | NOTHING)
    lab.request("lease_end", name="job")
    assert "on spare (2 ports): -0x0100 (storage)" in lab.ibtenant("rollback", "--to", "1").stdout
    assert lab.keys("spare") == NOTHING


def test_after_a_takeover_a_plan_covers_the_ports_in_doubt(lab):
    standby = start_standby(lab)
    lease(lab, "job", "spare")
    assert standby.status()["files_digest"] == lab.status()["files_digest"]
    lab.request("lease_end", name="job")
    lab.unlink("a2")
    fail_over(lab, standby)
    reviewed = plan_id(standby)
    assert "acme  gains a2 (2 ports)" in standby.ibtenant("plan").stdout
    lab.relink("a2")
    standby.sweep()
    assert "ports are held" in standby.ibtenant("rollback", "--to", "1", exit=1).stderr
    assert lab.keys("a2") == NOTHING
    standby.apply({}, "--plan", reviewed)
    assert lab.keys("a2") == ACME


def test_rollback_to_any_generation(lab):
    lab.apply(MOVE_A2, "--reason", "ticket 7")
    lease(lab, "old", "spare")
    lab.request("lease_end", name="old")
    lab.apply(tenants(["a1"], ["b1"]))
    lab.restart()
    key = lease(lab, "new", "spare")
    listed = lab.ibtenant("rollback", "--list").stdout
    assert re.findall(r"^\d+", listed, re.M) == ["5", "2", "1"] and "ticket 7" in listed

    before = lab.tables().snapshot()
    for wrong, cause, code in ("66", "no such generation", 1), ("3x", "whole number", 2), \
            ("0", "whole number", 2), ("", "whole number", 2):
        errors = lab.ibtenant("rollback", "--to", wrong, exit=code).stderr
        assert cause in errors and "generations 1 to 6" in errors
    assert "bank  gains a2,b2 (4 ports)" in lab.ibtenant("rollback", "--dry-run").stdout
    preview = lab.ibtenant("rollback", "--to", "3", "--dry-run").stdout
    assert "bank  gains a2,b2 (4 ports)" in preview
    assert "is stale" in lab.ibtenant("rollback", "--to", "1", "--plan", "0" * 12, exit=1).stderr
    assert lab.tables().snapshot() == before and lab.status()["generation"] == 6

    done = lab.ibtenant(*re.search(r"ibtenant (rollback .*)", preview)[1].split()).stdout
    assert done.endswith("To undo this: ibtenant rollback --to 6\n")
    assert (lab.keys("a2"), lab.keys("spare")) == (BANK, {key} | NOTHING)
    assert [lease["name"] for lease in lab.request("lease_list")["result"]["leases"]] == ["new"]
    assert lab.records("rollback", gen=7)[0]["restored"] == 3
    assert "nothing to change" in lab.ibtenant("rollback", "--to", "2").stdout
    assert lab.ibtenant("rollback", "--to", "1", "--json").json["restored"]["generation"] == 1
    lab.sweep()
    assert (lab.keys("a2"), lab.keys("b2")) == (ACME, BANK)
    newest = lab.ibtenant("rollback", "--list", "--json").json["generations"][0]
    assert (newest["generation"], newest["restored"]) == (8, 1)
    assert lab.ibtenant("audit", "policy", "--generation", "2", "--out", lab.root / "two",
                        "--json").json["generation"] == 2


def test_rollback_to_has_the_guards_of_apply_and_ends_a_trial(lab):
    lab.apply(MOVE_A2, "--confirm", "1h")
    assert "timer runs on" in lab.ibtenant("rollback", "--to", "2").stderr
    assert "stops its timer" in lab.ibtenant("rollback", "--to", "1", "--dry-run").stderr
    assert lab.ibtenant("rollback", "--to", "1", "--json").json["confirm_by"] is None
    lab.apply(MOVE_A2, "--confirm", "1ms")
    wait_for(lambda: lab.alarms("rollback_incomplete"), "the timer")
    lab.ibtenant("rollback", "--to", "1")
    assert lab.keys("a2") == ACME and not lab.alarms("rollback_incomplete")

    both = lab.apply(tenants(["a1", "a2", "spare"], ["b1", "b2"])).json["generation"]
    lab.write({**tenant("corp", 0x30, ["a1", "a2"]), **tenant("dept", 0x40, ["b1", "b2"]),
               "tenants.d/acme.conf": None, "tenants.d/bank.conf": None})
    lab.apply({}, "--plan", plan_id(lab))
    assert "delete several tenants" in lab.ibtenant("rollback", "--to", "1", exit=1).stderr
    lease(lab, "job", "spare")
    assert "today's fabric and leases" in lab.ibtenant("rollback", "--to", both, exit=1).stderr
    assert lab.keys("a2") == {0x8030} | NOTHING


def test_rollback_to_takes_only_records_that_this_manager_signed(lab):
    lab.apply(MOVE_A2)
    lab.restart()
    lab.ibtenant("audit", "rotate-key")
    assert "acme  gains a2" in lab.ibtenant("rollback", "--to", "1", "--dry-run").stdout
    # Without the record of the rotation, the first key is a stranger's.
    (lab.state / "audit.rotations").unlink()
    assert "signed by another key" in lab.ibtenant("rollback", "--to", "1", exit=1).stderr
    assert lab.keys("a2") == BANK


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can take another user's ids")
def test_rollback_to_across_the_logs_files(make_lab):
    lab = make_lab(plugin_options={**GROUPS, "audit_rotate": 4096})
    large = {"notes.conf": "# A policy may be larger than a request.\n" * 8000}
    for files in {**MOVE_A2, **large}, {**AS_AT_FIRST, "notes.conf": None}, tenants(["a1"], ["b1"]):
        count = len(list(lab.state.glob("audit/*")))
        lab.apply(files)
        wait_for(lambda: lab.request("lease_add", name="j", hosts="spare")
                 and lab.request("lease_end", name="j")
                 and len(list(lab.state.glob("audit/*"))) > count, "a new file of the log")
    assert_denied(lab, [READERS], "rollback", "--list")
    listed = as_user(lab, [ADMINS], "rollback", "--list", "--json").json["generations"]
    assert [change["generation"] for change in listed][2:] == [2, 1] and len(listed) == 4
    as_user(lab, [ADMINS], "rollback", "--to", "2")
    assert lab.keys("a2") == BANK

    first = min(lab.state.glob("audit/*"))
    first.write_bytes(first.read_bytes().replace(b'"cause":"sweep"', b'"cause":"apply"', 1))
    assert "damaged" in lab.ibtenant("rollback", "--to", "1", exit=1).stderr
    first.unlink()
    assert "no longer has it" in lab.ibtenant("rollback", "--to", "1", exit=1).stderr
    assert lab.keys("a2") == BANK
