"""A failover and an outage, rehearsed as doc/lab.md says."""

from pathlib import Path

from harness import wait_for

from e2e.test_lab import operator, pids, running  # noqa: F401


def children(pid):
    return [int(child) for task in Path(f"/proc/{pid}/task").glob("*/children")
            for child in task.read_text().split()]


def test_an_operator_rehearses_a_failover_and_an_outage(operator, tmp_path):  # noqa: F811
    def on(manager, *words, **options):
        return operator.lab("exec", "--sm", manager, "ibtenant", *words, **options)

    def roles():
        return [manager["role"] for manager in operator.lab("status", "--json").json["managers"]]

    def has_lease_key():
        return "0xf0" in operator.lab("exec", "--host", "spare", "smpquery", "-D", "pkeys",
                                      "0").stdout

    # The build folder has such a subfolder, and people put it on their PATH.
    (tmp_path / "bin/etcd").mkdir(parents=True)
    first = operator.up("--json", "--managers", "2", "--etcd",
                        env={"PATH": f"{tmp_path}/bin:/usr/bin:/bin"}).json
    assert roles() == ["master", "standby"]
    on("standby", "lease", "add", "job", "spare")
    assert has_lease_key()
    assert "/ibtenant/" in operator.lab("exec", "etcdctl", "get", "--prefix", "/").stdout

    operator.lab("sm", "stop", "--kill")
    wait_for(lambda: roles() == ["stopped", "master"], "the takeover")
    on("standby", "lease", "end", "job")
    assert not has_lease_key()
    operator.lab("sm", "start", exit=(0, 1))
    wait_for(lambda: roles() == ["master", "standby"], "the handover")

    assert "has no member" in operator.lab("etcd", "stop", "2", exit=2).stderr
    assert "etcd member 1: stopped" in operator.lab("etcd", "stop").stdout
    wait_for(lambda: "store_unavailable" in on("main", "status", "--json", exit=None).stdout,
             "the alarm")
    assert "store" in on("main", "lease", "add", "job", "spare", exit=1).stderr
    last = operator.lab("etcd", "start", "--json").json
    wait_for(lambda: not on("main", "lease", "add", "job", "spare", exit=None).returncode,
             "the store's return")
    assert has_lease_key()

    helpers = [child for manager in last["managers"] for child in children(manager["pid"])]
    operator.lab("down")
    assert len(helpers) == 2 and not any(map(running, pids(first) + pids(last) + helpers))
