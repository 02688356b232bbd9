"""The manual's commands, run as written against a lab, and real OpenSM on an activated file."""

import re
import shutil

import pytest

from harness import ROOT, Topology, tenant, wait_for, write_files
from harness.changes import ACME, BANK, NOTHING
from harness.site import LIBRARIES, options_in, start_on, store_in

SECTIONS = {part.partition("\n")[0]: re.findall(r"^```sh\n(.*?)^```", part, re.M | re.S)
            for part in (ROOT / "doc/manual.md").read_text().split("\n## ")}
COMMAND = re.compile(r".*<<END\n(?:.*\n)*?END\n|(?:.+\\\n)*.+\n")
ETCD_URLS = "https://etcd1:2379,https://etcd2:2379,https://etcd3:2379"


def run_foreign(lab, *args, env=None, **options):
    """Shells and OpenSM leak, and need the sanitizer's runtime for the sake of our code."""
    settings = lab.environment()
    settings["ASAN_OPTIONS"] += ":detect_leaks=0"
    return lab.exec(*args, env={**settings, **LIBRARIES, **(env or {})}, **options)


class Site:
    """The lab, standing in for the manual's hosts, paths and service manager."""

    def __init__(self, lab):
        self.lab, self.standby, self.urls = lab, None, ""

    def run(self, command):
        manager = self.standby if command.startswith("ssh sm2 ") else self.lab
        conf = self.lab.root / ("opensm.conf" if manager is self.lab else "sm2.conf")
        if service := re.search(r"systemctl (\w+) opensm", command):
            if service[1] != "start" and manager.pid:
                manager.stop()
            return service[1] != "stop" and start_on(manager, conf, plugin_options=store_in(conf))
        codes = re.search(r"# exit ([\d or]+)", command)
        for old, new in {"ssh sm2 ": "", "scp ": "cp ", "sm2:/root/": "", "/root/sm1": "sm1",
                         ETCD_URLS: self.urls,
                         "sm2:/etc/opensm/ibtenant": self.standby and self.standby.policy,
                         "/etc/opensm/ibtenant": self.lab.policy,
                         "/etc/opensm": self.lab.root,
                         "/etc/prometheus": self.lab.root,
                         "/var/lib/prometheus/node-exporter": self.lab.root,
                         "/usr/share/doc/ibtenant": ROOT,
                         "/var/lib/ibtenant": self.lab.state,
                         "ibtenant activate": f"ibtenant activate --opensm-conf {conf}"
                         }.items():
            command = command.replace(old, str(new))
        return run_foreign(self.lab, "bash", "-eo", "pipefail", "-c", command, manager=manager.name,
                           exit=tuple(map(int, codes[1].split(" or "))) if codes else 0)

    def follow(self, title, blocks=slice(None)):
        return [self.run(command) for block in SECTIONS[title][blocks]
                for command in COMMAND.findall(block)]


@pytest.fixture
def cloud():
    return Topology.parse((ROOT / "examples/gpu-cloud/fabric.topo").read_text())


def test_every_section_with_commands_is_followed_here():
    source = open(__file__).read()
    titles = [title for title, blocks in SECTIONS.items() if blocks]
    assert titles and [title for title in titles if f'follow("{title}"' not in source] == []


def test_the_life_of_a_fabric(make_lab, cloud):
    lab = make_lab(topology=cloud, policy=False, plugin=False, sm_port="mgmt01", start=False)
    lab.shim.check_m_keys()
    lab.start()
    site = Site(lab)
    assert lab.reach("gpu001", "gpu009")
    site.follow("First deployment")
    assert (lab.keys("gpu001"), lab.keys("gpu009")) == (ACME, NOTHING)
    assert lab.alarms("keys_default") == []

    site.follow("Adding a tenant")
    assert (lab.keys("gpu008"), lab.keys("gpu009")) == (ACME, BANK)
    site.follow("Moving a host")
    assert lab.keys("gpu008") == BANK and lab.status()["confirm_by"] is None

    lab.swap_card("gpu003:mlx5_0")
    lab.sweep()
    assert lab.keys("gpu003:mlx5_0") == NOTHING
    site.follow("Swapping a card")
    assert lab.keys("gpu003") == ACME

    site.follow("An audit")
    assert "bank" in (lab.root / "report.html").read_text()
    site.follow("Backup and restore", slice(0, 1))
    lab.apply(tenant("newer", 0x40, ["gpu015"]))
    lab.stop()
    (lab.root / "aside").mkdir()
    for path in [lab.state / "policy", lab.state / "partitions.conf", *lab.state.glob("audit*")]:
        path.rename(lab.root / "aside" / path.name)
    site.follow("Backup and restore", slice(1, None))
    assert lab.keys("gpu015") == {0x8040, 0x7fff} and lab.status()["healthy"]
    site.follow("Upgrading OpenSM")
    lab.assert_apart(["gpu001", "gpu003"], ["gpu008", "gpu009"])

    site.standby = standby = lab.standby(port="mgmt02", policy={"tenants.d/bank.conf": None})
    wait_for(lambda: standby.status()["role"] == "standby", "a standby")
    site.follow("Two managers without a store", slice(0, 1))
    assert standby.status()["digest"] == lab.status()["digest"]
    missed = tenant("late", 0x30, ["gpu016"])
    lab.apply(missed)
    lab.kill()
    wait_for(lambda: standby.alarms("frozen"), "the takeover")
    standby.write(missed)
    site.follow("Two managers without a store", slice(1, None))
    assert not standby.status()["frozen"]


