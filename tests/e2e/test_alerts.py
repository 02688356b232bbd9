"""The alert rules and the dashboard, against the metrics of a running plugin."""

import json
import re

from harness import ROOT, run, tenant, wait_for

FOLDER = ROOT / "examples/monitoring"
RULES = (FOLDER / "ibtenant.rules.yml").read_text()
PANELS = json.loads((FOLDER / "ibtenant.dashboard.json").read_text())["panels"]
QUERIES = [target["expr"].replace("$instance", "sm1") for panel in PANELS
           for target in panel["targets"]]


def samples(lab):
    path = lab.state / "metrics.prom"
    lines = path.read_text().splitlines() if path.exists() else []
    return dict(line.rsplit(" ", 1) for line in lines if line[0] != "#")


def test_every_rule_fires_in_a_test_that_passes():
    tests = FOLDER / "ibtenant.rules.test.yml"
    assert "SUCCESS" in run("promtool", "test", "rules", tests).stdout
    alerts = re.findall(r"alert: (\w+)", RULES)
    assert alerts and [name for name in alerts if f'"{name}"' not in tests.read_text()] == []


def test_the_dashboards_queries_are_valid(tmp_path):
    rules = [{"record": f"query:{n}", "expr": query} for n, query in enumerate(QUERIES)]
    (tmp_path / "rules.yml").write_text(json.dumps({"groups": [{"name": "a", "rules": rules}]}))
    assert f"{len(rules)} rules" in run("promtool", "check", "rules", tmp_path / "rules.yml").stdout


def test_the_plugin_has_the_metrics_and_kinds_that_they_use(lab):
    lab.unlink("b1")
    lab.unlink("b2")
    lab.sweep()
    lab.ibtenant("isolate", "a2")
    lab.ibtenant("isolate", "b2", "--repair")
    lab.apply(tenant("new", 0x30, ["spare"]), "--confirm", "1h")
    lab.write({"tenants.d/new.conf": None})
    wait_for(lambda: samples(lab).get("ibtenant_unapplied") == "1", "the metrics")
    found = {name.removeprefix("ibtenant_"): value for name, value in samples(lab).items()}
    wanted = {"absent_ports": "2", "isolated_ports": "2", "isolated_hosts": "1", "held_ports": "0",
              "repair_hosts": "1", "confirm_pending": "1",
              'tenant_ports{tenant="acme",state="up"}': "2",
              'tenant_ports{tenant="acme",state="quarantined"}': "2",
              'tenant_ports{tenant="bank",state="absent"}': "2"}
    assert {name: found[name] for name in wanted} == wanted
    deadline = int(found["confirm_deadline_timestamp_seconds"])
    assert 3000 < deadline - int(found["updated_timestamp_seconds"]) <= 3600

    offered = re.findall(r"^# TYPE (\w+)", (lab.state / "metrics.prom").read_text(), re.M)
    # test_shared_handover.py looks for those that need a shared store.
    used = set(re.findall(r"ibtenant_(?!store_|manager_)\w+", RULES + " ".join(QUERIES)))
    assert used - {*offered, *samples(lab)} == set()
    kinds = {kind for listed in re.findall(r'kind[=!~]+"([^"]+)"', RULES)
             for kind in listed.split("|")}
    assert kinds <= set(re.findall(r'"(\w+)"', (ROOT / "engine/core/alarm.h").read_text()))
