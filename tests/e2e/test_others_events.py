"""What holds, isolation and QoS drift mean for the holders of a host, and for each tenant."""

import re

from harness import tenant, wait_for
from harness.changes import MOVE_A2
from harness.managers import fail_over, lease, start_standby
from harness.reports import findings_of, now, only, report


def held_by(manager, host, *args):
    lines = manager.ibtenant("audit", "holders", host, *args, exit=(0, 1, 2)).stdout.splitlines()
    return [re.split("  +", line)[2] for line in lines if line.startswith(host)]


def test_a_lapsed_move_between_others_is_not_in_a_tenants_evidence(lab, tmp_path):
    lab.apply(tenant("cern", 0x30, ["spare"]))
    lab.apply(MOVE_A2, "--confirm", "300ms")
    wait_for(lambda: lab.records("alarm", kind="rollback_incomplete"), "the timer")
    assert findings_of(report(lab, "qualified")) == ["alarms"]
    assert held_by(lab, "a2") == ["tenant acme", "tenant bank", "held, with 0x7fff"]
    # A question about a much later time starts from the state, and sees no decision.
    assert held_by(lab, "a2", "--from", "2100-01-01") == ["held, with 0x7fff"]
    evidence = tmp_path / "cern.jsonl"
    evidence.write_text(lab.ibtenant("audit", "export", "--tenant", "cern").stdout)
    assert "undone" not in evidence.read_text()
    lab.ibtenant("audit", "export", "--verify", evidence)


def test_a_dropped_timer_is_the_operators_matter(lab):
    lab.apply(tenant("cern", 0x30, ["spare"]), "--confirm", "1h")
    standby = start_standby(lab)
    fail_over(lab, standby)
    standby.stop()
    lab.start()
    wait_for(lambda: lab.records("alarm", kind="timer_dropped"), "the alarm")
    assert "timer_dropped" in report(lab, "qualified")["alarms"]
    assert "alarms" not in findings_of(
        lab.ibtenant("audit", "report", "--tenant", "bank", "--json", exit=(0, 1)).json)


def test_isolation_is_named_and_is_no_news_to_another_tenant(lab):
    before = report(lab, "apart", "--tenant", "bank")
    lab.ibtenant("isolate", "a2", "--reason", "incident")
    lab.ibtenant("release", "a2")
    assert held_by(lab, "a2") == ["tenant acme", "isolated", "tenant acme"]
    rows = lab.ibtenant("audit", "holders", "a2", "--json").json["holders"]
    assert (rows[1]["kind"], rows[1]["isolated"], rows[1]["held"]) == ("quarantined", True, False)
    after = report(lab, "apart", "--tenant", "bank")
    assert after["verdict"] == before["verdict"]
    assert [len(entry["spans"]) for entry in after["reach"]] == [1] * len(before["reach"])


def test_held_hosts_concern_only_the_tenants_that_they_reach(lab):
    standby = start_standby(lab)
    key = lease(lab, "job", "spare")
    lab.apply(MOVE_A2)
    fail_over(lab, standby)
    wait_for(lambda: standby.records("alarm", kind="frozen"), "the holds")
    since = now()
    standby.sweep()

    also = ("--also", lab.state)
    assert held_by(standby, "spare", *also) == ["free", "lease job",
                                                f"held, with {key:#06x},0x7fff"]
    assert held_by(standby, "a2", *also) == ["tenant acme", "tenant bank", "held, as tenant bank"]
    assert findings_of(report(standby, "qualified", "--tenant", "bank", "--from", since)) == [
        "alarms"]
    report(standby, "apart", "--tenant", "acme", "--from", since)

    standby.apply()
    assert held_by(standby, "spare", *also)[-1] == "free"


def test_drift_of_qos_tables_is_reported_to_those_whose_port_it_is(qos_lab):
    lab = qos_lab(start=False, plugin_options={"verify_interval": 1})
    with lab.shim.fault("ignore", "Set", "VLArbitration", target="a1:mlx5_0", count=2):
        lab.start()
    wait_for(lambda: lab.records("qos", action="drift"), "the periodic read")
    found = report(lab, "qualified")
    drift = only(found, "qos_drift")
    assert findings_of(found) == ["qos_drift"]
    assert (drift["at"], drift["repaired"]) == ("a1:mlx5_0", True)
    page = lab.ibtenant("audit", "report", exit=1).stdout
    assert "No drift was found" not in page and "Drift of QoS tables" in page
    page = lab.ibtenant("audit", "report", "--tenant", "acme", exit=1).stdout
    assert "None of your ports" not in page and "changed the QoS tables" in page
    assert report(lab, "apart", "--tenant", "bank")["qos_drift"]["count"] == 0
