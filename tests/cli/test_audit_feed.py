"""`audit show` with --follow and --cursor, on logs that the product's writer makes."""

import json
import shutil
import signal
import subprocess

import pytest

from harness import IBTENANT, wait_for
from harness.logs import Follower, change, checkpoints, cut_back, files, lines, write_log


@pytest.fixture
def state(tmp_path):
    write_log(tmp_path / "state")
    return tmp_path / "state"


@pytest.fixture
def feed(ibtenant):
    """One run with the cursor. The result's `records` are what it printed."""
    def call(*args, **options):
        result = ibtenant("audit", "show", "--json", "--cursor", "cursor", *args, **options)
        result.records = [json.loads(line) for line in result.stdout.splitlines()]
        return result
    return call


def records(state):
    return [json.loads(line) for line in lines(state)]


def stands_at(cursor):
    return sum(log["seq"] for log in json.loads(cursor.read_text())["logs"])


def follow_into_a_pipe(state, cursor):
    return subprocess.Popen([IBTENANT, "--state", state, "audit", "show", "--json", "--follow",
                             "--cursor", cursor], stdout=subprocess.PIPE, bufsize=0)


def test_each_run_prints_what_is_new(feed, state):
    seen = feed().records
    assert seen == records(state) and feed().stdout == ""
    write_log(state, 2500)
    assert seen + feed().records == records(state)


def test_filters_and_words(ibtenant, state):
    words = "audit", "show", "--tenant", "t1", "--from", "2024-01-01T00:15:00Z"
    text = ibtenant(*words, "--cursor", "cursor", "--to", "2024-01-01T00:20:00Z").stdout
    rest = ibtenant(*words, "--cursor", "cursor").stdout
    assert text and rest and text + rest == ibtenant(*words).stdout
    assert "leave out --to" in ibtenant(*words, "--follow", "--to", "2025-01-01", exit=2).stderr


def test_several_logs_may_move_and_change_order(ibtenant, feed, state, tmp_path):
    seen = feed().records
    write_log(tmp_path / "other", 1500)
    seen += feed("--also", "other").records
    assert "is also for the log in other" in feed(exit=2).stderr
    for folder in state, tmp_path / "other":
        write_log(folder, 100)
    ibtenant("--state", "other", "audit", "bundle", "--also", state, "b.tar")
    seen += feed("--state", "b.tar").records
    sources = [record.pop("source", "state").split("/")[-1] for record in seen]
    for name in "state", "other":
        assert [record for record, source in zip(seen, sources)
                if source == name] == records(tmp_path / name)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_following_through_rotations_restarts_and_a_torn_line(ibtenant, state, tmp_path, number):
    for _ in range(2):
        with Follower(state, tmp_path) as follower:
            follower.wait_for(state)
            with files(state)[-1].open("a") as file:
                file.write('{"v":1,"seq":')
            write_log(state)
            ibtenant("audit", "rotate-key")
            follower.wait_for(state)
            assert "another feed is using it" in ibtenant("audit", "show", "--cursor", "cursor",
                                                          exit=2).stderr
            assert "error" not in follower.end(number)
            assert follower.records() == records(state)
        write_log(state, 100)


def test_lines_that_the_writer_may_take_back_are_held(feed, state):
    final = checkpoints(state)[-3]
    (state / "audit.checkpoint").write_bytes(final + b"\n")
    first = feed()
    assert first.records[-1] == json.loads(final)
    assert f"the records from {len(first.records) + 1} on in {state} are held back" in first.stderr
    cut_back(state, final)
    write_log(state, 100)
    assert first.records + feed().records == records(state)


def test_a_signal_while_the_reader_is_slow_loses_and_repeats_nothing(feed, state, tmp_path):
    with follow_into_a_pipe(state, tmp_path / "cursor") as process:
        text = process.stdout.read(1)
        process.terminate()
        text += process.stdout.read()
    seen = [json.loads(line) for line in text.splitlines()]
    assert process.returncode == 0 and len(seen) < len(lines(state))
    assert seen + feed().records == records(state)


def test_what_is_left_in_a_closed_pipe_comes_again(feed, state, tmp_path):
    with follow_into_a_pipe(state, tmp_path / "cursor") as process:
        seen = [json.loads(process.stdout.readline()) for _ in range(5)]
    assert process.returncode == 0 and seen + feed().records == records(state)


def test_an_idle_feed_ends_with_its_reader(state, tmp_path):
    with follow_into_a_pipe(state, tmp_path / "cursor") as process:
        for _ in lines(state):
            process.stdout.readline()
        wait_for(lambda: stands_at(tmp_path / "cursor") == len(lines(state)))
    assert process.returncode == 0


