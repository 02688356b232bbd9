"""A running lab, as tests see it."""

import contextlib
import ctypes
import json
import os
import shutil
from pathlib import Path

from . import build
from .command import run, run_ibtenant, write_files
from .manager import Manager
from .shim import Shim
from .tables import FULL, KEY_BITS, Tables
from .topology import Topology, two_leaves, two_tenants

PR_SET_CHILD_SUBREAPER = 36
PROBE = build.BUILD / "tests/tools/probe"
SHIM = build.BUILD / "tests/tools/.libs/shim.so"


def broadcast_mgid(pkey):
    return f"ff12:401b:{pkey | FULL:04x}::ffff:ffff"


class Lab(Manager):
    """ibsim and OpenSM. What concerns a subnet manager goes to the first one; see Manager.

    `topology` is a Topology or a file, two_leaves() by default. `policy` is {name: text} or a
    folder to copy, two_tenants() by default; False leaves the policy folder missing.
    enforcement=False gives switches that cannot enforce. `switch_port_keys` and `card_keys` give
    PKey tables of other sizes than 32 and 128.
    `preloads` and `env` go into OpenSM and the programs that exec() runs.
    """

    def __init__(self, folder, topology=None, policy=None, *, sm_port=None, opensm_options=None,
                 plugin_options=None, plugin=True, enforcement=True, switch_port_keys=0,
                 card_keys=0, preloads=(), env=None, timeout=60):
        self.root, self.timeout = folder, timeout
        self._preloads, self._env, self._new_guids = list(preloads), dict(env or {}), {}
        self._simulator, self.standbys = None, []
        super().__init__(self, "main", folder / "policy", folder / "state", sm_port,
                         opensm_options, plugin_options, plugin)
        folder.mkdir(parents=True, exist_ok=True)
        self._take_topology(topology or two_leaves())
        if isinstance(policy, Path):
            shutil.copytree(policy, self.policy)
        elif policy is not False:
            self.write(two_tenants(self.topology) if policy is None else policy)
        self.shim = Shim(folder / "shim", self)
        self.shim.settings.enforcement = enforcement
        self._table_sizes = ([f"--switch-pkeys={switch_port_keys}"] * bool(switch_port_keys)
                             + [f"--hca-pkeys={card_keys}"] * bool(card_keys))

    def _take_topology(self, topology):
        if isinstance(topology, Topology):
            self.topology, self.topology_file = topology, self.root / "fabric.topo"
            self.topology_file.write_text(topology.text())
        else:
            self.topology, self.topology_file = Topology(), Path(topology).resolve()
        self._nodes = {node.guid: node for node in self.topology.nodes.values()}

    def environment(self, sanitizers=True):
        preloads = (build.sanitizer_preloads() if sanitizers else []) + [SHIM] + self._preloads
        return {"IBTENANT_STATE": self.state, "IBTENANT_POLICY": self.policy,
                "IBTENANT_SHIM": self.shim.folder,
                "IBTENANT_LAB_PRELOAD": ":".join(map(str, preloads)),
                **build.sanitizer_options(), **self._env}

    def command(self, *args, **options):
        """`ibtenant lab ...`. Sanitizers in a manager that it starts report to files."""
        __tracebackhide__ = True
        env = self.environment()
        if args[0] in ("up", "sm"):
            # OpenSM's own leaks must not change its exit code; check_sanitizers() reads the files.
            env.update(build.sanitizer_options(f"log_path={self.root / 'sanitizer'}", "exitcode=0"))
        return run_ibtenant("lab", *args, env=env, cwd=self.root, timeout=self.timeout + 60,
                            **options)

    def up(self, start=True):
        """With start=False the fabric is left without a manager until start()."""
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        # In two steps, because a failed `lab up` removes the logs that would explain it.
        self.up_result = self.command("up", "--json", "--topology", self.topology_file, "--no-sm",
                                      *self._table_sizes,
                                      *(["--sm-port", self.port] if self.port else []))
        self._simulator = self.up_result.json["simulator_pid"]
        if start:
            self.up_result = self.start()
        return self

    def down(self):
        """Fails if a manager has crashed, hangs, or has a sanitizer's report."""
        if not self._simulator:
            return self.check_sanitizers()
        with contextlib.ExitStack() as cleanup:
            cleanup.callback(self._remove)
            self.shim.clear()
            for manager in [self, *self.standbys]:
                if manager.pid:
                    cleanup.callback(manager.stop)
        self.check_sanitizers()

    def _remove(self):
        for manager in [self, *self.standbys]:
            (self.root / f"opensm-{manager.name}.log").write_text(manager.log())
        self.command("down")
        os.waitpid(self._simulator, 0)
        self._simulator = None

    def __enter__(self):
        try:
            return self.up()
        except BaseException:
            self.down()
            raise

    def __exit__(self, *_):
        self.down()

    def standby(self, port="mgmt2", policy=None, name="standby", opensm_options=None,
                plugin_options=None, plugin=True, start=True):
        """Another Manager, with its own state and a copy of the policy, changed by `policy`."""
        options = {**self.opensm_options, "sminfo_polling_timeout": 500, "polling_retry_number": 2,
                   **(opensm_options or {})}
        manager = Manager(self, name, self.root / f"{name}-policy", self.root / f"{name}-state",
                          port, options, plugin_options, plugin)
        if self.policy.exists():
            shutil.copytree(self.policy, manager.policy)
        write_files(manager.policy, policy or {})
        self.standbys.append(manager)
        if start:
            manager.start()
        return manager

    def exec_words(self, *args, host=None, manager=None):
        if host and self._nodes:
            host = self.topology.select(host)[0].id
        return [build.IBTENANT, "lab", "exec", *(["--host", host] if host else []),
                *(["--sm", manager] if manager else []), *args]

    def exec(self, *args, host=None, manager=None, env=None, cwd=None, **options):
        """Runs a program on the fabric; the options are run()'s."""
        __tracebackhide__ = True
        env = {**self.environment(sanitizers=args[0] == build.IBTENANT), **(env or {})}
        return run(*self.exec_words(*args, host=host, manager=manager), env=env,
                   cwd=cwd or self.root, **options)

    # Names

    def node_by_guid(self, guid):
        return self._new_guids.get(guid) or self._nodes.get(guid)

    def locate(self, name):
        """(node GUID, port number) of "a1:mlx5_0" or "leaf1/3"; the number of "leaf1" is None."""
        if not self._nodes:
            port = self.tables()[name]
            return port.node_guid, port.number
        name, _, number = name.partition("/")
        node, = self.topology.select(name)
        guid = next((new for new, old in self._new_guids.items() if old is node), node.guid)
        return guid, int(number) if number else None if node.is_switch else 1

    def guid(self, name):
        """A card's port GUID, or that of a host's first card."""
        if not self._nodes:
            return self.tables().ports(name)[0].guid
        return self.locate(self.topology.select(name)[0].name)[0] + 1

    def edge(self, card):
        """The switch port that the topology cables a card to: "leaf1/3"."""
        switch, number = self.topology.select(card)[0].links[1]
        return f"{switch.name}/{number}"

    # The devices

    def probe(self, *args, host=None):
        output = self.exec(PROBE, *args, host=host).stdout
        return json.loads(output) if output else None

    def tables(self, lanes=False, routes=False, host=None):
        """Reads every port's keys; also SL-to-VL and arbitration, or forwarding tables."""
        names = {guid: node.name for guid, node in {**self._nodes, **self._new_guids}.items()}
        return Tables(self.probe("tables", *["lanes"] * lanes, *["routes"] * routes, host=host),
                      names)

    def keys(self, name):
        __tracebackhide__ = True
        return self.tables().keys(name)

    def reach(self, one, other):
        return self.tables().reach(one, other)

    def assert_apart(self, *groups, **options):
        __tracebackhide__ = True
        self.tables().assert_apart(*groups, **options)

    def write_table(self, port, keys):
        """Rewrites a table behind the subnet manager's back."""
        self.probe("write", *self.locate(port), *keys)

    def set_enforcement(self, port, inbound, outbound):
        self.probe("enforce", *self.locate(port), int(inbound), int(outbound))

    def enable(self, port, enabled=True):
        self.probe("enable", *self.locate(port), int(enabled))

    # Cables. Each change sends a trap, so the manager sweeps by itself; sweep() waits for that.

    def console(self, line, **options):
        return self.command("console", line, **options).stdout

    def _on_cables(self, verb, name):
        name, _, number = name.partition("/")
        for node in [node.id for node in self.topology.select(name)] if self._nodes else [name]:
            self.console(f'{verb} "{node}"' + (f"[{number}]" if number else ""))

    def unlink(self, name):
        """Pulls the cables of a host, a card, a switch or "leaf1/3"."""
        self._on_cables("Unlink", name)

    def relink(self, name):
        self._on_cables("ReLink", name)

    def link(self, one, other):
        """Lays a cable between two free ports, each a card or "leaf1/3"."""
        ends = [end.partition("/") for end in (one, other)]
        self.console("Link " + " ".join(f'"{self.topology.select(name)[0].id}"[{number or 1}]'
                                        for name, _, number in ends))

    def recable(self, card, port):
        self.unlink(card)
        self.link(card, port)

    def set_guid(self, card, port_guid):
        """Gives a card another GUID, which may be a duplicate. Do it while it is unlinked."""
        node, = self.topology.select(card)
        self.console(f'Guid "{node.id}" {port_guid - 1:#x}')
        self._new_guids = {new: old for new, old in self._new_guids.items() if old is not node}
        if port_guid - 1 not in self._nodes:
            self._new_guids[port_guid - 1] = node

    def swap_card(self, card, port_guid=None):
        """Puts a new card in its place, and returns its GUID. It holds the old one's keys."""
        port_guid = port_guid or self.guid(card) + (1 << 24)
        self.unlink(card)
        self.set_guid(card, port_guid)
        self.relink(card)
        return port_guid

    # What hosts send. These return the record's fields, the rate as a code, or None if refused.

    def join(self, host, pkey, mgid=None, create=False):
        """Joins a multicast group: the partition's IPoIB broadcast group by default."""
        return self.probe("join", mgid or broadcast_mgid(pkey), pkey | FULL, *["create"] * create,
                          host=host)

    def leave(self, host, pkey, mgid=None):
        return self.probe("leave", mgid or broadcast_mgid(pkey), pkey | FULL, host=host)

    def path(self, source, destination, pkey=None):
        keys = [] if pkey is None else [pkey & KEY_BITS | FULL]
        return self.probe("path", self.guid(destination), *keys, host=source)

    def trap(self, number, source, destination, key):
        """`destination` reports a bad key from `source`: 256 M_Key, 257 P_Key, 258 Q_Key.

        Trap 259 comes from the switch port that `source` is cabled to.
        """
        tables = self.tables()
        sender, receiver = tables.ports(source)[0], tables.ports(destination)[0]
        reporter = sender.peer.name.partition("/")[0] if number == 259 else receiver.name
        self.probe("trap", number, sender.lid, receiver.lid, key, sender.guid, receiver.guid,
                   sender.peer.number, host=reporter)
