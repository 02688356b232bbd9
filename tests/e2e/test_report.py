"""audit report, on the logs of a running subnet manager."""

import datetime
import hashlib
import json
import shutil

from harness import section, tenant, two_leaves, wait_for
from harness.changes import MOVE_A2, tenants
from harness.reports import findings_of, now, only, report


def test_changes_leave_the_tenants_apart(lab):
    lab.apply(MOVE_A2, "--reason", "ticket 42")
    swapped = {**tenant("acme", 0x20, ["a1"]), **tenant("bank", 0x10, ["a2", "b1", "b2"])}
    lab.apply(swapped)
    lab.ibtenant("lease", "add", "job1", "spare")
    lab.ibtenant("lease", "end", "job1")
    lab.stop()

    found = report(lab, "apart")
    assert not any(reason["finding"] for reason in found["verdict"]["reasons"])
    assert found["period"]["observed_us"] == found["period"]["duration_us"] > 0
    assert [(t["name"], t["pkey"], t["ports"]) for t in found["tenants"]] == [
        ("acme", "0x0020", 2), ("bank", "0x0010", 6), ("job1", None, 0)]
    assert {s["kind"]: (s["hosts"], s["tenants"]) for s in found["shared"]} == {
        "service": (["stor1"], ["acme", "bank"]),
        "management": (["mgmt1", "mgmt2"], ["acme", "bank"])}
    change, = [c for c in found["timeline"]["listed"] if c["reason"] == "ticket 42"]
    assert (change["ports"], change["moves"]) == (2, [{"host": "a2", "from": "acme", "to": "bank"}])
    assert "uid" in change["actor"]
    cabled = {f"{s['name']}/{p['number']}": p["tenant"]
              for s in found["switches"] for p in s["ports"]}
    assert cabled[lab.edge("a2:mlx5_1")] == "bank"
    about = found["about"]
    assert about["simulated"] and about["command"] == "ibtenant audit report --json"
    assert [manager["writer"] for manager in about["managers"]] == ["plugin"]
    assert found["enforcement"] == "all" and "enforce" not in str(found["verdict"])


def test_leases_are_summed_up_and_crowd_nothing_out(lab):
    lab.apply(MOVE_A2, "--reason", "by hand")
    for number in range(110):
        lab.request("lease_add", name="job", hosts="spare", user=f"user{number % 2}")
        lab.request("lease_end", name="job")
    found = report(lab, "apart")
    assert (found["leases"]["count"], found["leases"]["users"]) == (110, {"user0": 55, "user1": 55})
    assert found["timeline"]["listed"][-1]["reason"] == "by hand"


def test_a_foreign_key_on_a_port_is_a_breach(make_lab):
    lab = make_lab(plugin_options={"verify_interval": 0})
    lab.apply({"never.conf": 'never "cards" { from = {"acme"}  to = {"bank"} }\n'})
    before = now()
    lab.write_table("a1:mlx5_0", [0x8010, 0x8020, 0x0100, 0x7fff])
    assert lab.reach("a1:mlx5_0", "b1:mlx5_0") is not None
    lab.restart()
    after = now()

    found = report(lab, "not_apart")
    breach = only(found, "joined_as_seen")
    assert found["joined_as_decided"]["count"] == 0
    assert (breach["pkey"], breach["full"]) == ("0x0020", ["acme", "bank"])
    assert breach["witnesses"][0] == "a1:mlx5_0" and breach["until"] < after
    assert only(found, "drift")["port"] == "a1:mlx5_0"
    assert [(a["name"], a["result"]) for a in found["assertions"]] == [("cards", "broken")]
    assert only(found, "incidents")["tenants"] == ["acme", "bank"]
    assert "drift" not in findings_of(found)
    # No reading shows that the key was not there yet.
    assert breach["from"] < before
    shorter = report(lab, "not_apart", "--to", before)
    assert (only(shorter, "incidents")["from"], only(shorter, "drift")["until"]) == (
        breach["from"], None)
    assert "found after this period" in shorter["verdict"]["summary"]
    repaired = report(lab, "apart", "--from", after, "--to", now())
    assert repaired["assertions"][0]["result"] == "holds"


def test_drift_counts_from_the_last_good_reading(make_lab):
    lab = make_lab(plugin_options={"verify_interval": 1})
    lab.write_table(lab.edge("a1:mlx5_0"), [0x8010, 0x8020, 0x0100, 0x7fff])
    record = wait_for(lambda: lab.records("drift"), "the drift")[0]
    lab.sweep()
    drift = only(report(lab, "qualified"), "drift")
    assert drift["from"] < drift["found"] == record["time"] < drift["until"]
    # A period that ends before it was found cannot be called clean.
    just_before = (datetime.datetime.fromisoformat(record["time"])
                   - datetime.timedelta(microseconds=1))
    assert only(report(lab, "qualified", "--to", just_before.isoformat()), "drift")["until"] is None


