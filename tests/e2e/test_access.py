"""Who may ask the plugin for what, and who can read its state.

The ids are only numbers, so no account is needed.
"""

import os
import shutil

import pytest

from harness import build, run, wait_for
from harness.changes import ACME, BANK, MOVE_A2, NOTHING

USER, COLLEAGUE = 54321, 54320
GROUP, READERS, SCHEDULERS, ADMINS, OTHERS = range(54322, 54327)
GROUPS = {"group": GROUP, "read_group": READERS, "lease_group": SCHEDULERS, "admin_group": ADMINS}
# The two-tenant policy and a lease "old" of the host "spare", stored before leases had owners.
OWNERLESS_LEASE = build.ROOT / "tests/fixtures/release-1/ownerless-lease.state"

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="only root can take another user's ids")


def run_as(lab, groups, *args, user=USER, **options):
    """The first group is the primary one. The test's folders are root's, so it starts in place."""
    return run(*args, cwd=lab.state, user=user, group=groups[0], extra_groups=groups[1:], **options)


def as_user(lab, groups, *args, **options):
    with open(build.IBTENANT, "rb") as program:
        return run_as(lab, groups, f"/proc/self/fd/{program.fileno()}", "--state", ".", *args,
                      pass_fds=[program.fileno()], **options)


def assert_denied(lab, groups, *args, hint="root", **options):
    message = as_user(lab, groups, *args, exit=2, **options).stderr
    assert "permission denied" in message and hint in message, message


def test_the_group_may_read_and_lease_but_not_change_the_policy(make_lab):
    lab = make_lab(plugin_options={"group": GROUP, "reload": "apply"}, start=False)
    lab.state.chmod(0o700)
    lab.start()
    lab.write(MOVE_A2)
    assert_denied(lab, [GROUP], "apply", hint="osmtenant.admin_group")
    assert lab.keys("a2") == ACME
    lab.apply(None, "--confirm", "1h")
    assert_denied(lab, [GROUP], "rollback")
    assert_denied(lab, [GROUP], "confirm")
    assert lab.keys("a2") == BANK and lab.status()["confirm_by"]

    assert as_user(lab, [GROUP], "status", "--json").json["role"] == "master"
    as_user(lab, [OTHERS, GROUP], "lease", "add", "job", "spare")
    as_user(lab, [GROUP], "lease", "end", "job")
    assert_denied(lab, [OTHERS], "status", hint="osmtenant.group")


def test_each_group_has_its_own_requests(make_lab):
    lab = make_lab(plugin_options={**GROUPS, "reload": "apply"})
    lab.write(MOVE_A2)
    for command in (["apply"], ["confirm"], ["rollback"]):
        for group in (READERS, SCHEDULERS):
            assert_denied(lab, [group], *command, hint="osmtenant.admin_group")
    for command in (["lease", "add", "job", "spare"], ["lease", "end", "job"]):
        assert_denied(lab, [READERS], *command, hint="osmtenant.lease_group")
    for command in (["status"], ["plan"], ["posture"], ["show", "ports"], ["why", "a1", "a2"]):
        assert_denied(lab, [SCHEDULERS], *command, hint="osmtenant.read_group")
    assert lab.keys("a2") == ACME and lab.keys("spare") == NOTHING

    as_user(lab, [SCHEDULERS, READERS], "lease", "add", "job", "spare")
    as_user(lab, [SCHEDULERS, READERS], "status")
    assert "a2" in as_user(lab, [READERS], "plan", exit=(0, 1)).stdout
    for command in (["show", "tenant", "job"], ["show", "ports"], ["why", "a1", "a2"],
                    ["lease", "list"]):
        assert as_user(lab, [READERS], *command).stdout == lab.ibtenant(*command).stdout
    as_user(lab, [READERS], "why", "a1", "b1", exit=1)

    as_user(lab, [OTHERS, ADMINS], "apply", "--reason", "ticket 7")
    assert lab.keys("a2") == BANK
    assert lab.records("policy_accepted", reason="ticket 7")[0]["actor"]["uid"] == USER


