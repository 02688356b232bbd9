"""The shared store's contract (engine/shared/store.h), on real etcd and without the engine."""

import contextlib
import itertools
import json
import os
import shutil
import signal
import socket
import threading
from pathlib import Path

import pytest

from harness.command import run
from harness.etcd import Authority
from harness.gateway import gateway
from harness.manager import wait_for
from harness.store_driver import HELPER, PATIENCE, Driver, digests

pytestmark = pytest.mark.threads

PREFIX = "/ibtenant/"
FILES = {"fabric.conf": "a\n", "tenants.d/acme.conf": "b\0é\n", "empty.conf": "", "@lease-1": "c"}
MIB = 1024 * 1024
REQUEST = {"command": "status"}


@pytest.fixture
def drive(tmp_path):
    """drive(options) is a Driver that has had its first head, unless ready=False."""
    numbers = itertools.count(1)
    with contextlib.ExitStack() as cleanup:
        def make(options, ready=True, state=None, **more):
            driver = Driver(state or tmp_path / f"state{next(numbers)}", options, **more)
            cleanup.callback(driver.stop)
            if ready:
                driver.wait("head")
            return driver
        yield make


@pytest.fixture
def single(make_etcd):
    return make_etcd(1)


@pytest.fixture
def pair(single, drive):
    """A master and a standby that have seen each other."""
    master, standby = drive(single.options()), drive(single.options())
    master.announce(1, serves=True)
    standby.announce(2)
    for driver in master, standby:
        driver.managers(m1=True, m2=True)
    return master, standby


@pytest.fixture
def through(single):
    """through(answer) is the options for a way to `single` on which `answer` gets each call."""
    with contextlib.ExitStack() as cleanup:
        yield lambda answer: {"store": cleanup.enter_context(gateway(single.members[0], answer))}


def touches(call, operation, name):
    return any(key.startswith(PREFIX + name) for key in call.keys(operation))


def check(options, exit=0):
    flags = [word for key, value in options.items()
             for word in ("--" + key.replace("_", "-"), value)]
    return run(HELPER, "check", *flags, exit=exit)


def revision(etcd):
    return etcd.etcdctl("get", "any", "-w", "json").json["header"]["revision"]


def keys(etcd, folder):
    return etcd.etcdctl("get", "--prefix", "--keys-only", PREFIX + folder).stdout.split()


def assert_trouble(drive, options, *phrases):
    """The plugin and `check` both give the cause, and a write and a request fail with it."""
    driver = drive(options, ready=False)
    first = driver.wait("trouble", "head")
    failure = driver.try_write(FILES)
    driver.do("forward", ticket=1, body=REQUEST)
    reply = driver.wait("reply")
    assert (first["is"], failure["is"]) == ("trouble", "failed")
    assert (reply["delivery"], reply["error"]) == ("not_delivered", "no_store")
    for text in (first["problem"], failure["problem"], reply["diagnostics"][0]["message"],
                 check(options, exit=2).stderr):
        for phrase in phrases:
            assert phrase in text


# Heads


def test_a_head_is_swapped_and_followed(single, drive):
    one, other = drive(single.options()), drive(single.options())
    assert [event["is"] for event in one.seen] == ["managers", "head"]
    assert not one.seen[-1]["mark"]["history"] and check(single.options()).json["empty"]

    one.write(FILES, origin={"cause": "apply"}, holds=3)
    first = other.head(1)
    assert (first["in_force"], first["previous"]) == (digests(FILES), None)
    assert (first["origin"], first["holds"]) == ({"cause": "apply"}, 3)

    one.write({"@lease-1": None, "@lease-2": "d"})
    second = other.head(2)
    assert set(second["in_force"]) == set(FILES) ^ {"@lease-1", "@lease-2"}
    assert (second["previous"], second["reused"]) == (digests(FILES), 3)

    assert other.try_write({"x.conf": "x"}, expected=first["mark"])["is"] == "overtaken"
    assert other.wait("head")["mark"] == second["mark"]
    assert other.try_write({"x.conf": "x"}, expected={})["is"] == "overtaken"
    found = check(single.options()).json
    assert (found["empty"], found["generation"], found["mark"]) == (False, 2, second["mark"])
    assert not drive({**single.options(), "store_prefix": "/other/"}).seen[-1]["generation"]