@pytest.fixture
def site(make_lab, cloud):
    """Deployed as the manual says, with both tenants. A second rack is not cabled yet."""
    cloud.add_switch("leaf06").link("leaf06", "spine01").link("leaf06", "spine02")
    cloud.add_host("gpu017", ["leaf06"]).add_host("gpu018", ["leaf06"])
    site = Site(make_lab(topology=cloud, policy=False, plugin=False, sm_port="mgmt01", start=False))
    site.lab.unlink("leaf06")
    site.lab.start()
    site.follow("First deployment")
    site.follow("Adding a tenant")
    return site


def test_the_tenants_come_and_go(site):
    lab = site.lab
    site.follow("Moving a host")
    site.follow("Undoing a change")
    assert (lab.keys("gpu008"), lab.keys("gpu009")) == (ACME, BANK)
    lab.ibtenant("apply")

    site.follow("Cutting a host off", slice(0, 1))
    assert lab.keys("gpu002") == NOTHING
    site.follow("Cutting a host off", slice(1, 2))
    assert lab.keys("gpu002") == ACME

    site.follow("Sharing")
    assert lab.reach("gpu009", "gpu001") and not lab.reach("gpu009", "gpu002")

    site.follow("Offboarding", slice(0, 1))
    assert (lab.keys("gpu001"), lab.keys("gpu009")) == (ACME, NOTHING)
    assert "isolated" in lab.ibtenant("lease", "add", "early", "gpu009", exit=1).stderr
    evidence = lab.ibtenant("audit", "export", "--verify", lab.root / "bank.jsonl", "--json",
                            "--key", lab.state / "audit.pub", exit=(0, 1)).json
    assert evidence["valid"]
    assert "gpu[008-016]" in site.follow("Offboarding", slice(1, 2))[-1].stdout


def test_the_hardware_changes(site):
    lab = site.lab
    site.follow("Replacing a host", slice(0, 1))
    for card in "gpu004:mlx5_0", "gpu004:mlx5_1":
        lab.swap_card(card)
        lab.sweep()
    assert lab.keys("gpu004") == NOTHING
    site.follow("Replacing a host", slice(1, 2))
    assert lab.keys("gpu004") == ACME

    lab.console('Replace "leaf02" 0xbeef00')
    lab.sweep()
    assert "--accept-swap leaf02" in site.follow("Replacing a switch")[0].stdout
    assert lab.keys("gpu001") == ACME
    wait_for(lambda: not lab.status()["alarms"], "the sweep that a new switch's apply asks for")

    lab.relink("leaf06")
    lab.sweep()
    assert "gpu[013-018]" in site.follow("Adding a rack")[-1].stdout
    wait_for(lambda: not lab.status()["alarms"], "the sweep that a new switch's apply asks for")

    assert "gpu[001-008]" in site.follow("Maintenance", slice(0, 1))[0].stdout
    lab.unlink("leaf01")
    lab.sweep()
    assert lab.alarms("switch_missing")
    lab.relink("leaf01")
    lab.sweep()
    site.follow("Maintenance", slice(1, 2))

    site.follow("Monitoring")
    lab.stop()
    # The lab makes the plugin's options itself.
    conf = lab.root / "opensm.conf"
    path = re.search(r" osmtenant\.metrics=(\S+) ", options_in(conf)["event_plugin_options"])[1]
    start_on(lab, conf, plugin_options={"metrics": path})
    lab.unlink("gpu001:mlx5_1")
    lab.sweep()
    for result in site.follow("Troubleshooting"):
        assert re.search("gpu001:mlx5_1 .*is down", result.stdout)
    metrics = lab.root / "ibtenant.prom"
    wait_for(lambda: metrics.exists() and 'kind="port_down"' in metrics.read_text(), "the metric")