def test_nobody_ends_the_lease_of_another_but_an_admin(make_lab):
    lab = make_lab(plugin_options=GROUPS)
    lab.ibtenant("lease", "add", "of-root", "spare")
    assert_denied(lab, [GROUP], "lease", "end", "of-root", hint="uid 0")
    lab.ibtenant("lease", "end", "of-root")

    as_user(lab, [SCHEDULERS], "lease", "add", "job", "spare", "--user", "root")
    lab.restart()
    assert_denied(lab, [SCHEDULERS], "lease", "end", "job", user=COLLEAGUE, hint=f"uid {USER}")
    assert lab.keys("spare") != NOTHING
    assert as_user(lab, [SCHEDULERS], "lease", "list", "--json").json["leases"][0]["owner"] == USER
    as_user(lab, [SCHEDULERS], "lease", "end", "--if-exists", "job")
    assert lab.keys("spare") == NOTHING

    as_user(lab, [SCHEDULERS], "lease", "add", "job", "spare")
    for words in ["add", "--extend"], ["remove"]:
        assert_denied(lab, [SCHEDULERS], "lease", *words, "job", "spare", user=COLLEAGUE,
                      hint=f"uid {USER}")
    as_user(lab, [ADMINS], "lease", "end", "job", user=COLLEAGUE)
    as_user(lab, [SCHEDULERS], "lease", "add", "job-7", "spare", "--job", "7")
    assert lab.ibtenant("lease", "reconcile", "--json").json["ignored"] == 1
    assert [record["actor"]["uid"] for record in lab.records("refused", command="lease_end")] \
        == [USER, COLLEAGUE]


def test_a_lease_with_no_owner_is_ended_by_the_group_that_could_have_made_it(make_lab):
    lab = make_lab(plugin_options=GROUPS, start=False)
    (lab.state / "policy").mkdir()
    shutil.copy(OWNERLESS_LEASE, lab.state / "policy/state")
    lab.start()
    assert [lease["owner"] for lease in lab.request("lease_list")["result"]["leases"]] == [None]
    assert_denied(lab, [SCHEDULERS], "lease", "end", "old", hint="osmtenant.group")
    as_user(lab, [GROUP], "lease", "end", "old")
    assert lab.keys("spare") == NOTHING


def test_only_root_rotates_the_key_and_the_record_says_who(make_lab):
    lab = make_lab(plugin_options=GROUPS)
    key = (lab.state / "audit.pub").read_bytes()
    assert_denied(lab, list(GROUPS.values()), "audit", "rotate-key")
    assert (lab.state / "audit.pub").read_bytes() == key
    lab.ibtenant("audit", "rotate-key")
    lab.stop()
    lab.ibtenant("audit", "rotate-key")
    assert [record["actor"]["user"] for record in lab.records("key", cause="rotation")] \
        == ["root", "root"]
    assert "rotation by root" in lab.ibtenant("audit", "show").stdout
    lab.ibtenant("audit", "verify")


def test_refusals_are_all_counted_in_few_records(make_lab):
    lab = make_lab(plugin_options=GROUPS)
    for _ in range(10):
        assert_denied(lab, [READERS], "rollback")
    wait_for(lambda: lab.records("refused", command="rollback"), "the first refusal's record")
    for user in range(60000, 60040):
        assert_denied(lab, [OTHERS], "status", user=user)
    lab.stop()
    records = lab.records("refused")
    assert sum(record["count"] for record in records) == 50
    assert len(lab.records("refused", command="rollback")) < 10
    assert records[0]["actor"]["uid"] == USER
    assert lab.records("refused", command=None)[0]["actor"]["uid"] == 60000


def readable_by(lab, group):
    names = [str(path.relative_to(lab.state)) for path in lab.state.rglob("*") if path.is_file()]
    script = 'for name; do if [ -r "$name" ]; then echo "$name"; fi; done'
    return set(run_as(lab, [group], "/bin/sh", "-c", script, "sh", *names).stdout.split())


def test_the_state_is_private_also_where_it_was_left_open(make_lab):
    public = {"metrics.prom", "audit.pub", "audit.checkpoint"}
    lab = make_lab(plugin_options={"group": GROUP})
    lab.ibtenant("audit", "rotate-key")
    wait_for((lab.state / "metrics.prom").exists, "the metrics file")
    assert readable_by(lab, GROUP) == public

    lab.stop()
    private = [path for pattern in ("policy", "policy/*", "audit", "audit/*", "partitions.conf")
               for path in lab.state.glob(pattern)]
    for path in private:
        path.chmod(0o755 if path.is_dir() else 0o644)
    lab.start()
    assert readable_by(lab, GROUP) == readable_by(lab, os.getgid()) == public
    assert not [path for path in private if path.stat().st_mode & 0o077]


def test_without_a_group_the_socket_is_roots_alone(lab):
    lab.state.chmod(0o755)
    assert_denied(lab, [OTHERS], "status")
    # The plugin asks the kernel who is calling, whatever the files' modes have become.
    (lab.state / "control.sock").chmod(0o666)
    assert_denied(lab, [OTHERS], "status")
    assert not any(name.startswith("policy/") for name in readable_by(lab, OTHERS))
