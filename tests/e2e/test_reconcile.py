"""`lease reconcile` and the real plugin, with a stand-in for squeue that gives chosen answers."""

import pytest

from harness import IBTENANT, base_policy, run_ibtenant, star
from harness.changes import NOTHING
from harness.managers import lease

HEADING = "JOBID|HET_JOB_ID|STATE|NODELIST|\n"


@pytest.fixture
def lab(make_lab):
    fabric = star(*(f"n{number}" for number in range(1, 9)))
    return make_lab(fabric, base_policy(fabric))


@pytest.fixture
def reconcile(lab, tmp_path):
    """reconcile(answer, *words, then=): the stand-in prints `answer`, and then runs `then`."""
    def call(answer, *words, then="", exit=0):
        (tmp_path / "answer").write_text(answer)
        (tmp_path / "squeue").write_text(
            f'#!/bin/sh\ncd {tmp_path}\n[ -n "$SQUEUE_USERS" ] || /bin/cat answer\n{then}\n')
        (tmp_path / "squeue").chmod(0o755)
        return run_ibtenant("lease", "reconcile", *words, exit=exit, env={
            "PATH": tmp_path, "IBTENANT_STATE": lab.state, "SQUEUE_USERS": "nobody"})
    return call


def leases(lab):
    return {item["name"]: item["hosts"] for item in lab.request("lease_list")["result"]["leases"]}


def test_only_a_whole_answer_changes_leases_and_only_those_of_slurms_jobs(lab, reconcile):
    for job, hosts in ("1", "n[1-3]"), ("3", "n4"), ("4", "n5"):
        lease(lab, f"job-{job}", hosts, job=job)
    lease(lab, "job-5", "n6")
    lease(lab, "other-6", "n7", job="6")
    before = leases(lab)
    whole = HEADING + "1|1|RUNNING|N1|\n2|1|COMPLETING|n2|\n3|N/A|PENDING||\n4|N/A|STAGE_OUT|n5|\n"
    for answer, then, cause in [(HEADING, "exit 1", "squeue failed"),
                                (HEADING, "kill -9 $$", "squeue failed"),
                                ("", "exit 127", "squeue was not found"),
                                ("", "", "cut short"),
                                (whole[:-1], "", "cut short"),
                                (whole[len(HEADING):], "", "no heading"),
                                (whole + "7|N/A|RUNN\n", "", "line 6 of squeue's answer"),
                                (whole.replace("N1", "n[1-"), "", "the nodes of job 1")]:
        assert cause in reconcile(answer, then=then, exit=2).stderr
    assert "Lease job-1 would return n3.\n" in reconcile(whole, "--dry-run").stdout
    assert "cannot expand 'n['" in reconcile(whole, "n[", exit=2).stderr
    assert "Compared 0 leases" in reconcile("", "n8", then="exit 1").stdout
    assert [item["name"] for item in reconcile(
        whole, "job-4", "n[1,8]", "--dry-run", "--json").json["returned"]] == ["job-1", "job-4"]
    assert leases(lab) == before

    result = reconcile(whole, "--json").json
    assert result["returned"] == [{"name": "job-1", "hosts": ["n3"], "ended": False},
                                  {"name": "job-3", "hosts": ["n4"], "ended": True},
                                  {"name": "job-4", "hosts": ["n5"], "ended": True}]
    assert (result["compared"], result["ignored"]) == (3, 2)
    assert leases(lab) == {"job-1": ["n1", "n2"], "job-5": ["n6"], "other-6": ["n7"]}
    assert lab.keys("n3") == lab.keys("n4") == NOTHING and lab.reach("n1", "n2")
    with lab.shim.fault("drop", "Set", "PKeyTable", target="n7:mlx5_0"):
        assert "not confirmed" in reconcile(whole, "--prefix", "other-", exit=1).stderr


def test_a_prolog_that_runs_just_after_slurm_has_answered_keeps_its_lease(lab, reconcile):
    lease(lab, "job-1", "n1", job="1")
    prologs = "".join(f"{IBTENANT} lease add --extend job-{job} n{job} --job {job} >&2\n"
                      f"echo '{job}|N/A|RUNNING|n{job}|' >>answer\n" for job in (1, 2))
    result = reconcile(HEADING, "--json", then=f"[ ! -e ran ] || exit 0\n: >ran\n{prologs}")
    assert result.json["returned"] == []
    assert leases(lab) == {"job-1": ["n1"], "job-2": ["n2"]}
