"""A change whose client has gone before its turn never runs."""

import json
import signal
from pathlib import Path

import pytest

from harness import wait_for
from harness.changes import ACME, BANK, MOVE_A2, NOTHING


def send(lab, command, **members):
    connection = lab.connect()
    connection.sendall(json.dumps({"v": 1, "command": command, **members}).encode() + b"\n")
    return connection


@pytest.fixture
def lab(make_lab):
    return make_lab(plugin_options={"reload": "apply"})


def test_changes_given_up_during_a_sweep_do_not_run_after_it(lab):
    with lab.shim.fault("hold", "Get", "NodeInfo", target="b1:mlx5_0") as rule:
        lab.signal()
        wait_for(lambda: rule.hits, "a stalled sweep")
        lab.write(MOVE_A2)
        with send(lab, "apply"), send(lab, "lease_add", name="job", hosts="spare"):
            wait_for(lambda: lab.status()["waiting"] == 2, "the changes to queue")
    # Changes run in order, so this one is answered after the others would have run.
    assert lab.request("lease_end", name="none")["exit"] == 1
    assert lab.keys("a2") == ACME and lab.keys("spare") == NOTHING
    assert lab.status()["generation"] == 1


def test_a_request_given_up_before_it_was_read_does_not_run(lab):
    lab.apply(MOVE_A2, "--confirm", "1h")
    lab.signal(signal.SIGSTOP)
    try:
        wait_for(lambda: is_stopped(lab.pid), "OpenSM to stop")
        for command in ("confirm", "rollback", "rotate_key"):
            send(lab, command).close()
    finally:
        lab.signal(signal.SIGCONT)
    assert lab.request("lease_end", name="none")["exit"] == 1
    assert lab.status()["confirm_by"] and lab.keys("a2") == BANK
    assert not lab.records("key", cause="rotation")


def is_stopped(pid):
    return all(path.read_text().rpartition(") ")[2].startswith("T")
               for path in Path(f"/proc/{pid}/task").glob("*/stat"))
