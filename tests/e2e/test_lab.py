"""`ibtenant lab`, as an operator uses it."""

import json
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

import harness
from harness import IBTENANT, build, run, star, two_leaves, two_tenants, wait_for, write_files

NOBODY = 65534


def running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] not in "ZX"
    except (FileNotFoundError, ProcessLookupError):
        return False


def pids(status):
    return [status["simulator_pid"]] + [one["pid"] for one in status["managers"] + status["etcd"]]


class Operator:
    """Someone with a folder that holds fabric.topo and policy/, and a private TMPDIR."""

    def __init__(self, home, program=IBTENANT, **options):
        self.home, self.program, self.options, self.states = home, program, options, {()}
        topology = two_leaves()
        write_files(home, {"fabric.topo": topology.text()})
        write_files(home / "policy", two_tenants(topology))
        (home / "tmp").mkdir()
        self.env = {"TMPDIR": str(home / "tmp"), "IBTENANT_POLICY": "policy",
                    "PATH": "/usr/bin:/bin", **build.sanitizer_options("detect_leaks=0")}

    def lab(self, *args, state=None, cwd=None, env=None, **options):
        __tracebackhide__ = True
        where = ("--state", state) if state else ()
        self.states.add(where)
        ours = args[0] != "exec" or "ibtenant" in args
        env = {**self.env, "IBTENANT_LAB_PRELOAD": ":".join(build.sanitizer_preloads() * ours),
               **(env or {})}
        return run(self.program, *where, "lab", *args, cwd=cwd or self.home, env=env,
                   **self.options, **options)

    def up(self, *args, **options):
        __tracebackhide__ = True
        return self.lab("up", "--topology", "fabric.topo", *args, **options)

    def leave(self):
        for where in list(self.states):
            self.lab("down", state=where and where[1], exit=None)


@pytest.fixture
def operator(tmp_path):
    operator = Operator(tmp_path)
    yield operator
    operator.leave()


def test_an_ordinary_user_goes_up_looks_and_leaves_nothing():
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        shutil.copy(IBTENANT, home)
        (home / ".libs").mkdir()
        for library in "libosmtenant.so", "libibtenant-lab.so":
            shutil.copy(harness.BUILD / ".libs" / library, home / ".libs")
        user = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.getuid() == 0 else {}
        operator = Operator(home, home / "ibtenant", **user)
        for name in "ASAN_OPTIONS", "TSAN_OPTIONS":
            suppressions = operator.env[name].split(":")[0].partition("=")[2]
            operator.env[name] = operator.env[name].replace(
                suppressions, shutil.copy(suppressions, home))
        before = sorted(home.rglob("*"))
        for path in [home, *before] if user else []:
            os.chown(path, NOBODY, NOBODY)
        try:
            up = operator.up()
            assert "The lab is up: 4 switches, 13 ports." in up.stdout and not up.stderr
            assert "master, on mgmt1 mlx5_0" in up.stdout
            assert "ibtenant lab exec ibtenant status" in up.stdout
            status = operator.lab("status", "--json").json
            assert Path(status["state_dir"]).stat().st_mode & 0o777 == 0o700
            keys = operator.lab("exec", "--host", "b1", "smpquery", "-D", "pkeys", "0").stdout
            assert "0: 0x8020" in keys
            operator.lab("exec", "ibtenant", "why", "a1", "b1", exit=1)

            (home / "policy").chmod(0o555)
            script = "cat storage.conf && ibstat -p"
            shown = operator.lab("exec", "sh", "-c", script, cwd=home / "policy").stdout
            assert 'service "storage"' in shown and "0x0002c903" in shown
            (home / "policy").chmod(0o755)
        finally:
            operator.leave()
        assert not any(map(running, pids(status)))
        assert sorted(home.rglob("*")) == before


