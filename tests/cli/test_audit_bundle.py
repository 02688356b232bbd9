"""`audit bundle`, and the commands that read what it makes."""

import gzip
import io
import os
import pty
import resource
import shutil
import signal
import subprocess
import tarfile

import pytest

from harness import IBTENANT, ROOT, run
from harness.logs import change, checkpoints, files, lines, write_log

PUBLIC = "audit.checkpoint", "audit.pub", "audit.rotations"


@pytest.fixture
def state(ibtenant, tmp_path):
    """A state folder, with its secrets."""
    write_log(tmp_path / "state")
    ibtenant("audit", "rotate-key")
    for name in "audit.key.next", "partitions.conf", "audit/notes.txt":
        (tmp_path / "state" / name).write_text("secret")
    return tmp_path / "state"


@pytest.fixture
def bundle(ibtenant, state, tmp_path):
    ibtenant("audit", "bundle", "b.tar")
    return tmp_path / "b.tar"


def mode(path):
    return path.stat().st_mode & 0o777


def bundle_to(stdout, state):
    return subprocess.run([IBTENANT, "--state", state, "audit", "bundle"], stdout=stdout,
                          stderr=subprocess.PIPE, text=True)


@pytest.mark.parametrize("umask", [0, 0o277])
def test_it_is_private_and_complete_and_holds_no_secret(ibtenant, state, tmp_path, umask):
    result = ibtenant("audit", "bundle", "--json", "--out", "b.tar", umask=umask).json
    assert mode(tmp_path / "b.tar") == 0o600 and result["intact"]
    assert (result["logs"][0]["manager"], result["logs"][0]["records"]) == (
        "state", len(lines(state)))
    (tmp_path / "x").mkdir()
    assert run("tar", "xpf", tmp_path / "b.tar", cwd=tmp_path / "x").stderr == ""
    unpacked = list((tmp_path / "x").rglob("*"))
    assert not any(mode(path) & 0o077 for path in unpacked)
    assert {path.relative_to(tmp_path / "x"): path.read_bytes()
            for path in unpacked if path.is_file()} == {
        path.relative_to(tmp_path): path.read_bytes()
        for path in files(state) + [state / name for name in PUBLIC]}


def test_it_goes_to_stdout_unless_that_is_a_terminal(ibtenant, state, tmp_path):
    path = tmp_path / "b.tar"
    with path.open("wb") as file:
        path.chmod(0o666)
        assert bundle_to(file, state).returncode == 0 and mode(path) == 0o600
    with path.open("ab") as file:
        assert "is not empty" in bundle_to(file, state).stderr
    ibtenant("--state", path, "audit", "verify")
    path.write_bytes(ibtenant("audit", "bundle", "-").stdout.encode(errors="surrogateescape"))
    ibtenant("--state", path, "audit", "verify")
    terminal = pty.openpty()
    assert "not for a terminal" in bundle_to(terminal[1], state).stderr
    for fd in terminal:
        os.close(fd)


@pytest.mark.parametrize("words, message", [
    ("kept", "kept exists"),
    ("dangling", "dangling exists"),
    ("nowhere/b.tar", "No such file"),
    ("a --out b", "give one"),
    ("--out=", "is empty"),
    ("--json", "add --out FILE"),
    ("b.tar --also nowhere", "there is no audit log in nowhere"),
    ("b.tar --also ./state", "is given twice"),
])
def test_a_refusal_changes_nothing(ibtenant, state, tmp_path, words, message):
    (tmp_path / "kept").write_text("mine")
    (tmp_path / "dangling").symlink_to("elsewhere")
    assert message in ibtenant("audit", "bundle", *words.split(), exit=2).stderr
    assert sorted(os.listdir(tmp_path)) == ["dangling", "kept", "state"]
    assert (tmp_path / "kept").read_text() == "mine"


def test_the_private_key_does_not_leave_under_another_name(ibtenant, state):
    shutil.copy(state / "audit.key", state / "audit.pub")
    assert "holds a private key" in ibtenant("audit", "bundle", "b.tar", exit=2).stderr
    (state / "audit/000000000000009999.jsonl").symlink_to("../audit.key")
    assert "9999.jsonl is a link" in ibtenant("audit", "bundle", "b.tar", exit=2).stderr


@pytest.mark.parametrize("action, code", [(signal.SIG_DFL, -signal.SIGXFSZ), (signal.SIG_IGN, 2)],
                         ids=["killed", "disk full"])
def test_a_write_that_ends_early_leaves_nothing(ibtenant, state, tmp_path, action, code):
    def limit():
        signal.signal(signal.SIGXFSZ, action)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (100000, 100000))

    result = ibtenant("audit", "bundle", "b.tar", preexec_fn=limit, exit=code)
    assert os.listdir(tmp_path) == ["state"] and ("File too large" in result.stderr) == (code == 2)


def test_damage_is_handed_over_and_told(ibtenant, state):
    change(files(state)[1], lambda rows: rows.pop(5))
    result = ibtenant("audit", "bundle", "b.tar", exit=1)
    assert "does not verify" in result.stderr and "NOT VERIFIED" in result.stdout
    assert ibtenant("--state", "b.tar", "audit", "verify", "--json", exit=1).json == ibtenant(
        "audit", "verify", "--json", exit=1).json
    assert "in b.tar/state is damaged" in ibtenant("--state", "b.tar", "audit", "show",
                                                   exit=1).stderr


