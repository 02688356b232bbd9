"""The logs of managers that share a store, read as one history."""

import csv
import io

import pytest

from harness import quarter, shared_logs
from harness.command import run_ibtenant
from harness.shared_logs import A, B, at


def ask(first, *args, also=None, **options):
    __tracebackhide__ = True
    return run_ibtenant("--state", first.state, *args, *(("--also", also.state) if also else ()),
                        **options)


def makers(changes):
    return [(change["generation"], change["actor"]["sudo_user"], change["log"])
            for change in changes if change.get("type", "policy_accepted") == "policy_accepted"]


def timeline(report):
    return report["timeline"]["listed"]


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    return shared_logs.fail_over_and_back(tmp_path_factory.mktemp("pair"))


@pytest.fixture(scope="module", params=[{}, {"rotate": 1}], ids=["one_file", "many_files"])
def parted(tmp_path_factory, request):
    return shared_logs.cut_off(tmp_path_factory.mktemp("parted"), **request.param)


@pytest.mark.parametrize("ahead", [0, 2, -2, -45, 120, -120, -280])
@pytest.mark.parametrize("start", [{}, {"rotate": 1}], ids=["one_file", "many_files"])
def test_a_failover_is_one_history_whatever_the_clocks_say(tmp_path, ahead, start):
    a, b = shared_logs.fail_over_and_back(tmp_path, ahead, **start)
    for first, also, (of_a, of_b) in [(a, b, (0, 1)), (b, a, (1, 0))]:
        report = ask(first, "audit", "report", "--json", also=also).json
        assert report["verdict"]["result"] == "apart"
        assert makers(timeline(report)) == [(2, "maria", of_a), (3, "tom", of_b),
                                            (4, "ines", of_b), (5, "chen", of_a)]
        assert [gap["bridged"] for gap in report["gaps"]["listed"]] == [True, True]
        assert [change["detail"] for change in timeline(report) if change["type"] == "epoch"] == [
            f"epoch 1, of {A}", f"epoch 2, of {B}", f"epoch 3, of {A}"]

    holders = ask(a, "audit", "holders", "gpu010", "--json", also=b).json["holders"]
    assert [row["tenant"] for row in holders] == ["bank", "globex", "bank", "globex"]
    in_order = [(2, "maria", str(a.state)), (3, "tom", str(b.state)), (4, "ines", str(b.state)),
                (5, "chen", str(a.state))]
    assert makers(ask(a, "audit", "diff", "--from", at(0), "--json", also=b)
                  .json["changes"]) == in_order
    assert makers(ask(b, "audit", "diff", 2, 5, "--json", also=a).json["changes"]) == in_order[1:]
    records = ask(b, "audit", "show", "--type", "policy_accepted", "--json", also=a).json["records"]
    assert [record["gen"] for record in records if "followed" not in record] == [2, 3, 4, 5]


def test_the_time_between_two_masters_is_not_hidden_by_a_clock_that_is_behind(tmp_path):
    a, b = shared_logs.fail_over_and_back(tmp_path, -120)
    done = ask(a, "audit", "report", "--json", also=b)
    assert 9e6 < done.json["gaps"]["listed"][0]["duration_us"] < 11e6
    assert f"the clock of {b.state} was behind" in str(done)
    assert ask(a, "why", "gpu013", "gpu014", "--at", at(195), also=b).stdout.startswith("yes")
    assert ask(a, "why", "gpu013", "gpu014", "--at", at(230), also=b,
               exit=1).stdout.startswith("no")


def test_a_tenants_evidence_spans_the_failover(tmp_path):
    a, b = shared_logs.fail_over_and_back(tmp_path, -120)
    evidence = tmp_path / "bank.jsonl"
    evidence.write_text(ask(a, "audit", "export", "--tenant", "bank", also=b).stdout)
    run_ibtenant("audit", "export", "--verify", evidence, "--key", a.state / "audit.pub")
    assert "sm2" not in evidence.read_text()


def test_clocks_that_agree_are_left_alone(pair):
    assert ask(pair[0], "audit", "show", also=pair[1]).stderr == ""


def test_a_standbys_log_alone_tells_who_asked_and_where(pair):
    _, b = pair
    said = "(apply by root, through sudo from maria, on sm2: asked by maria)"
    assert f"followed from the store {said}" in ask(b, "audit", "show").stdout
    assert said in ask(b, "audit", "diff", 2).stdout
    report = ask(b, "audit", "report", "--json", exit=1).json
    assert [who for _, who, _ in makers(timeline(report))] == ["maria", "tom", "ines", "chen"]
    assert ", on sm2" in ask(b, "audit", "report", exit=1).stdout
    rows = list(csv.DictReader(io.StringIO(ask(b, "audit", "export", "--format", "csv").stdout)))
    assert [row["via"] for row in rows if row["type"] == "policy_accepted"] == ["sm2", "", "", ""]


