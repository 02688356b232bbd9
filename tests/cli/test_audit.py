"""The audit commands, on a log that the product's writer made with no fabric."""

import hashlib
import json
import shutil
import subprocess
import tempfile
from datetime import datetime, timedelta

import pytest

from harness.logs import TENANTS, change, checkpoints, cut_back, files, lines, write_log

TIME = "%Y-%m-%dT%H:%M:%S.%fZ"


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    state = tmp_path_factory.mktemp("audit") / "state"
    return state, write_log(state)


@pytest.fixture
def moves(original):
    return original[1]


@pytest.fixture
def state(original, tmp_path):
    """A copy, as an auditor gets it: without the private key."""
    return shutil.copytree(original[0], tmp_path / "state",
                           ignore=shutil.ignore_patterns("audit.key"))


def test_format_is_as_documented(state, tmp_path):
    previous = "0" * 64
    for seq, line in enumerate(lines(state), 1):
        record = json.loads(line.decode("ascii"))
        assert list(record)[:6] == ["v", "seq", "time", "prev", "gen", "type"]
        assert (record["v"], record["seq"], record["prev"]) == (1, seq, previous)
        previous = hashlib.sha256(line).hexdigest()
    assert (state / "audit.checkpoint").read_bytes() == line + b"\n"
    (tmp_path / "signature").write_bytes(bytes.fromhex(record["sig"]))
    subprocess.run(["openssl", "dgst", "-sha256", "-verify", state / "audit.pub", "-signature",
                    tmp_path / "signature"], input=line.partition(b',"sig"')[0], check=True)


def test_verify_accepts_a_copy_and_a_torn_line(ibtenant, state):
    assert len(files(state)) > 3
    with files(state)[-1].open("a") as file:
        file.write('{"v":1,')
    result = ibtenant("audit", "verify", "--json").json
    assert result["intact"] and result["records"] == len(lines(state)) - 1
    assert (result["unsigned_records"], result["torn_bytes"]) == (0, 7)
    assert "the audit log is intact" in ibtenant("audit", "verify").stdout


def test_verify_counts_what_no_signature_covers(ibtenant, state):
    change(files(state)[-1], list.pop)
    latest = [line for line in lines(state) if b'"type":"checkpoint"' in line][-1]
    (state / "audit.checkpoint").write_bytes(latest + b"\n")
    unsigned = len(lines(state)) - json.loads(latest)["seq"]
    assert unsigned and ibtenant("audit", "verify", "--json").json["unsigned_records"] == unsigned


def append_unsigned(state, *records):
    """Continues the chain with (time, type, until), in minutes after the last record."""
    line = lines(state)[-1]
    last = json.loads(line)
    start = datetime.strptime(last["time"], TIME)
    with files(state)[-1].open("ab") as file:
        for seq, (minutes, kind, until) in enumerate(records, last["seq"] + 1):
            record = {"v": 1, "seq": seq, "time": f"{start + timedelta(minutes=minutes):{TIME}}",
                      "prev": hashlib.sha256(line).hexdigest(), "gen": last["gen"], "type": kind,
                      "until": f"{start + timedelta(minutes=until):{TIME}}"}
            line = json.dumps(record, separators=(",", ":")).encode()
            file.write(line + b"\n")
    return last


def notes(*minutes):
    return [(minute, "note", 0) for minute in minutes]


@pytest.mark.parametrize("records", [
    notes(0.01, 0.02),
    notes(1, 10000, 10000.01),
    [(day * 1440, "opened", 0) for day in range(1, 9)],
    [(1, "gap", 600), *notes(*range(2, 600, 10), 600.01)],
], ids=["a crash", "a step of the clock", "a crash at each start", "a full disk"])
def test_a_tail_that_the_writer_can_leave_is_a_finding_only_if_strict(ibtenant, state, records):
    ibtenant("audit", "verify", "--strict")
    signed = append_unsigned(state, *records)
    assert f"intact up to {signed['time']}; what follows" in ibtenant("audit", "verify").stdout
    finding, = ibtenant("audit", "verify", "--strict", "--json", exit=1).json["findings"]
    assert (finding["kind"], finding["seq"]) == ("unsigned_tail", signed["seq"] + 1)


