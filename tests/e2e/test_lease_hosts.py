"""Hosts that join and leave a lease, and the services that they keep between jobs."""

import hashlib
import json

import pytest

from harness import base_policy, section, star, wait_for
from harness.changes import NOTHING, key_writes
from harness.managers import fail_over, lease, start_standby

NODES = ["n1", "n2", "n3"]
IDLE = {0x0100, 0x7fff}


@pytest.fixture
def lab(make_lab):
    fabric = star(*NODES, "retired", "stor1", cards=2)
    return make_lab(fabric, {
        **base_policy(fabric),
        "leases.conf": section("leases", hosts=NODES, uses=["storage"]),
        "storage.conf": section("service", "storage", pkey=0x100, hosts=["stor1"])})


def test_hosts_join_and_leave_under_one_key_and_the_log_knows_when(lab):
    add = ["lease", "add", "--extend", "job", "--job", "7", "--user", "a\\da"]
    key = int(lab.ibtenant(*add, "n1", "--json").json["lease"]["pkey"], 0)
    with lab.shim.capture() as packets:
        lab.ibtenant(*add, "n2", "n3:mlx5_0")
        assert lab.reach("n1", "n2") and lab.keys("n3:mlx5_1") == IDLE
        lab.ibtenant("lease", "remove", "job", "n[2-3]")
    assert {packet.card[:2] for packet in key_writes(packets)} == {"n2", "n3"}
    assert lab.keys("n1") == {key | 0x8000, *IDLE} and lab.keys("n2") == IDLE

    generation = lab.status()["generation"]
    for words, cause in [(["remove", "job", "n[1-2]"], "n2:mlx5_0 is not in lease 'job'"),
                         (["remove", "job", "n9"], "no host 'n9'"),
                         (["remove", "storage", "stor1"], 'no lease named "storage"'),
                         (["add", "--extend", "storage", "n2"], "already a service"),
                         (["add", "--extend", "job", "retired"], "not among the hosts"),
                         (["add", "--extend", "job", "n2", "--user", "eve"], "not for the user")]:
        assert cause in lab.ibtenant("lease", *words, exit=1).stderr
    assert lab.status()["generation"] == generation
    lab.restart()
    assert lab.ibtenant("lease", "remove", "job", "n1", "--json").json["lease"]["job"] == "7"

    records = lab.records("lease")
    assert [(record["action"], record["hosts"]) for record in records] == [
        ("add", ["n1"]), ("extend", NODES), ("shrink", ["n1"]), ("end", ["n1"])]
    added, extended, shrunk, ended = (lab.records("outcome", gen=record["gen"])[-1]["time"]
                                      for record in records)
    lab.stop()
    lab.ibtenant("why", "n1", "n2", "--from", records[0]["time"], "--to", added, exit=1)
    lab.ibtenant("why", "n1", "n2", "--from", extended, "--to", shrunk)
    lab.ibtenant("why", "n1", "n2", "--at", shrunk, exit=1)
    lab.ibtenant("why", "n2", "stor1", "--at", ended)
    lab.ibtenant("audit", "verify", "--strict")
    report = lab.ibtenant("audit", "report", "--json").json
    assert [tenant["name"] for tenant in report["tenants"]] == ["job"]
    assert report["verdict"]["result"] == "apart"
    holders = lab.ibtenant("audit", "holders", "job", "--json").json["holders"]
    assert [(holder["began"]["generation"], holder["ended"]["generation"])
            for holder in holders] == [(2, 5), (3, 4), (3, 4)]
    evidence = lab.ibtenant("audit", "export", "--tenant", "job").stdout.splitlines()
    assert [line["time"] <= shrunk for line in map(json.loads, evidence)
            if line["type"] == "removed"] == [True] * 3 + [False] * 2


def test_a_lease_is_not_confirmed_while_a_host_is_absent_or_unread(lab):
    lab.unlink("n2")
    lab.unlink("n1:mlx5_1")
    lab.sweep()
    assert "n1:mlx5_1 is not on the fabric" in lab.ibtenant("lease", "add", "job", "n1").stderr
    add = ["lease", "add", "--extend", "job"]
    assert lab.ibtenant(*add, "n2", exit=1).stderr.count("n2 has no port on the fabric") == 1
    lab.ibtenant(*add, "n2", "--allow-absent")
    lab.relink("n2")
    lab.sweep()
    assert lab.reach("n1:mlx5_0", "n2")
    with lab.shim.fault("drop", "Set", "PKeyTable", target="n3:mlx5_0"):
        lab.ibtenant(*add, "n3", exit=1)
        assert "n3:mlx5_0 has not been read back" in lab.ibtenant(*add, "n3", exit=1).stderr


def test_a_removal_does_nothing_to_a_lease_that_changed_after_it_was_listed(lab):
    def revision():
        return lab.request("lease_list")["result"]["revisions"]["job"]

    def remove(listed):
        reply = lab.request("lease_remove", name="job", revision=listed)
        assert reply["exit"] == 0
        return reply["result"]["changed"]
    lab.apply({"leases.conf": section("leases", pkeys="0x7000-0x7000")})
    lease(lab, "job", "n1")
    first = revision()
    lab.ibtenant("lease", "end", "job")
    assert not remove(first)
    lease(lab, "job", "n1")
    second = revision()
    assert not remove(first)
    lease(lab, "job", "n1", extend=True)
    assert not remove(second) and lab.keys("n1") == {0xf000, 0x7fff}
    assert remove(revision()) and lab.keys("n1") == NOTHING