def test_a_generated_tree_is_the_one_that_topology_prints(operator):
    shape = ["--hosts", "12", "--rails", "2", "--radix", "8", "--oversubscription", "2"]
    printed = operator.lab("topology", *shape).stdout
    assert operator.lab("topology", "--json", *shape).json == {"topology": printed}
    status = operator.lab("up", "--json", "--no-plugin", *shape).json
    assert status["ports"] == 12 * 2 + 4

    def cabling(text):
        return {node.name: {number: (peer.name, far) for number, (peer, far) in node.links.items()}
                for node in harness.Topology.parse(text).nodes.values()}
    assert cabling(operator.lab("exec", "ibnetdiscover").stdout) == cabling(printed)


def test_port_guids_are_the_files_even_where_ibsim_would_choose_others(operator):
    write_files(operator.home, {"fabric.topo": '''
Switch 4 "S-0000000000000100" # "leaf"
[1] "H-0000000000000010"[1](10) # "one HCA-1" lid 1 4xNDR
[2] "H-0000000000000020"[1](20) # "two HCA-1" lid 2 4xNDR
[3] "H-0000000000000020"[2](77) # "two HCA-1" lid 3 4xNDR

Ca 1 "H-0000000000000010" # "one HCA-1"
[1](10) "S-0000000000000100"[1] # lid 1 lmc 0 "leaf" lid 9 4xNDR

Ca 2 "H-0000000000000020" # "two HCA-1"
[1](20) "S-0000000000000100"[2] # lid 2 lmc 0 "leaf" lid 9 4xNDR
[2](77) "S-0000000000000100"[3] # lid 3 lmc 0 "leaf" lid 9 4xNDR
'''})
    operator.up("--no-plugin", "--sm-port", "0x77")
    assert "sm guid 0x77," in operator.lab("exec", "sminfo").stdout
    for name, guid in ("one", 0x10), ("H-0000000000000020", 0x20):
        assert int(operator.lab("exec", "--host", name, "ibstat", "-p").stdout, 16) == guid


def test_the_manager_prefers_management_then_a_card_in_no_tenant(operator):
    write_files(operator.home / "policy", {"management.conf": 'management { hosts = {"mgmt2"} }'})
    assert operator.up("--json", "--no-sm").json["managers"][0]["port"].startswith("mgmt2 ")
    second = operator.lab("sm", "start", "second", "--json").json["managers"][1]
    assert (second["port"].split()[0], second["role"]) == ("mgmt1", "master")


@pytest.mark.parametrize("words, message", [
    (["--sm-port", "mgnt1"], 'no "mgnt1"; did you mean "mgmt1"?'),
    (["--hosts", "4"], "give it or --topology, not both"),
    (["--opensm-option", "qos"], "has no value"),
    (["--opensm-option", "log_file x"], "the lab sets log_file itself"),
    (["--opensm-option", "log_prefix " + "x" * 1100], "longer than OpenSM's"),
    (["--plugin-option", "state=x"], "use --state"),
    (["--plugin-option", "reload"], "must be KEY=VALUE"),
    (["--opensm-config", "absent.conf"], "cannot read absent.conf"),
    (["--hca-pkeys", "0"], "write a number from 1 to 1024"),
    (["--managers", "5"], "not a number from 1 to 4"),
    (["--managers=3"], "needs that many management ports, and the policy has 2"),
    (["--etcd-members", "2"], "neither 1 nor 3"),
    (["--timeout", "soon"], "--timeout"),
], ids=lambda value: value[0] if isinstance(value, list) else "")
def test_a_bad_option_starts_nothing(operator, words, message):
    assert message in operator.up(*words, exit=2).stderr
    assert not list((operator.home / "tmp").iterdir())


def test_a_plugin_that_is_missing_or_does_not_load_is_an_error(operator):
    env = {"IBTENANT_LIB_DIR": "lib"}
    assert "cannot read the plugin" in operator.up(env=env, exit=2).stderr
    write_files(operator.home, {"lib/libosmtenant.so": "not a library"})
    assert "could not load the plugin" in operator.up(env=env, exit=2).stderr
    assert not list((operator.home / "tmp").iterdir())


def test_a_rejected_policy_is_a_finding_and_the_lab_stays_up(operator):
    write_files(operator.home / "policy", {"broken.conf": "tenant {"})
    up = operator.up(exit=1)
    assert "broken.conf:1" in up.stderr and "lab exec ibtenant check" in up.stdout
    operator.lab("sweep", exit=1)
    write_files(operator.home / "policy", {"broken.conf": None})
    assert operator.lab("sweep", "--json").json == {"manager": "main", "errors": False}