@pytest.mark.parametrize("records", [
    notes(*range(1, 17)),
    notes(29, 58, 87, 116),
    [(1000, "opened", 0), (1001, "gap", 1002), *notes(*range(1003, 1020))],
])
def test_a_longer_unsigned_tail_is_a_finding(ibtenant, state, records):
    signed = append_unsigned(state, *records)
    result = ibtenant("audit", "verify", "--json", exit=1).json
    assert (result["first_bad"], result["signed_time"]) == (signed["seq"] + 1, signed["time"])
    assert "go on for over 15 minutes" in result["findings"][0]["message"]


def swap(rows):
    rows[5], rows[6] = rows[6], rows[5]


def edit(rows):
    rows[5] = rows[5].replace(b'"gen":', b'"gen":1')


@pytest.mark.parametrize("index, tamper, offset, words", [
    (1, lambda path: change(path, edit), 5, "was edited"),
    (1, lambda path: change(path, lambda rows: rows.pop(5)), 5, "is missing"),
    (1, lambda path: change(path, swap), 5, "out of place"),
    (1, lambda path: path.write_bytes(b""), 0, "the file is empty"),
    (1, lambda path: path.unlink(), 0, "are missing"),
    (0, lambda path: path.unlink(), 0, "from the head"),
    (0, lambda path: change(path, lambda rows: rows.pop(0)), 0, "is missing"),
    (-1, lambda path: path.unlink(), 0, "from the tail"),
    (-1, lambda path: path.write_bytes(b""), 0, "from the tail"),
    (0, lambda path: path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n")), 0, "as binary"),
])
def test_verify_names_the_first_bad_record(ibtenant, state, index, tamper, offset, words):
    path = files(state)[index]
    tamper(path)
    result = ibtenant("audit", "verify", "--json", exit=1).json
    assert result["first_bad"] == int(path.stem) + offset
    assert words in result["findings"][0]["message"]
    assert f"the first bad record is {result['first_bad']}\n" in ibtenant(
        "audit", "verify", exit=1).stdout


def test_chain_mended_without_the_key_is_caught(ibtenant, state, moves):
    previous, target = b"0" * 64, int(files(state)[1].stem) + 5
    change(files(state)[1], edit)
    for path in files(state):
        mended = b""
        for line in path.read_bytes().splitlines():
            line = line.replace(json.loads(line)["prev"].encode(), previous)
            previous = hashlib.sha256(line).hexdigest().encode()
            mended += line + b"\n"
        path.write_bytes(mended)
    finding = ibtenant("audit", "verify", "--json", exit=1).json["findings"][0]
    assert finding["kind"] == "rewritten" and target - 20 < finding["seq"] <= target
    assert "no answer is safe" in ibtenant("why", "t0", "t1", "--at", moves[-1][0], exit=2).stderr


def signed_by_a_stranger(seq, kind):
    """A record with a signature that holds, under a key made for it."""
    def openssl(*words, text=None):
        return subprocess.run(["openssl", *words], input=text, capture_output=True,
                              check=True).stdout

    with tempfile.NamedTemporaryFile() as key:
        openssl("ecparam", "-name", "prime256v1", "-genkey", "-noout", "-out", key.name)
        point = openssl("ec", "-in", key.name, "-pubout", "-conv_form", "compressed",
                        "-outform", "DER")[-33:]
        signed = (f'{{"v":1,"seq":{seq},"time":"2020-01-01T00:00:00.000000Z","prev":"{"0" * 64}",'
                  f'"gen":0,"type":"{kind}","alg":"ecdsa-p256-sha256","key":"{point.hex()}"')
        signature = openssl("dgst", "-sha256", "-sign", key.name, text=signed.encode())
    return f'{signed},"sig":"{signature.hex()}"}}\n'


@pytest.mark.parametrize("seq, kind, finding", [(1, "checkpoint", "wrong_key"),
                                                (1, "note", "no_checkpoint"),
                                                (0, "checkpoint", "no_checkpoint")])
def test_log_replaced_without_the_key_is_caught(ibtenant, state, seq, kind, finding):
    line = signed_by_a_stranger(seq, kind)
    (state / "audit.checkpoint").write_text(line)
    first, *later = files(state)
    for path in later:
        path.unlink()
    first.write_text(line if seq else "")
    result = ibtenant("audit", "verify", "--json", "--key", state / "audit.pub", exit=1)
    assert [found["kind"] for found in result.json["findings"]] == [finding]


@pytest.mark.parametrize("seq", [7, 10 ** 9])
def test_a_strangers_checkpoint_is_named_as_such(ibtenant, state, tmp_path, seq):
    (tmp_path / "syslog").write_text(signed_by_a_stranger(seq, "checkpoint"))
    finding, = ibtenant("audit", "verify", "--json", "--checkpoint", "syslog",
                        exit=1).json["findings"]
    assert finding["kind"] == "foreign_checkpoint"
    assert f"kept of record {seq} is signed by another key" in finding["message"]


def test_only_a_trusted_checkpoint_may_be_older_than_the_log(ibtenant, state, tmp_path):
    first = next(line for line in lines(state) if b'"type":"checkpoint"' in line)
    (tmp_path / "old").write_bytes(first + b"\n")
    (tmp_path / "forged").write_text(signed_by_a_stranger(2, "checkpoint"))
    files(state)[0].unlink()

    def kinds(*options):
        result = ibtenant("audit", "verify", "--json", *options, exit=1).json
        return [finding["kind"] for finding in result["findings"]]

    assert kinds("--checkpoint", "old") == ["cut_head"]
    assert kinds("--checkpoint", "forged") == ["cut_head", "foreign_checkpoint"]
    shutil.copy(tmp_path / "forged", state / "audit.checkpoint")
    assert kinds() == ["cut_head", "foreign_checkpoint"]


def test_outside_copies_catch_a_log_made_anew(ibtenant, state, tmp_path):
    shutil.copy(state / "audit.pub", tmp_path / "kept.pub")
    (tmp_path / "syslog").write_bytes(b"".join(
        b"Jan  1 00:00:00 sm1 opensm[7]: ibtenant: " + line + b"\r\nJan  1 other {noise}\n"
        for line in lines(state) if b'"type":"checkpoint"' in line))
    result = ibtenant("audit", "verify", "--json", "--key", "kept.pub", "--checkpoint", "syslog")
    assert result.json["checkpoints_matched"] == result.json["checkpoints"] > 20
    shutil.rmtree(state)
    write_log(state)
    ibtenant("audit", "verify")
    assert "another key" in ibtenant("audit", "verify", "--key", "kept.pub", exit=1).stdout
    assert "was made anew" in ibtenant("audit", "verify", "--checkpoint", "syslog", exit=1).stdout


def keep(path, *groups):
    path.write_bytes(b"".join(b"sm opensm[7]: " + line + b"\n" for group in groups
                              for line in group))


def test_a_checkpoint_is_matched_once(ibtenant, state, tmp_path):
    keep(tmp_path / "syslog", lines(state), checkpoints(state))
    result = ibtenant("audit", "verify", "--json", "--checkpoint", "syslog", "--checkpoint",
                      state / "audit.checkpoint").json
    assert result["checkpoints_matched"] == result["checkpoints"] == len(checkpoints(state))


def test_verify_says_what_vouches_for_the_end(ibtenant, state, tmp_path):
    text = ibtenant("audit", "verify").stdout
    assert "by its own checkpoint" in text and "may have been cut" in text
    keep(tmp_path / "syslog", checkpoints(state)[:5])
    text = ibtenant("audit", "verify", "--checkpoint", "syslog").stdout
    assert text.startswith("verified: the audit log is intact\n")
    assert f"vouch for it up to {json.loads(checkpoints(state)[4])['time']}" in text


@pytest.fixture
def standby(ibtenant, tmp_path):
    """A longer log, which went through three keys and has no copy of the rotations."""
    folder = tmp_path / "standby"
    for _ in range(2):
        write_log(folder, 300)
        if not (tmp_path / "standby.pub").exists():
            shutil.copy(folder / "audit.pub", tmp_path / "standby.pub")
        ibtenant("--state", folder, "audit", "rotate-key")
    write_log(folder, 100)
    (folder / "audit.rotations").unlink()
    return folder


def kinds_by_log(logs):
    return [[finding["kind"] for finding in log["findings"]] for log in logs]


@pytest.mark.parametrize("order", [1, -1])
def test_each_log_is_checked_against_its_own(ibtenant, state, standby, tmp_path, order):
    keep(tmp_path / "one", checkpoints(state))
    keep(tmp_path / "two", checkpoints(standby))
    keep(tmp_path / "both", sorted(checkpoints(state) + checkpoints(standby))[::order])
    first, second = [state, standby][::order]
    logs = ["--state", first, "--also", second, "--json", "--key", "standby.pub", "--key",
            state / "audit.pub"]
    for names in ["both"], ["one", "two"], ["/dev/stdin"]:
        options = [*logs, *(f"--checkpoint={name}" for name in names)]
        text = (tmp_path / "both").read_text()
        result = ibtenant("audit", "verify", *options, input=text).json
        assert result["intact"] and result["outside_checkpoint"]
        assert [log["checkpoints_matched"] for log in result["logs"]] == [
            len(checkpoints(first)), len(checkpoints(second))]
        assert ibtenant("audit", "report", *options, input=text,
                        exit=(0, 1)).json["chain"] == result["logs"]
    cut_back(second, checkpoints(second)[-3])
    result = ibtenant("audit", "verify", *logs, "--checkpoint", "both", exit=1).json
    assert kinds_by_log(result["logs"]) == [[], ["cut_tail"]] and not result["intact"]


def test_a_log_with_no_checkpoint_of_its_own_says_so(ibtenant, state, standby, tmp_path):
    keep(tmp_path / "syslog", checkpoints(standby))
    cut_back(state, checkpoints(state)[9])
    words = "audit", "verify", "--also", standby, "--checkpoint", "syslog"
    result = ibtenant(*words, "--json")
    assert [log["outside_checkpoint"] for log in result.json["logs"]] == [False, True]
    assert not result.json["outside_checkpoint"]
    assert f"no checkpoint given vouches for the log in {state}," in result.stderr
    assert ["may have been cut" in text for text in ibtenant(*words).stdout.split("\n\n")] == [
        True, False]
    (state / "audit.checkpoint").unlink()
    assert kinds_by_log(ibtenant(*words, "--json", exit=1).json["logs"]) == [["no_checkpoint"], []]


@pytest.mark.parametrize("seq", [7, 10 ** 9])
def test_a_checkpoint_of_no_log_given_is_a_finding(ibtenant, state, standby, tmp_path, seq):
    keep(tmp_path / "syslog", checkpoints(state), checkpoints(standby))
    (tmp_path / "forged").write_text(signed_by_a_stranger(seq, "checkpoint"))
    words = "audit", "verify", "--json", "--also", standby, "--checkpoint", "syslog"
    logs = ibtenant(*words, "--checkpoint", "forged", exit=1).json["logs"]
    assert kinds_by_log(logs) == [["foreign_checkpoint"], []]
    assert "belongs to none of the logs" in logs[0]["findings"][0]["message"]
    shutil.rmtree(standby)
    write_log(standby)
    assert kinds_by_log(ibtenant(*words, exit=1).json["logs"]) == [[], ["foreign_checkpoint"]]
    logs = ibtenant("audit", "verify", "--json", "--also", standby, "--key", "standby.pub", "--key",
                    state / "audit.pub", exit=1).json["logs"]
    assert kinds_by_log(logs) == [[], ["wrong_key"]]


@pytest.mark.parametrize("name, option", [("audit.pub", "--key"),
                                          ("audit.checkpoint", "--checkpoint")])
def test_verify_needs_a_key_and_a_checkpoint(ibtenant, state, tmp_path, name, option):
    (state / name).rename(tmp_path / "kept")
    assert f"give a copy with {option}" in ibtenant("audit", "verify", exit=1).stdout
    ibtenant("audit", "verify", option, "kept")
    (tmp_path / "kept").write_text("something else\n")
    assert f"give a copy of {name}" in ibtenant("audit", "verify", option, "kept", exit=2).stderr


@pytest.mark.parametrize("words", ["verify", "show", "rotate-key", "policy --out then"])
def test_folder_without_a_log(ibtenant, tmp_path, words):
    assert "there is no audit log in" in ibtenant("audit", *words.split(), exit=2).stderr
    assert not list(tmp_path.iterdir())


def test_show_filters(ibtenant, state, moves):
    def shown(*args):
        return ibtenant("audit", "show", "--json", *args).json["records"]

    every = [json.loads(line) for line in lines(state)]
    time, host, _ = moves[9]
    of_port = [r for r in every if (r.get("host"), r.get("port")) == (host, "mlx5_3")]
    assert shown() == every and of_port
    assert shown("--host", "GPU[3-5]") == [r for r in every
                                           if r.get("host") in ("gpu3", "gpu4", "gpu5")]
    assert shown("--tenant", "t1") == [r for r in every
                                       if "t1" in (r.get("tenant"), r.get("previous_tenant"))]
    guid = int(of_port[0]["guid"], 16)
    for name in (f"{host}:mlx5_3", hex(guid).upper(), guid.to_bytes(8, "big").hex(":", 2),
                 of_port[0]["at"]):
        assert shown("--port", name) == of_port
    assert shown("--type", "start", "--type", "stop") == [r for r in every
                                                          if r["type"] in ("start", "stop")]
    assert shown("--from", time, "--to", moves[20][0]) == [r for r in every
                                                           if time <= r["time"] <= moves[20][0]]
    assert shown("--from", "2024-01-01", "--to", "2024-01-01") == every
    assert "no record matches" in ibtenant("audit", "show", "--host", "nobody").stderr
    assert "swap them" in ibtenant("audit", "show", "--from", "2025-01-01", "--to", "2024-01-01",
                                   exit=2).stderr


def test_show_in_words(ibtenant, state, moves):
    _, host, tenant = moves[0]
    text = ibtenant("audit", "show").stdout
    decision = next(line for line in text.splitlines() if " decision " in line)
    assert f"{host}:mlx5_0" in decision and f"tenant {tenant}, was in t" in decision
    assert f"from tenants.d/{tenant}.conf:" in decision
    assert 'logged in as uid 60123: ticket "7"\\x1b[2J\\x0a)' in decision
    assert "\033" not in text and " checkpoint" not in text


def test_show_merges_logs_and_warns_of_damage(ibtenant, state, tmp_path):
    other = shutil.copytree(state, tmp_path / "other")
    records = ibtenant("audit", "show", "--json", "--also", "other").json["records"]
    assert [r["source"] for r in records] == [str(state), "other"] * len(lines(state))
    change(files(other)[1], edit)
    assert "in other is damaged" in ibtenant("audit", "show", "--also", "other", exit=1).stderr


def test_why_follows_every_move(ibtenant, state, moves):
    for time, host, tenant in moves:
        anchor = int(tenant[1:])
        ibtenant("why", host, f"gpu{anchor}", "--at", time)
        ibtenant("why", host, f"gpu{(anchor + 1) % TENANTS}", "--at", time, exit=1)


def test_policy_is_rebuilt(ibtenant, state, moves, tmp_path):
    time, host, tenant = moves[12]
    result = ibtenant("audit", "policy", "--json", "--at", time, "--out", "then").json
    assert result["generation"] == 14 and result["observed"]
    text = (tmp_path / "then/tenants.d" / f"{tenant}.conf").read_bytes()
    assert text.startswith(b"# caf\xe9\n") and f'"{host}"'.encode() in text
    ibtenant("--policy", "then", "check")
    assert "new or empty" in ibtenant("audit", "policy", "--out", "then", exit=2).stderr
    assert "before the audit log began" in ibtenant("audit", "policy", "--at", "2023-12-31",
                                                    "--out", "early", exit=2).stderr


def test_rotate_key_with_no_plugin(ibtenant, original, state, tmp_path):
    shutil.copy(original[0] / "audit.key", state)
    old = ibtenant("audit", "verify", "--json").json["key"]
    new = ibtenant("audit", "rotate-key", "--json").json["key"]
    assert new != old
    for options in [], ["--key", original[0] / "audit.pub"]:
        assert ibtenant("audit", "verify", "--json", *options).json["key"] == new


def test_a_rotation_is_known_from_its_copy(ibtenant, original, state, moves):
    shutil.copy(original[0] / "audit.key", state)
    ibtenant("audit", "rotate-key")
    time, host, tenant = moves[3]
    ibtenant("why", host, f"gpu{tenant[1:]}", "--at", time)
    write_log(state)
    rotation = json.loads((state / "audit.rotations").read_text())["seq"]
    for path in files(state):
        if int(path.stem) <= rotation:
            path.unlink()
    result = ibtenant("audit", "verify", "--json", "--key", original[0] / "audit.pub", exit=1)
    assert kinds_by_log([result.json]) == [["cut_head"]]
