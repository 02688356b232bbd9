"""`ibtenant activate`: what it does to opensm.conf, and when it leaves everything alone."""

import os
import re

import pytest

from harness import ROOT, build, run, write_files
from harness.site import KEYS, debian_root, options_in

CLOUD = ROOT / "examples/gpu-cloud"
PLUGIN = build.BUILD / ".libs/libosmtenant.so"


@pytest.fixture
def conf(tmp_path):
    return tmp_path / "opensm.conf"


@pytest.fixture
def activate(ibtenant, tmp_path, conf):
    (tmp_path / "policy").symlink_to(CLOUD / "policy")

    def call(*args, env=None, root=None, topology=CLOUD / "fabric.topo", **options):
        env = {"LD_LIBRARY_PATH": PLUGIN.parent, "IBTENANT_POLICY": tmp_path / "policy",
               "IBTENANT_OPENSM_CACHE": tmp_path / "cache", **(env or {})}
        where = ["--root", root] if root else ["--opensm-conf", conf]
        return ibtenant("activate", *where, "--topology", topology, *args, env=env, **options)
    return call


def expand(text, folder):
    words = f"osmtenant.policy={folder}/policy osmtenant.state={folder}/state"
    return text.format(words=words, net=f"{folder}/state/partitions.conf", dir=folder).encode()


def files_in(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.iterdir()}


OURS = ("event_plugin_name osmtenant\nevent_plugin_options {words}\npartition_config_file {net}\n"
        "sm_priority 15\n")
REST = OURS.partition("\n")[2]
EDITS = {
    "empty": ("", OURS),
    "no last line end": ("qos TRUE", "qos TRUE\n" + OURS),
    "crlf": ("qos TRUE\r\n", ("qos TRUE\n" + OURS).replace("\n", "\r\n")),
    "commented out": ("#event_plugin_name x\n", "#event_plugin_name x\n" + OURS),
    "longer key": ("event_plugin_names x\n", "event_plugin_names x\n" + OURS),
    "null": ("event_plugin_name (null)\n", OURS),
    "no value": ("event_plugin_name\n", OURS),
    "comment": ("  event_plugin_name\tx  # ours\n",
                "  event_plugin_name\tx osmtenant  # ours\n" + REST),
    "quotes": ('event_plugin_name "x y"\n', 'event_plugin_name "x y osmtenant"\n' + REST),
    "first comma": ("event_plugin_name x,osmtenant\n", "event_plugin_name x,osmtenant\n" + REST),
    "second comma": ("event_plugin_name x,y,osmtenant\n",
                     "event_plugin_name x,y,osmtenant osmtenant\n" + REST),
    "longer name": ("event_plugin_name osmtenant2\n",
                    "event_plugin_name osmtenant2 osmtenant\n" + REST),
    "repeated": ("event_plugin_name osmtenant\nevent_plugin_name x\n",
                 "event_plugin_name osmtenant\nevent_plugin_name x osmtenant\n" + REST),
    "other words": ("event_plugin_name osmtenant\n"
                    "event_plugin_options --x 1 osmtenant.policy=/old osmtenant.reload=apply\n"
                    "partition_config_file /etc/opensm/partitions.conf\n",
                    "event_plugin_name osmtenant\n"
                    "event_plugin_options --x 1 osmtenant.policy={dir}/policy "
                    "osmtenant.reload=apply osmtenant.state={dir}/state\n"
                    "partition_config_file {net}\nsm_priority 15\n"),
}


@pytest.mark.parametrize("before, after", EDITS.values(), ids=EDITS)
def test_without_keys_only_four_values_change_once(activate, conf, tmp_path, before, after):
    conf.write_bytes(before.encode())
    backup = activate("--json", "--no-keys").json["backup"]
    assert conf.read_bytes() == expand(after, tmp_path)
    assert backup == f"{conf}.backup-1" and open(backup, "rb").read() == before.encode()

    files = files_in(tmp_path)
    again = activate("--json", "--no-keys").json
    assert (again["changes"], again["backup"], again["safety_net_changed"]) == ([], None, False)
    assert files_in(tmp_path) == files


