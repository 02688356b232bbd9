"""Commands on any manager's host, the stale folder and `pull`."""

import os
import signal

import pytest

from harness import IBTENANT, ROOT, run, tenant, wait_for, write_files
from harness.changes import ACME, BANK, MOVE_A2, NOTHING

NEW = tenant("new", 0x30, ["spare"])
IN_NEW = {0x8030, 0x7fff}


@pytest.fixture
def pair(make_team, make_etcd):
    return make_team(etcd=make_etcd(1))


def files_of(folder):
    return {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("*.conf")
            if not path.relative_to(folder).parts[0].startswith(".")}


def test_a_standby_applies_its_own_folder_and_never_the_masters(pair):
    main, standby = pair
    main.write(NEW)
    standby.write({**MOVE_A2, "notes.CONF": ""})
    plan = standby.ibtenant("plan", "--json")
    assert "a2" in plan.stdout and "spare" not in plan.stdout and "notes.CONF" in plan.stderr
    standby.apply({}, "--plan", plan.json["id"])
    assert (main.keys("a2"), main.keys("spare")) == (BANK, NOTHING)
    assert main.records("policy_accepted")[-1]["actor"]["via"]

    # The folder on which the change was made can go on at once.
    standby.apply(NEW)
    assert main.keys("spare") == IN_NEW
    refusal = standby.ibtenant("--policy", main.policy, "apply", "--json", exit=2)
    assert refusal.json["error"] == "wrong_folder"
    broken = standby.apply({"broken.conf": "tenant {"}, exit=1)
    assert broken.json["error"] == "invalid_policy"
    assert f"{standby.policy}/broken.conf:1" in broken.stderr
    assert main.records("policy_rejected") and not main.alarms("policy_rejected")


def test_a_standby_gives_the_masters_answers(pair):
    main, standby = pair
    said = []

    def on_standby(*words, **options):
        result = standby.ibtenant(*words, **options)
        said.append(result.stdout + result.stderr)
        return result

    standby.write(MOVE_A2)
    on_standby("apply", "--confirm", "1h")
    on_standby("verify")
    source = on_standby("why", "a2", "b1", "--json").json["source"]
    assert (source["generation"], source["from_devices"]) == (2, True)
    on_standby("confirm")
    on_standby("rollback")
    on_standby("rollback", "--to", 2)
    on_standby("isolate", "b2")
    assert main.keys("b2") == NOTHING
    on_standby("release", "b2")
    on_standby("lease", "add", "job", "spare")
    for words in (["show", "tenants"], ["show", "hosts"], ["show", "switches"], ["lease", "list"],
                  ["rollback", "--list"], ["routes"]):
        assert on_standby(*words).stdout == main.ibtenant(*words).stdout
    on_standby("check")
    on_standby("enroll", "--update", "--dry-run")
    on_standby("render", "--out", main.root / "out")
    assert "job" in (main.root / "out/partitions.conf").read_text()
    on_standby("diagnose", "b1", "b2")
    on_standby("lease", "end", "job")
    assert main.keys("spare") == NOTHING
    assert "none of these" in on_standby("waive", "a1", "--reason", "test", exit=1).stderr
    assert not [text for text in said if "master's host" in text or "host too" in text]

    standby.policy.joinpath("storage.conf").chmod(0o666)
    posture = on_standby("posture", "--json", exit=1).json
    checks = {check["id"]: check for check in posture["checks"]}
    assert posture["confirmed"] and checks["enforcement"]["result"] == "pass"
    assert checks["permissions"]["result"] == checks["store_tls"]["result"] == "fail"
    assert f"{standby.policy}/storage.conf" in checks["permissions"]["detail"]


def test_a_standby_shows_the_masters_alarms(pair):
    main, standby = pair
    assert "master has" not in standby.ibtenant("status").stdout
    write_files(main.policy, {"tenants.d/broken.conf": "tenant {"})
    main.sweep()
    wait_for(lambda: [listed["alarms"] for listed in standby.status()["managers"]] == [1, 0],
             "the master's announcement")
    own, masters = standby.ibtenant("status").stdout.split("On the master:")
    assert own.splitlines()[0].endswith("; the master has 1 alarm") and "Ports" not in own
    assert "ALARM [policy_rejected]" in masters and "ALARM" not in own