def test_a_handover_and_a_merge_are_told_in_words(pair, parted):
    for (a, b), shown, listed in [
            (pair, f"handover of mastership to {A} (handover by root",
             f"<b>Mastership handed over</b>: to {A}"),
            (parted, f"lacked, from {A}, kept @isolated, dropped tenants.d/globex.conf (merge",
             f"store</b>: from {A}; kept @isolated; dropped tenants.d/globex.conf")]:
        assert shown in ask(a, "audit", "show", also=b).stdout
        assert listed in ask(a, "audit", "report", also=b, exit=(0, 1)).stdout


def test_a_number_that_recurs_stands_for_the_later_epochs_policy(parted, tmp_path):
    a, b = parted
    ask(a, "audit", "verify", also=b)
    for number, (first, also) in enumerate([(a, None), (a, b), (b, a)]):
        out = tmp_path / str(number)
        ask(first, "audit", "policy", "--generation", 2, "--out", out, also=also)
        assert {name: (out / name).read_text()
                for name in [*shared_logs.FROM_INITECH, *shared_logs.TO_BANK]} == {
                    **shared_logs.FROM_INITECH, **shared_logs.TO_BANK}
        assert [change[:2] for change in makers(
            ask(first, "audit", "diff", 3, "--json", also=also).json["changes"])] == [(3, "ines")]
    assert [change[:2] for change in makers(
        ask(a, "audit", "diff", 4, "--json").json["changes"])] == [(4, "maria")]

    report = ask(a, "audit", "report", "--json", also=b).json
    assert makers(timeline(report)) == [(2, "maria", 0), (3, "maria", 0), (4, "maria", 0),
                                        (2, "tom", 1), (3, "ines", 1)]
    assert report["generation"] == 3


def test_a_deposed_master_that_goes_on_writing_tables_is_a_second_master(tmp_path):
    a = shared_logs.Manager(tmp_path / "a", A)
    b = shared_logs.Manager(tmp_path / "b", B, standby=True)
    a.claim(-900, 1, b)
    b.do(210, "role")
    b.claim(212, 2)
    a.change(300, 2, shared_logs.FROM_INITECH, "maria")
    a.do(400, "role", standby=True)
    shared_logs.finish(a, b)
    report = ask(a, "audit", "report", "--json", also=b, exit=1).json
    assert any("two_masters" in gap["causes"] for gap in report["unwatched"]["listed"])


@pytest.mark.parametrize("command, code", [
    (("audit", "report", "--json"), 1),
    (("audit", "reach", "bank"), 1),
    (("audit", "holders", "gpu010"), 1),
    (("why", "gpu010", "gpu011", "--at", at(500)), 2),
    (("why", "gpu010", "gpu011", "--at", at(950)), 2),
    (("audit", "diff", "--from", at(950)), 0),
])
def test_the_log_of_a_master_that_was_not_given_is_asked_for(pair, command, code):
    a, b = pair
    alone = str(ask(a, *command, exit=code)) + ask(a, *command, exit=code).stdout
    assert f"the log of the subnet manager {B}" in alone and "add that file with --also" in alone
    both = ask(a, *command, also=b)
    assert "not given" not in both.stdout and "is missing" not in both.stdout + both.stderr


def test_a_master_that_was_paused_does_not_answer_for_that_time(parted):
    a, b = parted
    question = "why", "gpu013", "gpu014", "--at", at(300)
    assert B in ask(a, *question, exit=2).stderr
    ask(a, *question, also=b, exit=1)


def test_a_missing_log_is_not_asked_for_where_it_could_tell_nothing(pair):
    a, _ = pair
    assert ask(a, "audit", "holders", "gpu010", "--from", at(0), "--to", at(185)).stderr == ""
    report = ask(a, "audit", "report", "--json", "--max-gap", "1h", exit=1).json
    assert B in report["unwatched"]["listed"][0]["causes"]["not_given"]


def test_generations_of_managers_without_a_store_stay_their_own(tmp_path):
    one, other = (quarter.write(tmp_path / name, [], days=0) for name in "ab")
    assert "is not from a shared store" in run_ibtenant(
        "--state", one, "audit", "policy", "--generation", 1, "--also", other, "--out",
        tmp_path / "out", exit=2).stderr


@pytest.mark.parametrize("kind, result", [
    ("store_unavailable", "apart"), ("no_epoch", "apart"), ("manager_gone", "apart"),
    ("manager_behind", "apart"), ("store_restored", "qualified"), ("change_dropped", "qualified")])
def test_only_alarms_of_lost_changes_qualify_a_verdict(tmp_path, kind, result):
    alarm = {"kind": kind, "subject": "", "message": "trouble", "severity": "alarm"}
    state = quarter.write(tmp_path / "state", [
        quarter.step(0, "event", type="alarm", fields=alarm),
        quarter.step(0.01, "event", type="alarm_cleared", fields=alarm)], days=0)
    report = run_ibtenant("--state", state, "audit", "report", "--json", exit=(0, 1)).json
    assert report["verdict"]["result"] == result
    assert "reported a fault" not in report["alarm_spans"]["listed"][0]["meaning"]