def test_a_sites_options_are_taken_except_those_that_reach_outside(operator):
    outside = operator.home / "outside"
    write_files(operator.home, {"site.conf": "\ufeff" + "\r\n".join([
        "sm_priority 7 # why", "lmc 0", f"log_file {outside}", "guid 0x1234", "daemon TRUE",
        f"event_plugin_options osmtenant.state={outside}", f"partition_config_file {outside}"])})
    operator.up("--opensm-config", "site.conf", "--opensm-option", "lmc 1", "--opensm-option",
                "qos TRUE", "--plugin-option", "reload=apply", "--plugin-option",
                "osmtenant.verify_interval=5", state="state")
    operator.lab("sm", "stop", state="state")
    operator.lab("sm", "start", state="state")
    assert "priority 7" in operator.lab("exec", "sminfo", state="state").stdout
    written = (operator.home / "state/lab/sm/main/opensm.conf").read_text()
    assert "lmc 1\nqos TRUE\n" in written and "lmc 0" not in written
    assert "osmtenant.reload=apply osmtenant.verify_interval=5" in written
    assert str(outside) not in written and not outside.exists()


def test_a_named_folder_keeps_its_log_and_serves_again_until_someone_else_writes(operator):
    name = "it's my #1 state" + "-" * 120
    state = operator.home / name
    assert "--state 'it'\\''s my #1" in operator.up(state=name).stdout
    assert "already running" in operator.up(state=name, exit=2).stderr
    assert "audit log remains" in operator.lab("down", state=name).stdout
    assert not (state / "lab").exists() and not (state / "control.sock").exists()
    harness.run_ibtenant("--state", state, "audit", "verify")

    operator.up(state=name)
    operator.lab("down", state=name)
    with open(max(state.glob("audit/*.jsonl")), "a") as log:
        log.write("{}\n")
    before = sorted(state.rglob("*"))
    assert "outside a lab has used it" in operator.up(state=name, exit=2).stderr
    assert operator.lab("down", "--json", state=name).json == {"removed": False}
    assert sorted(state.rglob("*")) == before


def test_a_folder_in_use_is_refused(operator, lab):
    standby = lab.standby()
    assert "a subnet manager is using it" in operator.up(state=standby.state, exit=2).stderr
    assert standby.status()["role"] == "standby"


def test_a_private_folder_that_others_can_write_is_refused(operator):
    folder = operator.home / f"tmp/ibtenant-lab-{os.geteuid()}"
    folder.mkdir()
    folder.chmod(0o777)
    assert "only you can write" in operator.up(exit=2).stderr


def test_exec_passes_on_input_codes_and_folders_and_leaves_no_litter(operator):
    status = operator.up("--json", "--no-plugin").json
    before = sorted(operator.home.iterdir())
    script = 'cat; head -1 policy/storage.conf; echo "$IBTENANT_STATE $IBTENANT_POLICY" $1; exit 7'
    assert operator.lab("exec", "sh", "-c", script, "-", "--json", input="in\n", exit=7).stdout == (
        f'in\nservice "storage" {{\n{status["state_dir"]} {operator.home}/policy --json\n')
    assert "cannot run nonesuch" in operator.lab("exec", "nonesuch", exit=127).stderr
    assert "did you mean" in operator.lab("exec", "--host", "spair", "true", exit=2).stderr

    # Each of these dies holding a folder, and one of the simulator's ten places.
    crash = "import os; os.listdir('/sys/class/infiniband'); os.kill(os.getpid(), 9)"
    for _ in range(11):
        operator.lab("exec", "/usr/bin/python3", "-S", "-c", crash, exit=128 + signal.SIGKILL)
    assert "SMINFO_MASTER" in operator.lab("exec", "sminfo").stdout
    assert sorted(operator.home.iterdir()) == before