def test_storage_stays_in_place_while_leases_come_and_go(lab):
    assert lab.keys("n1") == IDLE and lab.keys("retired") == NOTHING
    lab.assert_apart(["n1"], ["n2"], ["retired"])
    assert lab.status()["ports"]["assigned"] == 4
    lab.join("n1:mlx5_0", 0x0100)
    lab.join("stor1:mlx5_0", 0x0100)
    groups = wait_for(lambda: lab.tables(routes=True).switches["leaf1"].multicast, "the group")
    index = lab.tables()["n1:mlx5_0"].table.index(0x0100)
    with lab.shim.capture() as packets:
        for _ in range(2):
            lease(lab, "job", "n[1-2]")
            lab.sweep()
            lab.ibtenant("lease", "end", "job")
    writes = [packet for packet in key_writes(packets) if not packet.modifier & 0xffff]
    assert {"n1:mlx5_0", lab.edge("n1:mlx5_0")} <= {packet.target for packet in writes}
    assert all(0x0100 in packet.keys for packet in writes)
    assert all(packet.table[index] == 0x0100 for packet in writes if packet.target == packet.card)
    assert lab.tables(routes=True).switches["leaf1"].multicast == groups


def test_a_standby_agrees_and_takes_idle_hosts_over(lab):
    standby = start_standby(lab)
    key = lease(lab, "job", "n1")
    wait_for(lambda: standby.request("status")["exit"] == 0, "the standby's reading")
    fail_over(lab, standby)
    assert lab.keys("n1") == {key, *IDLE} and lab.keys("n2") == IDLE
    assert "is held" in standby.ibtenant("lease", "add", "next", "n1", exit=1).stderr
    standby.ibtenant("lease", "add", "next", "n2")


@pytest.mark.parametrize("first_release", [True, False])
def test_only_the_first_release_may_have_left_idle_hosts_without_storage(lab, first_release):
    lab.apply({"old.conf": section("partition", "old", pkey=0x200, full=["n2", "retired"])})
    lab.stop()
    for host, table in ("n1", [0x7fff]), ("n2", [0x7fff, 0x8200]):
        for card in f"{host}:mlx5_0", f"{host}:mlx5_1":
            lab.write_table(card, table)
            lab.write_table(lab.edge(card), table)
    if first_release:
        path = lab.state / "policy/state"
        header, _, entries = path.read_bytes().split(b"\n", 2)
        header = json.dumps({name: json.loads(header)[name] for name in (
            "version", "generation", "in_force", "previous", "confirm_by", "rolled_back",
            "last_lease_pkey", "standby")}).encode()
        path.write_bytes(b"\n".join([header, hashlib.sha256(header).hexdigest().encode(), entries]))
    lab.start()
    assert lab.status()["frozen"] != first_release
    assert lab.keys("n1") == (IDLE if first_release else NOTHING)
    assert lab.keys("n2") == (IDLE if first_release else NOTHING) | {0x8200}
    assert not (first_release and lab.records("drift"))


def test_an_isolated_host_has_neither_its_jobs_key_nor_storage_until_release(lab):
    key = lease(lab, "job", "n[1-2]")
    lab.ibtenant("isolate", "n[2-3]")
    assert lab.keys("n2") == lab.keys("n3") == NOTHING
    assert lab.ibtenant("show", "services", "--json").json["services"][0]["idle_hosts"] == []
    said = lab.ibtenant("lease", "add", "--extend", "job", "n3", exit=1).stderr
    assert said.count("is isolated") == 2 and "n2:" in said and "n3:" in said
    lab.ibtenant("lease", "remove", "job", "n2")
    lab.ibtenant("release", "n3")
    assert (lab.keys("n2"), lab.keys("n3")) == (NOTHING, IDLE)
    lab.ibtenant("lease", "add", "--extend", "job", "n3")
    lab.ibtenant("isolate", "n1")
    lab.restart()
    assert (lab.keys("n1"), lab.keys("n3")) == (NOTHING, {key, *IDLE})
    lab.ibtenant("lease", "end", "job")
    assert (lab.keys("n1"), lab.keys("n3")) == (NOTHING, IDLE)
    lab.ibtenant("release", "n[1-2]")
    assert lab.keys("n1") == lab.keys("n2") == IDLE


def test_an_idle_host_with_no_room_for_the_service_is_refused(make_lab):
    lab = make_lab()
    lab.unlink("spare")
    lab.sweep()
    lab.shim.fault("patch", None, "NodeInfo", target="spare:mlx5_0", offset=28, data=b"\0\1")
    lab.relink("spare")
    lab.sweep()
    pool = {"leases.conf": 'leases { hosts = {"spare"} uses = {"storage"} }'}
    assert "spare:mlx5_0 needs 2 keys" in lab.apply(pool, exit=1).stderr
    lab.unlink("spare")
    lab.sweep()
    lab.apply()
    lab.relink("spare")
    lab.sweep()
    assert lab.ibtenant("show", "port", "spare:mlx5_0", "--json").json["status"] == "refused"
    assert (lab.keys("spare:mlx5_0"), lab.keys("spare:mlx5_1")) == ({0x7fff}, {0x7fff, 0x0100})
