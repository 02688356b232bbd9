"""A state folder that is old, lost, unreadable, or from the first release."""

import hashlib
import json
import shutil

import pytest

from harness import wait_for
from harness.changes import ACME, BANK, MOVE_A2, NOTHING, tenants
from harness.managers import lease, reboot
from harness.reports import report


def our_files(state):
    """The lab keeps its own files in the state folder too."""
    return [path for path in state.iterdir() if path.name not in ("lab", "control.sock")]


def remove_state(lab):
    for path in our_files(lab.state):
        shutil.rmtree(path) if path.is_dir() else path.unlink()


def back_up(lab):
    lab.stop()
    shutil.copytree(lab.state, lab.root / "backup", ignore=shutil.ignore_patterns("lab"))
    lab.start()


def restore(lab):
    lab.stop()
    remove_state(lab)
    shutil.copytree(lab.root / "backup", lab.state, dirs_exist_ok=True)
    lab.start()


def test_a_restored_state_folder_programs_no_old_move_or_lease(lab):
    lease(lab, "old", "spare")
    back_up(lab)
    lab.ibtenant("lease", "end", "old")
    lab.apply(tenants(["a1", "spare"], ["a2", "b1", "b2"]))
    before = lab.tables().snapshot()
    restore(lab)
    assert lab.tables().snapshot() == before
    status = lab.ibtenant("status", "--json", exit=1).json
    assert status["frozen"] and status["leases"] == 0
    assert lab.alarms("state_restored")
    assert lab.ibtenant("show", "hosts", "--free", "--json").json["hosts"] == []

    lab.apply()
    assert lab.tables().snapshot() == before
    lab.ibtenant("status")


@pytest.mark.parametrize("running", [True, False])
def test_the_log_from_before_a_restore_fills_the_gap(lab, ibtenant, running):
    lab.apply(tenants(["a1", "a2", "spare"], ["b1", "b2"]))
    if running:
        shutil.copytree(lab.state, lab.root / "backup",
                        ignore=shutil.ignore_patterns("lab", "control.sock"))
    else:
        back_up(lab)
    lab.apply(tenants(["a1", "a2"], ["b1", "b2", "spare"]), "--reason", "after the backup")
    lab.stop()
    old = lab.root / "old"
    shutil.copytree(lab.state, old, ignore=shutil.ignore_patterns("lab"))
    remove_state(lab)
    shutil.copytree(lab.root / "backup", lab.state, dirs_exist_ok=True)
    lab.start()
    lab.apply()
    lab.stop()

    lab.ibtenant("audit", "holders", "spare", exit=1)
    for first, second in (lab.state, old), (old, lab.state):
        rows = ibtenant("--state", first, "audit", "holders", "spare", "--also", second,
                        "--json").json["holders"]
        assert [row["tenant"] for row in rows[:3]] == [None, "acme", "bank"]
        assert rows[2]["began"]["reason"] == "after the backup"
    found = report(lab, "qualified", "--also", old)
    assert found["unwatched"]["count"] == found["unconfirmed"]["count"] == 0
    assert "crash" not in [change["type"] for change in found["timeline"]["listed"]]
    records = lab.ibtenant("audit", "export", "--format", "jsonl", "--also", old).stdout.split("\n")
    assert len(records) == len(set(records))


def test_a_restore_is_noticed_even_if_every_running_port_agrees(lab):
    back_up(lab)
    lab.unlink("a2")
    lab.sweep()
    lab.apply(MOVE_A2)
    restore(lab)
    lab.restart()
    assert lab.alarms("state_restored")
    lab.relink("a2")
    lab.sweep()
    assert lab.keys("a2") == NOTHING


def test_running_ports_give_away_a_file_system_that_was_rolled_back(lab):
    lab.stop()
    aside = lab.root / "aside"
    aside.mkdir()
    for path in our_files(lab.state):
        path.rename(aside / path.name)
    shutil.copytree(aside, lab.state, dirs_exist_ok=True)
    lab.start()
    lab.apply(MOVE_A2)
    lab.stop()
    remove_state(lab)
    for path in aside.iterdir():
        path.rename(lab.state / path.name)
    lab.start()
    assert lab.keys("a2") == BANK
    assert lab.records("doubt", lapse="behind") and lab.status()["frozen"]