def test_a_key_that_cannot_be_revoked_is_a_breach(lab):
    with lab.shim.fault("ignore", "Set", "PKeyTable", target="a2:mlx5_0"):
        lab.apply(MOVE_A2, exit=1)
        found = report(lab, "not_apart")
    assert found["joined_as_seen"]["listed"][-1]["witnesses"][0] == "a2:mlx5_0"
    assert "a2:mlx5_0" in [port["port"] for port in found["unconfirmed"]["listed"]]


def test_a_decision_that_joins_tenants_is_a_breach_whatever_was_read(lab, ibtenant, tmp_path):
    # The evaluator never decides this, so a copy of the log is given the records of one that does.
    wait_for(lambda: lab.records("verified"), "the first read-back")
    lab.kill()
    copy = shutil.copytree(lab.state, tmp_path / "copy",
                           ignore=shutil.ignore_patterns("lab", "*.sock"))
    path, = copy.glob("audit/*.jsonl")
    lines = path.read_bytes().splitlines()
    decision, outcome = (lab.records(kind, guid=f"{lab.guid('a1'):#018x}")[0]
                         for kind in ("decision", "outcome"))
    for record in {**decision, "after": decision["after"] + ["0x0020"]}, outcome, decision, outcome:
        chained = {**record, "seq": len(lines) + 1, "time": now(),
                   "prev": hashlib.sha256(lines[-1]).hexdigest()}
        lines.append(json.dumps(chained, separators=(",", ":")).encode())
    path.write_bytes(b"\n".join(lines) + b"\n")

    found = ibtenant("--state", copy, "audit", "report", "--json", exit=1).json
    assert found["verdict"]["result"] == "not_apart" and found["chain"][0]["intact"]
    assert [r["kind"] for r in found["verdict"]["reasons"] if r["finding"]] == ["joined_as_decided"]
    breach = only(found, "joined_as_decided")
    assert (breach["pkey"], breach["full"], breach["limited"]) == ("0x0020", ["bank"], ["acme"])
    assert sorted(breach["witnesses"]) == ["a1:mlx5_0", "b1:mlx5_0"] and breach["until"]


def test_runs_of_verify_make_a_report(make_lab):
    lab = make_lab()
    log = ("--state", lab.root / "runs")
    wait_for(lambda: lab.status()["statistics"]["last_verified"], "the first read-back")
    table = lab.tables()["a1:mlx5_0"].table

    def run(exit=0):
        lab.ibtenant("verify", "--record", *log, exit=exit)
        return now()

    first = run()
    assert [t["ports"] for t in report(lab, "apart", *log)["tenants"]] == [4, 4]
    second = run()
    found = report(lab, "apart", *log)
    assert only(found, "gaps")["causes"] == {"stopped": "no run of verify was under way"}
    assert (found["period"]["readings"], found["enforcement"]) == (2, "all")
    assert "start" not in [change["type"] for change in found["timeline"]["listed"]]
    report(lab, "qualified", *log, "--max-gap", "1ms")
    lab.write_table("a1:mlx5_0", [0x8010, 0x0100, 0x7fff, 0x8020])
    third = run(exit=1)
    run(exit=1)
    lab.write_table("a1:mlx5_0", table)
    repaired = now()
    run()

    breach = only(report(lab, "not_apart", *log), "joined_as_seen")
    assert first < breach["from"] < second and breach["until"] > repaired
    assert only(report(lab, "not_apart", *log, "--to", second), "drift")["port"] == "a1:mlx5_0"
    only(report(lab, "not_apart", *log, "--to", third), "drift")


def test_what_differs_between_two_readings_is_a_change(lab):
    log = ("--state", lab.root / "runs")
    lab.ibtenant("verify", "--record", *log)
    lab.apply(MOVE_A2)
    lab.ibtenant("verify", "--record", *log)
    lab.unlink("b2")
    lab.ibtenant("verify", "--record", *log)
    found = report(lab, "qualified", *log)
    assert [gap["same_tables"] for gap in found["gaps"]["listed"]] == [False, False]
    assert [(c["type"], c["ports"], c["moves"]) for c in found["timeline"]["listed"][-2:]] == [
        ("policy_accepted", 2, [{"host": "a2", "from": "acme", "to": "bank"}]), ("reading", 2, [])]
    assert "uid" in found["timeline"]["listed"][-1]["actor"]


def test_a_declared_bridge_is_shown_and_is_no_finding(lab):
    lab.apply({"bridge.conf": section("partition", "link", pkey=0x300, full=["a1"],
                                      limited=["b1"], bridges=["acme", "bank"])})
    lab.apply({"bridge.conf": None})
    found = report(lab, "apart")
    bridge = only(found, "bridges")
    assert (bridge["partition"], bridge["full"], bridge["limited"]) == ("link", ["acme"], ["bank"])
    assert "except where the policy bridges" in found["verdict"]["summary"]


def test_short_gaps_with_the_same_tables_leave_the_tenants_apart(lab):
    lab.restart()
    lab.kill()
    down = now()
    lab.start()
    found = report(lab, "apart")
    assert [gap["bridged"] for gap in found["gaps"]["listed"]] == [True, True]
    assert [c["type"] for c in found["timeline"]["listed"]].count("crash") == 1
    assert "counts as watched" in lab.ibtenant("why", "acme", "bank", "--at", down, exit=1).stdout
    assert "counts as watched" not in lab.ibtenant("why", "acme", "bank", "--at", now(),
                                                   exit=1).stdout
    assert findings_of(report(lab, "qualified", "--max-gap", "0")) == ["gaps"]
    lab.ibtenant("why", "acme", "bank", "--at", down, "--max-gap", "0", exit=2)


