"""audit diff, on a log of several files that the product's writer made with no fabric."""

import json
import shutil

import pytest

from harness import BUILD, run


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    state = tmp_path_factory.mktemp("diff") / "state"
    output = run(BUILD / "tests/tools/busy_site", state, 500, 12, 3, 60000).stdout
    return state, [line.split() for line in output.splitlines()]


@pytest.fixture
def state(site, tmp_path):
    return shutil.copytree(site[0], tmp_path / "state")


def log_files(state):
    return sorted(state.glob("audit/*.jsonl"))


def generations(path):
    records = map(json.loads, path.read_text().splitlines())
    return [record["gen"] for record in records if record["type"] == "policy_accepted"]


def moved(diff):
    return {move["host"]: move["tenant_after"] for move in diff["hosts"]}


def test_every_generation_is_the_move_that_made_it(ibtenant, state, site):
    assert len(log_files(state)) > 3
    for generation, (_, host, tenant) in enumerate(site[1], 2):
        diff = ibtenant("audit", "diff", generation, "--json").json
        assert (diff["from"]["generation"], diff["to"]["generation"]) \
            == (generation - 1, generation)
        assert moved(diff) == {host: tenant} and diff["hosts"][0]["ports"] == 8
        assert [change["generation"] for change in diff["changes"]] == [generation]
    assert ibtenant("audit", "diff", "--json").json == diff


def test_two_generations_and_their_times_give_the_same_net_change(ibtenant, state, site):
    moves = site[1][:20]
    last = {host: tenant for _, host, tenant in moves}
    diff = ibtenant("audit", "diff", 1, 21, "--json").json
    assert moved(diff) == {host: tenant for host, tenant in last.items()
                           if tenant != f"t{int(host[3:]) % 3}"}
    assert [change["generation"] for change in diff["changes"]] == list(range(2, 22))
    assert diff == ibtenant("audit", "diff", "--from", diff["changes"][0]["time"],
                            "--to", diff["changes"][-1]["time"], "--json").json
    assert "same at both ends" in ibtenant("audit", "diff", 5, 5).stdout


def test_files_and_reasons_stay_text(ibtenant, state):
    text = ibtenant("audit", "diff", 2).stdout
    assert "\n # caf\\xe9\n" in text and "\n+\thosts = {" in text
    assert 'ticket "7"\\x1b[2J\\x0a)' in text and "\033" not in text


def test_a_policy_that_only_a_snapshot_shows_has_no_author(ibtenant, state):
    text = ibtenant("audit", "diff", 1).stdout
    assert "From no policy to generation 1" in text and "who made it is not on record" in text
    assert "--- /dev/null\n+++ b/inventory.conf\n@@" in text


def test_only_the_files_around_a_generation_are_read(ibtenant, state):
    first = log_files(state)[0]
    wanted = generations(log_files(state)[-2])[-1]
    first.write_bytes(first.read_bytes().replace(b"ticket", b"tacket", 1))
    assert ibtenant("audit", "diff", wanted, "--json").json["changed"]
    for words in [2], [1, wanted], ["--from", "2024-01-01T00:00:30Z"]:
        result = ibtenant("audit", "diff", *words, exit=2)
        assert "is damaged" in result.stderr and not result.stdout


def test_damage_between_the_two_ends_is_not_passed_over(ibtenant, state, site):
    log_files(state)[2].unlink()
    assert "is damaged" in ibtenant("audit", "diff", 1, len(site[1]), exit=2).stderr


def test_a_cut_log_has_no_latest_change(ibtenant, state):
    log_files(state)[-1].unlink()
    assert "is damaged" in ibtenant("audit", "diff", exit=2).stderr


@pytest.mark.parametrize("words, error", [
    (["0"], "'0' is not a generation"),
    (["2024-01-01"], "or times with --from and --to"),
    (["9", "3"], "swap them"),
    (["999"], "has no generation 999: the latest is "),
    (["3", "--from", "2024-01-02"], "not both"),
    (["--to", "2024-01-02"], "--to needs --from"),
    (["--from", "2023-01-01"], "before the audit log began"),
    (["--from", "2199-01-01"], "is in the future"),
    (["--state", "nowhere"], "there is no audit log in nowhere"),
])
def test_a_question_with_no_answer_says_why(ibtenant, state, words, error):
    assert error in ibtenant("audit", "diff", *words, exit=2).stderr


def test_a_missing_diff_program_is_named(ibtenant, state, tmp_path):
    assert "install diffutils" in ibtenant("audit", "diff", env={"PATH": tmp_path}, exit=2).stderr


def test_a_writer_without_ibsim_does_not_say_simulated(ibtenant, state):
    records = ibtenant("audit", "show", "--type", "snapshot", "--json").json["records"]
    assert {record["simulated"] for record in records} == {False}