@pytest.mark.parametrize("words", [
    "audit verify", "audit show --tenant t1", "audit show --from 2024-01-01T00:20:00Z",
    "audit report --to 2024-01-01T00:25:00Z", "audit export --format csv",
    "audit policy --at 2024-01-01T00:20:00Z --out then", "why gpu5 gpu1 --at 2024-01-01T00:20:00Z",
    "show ports --at 2024-01-01T00:20:00Z"])
def test_a_command_answers_from_it_as_from_the_folder(ibtenant, bundle, tmp_path, words):
    def answer(state):
        result = ibtenant("--state", state, *words.split(), exit=(0, 1))
        shutil.rmtree(tmp_path / "then", ignore_errors=True)
        return result.returncode, result.stdout.replace("b.tar/state", "state").replace(
            "b.tar", "state")

    assert answer("b.tar") == answer("state")


def test_evidence_is_not_signed_from_it(ibtenant, bundle):
    for name in "b.tar", "b.tar/state":
        result = ibtenant("--state", name, "audit", "export", "--tenant", "t0", exit=2)
        assert "cannot sign from a bundle" in result.stderr and not result.stdout


def test_one_bundle_stands_for_several_managers(ibtenant, state, bundle, tmp_path):
    other = tmp_path / "other/state"
    write_log(other, 100)
    ibtenant("--state", other, "audit", "bundle", "--also", "b.tar", "all.tar")
    (tmp_path / "syslog").write_bytes(b"\n".join(checkpoints(state) + checkpoints(other)))
    words = "--state", "all.tar", "--json", "--checkpoint", "syslog"
    logs = ibtenant("audit", "verify", *words).json["logs"]
    assert [(log["state"], log["records"], log["outside_checkpoint"]) for log in logs] == [
        ("all.tar/state", len(lines(other)), True), ("all.tar/state-2", len(lines(state)), True)]
    assert ibtenant("audit", "report", *words, exit=(0, 1)).json["chain"] == logs
    one = ibtenant("--state", "all.tar/state-2/", "audit", "verify", "--json").json
    assert one["records"] == len(lines(state))
    assert "no audit log in all.tar/sm9" in ibtenant("--state", "all.tar/sm9", "audit", "verify",
                                                     exit=2).stderr


@pytest.mark.parametrize("names", [["audit.checkpoint", "audit.pub", "audit"], ["."]])
def test_a_tar_of_the_first_release_is_read_too(ibtenant, tmp_path, names):
    run("tar", "cf", tmp_path / "old.tar", *names, cwd=ROOT / "tests/fixtures/release-1/master")
    result = ibtenant("--state", "old.tar", "audit", "verify")
    assert ("holds the private key" in result.stderr) == (names == ["."])


def with_member(name, type=tarfile.REGTYPE, link=""):
    def edit(data):
        file = io.BytesIO(data)
        member = tarfile.TarInfo(name)
        member.type, member.linkname = type, link
        with tarfile.open(fileobj=file, mode="a") as tar:
            tar.addfile(member)
        return file.getvalue()
    return edit


def last_header(data):
    with tarfile.open(fileobj=io.BytesIO(data)) as tar:
        return tar.getmembers()[-1].offset


BAD = {
    "parent": (with_member("../audit.pub"), "'../audit.pub' has an absolute or indirect path"),
    "absolute": (with_member("/audit.pub"), "has an absolute or indirect path"),
    "alias": (with_member("state/./audit.pub"), "has an absolute or indirect path"),
    "symlink": (with_member("x/audit.pub", tarfile.SYMTYPE, "../state/audit.pub"), "is a link"),
    "hard link": (with_member("x/audit.pub", tarfile.LNKTYPE, "state/audit.pub"), "is a link"),
    "fifo": (with_member("\033[2J", tarfile.FIFOTYPE), "'\\x1b[2J' is not a plain file"),
    "twice": (with_member("./state/audit.pub"), "'audit.pub' is there twice"),
    "cut in a member": (lambda data: data[:50000], "is cut short"),
    "cut in a header": (lambda data: data[:last_header(data) + 100], "cut short"),
    "cut between members": (lambda data: data[:last_header(data)], "is cut short"),
    "as text": (lambda data: data.replace(b"\n", b"\r\n"), "damaged"),
    "two in a row": (lambda data: data * 2, "more follows the end"),
    "gzip": (gzip.compress, "run gunzip on it"),
    "text": (lambda data: b"hello\n" * 500, "nor a tar file"),
    "empty": (lambda data: b"", "nor a tar file"),
    "no log": (lambda data: bytes(10240), "there is no audit log in b.tar"),
}


@pytest.mark.parametrize("kind", BAD)
def test_a_bad_bundle_is_refused(ibtenant, bundle, tmp_path, kind):
    edit, message = BAD[kind]
    bundle.write_bytes(edit(bundle.read_bytes()))
    for words in "--state b.tar audit verify", "why t0 t1 --at 2024-01-02 --also b.tar":
        result = ibtenant(*words.split(), exit=2)
        assert message in result.stderr and "b.tar" in result.stderr and not result.stdout
    assert sorted(os.listdir(tmp_path)) == ["b.tar", "state"]
