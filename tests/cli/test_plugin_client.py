"""The commands that talk to the plugin, against a stand-in that gives chosen answers."""

import json
import os
import socket
import threading

import pytest

from harness import ROOT, IBTENANT, run

DONE = {"generation": 7, "changed": True, "ports_changed": 8, "packets": 32, "elapsed_us": 2500,
        "confirm_by": None, "unconfirmed": []}
UNCONFIRMED = {**DONE, "unconfirmed": [
    {"guid": "0x0000000000000011", "name": "a1:mlx5_0", "at": "leaf1/3", "problem": "no answer"}]}


def reply(result=None, exit=0, **members):
    document = {"v": 1, "exit": exit, "diagnostics": [], **members}
    return json.dumps({**document, "result": result} if result else document).encode() + b"\n"


@pytest.fixture
def plugin(tmp_path):
    """plugin(replies...) answers in that order, and returns the list that the requests go into."""
    (tmp_path / "state").mkdir()
    folder = os.open(tmp_path / "state", os.O_PATH)
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(f"/proc/self/fd/{folder}/control.sock")
    listener.listen()
    os.close(folder)
    requests = []

    def serve(replies):
        for answer in replies:
            with listener.accept()[0] as connection, connection.makefile() as lines:
                requests.append(json.loads(lines.readline()))
                connection.sendall(answer)

    def start(*replies):
        threading.Thread(target=serve, args=[replies], daemon=True).start()
        return requests
    with listener:
        yield start


def test_apply_sends_its_options_and_reports_the_outcome(ibtenant, plugin, tmp_path):
    (tmp_path / "real").mkdir()
    (tmp_path / "link").symlink_to("real")
    requests = plugin(reply({**DONE, "confirm_by": "2026-01-31T12:00:00.250000Z"}))
    result = ibtenant("apply", "--policy", "link", "--reason", "caf\udce9\n", "--confirm", "1m",
                      "--plan", "abc", "--timeout", "500ms")
    assert requests == [{
        "v": 1, "command": "apply", "policy_dir": str((tmp_path / "real").resolve()),
        "reason": r"caf\xe9\x0a", "confirm": 60_000_000, "plan": "abc", "timeout": 500_000}]
    assert result.stdout == (
        "Generation 7 is in force: 8 ports changed and confirmed on the devices in 2.5 ms.\n"
        "It is rolled back at 2026-01-31T12:00:00Z unless you run 'ibtenant confirm'.\n")


def test_unconfirmed_ports_are_named(ibtenant, plugin):
    plugin(reply(UNCONFIRMED, exit=1))
    text = ibtenant("rollback", exit=1).stdout
    assert "1 port not confirmed" in text
    assert "a1:mlx5_0  0x0000000000000011  leaf1/3  no answer" in text


def test_a_rejection_names_files_from_the_current_folder(ibtenant, plugin, tmp_path):
    (tmp_path / "p").mkdir()
    plugin(reply(exit=1, diagnostics=[
        {"severity": "error", "file": "tenants.d/a.conf", "line": 3, "message": "bad"}]))
    result = ibtenant("--policy", "p", "apply", "--json", exit=1)
    assert result.stderr == "p/tenants.d/a.conf:3: error: bad\n"
    assert result.json["diagnostics"][0]["file"] == "p/tenants.d/a.conf"


def test_a_request_is_repeated_only_when_the_plugin_says_so(ibtenant, plugin):
    requests = plugin(reply(exit=2, retry=True), reply(DONE), b"")
    assert ibtenant("apply", "--json").json["generation"] == 7
    assert "the outcome is not known" in ibtenant("apply", exit=2).stderr
    assert len(requests) == 3


@pytest.mark.parametrize("answer", [b"junk\n", b'{"v": 2, "exit": 0}\n', b'{"v": 1}\n'])
def test_a_strange_answer_is_never_success(ibtenant, plugin, answer):
    plugin(answer)
    assert "answer is not understood" in ibtenant("apply", exit=2).stderr


@pytest.mark.parametrize("words", [
    ["apply"], ["confirm"], ["rollback"], ["status"], ["lease", "list"],
    ["lease", "add", "j", "a1"], ["lease", "end", "j", "--if-exists"]])
def test_no_plugin(ibtenant, words):
    result = ibtenant(*words, "--json", exit=2)
    assert "no plugin is running" in result.json["diagnostics"][0]["message"]


def test_status_puts_alarms_first_and_keeps_a_flood_short(ibtenant, plugin):
    def alarm(kind, severity, number):
        return {"kind": kind, "subject": "", "message": f"trouble {number}\x1b", "fix": "mend it",
                "severity": severity, "since": "2026-01-31T12:00:00.000000Z"}
    alarms = [alarm("keys_default", "warning", 0)]
    alarms += [{**alarm("quarantine", "alarm", number), "subject": f"gpu{number}",
                "tenants": ["acme"]} for number in range(11)]
    alarms += [alarm("switch_missing", "alarm", 0)]
    plugin(*[reply({"generation": 3, "role": "master", "alarms": alarms}, exit=1)] * 2)
    text = ibtenant("status", exit=1).stdout
    assert text.startswith("Needs attention: 12 alarms, 1 warning\n")
    assert text.count("fix:   mend it") == 5 and "\x1b" not in text
    assert "8 more [quarantine]; --all lists them\n  about:   gpu[3-10]\n  tenants: acme\n" in text
    assert text.index("[switch_missing]") < text.index("ALARM [quarantine]") \
        < text.index("warning [keys_default]")
    assert ibtenant("status", "--all", exit=1).stdout.count("fix:") == 13


def run_hook(name, tmp_path, exit):
    """`logger` is replaced, to keep the tests out of this machine's log."""
    (tmp_path / "logger").write_text("#!/bin/sh\ncat >&2\n")
    (tmp_path / "logger").chmod(0o755)
    return run(ROOT / "examples/slurm" / name, exit=exit, env={
        "PATH": f"{tmp_path}:/usr/bin:/bin", "IBTENANT": IBTENANT, "LEASE_ATTEMPTS": 1,
        "LEASE_GRACE": 0, "IBTENANT_STATE": tmp_path / "state", "SLURM_JOB_ID": 42,
        "SLURM_JOB_USER": "user1", "SLURM_JOB_NODELIST": "n[1-2]"})


def test_the_prolog_fails_and_tidies_up_when_a_port_is_not_confirmed(plugin, tmp_path):
    requests = plugin(*[reply({"leases": []})] * 2, reply(UNCONFIRMED, exit=1),
                      reply({"leases": [{"name": "job-42"}]}), reply(DONE))
    assert "job 42 has no key of its own" in run_hook("prolog", tmp_path, exit=1).stderr
    assert requests[2] == {"v": 1, "command": "lease_add", "name": "job-42", "hosts": "n[1-2]",
                           "job": "42", "user": "user1", "reason": "Slurm prolog"}
    assert requests[4]["command"] == "lease_end"


def test_the_epilog_fails_when_a_port_is_not_confirmed(plugin, tmp_path):
    plugin(reply({"leases": [{"name": "job-42"}]}), reply(UNCONFIRMED, exit=1))
    assert "are not returned" in run_hook("epilog", tmp_path, exit=1).stderr


@pytest.mark.parametrize("hook", ["prolog", "epilog"])
def test_the_hooks_fail_with_no_plugin(tmp_path, hook):
    assert "no plugin is running" in run_hook(hook, tmp_path, exit=1).stderr
