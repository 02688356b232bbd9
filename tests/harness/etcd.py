"""A real etcd cluster on loopback, with the faults that a test can give it."""

import base64
import contextlib
import json
import os
import re
import shutil
import signal
import socket
import subprocess

from .command import run
from .manager import wait_for
from .relay import LOOPBACK, Relay, reserve_port

# How a member names itself in a request to another.
PEER_HEADER = re.compile(rb"(?i)\r\nX-PeerURLs: (\S+)\r\n")


def _environment():
    """Without the settings that would steer etcd or etcdctl to something that is not ours."""
    return {key: None for key in os.environ
            if key.startswith("ETCD") or key.lower().endswith("_proxy")}


class Authority:
    """A certificate authority, with its files in `folder`."""

    def __init__(self, folder):
        folder.mkdir(parents=True)
        self.folder = folder
        self.certificate, self._key = self._make("authority")

    def _make(self, name, *options):
        certificate, key = self.folder / f"{name}.pem", self.folder / f"{name}.key"
        run("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
            "-nodes", "-days", 2, "-subj", f"/O=ibtenant tests/OU={name}", "-keyout", key,
            "-out", certificate, *options)
        return certificate, key

    def issue(self, name, address=f"IP:{LOOPBACK}"):
        """(certificate, key) for a server or a client. etcd's JSON gateway is both."""
        return self._make(name, "-CA", self.certificate, "-CAkey", self._key,
                          "-addext", "basicConstraints=CA:FALSE",
                          "-addext", "extendedKeyUsage=serverAuth,clientAuth",
                          "-addext", f"subjectAltName={address}")


class Member:
    def __init__(self, cluster, name):
        self.cluster, self.name, self.process, self.paused = cluster, name, None, False
        self.data, self.log = cluster.folder / name, cluster.folder / f"{name}.log"
        self.port, self._peer_port = cluster.reserve(), cluster.reserve()
        self.url = cluster.url(self.port)
        self.relay = cluster.relay(self._peer_port, PEER_HEADER) if cluster.relayed else None
        self.peer_url = f"http://{LOOPBACK}:{self.relay.port if self.relay else self._peer_port}"

    def identity(self):
        peers = ",".join(f"{member.name}={member.peer_url}" for member in self.cluster.members)
        return ["--name", self.name, "--data-dir", self.data, "--initial-cluster", peers,
                "--initial-advertise-peer-urls", self.peer_url]

    def start(self):
        """Does not wait: a member serves only once most of them run."""
        assert not self.process, f"{self.name} is running"
        assert shutil.which("etcd"), "this needs etcd: install etcd-server and etcd-client"
        words = ["etcd", *self.identity(), "--listen-client-urls", self.url,
                 "--advertise-client-urls", self.url,
                 "--listen-peer-urls", f"http://{LOOPBACK}:{self._peer_port}", *self.cluster.flags]
        env = {key: value for key, value in os.environ.items() if key not in _environment()}
        with open(self.log, "ab") as log:
            # setpriv: it must not outlive a test that is killed.
            self.process = subprocess.Popen(
                ["setpriv", "--pdeathsig", "KILL", *map(str, words)], env=env,
                stdin=subprocess.DEVNULL, stdout=log, stderr=log)

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()
        self.process, self.paused = None, False

    def pause(self):
        self.process.send_signal(signal.SIGSTOP)
        self.paused = True

    def resume(self):
        self.process.send_signal(signal.SIGCONT)
        self.paused = False

    def serves(self):
        """Whether it answers a linearizable read."""
        assert self.process.poll() is None, self.log.read_text()[-3000:]
        # etcdctl would sleep for a second after a refused connection.
        with socket.socket() as trial:
            if trial.connect_ex((LOOPBACK, self.port)):
                return False
        return not self.cluster.etcdctl("--command-timeout=1s", "get", "any", members=[self],
                                        exit=None).returncode


class Route:
    """One client's own way to the cluster, which can be cut without cutting the others'."""

    def __init__(self, cluster):
        self._relays = [cluster.relay(member.port) for member in cluster.members]
        self.urls = [cluster.url(relay.port) for relay in self._relays]
        self.options = cluster.options(self.urls)
        self.is_cut = False

    def cut(self, refuse=False):
        """What is sent is held, and arrives after mend(). With `refuse`, connections are closed."""
        self.is_cut = True
        for relay in self._relays:
            relay.cut(refuse=refuse)

    def mend(self):
        self.is_cut = False
        for relay in self._relays:
            relay.mend()


