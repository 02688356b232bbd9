"""A real Slurm, on loopback, runs jobs against the lab with the example prolog and epilog."""

import contextlib
import os
import pwd
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import IBTENANT, ROOT, base_policy, run, section, star, wait_for
from harness.changes import key_writes

NODES = ["n1", "n2", "n3", "n4"]
IDLE = {0x0100, 0x7fff}
PATH = "/usr/sbin:/usr/bin:/sbin:/bin"

pytestmark = pytest.mark.skipif(
    not all(shutil.which(name, path=PATH) for name in ("munged", "slurmctld", "slurmd", "sbatch")),
    reason="Slurm is not installed: run scripts/install-deps --tests")

SETTINGS = """\
ClusterName=test
SlurmctldHost={host}({address})
SlurmctldPort={port}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthType=auth/munge
AuthInfo=socket={folder}/munge.sock
StateSaveLocation={folder}/saved
SlurmdSpoolDir={folder}/spool-%n
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/%n.pid
PrologSlurmctld={folder}/hooks/prolog
EpilogSlurmctld={folder}/hooks/epilog
ProctrackType=proctrack/pgid
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/linear
SchedulerType=sched/backfill
SchedulerParameters=batch_sched_delay=0,sched_interval=1,bf_interval=1
SlurmdParameters=config_overrides
JobRequeue=0
ReturnToService=2
PartitionName=all Nodes=ALL Default=YES OverSubscribe=EXCLUSIVE
"""


def own_address():
    """Slurm listens where this machine's name points, and the test must stay off the network."""
    with contextlib.suppress(OSError):
        address = socket.gethostbyname(socket.gethostname())
        if address.startswith("127."):
            return address
    pytest.skip("this machine's name does not resolve to a loopback address")


def free_ports(address, count):
    with contextlib.ExitStack() as held:
        return [held.enter_context(socket.create_server((address, 0))).getsockname()[1]
                for _ in range(count)]


class Slurm:
    def __init__(self, folder, state):
        self.folder, self.daemons = folder, []
        self.env = {"PATH": PATH, "SLURM_CONF": str(folder / "slurm.conf")}
        self.user = pwd.getpwuid(os.getuid()).pw_name
        host = socket.gethostname().partition(".")[0]
        address = own_address()
        port, *node_ports = free_ports(address, 1 + len(NODES))
        (folder / "slurm.conf").write_text(
            "".join(f"NodeName={node} NodeHostname={host} NodeAddr={address} Port={node_port}\n"
                    for node, node_port in zip(NODES, node_ports))
            + SETTINGS.format(host=host, address=address, port=port, user=self.user, folder=folder))
        shutil.copytree(ROOT / "examples/slurm", folder / "hooks")
        (folder / "hooks/ibtenant.env").write_text(
            f"IBTENANT='{IBTENANT}'\nIBTENANT_STATE='{state}'\nLEASE_ATTEMPTS=2\n"
            f"SLURM_CONF='{folder}/slurm.conf'\nPATH='{folder}:{PATH}'\n"
            f"[ ! -e '{folder}'/lose-\"$SLURM_SCRIPT_CONTEXT\" ] || exit 0\n")
        (folder / "logger").write_text("#!/bin/sh\ncat >>\"$0.out\"\n")
        (folder / "logger").chmod(0o755)

    def _spawn(self, *args):
        with open(self.folder / "daemons.log", "a") as log:
            self.daemons.append(subprocess.Popen(args, env=self.env, cwd=self.folder, stdout=log,
                                                 stderr=log, stdin=subprocess.DEVNULL))

    def start(self):
        (self.folder / "munge.key").touch(mode=0o600)
        (self.folder / "munge.key").write_bytes(os.urandom(128))
        self._spawn("munged", "--foreground", "--force", f"--socket={self.folder}/munge.sock",
                    *(f"--{kind}-file={self.folder}/munge.{kind}"
                      for kind in ("key", "pid", "seed", "log")))
        wait_for((self.folder / "munge.sock").exists, "munged")
        self._spawn("slurmctld", "-D", "-c")
        for node in NODES:
            self._spawn("slurmd", "-D", "-N", node)
        wait_for(lambda: self.run("sinfo", "-h", "-N", "-o%t", exit=None).split()
                 == ["idle"] * len(NODES), "Slurm's nodes", timeout=60)

    def stop(self):
        (self.folder / "all.end").touch()
        for daemon in reversed(self.daemons):
            daemon.terminate()
            try:
                daemon.wait(20)
            except subprocess.TimeoutExpired:
                daemon.kill()
                daemon.wait()
        print((self.folder / "daemons.log").read_text()[-6000:])

    def run(self, *args, **options):
        return run(*args, env=self.env, cwd=self.folder, **options).stdout

    def submit(self, *components, options=()):
        """The job makes ID.began, and runs until ID.end exists. SIGTERM only makes ID.signalled."""
        (self.folder / "job").write_text(
            "#!/bin/sh\ntrap 'touch $SLURM_JOB_ID.signalled' TERM\ntouch $SLURM_JOB_ID.began\n"
            "until [ -e $SLURM_JOB_ID.end ] || [ -e all.end ] || [ ! -e slurm.conf ]\n"
            "do sleep 0.1; done\n")
        words = " : ".join(f"--nodelist={nodes}" for nodes in components).split()
        return self.run("sbatch", "--parsable", *options, *words, "job").strip()

    def start_job(self, *components, **options):
        job = self.submit(*components, **options)
        wait_for(lambda: self.began(job), f"job {job} to begin", timeout=60)
        return job

    @contextlib.contextmanager
    def losing_epilogs(self):
        (self.folder / "lose-epilog_slurmctld").touch()
        yield
        (self.folder / "lose-epilog_slurmctld").unlink()

    def began(self, job):
        return (self.folder / f"{job}.began").exists()

    def state(self, job):
        return set(self.run("squeue", "-h", "--states=all", "-j", job, "-o%T").split())

    def end(self, *jobs, states=("COMPLETED", "CANCELLED")):
        for job in jobs:
            (self.folder / f"{job}.end").touch()
        wait_for(lambda: all(self.state(job) <= set(states) for job in jobs), f"{jobs} to end",
                 timeout=60)