def test_two_managers_set_and_change_keys_and_neither_is_locked_out(make_lab):
    lab = make_lab(start=False, sm_port="mgmt1")
    lab.shim.check_m_keys()
    site = Site(lab)
    site.standby = standby = lab.standby()
    # It has been master, so its guid2mkey says that no device has a key.
    assert standby.status()["role"] == "master"
    standby.stop()
    site.run("ibtenant activate")
    site.run("systemctl start opensm")
    site.follow("Secret keys", slice(0, 1))
    first = options_in(lab.root / "opensm.conf")

    site.follow("Secret keys", slice(1, 2))
    site.follow("Secret keys", slice(0, 1))
    keys = options_in(lab.root / "opensm.conf")
    for key in "m_key", "sm_key", "sa_key":
        assert first[key] != keys[key] == options_in(lab.root / "sm2.conf")[key]
    assert (lab.status()["role"], standby.status()["role"]) == ("master", "standby")
    for key, exit in (first["m_key"], 255), (keys["m_key"], 0):
        lab.exec("smpquery", "-y", key, "-D", "nodeinfo", "0,1", host="a1", exit=exit)

    lab.kill()
    wait_for(lambda: standby.status()["role"] == "master", "the takeover")
    standby.sweep()
    standby.apply({**tenant("acme", 0x10, ["a1"]), **tenant("bank", 0x20, ["a2", "b1", "b2"])})
    assert lab.reach("a2", "b1") and not lab.reach("a2", "a1")
    standby.ibtenant("verify")


def test_two_managers_share_a_store(make_lab, make_etcd):
    etcd = make_etcd(1, tls=True)
    lab = make_lab(start=False, sm_port="mgmt1")
    site = Site(lab)
    site.standby, site.urls = lab.standby(), ",".join(etcd.urls)
    site.standby.stop()
    for name, path in ("ca.pem", etcd.authority.certificate), ("sm.pem", etcd.certificate), \
            ("sm.key", etcd.key):
        shutil.copy(path, lab.root / name)
    site.run("ibtenant activate")
    site.run("systemctl start opensm")
    site.follow("Secret keys", slice(0, 1))
    lab.apply(tenant("late", 0x30, ["b2"]) | tenant("bank", 0x20, ["b1"]))
    lab.ibtenant("lease", "add", "job", "spare")
    before = lab.tables()

    site.follow("Failover", slice(0, 2))
    assert site.standby.status()["digest"] == lab.status()["digest"]
    assert (site.standby.policy / "tenants.d/late.conf").exists()
    site.follow("Failover", slice(2, None))
    assert "master" in [record["role"] for record in site.standby.records("role")[-2:]]
    assert site.standby.status()["role"] == "standby"
    assert (lab.status()["role"], lab.status()["leases"]) == ("master", 1)
    for host in "a1", "b1", "b2", "spare":
        assert lab.keys(host) == before.keys(f"{host}:mlx5_0")


def test_migrating_changes_no_key(make_lab):
    lab = make_lab(policy=False, plugin=False, sm_port="mgmt1", start=False)
    old = write_files(lab.root, {"partitions.conf": (
        "Default=0x7fff, ipoib : ALL, SELF=full ;\n"
        f"acme=0x10, ipoib, indx0 : {lab.guid('a1'):#x}=full, {lab.guid('a2'):#x}=full ;\n")})
    lab.start(opensm_options={"partition_config_file": old / "partitions.conf"})
    before = lab.tables()
    Site(lab).follow("Migrating")
    assert lab.status()["tenants"] == 1
    for card in "a1:mlx5_0", "a1:mlx5_1", "b1:mlx5_0", "mgmt1":
        assert lab.keys(card) == before.keys(card)


@pytest.mark.parametrize("loads", [True, False], ids=["plugin", "safety net alone"])
def test_opensm_starts_on_the_activated_file(make_lab, loads):
    lab = make_lab(start=False)
    conf = lab.root / "opensm.conf"
    conf.write_text(f"log_file {lab.root}/own.log\ndump_files_dir {lab.root}\n"
                    'event_plugin_name "absent,missing"  # not installed\n'
                    "event_plugin_options --other 1\n")
    result = lab.ibtenant("activate", "--json", "--opensm-conf", conf, env=LIBRARIES).json
    assert result["checked_against"] == "fabric"
    if not loads:
        conf.write_text(conf.read_text().replace(' osmtenant"', '"'))
    run_foreign(lab, "opensm", "--config", conf, "--once",
                env={"OSM_CACHE_DIR": lab.root, "OSM_TMP_DIR": lab.root})
    assert bool(lab.records("policy_accepted")) == loads
    assert (lab.keys("a1"), lab.keys("b1"), lab.keys("spare")) == (ACME, BANK, NOTHING)


def test_activating_again_keeps_the_plugins_safety_net(lab):
    net = lab.state / "partitions.conf"
    in_force = net.read_text()
    lab.write(tenant("unapplied", 0x30, ["spare"]))
    lab.ibtenant("activate", "--opensm-conf", lab.root / "opensm.conf", env=LIBRARIES)
    assert net.read_text() == in_force
