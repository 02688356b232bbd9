"""The test's end of tests/tools/shim: packet logs, injected faults and a failing disk."""

import contextlib
import ctypes
import errno
import json
import mmap
import struct
from dataclasses import dataclass

from .tables import KEY_BITS

CONTROL_SIZE = 1 << 20
ACTIONS = ["pass", "drop", "drop_reply", "reject", "ignore", "hold", "kill", "kill_after",
           "busy", "patch"]
METHODS = {"Get": 1, "Set": 2}
ATTRIBUTES = {"NodeDescription": 0x10, "NodeInfo": 0x11, "SwitchInfo": 0x12, "GUIDInfo": 0x14,
              "PortInfo": 0x15, "PKeyTable": 0x16, "SL2VL": 0x17, "VLArbitration": 0x18,
              "LinearForwarding": 0x19, "MulticastForwarding": 0x1b, "SMInfo": 0x20}
NAMES = {number: name for name, number in {**METHODS, **ATTRIBUTES}.items()}


class Rule(ctypes.Structure):
    """A fault in force. It ends with clear(), or with its `with` block."""
    _fields_ = [("node", ctypes.c_uint64)] + [
        (name, ctypes.c_int32) for name in
        ("action", "from_manager", "method", "attribute", "port", "skip", "count", "matches")
    ] + [("patch", ctypes.c_uint8 * 64)]

    @property
    def hits(self):
        """How many packets it has acted on."""
        beyond = max(0, self.matches - self.skip)
        return beyond if self.count < 0 else min(beyond, self.count)

    def clear(self):
        self.action = 0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.clear()


class Settings(ctypes.Structure):
    _fields_ = [("manager_packets", ctypes.c_uint64), ("client_packets", ctypes.c_uint64),
                *[(name, ctypes.c_int32) for name in
                  ("log", "enforcement", "disk_error", "other_cards", "any_m_key",
                   "arbitration_entries", "m_key_clock")],
                ("other_card_guids", ctypes.c_uint64 * 4),
                ("disk_folder", ctypes.c_char * 1024), ("rules", Rule * 32)]


@dataclass
class Packet:
    event: str  # "request", "reply" or "failure"; the other fields describe the request
    method: str
    attribute: str
    modifier: int
    target: str  # "a1:mlx5_0", "leaf1/3", or "leaf1/0" for the switch as a whole
    card: str  # the target, or the card that the topology cables to it; may be None
    path: list
    data: bytes  # what this packet carried
    m_key: int
    agent: int
    pid: int

    @property
    def table(self):
        return list(struct.unpack(">32H", self.data))

    @property
    def keys(self):
        return {key for key in self.table if key & KEY_BITS}


class Shim:
    def __init__(self, folder, lab):
        self.folder, self._lab, self._next_rule = folder, lab, 0
        folder.mkdir()
        self._log = folder / "packets.jsonl"
        self._log.touch()
        with open(folder / "control", "w+b") as control:
            control.truncate(CONTROL_SIZE)
            self.settings = Settings.from_buffer(mmap.mmap(control.fileno(), CONTROL_SIZE))

    @property
    def count(self):
        """The SMP requests that the lab's subnet managers have sent so far."""
        return self.settings.manager_packets

    def check_m_keys(self, check=True):
        """Whether devices refuse a wrong M_Key, as they do at first. The probe is exempt."""
        self.settings.any_m_key = not check

    def record_syslog(self):
        """From now on, what managers send to syslog goes to the file that this returns."""
        path = self.folder / "syslog"
        path.touch()
        return path

    def _packet(self, line):
        node = self._lab.node_by_guid(line["node"])
        target = card = node.name if node else f"{line['node']:#x}"
        if line["switch"]:
            peer = node and node.links.get(line["port"], [None])[0]
            target = f"{target}/{line['port']}"
            card = peer.name if peer and not peer.is_switch else None
        return Packet(line["event"], NAMES[line["method"]],
                      NAMES.get(line["attribute"], hex(line["attribute"])), line["modifier"],
                      target, card, line["path"], bytes.fromhex(line["data"]), line["m_key"],
                      line["agent"], line["pid"])

    @contextlib.contextmanager
    def capture(self, manager=True):
        """Gives a list that, after the block, holds the managers' (or other programs') SMPs."""
        packets, start = [], self._log.stat().st_size
        self.settings.log += 1
        try:
            yield packets
        finally:
            self.settings.log -= 1
        with open(self._log) as log:
            log.seek(start)
            lines = [json.loads(line) for line in log if line.endswith("\n")]
        packets += [self._packet(line) for line in lines if line["manager"] == manager]

    def fault(self, action, method=None, attribute=None, target=None, skip=0, count=None,
              manager=True, offset=0, data=b""):
        """Does `action` (see shim.h) to `count` matching requests, after `skip` of them.

        `target` is a card, a switch or "leaf1/3". With manager=False it is other programs' packets.
        "patch" puts `data` at `offset` in the attribute.
        """
        node, port = self._lab.locate(target) if target else (0, None)
        rules = self.settings.rules
        slot = min((n for n in range(len(rules)) if not rules[n].action),
                   key=lambda n: (n - self._next_rule) % len(rules))
        self._next_rule = slot + 1
        rules[slot] = Rule(node, 0, manager, METHODS[method] if method else -1,
                           ATTRIBUTES[attribute] if attribute else -1,
                           -1 if port is None else port, skip, -1 if count is None else count, 0)
        rules[slot].patch[:2 + len(data)] = [offset, len(data), *data]
        rules[slot].action = ACTIONS.index(action)
        return rules[slot]

    def tally(self, method, attribute, target=None):
        """A rule that lets all pass, and whose `matches` counts the managers' requests."""
        return self.fault("drop", method, attribute, target, skip=1 << 30)

    def set_disk_error(self, error, folder=None):
        """OpenSM's writes below `folder`, the state folder by default, fail; 0 ends that."""
        self.settings.disk_error = 0
        self.settings.disk_folder = bytes((folder or self._lab.state).resolve())
        self.settings.disk_error = error

    @contextlib.contextmanager
    def disk_error(self, error=errno.ENOSPC, folder=None):
        self.set_disk_error(error, folder)
        try:
            yield
        finally:
            self.settings.disk_error = 0

    def clear(self):
        """Ends every fault."""
        self.settings.disk_error = 0
        for rule in self.settings.rules:
            rule.clear()
