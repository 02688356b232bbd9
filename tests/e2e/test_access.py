"""Who may use the control socket. The ids are only numbers, so no account is needed."""

import os

import pytest

from harness import build, run
from harness.changes import ACME, BANK, MOVE_A2

USER, OPERATORS, OTHERS = 54321, 54322, 54323

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="only root can take another user's ids")


def as_user(lab, groups, *args, **options):
    """The first group is the primary one. The test's folders are root's, so it starts in place."""
    with open(build.IBTENANT, "rb") as program:
        return run(f"/proc/self/fd/{program.fileno()}", "--state", ".", *args, cwd=lab.state,
                   pass_fds=[program.fileno()], user=USER, group=groups[0],
                   extra_groups=groups[1:], **options)


def test_the_group_may_change_the_fabric_and_others_may_not(make_lab):
    lab = make_lab(plugin_options={"group": OPERATORS, "reload": "apply"}, start=False)
    lab.state.chmod(0o700)
    lab.start()
    lab.write(MOVE_A2)
    refused = as_user(lab, [OTHERS], "apply", exit=2).stderr
    assert "permission denied" in refused and "osmtenant.group" in refused
    assert lab.keys("a2") == ACME

    assert as_user(lab, [OPERATORS], "status", "--json").json["role"] == "master"
    as_user(lab, [OTHERS, OPERATORS], "apply", "--reason", "ticket 7")
    assert lab.keys("a2") == BANK
    assert lab.records("policy_accepted", reason="ticket 7")[0]["actor"]["uid"] == USER

    # The plugin asks the kernel who is calling, whatever the files' modes have become.
    lab.state.chmod(0o755)
    (lab.state / "control.sock").chmod(0o666)
    assert "osmtenant.group" in as_user(lab, [OTHERS], "rollback", exit=2).stderr
    assert lab.keys("a2") == BANK
