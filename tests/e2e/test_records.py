"""What the audit log says of its writer, of absent hosts, of refusals and of sudo."""

import csv
import io
import os
import shutil
import socket

import pytest

from harness import build, run, wait_for
from harness.changes import BANK, MOVE_A2, NOTHING, tenants
from harness.managers import start_standby

ALICE = {"SUDO_USER": "alice", "SUDO_UID": "1207"}
only_as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can take other ids")


def writer_of(record):
    return {key: record[key] for key in ("writer", "site", "sm_host", "version", "simulated")}


def this_writer(lab, writer, site):
    return {"writer": writer, "site": site, "sm_host": socket.gethostname(), "simulated": True,
            "version": lab.ibtenant("--version").stdout.split()[1]}


def test_starts_and_snapshots_name_the_plugin_and_its_site(lab):
    lab.restart(plugin_options={"site": "Z\u00fcrich-1"})
    for kind in "start", "snapshot":
        records = lab.records(kind)
        assert writer_of(records[0]) == this_writer(lab, "plugin", None)
        assert writer_of(records[-1]) == this_writer(lab, "plugin", "Z\u00fcrich-1")

    lab.restart(plugin_options={"site": "x" * 101})
    assert "site takes a name of 1 to 100 bytes" in lab.alarms("options")[0]["message"]
    assert lab.records("start")[-1]["site"] is None


def test_a_reading_names_its_site_and_who_took_it(lab, tmp_path):
    state = ("--state", tmp_path / "readings")
    for words, error in ((["--site", "x"], "needs --record"),
                         (["--record", "--site", ""], "--site takes a name of 1 to 100 bytes")):
        assert error in lab.ibtenant(*state, "verify", *words, exit=2).stderr
    assert not state[1].exists()

    lab.ibtenant(*state, "verify", "--record", "--site", "hall 2\033")
    records = {record["type"]: record
               for record in lab.ibtenant(*state, "audit", "show", "--json").json["records"]}
    for kind in "start", "snapshot":
        assert writer_of(records[kind]) == this_writer(lab, "verify", "hall 2\\x1b")
    assert records["start"]["actor"]["uid"] == os.getuid()
    assert records["policy_accepted"]["actor"] == records["start"]["actor"]
    shown = lab.ibtenant(*state, "audit", "show").stdout
    assert "start of a reading by verify --record on " in shown
    assert "subnet manager" not in shown and "master" not in shown


def power_off(lab, host):
    lab.unlink(host)
    lab.sweep()


def absent_moves(lab, **members):
    """Of each host's first card: (host, from, to, keys)."""
    return [(record["host"], record["previous_tenant"], record["tenant"],
             {int(key, 0) for key in record["after"]})
            for record in lab.records("decision", node=None, port="mlx5_0", **members)]


def test_the_move_of_a_host_that_is_off_is_recorded_when_it_is_decided(lab):
    power_off(lab, "a2")
    power_off(lab, "b2")
    assert not lab.records("decision", node=None)
    generation = lab.apply(tenants(["a1", "spare"], ["a2", "b1", "b2"]),
                           "--reason", "ticket 7").json["generation"]
    assert absent_moves(lab) == [("a2", "acme", "bank", BANK)]
    absent = lab.records("decision", node=None)
    outcomes = lab.records("outcome", gen=generation)
    assert len(absent) == 2 and {outcome["host"] for outcome in outcomes} == {"spare"}
    for record in absent:
        assert (record["at"], record["before"][0], record["reason"], record["actor"]["uid"]) \
            == (None, "0x8010", "ticket 7", os.getuid())
        assert record["seq"] < outcomes[0]["seq"]

    lab.apply()
    lab.relink("a2")
    lab.sweep()
    assert lab.records("decision", node=None) == absent
    assert [(record["previous_tenant"], record["tenant"])
            for record in lab.records("decision", cause="link up")] == [("acme", "bank")] * 2
    shown = lab.ibtenant("audit", "show", "--host", "a2").stdout
    assert ", not on the fabric: tenant bank, was in acme, [0x8010" in shown
    assert "tenant bank, last seen in acme" in shown


def test_every_kind_of_change_to_an_absent_host_is_recorded(lab):
    power_off(lab, "a2")
    power_off(lab, "spare")
    lab.write(MOVE_A2)
    lab.sweep()
    assert absent_moves(lab, reason="SIGHUP") == [("a2", "acme", "bank", BANK)]

    lab.ibtenant("lease", "add", "job", "spare", "--allow-absent")
    lab.ibtenant("lease", "end", "job")
    assert [move[:3] for move in absent_moves(lab, cause="lease")] \
        == [("spare", None, "job"), ("spare", "job", None)]

    del lab.topology.nodes[lab.topology.select("a2")[0].name]
    lab.apply({"inventory.conf": lab.topology.inventory()}, "--reason", "scrapped")
    assert absent_moves(lab, reason="scrapped") == [("a2", "bank", None, NOTHING)]


def test_a_timer_leaves_an_absent_host_with_no_owner_and_the_record_says_so(lab):
    power_off(lab, "a2")
    lab.apply(MOVE_A2, "--confirm", "1s")
    wait_for(lambda: lab.alarms("rollback_incomplete"), "the timer")
    lab.restart()
    lab.ibtenant("rollback")
    assert [move[1:3] for move in absent_moves(lab)] \
        == [("acme", "bank"), ("bank", None), (None, "acme")]


