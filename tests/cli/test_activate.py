"""`ibtenant activate`: what it does to opensm.conf, and when it leaves everything alone."""

import os
import re

import pytest

from harness import ROOT, build, run, write_files

CLOUD = ROOT / "examples/gpu-cloud"
PLUGIN = build.BUILD / ".libs/libosmtenant.so"


@pytest.fixture
def conf(tmp_path):
    return tmp_path / "opensm.conf"


@pytest.fixture
def activate(ibtenant, tmp_path, conf):
    (tmp_path / "policy").symlink_to(CLOUD / "policy")

    def call(*args, env=None, **options):
        env = {"LD_LIBRARY_PATH": PLUGIN.parent, "IBTENANT_POLICY": tmp_path / "policy",
               **(env or {})}
        return ibtenant("activate", "--opensm-conf", conf, "--topology", CLOUD / "fabric.topo",
                        *args, env=env, **options)
    return call


def expand(text, folder):
    words = f"osmtenant.policy={folder}/policy osmtenant.state={folder}/state"
    return text.format(words=words, net=f"{folder}/state/partitions.conf", dir=folder).encode()


def files_in(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.iterdir()}


OURS = "event_plugin_name osmtenant\nevent_plugin_options {words}\npartition_config_file {net}\n"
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
                    "partition_config_file {net}\n"),
}


@pytest.mark.parametrize("before, after", EDITS.values(), ids=EDITS)
def test_only_three_values_change_and_only_once(activate, conf, tmp_path, before, after):
    conf.write_bytes(before.encode())
    backup = activate("--json").json["backup"]
    assert conf.read_bytes() == expand(after, tmp_path)
    assert backup == f"{conf}.backup-1" and open(backup, "rb").read() == before.encode()

    files = files_in(tmp_path)
    again = activate("--json").json
    assert (again["changes"], again["backup"], again["safety_net_changed"]) == ([], None, False)
    assert files_in(tmp_path) == files


def test_a_missing_file_is_created_and_the_net_is_what_render_writes(activate, ibtenant, conf):
    assert "restart OpenSM" in activate().stdout
    assert conf.read_bytes() == expand(OURS, conf.parent)
    assert conf.stat().st_mode & 0o777 == 0o600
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
