"""Events that come close together or bear on each other, which random histories seldom bring."""

import json

from harness import section, tenant, wait_for
from harness.changes import MOVE_A2, tenants
from harness.managers import lease
from harness.reports import now, report


def ignoring_writes(lab, card):
    return lab.shim.fault("ignore", "Set", "PKeyTable", target=card)


def never(*names):
    return {"vault.conf": section("service", "vault", pkey=0x101, hosts=["spare"]),
            "never.conf": section("never", "private", from_=names, to=["vault"])}


def test_a_crash_just_after_a_change_is_a_short_gap(lab):
    lab.apply(MOVE_A2)
    lab.kill()
    lab.start()
    assert report(lab, "apart")["gaps"]["count"] == 1


def test_a_change_does_not_wait_for_a_stuck_port_elsewhere(lab):
    with ignoring_writes(lab, "a1:mlx5_0"):
        lab.apply(tenants(["a2"], ["b1", "b2"]), exit=1)
        lab.apply(tenants(["a2"], ["b1"]))
        after = now()
    lab.sweep()
    lab.ibtenant("why", "b1", "b2", "--at", after, exit=1)


def test_hosts_that_leave_one_after_the_other(lab):
    lab.unlink("a1")
    lab.sweep()
    between = now()
    lab.unlink("b1")
    lab.sweep()
    lab.ibtenant("why", "a1", "a2", "--at", between, exit=1)
    lab.ibtenant("why", "b1", "b2", "--at", between)


def test_what_a_stuck_port_gains_is_on_record(lab):
    with ignoring_writes(lab, "a1:mlx5_0"):
        lab.apply(tenants(["a2"], ["b1", "b2"]), exit=1)
        lab.write_table("a1:mlx5_0", [0x8010, 0x8020, 0x7fff])
        lab.sweep()
        wait_for(lambda: "0x8020" in lab.records("outcome", host="a1", port="mlx5_0")[-1]["seen"],
                 "a record of the new key")
        lab.ibtenant("why", "a1", "bank", "--at", now())


def test_drift_beside_a_snapshot(make_lab):
    lab = make_lab(plugin_options={"verify_interval": "50ms", "audit_rotate": 4096})
    with ignoring_writes(lab, "a1:mlx5_0"):
        lab.apply({"note.conf": "# fills the file\n" * 4096})
        lab.write_table("a1:mlx5_0", [0x8010, 0x0100, 0x8020, 0x7fff])
        wait_for(lambda: lab.alarms("unconfirmed"), "the drift to be found")
        lab.ibtenant("why", "a1", "bank", "--at", now())
    evidence = lab.ibtenant("audit", "export", "--tenant", "acme").stdout
    assert "removed" not in [json.loads(line)["type"] for line in evidence.splitlines()]


def test_a_lease_that_ends_offline_leaves_no_drift(lab):
    lease(lab, "job", "spare")
    during = now()
    lab.stop()
    lab.ibtenant("lease", "end", "job", exit=(0, 1))
    lab.start()
    report(lab, "apart", "--to", during)
    assert report(lab, "qualified")["drift"]["count"] == 0


def test_a_lapse_does_not_pass_to_a_later_tenant_of_that_name(lab):
    lab.apply(never("acme", "bank"))
    lab.apply({"never.conf": None, "tenants.d/acme.conf": None})
    lab.apply(tenant("acme", 0x30, ["a1"], uses=["vault"]))
    assertion, = report(lab, "qualified")["assertions"]
    assert (assertion["result"], assertion["broken_while_lapsed"]["count"]) == ("lapsed", 0)
    assert report(lab, "apart", "--tenant", "acme")["assertions"] == []

    lab.apply({**never("acme", "bank"), **tenant("acme", 0x30, ["a1"])})
    assert [one["result"] for one in report(lab, "apart", "--tenant", "acme")["assertions"]] \
        == ["holds"]


def test_a_tenant_is_not_told_that_another_broke_their_assertion(make_lab):
    lab = make_lab(plugin_options={"verify_interval": "50ms"})
    lab.apply(never("acme", "bank"))
    lab.write_table("a1:mlx5_0", [0x8010, 0x0100, 0x0101, 0x7fff])
    wait_for(lambda: lab.records("drift"), "the drift to be found")
    assert report(lab, "not_apart", "--tenant", "acme")["assertions"][0]["result"] == "broken"
    assert report(lab, "apart", "--tenant", "bank")["assertions"][0]["result"] == "holds"


def test_a_tenant_is_not_told_whom_a_bridge_joins_it_to(lab):
    lab.apply({"link.conf": section("partition", "link", pkey=0x300, full=["a1", "b1"],
                                    bridges=["acme", "bank"])})
    own = report(lab, "apart", "--tenant", "acme")
    assert own["bridges"]["count"] == 1
    evidence = lab.ibtenant("audit", "export", "--tenant", "acme").stdout
    assert "bank" not in json.dumps(own) + evidence
