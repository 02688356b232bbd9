"""`activate` moves a state folder into a store, from one to another, and out again."""

import shutil

from harness import ROOT, base_policy, wait_for, write_files
from harness.changes import ACME, BANK, NOTHING
from harness.site import LIBRARIES, store_in

LEASED = {0xf000, 0x0100, 0x7fff}


def conf_of(manager):
    return manager.lab.root / f"{manager.name}.conf"


def activate(manager, *args, **options):
    return manager.ibtenant("activate", "--opensm-conf", conf_of(manager), "--no-keys", *args,
                            env=LIBRARIES, **options)


def flags(options):
    return [word for key, value in options.items()
            for word in ("--" + key.replace("_", "-"), value)]


def store_options(manager):
    return store_in(conf_of(manager))


def restart(manager):
    """With the store's options that `activate` wrote."""
    manager.restart(plugin_options=store_options(manager))


def in_store(manager):
    def look():
        status = manager.status()
        return not status["store"]["problem"] and any(m["serves"] for m in status["managers"])
    wait_for(look, "a master with the epoch")
    return manager.ibtenant("status", "--json").json["store"]


def test_a_released_state_moves_in_over_to_another_store_and_out(make_lab, make_etcd):
    first, second = make_etcd(1, tls=True), make_etcd(1)
    lab = make_lab(start=False, opensm_options={"sm_priority": 15})
    shutil.copytree(ROOT / "tests/fixtures/release-1/master", lab.state, dirs_exist_ok=True)
    lab.start()
    assert "is empty" in activate(lab, *flags(first.options()), "--store-prefix", "/a/").stdout
    written = store_options(lab)
    activate(lab)
    assert store_options(lab) == written and len(written) == 5 and not first.contents()
    restart(lab)
    history = in_store(lab)["history"]
    assert (lab.keys("a2"), lab.keys("spare")) == (BANK, LEASED) and first.contents("/a/")
    checks = lab.ibtenant("posture", "--json", exit=1).json["checks"]
    assert [check["result"] for check in checks if check["id"] == "store_tls"] == ["pass"]

    standby = lab.standby(opensm_options={"sm_priority": 1})
    joining = activate(standby, *flags(written))
    assert "holds generation 3" in joining.stdout and "will replace generation 1" in joining.stderr
    restart(standby)
    wait_for(lambda: standby.status()["leases"] == 1, "the standby to follow")

    for manager in lab, standby:
        activate(manager, *flags(second.options()))
        restart(manager)
    assert in_store(standby)["history"] == in_store(lab)["history"] > history
    assert in_store(lab)["prefix"] == "/a/" and not lab.records("doubt")
    standby.ibtenant("lease", "end", "job")

    # A standby that has missed a change must catch up before it leaves.
    standby.stop()
    lab.ibtenant("lease", "add", "later", "spare")
    assert "is behind the store" in activate(standby, "--no-store", exit=2).stderr
    assert store_options(standby)
    activate(lab, "--no-store")
    assert not store_options(lab)
    restart(lab)
    status = lab.status()
    assert (status["store"], status["leases"], status["frozen"]) == (None, 1, False)
    lab.ibtenant("rollback")
    lab.ibtenant("lease", "end", "later")
    assert (lab.keys("a2"), lab.keys("spare")) == (ACME, NOTHING)
    second.kill()
    assert "may be behind the store" in activate(standby, "--no-store").stderr
    lab.stop()
    lab.ibtenant("audit", "verify")


def test_a_store_that_cannot_be_used_changes_nothing(make_lab, make_etcd):
    etcd = make_etcd(1, tls=True)
    lab = make_lab()
    activate(lab)
    before, options = conf_of(lab).read_text(), etcd.options()
    other, _ = etcd.authority.issue("other")
    for words, cause in [
            (flags({**options, "store": etcd.url(etcd.reserve())}), "cannot be used"),
            (flags({**options, "store_cert": other}), "cannot be used"),
            (["--store", options["store"]], "certificate"),
            (["--store", "etcd1"], "such as https://HOST:2379"),
            (["--store", ""], "is empty"),
            (flags({**options, "store_prefix": "a"}), "starts and ends with a slash"),
            (flags({**options, "store_key": "/my key"}), "cannot hold a space"),
            (["--store-prefix", "/a/"], "give --store too"),
            (["--no-store", *flags(options)], "no other option")]:
        assert cause in activate(lab, *words, exit=2).stderr
        assert conf_of(lab).read_text() == before

    activate(lab, *flags(options))
    restart(lab)
    in_store(lab)
    elsewhere = write_files(lab.root / "elsewhere", {
        name: text.replace("2c90", "2c91") for name, text in
        {"fabric.topo": lab.topology.text(), **base_policy(lab.topology)}.items()})
    refusal = lab.ibtenant("activate", "--opensm-conf", lab.root / "other.conf", "--no-keys",
                           "--topology", elsewhere / "fabric.topo", "--policy", elsewhere,
                           "--state", lab.root / "other", *flags(options), env=LIBRARIES, exit=2)
    assert "another fabric's policy" in refusal.stderr and not list(lab.root.glob("other*"))

    # To run the same command again is not to vouch for the state after a wipe.
    etcd.wipe()
    activate(lab, *flags(options))
    restart(lab)
    wait_for(lambda: lab.alarms("store_restored"), "the alarm")


def test_activate_logs_in_to_an_etcd_with_users(make_lab, make_etcd, tmp_path):
    etcd, lab, login = make_etcd(1), make_lab(), tmp_path / "login"
    login.touch(0o600)
    login.write_text("root:secret")
    etcd.etcdctl("user", "add", "root:secret")
    etcd.etcdctl("auth", "enable")
    assert "permission denied" in activate(lab, *flags(etcd.options()), exit=2).stderr
    activate(lab, *flags(etcd.options()), "--store-login", login)
    activate(lab, *flags(etcd.options()))
    restart(lab)
    assert in_store(lab)["history"]
