"""audit export, and what a tenant's evidence may and may not say."""

import csv
import io
import json
import re
import shutil

import pytest

from harness import IBTENANT, ROOT, run, tenant, wait_for
from harness.build import faketime_library
from harness.changes import AS_AT_FIRST, MOVE_A2, tenants
from harness.managers import fail_over, start_standby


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
    assert history["a2"][-1]["type"] == "removed" and history["a2"][-1]["time"] <= gone
    assert history["a1"][-1]["confirmed"]
    assert lines[-2]["joined_as_seen"]["count"] >= 1 and lines[-2]["gaps"]["count"] == 1

    assert evidence(lab, "rival")[1][-2]["joined_as_seen"]["count"] == 0
    later = evidence(lab, "acme", "--from", gone)[1]
    assert {own[line["guid"]] for line in later if "guid" in line} == {"a1", "b2"}


def test_evidence_verifies_offline_and_every_change_shows(lab, ibtenant, tmp_path):
    recipe = re.search("```sh\n(.*?)```", (ROOT / "doc/evidence.md").read_text(), re.S)[1]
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
    (tmp_path / "acme.jsonl").write_text(evidence(lab, "acme")[0])
    assert "1 rotation after the one given" in ibtenant(
        "audit", "export", "--verify", "acme.jsonl", "--key", "audit.pub").stdout


def check(lab, path, text, exit):
    path.write_text(text)
    return lab.ibtenant("audit", "export", "--verify", path, "--key", lab.state / "audit.pub",
                        exit=exit).stdout


def test_a_breach_is_never_just_verified(make_lab, tmp_path):
    lab = make_lab(plugin_options={"verify_interval": 1})
    lab.write_table("a1:mlx5_0", [0x8010, 0x8020, 0x0100, 0x7fff])
    found = wait_for(lambda: lab.records("drift"), "the drift")[0]["time"]
    lab.sweep()

    text, lines = evidence(lab, "bank")
    said = check(lab, tmp_path / "bank", text, 1)
    assert said.startswith("NOT APART") and "verified" not in said and "SIMULATED" in said
    assert "period's end" not in said and not re.search("acme|a1:|0x[08]010", text)
    reach = [line for line in lines if line["type"] == "reach"]
    assert {(line["kind"], line["breach"]) for line in reach} == {
        ("tenant", True), ("service", False), ("management", False)}
    report = lab.ibtenant("audit", "report", "--tenant", "bank", "--json", "--to", lines[-1]["to"],
                          exit=1).json
    assert reach == [{"type": "reach", **entry} for entry in report["reach"]]
    assert lines[-2]["verdict"] == report["verdict"]

    text, lines = evidence(lab, "acme")
    drift, = [line for line in lines if line["type"] == "drift"]
    assert drift["time"] < drift["found"] == found and drift["other_keys"] == 1
    assert not re.search("0x[08]020", text)


def test_a_port_that_is_off_has_its_owner(lab):
    lab.unlink("a2")
    lab.sweep()
    lab.apply(MOVE_A2, exit=(0, 1))
    lab.relink("a2")
    lab.sweep()
    lab.stop()

    def history(name):
        return [(line["type"], line.get("owned")) for line in evidence(lab, name)[1]
                if line.get("guid") == f"{lab.guid('a2:mlx5_0'):#018x}" and line["type"] != "read"]

    assert history("acme")[-4:] == [("assigned", None), ("removed", True), ("offline", None),
                                    ("released", None)]
    assert history("bank") == [("offline", None), ("assigned", None)]


def test_a_new_tenant_learns_nothing_of_one_that_had_its_name(lab, tmp_path):
    old = tmp_path / "old"
    old.write_text(evidence(lab, "acme")[0])
    seal = json.loads(old.read_text().splitlines()[-1])
    lab.apply({"tenants.d/acme.conf": None})
    lab.apply(tenant("acme", 0x30, ["spare"]))
    lab.stop()

    refused = lab.ibtenant("audit", "export", "--tenant", "acme", "--after", old, exit=2)
    assert "earlier tenant" in refused.stderr and refused.stdout == ""
    text, lines = evidence(lab, "acme", "--continue")
    assert lines[-2]["previous"] is None and lines[-1]["from"] > seal["to"]
    assert not re.search(f"a1:|a2:|0x8010|{seal['sha256']}|{seal['from']}|{seal['to']}", text)
    check(lab, tmp_path / "new", text, 0)
    assert evidence(lab, "acme")[1][-2]["previous"]["sha256"] == lines[-1]["sha256"]


@pytest.mark.skipif(not shutil.which("faketime"), reason="needs faketime")
def test_a_name_that_changed_hands_long_before_the_period(lab, ibtenant, tmp_path):
    def record(days_ago):
        preloads = f"{lab.environment()['IBTENANT_LAB_PRELOAD']}:{faketime_library()}"
        lab.exec(IBTENANT, "--state", tmp_path / "state", "--policy", lab.policy, "verify",
                 "--record", exit=(0, 1),
                 env={"IBTENANT_LAB_PRELOAD": preloads, "FAKETIME": f"-{days_ago}d",
                      "FAKETIME_DONT_FAKE_MONOTONIC": 1, "FAKETIME_FORCE_MONOTONIC_FIX": 0})

    def export(name, *args):
        text = ibtenant("audit", "export", "--tenant", name, *args).stdout
        return [json.loads(line) for line in text.splitlines()]

    record(9)
    first = {name: export(name)[-1] for name in ("acme", "bank")}
    lab.apply({"tenants.d/acme.conf": None})
    record(8)
    lab.apply(tenant("acme", 0x30, ["spare"]))
    record(7)
    record(0)
    start = lab.records("outcome")[-1]["time"]
    assert export("acme", "--from", start)[-2]["previous"] is None
    assert export("bank", "--from", start)[-2]["previous"]["sha256"] == first["bank"]["sha256"]


def test_the_chain_goes_on_at_another_manager(lab, tmp_path):
    standby = start_standby(lab)
    first, second = tmp_path / "first", tmp_path / "second"
    first.write_text(evidence(lab, "acme")[0])
    fail_over(lab, standby)
    second.write_text(evidence(standby, "acme", "--after", first, "--also", lab.state)[0])

    found = lab.ibtenant("audit", "export", "--verify", second, first, "--json",
                         *[f"--key={manager.state}/audit.pub" for manager in (lab, standby)],
                         exit=(0, 1)).json
    assert found["key_trusted"] and found["holes"] == []
    assert [(file["link"], len(file["checkpoints"])) for file in found["files"]] == [
        ("none", 1), ("given", 2)]
