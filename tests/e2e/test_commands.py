"""What the everyday commands print about a running fabric, held against its devices."""

import datetime
import re
import shutil

import pytest

from harness import BUILD, ROOT, run, tenant, wait_for, write_files
from harness.build import sanitizers
from harness.changes import MOVE_A2


def now():
    return datetime.datetime.now(datetime.timezone.utc).isoformat()


def wait_until_confirmed(lab):
    def confirmed():
        ports = lab.ibtenant("show", "ports", "--json").json["ports"]
        return all(port["confirmed"] for port in ports if port["host"])
    wait_for(confirmed, "the first read-back")


def test_status_while_running_and_after(make_lab):
    lab = make_lab(enforcement=False)
    text = lab.ibtenant("status").stdout
    assert text.startswith("Healthy: 0 alarms")
    assert re.search(r"^Generation +1 \(files \w{12}\)$", text, re.M)
    assert "warning [keys_default]" in text
    assert "--strict" in lab.ibtenant("status", "--strict", exit=1).stdout

    lab.swap_card("a1:mlx5_0")
    lab.sweep()
    assert re.search(r"ALARM \[quarantine\].*\n.*\n  fix: +\w",
                     lab.ibtenant("status", exit=1).stdout)
    port, = lab.ibtenant("show", "quarantine", "--json").json["ports"]
    assert port["at"] == lab.edge("a1:mlx5_0")

    lab.stop()
    stopped = run(BUILD / "ibtenant", "--state", lab.state, "status", "--json", exit=2).json
    assert (stopped["running"], stopped["generation"]) == (False, 1)
    assert stopped["safety_net"] == str(lab.state / "partitions.conf")


def test_show_and_why_follow_the_plugin_and_not_the_files(lab):
    wait_until_confirmed(lab)
    lab.write(MOVE_A2)
    tables = lab.tables()
    for port in lab.ibtenant("show", "tenant", "acme", "--json").json["ports"]:
        assert {int(key, 16) for key in port["seen"]} == tables.keys(port["name"])
    assert "Decided: yes. Seen on the devices: yes." in lab.ibtenant("why", "a1", "a2").stdout
    lab.ibtenant("why", "a1", "a2", "--files", exit=1)


def test_files_that_are_not_in_force_are_pointed_out(lab):
    assert lab.ibtenant("status", "--json").json["unapplied"] is False
    assert "differ" not in lab.ibtenant("why", "a1", "a2").stderr
    lab.apply(MOVE_A2)
    lab.ibtenant("rollback")

    assert lab.ibtenant("status", "--json").json["unapplied"] is True
    assert "files are not those in force" in lab.ibtenant("status").stdout
    assert "add --files" in lab.ibtenant("why", "a1", "a2").stderr
    assert "not those in force" in lab.ibtenant("verify", exit=1).stderr
    lab.stop()
    assert "last in force" in lab.ibtenant("why", "a1", "a2", exit=1).stderr


def test_a_draft_is_planned_but_not_applied(lab, tmp_path):
    draft = tmp_path / "draft"
    shutil.copytree(lab.ibtenant("status", "--json").json["policy_dir"], draft)
    write_files(draft, MOVE_A2)
    result = lab.ibtenant("--policy", draft, "plan")
    assert "gains a2 (2 ports) from acme" in result.stdout and "apply --plan" not in result.stdout
    assert "not the plugin's folder" in result.stderr and "error" not in result.stderr
    assert "reads its policy from" in lab.ibtenant("--policy", draft, "apply", exit=2).stderr
    assert lab.reach("a1", "a2")


def test_audit_show_sums_up_the_posture(lab):
    def shown():
        return lab.ibtenant("audit", "show", "--type", "posture").stdout
    wait_for(shown, "the posture record")
    assert " posture fails: m_key, m_key_protection_level, sm_key, sa_key" in shown()


def test_why_believes_the_devices_over_the_decision(lab):
    with lab.shim.fault("ignore", "Set", "PKeyTable", target="a2:mlx5_0"):
        lab.write(tenant("acme", 0x10, ["a1"], uses=["storage"]))
        assert "a2:mlx5_0" in lab.ibtenant("apply", exit=1).stdout
        text = lab.ibtenant("why", "a1", "a2").stdout
        assert "joins them on the devices, against the policy" in text
        assert "Decided: no. Seen on the devices: yes." in text
        assert "UNCONFIRMED, holds 0x8010" in lab.ibtenant("show", "port", "a2:mlx5_0").stdout