def test_a_missing_file_is_created_and_the_net_is_what_render_writes(activate, ibtenant, conf):
    assert "restart OpenSM" in activate("--no-keys").stdout
    assert conf.read_bytes() == expand(OURS, conf.parent)
    assert conf.stat().st_mode & 0o777 == 0o644
    ibtenant("--policy", "policy", "render", "--out", "out", "--topology", CLOUD / "fabric.topo")
    net, rendered = (conf.parent / name / "partitions.conf" for name in ("state", "out"))
    assert net.read_text() == rendered.read_text()


def test_link_mode_owner_secrets_and_earlier_backups_are_kept(activate, conf, tmp_path):
    real = write_files(tmp_path / "etc", {"real": "sm_key 0x5ec2e7\n", "real.backup-1": "first"})
    real /= "real"
    owner = (12, 34) if os.getuid() == 0 else (os.getuid(), os.getgid())
    os.chown(real, *owner)
    real.chmod(0o640)
    conf.symlink_to(real)
    result = activate()
    assert "5ec2e7" not in result.stdout + result.stderr
    assert conf.is_symlink() and "osmtenant" in real.read_text()
    assert real.with_suffix(".backup-1").read_text() == "first"
    for path in real, real.with_suffix(".backup-2"):
        status = path.stat()
        assert (status.st_mode & 0o777, status.st_uid, status.st_gid) == (0o640, *owner)


def test_folders_that_are_named_already_stand(activate, conf):
    activate()
    result = activate("--json", env={"IBTENANT_POLICY": None, "IBTENANT_STATE": None}).json
    assert result["changes"] == []
    assert result["safety_net"] == str(conf.parent / "state/partitions.conf")


def test_a_dry_run_shows_the_changes_and_writes_nothing(activate, conf, tmp_path):
    conf.write_text("partition_config_file /old.conf\npart_enforce off\n")
    files = files_in(tmp_path)
    result = activate("--dry-run")
    assert "- partition_config_file /old.conf\n" in result.stdout
    assert "+ event_plugin_name osmtenant\n" in result.stdout
    assert "opensm.conf:2: warning: without the plugin, switches would not" in result.stderr
    assert "found through LD_LIBRARY_PATH" in result.stderr
    assert files_in(tmp_path) == files


def test_keys_are_made_once_shown_nowhere_and_kept_private(activate, conf):
    run("/usr/sbin/opensm", "--config", "/dev/null", "--create-config", conf)
    conf.write_text("m_key 0x0\n" + conf.read_text())
    conf.chmod(0o644)
    results = [activate("--dry-run"), activate("--json")]
    options = options_in(conf)
    keys = {int(options[key], 0) for key in KEYS}
    assert len(keys) == 3 and min(keys) > 1
    assert len(re.findall(r"^m_key ", conf.read_text(), re.M)) == 1
    assert (options["m_key_protection_level"], options["m_key_lease_period"],
            options["sm_priority"]) == ("2", "60", "15")
    assert conf.stat().st_mode & 0o777 == 0o600
    assert not [key for key in keys for result in results if f"{key:x}" in str(result)]
    assert activate("--json").json["changes"] == [] and options_in(conf) == options


def test_keys_and_a_priority_that_are_set_stay(activate, conf):
    mine = {"m_key": "077", "sa_key": "0x5", "m_key_protection_level": "3",
            "m_key_lease_period": "600", "sm_priority": "4"}
    conf.write_text("".join(f"{key} {value}\n" for key, value in mine.items()))
    activate()
    options = options_in(conf)
    assert options.items() >= mine.items() and int(options["sm_key"], 0) > 1


@pytest.mark.parametrize("encode", [
    str.encode, lambda text: ("# copied\n" + text).replace("\n", "\r\n").encode("utf-8-sig")],
    ids=["plain", "from Windows"])
def test_a_standby_takes_the_masters_keys_and_a_lower_priority(activate, conf, tmp_path, encode):
    write_files(tmp_path, {"sm1.conf": encode("m_key 0xa1\nsm_key '0xa2'\nsm_priority 9\n"),
                           "cache/guid2mkey": "0x0000000000000011 0x0000000000000000\n"})
    conf.write_text("sa_key 0xb3\n")
    assert activate("--json", "--keys-from", "sm1.conf").json["guid2mkey_removed"]
    options = options_in(conf)
    assert [int(options[key], 0) for key in (*KEYS, "sm_priority")] == [0xa1, 0xa2, 1, 8]
    assert not (tmp_path / "cache/guid2mkey").exists()


