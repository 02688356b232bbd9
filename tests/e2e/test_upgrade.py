"""What the first release stored opens whole."""

import shutil

import pytest

from harness import build
from harness.changes import ACME, BANK, NOTHING

RELEASE = build.ROOT / "tests/fixtures/release-1"


@pytest.fixture
def upgraded(make_lab):
    def start(fixture):
        lab = make_lab(start=False)
        shutil.copytree(RELEASE / fixture, lab.state, dirs_exist_ok=True)
        lab.start()
        return lab
    return start


def test_the_policy_the_lease_the_timer_and_the_way_back_are_all_there(upgraded):
    lab = upgraded("master")
    status = lab.ibtenant("status", "--json").json
    assert (status["generation"], status["frozen"], status["unapplied"]) == (3, False, True)
    assert status["confirm_by"].startswith("2036-")
    assert (lab.keys("a2"), lab.keys("spare")) == (BANK, {0xf000, 0x0100, 0x7fff})
    assert [lease["job"] for lease in lab.ibtenant("lease", "list", "--json").json["leases"]] \
        == ["17"]
    lab.ibtenant("rollback")
    lab.ibtenant("lease", "end", "job")
    assert (lab.keys("a2"), lab.keys("spare")) == (ACME, NOTHING)


def test_the_log_goes_on_and_answers_for_the_time_before(upgraded):
    lab = upgraded("master")
    lab.stop()
    lab.ibtenant("audit", "verify", "--strict")
    move, = lab.records("policy_accepted", reason="a2 to bank")
    lease, = lab.records("lease", action="add")
    lab.ibtenant("why", "a2", "a1", "--at", lab.records("outcome", gen=1)[-1]["time"])
    lab.ibtenant("why", "a2", "b1", "--at", lease["time"])
    report = lab.ibtenant("audit", "report", "--json", exit=1).json
    assert report["verdict"]["result"] == "qualified"
    assert move["reason"] in str(report["timeline"])


def test_its_generations_can_be_rolled_back_to(upgraded):
    lab = upgraded("master")
    assert "a2 to bank" in lab.ibtenant("rollback", "--list").stdout
    lab.ibtenant("rollback", "--to", 1)
    assert (lab.keys("a2"), lab.keys("spare")) == (ACME, {0xf000, 0x0100, 0x7fff})


def test_a_fabric_that_was_frozen_is_still_in_doubt(upgraded):
    lab = upgraded("frozen")
    assert lab.status()["frozen"] and lab.keys("a2") == NOTHING
    lab.apply()
    assert lab.keys("a2") == ACME