def test_a_stale_folder_is_refused_until_it_is_pulled(pair):
    main, standby = pair
    standby.apply({**MOVE_A2, "storage.conf": None,
                   "shared/storage.conf": (standby.policy / "storage.conf").read_text()})
    assert "ibtenant pull" in main.ibtenant("status").stdout

    # A SIGHUP to an untouched folder may be a log's rotation.
    main.sweep()
    assert not main.alarms("policy_rejected")
    main.write(NEW)
    main.sweep()
    assert "has not seen" in main.alarms("policy_rejected")[0]["message"]
    refusal = main.apply(exit=1).json
    assert refusal["error"] == "stale_folder"
    assert {file["name"]: file["change"] for file in refusal["differences"]} == {
        "shared/storage.conf": "removed", "storage.conf": "added", "tenants.d/new.conf": "added",
        "tenants.d/acme.conf": "changed", "tenants.d/bank.conf": "changed"}
    plan = main.ibtenant("plan")
    assert "has not seen the files in force" in plan.stderr
    assert "+++ b/tenants.d/acme.conf" in plan.stdout
    assert (main.keys("a2"), main.keys("spare")) == (BANK, NOTHING)
    wait_for(lambda: main.records("refused", command="apply"), "the record")

    before = files_of(main.policy)
    (main.policy / "tenants.d/acme.conf").chmod(0o640)
    preview = main.ibtenant("pull", "--dry-run", "--json").json
    assert [file["name"] for file in preview["files"] if file["edited"]] == list(NEW)
    assert files_of(main.policy) == before
    pulled = main.ibtenant("pull", "--json").json
    assert files_of(main.policy) == files_of(standby.policy)
    assert files_of(main.policy / pulled["copies"]) == NEW
    assert (main.policy / "tenants.d/acme.conf").stat().st_mode & 0o777 == 0o640
    main.apply(NEW)
    assert (main.keys("a2"), main.keys("spare")) == (BANK, IN_NEW)

    # The standby's folder is stale now, also after a restart, and a reviewed plan gets past that.
    standby.restart()
    pair.wait_until_agreed()
    assert standby.apply(exit=1).json["error"] == "stale_folder"
    standby.apply({}, "--plan", standby.ibtenant("plan", "--json").json["id"])
    assert main.keys("spare") == NOTHING


def test_leases_rollbacks_and_copied_changes_leave_a_folder_current(pair):
    main, standby = pair
    main.ibtenant("lease", "add", "job", "spare")
    standby.apply(MOVE_A2)
    main.ibtenant("lease", "end", "job")
    main.ibtenant("rollback")
    standby.apply(NEW)
    assert (main.keys("a2"), main.keys("spare")) == (BANK, IN_NEW)

    # As git would, this brings the changes in force together with a later one.
    later = (main.policy / "storage.conf").read_text() + "# later\n"
    main.signal(signal.SIGSTOP)
    main.write({**MOVE_A2, **NEW, "storage.conf": later})
    main.signal(signal.SIGCONT)
    assert main.apply().json["changed"]


def test_pull_needs_no_store_and_no_plugin(lab):
    first = files_of(lab.policy)
    lab.apply(MOVE_A2)
    lab.ibtenant("rollback")
    assert "are kept in" in lab.ibtenant("pull").stdout
    assert files_of(lab.policy) == first and files_of(lab.policy / ".before-pull-1") == MOVE_A2
    assert not lab.apply().json["changed"] and lab.keys("a2") == ACME
    assert "activate --store" in lab.ibtenant("handover", exit=1).stderr

    lab.stop()
    lab.ibtenant("pull", "--policy", lab.root / "new")
    assert files_of(lab.root / "new") == first
    (lab.root / "new/storage.conf").unlink()
    os.mkfifo(lab.root / "new/storage.conf")
    assert "not a regular file" in lab.ibtenant("pull", "--policy", lab.root / "new", exit=2).stderr
    assert "holds no policy" in lab.ibtenant("pull", "--state", lab.root / "none", exit=2).stderr


def test_a_standby_that_is_out_of_touch_never_says_that_a_lease_is_over(pair):
    main, standby = pair
    standby.route.cut(refuse=True)
    wait_for(lambda: standby.alarms("store_unavailable"), "the alarm")
    main.ibtenant("lease", "add", "job-7", "spare")
    assert standby.ibtenant("lease", "list", "--json").json["may_be_behind"]
    assert "could not be asked" in standby.ibtenant("pull", exit=1).stderr
    assert standby.ibtenant("lease", "add", "job-8", "spare", "--json", exit=1).json["error"] \
        == "no_store"
    logger = write_files(main.root / "bin", {"logger": "#!/bin/sh\ncat >&2\n"}) / "logger"
    logger.chmod(0o755)
    slurm = {"IBTENANT": IBTENANT, "IBTENANT_STATE": standby.state, "SLURM_JOB_ID": 7,
             "LEASE_ATTEMPTS": 2, "LEASE_GRACE": 0, "PATH": f"{logger.parent}:/usr/bin:/bin"}
    assert "cannot reach one" in run(ROOT / "examples/slurm/epilog", env=slurm, exit=1).stderr
    standby.stop()
    assert "the shared store may" in standby.ibtenant("lease", "end", "--if-exists", "job-7",
                                                      exit=2).stderr

    # A lease that it does know ends in its state folder, and that is merged when it starts.
    standby.route.mend()
    standby.start()
    pair.wait_until_agreed()
    standby.stop()
    assert "when OpenSM starts here" in standby.ibtenant("lease", "end", "job-7", exit=1).stderr
    assert main.keys("spare") != NOTHING
    standby.start()
    wait_for(lambda: not main.status()["leases"], "the merge")
    assert main.keys("spare") == NOTHING