@pytest.mark.parametrize("master, own, result", [
    (15, 15, 14), (9, 12, 8), (9, 4, 4), (2, 0, 1), (1, 1, 0), (0, 0, None), (16, 3, None)])
def test_a_standby_is_left_below_the_master(activate, conf, tmp_path, master, own, result):
    write_files(tmp_path, {"sm1.conf": f"m_key 0xa1\nsm_priority {master}\n"})
    conf.write_text(f"sm_priority {own}\n")
    said = activate("--keys-from", "sm1.conf", exit=2 if result is None else 0).stderr
    assert ("`ibtenant activate` on the master" in said) == (not result)
    assert int(options_in(conf)["sm_priority"]) == (own if result is None else result)


def test_a_key_behind_a_byte_order_mark_is_not_left_out(activate, conf, tmp_path):
    write_files(tmp_path, {"sm1.conf": "m_key 0xa\nsm_key 0xb\nsm_priority 9".encode("utf-8-sig")})
    assert "sm1.conf:1: error: a byte order" in activate("--keys-from", "sm1.conf", exit=2).stderr
    assert not conf.exists()


def test_a_new_file_with_keys_is_private(activate, conf):
    activate()
    assert conf.stat().st_mode & 0o777 == 0o600


def test_the_file_that_opensm_reads_is_the_one_edited(activate, tmp_path):
    """The copy of OpenSM stands for one that was configured with another folder, as RHEL's is."""
    image = open("/usr/sbin/opensm", "rb").read()
    program = tmp_path / "opensm"
    program.write_bytes(image.replace(b"/etc/opensm/opensm.conf", b"/etc/rdma///opensm.conf"))
    program.chmod(0o755)
    root = write_files(tmp_path / "root", {"usr/lib/systemd/system/opensm.service": "[Service]\n"})
    result = activate("--json", "--opensm", program, root=root).json
    assert "osmtenant" in (root / "etc/rdma/opensm.conf").read_text()
    assert not (root / "etc/opensm").exists()
    assert result["service_files"] == [f"{root}/etc/systemd/system/opensm.service.d/ibtenant.conf"]


@pytest.mark.parametrize("words", ["-F /srv/sm.conf", "--config=/srv/sm.conf",
                                   '-g %I \\\n  --config "/srv/sm.conf"'])
def test_a_file_that_the_unit_names_comes_first(activate, tmp_path, words):
    root = debian_root(tmp_path / "root")
    write_files(root, {"etc/systemd/system/opensm@.service.d/site.conf":
                       f"[Service]\nExecStart=\nExecStart=/usr/sbin/opensm {words}\n"
                       "#ExecStart=/usr/sbin/opensm -F /old.conf\n"})
    assert activate("--json", root=root).json["opensm_conf"] == f"{root}/srv/sm.conf"


def test_systemd_is_told_of_the_drop_in_before_any_key_is_written(activate, tmp_path):
    root = debian_root(tmp_path / "root")
    (root / "run/systemd/system").mkdir(parents=True)
    mock = write_files(tmp_path / "bin", {"systemctl": '#!/bin/sh\necho "$@" >"$0.log"; exit 1\n'})
    (mock / "systemctl").chmod(0o755)
    result = activate(root=root, env={"PATH": mock}, exit=2)
    assert "daemon-reload` failed" in result.stderr
    assert (mock / "systemctl.log").read_text() == "daemon-reload\n"
    assert not (root / "etc/opensm/opensm.conf").exists()


def test_the_service_is_left_alone_for_a_file_that_it_does_not_read(activate, conf, tmp_path):
    root = debian_root(tmp_path / "root")
    before = sorted(root.rglob("*"))
    assert "none is changed" in activate("--opensm-conf", conf, root=root).stderr
    assert sorted(root.rglob("*")) == before


@pytest.mark.parametrize("speed, said", [("4xNDR", "predates NDR"), ("2xNDR", "predates NDR"),
                                         ("4xXDR", "has XDR links"), ("12xHDR", None)])
