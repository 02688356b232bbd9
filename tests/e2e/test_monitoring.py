"""Posture, violations and metrics."""

import subprocess

import pytest

from harness import section, wait_for
from harness.changes import MOVE_A2

SECRETS = {"m_key": "0x5ec2e7aa11223344", "sm_key": "0x5ec2e7bb11223344",
           "sa_key": "0x5ec2e7cc11223344", "m_key_protection_level": 2}


def posture(lab, **options):
    checks = lab.ibtenant("posture", "--json", **options).json["checks"]
    return {check["id"]: check for check in checks}


def having(checks, result):
    return {name for name, check in checks.items() if check["result"] == result}


def test_a_default_fabric_fails_with_fixes_and_what_it_lacks_is_no_pass(make_lab):
    lab = make_lab(enforcement=False)
    checks = posture(lab, exit=1)
    assert having(checks, "fail") == {"m_key", "m_key_protection_level", "sm_key", "sa_key"}
    assert having(checks, "not available") == {"enforcement", "vendor_keys", "cc_key"}
    assert "fix: set a random 64-bit m_key" in lab.ibtenant("posture", exit=1).stdout
    record = wait_for(lambda: lab.records("posture"), "a record")[-1]
    assert record["checks"] == list(checks.values())


def test_weak_spots_of_the_policy_are_named(lab):
    lab.apply({"inventory.conf": lab.topology.inventory(pinned=False),
               "qos.conf": section("qos", "gold", share=50, police=False),
               "default.conf": section("partition", "all", pkey=0x7fff, limited=["ALL"],
                                       full=["SELF", "spare"])})
    (lab.policy / "storage.conf").chmod(0o666)
    checks = posture(lab, exit=1)
    assert checks["default_partition"]["detail"].startswith("spare:mlx5_0, spare:mlx5_1: full")
    assert checks["policed_classes"]["detail"].startswith("gold: not policed")
    assert "more: not pinned" in checks["pinned_ports"]["detail"]
    assert "storage.conf (mode 666" in checks["permissions"]["detail"]


def test_secret_keys_pass_and_appear_nowhere(make_lab):
    lab = make_lab(opensm_options=SECRETS, enforcement=True)
    checks = posture(lab, exit=(0, 1))
    assert having(checks, "fail") <= {"permissions", "key_output"}
    assert checks["enforcement"]["result"] == "pass"
    with lab.shim.capture() as packets:
        lab.apply(MOVE_A2)
    assert packets
    lab.trap(256, "b1", "a1", int(SECRETS["m_key"], 0))
    wait_for(lambda: lab.records("violation") and lab.records("posture"), "the records")

    neutral = lab.ibtenant("posture", "--neutral").json
    assert neutral["partitions"][0] == {"name": "acme", "partition_key": "0x0010",
                                        "tenant_id": "acme", "status": "Ready"}
    assert {name: key["configured"] for name, key in neutral["keys"].items()} == {
        "p_key": True, "management_key": True, "aggregation_management_key": None,
        "vendor_specific_key": None, "congestion_control_key": None, "node2node_key": None,
        "manager2node_key": None}
    written = [path.read_text() for path in lab.state.glob("audit/*")]
    assert "5ec2e7" not in str([checks, neutral, lab.status(), written]).lower()


@pytest.mark.parametrize("trap, kind", [(256, "bad_m_key"), (257, "bad_p_key"), (258, "bad_q_key"),
                                        (259, "switch_bad_p_key")])
def test_a_bad_key_trap_names_both_tenants_and_the_rule(lab, trap, kind):
    lab.trap(trap, "b1", "a1", 0x8010)
    record, = wait_for(lambda: lab.records("violation"), "a record")
    assert (record["kind"], record["host"], record["tenant"]) == (kind, "b1", "bank")
    assert record["target"]["tenant"] == "acme"
    if trap in (257, 259):
        assert "members of acme (tenants.d/acme.conf:" in record["rule"]
    assert f"0x80 -> osmtenant: violation: {kind}" in lab.log()


@pytest.mark.threads
def test_a_flood_makes_few_records_and_loses_no_count(lab):
    for _ in range(6):
        lab.trap(257, "b1", "a1", 0x8010)
    wait_for(lambda: lab.status()["violations"]["bad_p_key"] == 6, "all traps")
    lab.stop()
    counts = [record["count"] for record in lab.records("violation")]
    assert sum(counts) == 6 and len(counts) < 6


def metrics(lab):
    path = lab.state / "metrics.prom"
    lines = path.read_text().splitlines() if path.exists() else []
    return {name: float(value) for name, value in
            (line.rsplit(" ", 1) for line in lines if line[0] != "#")}


@pytest.mark.threads
def test_counters_become_violations_and_traffic_per_tenant(make_lab):
    lab = make_lab(opensm_options={"perfmgr": True, "perfmgr_sweep_time_s": 1})
    sent = 'ibtenant_tenant_sent_bytes_total{tenant="acme"}'
    wait_for(lambda: sent in metrics(lab), "the first counters")
    card = lab.topology.select("a1:mlx5_0")[0].id
    switch, number = lab.topology.select("b1:mlx5_0")[0].links[1]
    for counters in ("PortCounters", "PortCountersExtended"):
        lab.console(f'PerformanceSet "{card}"[1] {counters}.PortXmitData=1000000')
    lab.console(f'PerformanceSet "{switch.id}"[{number}] PortCounters.PortRcvConstraintErrors=7')
    record, = wait_for(lambda: lab.records("violation"), "a record")
    assert (record["kind"], record["tenant"], record["count"]) == ("constraint_errors", "bank", 7)

    lab.apply(MOVE_A2)
    wait_for(lambda: metrics(lab)["ibtenant_generation"] == 2 and metrics(lab)[sent] > 3.9e6,
             "new metrics")
    found = metrics(lab)
    assert found[sent.replace("acme", "bank")] < 1e6
    assert found['ibtenant_violations_total{kind="constraint_errors"}'] == 7
    assert found["ibtenant_healthy"] == found["ibtenant_apply_duration_seconds_count"] == 1
    subprocess.run(["promtool", "check", "metrics"], check=True,
                   input=(lab.state / "metrics.prom").read_bytes())