@pytest.mark.parametrize("lost", ["everything", "the store"])
def test_with_the_state_lost_the_files_take_no_running_port_from_its_owner(lab, lost):
    key = lease(lab, "job", "spare")
    lab.stop()
    remove_state(lab) if lost == "everything" else shutil.rmtree(lab.state / "policy")
    lab.write(MOVE_A2)
    lab.start()
    assert (lab.keys("a2"), lab.keys("spare")) == (ACME, {key, 0x7fff})
    assert lab.alarms("state_restored") and lab.alarms("frozen")


def test_a_plain_restart_puts_nothing_in_doubt(lab):
    lab.unlink("a2")
    lab.sweep()
    lab.apply(MOVE_A2)
    lab.kill()
    lab.start()
    lab.relink("a2")
    lab.sweep()
    assert lab.keys("a2") == BANK
    assert lab.records("doubt") == []
    lab.ibtenant("status")


def make_newer(path):
    header, _, body = path.read_bytes().split(b"\n", 2)
    header = json.dumps({**json.loads(header), "version": 2}).encode()
    path.write_bytes(b"\n".join([header, hashlib.sha256(header).hexdigest().encode(), body]))
    return "another format"


def make_unreadable(path):
    """Root can read any file, but not a link that leads to itself."""
    path.unlink()
    path.symlink_to(path.name)
    return "cannot read the saved policy"


@pytest.mark.parametrize("spoil", [make_newer, make_unreadable])
def test_a_store_that_cannot_be_read_is_never_overwritten(lab, spoil):
    key = lease(lab, "job", "spare")
    lab.stop()
    path = lab.state / "policy/state"
    cause = spoil(path)
    before = path.lstat()
    lab.start(wait=False)
    wait_for(lambda: "the plugin could not start" in lab.log(), "the refusal")
    assert cause in lab.log()
    assert cause in lab.ibtenant("status", exit=2).stderr
    lab.kill()
    assert (path.lstat().st_ino, path.lstat().st_mtime_ns) == (before.st_ino, before.st_mtime_ns)
    assert key in lab.keys("spare")


def test_a_damaged_store_is_kept_aside(lab):
    key = lease(lab, "job", "spare")
    lab.stop()
    path = lab.state / "policy/state"
    damaged = path.read_bytes().replace(b"0x0010", b"0x0011")
    path.write_bytes(damaged)
    lab.start()
    kept, = lab.state.glob("policy.damaged-*")
    assert (kept / "state").read_bytes() == damaged
    assert kept.name in lab.alarms("state_damaged")[0]["message"]
    assert key in lab.keys("spare")


def test_a_restore_does_not_silently_undo_an_isolation(lab):
    back_up(lab)
    lab.apply(tenants(["a1", "a2", "spare"], ["b1", "b2"]))
    lab.ibtenant("isolate", "a2", "spare")
    restore(lab)
    advice = "if it was isolated on another manager or since the backup, isolate it again first"
    # The backup has `spare` as a free host, so it is not held.
    heading, running, other = lab.ibtenant("plan").stdout.splitlines()[:3]
    assert heading == "Warnings:" and running.endswith(advice) and other.endswith(advice)
    assert running.startswith("  a2: found running with only the default key")
    assert other.startswith("  spare: has only the default key")

    for disturb in lambda: None, lab.restart, lambda: reboot(lab, lab, "a2"):
        disturb()
        refusal = lab.ibtenant("apply", exit=1).stderr
        assert "give keys to a2, which" in refusal and advice in refusal and "--plan" in refusal
        assert lab.keys("a2") == NOTHING and lab.status()["frozen"]

    lab.ibtenant("isolate", "a2", "spare")
    assert advice not in lab.ibtenant("apply").stdout
    assert (lab.keys("a1"), lab.keys("a2"), lab.keys("spare")) == (ACME, NOTHING, NOTHING)
