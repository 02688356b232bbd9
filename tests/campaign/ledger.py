"""One manager's audit log, read only as far as it is known to be durable."""

import json
import zlib

from .model import Intent

POLICY_FILE = "policy.conf"


class Ledger:
    def __init__(self, folder, policies, report):
        """`policies` finds the campaign's policy by its text."""
        self._folder, self._policies, self._report = folder, policies, report
        self._read = {}  # file name -> (size, checksum)
        self.decided = {}  # port GUID -> the keys of its latest decision
        self.absent = set()  # the port GUIDs that the manager has lost sight of
        self.by_digest = {}
        self.in_force = self.previous = None
        self.accepted = Intent()  # what this manager may come back with after a restart
        self.records = 0

    def read_to(self, name, size):
        start, checksum = self._read.get(name, (0, 0))
        if size <= start:
            return
        with open(self._folder / name, "rb") as log:
            log.seek(start)
            data = log.read(size - start)
        self._read[name] = size, zlib.crc32(data, checksum)
        for line in data.splitlines():
            self.records += 1
            self._take(json.loads(line))

    def _take(self, record):
        if record["type"] == "decision":
            self.decided[int(record["guid"], 16)] = {int(key, 16) for key in record["after"]}
            self.absent.discard(int(record["guid"], 16))
        elif record["type"] == "port_left":
            self.absent.add(int(record["guid"], 16))
        elif record["type"] == "policy_accepted":
            self._take_change(record, self._identify(record))
        elif record["type"] == "snapshot" and record["policy"]:
            self._identify(record["policy"])
        elif record["type"] == "start":
            self.in_force = self.previous = None
        elif record["type"] == "damage":
            self._report("log", f"the writer found damage: {record['message']}")

    def _identify(self, bundle):
        policy = self.by_digest.get(bundle.get("base"))
        for file in bundle["files"]:
            if file["name"] == POLICY_FILE:
                policy = self._policies.get(file["text"])
        if not policy or policy.flaw or POLICY_FILE in (bundle.get("removed") or []):
            self._report("bad edit accepted", f"{policy} is in force as {bundle['digest']}")
            return None
        self.by_digest[bundle["digest"]] = policy
        self.accepted.policies.add(policy)
        return policy

    def _take_change(self, record, policy):
        if record["cause"] == "rollback" and self.previous not in (None, policy):
            self._report("wrong result", f"rolled back to {policy}, not to {self.previous}")
        if policy is not self.in_force:
            self.in_force, self.previous = policy, self.in_force

    def check_nothing_lost(self):
        for name, (size, checksum) in self._read.items():
            if zlib.crc32((self._folder / name).read_bytes()[:size]) != checksum:
                self._report("log", f"records that were durable in {name} are gone or changed")
