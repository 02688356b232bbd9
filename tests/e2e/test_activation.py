"""`activate` on a live fabric: keys against ports that check them, the service, and speeds."""

import os
import re
import shutil

import pytest

from harness import ROOT, build, run, wait_for, write_files
from harness.changes import ACME
from harness.site import KEYS, LIBRARIES, debian_root, options_in, start_on

SECRETS = {"m_key": "0x5ec2e7aa11223344", "sm_key": "0x5ec2e7bb11223344",
           "sa_key": "0x5ec2e7cc11223344", "m_key_protection_level": 2, "m_key_lease_period": 60}
OTHER_KEY = "0x5ec2e7dd11223344"


@pytest.fixture
def fabric(make_lab):
    """A lab with no manager yet."""
    return make_lab(start=False, sm_port="mgmt1")


def conf_of(manager, options=None):
    conf = manager.lab.root / f"{manager.name}.conf"
    if options is not None:
        conf.write_text("".join(f"{key} {value}\n" for key, value in options.items()))
    return conf


def activate(manager, *args, root=None, conf=None, **options):
    where = ["--root", root] if root else ["--opensm-conf", conf or conf_of(manager)]
    return manager.ibtenant("activate", *where, *args, env=LIBRARIES, **options)


def second_host(lab):
    """A manager on mgmt2 that the lab knows of, but that is not running."""
    standby = lab.standby(opensm_options={"sm_priority": 0})
    standby.stop()
    return standby


def read_switch(lab, key="0"):
    """The PortInfo of a1's switch as a1 gets it with that key, or None."""
    result = lab.exec("smpquery", "-K", "-y", key, "-D", "portinfo", "0,1", "0", host="a1",
                      exit=None)
    return None if result.returncode else dict(re.findall(r"^(\w+):\.+(.*)", result.stdout, re.M))


@pytest.mark.parametrize("level, shown", [(0, SECRETS["m_key"]), (1, f"{0:#018x}"), (2, None)])
def test_the_lab_guards_a_device_by_its_level(fabric, level, shown):
    fabric.start(opensm_options={**SECRETS, "m_key_protection_level": level})
    assert (read_switch(fabric) or {}).get("Mkey") == shown
    assert read_switch(fabric, SECRETS["m_key"])["Mkey"] == SECRETS["m_key"]


def test_by_default_a_host_cannot_manage_the_fabric_and_our_commands_can(fabric):
    activate(fabric)
    start_on(fabric, conf_of(fabric))
    assert read_switch(fabric) is None
    info = read_switch(fabric, options_in(conf_of(fabric))["m_key"])
    assert (info["ProtectBits"], info["MkeyLeasePeriod"]) == ("2", "60")
    assert fabric.keys("a1") == ACME and not fabric.alarms("keys_default")
    assert not activate(fabric, "--json").json["changes"]
    # As when the backup is put back.
    fabric.restart(opensm_options={}, plugin=False)
    assert read_switch(fabric)["ProtectBits"] == "0"


def test_commands_find_each_devices_key_and_try_no_other(fabric):
    fabric.start(opensm_options=SECRETS)
    # This card misses a change of keys.
    fabric.unlink("a2:mlx5_0")
    fabric.restart(opensm_options={**SECRETS, "m_key": OTHER_KEY})
    fabric.stop()
    fabric.relink("a2:mlx5_0")
    # No manager has routed to the card since it came back.
    for command, exit in ("verify", 0), ("enroll", 0), ("routes", 1):
        with fabric.shim.capture(manager=False) as packets:
            result = fabric.ibtenant(command, exit=exit)
        assert not [packet for packet in packets if packet.event == "failure"]
        assert {packet.m_key for packet in packets} == {int(SECRETS["m_key"], 0), int(OTHER_KEY, 0)}
        assert "5ec2e7" not in str(result)


def test_beside_a_manager_with_default_keys_none_are_made(fabric):
    fabric.start(opensm_options={"sm_priority": 7})
    standby = second_host(fabric)
    assert "no keys are made" in activate(standby).stderr
    assert not {*KEYS, "sm_priority"} & set(options_in(conf_of(standby)))
    activate(standby, "--no-keys")
    assert options_in(conf_of(standby))["sm_priority"] == "6"
    assert "stop it first" in activate(standby, "--new-keys", exit=2).stderr


