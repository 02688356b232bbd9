"""audit diff, on the logs of real subnet managers."""

from harness import run, wait_for
from harness.changes import MOVE_A2
from harness.managers import fail_over, lease, start_standby
from harness.topology import section, tenant

VAULT = {"vault.conf": section("service", "vault", pkey=0x200, hosts=["spare"])}


def never(**sides):
    return {"never.conf": section("never", "cardholder-data", **sides)}


def diff(manager, *words):
    return manager.ibtenant("audit", "diff", "--json", *words).json


def now(manager):
    return manager.records()[-1]["time"]


def test_a_dropped_assertion_and_the_reach_that_it_forbade(lab):
    lab.apply({**VAULT, **never(from_=["acme"], to=["vault"])})
    assert [item["change"] for item in diff(lab)["assertions"]] == ["gained"]
    lab.apply({"never.conf": None, **tenant("acme", 0x10, ["a1", "a2"], uses=["storage", "vault"])},
              "--reason", "ticket 7", env={"SUDO_USER": "ana"})
    text = lab.ibtenant("audit", "diff").stdout
    for part in ("From generation 2 to generation 3.", "through sudo from ana",
                 ": ticket 7)",
                 'lost never "cardholder-data"\n    was: from = {"acme"} to = {"vault"}\n',
                 "acme gains reach to vault", "--- a/never.conf\n+++ /dev/null\n",
                 '\n+    uses = {"storage", "vault"}\n'):
        assert part in text

    lab.ibtenant("rollback")
    assert diff(lab)["reach"] == [{"tenant": "acme", "other": "vault", "change": "lost"}]
    both = diff(lab, 2, 4)
    assert not both["changed"] and [c["cause"] for c in both["changes"]] == ["apply", "rollback"]


def test_an_assertion_is_changed_by_new_words_and_by_covering_less(lab):
    lab.apply({**VAULT, **never(from_=["acme", "b1"], to=["vault"])})
    lab.apply(never(from_=["b1", "acme"], to=["vault"]))
    assert diff(lab)["assertions"] == []

    lab.apply(never(from_=["acme"], to=["vault"]))
    item, = diff(lab)["assertions"]
    assert (item["change"], item["before"], item["after"]) == (
        "changed", 'from = {"acme", "b1"} to = {"vault"}', 'from = {"acme"} to = {"vault"}')

    lab.apply(MOVE_A2)
    item, = diff(lab)["assertions"]
    assert item["change"] == "changed" and item["before"] == item["after"]
    assert item["uncovered"] == {"from": ["a2:mlx5_0", "a2:mlx5_1"], "to": []}
    assert "a2: tenant acme -> bank (2 ports)" in lab.ibtenant("audit", "diff").stdout


def test_the_text_diff_turns_the_old_files_into_the_new(lab, tmp_path):
    lab.apply({**MOVE_A2, "vault.conf": VAULT["vault.conf"].rstrip()})
    old = tmp_path / "old"
    lab.ibtenant("audit", "policy", "--at", lab.records("policy_accepted")[0]["time"], "--out", old)
    run("patch", "-p1", input=lab.ibtenant("audit", "diff").stdout, cwd=old)
    run("diff", "-r", old, lab.policy)


def test_leases_are_summed_up_and_crowd_out_nobody(lab):
    for _ in range(11):
        lease(lab, "job", "spare")
        assert lab.request("lease_end", name="job")["exit"] == 0
    ended = diff(lab)
    assert [(item["kind"], item["change"]) for item in ended["partitions"]] \
        == [("lease", "removed")] and not ended["files"]
    whole = diff(lab, 1, lab.apply(MOVE_A2).json["generation"])
    assert whole["changes"][-1]["cause"] == "apply" and whole["lease_changes_not_listed"] == 2


def test_a_period_follows_a_takeover_and_numbers_stay_with_one_manager(lab):
    standby = start_standby(lab)
    lease(lab, "job", "spare")
    lab.request("lease_end", name="job")
    lab.sweep()
    start = now(lab)
    fail_over(lab, standby)
    standby.apply(MOVE_A2)
    also = ("--also", standby.state)

    for result in diff(lab, *also), diff(lab, "--from", start, *also):
        assert (result["to"]["log"], result["to"]["generation"]) == (str(standby.state), 2)
        assert [move["host"] for move in result["hosts"]] == ["a2"]
    assert (result["from"]["log"], result["from"]["generation"]) == (str(lab.state), 3)
    numbered = lab.ibtenant("audit", "diff", 2, *also)
    assert "added lease job" in numbered.stdout and "numbers its own" in numbered.stderr


def test_readings_have_generations_too(lab, tmp_path):
    state = ("--state", tmp_path / "readings")
    for files in {}, {}, MOVE_A2, {}:
        lab.apply(files)
        lab.ibtenant(*state, "verify", "--record")
    assert diff(lab, *state, 1)["from"]["generation"] == 0
    latest = diff(lab, *state)
    assert [move["host"] for move in latest["hosts"]] == ["a2"]
    assert [change["cause"] for change in latest["changes"]] == ["verify"]


def test_a_generation_that_retention_removed_is_not_guessed_at(make_lab):
    lab = make_lab(plugin_options={"audit_rotate": 4096, "audit_retention": "1s"})

    def first_file_is_gone():
        lease(lab, "job", "spare")
        lab.request("lease_end", name="job")
        return not (lab.state / "audit" / f"{1:018}.jsonl").exists()
    wait_for(first_file_is_gone, "retention")
    lab.stop()
    for generation in 1, lab.records()[0]["gen"]:
        assert "as retention does" in lab.ibtenant("audit", "diff", generation, exit=2).stderr