def test_a_kill_repeats_at_most_a_batch(feed, state, tmp_path):
    write_log(state, 2000)
    with follow_into_a_pipe(state, tmp_path / "cursor") as process:
        for _ in range(1200):
            process.stdout.readline()
        process.kill()
    assert feed().records == records(state)[1000:]


def test_output_that_fails_does_not_move_the_cursor(feed, state, tmp_path):
    with open("/dev/full", "w") as full:
        result = subprocess.run([IBTENANT, "--state", state, "audit", "show", "--cursor",
                                 tmp_path / "cursor"], stdout=full, stderr=subprocess.PIPE)
    assert result.returncode == 2 and b"No space left" in result.stderr
    assert feed().records == records(state)


def restore(state):
    cut_back(state, checkpoints(state)[-5])


def restore_and_write_on(state):
    restore(state)
    write_log(state)


def replace(state):
    shutil.rmtree(state)
    write_log(state, 1000)


def expire(state):
    write_log(state)
    for path in files(state)[:-1]:
        path.unlink()


@pytest.mark.parametrize("event, words", [
    (restore, "ends at record {end}, so it has lost records {after_end} to {seq}"),
    (restore_and_write_on, "others have their numbers"),
    (replace, "others have their numbers"),
    (expire, "records {after} to {before_start} expired or were removed"),
    (shutil.rmtree, "the log is gone"),
])
def test_a_log_without_the_cursors_record_is_an_error(feed, state, tmp_path, event, words):
    last = feed().records[-1]
    before = (tmp_path / "cursor").read_bytes()
    event(state)
    now = [record["seq"] for record in records(state)] or [0]
    result = feed(exit=2)
    assert words.format(seq=last["seq"], after=last["seq"] + 1, end=now[-1],
                        after_end=now[-1] + 1, before_start=now[0] - 1) in result.stderr
    assert f"remove cursor and run it with --from {last['time']}" in result.stderr
    assert result.stdout == "" and (tmp_path / "cursor").read_bytes() == before


def test_a_restore_under_a_running_feed_is_an_error(state, tmp_path):
    with Follower(state, tmp_path) as follower:
        follower.wait_for(state)
        restore(state)
        assert "restored or replaced" in follower.end(None, exit=2)


def test_nothing_is_lost_if_the_log_starts_just_after_the_cursor(feed, state):
    seen = feed("--to", json.loads(files(state)[0].read_bytes().splitlines()[-1])["time"]).records
    every = records(state)
    files(state)[0].unlink()
    assert seen + feed().records == every


@pytest.mark.parametrize("edit, words", [
    (lambda rows: rows.pop(5), "is missing"),
    (lambda rows: rows.insert(5, rows.pop(5).replace(b'"seq":', b'"seq":99')), "was edited"),
])
def test_damage_is_told_once_and_the_feed_goes_on(feed, state, edit, words):
    change(files(state)[1], edit)
    first = feed(exit=1)
    assert words in first.stderr and len(first.records) == len(set(
        record["seq"] for record in records(state) if record["seq"] < 9000))
    write_log(state, 100)
    assert feed().records == [record for record in records(state)
                              if first.records[-1]["seq"] < record["seq"] < 9000]


@pytest.mark.parametrize("text", ["notes\n", '{"cursor": 2, "logs": []}',
                                  '{"cursor": 1, "logs": [{"seq": 5}]}'])
def test_another_file_is_not_taken_for_a_cursor(feed, state, tmp_path, text):
    (tmp_path / "cursor").write_text(text)
    result = feed(exit=2)
    assert "is not a cursor" in result.stderr and result.stdout == ""
    assert (tmp_path / "cursor").read_text() == text


def test_a_cursor_survives_an_editor(feed, state, tmp_path):
    feed()
    cursor = tmp_path / "cursor"
    cursor.write_bytes(b"\xef\xbb\xbf" + cursor.read_bytes().strip().replace(b"\n", b"\r\n"))
    assert feed().stdout == ""


def test_a_feed_needs_a_log_a_checkpoint_and_a_place_for_its_cursor(ibtenant, feed, state):
    result = ibtenant("audit", "show", "--cursor", "nowhere/cursor", exit=2)
    assert "cannot use the cursor nowhere/cursor" in result.stderr and result.stdout == ""
    assert "there is no audit log in" in feed("--also", "nowhere", exit=2).stderr
    (state / "audit.checkpoint").unlink()
    assert "audit.checkpoint is missing or damaged" in feed(exit=2).stderr
