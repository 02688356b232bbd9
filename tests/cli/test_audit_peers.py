"""The checkpoints that a shared store brings to each manager's state folder."""

import json
import shutil
import tarfile
import time

import pytest

from harness import logs, quarter, shared_logs
from harness.command import run_ibtenant
from harness.shared_logs import A, B


@pytest.fixture
def pair(tmp_path):
    return shared_logs.fail_over_and_back(tmp_path)


def verify(*states, more=(), **options):
    __tracebackhide__ = True
    also = [word for state in states[1:] for word in ("--also", state)]
    return run_ibtenant("--state", states[0], "audit", "verify", "--json", *also, *more, **options)


def kinds(log):
    return [finding["kind"] for finding in log["findings"]]


def cut(manager, checkpoint=-5):
    """Leaves no trace in the manager's own folder."""
    logs.cut_back(manager.state, logs.checkpoints(manager.state)[checkpoint])
    shutil.rmtree(manager.state / "audit.peers")
    verify(manager.state)


def test_they_vouch_for_each_log_with_no_flag(pair):
    a, b = pair
    shutil.rmtree(b.state / "audit.peers")
    (a.state / "audit.peers" / f"{B}.tmp").write_text("half a fi")
    done = verify(a.state, b.state)
    assert done.json["outside_checkpoint"] and not done.json.get("diagnostics") and not done.stderr
    assert [log["outside_time"] for log in done.json["logs"]] == [
        json.loads(logs.checkpoints(manager.state)[-1])["time"] for manager in pair]
    assert "kept elsewhere vouch" in run_ibtenant("--state", a.state, "audit", "verify").stdout


def test_a_cut_log_shows_on_its_own_host(pair):
    a, _ = pair
    logs.cut_back(a.state, logs.checkpoints(a.state)[-5])
    assert kinds(verify(a.state, exit=1).json) == ["cut_tail"]


@pytest.mark.parametrize("given", [False, True])
def test_a_cut_log_shows_on_the_other_host(pair, given):
    a, b = pair
    cut(b)
    more = [word for manager in pair if given
            for word in ("--key", manager.state / "audit.pub",
                         "--checkpoint", manager.state / "audit.checkpoint")]
    assert [kinds(log) for log in verify(a.state, b.state, more=more, exit=1).json["logs"]] == [
        [], ["cut_tail"]]
    assert run_ibtenant("--state", a.state, "audit", "report", "--json", "--also", b.state,
                        exit=1).json["verdict"]["result"] == "unproven"


def test_a_log_that_was_cut_and_written_on_shows(pair):
    a, b = pair
    cut(b)
    logs.write_log(b.state)
    assert set(kinds(verify(a.state, b.state, exit=1).json["logs"][1])) == {"rewritten"}


def test_a_log_that_was_cut_back_to_an_earlier_key_shows(pair, tmp_path):
    a, b = pair
    earlier = shutil.copytree(b.state, tmp_path / "earlier")
    run_ibtenant("--state", b.state, "audit", "rotate-key")
    with (a.state / "audit.peers" / B).open("ab") as mirrored:
        mirrored.write(logs.checkpoints(b.state)[-1] + b"\n")
    verify(a.state, b.state)
    assert kinds(verify(a.state, earlier, exit=1).json["logs"][1]) == ["cut_tail"]


def test_the_log_from_before_a_restore_accounts_for_its_checkpoints(pair, tmp_path):
    a, b = pair
    before = shutil.copytree(b.state, tmp_path / "before")
    cut(b)
    logs.write_log(b.state)
    verify(a.state, b.state, before)


def test_a_manager_with_a_new_log_is_told_of_its_old_one(pair):
    a, b = pair
    shutil.rmtree(b.state)
    quarter.play(b.state, [quarter.step(1, "start"), quarter.step(2, "stop")])
    with (a.state / "audit.peers" / B).open("ab") as mirrored:
        mirrored.write(logs.checkpoints(b.state)[-1] + b"\n")
    assert "also had a log with another key" in str(verify(a.state, b.state))


def test_a_damaged_file_is_named(pair):
    a, _ = pair
    path = a.state / "audit.peers" / A
    path.write_bytes(path.read_bytes().replace(b'"gen":', b'"gen":1'))
    done = run_ibtenant("--state", a.state, "audit", "verify")
    assert f"checkpoints in {path}" in done.stderr and "good signature" in done.stderr
    assert "no checkpoint kept elsewhere" in done.stdout


def test_a_bundle_carries_them(pair, tmp_path):
    a, b = pair
    cut(b)
    for manager in pair:
        run_ibtenant("--state", manager.state, "audit", "bundle", f"{manager.state}.tar")
    with tarfile.open(tmp_path / "a.tar") as bundle:
        assert {f"mgmt01/audit.peers/{guid}" for guid in (A, B)} < set(bundle.getnames())
    run_ibtenant("--state", tmp_path / "a.tar", "audit", "bundle", "--also", tmp_path / "b.tar",
                 tmp_path / "both.tar", exit=1)
    assert [kinds(log) for log in verify(tmp_path / "both.tar", exit=1).json["logs"]] == [
        [], ["cut_tail"]]


def test_a_bundle_need_not_have_what_came_after_it(pair, tmp_path):
    a, b = pair
    run_ibtenant("--state", b.state, "audit", "bundle", tmp_path / "b.tar")
    run_ibtenant("--state", b.state, "audit", "rotate-key")
    shared_logs.mirror(a, a, b)
    assert "has since gone on" in str(verify(a.state, tmp_path / "b.tar"))
    time.sleep(2)
    run_ibtenant("--state", a.state, "audit", "bundle", "--also", tmp_path / "b.tar",
                 tmp_path / "both.tar")
    verify(tmp_path / "both.tar")