@pytest.mark.parametrize("priority, keys", [(0, {}), (1, {}), (1, SECRETS)])
def test_an_upgrade_leaves_the_master_above_its_standby(make_lab, priority, keys):
    """The standby has the lower GUID, so it would win a tie."""
    lab = make_lab(start=False, sm_port="mgmt2")
    options = {**keys, "sm_priority": priority}
    standby = lab.standby(port="mgmt1", opensm_options=options)
    conf_of(lab, options), conf_of(standby, options)
    if not keys:
        assert "no keys are made" in activate(lab).stderr
    standby.stop()
    lab.start(opensm_options=options)
    if not priority:
        assert "could take the fabric" in activate(standby, "--no-keys", exit=2).stderr
    lab.stop()
    activate(lab)
    start_on(lab, conf_of(lab))
    activate(standby, "--keys-from", conf_of(lab))
    assert [int(options_in(conf_of(sm))["sm_priority"]) for sm in (lab, standby)] == [
        15, priority or 14]
    start_on(standby, conf_of(standby))
    assert (lab.status()["role"], standby.status()["role"]) == ("master", "standby")


def test_no_priority_is_guessed_while_the_master_is_stopped(fabric):
    standby = second_host(fabric)
    fabric.start(opensm_options={"sm_priority": 7})
    fabric.stop()
    assert "no priority is set" in activate(standby, "--no-keys").stderr
    assert "sm_priority" not in options_in(conf_of(standby))


@pytest.mark.parametrize("master, said", [
    (SECRETS, "--keys-from"), ({**SECRETS, "m_key_protection_level": 1}, "has an M_Key"),
    ({**SECRETS, "m_key_protection_level": 0}, "has an M_Key"),
    ({"sm_key": SECRETS["sm_key"]}, "both would be master")],
    ids=["level 2", "level 1", "level 0", "sm_key alone"])
def test_beside_a_manager_with_secret_keys_only_those_will_do(fabric, master, said):
    standby = second_host(fabric)
    fabric.start(opensm_options=master)
    wrong = write_files(fabric.root, {"wrong.conf": f"sm_key {OTHER_KEY}\nm_key {OTHER_KEY}\n"})
    for args in [], ["--no-keys"], ["--keys-from", wrong / "wrong.conf"]:
        assert said in activate(standby, *args, exit=2).stderr
        assert not conf_of(standby).exists()
    activate(standby, "--keys-from", conf_of(fabric, master))
    start_on(standby, conf_of(standby))
    wait_for(lambda: {fabric.status()["role"], standby.status()["role"]} == {"master", "standby"},
             "one master")


def test_a_tenants_manager_does_not_keep_the_fabric_unprotected(fabric):
    fabric.start(opensm_options={"sm_priority": 7})
    fabric.standby(port="a1:mlx5_0", plugin=False, opensm_options={"sm_priority": 0})
    result = activate(fabric, "--json")
    assert result.json["keys_changed"] and "outside `management`" in str(result)


def test_a_new_opensm_without_the_plugin_loses_the_election(make_lab):
    lab = make_lab(start=False, sm_port="mgmt2")
    assert lab.guid("mgmt1") < lab.guid("mgmt2")
    activate(lab, "--no-keys")
    start_on(lab, conf_of(lab))
    lab.standby(port="mgmt1", plugin=False, opensm_options={"sm_priority": 0})
    lab.sweep()
    assert lab.status()["role"] == "master"
    lab.assert_apart("a1", "b1")


def test_keys_do_not_change_under_a_running_opensm(fabric):
    fabric.start()
    conf = fabric.folder / "opensm.conf"
    before = conf.read_text()
    assert "systemctl stop opensm" in activate(fabric, "--dry-run", conf=conf).stderr
    assert f"process {fabric.pid}" in activate(fabric, conf=conf, exit=2).stderr
    assert conf.read_text() == before


def test_keys_change_only_where_opensm_remembers_the_old_one(fabric):
    fabric.start(opensm_options=SECRETS)
    fabric.stop()
    conf_of(fabric, {**SECRETS, "m_key_lookup": "FALSE"})
    assert "m_key_lookup TRUE" in activate(fabric, "--new-keys", exit=2).stderr
    conf_of(fabric, SECRETS)
    cache = fabric.folder / "guid2mkey"
    cache.rename(fabric.root / "kept")
    assert "was master last" in activate(fabric, "--new-keys", exit=2).stderr
    (fabric.root / "kept").rename(cache)
    # However often it is repeated before OpenSM starts, the old key stays on record.
    for args in ["--new-keys"], [], ["--new-keys"]:
        assert not activate(fabric, "--json", *args).json["guid2mkey_removed"]
    start_on(fabric, conf_of(fabric))
    assert read_switch(fabric, options_in(conf_of(fabric))["m_key"])