class Etcd:
    """One or three members, with their data and logs in `folder`. Use it in a `with` block.

    With `tls`, clients need a certificate from `authority`. `quota` and `request_size` are in
    bytes. With relayed=False the members talk directly, and cannot be parted. With quick=False
    they have etcd's own election timeout.
    """

    def __init__(self, folder, members=3, *, tls=False, quota=None, request_size=None,
                 relayed=True, quick=True, flags=()):
        folder.mkdir(parents=True)
        self.folder, self.relayed, self.parted = folder, relayed and members > 1, []
        self._cleanup = contextlib.ExitStack()
        self.flags = ["--pre-vote", "--logger", "zap", *flags]
        if quick:
            self.flags += ["--heartbeat-interval", 100, "--election-timeout", 500]
        if quota:
            self.flags += ["--quota-backend-bytes", quota]
        if request_size:
            self.flags += ["--max-request-bytes", request_size]
        self.authority = Authority(folder / "tls") if tls else None
        if tls:
            certificate, key = self.authority.issue("server")
            self.certificate, self.key = self.authority.issue("client")
            self.flags += ["--cert-file", certificate, "--key-file", key, "--client-cert-auth",
                           "--trusted-ca-file", self.authority.certificate]
        self.members = [Member(self, f"etcd{number + 1}") for number in range(members)]
        self.urls = [member.url for member in self.members]

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self._erase()
        self._cleanup.close()

    def reserve(self):
        """A port that stays ours to the end, and refuses connections while nothing listens."""
        return self._cleanup.enter_context(reserve_port()).getsockname()[1]

    def relay(self, port, sender=None):
        return self._cleanup.enter_context(Relay(port, sender))

    def url(self, port):
        return f"{'https' if self.authority else 'http'}://{LOOPBACK}:{port}"

    def options(self, urls=None):
        """The plugin's options for this cluster."""
        options = {"store": ",".join(urls or self.urls)}
        if self.authority:
            options.update(store_ca=self.authority.certificate, store_cert=self.certificate,
                           store_key=self.key)
        return options

    def route(self):
        return Route(self)

    # Faults of the whole cluster. Member has those of one.

    def start(self):
        """Starts the members that are not running, and waits until all that can serve do."""
        for member in self.members:
            if not member.process:
                member.start()
        self.wait_until_serving()

    def able(self):
        """The members that run, and are neither paused nor parted."""
        return [member for member in self.members
                if member.process and not member.paused and member not in self.parted]

    def has_quorum(self):
        return len(self.able()) > len(self.members) // 2

    def wait_until_serving(self):
        for member in self.able():
            wait_for(member.serves, f"{member.name} to serve", timeout=60)

    def kill(self):
        for member in self.members:
            member.kill()

    def pause(self):
        """The store hangs: it accepts connections, and answers nothing."""
        for member in self.members:
            member.pause()

    def resume(self):
        for member in self.members:
            member.resume()

    def part(self, *members):
        """Each of these hears no other member, and clients still reach it. part() mends all."""
        self.parted = list(members)
        for member in self.members:
            if member in members:
                member.relay.cut()
            else:
                member.relay.cut(senders={other.peer_url.encode() for other in members})

    def _erase(self):
        self.kill()
        for member in self.members:
            shutil.rmtree(member.data, ignore_errors=True)

    def wipe(self):
        """An empty cluster takes its place, at the same URLs."""
        self._erase()
        self.start()

    def snapshot(self, name="snapshot"):
        path = self.folder / f"{name}.db"
        member = self.able()[0]
        # A snapshot is of one member, which a linearizable read brings up to date.
        wait_for(member.serves, f"{member.name} to serve")
        self.etcdctl("snapshot", "save", path, members=[member])
        return path

    def restore(self, snapshot):
        self._erase()
        for member in self.members:
            self.etcdctl("snapshot", "restore", snapshot, *member.identity())
        self.start()

    # Reading it

    def etcdctl(self, *args, members=None, **options):
        __tracebackhide__ = True
        urls = [member.url for member in members or self.able() or self.members]
        tls = ["--cacert", self.authority.certificate, "--cert", self.certificate,
               "--key", self.key] if self.authority else []
        return run("etcdctl", "--endpoints", ",".join(urls), *tls, *args,
                   env={**_environment(), "ETCDCTL_API": 3}, **options)

    def contents(self, prefix=""):
        """{key: value in bytes} of the keys that start with `prefix`."""
        found = json.loads(self.etcdctl("get", "--prefix", prefix, "-w", "json").stdout)
        return {base64.b64decode(pair["key"]).decode(): base64.b64decode(pair.get("value", ""))
                for pair in found.get("kvs", [])}

    def leader(self):
        def find():
            for member in self.able():
                result = self.etcdctl("endpoint", "status", "-w", "json", members=[member])
                status = result.json[0]["Status"]
                if status.get("leader") == status["header"]["member_id"]:
                    return member
        return wait_for(find, "etcd to have a leader")