def test_of_racing_writes_one_wins(single, drive):
    drivers = [drive(single.options()) for _ in range(3)]
    mark = {}
    for generation in range(1, 11):
        for number, driver in enumerate(drivers):
            driver.do("write", edits={"a.conf": f"{generation} {number}"}, expected=mark)
        outcomes = [driver.wait("written", "overtaken", "failed")["is"] for driver in drivers]
        assert sorted(outcomes) == ["overtaken", "overtaken", "written"]
        head = [driver.head(generation) for driver, outcome in zip(drivers, outcomes)
                if outcome != "written"][0]
        assert head["in_force"] == digests({"a.conf": f"{generation} {outcomes.index('written')}"})
        mark = head["mark"]


def test_a_change_among_many_leases_is_one_small_transaction(make_etcd, drive):
    # With another's key beside ours, compaction cannot take the revisions that are compared here.
    etcd = make_etcd(1)
    etcd.etcdctl("put", "/another", "program")
    writer = drive(etcd.options())
    leases = {f"@lease-{number}": f"lease {number} " * 20 for number in range(5000)}
    writer.write({**FILES, **leases})
    before, began = etcd.contents(), revision(etcd)
    writer.write({"@lease-new": "new"})
    added = {key: value for key, value in etcd.contents().items() if before.get(key) != value}
    assert revision(etcd) == began + 1
    assert len(added) <= 6 and sum(map(len, added.values())) < 40_000
    assert drive(etcd.options()).seen[-1]["in_force"] == \
        digests({**FILES, **leases, "@lease-new": "new"})


@pytest.mark.parametrize("limits", [{}, {"request_size": 100_000, "flags": ["--max-txn-ops", 16]}])
def test_a_policy_over_the_request_limit(make_etcd, drive, limits):
    etcd = make_etcd(1, **limits)
    writer, follower = drive(etcd.options()), drive(etcd.options())
    files = {"big.conf": os.urandom(2 * MIB).hex(), **{f"{n}.conf": str(n) for n in range(300)}}
    writer.write(files, holds=40_000)
    head = follower.head(1)
    assert (head["in_force"], head["holds"]) == (digests(files), 40_000)
    assert not keys(etcd, "staging/")


@pytest.mark.parametrize("alone", [True, False])
def test_old_generations_are_pruned(single, drive, alone):
    if not alone:
        single.etcdctl("put", "/registry/pods", "another program's")
    writer, follower = drive(single.options()), drive(single.options())
    follower.announce(2)
    writer.write({**FILES, "a.conf": "version 1"})
    wait_for((follower.state / "history/1.json").exists, "the first generation")
    for generation in range(2, 128):
        writer.write({"a.conf": f"version {generation}"}, origin={"reason": f"no. {generation}"})
    writer.write({"@lease-2": "no change of files"})
    kept = {f"{generation}.json" for generation in range(28, 128)}
    wait_for(lambda: set(os.listdir(follower.state / "history")) == kept, "pruning", timeout=60)
    wait_for(lambda: b"version 27" not in single.contents().values(), "blobs to be pruned")
    assert b"version 28" in single.contents().values()

    late = drive(single.options())
    late.announce(3)
    path = late.state / "history/28.json"
    wait_for(path.exists, "the oldest generation")
    oldest = json.loads(path.read_text())
    assert (oldest["generation"], oldest["origin"]) == (28, {"reason": "no. 28"})
    assert {file["name"]: file["sha256"] for file in oldest["policy"]["files"]} == {
        name: digest for name, digest in digests({**FILES, "a.conf": "version 28"}).items()
        if name != "@lease-1"}
    assert (path.stat().st_mode & 0o777, path.parent.stat().st_mode & 0o777) == (0o600, 0o700)

    # A source that was pruned is stored again when it comes back.
    writer.write({"a.conf": "version 2"})
    assert drive(single.options()).seen[-1]["generation"] == 129
    wait_for(lambda: alone == ("compacted" in single.etcdctl("get", "any", "--rev", 2,
                                                             exit=None).stderr), "compaction")