def test_keys_change_only_once_the_devices_have_a_lease(fabric):
    conf = conf_of(fabric, {**SECRETS, "m_key_lease_period": 0})
    fabric.start(opensm_options=options_in(conf))
    assert "has no M_Key lease" in activate(fabric, "--new-keys", exit=2).stderr
    activate(fabric)
    fabric.stop()
    start_on(fabric, conf)
    activate(fabric, "--new-keys")


def test_a_guid2mkey_from_before_keys_were_set_by_hand_is_removed(fabric):
    standby = second_host(fabric)
    fabric.start(opensm_options={**SECRETS, "sm_priority": 9})
    conf_of(standby, SECRETS)
    assert "Removed guid2mkey" in activate(standby).stdout
    start_on(standby, conf_of(standby))
    assert standby.status()["role"] == "standby"


def test_the_lease_is_the_way_back_from_a_lost_key(fabric):
    activate(fabric)
    start_on(fabric, conf_of(fabric))
    fabric.stop()
    (fabric.folder / "guid2mkey").unlink()
    fabric.start(opensm_options={**SECRETS, "sweep_interval": 1}, wait=False)
    wait_for(lambda: "mis-set mkey" in fabric.log(), "the lock-out")

    def a_minute_later():
        fabric.shim.settings.m_key_clock += 60
        return fabric.ibtenant("verify", "--m-key-file", conf_of(fabric, SECRETS),
                               exit=None).returncode == 0
    wait_for(a_minute_later, "every device to take the new key", timeout=120)
    wait_for(lambda: read_switch(fabric) is None, "the protection")


def unit_settings(root):
    text = (root / "etc/systemd/system/opensm@.service.d/ibtenant.conf").read_text()
    return dict(re.findall(r"^(\w+)=(.*)", text, re.M))


def test_one_instance_is_left_on_the_fabric_and_it_restarts(fabric):
    root = debian_root(fabric.root / "root")
    # A port that is down, one for Ethernet, and a second one on this fabric.
    fabric.shim.settings.other_cards = 3
    fabric.shim.settings.other_card_guids[:3] = [0xa1, 0xb1, fabric.guid("mgmt2")]
    said = activate(fabric, "--device", "ibsim0", root=root).stderr
    assert {int(guid, 0) for guid in re.findall(r"port (\w+) .*dropped from PORTS", said)} == {
        0xa1, 0xb1, fabric.guid("mgmt2")}
    assert (root / "etc/default/opensm.backup-1").read_text().endswith("PORTS=ALL\n")
    guid = f"{fabric.guid('mgmt1'):#018x}"
    assert (root / "etc/default/opensm").read_text() == f'#PORTS="0x1"\nPORTS="{guid}"\n'
    assert unit_settings(root)["Restart"] == "always"
    assert (root / "var/cache/opensm").stat().st_mode & 0o777 == 0o700
    again = activate(fabric, "--json", root=root).json
    assert (again["port"], again["changes"], again["service_files"]) == (guid, [], [])
    if shutil.which("systemd-analyze"):
        units = f"{root}/etc/systemd/system:{root}/lib/systemd/system:"
        assert "ibtenant" not in run("systemd-analyze", "verify", "--man=no",
                                     f"opensm@{guid}.service",
                                     env={"SYSTEMD_UNIT_PATH": units}).stderr


def test_another_fabric_keeps_its_opensm_and_its_options(fabric):
    guid = f"{fabric.guid('mgmt1'):#018x}"
    root = debian_root(fabric.root / "root")
    shared = write_files(root / "etc/opensm", {"opensm.conf": "lmc 1\n"}) / "opensm.conf"
    fabric.shim.settings.other_cards = 3
    fabric.shim.settings.other_card_guids[:3] = [0xa1, 0xb1, 0xc1]
    fabric.start()
    assert "choose one with --device" in activate(fabric, root=root, exit=2).stderr
    activate(fabric, "--device", "ibsim0", root=root)
    own = options_in(root / f"etc/opensm/opensm.{guid}.conf")
    assert (own["lmc"], own["event_plugin_name"]) == ("1", "osmtenant")
    assert shared.read_text() == "lmc 1\n"
    assert (root / "etc/default/opensm").read_text().endswith(f'\nPORTS="{0xc1:#018x} {guid}"\n')
    drop_in = (root / f"etc/systemd/system/opensm@{guid}.service.d/ibtenant-port.conf").read_text()
    assert f"--config /etc/opensm/opensm.{guid}.conf --guid %I" in drop_in
    again = activate(fabric, "--json", "--device", "ibsim0", root=root).json
    assert (again["changes"], again["service_files"]) == ([], [])

    shared.write_text(f"event_plugin_options osmtenant.state={fabric.state}\n")
    assert "same state folder" in activate(fabric, "--device", "ibsim0", root=root, exit=2).stderr