@pytest.fixture
def lab(make_lab):
    fabric = star(*NODES, "stor1", cards=2)
    return make_lab(fabric, {
        **base_policy(fabric),
        "leases.conf": section("leases", hosts=NODES, uses=["storage"]),
        "storage.conf": section("service", "storage", pkey=0x100, hosts=["stor1"])})


@pytest.fixture
def slurm(lab):
    # Slurm and munge keep sockets here, so the path has to be short.
    with tempfile.TemporaryDirectory(prefix="slurm-", dir="/tmp") as folder:
        cluster = Slurm(Path(folder), lab.state)
        try:
            cluster.start()
            yield cluster
        finally:
            cluster.stop()


def leases(lab):
    return {lease["job"]: lease["hosts"] for lease in lab.request("lease_list")["result"]["leases"]}


def job_keys(lab, *nodes):
    """The keys at index 0 of these nodes' ports."""
    tables = lab.tables()
    return {port.table[0] for node in nodes for port in tables.ports(node)}


def test_a_job_has_one_key_of_its_own_for_as_long_as_it_runs(lab, slurm):
    mixed, plain = slurm.submit("n1", "n2", "n3"), slurm.submit("n4")
    wait_for(lambda: slurm.began(mixed) and slurm.began(plain), "both jobs", timeout=60)
    assert leases(lab) == {mixed: ["n1", "n2", "n3"], plain: ["n4"]}
    assert {record["user"] for record in lab.records("lease")} == {slurm.user}
    key, = job_keys(lab, "n1", "n2", "n3")
    tables = lab.tables()
    assert tables.reach("n1", "n3") and tables.reach("n1", "stor1")
    tables.assert_apart(["n1", "n2", "n3"], ["n4"])

    slurm.run("scancel", f"{mixed}+2")
    wait_for(lambda: leases(lab)[mixed] == ["n1", "n2"], "one component's end")
    assert job_keys(lab, "n1", "n2") == {key} and lab.keys("n3") == IDLE

    slurm.run("scancel", plain)
    wait_for((slurm.folder / f"{plain}.signalled").exists, "SIGTERM")
    assert slurm.state(plain) == {"COMPLETING"} and plain in leases(lab)
    slurm.end(mixed, plain)
    assert leases(lab) == {} and all(lab.keys(node) == IDLE for node in NODES)

    lab.ibtenant("lease", "add", "taken", "n2")
    refused = slurm.submit("n[1-2]")
    wait_for(lambda: slurm.state(refused) <= {"CANCELLED", "FAILED"}, "the refusal", timeout=60)
    assert not slurm.began(refused)
    assert "which is in lease 'taken'" in (slurm.folder / "logger.out").read_text()
    assert lab.keys("n1") == IDLE

    lab.ibtenant("isolate", "n4")
    refused = slurm.submit("n[3-4]")
    wait_for(lambda: slurm.state(refused) <= {"CANCELLED", "FAILED"}, "the refusal", timeout=60)
    assert slurm.run("sinfo", "-h", "-R", "-o%N %E").strip() == "n4 isolated by ibtenant"
    assert not slurm.began(refused) and lab.keys("n4") == {0x7fff}


def test_leases_follow_jobs_that_shrink_are_requeued_or_lose_their_epilog(lab, slurm):
    job = slurm.start_job("n[1-4]", options=["--requeue"])
    key, = job_keys(lab, *NODES)
    with lab.shim.capture() as packets:
        slurm.run("scontrol", "update", f"job={job}", "NumNodes=2")
        array = slurm.run("sbatch", "--parsable", "--array=1-2", "job").strip()
        wait_for(lambda: len(list(slurm.folder.glob("*.began"))) == 3, "the array", timeout=60)
    tasks = set(leases(lab)) - {job}
    assert sorted(leases(lab).values()) == [["n1", "n2"], ["n3"], ["n4"]] and array in tasks
    assert job_keys(lab, "n1", "n2") == {key}
    assert {packet.card[:2] for packet in key_writes(packets)} == {"n3", "n4"}
    lab.assert_apart(["n1", "n2"], ["n3"], ["n4"])

    with slurm.losing_epilogs():
        slurm.end(*tasks)
        slurm.run("scontrol", "requeue", job)
        slurm.end(job, states=["PENDING"])
    assert set(leases(lab)) == {job, *tasks}
    for name in "began", "end":
        (slurm.folder / f"{job}.{name}").unlink()
    # slurmd refuses a job that starts again in the second in which it was stopped.
    slurm.run("scontrol", "update", f"job={job}", "StartTime=now+2")
    wait_for(lambda: slurm.began(job), "the second run", timeout=60)
    new_key, = job_keys(lab, *leases(lab)[job])
    assert new_key != key

    def timer():
        return slurm.run(IBTENANT, "--state", lab.state, "lease", "reconcile")
    timer()
    assert set(leases(lab)) == {job} and lab.records("refused") == []
    with slurm.losing_epilogs():
        slurm.end(job)
    assert f"Lease job-{job} returned n[1-" in timer()
    assert all(lab.keys(node) == IDLE for node in NODES)
