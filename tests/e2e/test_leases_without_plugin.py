"""Leases that a plugin has left in its state folder."""

import fcntl
import os
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timezone

import pytest

from harness import section, tenant, wait_for
from harness.changes import ACME, NOTHING

MAY_USE_STORAGE = {"leases.conf": 'leases { may_use = {"storage"} }\n'}


@pytest.fixture
def stopped(lab):
    lab.apply(MAY_USE_STORAGE)
    lab.ibtenant("lease", "add", "job", "spare", "--uses", "storage")
    lab.stop()
    return lab


def start_on_safety_net(lab):
    lab.start(plugin=False, opensm_options={"partition_config_file": lab.state / "partitions.conf"})


def render(lab, *options):
    result = lab.ibtenant("render", "--out", "out", *options)
    return result, (lab.root / "out/partitions.conf").read_text()


def test_render_names_the_leases_that_it_includes(stopped):
    result, file = render(stopped)
    assert "job=0x" in file and "  job, key 0x" in result.stdout
    assert [lease["hosts"] for lease in render(stopped, "--json")[0].json["leases"]] == [["spare"]]
    listed = stopped.ibtenant("lease", "list", exit=2).stdout
    assert "spare" in listed and "From the state folder, not the fabric" in listed


def test_render_leaves_out_an_expired_lease(lab):
    def add_and_kill():
        lease = lab.ibtenant("lease", "add", "job", "spare", "--duration", "2s", "--json").json
        lab.kill()
        if lab.records("lease")[-1]["action"] == "add":
            return datetime.fromisoformat(lease["lease"]["expires"])
        lab.start()
    expires = wait_for(add_and_kill, "a crash before the lease expires")
    wait_for(lambda: datetime.now(timezone.utc) > expires, "the lease to expire")
    result, file = render(lab)
    assert "job=" not in file and "the lease 'job' expired at" in result.stderr
    lab.write(tenant("acme", 0x10, ["a1", "a2", "spare"]))
    assert render(lab, "--json")[0].json["leases"] == []


def test_a_lease_ends_with_no_plugin(stopped):
    lab = stopped
    result = lab.ibtenant("lease", "end", "job", "--reason", "left over", exit=1)
    assert "has ended in the state folder (generation 4), but not on the devices" in result.stdout
    record, = lab.records("lease", action="end")
    assert (record["tenant"], record["reason"], record["actor"]["uid"], record["gen"]) == (
        "job", "left over", os.geteuid(), 4)
    assert "job=" not in render(lab)[1]
    assert "no lease named" in lab.ibtenant("lease", "end", "job", exit=1).stderr
    lab.ibtenant("lease", "end", "job", "--if-exists")
    assert "no lease named" in lab.ibtenant("lease", "end", "acme", exit=1).stderr

    start_on_safety_net(lab)
    assert (lab.keys("spare"), lab.keys("a1")) == (NOTHING, ACME)
    lab.restart(plugin=True, opensm_options={})
    assert (lab.status()["generation"], lab.status()["leases"]) == (4, 0)
    lab.ibtenant("audit", "verify")


def test_the_plugin_takes_the_keys_of_an_ended_lease_when_it_starts(stopped):
    stopped.ibtenant("lease", "end", "job", exit=1)
    ended = stopped.records("lease", action="end")[0]["time"]
    stopped.start()
    wait_for(lambda: stopped.keys("spare") == NOTHING, "the revocation")
    then = stopped.ibtenant("show", "tenants", "--at", ended, "--json").json
    assert [tenant["name"] for tenant in then["tenants"]] == ["acme", "bank"]
    assert then["source"]["gap_kind"] == "stopped"


def test_ending_a_lease_gives_a_quarantined_card_nothing(lab):
    lab.apply(MAY_USE_STORAGE)
    lab.apply({"boot.conf": section("partition", "boot", pkey=0x200, full=["mgmt1"],
                                    limited=["ALL_CAS"])})
    lab.ibtenant("lease", "add", "job", "spare", "--uses", "storage")
    lab.recable("a2:mlx5_0", "leaf1/12")
    lab.sweep()
    wait_for(lambda: lab.keys("a2:mlx5_0") == NOTHING, "the quarantine")
    lab.stop()
    lab.ibtenant("lease", "end", "job", exit=1)
    start_on_safety_net(lab)
    assert (lab.keys("a2:mlx5_0"), lab.keys("a2:mlx5_1"), lab.keys("spare")) == (
        NOTHING, ACME | {0x200}, NOTHING | {0x200})


def test_a_damaged_safety_net_is_closed(stopped):
    net = stopped.state / "partitions.conf"
    net.write_text(net.read_text()[:-4])
    assert "missing or damaged" in stopped.ibtenant("lease", "end", "job", exit=1).stderr
    start_on_safety_net(stopped)
    assert stopped.keys("spare") == stopped.keys("a1") == NOTHING


def test_a_state_folder_that_is_held_is_left_alone(stopped):
    before = (stopped.state / "policy/state").read_bytes()
    folder = os.open(stopped.state, os.O_RDONLY)
    with ThreadPoolExecutor() as pool:
        try:
            fcntl.flock(folder, fcntl.LOCK_EX)
            waiting = pool.submit(stopped.ibtenant, "lease", "end", "job", exit=1)
            refused = stopped.ibtenant("lease", "end", "job", "--timeout", "100ms", exit=2)
            assert "something holds" in refused.stderr
            assert (stopped.state / "policy/state").read_bytes() == before
        finally:
            os.close(folder)
        assert "has ended" in waiting.result().stdout