def test_links_that_opensm_does_not_know_need_consent(activate, ibtenant, conf, speed, said):
    topology = conf.with_name("fast.topo")
    topology.write_text((CLOUD / "fabric.topo").read_text().replace("4xHDR", speed))
    check = ibtenant("--policy", "policy", "check", "--strict", "--topology", topology,
                     exit=int(bool(said)))
    if not said:
        return
    refused = activate(topology=topology, exit=2)
    assert "--allow-unsupported-speed" in refused.stderr and not conf.exists()
    for result in (check, refused, ibtenant("enroll", "--topology", topology),
                   activate("--allow-unsupported-speed", topology=topology)):
        assert said in result.stderr and "NVIDIA's subnet manager" in result.stderr


REFUSALS = {
    "bad policy": (b"", ["--policy", "bad"], 1, "bad/a.conf:1: error"),
    "no policy": (b"", ["--policy", "absent"], 1, "absent"),
    "space": (b"", ["--state", "my state"], 2, "cannot name a path with a space"),
    "state in policy": (b"", ["--policy", "bad", "--state", "bad/state"], 2, "read as policy"),
    "net unwritable": (b"", ["--state", "bad/a.conf/state"], 2, "cannot write the safety net"),
    "line grows too long": (b"\nevent_plugin_options " + b"x" * 990 + b"\n", [], 2,
                            "opensm.conf:2: error: the event_plugin_options line would be longer"),
    "set by a long comment": (b"#" * 1022 + b"event_plugin_name x\n", [], 2, "1022 bytes"),
    "utf-16": ("qos TRUE\n".encode("utf-16"), [], 2, "save it as ASCII or UTF-8"),
    "not a key": (b"\nm_key 0x5e 5\n", [], 2, "opensm.conf:2: error: OpenSM ignores this m_key"),
    "two sources of keys": (b"", ["--no-keys", "--new-keys"], 2, "give only one of"),
    "no file of keys": (b"", ["--keys-from", "absent"], 2, "absent is not a file"),
    "no keys in it": (b"", ["--keys-from", "bad/a.conf"], 2, "sets no secret key"),
    "new keys unseen": (b"", ["--new-keys"], 2, "--new-keys must read the fabric"),
    "no root": (b"", ["--root", "absent"], 2, "--root takes a folder"),
    "no opensm": (b"", ["--opensm", "./absent"], 2, "cannot run ./absent"),
    "not opensm": (b"", ["--opensm", "/bin/true"], 2, "does not give an OpenSM version"),
}


@pytest.mark.parametrize("text, args, exit, message", REFUSALS.values(), ids=REFUSALS)
def test_a_refusal_changes_nothing(activate, conf, tmp_path, text, args, exit, message):
    conf.write_bytes(text)
    write_files(tmp_path / "bad", {"a.conf": 'tenant "a" { pkey = oops }\n'})
    files = files_in(tmp_path)
    assert message in activate(*args, exit=exit).stderr
    assert files_in(tmp_path) == files


@pytest.mark.parametrize("pattern, replacement, message", [
    (rb"OpenSM \d", b"OpenSM 9", "was built for OpenSM 9."),
    (rb"osm_log\0", b"osm_lug\0", "undefined symbol: osm_lug"),
    (rb"libconfuse\.so", b"libcanfuse.so", "libcanfuse.so"),
])
def test_a_plugin_that_would_not_load_is_refused(activate, conf, pattern, replacement, message):
    folder = write_files(conf.parent / "lib",
                         {PLUGIN.name: re.sub(pattern, replacement, PLUGIN.read_bytes())})
    assert message in activate(env={"LD_LIBRARY_PATH": folder}, exit=2).stderr
    assert not conf.exists()


def test_a_plugin_out_of_the_loaders_sight_is_refused(activate, conf):
    if PLUGIN.name in run("/sbin/ldconfig", "-p").stdout:
        pytest.skip("the plugin is installed on this host")
    result = activate(env={"LD_LIBRARY_PATH": None}, exit=2)
    assert "would not find libosmtenant.so" in result.stderr
    assert not conf.exists()


def test_the_plugin_exports_one_symbol():
    names = run("nm", "-D", "--defined-only", "--format=just-symbols", PLUGIN).stdout.split()
    assert [name for name in names if "asan" not in name] == ["osm_event_plugin"]