def test_a_listed_port_stays_though_its_link_is_down_or_its_card_is_out(fabric):
    guid = f"{fabric.guid('mgmt1'):#018x}"
    root = debian_root(fabric.root / "root")
    write_files(root, {"etc/default/opensm": f'PORTS="{guid} 0xa1 0xe1" # not ALL, 0xf1\n'})
    fabric.shim.settings.other_cards = 1
    fabric.shim.settings.other_card_guids[0] = 0xa1
    assert activate(fabric, "--device", "ibsim0", root=root).stderr.count("stays in PORTS") == 2
    assert (root / "etc/default/opensm").read_text() == (
        f'PORTS="{0xe1:#018x} {0xa1:#018x} {guid}" # not ALL, 0xf1\n')
    assert not (root / "etc/opensm/opensm.conf").exists()


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can take another user's ids")
def test_without_keys_any_user_can_read_the_fabric(fabric):
    root = debian_root(fabric.root / "root")
    activate(fabric, "--no-keys", root=root)
    conf = root / "etc/opensm/opensm.conf"
    start_on(fabric, conf)
    # Root without its capabilities, among another user's files, can still reach the simulator.
    for path in conf, root / "var/cache/opensm":
        os.chown(path, 54321, 54321)

    def enroll(**options):
        return fabric.exec("env", f"IBTENANT_OPENSM_CONF={conf}",
                           f"IBTENANT_OPENSM_CACHE={root}/var/cache/opensm", "setpriv",
                           "--bounding-set=-dac_override,-dac_read_search", build.IBTENANT,
                           "enroll", host="mgmt2", env=fabric.environment(), **options)
    assert 'host "a1"' in enroll().stdout
    conf.write_text(f"m_key {OTHER_KEY}\n")
    assert "cannot read OpenSM's guid2mkey" in enroll(exit=2).stderr


def test_lanes_are_those_of_the_next_start(qos_lab):
    lab = qos_lab()
    lab.restart(opensm_options={"max_op_vls": 2})
    activate(lab, "--dry-run")
    lab.restart(opensm_options={})
    conf_of(lab, {"max_op_vls": 2})
    assert "but there are only 2" in activate(lab, "--dry-run", exit=1).stderr


@pytest.mark.parametrize("through_the_unit", [True, False])
def test_the_unit_keeps_keys_out_of_syslog_and_checkpoints_in(fabric, through_the_unit):
    root = debian_root(fabric.root / "root")
    activate(fabric, root=root)
    settings, conf = unit_settings(root), root / "etc/opensm/opensm.conf"
    assert settings["StandardOutput"] == "null"
    if through_the_unit:
        fabric._preloads.append(settings["Environment"].removeprefix("LD_PRELOAD="))
    syslog = fabric.shim.record_syslog()
    start_on(fabric, conf)
    fabric.stop()
    text = syslog.read_text()
    assert [options_in(conf)[key] in text for key in KEYS] == [not through_the_unit] * 3
    assert "m_key_lease_period = 0x003c" in text and "Entering MASTER state" in text

    # What the auditor is given, by the documented filter, has no key either way.
    mark, = set(re.findall(r"grep -hF '(.*?)'", (ROOT / "doc/audit.md").read_text()))
    kept = "".join(line for line in text.splitlines(True) if mark in line)
    assert not [key for key in KEYS if options_in(conf)[key] in kept]
    fabric.ibtenant("audit", "verify", "--checkpoint",
                    write_files(fabric.root, {"kept.txt": kept}) / "kept.txt")


def test_a_twin_does_not_print_the_sites_keys(fabric):
    syslog = fabric.shim.record_syslog()
    fabric.command("sm", "start", "--opensm-config", conf_of(fabric, SECRETS))
    fabric.find_pid()
    assert "m_key = " in syslog.read_text() and "5ec2e7" not in syslog.read_text()


def test_links_faster_than_opensm_knows_are_reported(lab):
    """ibsim has no NDR, so the shim sets LinkSpeedExtActive in one switch port's PortInfo."""
    assert not lab.alarms("link_speed")
    for manager in True, False:
        lab.shim.fault("patch", attribute="PortInfo", target=lab.edge("a1:mlx5_0"),
                       manager=manager, offset=62, data=b"\x8f")
    lab.sweep()
    assert "predates NDR" in lab.ibtenant("status").stdout
    assert "3.3.24" in lab.alarms("link_speed")[0]["fix"]
    assert "predates NDR" in activate(lab, "--dry-run", exit=2).stderr
