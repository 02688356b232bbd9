"""An auditor's questions about a period: why --from, audit reach and audit holders."""

import shutil

import pytest

from harness import ROOT, section, tenant
from harness.changes import AS_AT_FIRST, MOVE_A2, tenants
from harness.reports import findings_of, named, now, only, report


def why(lab, *args, exit):
    return lab.ibtenant("why", *args, "--json", exit=exit).json


def reach(lab, name, *args, exit=0):
    return lab.ibtenant("audit", "reach", name, "--json", *args, exit=exit).json["reach"]


def holders(lab, name, *args, exit=0):
    return lab.ibtenant("audit", "holders", name, "--json", *args, exit=exit).json["holders"]


def test_why_gives_the_spans_and_their_causes(lab):
    start = now()
    lab.apply(MOVE_A2, "--reason", "ticket 1")
    moved = now()
    lab.apply(AS_AT_FIRST)
    back = now()

    span = only(why(lab, "a2", "bank", "--from", start, exit=0), "spans")
    assert start < span["from"] < moved < span["until"] < back
    assert (span["pkey"], span["change"]["reason"], span["breach"]) == ("0x0020", "ticket 1", False)
    text = lab.ibtenant("why", "a2", "b1", "--from", start).stdout
    assert text.startswith("yes: a2 reached b1\n") and "ticket 1" in text
    assert why(lab, "a2", "b1", "--from", back, exit=1)["answer"] == "no"
    assert why(lab, "a2", "b1", "--to", start, exit=1)["reach"] is False
    # A host that changes tenant never joins the two, not even while its round is under way.
    why(lab, "acme", "bank", "--from", start, exit=1)
    for record in lab.records("decision", reason="ticket 1"):
        why(lab, "acme", "bank", "--at", record["time"], exit=1)
        why(lab, "a2", "b1", "--at", record["time"], exit=0)


def test_an_outside_host_is_listed_with_its_spans(lab):
    start = now()
    lab.apply({"tap.conf": section("partition", "tap", pkey=0x300, full=["spare"],
                                   limited=["b1"])}, "--reason", "debugging")
    lab.apply({"tap.conf": None})
    lab.apply({"management.conf": section("management", hosts=["mgmt1", "mgmt2", "spare"])})
    lab.apply({"management.conf": section("management", hosts=["mgmt1", "mgmt2"])})

    entries = reach(lab, "bank", "--from", start)
    assert [(e["kind"], e["names"], e["partition"], [bool(s["until"]) for s in e["spans"]])
            for e in entries] == [("management", ["mgmt1", "mgmt2"], "default", [False]),
                                  ("management", ["spare"], "default", [True]),
                                  ("service", ["stor1"], "storage", [False]),
                                  ("host", ["spare"], "tap", [True])]
    assert entries[-1]["spans"][0]["change"]["reason"] == "debugging"
    assert "outside host spare, on 0x0300" in lab.ibtenant("audit", "reach", "bank").stdout
    assert [e["names"] for e in reach(lab, "storage") if e["kind"] == "tenant"] == [
        ["acme", "bank"]]
    found = report(lab, "apart")
    assert named(found["tenants"], "bank")["reach"][-1]["names"] == ["spare"]
    assert "host" not in [entry["kind"] for entry in named(found["tenants"], "acme")["reach"]]
    own = report(lab, "apart", "--tenant", "bank")
    assert (own["reach"][-1]["kind"], own["reach"][-1]["through"]) == ("host", "partition")
    assert "spare" not in str(own) and "tap" not in str(own)


def test_a_host_with_ports_in_two_tenants_is_listed(lab):
    start = now()
    lab.apply(tenants(["a1", "a2:mlx5_0"], ["a2:mlx5_1", "b1", "b2"]))
    lab.apply(AS_AT_FIRST)
    found = report(lab, "qualified")
    assert findings_of(found) == ["split_hosts"]
    assert (only(found, "split_hosts")["host"], only(found, "split_hosts")["tenants"]) == (
        "a2", ["acme", "bank"])
    assert [e["names"] for e in reach(lab, "bank") if e["split_host"] == "a2"] == [["acme"]]
    assert "a2 had ports in both" in lab.ibtenant("why", "acme", "bank", "--from", start,
                                                  exit=1).stdout
    assert "split host" in [e["through"]
                            for e in report(lab, "qualified", "--tenant", "bank")["reach"]]