def test_a_crash_hangs_nothing_and_is_cleared_up(operator):
    assert "no lab is running" in operator.lab("exec", "true", exit=2).stderr
    simulator, manager = pids(operator.up("--json", "--no-plugin").json)
    with subprocess.Popen([IBTENANT, "lab", "exec", "sh", "-c", "echo; read go; sminfo; true"],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                          text=True, cwd=operator.home, env=operator.env) as command:
        command.stdout.readline()
        os.kill(simulator, signal.SIGKILL)
        assert "simulator ended" in command.communicate("\n", timeout=30)[1]
    assert command.returncode == 2
    for words in ["exec", "sminfo"], ["sweep"], ["console", "Help"], ["sm", "start"]:
        assert "lab down" in operator.lab(*words, exit=2).stderr
    assert "has died" in operator.lab("status", exit=1).stdout

    operator.up("--no-plugin")
    assert not running(manager)


def test_down_spares_a_process_that_only_has_the_same_id(operator):
    status = operator.up("--json", "--no-plugin").json
    os.kill(pids(status)[1], signal.SIGKILL)
    wait_for(lambda: "died" in operator.lab("status", exit=None).stdout, "the death")
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as bystander:
        path = Path(status["state_dir"], "lab/lab.json")
        record = json.loads(path.read_text())
        record["managers"][0]["pid"] = bystander.pid
        path.write_text(json.dumps(record))
        operator.lab("down")
    assert bystander.returncode == 0 and not running(status["simulator_pid"])


def test_the_console_takes_names_and_reports_refusals(make_lab):
    lab = make_lab(star("gpu1", "gpu2"), {}, plugin=False)
    lab.console('Unlink "gpu1"')
    assert "gpu1" not in lab.tables()
    lab.console('Link "gpu1:mlx5_0"[1] "leaf1"[9]')
    assert lab.tables()["gpu1"].peer.name == "leaf1/9"
    assert "is not linked" in lab.console('Unlink "leaf1"[20]', exit=1)
    assert "unknown" in lab.console("Unplug", exit=1)
    for line, message in [('Unlink "gpu3"', "did you mean"), ("Unlink leaf1[3]", "double quotes"),
                          ("Link", "double quotes"), ("Help\nQuit", "one line"),
                          ("#" * 200, "one line")]:
        assert message in lab.command("console", line, exit=2).stderr
    assert "Commands" in lab.command("console", "Help", "--json").json["output"]


def test_a_name_that_only_a_broken_policy_has_gives_the_cause(lab):
    inventory = (lab.policy / "inventory.conf").read_text().replace('"spare"', '"dgx02"')
    lab.write({"inventory.conf": inventory})
    lab.command("exec", "--host", "dgx02:mlx5_0", "true")
    lab.write({"broken.conf": "tenant {"})
    for words in ("exec", "--host", "dgx02:mlx5_0", "true"), ("console", 'Unlink "dgx02"'):
        said = lab.command(*words, exit=2).stderr
        assert "until its files are mended" in said and "broken.conf:1" in said


def test_a_second_manager_needs_its_own_name_port_and_state(lab):
    for words, message in [([], "is running"), (["../x"], "cannot name a manager"),
                           (["x", "--sm-port", "mgmt1"], 'belongs to the manager "main"'),
                           (["x", "--sm-state", lab.state], "needs its own --sm-state")]:
        assert message in lab.command("sm", "start", *words, exit=2).stderr
    standby = lab.standby()
    assert "only a master sweeps" in standby.sweep(exit=2).stderr
    lab.kill()
    wait_for(lambda: standby.status()["role"] == "master", "the takeover")
    assert lab.exec("printenv", "IBTENANT_STATE").stdout.strip() == str(standby.state)
    assert [m["role"] for m in lab.command("status", "--json").json["managers"]] == [
        "stopped", "master"]


def test_an_etcd_that_does_not_start_is_an_error_and_leaves_nothing(operator):
    write_files(operator.home, {"bin/etcd": "#!/bin/sh\necho no room >&2\n"})
    (operator.home / "bin/etcd").chmod(0o755)
    said = operator.up("--etcd", env={"PATH": f"{operator.home}/bin"}, exit=2).stderr
    assert "etcd's member 1 has ended" in said and "no room" in said
    assert not list((operator.home / "tmp").iterdir())