def test_an_absent_host_reaches_nothing(lab):
    lab.unlink("a2")
    lab.sweep()
    text = lab.ibtenant("why", "a1", "a2", exit=1).stdout
    assert "would join them" in text and "a2: 2 of 2 ports not on the fabric" in text
    assert lab.ibtenant("show", "host", "a2").stdout.count("absent") == 2


def test_plan_apply_confirm_and_rollback(lab):
    lab.write(MOVE_A2)
    command = re.search(r"ibtenant (apply --plan \w+)", lab.ibtenant("plan").stdout)[1]
    text = lab.ibtenant(*command.split(), "--confirm", "10m").stdout
    assert "Generation 2 is in force: 2 ports changed and confirmed" in text
    assert lab.reach("a2", "b1")
    assert "unless 'ibtenant confirm' is run" in lab.ibtenant("status").stdout
    assert "Generation 2 is confirmed" in lab.ibtenant("confirm").stdout
    assert "error" in lab.ibtenant("confirm", exit=1).stderr
    assert "nothing to change" in lab.ibtenant("apply").stdout
    assert "2 ports changed and confirmed" in lab.ibtenant("rollback").stdout
    assert not lab.reach("a2", "b1")


def test_the_past_and_its_gaps(lab):
    wait_until_confirmed(lab)
    before = now()
    lab.apply(MOVE_A2)
    after = now()
    lab.stop()
    down = now()
    lab.start()

    answer = lab.ibtenant("why", "a1", "a2", "--at", before, "--json").json
    assert answer["seen"] and answer["source"]["generation"] == 1 and answer["source"]["observed"]
    lab.ibtenant("why", "a1", "a2", "--at", after, exit=1)
    assert lab.ibtenant("show", "--at", after, "host", "a2", "--json").json["tenants"] == ["bank"]

    result = lab.ibtenant("why", "a1", "a2", "--at", down, exit=1)
    assert "not observed" in result.stderr and "Seen on the devices: not known" in result.stdout
    assert "2001-01-01" in lab.ibtenant("why", "a1", "a2", "--at", "2001-01-01", exit=2).stderr


def test_a_lease_from_start_to_end(lab):
    text = lab.ibtenant("lease", "add", "job-7", "spare", "--job=7", "--duration=1h").stdout
    pkey = re.match(r"Lease job-7 has key (0x\w{4}) on spare until 2", text)[1]
    assert lab.tables()["spare:mlx5_0"].table[0] == int(pkey, 16) | 0x8000
    assert re.search(rf"^job-7 +{pkey} +7 +- ", lab.ibtenant("lease", "list").stdout, re.M)
    assert lab.ibtenant("show", "tenant", "job-7", "--json").json["lease"]["job"] == "7"
    refusal = lab.ibtenant("lease", "add", "job-8", "a1", exit=1).stderr
    assert refusal.startswith("ibtenant: error: lease 'job-8' takes a1") and "acme" in refusal

    lab.ibtenant("lease", "end", "JOB-7", "--if-exists")
    assert lab.keys("spare:mlx5_0") == {0x7fff}
    assert "job-7" in lab.ibtenant("lease", "end", "job-7", exit=1).stderr
    assert "no such lease" in lab.ibtenant("lease", "end", "job-7", "--if-exists").stdout
    assert lab.ibtenant("lease", "list").stdout == "No leases.\n"


@pytest.mark.skipif(bool(sanitizers()), reason="the demo runs a plain build")
def test_the_demo_runs_and_leaves_nothing(tmp_path):
    text = run(ROOT / "scripts/demo", env={"IBTENANT_BUILD": BUILD, "TMPDIR": tmp_path}).stdout
    assert re.findall(r"^ +0: (0x\w+)", text, re.M) == ["0x8010", "0x8020", "0x7fff", "0x8010"]
    assert "no: acme does not reach globex" in text
    assert list(tmp_path.iterdir()) == []
