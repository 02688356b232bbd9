"""No bad file, missing file, full disk or failed start opens the fabric."""

import errno
import shutil

import pytest

from harness import tenant, two_leaves, two_tenants, wait_for

ACME, BANK = ["a1", "a2"], ["b1", "b2"]
GOOD = two_tenants(two_leaves())
BROKEN = {"tenants.d/acme.conf": 'tenant "acme" { pkey = 0x10  hosts = {"a1", '}


def assert_closed(lab):
    """Every port but the subnet manager's holds 0x7fff alone."""
    tables = lab.tables()
    assert tables.keys("mgmt1") == {0xffff}
    assert tables.keys([port for port in tables.cards if port.host != "mgmt1"]) == {0x7fff}


def assert_as_the_good_policy_says(lab):
    tables = lab.tables()
    assert tables.keys(ACME) == {0x8010, 0x0100, 0x7fff}
    assert tables.keys(BANK) == {0x8020, 0x0100, 0x7fff}
    assert tables.keys("spare") == {0x7fff}


def reset_devices(lab):
    """As after a power cut, so that only what the next manager writes can keep tenants apart."""
    for card in "a1:mlx5_0", "b1:mlx5_0":
        lab.write_table(card, [0xffff])
        lab.write_table(lab.edge(card), [0xffff])


def said(lab, kind):
    return " ".join(alarm["message"] for alarm in lab.alarms(kind))


@pytest.mark.parametrize("policy, words", [
    (False, "cannot read the policy folder"), ({}, "*.conf"),
    ({**GOOD, "tenants.d/bank.conf": ""}, "bank.conf"), ({**GOOD, **BROKEN}, "acme.conf:1")],
    ids=["missing folder", "empty folder", "zero-byte file", "broken file"])
def test_with_no_good_policy_ever_the_fabric_is_closed(make_lab, policy, words):
    lab = make_lab(policy=policy)
    assert_closed(lab)
    status = lab.ibtenant("status", "--json", exit=1).json
    assert status["generation"] == 0 and words in said(lab, "no_policy")
    assert lab.records("policy_rejected") and not lab.records("policy_accepted")

    lab.stop()
    reset_devices(lab)
    lab.start(plugin=False)
    assert_closed(lab)

    lab.restart(plugin=True)
    lab.write(GOOD)
    lab.sweep(exit=0)
    assert_as_the_good_policy_says(lab)
    lab.ibtenant("status")


@pytest.mark.parametrize("spoil", [
    lambda lab: lab.write(BROKEN), lambda lab: shutil.rmtree(lab.policy),
    lambda lab: lab.write(dict.fromkeys(GOOD))],
    ids=["bad edit", "missing folder", "empty folder"])
def test_the_last_good_policy_outlasts_sweeps_restarts_and_kills(lab, spoil):
    generation = lab.status()["generation"]
    spoil(lab)
    lab.sweep(exit=1)
    lab.sweep(exit=1)
    assert_as_the_good_policy_says(lab)
    assert len(lab.records("policy_rejected")) == 1

    for end in lab.stop, lab.kill:
        end()
        reset_devices(lab)
        lab.start(exit=0)
        assert_as_the_good_policy_says(lab)
        status = lab.ibtenant("status", "--json").json
        assert (status["generation"], status["unapplied"]) == (generation, True)

    lab.write(GOOD)
    lab.sweep(exit=0)
    assert not lab.alarms("policy_rejected")
    lab.ibtenant("audit", "verify")


def test_a_link_that_comes_up_beside_a_bad_edit_gets_the_last_good_keys(lab):
    lab.unlink("a2")
    lab.sweep()
    lab.write(BROKEN)
    lab.relink("a2")
    lab.sweep(exit=1)
    assert_as_the_good_policy_says(lab)


@pytest.mark.parametrize("content", [None, "", "Default=0x7fff : ALL=full;\n"],
                         ids=["deleted", "emptied", "rewritten"])
def test_the_generated_file_decides_nothing_and_comes_back(lab, content):
    path = lab.state / "partitions.conf"
    generated = path.read_text()
    path.unlink() if content is None else path.write_text(content)
    lab.sweep()
    assert_as_the_good_policy_says(lab)
    wait_for(lambda: path.exists() and path.read_text() == generated, "the safety net's repair")


def test_a_deleted_state_folder_opens_nothing(lab):
    for path in lab.state.iterdir():
        if path.name != "lab":
            shutil.rmtree(path) if path.is_dir() else path.unlink()
    lab.sweep()
    assert_as_the_good_policy_says(lab)
    lab.restart()
    assert_as_the_good_policy_says(lab)


def test_without_the_plugin_opensm_enforces_the_last_good_policy(lab):
    lab.apply(tenant("bank", 0x20, ["b1"]))
    before = lab.tables()
    lab.kill()
    reset_devices(lab)
    lab.write(BROKEN)
    lab.start(plugin=False)
    after = lab.tables()
    assert {p.name: (p.table[0], p.keys, p.peer.keys) for p in after.cards} == {
        p.name: (p.table[0], p.keys, p.peer.keys) for p in before.cards}
    assert after.keys("b2") == {0x7fff}