def test_other_gaps_qualify_and_quarantine_outlasts_them(lab):
    guid = lab.swap_card("a2:mlx5_0")
    lab.sweep()
    lab.kill()
    down = now()
    lab.unlink("b2")
    lab.start()

    found = report(lab, "qualified")
    gap = only(found, "gaps")
    assert gap["from"] < down < gap["until"] and "ended" in gap["causes"]
    held = only(found, "quarantine")
    assert (int(held["guid"], 16), held["what"], held["until"]) == (guid, "unknown", None)
    assert report(lab, "unproven", "--from", down, "--to", down)["period"]["observed_us"] == 0
    assert "before_log" in report(lab, "qualified", "--from", "2020-01-01")["gaps"]["listed"][0][
        "causes"]


def test_a_standbys_log_fills_the_masters_gap(lab):
    standby = lab.standby()
    lab.stop()
    wait_for(lambda: standby.records("outcome"), "the takeover", timeout=90)
    standby.sweep()
    since = now()
    standby.apply(MOVE_A2)
    period = ("--from", since, "--to", now())
    report(lab, "unproven", *period)
    found = report(lab, "apart", *period, "--also", standby.state)
    assert [t["ports"] for t in found["tenants"]] == [2, 6] and len(found["chain"]) == 2
    assert only(report(lab, "apart", "--also", standby.state), "gaps")["bridged"]


def test_two_logs_tell_one_story_of_a_crash_and_a_frozen_takeover(lab):
    standby = lab.standby()
    wait_for(lambda: standby.status()["role"] == "standby" and standby.status()["generation"],
             "a standby with a policy")
    # To the standby, this tenant's key is unknown and its hosts are acme's and bank's.
    carol = {**tenants(["a1"], ["b1"]), **tenant("carol", 0x30, ["a2", "b2"])}
    lab.apply(carol, "--reason", "on the master")
    before = lab.records("outcome")[-1]["time"]
    lab.sweep()
    wait_for(lambda: lab.records()[-1]["time"] > before, "a later record")
    lab.kill()
    down = now()
    wait_for(lambda: standby.status()["statistics"]["sweeps"], "the takeover", timeout=90)
    assert standby.status()["frozen"]
    standby.apply({**carol, **tenants(["a1", "spare"], ["b1"])}, "--reason", "on the standby")
    also, end = ("--also", standby.state), ("--to", now())

    found = report(lab, "qualified", *also, *end)
    gap = only(found, "gaps")
    assert gap["from"] < down < gap["until"] and list(gap["causes"]) == ["ended"]
    assert found["alarms"]["frozen"] == "alarm" and [c["intact"] for c in found["chain"]] == [
        True, True]
    assert [(t["name"], t["ports"]) for t in found["tenants"]] == [
        ("acme", 4), ("bank", 2), ("carol", 4)]
    assert [(c["log"], c["reason"]) for c in found["timeline"]["listed"]
            if c["type"] == "policy_accepted" and c["reason"]] == [
        (0, "on the master"), (1, "on the standby")]
    other_way = report(standby, "qualified", "--also", lab.state, *end)
    assert (other_way["gaps"], other_way["tenants"]) == (found["gaps"], found["tenants"])
    lab.ibtenant("why", "a1", "spare", "--at", before, *also, exit=1)
    lab.ibtenant("why", "a1", "spare", "--at", now(), *also)


def test_a_damaged_log_proves_nothing(lab, ibtenant, tmp_path):
    lab.apply(MOVE_A2, "--reason", "original")
    lab.stop()
    copy = shutil.copytree(lab.state, tmp_path / "copy", ignore=shutil.ignore_patterns("lab"))
    path, = copy.glob("audit/*.jsonl")
    whole = path.read_bytes()
    for damaged in (whole.replace(b"original", b"doctored", 1), whole[:len(whole) // 2],
                    whole.replace(b'"after":[', b'"after":{'), b"", b"\0\xff\n" * 9):
        path.write_bytes(damaged)
        found = ibtenant("--state", copy, "audit", "report", "--json", exit=1).json
        assert found["verdict"]["result"] == "unproven" and found["chain"][0]["findings"]


def test_posture_is_found_before_the_period(lab):
    record = wait_for(lambda: lab.records("posture"), "the posture")[-1]
    lab.sweep()
    assert report(lab, "apart", "--from", now(), "--to", "2999-01-01")["posture"]["checks"] == (
        record["checks"])


def test_a_cards_description_stays_text(make_lab):
    topology = two_leaves()
    topology.add_host("=1+<img src=x>", ["leaf1"], enrolled=False)
    lab = make_lab(topology)
    assert only(report(lab, "apart"), "quarantine")["what"] == "unknown"
    assert ',"=' not in lab.ibtenant("audit", "export", "--format", "csv").stdout
