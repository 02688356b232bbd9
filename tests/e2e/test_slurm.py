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

NODES = ["n1", "n2", "n3", "n4"]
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
SchedulerType=sched/builtin
SchedulerParameters=batch_sched_delay=0,sched_interval=1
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
            f"IBTENANT='{IBTENANT}'\nIBTENANT_STATE='{state}'\nLEASE_USES=storage\n"
            "LEASE_ATTEMPTS=2\n")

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

    def submit(self, nodes):
        """The job makes ID.began, and runs until ID.end exists."""
        script = ("touch $SLURM_JOB_ID.began; until [ -e $SLURM_JOB_ID.end ] || [ -e all.end ] "
                  "|| [ ! -e slurm.conf ]; do sleep 0.1; done")
        return self.run("sbatch", "--parsable", "--nodelist", nodes, "--wrap", script).strip()

    def began(self, job):
        return (self.folder / f"{job}.began").exists()

    def state(self, job):
        return self.run("squeue", "-h", "--states=all", "-j", job, "-o%T").strip()

    def end(self, job):
        (self.folder / f"{job}.end").touch()
        wait_for(lambda: self.state(job) == "COMPLETED", f"job {job} to end", timeout=60)


@pytest.fixture
def lab(make_lab):
    fabric = star(*NODES, "stor1", cards=2)
    return make_lab(fabric, {
        **base_policy(fabric),
        "leases.conf": section("leases", may_use=["storage"]),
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


def test_jobs_are_apart_while_they_run_and_never_run_unisolated(lab, slurm):
    first, second = slurm.submit("n[1-2]"), slurm.submit("n[3-4]")
    wait_for(lambda: slurm.began(first) and slurm.began(second), "both jobs", timeout=60)
    tables = lab.tables()
    assert tables.reach("n1", "n2") and tables.reach("n3", "n4") and tables.reach("n1", "stor1")
    tables.assert_apart(["n1", "n2"], ["n3", "n4"])
    leases = lab.ibtenant("lease", "list", "--json").json["leases"]
    assert {(lease["job"], lease["user"]) for lease in leases} == {
        (first, slurm.user), (second, slurm.user)}

    slurm.end(first)
    assert lab.keys("n1:mlx5_0") == lab.keys("n2:mlx5_1") == {0x7fff}
    assert lab.reach("n3", "n4")
    slurm.end(second)
    tables = lab.tables()
    assert all(tables.keys(f"{node}:mlx5_{card}") == {0x7fff} for node in NODES for card in (0, 1))

    lab.ibtenant("lease", "add", "taken", "n2")
    refused = slurm.submit("n[1-2]")
    wait_for(lambda: slurm.state(refused) in ("CANCELLED", "FAILED"), "the refusal", timeout=60)
    assert not slurm.began(refused)
    assert lab.keys("n1:mlx5_0") == {0x7fff}