def test_a_host_that_is_off_changes_hands_when_that_is_decided(lab):
    lab.unlink("a2")
    lab.sweep()
    lab.apply(MOVE_A2, "--reason", "sold to bank")
    decided = now()
    lab.relink("a2")
    lab.sweep()
    lab.apply(tenants(["a1"], ["b1", "b2"]))
    lab.ibtenant("lease", "add", "job1", "a2", "--user", "ana")

    rows = holders(lab, "a2")
    assert [(row["kind"], row["tenant"], row["user"]) for row in rows] == [
        ("tenant", "acme", None), ("tenant", "bank", None), ("free", None, None),
        ("lease", "job1", "ana")]
    assert [row["until"] for row in rows] == [row["from"] for row in rows[1:]] + [None]
    assert rows[0]["ended"] == rows[1]["began"] and rows[1]["from"] < decided
    assert rows[1]["began"]["reason"] == "sold to bank" and "uid" in rows[1]["began"]["actor"]
    assert "sold to bank" in lab.ibtenant("audit", "holders", "a2").stdout
    assert [row["host"] for row in holders(lab, "acme")] == ["a1", "a2"]
    moves = [(change["reason"], change["moves"])
             for change in report(lab, "apart")["timeline"]["listed"] if change["moves"]]
    assert moves[0] == ("sold to bank", [{"host": "a2", "from": "acme", "to": "bank"}])
    assert len(moves) == 2
    why(lab, "a2", "bank", "--to", decided, exit=1)


def test_a_name_that_is_used_again_is_another_tenant(lab):
    lab.apply({"tenants.d/acme.conf": None})
    between = now()
    lab.apply(tenant("ACME", 0x10, ["spare"]))
    lab.restart()

    old, new, _ = report(lab, "apart")["tenants"]
    assert old["until"] < between < new["from"] and old["label"].startswith("acme (until 20")
    assert {entry["tenant"] for entry in reach(lab, "acme")} == {old["label"], "ACME"}
    result = lab.ibtenant("audit", "report", "--json", "--tenant", "acme")
    assert {port["port"].split(":")[0] for port in result.json["ports"]} == {"spare"}
    assert result.json["period"]["from"] > between and "an earlier tenant" in result.stderr
    earlier = report(lab, "apart", "--tenant", "acme", "--to", between)
    assert {port["port"].split(":")[0] for port in earlier["ports"]} == {"a1", "a2"}


def test_the_log_cannot_tell_of_a_time_when_nobody_watched(lab):
    start = now()
    lab.stop()
    lab.write_table("a1:mlx5_0", [0xffff])
    open_fabric = now()
    lab.start()

    result = lab.ibtenant("why", "a1", "b1", "--at", open_fabric, exit=2)
    assert result.stdout.startswith("cannot tell") and "was stopped" in result.stdout
    answer = why(lab, "a2", "b1", "--from", start, exit=2)
    assert (answer["reach"], only(answer, "doubts")["kind"]) == (None, "stopped")
    assert only(why(lab, "a1", "b1", "--from", start, exit=0), "spans")["found"] > open_fabric
    assert [e["names"] for e in reach(lab, "bank", exit=1) if e["breach"]] == [["acme"]]
    reach(lab, "bank", "--from", open_fabric, "--to", open_fabric, exit=2)
    period = why(lab, "a1", "b1", "--from", now(), exit=1)["period"]
    assert period["from"] < period["to"]


def test_a_damaged_log_gives_no_answer(lab, ibtenant, tmp_path):
    lab.apply(MOVE_A2, "--reason", "original")
    lab.stop()
    copy = shutil.copytree(lab.state, tmp_path / "copy", ignore=shutil.ignore_patterns("lab"))
    path, = copy.glob("audit/*.jsonl")
    path.write_bytes(path.read_bytes().replace(b"original", b"doctored", 1))
    for words in ("why a2 b1 --from 2020-01-01", "audit reach bank", "audit holders a2"):
        result = ibtenant("--state", copy, *words.split(), exit=2)
        assert "is damaged" in result.stderr and result.stdout[:11] in ("", "cannot tell")


def test_a_log_of_the_first_release_answers(ibtenant):
    state = ("--state", ROOT / "tests/fixtures/release-1/master")
    rows = ibtenant(*state, "audit", "holders", "a2", "--json").json["holders"]
    assert [(row["tenant"], row["began"] and row["began"]["reason"]) for row in rows][1:] == [
        ("bank", "a2 to bank")]
    assert "lease job" in ibtenant(*state, "audit", "reach", "storage").stdout
    about = ibtenant(*state, "audit", "report", "--json").json["about"]
    assert (about["site"], about["simulated"]) == (None, None) and about["managers"][0]["sm_host"]


@pytest.mark.parametrize("words, message", [
    ("why a2 bnak --to 2999-01-01", "did you mean 'bank'?"),
    ("why a2 a[1 --to 2999-01-01", "cannot expand"),
    ("why a1 a2 --from 2020-01-01 --at 2020-01-01", "leave out --at"),
    ("why a1 a2 --max-gap 1m", "add --at or --from"),
    ("audit reach 0x1234", "the log knows no tenant, service, host or port '0x1234'"),
    ("audit holders a2 --max-gap 1y", "--max-gap takes a duration from 0 to 31d"),
    ("audit report --tenant nobody", "no port of tenant 'nobody'"),
])
def test_misuse(ibtenant, words, message):
    result = ibtenant("--state", ROOT / "tests/fixtures/release-1/master", *words.split(), exit=2)
    assert message in result.stderr and result.stdout == ""