def test_each_change_that_is_turned_down_is_recorded_once(lab):
    expected = []

    def refuse(command, problem, *words):
        assert problem in lab.ibtenant(*words, exit=(1, 2)).stderr
        expected.append((command, problem))

    refuse("confirm", "no change awaits", "confirm")
    refuse("rollback", "no earlier policy", "rollback")
    refuse("waive", "none of these is a port", "waive", "leaf1", "--reason", "dead")
    refuse("lease_add", "acme", "lease", "add", "job", "a1")
    refuse("lease_end", "no lease named", "lease", "end", "job")
    lab.write(MOVE_A2)
    refuse("apply", "is stale", "apply", "--plan", "0123456789ab", "--reason", "ticket 8")
    lab.apply(None, "--confirm", "1h")
    lab.write(tenants(["a1", "spare"], ["a2", "b1", "b2"]))
    refuse("apply", "awaits confirmation", "apply")
    lab.write({"bad.conf": "tenant {"})
    lab.ibtenant("apply", exit=1)
    lab.ibtenant("plan", exit=(1, 2))
    lab.stop()

    records = lab.records("refused")
    assert [record["command"] for record in records] == [command for command, _ in expected]
    for record, (_, problem) in zip(records, expected):
        assert problem in record["problem"] and record["actor"]["uid"] == os.getuid()
    assert records[5]["reason"] == "ticket 8"
    assert len(lab.records("policy_rejected")) == 1
    assert "refused confirm: no change awaits confirmation (request by " \
        in lab.ibtenant("audit", "show").stdout


def test_a_standby_records_what_it_turns_down(lab):
    standby = start_standby(lab)
    for command in "apply", "rollback":
        assert standby.request(command)["exit"]
        record, = wait_for(lambda: standby.records("refused", command=command), "its record")
        assert "this subnet manager is standby" in record["problem"]


def test_many_different_refusals_make_few_and_short_records(lab):
    for number in range(100):
        assert lab.request("lease_end", name=f"job{number}", reason="x" * 9999)["exit"] == 1
    assert lab.request("confirm")["exit"] == 1
    lab.stop()
    records = lab.records("refused", command="lease_end")
    assert sum(record["count"] for record in records) == 100 and len(records) < 20
    assert len(records[0]["reason"]) == 511
    assert (records[-1]["problem"], records[-1]["reason"]) == (None, None)
    assert lab.records("refused", command="confirm")[0]["problem"]


def sudo_of(record):
    return record["actor"]["sudo_user"], record["actor"]["sudo_uid"]


def test_who_was_behind_sudo_is_in_every_kind_of_record(lab, tmp_path):
    lab.apply(MOVE_A2, env=ALICE)
    lab.ibtenant("lease", "add", "job", "spare")
    assert sudo_of(lab.records("lease")[0]) == (None, None)
    lab.ibtenant("--state", tmp_path / "readings", "verify", "--record", env=ALICE, exit=(0, 1))
    lab.stop()
    lab.ibtenant("lease", "end", "job", env=ALICE, exit=1)
    lab.ibtenant("audit", "rotate-key", env=ALICE)
    reading = lab.ibtenant("--state", tmp_path / "readings", "audit", "show", "--json",
                           "--type", "start").json["records"]
    for record in (*lab.records("policy_accepted", cause="apply"), reading[0],
                   lab.records("decision", cause="apply")[0], lab.records("lease")[1],
                   lab.records("key", cause="rotation")[0]):
        assert sudo_of(record) == ("alice", 1207)
    assert ", through sudo from alice" in lab.ibtenant("audit", "show").stdout
    rows = list(csv.reader(io.StringIO(lab.ibtenant("audit", "export", "--format=csv").stdout)))
    assert rows[0][-4:] == ["log", "summary", "sudo_user", "via"]
    assert {row[-2] for row in rows[1:]} == {"", "alice"}


def test_the_sender_of_a_sighup_is_traced_through_sudo_while_it_lives(lab):
    lab.write(MOVE_A2)
    run("sh", "-c", 'kill -HUP "$0"; until grep -qs SIGHUP "$1"/audit/*; do sleep 0.1; done',
        lab.pid, lab.state, env=ALICE)
    record, = wait_for(lambda: lab.records("policy_accepted", reason="SIGHUP"), "the record")
    assert sudo_of(record) == ("alice", 1207)


def test_a_sudo_name_stays_short_text(lab):
    lab.apply(MOVE_A2, env={"SUDO_USER": "\033[2J\udcff" + "x" * 9999, "SUDO_UID": "-1"})
    name, uid = sudo_of(lab.records("policy_accepted")[-1])
    assert name.startswith("\\x1b[2J\\xffxx") and len(name) == 255 and uid is None


@only_as_root
def test_only_root_is_believed_about_sudo(make_lab):
    lab = make_lab(plugin_options={"admin_group": 54322})
    lab.write(MOVE_A2)
    with open(build.IBTENANT, "rb") as program:
        run(f"/proc/self/fd/{program.fileno()}", "--state", ".", "apply", cwd=lab.state, env=ALICE,
            user=54321, group=54322, extra_groups=[], pass_fds=[program.fileno()])
    record = lab.records("policy_accepted")[-1]
    assert (record["actor"]["uid"], sudo_of(record)) == (54321, (None, None))


@only_as_root
@pytest.mark.skipif(not shutil.which("sudo"), reason="sudo is not installed")
def test_the_real_sudo_names_its_caller(lab):
    run("sudo", "-n", build.IBTENANT, "--state", lab.state, "lease", "add", "job", "spare")
    assert sudo_of(lab.records("lease")[0]) == ("root", 0)
