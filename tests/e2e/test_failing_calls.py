"""The plugin inside OpenSM, while its allocations and file operations fail.

Each case tries a few calls. IBTENANT_WIDE=N makes that N, spread over all the calls there are.
"""

import contextlib
import itertools
import json
import os
import re

import pytest

from harness import wait_for
from harness.changes import ACME, AS_AT_FIRST, BANK, MOVE_A2, NOTHING
from harness.failing import FOREVER, FailingLab

SWEEP_ENDS = re.compile(r"SUBNET UP|Errors during initialization|will not configure the fabric")


def ask(lab, command, **members):
    """The reply, or None if the plugin had to drop the connection."""
    with contextlib.suppress(OSError, json.JSONDecodeError):
        return lab.request(command, **members)


def succeeds(lab, command, **members):
    reply = ask(lab, command, **members)
    return bool(reply) and reply["exit"] == 0


def ends_a_sweep(lab, action):
    """Goes by OpenSM's log, as the control socket may be out of order."""
    start = len(lab.log())
    action()
    wait_for(lambda: not lab.alive() or SWEEP_ENDS.search(lab.log(), start), "a sweep")


def settle(lab):
    def is_well():
        assert lab.alive(), lab.log_tail()
        status = (ask(lab, "status") or {}).get("result")
        return status and status["healthy"] and (status["role"], status["phase"]) == (
            "master", "idle")
    try:
        wait_for(is_well, "the plugin to be well again")
    except AssertionError as error:
        raise AssertionError(f"{error}: {ask(lab, 'status')}") from None


def safe_tables(lab):
    """No host has keys of two tenants. A plugin with no memory may close the fabric meanwhile."""
    assert lab.alive(), lab.log_tail()
    tables = lab.tables()
    tables.assert_apart(["a1"], ["b1", "b2"], ["spare"])
    held = set().union(*(port.keys | port.peer.keys for port in tables.ports("a2")))
    assert not {0x8010, 0x8020} <= held
    return tables


def assert_converged(lab, host, keys):
    def has_converged():
        tables = safe_tables(lab)
        return all(port.keys == port.peer.keys == wanted
                   for name, wanted in (("a1", ACME), ("b1", BANK), (host, keys))
                   for port in tables.ports(name))
    wait_for(has_converged, "every port to have its keys")


def move_a2(lab):
    """Edits the files so that a2 changes sides, and returns its keys to be."""
    to_bank = "a2" in (lab.policy / "tenants.d/acme.conf").read_text()
    lab.write(MOVE_A2 if to_bank else AS_AT_FIRST)
    return BANK if to_bank else ACME


def apply(lab, failure):
    keys = move_a2(lab)
    with failure:
        done = succeeds(lab, "apply")
        tables = safe_tables(lab)
    if done:
        assert tables.keys("a2") == keys
    else:
        wait_for(lambda: succeeds(lab, "apply"), "the change to be applied")
    settle(lab)
    assert_converged(lab, "a2", keys)


def sweep(lab, failure):
    keys = move_a2(lab)
    with failure:
        ends_a_sweep(lab, lab.signal)
        safe_tables(lab)
    ends_a_sweep(lab, lab.signal)
    settle(lab)
    assert_converged(lab, "a2", keys)


def leases(lab):
    return lab.request("lease_list")["result"]["leases"]


def lease(lab, failure):
    """Adds the lease or ends it. Either way, what the plugin lists is what the devices hold."""
    adding = not leases(lab)
    with failure:
        done = succeeds(lab, "lease_add" if adding else "lease_end", name="job", hosts="spare")
        safe_tables(lab)
    settle(lab)
    listed = leases(lab)
    assert not done or bool(listed) == adding
    keys = NOTHING | {int(entry["pkey"], 16) | 0x8000 for entry in listed}
    assert_converged(lab, "spare", keys)


def start(lab, failure):
    """A plugin that cannot start must leave the fabric, and the leases in its store, alone."""
    if not leases(lab):
        assert succeeds(lab, "lease_add", name="job", hosts="spare")
    leased = lab.keys("spare")
    lab.stop()
    log_start = len(lab.log())
    with failure:
        ends_a_sweep(lab, lambda: lab.start(wait=False))
        assert all(port.keys <= leased for port in safe_tables(lab).ports("spare"))
    if "restart OpenSM" in lab.log()[log_start:]:
        # Its first packet may come as it exits. ibsim's library then cancels a thread while
        # AddressSanitizer holds a lock there, and the leak check waits for that lock for ever.
        lab.kill()
        lab.start()
    else:
        ends_a_sweep(lab, lab.signal)
    settle(lab)
    assert [entry["name"] for entry in leases(lab)] == ["job"]
    assert_converged(lab, "spare", leased)


def fail_in_turn(lab, step, kind, samples):
    """By turns, a call fails alone or with all that follow it."""
    step(lab, lab.failure(kind, 0, 0))
    calls = lab.failing.calls
    assert calls > 0
    firsts = sorted({calls * (2 * n + 1) // (2 * samples) + 1 for n in range(samples)})
    for first, count in zip(firsts, itertools.cycle([1, FOREVER])):
        print(f"{step.__name__}: {kind} call {first} of {calls}, count {count}")
        step(lab, lab.failure(kind, first, count))


@pytest.mark.parametrize("step", [start, sweep, apply, lease])
def test_opensm_stays_up_and_the_fabric_converges(tmp_path, step):
    with FailingLab(tmp_path / "lab") as lab:
        for kind in ("memory", "json", "files"):
            fail_in_turn(lab, step, kind, int(os.environ.get("IBTENANT_WIDE", 2)))
        lab.ibtenant("audit", "verify")
