"""Leases in the plugin: restarts, expiry, and keys that come round again."""

from harness import section, wait_for
from harness.changes import ACME, NOTHING


def add(lab, name, hosts, exit=0, **members):
    reply = lab.request("lease_add", name=name, hosts=hosts, **members)
    assert reply["exit"] == exit, reply
    return int(reply["result"]["lease"]["pkey"], 0) if exit == 0 else str(reply["diagnostics"])


def test_a_lease_survives_a_crash_and_then_expires(lab):
    key = add(lab, "job", "spare", duration=3_000_000, job="17", user="ada")
    lab.kill()
    lab.start()
    assert lab.records("decision", host="spare", cause="start")[0]["tenant"] == "job"
    assert lab.records("drift") == []
    wait_for(lambda: lab.records("outcome", host="spare", gen=3), "the expiry")
    assert lab.keys("spare") == NOTHING
    assert [(record["action"], record["job"], record["user"], int(record["pkey"], 0))
            for record in lab.records("lease")] \
        == [("add", "17", "ada", key), ("expire", "17", "ada", key)]


def test_a_key_is_not_used_again_until_its_revocation_is_confirmed(lab):
    lab.apply({"pool.conf": section("leases", pkeys="0x7000-0x7000"),
               "management.conf": section("management", hosts=["mgmt1"])})
    assert add(lab, "first", "spare") == 0x7000
    with lab.shim.fault("drop", "Set", "PKeyTable", target="spare:mlx5_1"):
        assert lab.request("lease_end", name="first")["exit"] == 1
        assert "pool" in add(lab, "second", "mgmt2", exit=1)
    wait_for(lambda: not lab.status()["ports"]["unconfirmed"], "the revocation")
    assert add(lab, "second", "mgmt2") == 0x7000
    assert not lab.reach("spare", "mgmt2")


def test_a_lease_obeys_tenants_and_assertions(lab):
    assert "acme" in add(lab, "job", "a1", exit=1)
    assert lab.keys("a1") == ACME
    lab.apply({"never.conf": section("never", "no-storage", from_=["spare"], to=["stor1"]),
               "pool.conf": section("leases", may_use=["storage"])})
    assert "no-storage" in add(lab, "job", "spare", uses="storage", exit=1)
    assert lab.keys("spare") == NOTHING


def test_a_lease_gets_only_the_services_that_the_policy_allows(lab):
    lab.apply({"vault.conf": section("service", "vault", pkey=0x101, hosts=["mgmt2"])})
    assert "allows leases no service" in add(lab, "job", "spare", uses="vault", exit=1)
    lab.apply({"pool.conf": section("leases", may_use=["storage"])})
    assert "allows leases only storage" in add(lab, "job", "spare", uses="storage,vault", exit=1)
    assert lab.keys("spare") == NOTHING
    key = add(lab, "job", "spare", uses="storage") | 0x8000
    assert lab.keys("spare") == {key, 0x100, 0x7fff}
    lab.apply({"pool.conf": None})
    assert lab.keys("spare") == {key, 0x7fff}


def test_a_never_from_all_covers_a_lease(lab):
    lab.apply({"pool.conf": section("leases", uses=["storage"]),
               "never.conf": section("never", "private", to=["storage"],
                                     from_all_but=["acme", "bank", "management"])})
    assert "never 'private' fails: spare" in add(lab, "job", "spare", exit=1)
    assert lab.keys("spare") == NOTHING
    key = add(lab, "job", "spare", uses="") | 0x8000
    assert lab.keys("spare") == {key, 0x7fff}


def test_a_stuck_port_elsewhere_does_not_fail_a_lease(lab):
    with lab.shim.fault("drop", "Set", "PKeyTable", target="b1:mlx5_0"):
        lab.apply({"tenants.d/bank.conf": None}, exit=1)
        assert add(lab, "job", "spare") | 0x8000 in lab.keys("spare")
