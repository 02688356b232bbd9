"""What all commands share: dispatch, options, help and output."""

import os
import pty
import re
import subprocess

import pytest

from harness import IBTENANT, run, two_leaves, two_tenants, write_files


def listed_commands(help_text):
    listing = help_text.partition("\nCommands:\n")[2].partition("\n\n")[0]
    return re.findall(r"^  (\S+)", listing, re.M)


def test_every_command_has_help(ibtenant):
    pending, seen = [[]], []
    while pending:
        words = pending.pop()
        text = ibtenant(*words, "--help").stdout
        assert text.startswith(f"Usage: {' '.join(['ibtenant', *words])} ")
        assert "--json" in text
        assert all(len(line) <= 80 for line in text.splitlines()[3:] if line[:1] != " ")
        pending += [[*words, name] for name in listed_commands(text)]
        seen.append(" ".join(words))
    assert {"why", "apply", "lease add", "show tenant", "lab up"} <= set(seen)


def test_help_in_each_spelling(ibtenant):
    text = ibtenant("lease", "add", "--help").stdout
    assert "--duration DURATION" in text
    for words in ["help", "lease", "add"], ["lease", "help", "add"], ["-h", "lease", "add"]:
        assert ibtenant(*words).stdout == text


def test_version(ibtenant):
    version = ibtenant("--version", "--json").json["version"]
    assert re.fullmatch(r"\d+\.\d+\.\d+", version)
    assert ibtenant("--version").stdout == f"ibtenant {version}\n"


@pytest.mark.parametrize("words, message", [
    ([], "'ibtenant' needs a command"),
    (["lease"], "'ibtenant lease' needs a command"),
    (["stauts"], "did you mean 'status'?"),
    (["help", "aply"], "did you mean 'apply'?"),
    (["show", "tenatns"], "did you mean 'tenants'?"),
    (["\x1b[2J"], r"no command '\x1b[2J'"),
    (["status", "--strcit"], "did you mean --strict?"),
    (["apply", "--reas=x"], "did you mean --reason?"),
    (["status", "-x"], "no option -x"),
    (["status", "--strict=no"], "--strict takes no value"),
    (["status", "now"], "unexpected argument 'now'"),
    (["status", "--state", ""], "--state is empty"),
    (["why", "a"], "the form is 'ibtenant why A B'"),
    (["apply", "--reason"], "--reason needs a value"),
    (["apply", "--reason", "a", "--reason", "b"], "--reason is given twice"),
    (["apply", "--confirm", "soon"], "--confirm: 'soon' is not a duration"),
    (["apply", "--confirm", "0"], "--confirm: '0' is not a duration above zero"),
    (["apply", "--plan", ""], "--plan is empty"),
    (["apply", "--policy", "nowhere"], "nowhere: error: cannot use this policy folder"),
    (["why", "a", "b", "--at", "tuesday"], "--at: 'tuesday' is not a time"),
    (["why", "a", "b", "--at", "2026-01-01", "--files"], "leave out --files"),
    (["why", "a", "b", "--also", "other"], "add --at TIME"),
])
def test_wrong_usage(ibtenant, words, message):
    plain = ibtenant(*words, exit=2)
    assert message in plain.stderr and plain.stdout == ""
    diagnostic, = ibtenant("--json", *words, exit=2).json["diagnostics"]
    assert diagnostic["severity"] == "error" and diagnostic["message"] in plain.stderr


def test_options_go_anywhere_and_beat_the_environment(ibtenant, tmp_path):
    write_files(tmp_path / "p", two_tenants(two_leaves()))
    wanted = ibtenant("show", "tenants", "--files", "--json", env={"IBTENANT_POLICY": "p"}).json
    assert [tenant["name"] for tenant in wanted["tenants"]] == ["acme", "bank"]
    for words in (["--policy", "p", "--json", "--files", "show", "tenants"],
                  ["show", "--policy=p", "--files", "tenants", "--json"]):
        assert ibtenant(*words, env={"IBTENANT_POLICY": "elsewhere"}).json == wanted


@pytest.mark.parametrize("redirection", [">/dev/full", ">&-"])
def test_a_failed_write_is_exit_2(redirection):
    result = run("sh", "-c", f'"$0" --version {redirection}', IBTENANT, exit=2)
    assert result.stderr.count("cannot write to standard output") == 1


@pytest.mark.parametrize("env, coloured", [
    ({"TERM": "xterm"}, True), ({"TERM": "dumb"}, False),
    ({"TERM": "vt100", "NO_COLOR": "1"}, False),
])
def test_colour_is_for_terminals(ibtenant, env, coloured):
    assert "\x1b" not in ibtenant("nonsense", exit=2, env=env).stderr
    terminal, device = pty.openpty()
    subprocess.run([IBTENANT, "nonsense"], stderr=device, env=env)
    assert (b"\x1b[1;31merror" in os.read(terminal, 4096)) == coloured
    os.close(terminal)
    os.close(device)