def test_pruning_by_another_spares_writes_in_parts(single, drive):
    """Each write leaves enough behind for its writer to prune while the other writes."""
    drivers = [drive(single.options()) for _ in range(2)]
    texts = [os.urandom(2 * MIB).hex() for _ in range(3)]
    for generation in range(1, 13):
        drivers[generation % 2].write({"@big": texts[generation % 3]})
        head = drivers[1 - generation % 2].head(generation)
        assert head["in_force"] == digests({"@big": texts[generation % 3]})
    assert check(single.options()).json["generation"] == 12


def test_pruning_spares_a_write_that_ends_between_its_read_and_its_deletes(single, drive, through):
    staged, judged, written, pruned = (threading.Event() for _ in range(4))

    def of_pruner(call):
        if PREFIX + "blobs/" in call.keys("range"):
            staged.wait(PATIENCE)
        if not touches(call, "delete_range", "blobs/"):
            return call.send()
        judged.set()
        written.wait(PATIENCE)
        answer = call.send()
        pruned.set()
        return answer

    def of_writer(call):
        if touches(call, "put", "head"):
            staged.set()
            judged.wait(PATIENCE)
        return call.send()

    pruner = drive(through(of_pruner))
    for number in range(128):
        pruner.write({"@lease": str(number)})
    drive(through(of_writer)).write({"@big": os.urandom(MIB // 2).hex()})
    written.set()
    assert pruned.wait(PATIENCE)
    assert check(single.options()).json["generation"] == 129


def test_a_first_part_that_arrives_again_does_not_hide_pruning(single, drive, through):
    parts = []

    def answer(call):
        if call.keys("put"):
            parts.append(call)
            if len(parts) == 3:
                assert touches(call, "put", "head")
                for folder in "staging/", "blobs/":
                    single.etcdctl("del", "--prefix", PREFIX + folder)
                parts[0].send()
        return call.send()

    drive(through(answer)).write({"@big": os.urandom(MIB).hex()})
    assert len(parts) == 6 and check(single.options()).json["generation"] == 1


# Faults


def test_a_write_whose_connection_broke_is_not_called_overtaken(single, drive, through):
    """Libcurl sends a request again by itself, when a connection that it has reused is closed."""
    other = drive(single.options())

    def answer(call):
        response = call.send()
        if not touches(call, "put", "head") or b'"succeeded"' not in response[1]:
            return response
        other.head(1)
        other.write({"other.conf": "x"})

    writer = drive(through(answer))
    assert "a write that got no answer" in writer.try_write(FILES)["problem"]
    assert writer.head(2)["previous"] == digests(FILES)


@pytest.mark.parametrize("status, code, message", [
    (400, 9, "rpc not supported for learner"), (429, 8, "too many requests")])
def test_a_member_that_cannot_serve_is_passed_over(single, drive, through, status, code, message):
    """The answers are those of etcd 3.6."""
    body = json.dumps({"code": code, "message": f"etcdserver: {message}"}).encode()
    unable = through(lambda call: (status, body))["store"]
    assert check({"store": f"{unable},{single.urls[0]}"}).json["empty"]


def test_members_may_be_killed_paused_and_parted(make_etcd, drive):
    etcd = make_etcd()
    writer, follower = drive(etcd.options()), drive(etcd.options())
    first, second, third = etcd.members
    faults = [(first.pause, first.resume), (lambda: etcd.part(second), etcd.part),
              (third.kill, etcd.start)]
    for generation, (begin, end) in enumerate(faults, 1):
        begin()
        etcd.wait_until_serving()
        writer.write({"a.conf": str(generation)})
        follower.head(generation)
        end()
        etcd.wait_until_serving()

    second.kill()
    third.kill()
    assert "no leader" in writer.wait("trouble", until=lambda event: "leader" in event["problem"])[
        "problem"]
    assert writer.try_write({"a.conf": "lost"})["is"] == "failed"
    etcd.start()
    assert writer.wait("head")["generation"] == 3


def test_a_write_that_lands_late_is_followed(single, drive):
    route = single.route()
    writer = drive(route.options)
    writer.write(FILES)
    route.cut()
    failure = writer.try_write({"late.conf": "x"})
    assert failure["is"] == "failed" and "no answer in time" in failure["problem"]
    route.mend()
    assert writer.wait("head")["generation"] in (1, 2)
    found = check(single.options()).json
    assert found["mark"]["sequence"] == found["generation"] <= 2


def test_a_restored_or_wiped_store_is_read_anew(single, pair):
    master, standby = pair
    master.write(FILES)
    snapshot = single.snapshot()
    master.write({"later.conf": "x"})
    standby.head(2)
    single.restore(snapshot)
    for driver in pair:
        assert driver.head(1)["in_force"] == digests(FILES)
    master.write({"later.conf": "x"})
    assert "later.conf" in standby.head(2)["in_force"]

    for wipe in single.wipe, lambda: single.etcdctl("del", "--prefix", PREFIX):
        wipe()
        for driver in pair:
            assert not driver.head(0)["mark"]["history"]
        wait_for(lambda: len(keys(single, "running/")) == 2, "both to sign in again")
        master.write(FILES)
        assert standby.head(1)["in_force"] == digests(FILES)
        standby.do("forward", ticket=1, body=REQUEST)
        master.do("reply", ticket=master.wait("request")["ticket"])
        assert standby.wait("reply")["delivery"] == "answered"


@pytest.mark.parametrize("number, cause", [(signal.SIGKILL, "has ended"),
                                           (signal.SIGSTOP, "does not answer")])
def test_a_helper_that_ends_or_hangs_is_replaced(single, drive, number, cause):
    driver = drive(single.options())
    driver.announce(1)
    driver.write(FILES)
    driver.signal_helper(signal.SIGSTOP)
    driver.do("write", edits={"big.conf": "x" * 4 * MIB})
    driver.do("forward", ticket=1, body=REQUEST)
    assert not driver.is_waiting(0), "the plugin goes on"
    driver.signal_helper(number)
    assert cause in driver.wait("trouble")["problem"]
    assert f"{HELPER} {cause}" in driver.wait("failed")["problem"]
    assert driver.wait("reply")["delivery"] == "maybe_delivered"
    assert driver.wait("head")["in_force"] == digests(FILES)
    driver.write({"a.conf": "x"})
    assert len(driver.children()) == 1


def test_the_helper_inherits_nothing_and_outlasts_a_signal_to_the_group(single, drive):
    driver = drive(single.options())
    process = Path(f"/proc/{driver.children()[0]}")
    assert b"PATH=/" not in (process / "environ").read_bytes().replace(b"LIBRARY_PATH", b"")
    assert "SigBlk:\t0000000000000000" in (process / "status").read_text()
    assert driver.state not in [link.resolve() for link in (process / "fd").iterdir()]
    driver.signal_helper(signal.SIGTERM)
    driver.write(FILES)
    driver.do("write", edits={"last.conf": "x"})
    driver.stop()
    assert not process.exists()
    assert check(single.options()).json["generation"] == 2


def test_a_missing_helper(single, drive, tmp_path):
    driver = drive(single.options(), ready=False, helper=tmp_path / "helper")
    assert driver.wait("trouble")["problem"] == \
        f"{tmp_path}/helper cannot be started: No such file or directory"
    (tmp_path / "helper").symlink_to(HELPER)
    driver.wait("head")


# Managers


def test_a_manager_is_alive_while_it_announces(single, drive, pair):
    master, standby = pair
    before = revision(single)
    standby.process.send_signal(signal.SIGSTOP)
    master.managers(m1=True, m2=False)
    assert revision(single) == before + 1, "only the lease's end was written"
    standby.process.send_signal(signal.SIGCONT)
    master.managers(m1=True, m2=True)

    master.do("forget", guid="0x2")
    standby.announce(2, generation=5)
    master.wait("managers", until=lambda event: event["list"][-1].get("generation") == 5)
    standby.stop()
    assert keys(single, "running/") == [f"{PREFIX}running/0x{1:016x}"]
    assert master.managers(m1=True, m2=False)[1]["generation"] == 5
    master.do("forget", guid="0x2")
    master.managers(m1=True)


def test_checkpoints_are_shared_and_never_lost(single, drive, pair, tmp_path):
    master, standby = pair
    name = f"audit.peers/0x{1:016x}"

    def sign(driver=master):
        driver.do("checkpoint")
        driver.wait("signed")
        line = (driver.state / "audit.checkpoint").read_text()
        for mirror in driver.state / name, standby.state / name:
            wait_for(lambda: mirror.exists() and line in mirror.read_text(), f"a copy in {mirror}")
        return line

    first = sign()
    shutil.copytree(master.state, tmp_path / "backup")
    highest = [sign() for _ in range(4)][-1]
    assert first not in (standby.state / name).read_text()
    assert (standby.state / name).stat().st_mode & 0o777 == 0o600

    master.stop()
    single.etcdctl("del", "--prefix", PREFIX)
    restored = drive(single.options(), state=tmp_path / "backup")
    restored.announce(1)
    for _ in range(6):
        sign(restored)
    assert highest in (standby.state / name).read_text()
    verdict = run(HELPER.with_name("ibtenant"), "audit", "verify", "--state", restored.state,
                  "--checkpoint", standby.state / name, exit=1)
    assert "is not the checkpoint that was kept of it" in verdict.stdout + verdict.stderr


# Requests


def test_a_request_is_carried_out_and_answered_after_its_head(single, pair):
    master, standby = pair
    body, result = {"command": "apply", "text": "x" * 3 * MIB}, {"ports": "y" * 5 * MIB}
    standby.do("forward", ticket=9, body=body)
    request = master.wait("request")
    assert request == {"is": "request", "ticket": request["ticket"], "body": body, "uid": 1234,
                       "permissions": 5, "sudo_user": "ann", "via": socket.gethostname()}
    assert request["ticket"] < 0 and master.is_waiting(request["ticket"])
    master.write(FILES)
    master.do("reply", ticket=request["ticket"], result=result, error="unconfirmed")
    reply = standby.wait("reply")
    assert [event for event in standby.seen if event["is"] == "head"][-1]["generation"] == 1
    assert (reply["ticket"], reply["delivery"]) == (9, "answered")
    assert (reply["error"], reply["result"]) == ("unconfirmed", result)
    assert reply["diagnostics"] == [
        {"severity": "error", "file": "a.conf", "line": 3, "message": "it went wrong"}]
    wait_for(lambda: not keys(single, "requests/") + keys(single, "bodies/"), "an empty mailbox")


def test_requests_wait_for_a_master_and_two_masters_share_none(single, drive):
    sender, *masters = [drive(single.options()) for _ in range(3)]
    sender.announce(3)
    for ticket in range(20):
        sender.do("forward", ticket=ticket, body={**REQUEST, "number": ticket})
    wait_for(lambda: len(keys(single, "requests/")) == 20, "the requests to be posted")
    for number, master in enumerate(masters, 1):
        master.announce(number, serves=True)

    def taken():
        for master in masters:
            master.is_waiting(0)
        return [(master, event) for master in masters for event in master.seen
                if event["is"] == "request"]
    wait_for(lambda: len(taken()) >= 20, "the requests to be begun")
    for master, request in taken():
        master.do("reply", ticket=request["ticket"], result=request["body"])
    for _ in range(20):
        reply = sender.wait("reply")
        assert (reply["error"], reply["result"]["number"]) == (None, reply["ticket"])
    assert len(taken()) == 20


@pytest.mark.parametrize("end", [lambda sender: sender.do("withdraw", ticket=1),
                                 lambda sender: sender.signal_helper(signal.SIGKILL)],
                         ids=["withdrawn", "crashed"])
def test_a_request_whose_sender_has_gone(single, pair, end):
    master, standby = pair
    standby.do("forward", ticket=1, body=REQUEST)
    ticket = master.wait("request")["ticket"]
    end(standby)
    wait_for(lambda: not master.is_waiting(ticket), "the master to see it")
    assert not keys(single, "requests/") + keys(single, "bodies/")


def test_a_request_whose_master_has_gone(single, drive, pair):
    master, standby = pair
    standby.do("forward", ticket=1, body=REQUEST)
    master.wait("request")
    successor = drive(single.options())
    successor.announce(3, serves=True)
    master.process.kill()
    reply = standby.wait("reply")
    assert (reply["delivery"], reply["error"]) == ("maybe_delivered", "no_answer")
    assert "the manager that began it has gone" in reply["diagnostics"][0]["message"]
    standby.do("forward", ticket=2, body={"command": "next"})
    assert successor.wait("request")["body"] == {"command": "next"}


def test_a_snapshot_does_not_bring_a_request_back(single, drive):
    master, standby = drive(single.options()), drive(single.options())
    standby.announce(2)
    standby.do("forward", ticket=1, body=REQUEST)
    wait_for(lambda: keys(single, "requests/"), "the request to be posted")
    snapshot = single.snapshot()
    master.announce(1, serves=True)
    ticket = master.wait("request")["ticket"]
    for generation in range(10):
        master.write({"a.conf": str(generation)})
    master.do("reply", ticket=ticket)
    standby.wait("reply")
    single.restore(snapshot)
    master.head(0)
    wait_for(lambda: not keys(single, "requests/"), "the request to be discarded")
    assert not master.is_waiting(ticket + 1)
    assert [event["is"] for event in master.seen].count("request") == 1


def test_an_answer_that_is_given_at_a_stop_arrives(pair):
    master, standby = pair
    standby.do("forward", ticket=1, body=REQUEST)
    master.do("reply", ticket=master.wait("request")["ticket"], error="shutting_down")
    master.stop()
    assert standby.wait("reply")["error"] == "shutting_down"


# Bad input


def test_a_bad_option_is_trouble_for_ever(single, drive):
    driver = drive({**single.options(), "store_prefix": "fabric1"}, ready=False)
    assert "osmtenant.store_prefix takes a path" in driver.wait("trouble")["problem"]
    assert "osmtenant.store_prefix" in driver.try_write(FILES)["problem"]
    assert not driver.children() and not single.contents()
    assert "--store-prefix takes a path" in \
        check({**single.options(), "store_prefix": "fabric1"}, exit=2).stderr
    assert "usage:" in run(HELPER, exit=2).stderr


def test_wrong_urls(single, make_etcd, drive):
    nowhere = single.url(single.reserve())
    assert_trouble(drive, {"store": nowhere}, nowhere, "Connection refused")
    assert_trouble(drive, {"store": single.urls[0].replace("http", "https")}, "https://")
    assert_trouble(drive, {"store": single.members[0].peer_url}, "does not answer as etcd")
    drive({"store": f"{nowhere},{single.urls[0]}/"}).write(FILES)
    two = {"store": f"{single.urls[0]},{make_etcd(1).urls[0]}"}
    assert "is of another cluster than" in check(two, exit=2).stderr


@pytest.mark.parametrize("status, body", [(200, b"{}"), (200, b"<html>\x1b\xff"), (307, b"")])
def test_a_server_that_is_not_etcd(drive, through, status, body):
    assert_trouble(drive, through(lambda call: (status, body)), "does not answer as etcd",
                   f"HTTP status {status}")


def test_a_proxy_in_the_environment_is_not_used(single):
    run(HELPER, "check", "--store", single.urls[0],
        env={"http_proxy": single.url(single.reserve()), "no_proxy": None, "NO_PROXY": None})


def test_tls(make_etcd, drive, tmp_path):
    etcd = make_etcd(1, tls=True)
    good, url = etcd.options(), etcd.urls[0]
    writer, follower = drive(good), drive(good)
    writer.write(FILES)
    assert follower.head(1)["in_force"] == digests(FILES)

    stranger = Authority(tmp_path / "stranger")
    certificate, key = stranger.issue("client")
    for options, cause in [
        ({**good, "store_ca": stranger.certificate}, "its certificate is not trusted"),
        ({"store": url}, "its certificate is not trusted"),
        ({**good, "store": url.replace("127.0.0.1", "localhost")}, "is not trusted"),
        ({**good, "store_cert": certificate, "store_key": key}, "our client certificate"),
        ({"store": url, "store_ca": good["store_ca"]}, "our client certificate"),
        ({**good, "store_key": tmp_path / "none"}, f"cannot read {tmp_path}/none: No such file"),
        ({**good, "store_key": key}, str(key)),
        ({**good, "store_ca": key}, str(key)),
        ({"store": url.replace("https", "http")}, "http://"),
    ]:
        assert_trouble(drive, options, cause)


def test_a_new_authority_needs_no_restart(make_etcd, drive, tmp_path):
    etcd = make_etcd(1, tls=True)
    authority = shutil.copy(Authority(tmp_path / "former").certificate, tmp_path / "ca.pem")
    driver = drive({**etcd.options(), "store_ca": authority}, ready=False)
    assert "is not trusted" in driver.wait("trouble")["problem"]
    shutil.copy(etcd.authority.certificate, authority)
    driver.wait("head")


def test_users_and_roles(make_etcd, drive, tmp_path):
    etcd = make_etcd(1, tls=True, flags=["--bcrypt-cost", 4])
    login = tmp_path / "login"
    login.touch(0o600)
    login.write_text("fabric:se:cret\n")
    options = {**etcd.options(), "store_login": login}
    master, standby = drive(options), drive(options)
    master.announce(1, serves=True)
    standby.announce(2)
    master.write(FILES)
    for words in ["user add root:root", "user add fabric:se:cret", "role add fabric",
                  f"role grant-permission fabric --prefix readwrite {PREFIX}",
                  "user grant-role fabric fabric", "auth enable"]:
        etcd.etcdctl(*words.split())

    # Each of these takes away the token that the helpers had, as does its expiry.
    def change_password():
        login.write_text("\ufefffabric:secret\r\n")
        etcd.etcdctl("--user", "root:root", "user", "passwd", "fabric", "--interactive=false",
                     input="secret\n")

    for ticket, change in enumerate([lambda: None, change_password], 2):
        change()
        master.write({"a.conf": str(ticket)})
        standby.head(ticket)
        standby.do("forward", ticket=ticket, body=REQUEST)
        master.do("reply", ticket=master.wait("request")["ticket"])
        assert standby.wait("reply")["delivery"] == "answered"
    standby.stop()
    master.managers(m1=True, m2=False)
    master.stop()

    assert_trouble(drive, etcd.options(), etcd.urls[0], "permission denied", "store_login")
    assert_trouble(drive, {**options, "store_prefix": "/other/"}, "permission denied")
    for text, mode, cause in [("fabric:not-secret", 0o600, "invalid user ID or password"),
                              ("secret", 0o600, f"{login} must hold USER:PASSWORD"),
                              ("fabric:secret", 0o644, f"every user can read {login}")]:
        login.write_text(text)
        login.chmod(mode)
        assert_trouble(drive, options, cause)
        assert "secret" not in check(options, exit=2).stderr
    login.unlink()
    assert_trouble(drive, options, f"cannot read {login}: No such file")


def test_a_full_store(make_etcd, drive):
    etcd = make_etcd(1, quota=MIB)
    driver = drive(etcd.options())
    driver.write(FILES)
    failure = driver.try_write({"big.conf": os.urandom(2 * MIB).hex()})
    assert failure["is"] == "failed"
    assert f"{etcd.urls[0]}: the store is full" in failure["problem"]
    assert driver.wait("head")["in_force"] == digests(FILES)
    driver.announce(1)
    driver.do("forward", ticket=1, body=REQUEST)
    assert "the store is full" in driver.wait("reply")["diagnostics"][0]["message"]


def test_what_is_not_a_head_is_left_alone(single, drive):
    drive(single.options()).write(FILES)
    stored = single.contents()
    head = stored[PREFIX + "head"].decode()
    (source,) = [key for key, value in stored.items() if value == b"a\n"]
    for damage, cause in [
        (["put", PREFIX + "head", "garbage"], "is damaged, or is not ibtenant's"),
        (["put", PREFIX + "head", head.replace('"version":1', '"version":2')], "a later release"),
        (["put", PREFIX + "head", head.replace('"epoch":1', '"epoch":2')], "is damaged"),
        (["put", source, "b\n"], "is damaged"),
        (["del", source], "a part of it has been deleted"),
    ]:
        single.etcdctl("put", PREFIX + "head", head)
        single.etcdctl(*damage)
        before = single.contents()
        assert_trouble(drive, single.options(), f"prefix {PREFIX}", cause)
        assert single.contents() == before


def test_a_prefix_that_another_program_uses_is_left_alone(single, drive):
    single.etcdctl("put", "/registry/pods/a", "b")
    options = {**single.options(), "store_prefix": "/registry/"}
    assert_trouble(drive, options, "prefix /registry/", '"pods/a"')
    driver = drive(options, ready=False)
    driver.announce(1)
    driver.wait("trouble")
    driver.try_write(FILES)
    driver.stop()
    assert list(single.contents()) == ["/registry/pods/a"]
