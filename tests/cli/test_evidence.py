"""A tenant's signed evidence, on logs that the product's writer made with no fabric."""

import hashlib
import json
import os
import shutil
import stat

import pytest

from harness import IBTENANT, ROOT, logs, run

RELEASE = ROOT / "tests/fixtures/release-1"


def at(minute, second=0):
    return f"2024-01-01T00:{minute:02}:{second:02}.000000Z"


def read(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def identity(path):
    return {member: read(path)[-1][member] for member in ("sha256", "from", "to")}


def previous(path):
    return read(path)[-2]["previous"]


@pytest.fixture
def state(tmp_path):
    logs.write_log(tmp_path / "state")
    shutil.copy(tmp_path / "state/audit.pub", tmp_path)
    return tmp_path / "state"


@pytest.fixture
def export(ibtenant, tmp_path):
    def write(name, *args, tenant="t0"):
        result = ibtenant("audit", "export", "--tenant", tenant, *args)
        (tmp_path / name).write_text(result.stdout)
        write.stderr = result.stderr
        return tmp_path / name
    return write


@pytest.fixture
def verify(ibtenant):
    """Gives the JSON, with the same check's words as "text"."""
    def check(*args, exit=0, key="audit.pub"):
        words = "audit", "export", "--key", key, "--verify", *args
        found = {**ibtenant(*words, "--json", exit=exit).json,
                 "text": ibtenant(*words, exit=exit).stdout}
        assert found["passed"] == ("verified" in found["text"]) == (exit == 0)
        return found
    return check


def sign(text, key):
    """Seals an unclosed object with openssl, as anyone can who has a key."""
    der, signature = key.with_name("der"), key.with_name("signature")
    run("openssl", "ec", "-in", key, "-pubout", "-conv_form", "compressed", "-outform", "DER",
        "-out", der)
    text += f',"alg":"ecdsa-p256-sha256","key":"{der.read_bytes()[-33:].hex()}"'
    run("openssl", "dgst", "-sha256", "-sign", key, "-out", signature, input=text)
    return f'{text},"sig":"{signature.read_bytes().hex()}"}}'


def reseal(path, key, edit):
    *rows, seal = path.read_text().splitlines(keepends=True)
    body = edit("".join(rows))
    digest = hashlib.sha256(body.encode()).hexdigest()
    path.write_text(body + sign(seal.split('"sha256"')[0] + f'"sha256":"{digest}"', key) + "\n")


@pytest.mark.parametrize("args, message", [
    (["--format", "xml"], "--format takes jsonl or csv"),
    (["--format", "csv", "--tenant", "t0"], "leave out --format csv"),
    (["--tenant", "nobody"], "no port of tenant 'nobody'"),
    (["--tenant", "../x"], "no port of tenant '../x'"),
    (["--key", "k"], "--key goes with --verify"),
    (["--checkpoint", "k"], "--checkpoint goes with --verify"),
    (["--continue"], "go with --tenant"),
    (["file"], "unexpected argument 'file'"),
    (["--tenant", "t0", "--continue", "--from", at(1)], "leave out --from"),
    (["--tenant", "t0", "--max-gap", "soon"], "--max-gap takes a duration"),
    (["--tenant", "t0", "--from", "2999-01-01"], "is yet to come"),
    (["--tenant", "t0", "--after", "absent"], "cannot read absent"),
    (["--tenant", "t0", "--after", "audit.pub"], "is no evidence"),
    (["--verify", "f", "--tenant", "t0"], "no other option but --key"),
    (["--verify", "absent"], "cannot read absent"),
    (["--verify", "f", "--key", "state/audit.checkpoint"], "no P-256 public key"),
    (["--verify", "f", "--checkpoint", "audit.pub"], "holds no checkpoint"),
])
def test_misuse(ibtenant, state, args, message):
    result = ibtenant("audit", "export", *args, exit=2)
    assert message in result.stderr and result.stdout == ""
    assert not (state / "audit.exports").exists()


def test_nothing_is_signed_without_the_key_or_on_a_damaged_log(ibtenant, state):
    shutil.copy(RELEASE / "master/audit.key", state)
    assert "not the key that signs" in ibtenant("audit", "export", "--tenant=t0", exit=2).stderr
    (state / "audit.key").unlink()
    assert "cannot sign with" in ibtenant("audit", "export", "--tenant", "t0", exit=2).stderr
    logs.files(state)[1].unlink()
    refused = ibtenant("audit", "export", "--tenant", "t0", exit=1)
    assert "nothing is signed" in refused.stderr and refused.stdout == ""
    assert not (state / "audit.exports").exists()
    partial = ibtenant("audit", "export", exit=1)
    assert "records may be wrong or left out" in partial.stderr and partial.stdout


def test_it_says_what_the_tenants_page_says(ibtenant, state, export, verify):
    args = "--from", at(3), "--to", at(20), "--site", "Oslo \x1b[2J", "--max-gap", "90s"
    report = ibtenant("audit", "report", "--tenant", "t0", "--json", *args).json
    *lines, summary, seal = read(export("e", *args))
    ports, reach, assertions = (report.pop(name) for name in ("ports", "reach", "assertions"))
    assert summary == {"type": "summary", **report, "previous": None}
    assert summary["period"]["max_gap_us"] == 90_000_000 and seal["lines"] == len(lines) + 1
    assert len(reach) + len(assertions) == sum(x["type"] in ("reach", "assertion") for x in lines)
    events = [line for line in lines if "guid" in line]
    assert events == sorted(events, key=lambda line: line["time"]) and len(ports) > 32
    for kind, end in ("assigned", "from"), ("read", "from"), ("removed", "until"):
        assert sorted((x["guid"], x["time"]) for x in events if x["type"] == kind) == [
            (port["guid"], port[end]) for port in ports if port[end]]
    found = verify("e")
    assert found["site"] == "Oslo \\x1b[2J" and "\x1b" not in found["text"]
    assert found["verdict"]["result"] == "apart" and "operator's own statement" in found["text"]


def test_a_hole_shows_in_one_file_and_until_it_is_filled(state, export, verify):
    first = export("first", "--to", at(10))
    late = export("late", "--from", at(10, 4), "--to", at(20))
    assert "leaves a hole of 4s" in export.stderr and previous(late) == identity(first)
    hole = {"from": "2024-01-01T00:10:00.000001Z", "until": at(10, 4), "duration_us": 3_999_999,
            "missing": None}
    for files in ["late"], ["late", "first"], ["first", "--verify", "late"]:
        found = verify(*files, exit=1)
        assert found["valid"] and found["holes"] == [hole] and "hole:    4s" in found["text"]
    export("again", "--from", at(10, 4), "--to", at(21))
    assert verify("again", exit=1)["holes"] == [hole]

    filling = export("filling", "--from", at(10), "--to", at(10, 4))
    assert previous(filling) == identity(first)
    found = verify("late", "filling", "first")
    assert [(file["file"], file["link"]) for file in found["files"]] == [
        ("first", "none"), ("filling", "given"), ("late", "given")]
    assert previous(export("mended", "--from", at(10, 4), "--to", at(20))) == identity(filling)
    assert verify("mended")["link"] == "not_given"


def test_a_series_continues_and_a_missing_file_shows(ibtenant, state, export, verify):
    one, two = export("1", "--continue", "--to", at(5)), export("2", "--continue", "--to", at(10))
    export("overlapping", "--from", at(2), "--to", at(9))
    three = export("3", "--continue", tenant="T0")
    assert identity(two)["from"] == "2024-01-01T00:05:00.000001Z"
    assert [previous(path) for path in (one, two, three)] == [None, identity(one), identity(two)]
    assert verify("3", "1", "2", "1", "overlapping")["to"] == identity(three)["to"]
    found = verify("3", "1", exit=1)
    assert [hole["missing"] for hole in found["holes"]] == [identity(two)]
    assert identity(two)["sha256"][:12] in found["text"]
    assert "nothing to add" in ibtenant("audit", "export", "--tenant", "t0", "--continue",
                                        "--to", at(9), exit=2).stderr

    export("2b", "--from", identity(two)["from"], "--to", at(10), "--site", "other")
    assert [file["link"] for file in verify("1", "2b", "3")["files"]] == [
        "none", "given", "not_given"]
    export("theirs", tenant="t1")
    assert "different tenants" in verify("1", "theirs", exit=1)["problem"]
    two.write_text(two.read_text().replace("0x8010", "0x8011"))
    assert "2: its lines were changed" in verify("1", "2", exit=1)["text"]


def test_plain_dates_leave_no_hole(tmp_path, export, verify):
    logs.write_log(tmp_path / "state", 26500)
    day = export("day", "--from", "2024-01-01T23:00:00Z", "--to", "2024-01-01")
    assert previous(export("next", "--from", "2024-01-02")) == identity(day)
    assert verify("next", key="state/audit.pub")["holes"] == []


@pytest.mark.parametrize("start", ["1970-01-01", "1900-01-01"])
def test_a_period_from_long_before_the_log(state, export, verify, start):
    first = export("first", "--from", start, "--to", at(5))
    assert previous(export("second", "--continue")) == identity(first)
    found = verify("first", "second", exit=1)
    assert found["from"].startswith("1970") and found["verdict"]["result"] == "qualified"


def test_after_names_an_export_that_the_ledger_lacks(ibtenant, state, export):
    first = export("first", "--from", at(2), "--to", at(10))
    shutil.rmtree(state / "audit.exports")
    second = export("second", "--after", first)
    assert previous(second) == identity(first)
    assert identity(second)["from"] == "2024-01-01T00:10:00.000001Z"
    for args, message in [(["--tenant", "t1"], "for tenant 't0', not for 't1'"),
                          (["--tenant", "t0", "--from", at(1)], "starts later")]:
        assert message in ibtenant("audit", "export", "--after", first, *args, exit=2).stderr


def test_an_export_from_before_the_log_is_followed_only_on_request(ibtenant, state, export):
    old = export("old", "--to", at(10))
    *rows, seal = old.read_text().splitlines(keepends=True)
    seal = sign(seal.split(',"alg"')[0].replace("2024-01-01", "2023-06-01"), state / "audit.key")
    old.write_text("".join(rows) + seal + "\n")
    (state / "audit.exports/t0.jsonl").write_text(seal + "\n")
    assert "--after FILE" in ibtenant("audit", "export", "--tenant=t0", "--continue", exit=2).stderr
    assert "2023" not in export("new").read_text() and "does not go back" in export.stderr
    assert previous(export("new", "--after", old)) == identity(old)


def test_the_ledger_is_private_and_only_has_what_was_written(ibtenant, state, export):
    first = export("first", "--to", at(5))
    ledger = state / "audit.exports/t0.jsonl"
    before = ledger.read_text()
    assert before == first.read_text().splitlines(keepends=True)[-1]
    assert [stat.S_IMODE(path.stat().st_mode) for path in (ledger.parent, ledger)] == [0o700, 0o600]
    full = run("sh", "-c", '"$@" >/dev/full', "-", IBTENANT, "--state", state, "audit", "export",
               "--tenant", "t0", exit=2)
    assert "cannot write to standard output" in full.stderr and ledger.read_text() == before

    ledger.write_text(before + before[:50])
    second = export("second", "--continue")
    assert read(ledger) == [read(first)[-1], read(second)[-1]]
    ledger.write_text(before + before.replace("00:05:00", "00:06:00"))
    assert "t0.jsonl:2: error: the ledger of exports is damaged" in ibtenant(
        "audit", "export", "--tenant", "t0", exit=2).stderr
    shutil.rmtree(ledger.parent)
    os.symlink("nowhere/at/all", ledger.parent)
    refused = ibtenant("audit", "export", "--tenant", "t0", exit=2)
    assert "cannot write the ledger" in refused.stderr and refused.stdout == ""


def test_checkpoints_tie_it_to_the_log(ibtenant, state, export, verify, tmp_path):
    path = export("e", "--to", at(10, 30))
    covering = next(x for x in logs.checkpoints(state) if json.loads(x)["time"] >= at(10, 30))
    assert covering in path.read_bytes()
    (tmp_path / "syslog").write_bytes(b"Jan  1 sm1 opensm: checkpoint " + covering + b"\r\n")
    assert verify("e", "--checkpoint", "syslog")["checkpoints_matched"]
    verify("e", *[f"--checkpoint={file}" for file in logs.files(state)])
    assert "NOT among" in verify("e", "--checkpoint", "state/audit.checkpoint", exit=1)["text"]
    (tmp_path / "other").write_text(sign(
        covering.decode().split(',"alg"')[0].replace('"gen":', '"gen":1'), state / "audit.key"))
    assert "DIFFERS" in verify("e", "--checkpoint", "other", exit=1)["text"]

    assert ibtenant("audit", "verify", "--checkpoint", "e", "--json").json["intact"]
    logs.cut_back(state, logs.checkpoints(state)[3])
    assert "cut_tail" in ibtenant("audit", "verify", "--checkpoint", "e", "--json", exit=1).stdout
    reseal(path, state / "audit.key", lambda body: body.replace('"gen":', '"gen":1'))
    assert "checkpoint whose signature does not hold" in verify("e", exit=1)["problem"]


def test_the_first_key_verifies_after_rotations(ibtenant, state, export, verify, tmp_path):
    export("before", "--to", at(5))
    for number in range(3):
        ibtenant("audit", "rotate-key")
        shutil.copy(state / "audit.pub", tmp_path / f"{number}.pub")
    assert '"actor":{' in (state / "audit.rotations").read_text()
    path = export("after", "--continue", "--to", at(10))
    assert not any(word in path.read_text() for word in ("actor", '"uid"', '"user"'))
    assert [verify("after", key=key)["rotations"] for key in ("audit.pub", "0.pub", "2.pub")] == [
        3, 2, 0]
    verify("before", "after")
    assert "newer than this export" in verify("before", key="2.pub", exit=1)["problem"]
    (state / "audit.rotations").write_text("".join(
        (state / "audit.rotations").read_text().splitlines(keepends=True)[1:]))
    assert verify(export("from the log"))["rotations"] == 3


def test_a_forged_handover_or_a_lost_key_does_not_verify(state, export, verify, tmp_path):
    path, forger = export("e"), tmp_path / "forger.key"
    run("openssl", "ecparam", "-name", "prime256v1", "-genkey", "-noout", "-out", forger)
    real, new = read(path)[-1]["key"], json.loads(sign('{"a":1', forger))["key"]
    statement = f'{{"handover":1,"new_key":"{new}"'
    lost = (f'{{"v":1,"seq":9,"time":"{at(1)}","prev":"{"0" * 64}","gen":1,"type":"key",'
            f'"cause":"lost","old_key":"{real}","new_key":"{new}"')
    text, stranger = path.read_text(), tmp_path / "stranger.key"
    shutil.copy(RELEASE / "master/audit.key", stranger)
    for line, problem in [
            (sign(statement, state / "audit.key"), None),
            (None, "signed by another key"),
            (sign(statement, stranger), "signed by another key"),
            (sign(statement, forger).replace(f'"key":"{new}"', f'"key":"{real}"'), "did not sign"),
            (sign(lost, forger), "did not sign"),
            (sign(f'{{"other":1,"new_key":"{new}"', state / "audit.key"), "did not sign")]:
        path.write_text(text)
        reseal(path, forger, lambda body: (
            f'{{"type":"handover","signed":{line}}}\n' if line else "") + body)
        found = verify("e", exit=1 if problem else 0)
        assert problem in found["problem"] if problem else found["rotations"] == 1


def test_a_rotation_by_the_first_release_is_carried(ibtenant, export, verify, tmp_path):
    state = shutil.copytree(RELEASE / "master", tmp_path / "state")
    point = json.loads((state / "audit.rotations").read_text())["old_key"]
    (tmp_path / "der").write_bytes(bytes.fromhex(
        "3039301306072a8648ce3d020106082a8648ce3d030107032200" + point))
    run("openssl", "ec", "-pubin", "-inform", "DER", "-in", "der", "-out", "audit.pub",
        cwd=tmp_path)
    ibtenant("audit", "rotate-key")
    export("e", tenant="bank")
    found = ibtenant("audit", "export", "--verify=e", "--key=audit.pub", "--json", exit=(0, 1)).json
    assert found["key_trusted"] and found["rotations"] == 2


def test_the_first_releases_evidence_gets_a_verdict(verify):
    clean, breach, key = (RELEASE / "evidence" / name
                          for name in ("clean.jsonl", "breach.jsonl", "audit.pub"))
    found = verify(clean, key=key)
    assert found["verdict"]["result"] == "apart" and "does not cover" in found["text"]
    assert "hosts with ports in two tenants" in found["verdict"]["not_covered"]
    assert "not recorded whether it was real or simulated" in found["text"]
    for files in [breach], [breach, clean]:
        found = verify(*files, key=key, exit=1)
        assert found["valid"] and found["verdict"]["result"] == "not_apart" and not found["holes"]
        assert found["text"].startswith("NOT APART")
    found = verify(clean, RELEASE / "evidence/later.jsonl", key=key, exit=1)
    assert [hole["from"] > identity(clean)["to"] for hole in found["holes"]] == [True]


@pytest.mark.parametrize("change, causes", [
    (lambda data: data.replace(b"\n", b"\r\n"), ["CRLF"]),
    (lambda data: b"\xef\xbb\xbf" + data, ["byte order mark"]),
    (lambda data: data[:-1], ["final newline"]),
    (lambda data: data.decode().encode("utf-16"), ["UTF-16"]),
    (lambda data: b"\xef\xbb\xbf" + data[:-1].replace(b"\n", b"\r\n"), ["CRLF", "BOM", "final"]),
])
def test_a_mangled_file_gets_the_cause(verify, tmp_path, change, causes):
    (tmp_path / "e").write_bytes(change((RELEASE / "evidence/clean.jsonl").read_bytes()))
    found = verify("e", key=RELEASE / "evidence/audit.pub", exit=1)
    assert not found["valid"] and all(cause in found["text"] for cause in causes)
