"""audit export, and what a tenant's evidence may and may not say."""

import csv
import io
import json
import re

from harness import ROOT, run, tenant
from harness.changes import AS_AT_FIRST, MOVE_A2, tenants


def evidence(lab, name, *args):
    text = lab.ibtenant("audit", "export", "--tenant", name, *args).stdout
    return text, [json.loads(line) for line in text.splitlines()]


def test_records_as_json_lines_and_csv(lab):
    reasons = ["=cmd|' /C calc'!A0", "+1", "-1", "@SUM(1)", ' "=1', "\t=1", "a;=1", "\uff1d1",
               'two\r\nlines, "quoted"']
    for index, reason in enumerate(reasons):
        lab.apply(AS_AT_FIRST if index % 2 else MOVE_A2, f"--reason={reason}")
    lab.stop()
    log = "".join(path.read_text() for path in sorted(lab.state.glob("audit/*.jsonl")))
    assert lab.ibtenant("audit", "export").stdout == log

    text = lab.ibtenant("audit", "export", "--format", "csv").stdout
    rows = list(csv.DictReader(io.StringIO(text, newline="")))
    assert len(rows) == log.count("\n") == text.count("\r\n") - 1
    assert [row["reason"] for row in rows if row["type"] == "policy_accepted"][1:] == [
        "'=cmd|' /C calc'!A0", "'+1", "'-1", "'@SUM(1)", "' \"=1", "\\x09=1", "a;'=1", "'\uff1d1",
        'two\\x0d\\x0alines, "quoted"']
    assert not [cell for row in rows for cell in row.values() if re.match(r"\s*[-=+@]", cell)]
    part = lab.ibtenant("audit", "export", "--from", rows[5]["time"], "--to", rows[9]["time"])
    assert part.stdout.splitlines() == log.splitlines()[5:10]


def test_evidence_tells_of_own_ports_only(lab):
    def mark():
        return lab.records("outcome")[-1]["time"]

    # b2 comes from bank and at first keeps its key; a2 goes there, and its life goes on.
    start = mark()
    with lab.shim.fault("ignore", "Set", "PKeyTable", target="b2:mlx5_0"):
        lab.apply(tenants(["a1", "a2", "b2"], ["b1"]), "--reason", "bank gives it up", exit=1)
    lab.sweep()
    lab.apply(tenants(["a1", "b2"], ["a2", "b1"]), "--reason", "for bank")
    gone = mark()
    lab.apply({**tenant("bank", 0x20, ["b1"]), **tenant("rival", 0x30, ["a2", "spare"])})
    lab.restart()

    text, lines = evidence(lab, "acme")
    own = {f"{lab.guid(f'{host}:mlx5_{card}'):#018x}": host
           for host in ("a1", "a2", "b2") for card in (0, 1)}
    assert set(re.findall("0x[0-9a-f]{16}", text)) == set(own)
    assert set(re.findall('"(0x[0-9a-f]{4})"', text)) == {"0x8010", "0x0100", "0x7fff"}
    assert not re.search("bank|rival|b1:|spare|stor|mgmt|leaf|conf\\b|uid\":[0-9]", text)
    history = {host: [line for line in lines if own.get(line.get("guid")) == host]
               for host in own.values()}
    assert history["b2"][0]["type"] == "assigned" and history["b2"][0]["time"] > start
    assert max(line.get("other_keys", 0) for line in history["b2"]) == 1
    assert history["a2"][-1]["type"] == "removed" and history["a2"][-1]["time"] < gone
    assert history["a1"][-1]["confirmed"]
    assert lines[-2]["joined_as_seen"]["count"] >= 1 and lines[-2]["gaps"]["count"] == 1

    assert evidence(lab, "rival")[1][-2]["joined_as_seen"]["count"] == 0
    later = evidence(lab, "acme", "--from", gone)[1]
    assert {own[line["guid"]] for line in later if "guid" in line} == {"a1", "b2"}


def test_evidence_verifies_offline_and_every_change_shows(lab, ibtenant, tmp_path):
    recipe = re.search("```sh\n(.*?)```", (ROOT / "doc/report.md").read_text(), re.S)[1]
    text = evidence(lab, "acme")[0]
    (tmp_path / "audit.pub").write_bytes((lab.state / "audit.pub").read_bytes())

    def verify(content, exit):
        (tmp_path / "acme.jsonl").write_text(content)
        by_openssl = run("sh", "-c", recipe, cwd=tmp_path, exit=None).stdout.endswith("intact\n")
        assert by_openssl == (exit == 0)
        return ibtenant("audit", "export", "--verify", "acme.jsonl", "--key", "audit.pub",
                        exit=exit).stdout

    assert verify(text, 0).startswith("verified: evidence for tenant acme")
    unchecked = ibtenant("audit", "export", "--verify", "acme.jsonl")
    assert "signer not checked" in unchecked.stdout and "--key" in unchecked.stderr
    rows = text.splitlines(keepends=True)
    for changed, message in [(text.replace("0x8010", "0x8011", 1), "lines were changed"),
                             ("".join(rows[1:]), "lines were changed"),
                             ("\n" + text, "lines were changed"),
                             ("".join([rows[1], rows[0], *rows[2:]]), "lines were changed"),
                             (text.replace('"acme"', '"bank"'), "signature does not hold"),
                             ("".join(rows[:-1]), "does not end with a seal"),
                             (text + "{}", "does not end with a seal"),
                             ((lab.state / "audit.checkpoint").read_text(), "is no evidence"),
                             ("", "does not end with a seal")]:
        assert message in verify(changed, 1)
    lab.ibtenant("audit", "rotate-key")
    assert "another key" in verify(evidence(lab, "acme")[0], 1)