def test_options_that_lack_the_safety_net_get_a_warning(make_lab, tmp_path):
    lab = make_lab(opensm_options={"partition_config_file": tmp_path / "elsewhere.conf"})
    lab.sweep()
    assert_as_the_good_policy_says(lab)
    warning, = lab.alarms("safety_net")
    assert f"{lab.state}/partitions.conf" in warning["message"]
    lab.restart(opensm_options={})
    assert not lab.alarms("safety_net")


@pytest.mark.parametrize("error", [errno.ENOSPC, errno.EROFS], ids=errno.errorcode.get)
def test_on_a_failing_disk_a_sweep_revokes_and_does_not_grant(lab, error):
    with lab.shim.disk_error(error):
        lab.write({**tenant("acme", 0x10, ["a1"], uses=["storage"]),
                   **tenant("bank", 0x20, ["a2", *BANK], uses=["storage"])})
        for _ in range(2):
            lab.sweep()
            assert not lab.keys("a2") & {0x8010, 0x8020}
            lab.assert_apart("a1", "a2", BANK)
        assert lab.alarms("log_unwritable") or lab.alarms("state_unwritable")
        lab.ibtenant("status", exit=1)

    wait_for(lambda: not lab.alarms("log_unwritable"), "the log's recovery")
    lab.sweep()
    assert lab.keys("a2") == {0x8020, 0x0100, 0x7fff}
    assert lab.records("gap") and lab.records("decision", host="a2", tenant="bank")
    lab.ibtenant("audit", "verify")


@pytest.mark.parametrize("error", [errno.ENOSPC, errno.EROFS], ids=errno.errorcode.get)
def test_a_first_start_on_a_failing_disk_grants_nothing(make_lab, error):
    lab = make_lab(start=False)
    with lab.shim.disk_error(error):
        lab.start()
        tables = lab.tables()
        assert tables.keys([*ACME, *BANK, "stor1", "spare"]) == {0x7fff}
    wait_for(lambda: lab.sweep() and 0x8010 in lab.tables()["a1:mlx5_0"].keys, "the grants")
    assert_as_the_good_policy_says(lab)


def test_a_restart_on_a_full_disk_keeps_running_tenants_as_they_are(lab):
    lab.stop()
    with lab.shim.disk_error():
        lab.start()
        assert_as_the_good_policy_says(lab)


@pytest.mark.parametrize("name, alarm", [("audit", "log_unwritable"),
                                         ("control.sock", "control_socket"),
                                         ("partitions.conf", "state_unwritable")])
def test_something_in_the_way_of_a_state_file_opens_nothing(make_lab, name, alarm):
    lab = make_lab(start=False)
    if name == "audit":
        (lab.state / name).write_text("not a folder")
    else:
        (lab.state / name / "in the way").mkdir(parents=True)
    lab.start()
    lab.assert_apart(ACME, BANK, "spare")
    assert f"ALARM {alarm}" in lab.log()
    if name == "audit":
        assert lab.keys(ACME) == {0x7fff}, "a grant with no record"


def test_a_state_folder_that_is_a_file_leaves_the_fabric_closed(make_lab):
    lab = make_lab(start=False)
    manager = lab.standby(port="mgmt2", start=False)
    manager.state.write_text("not a folder")
    manager.start(wait=False)
    wait_for(lambda: "will not configure the fabric" in manager.log(), "the refusal")
    assert str(manager.state) in manager.log()
    assert {port.state for port in lab.tables().ports([*ACME, *BANK])} == {"Init"}
    manager.kill()


def test_damaged_stored_state_and_a_bad_policy_open_nothing(lab):
    lab.stop()
    for path in lab.state.rglob("*"):
        if path.is_file() and not str(path.relative_to(lab.state)).startswith(("lab", "audit")):
            path.write_bytes(path.read_bytes()[:40])
    lab.write(BROKEN)
    reset_devices(lab)
    lab.start(exit=1)
    lab.assert_apart(ACME, BANK, "spare")
    lab.ibtenant("status", exit=1)


@pytest.mark.parametrize("option, value, words", [
    ("relaod", "apply", "reload"), ("reload", "sometimes", "sometimes"),
    ("verify_interval", "-1", "verify_interval"), ("group", "no-such-group", "no-such-group")])
def test_a_bad_option_is_loud_and_opens_nothing(make_lab, option, value, words):
    lab = make_lab(plugin_options={option: value})
    assert lab.up_result.returncode == 1 and words in lab.up_result.stderr
    lab.assert_apart(ACME, BANK, "spare")
    assert said(lab, "options") in lab.log()
    lab.ibtenant("status", exit=1)
