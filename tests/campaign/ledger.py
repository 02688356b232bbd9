"""One manager's audit log, read only as far as it is known to be durable."""

import json
import zlib


class Ledger:
    def __init__(self, folder, policies, report):
        """`policies` finds the campaign's policy by its files."""
        self._folder, self._policies, self._report = folder, policies, report
        self._files = {}  # policy digest -> {name: text}
        self.records = 0
        self.on_lease = None  # is given the name and key of each new lease
        self.start_again()

    def start_again(self):
        """For a log that is new, or that the campaign has replaced with an older one."""
        self._read = {}  # file name -> (size, checksum)
        self.decided = {}  # port GUID -> the keys of its latest decision
        self.in_force = self.time = None
        for path in sorted(self._folder.glob("*.jsonl")):
            self.read_to(path.name, path.read_bytes().rfind(b"\n") + 1)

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
        self.time = record["time"]
        if record["type"] == "decision":
            self.decided[int(record["guid"], 16)] = {int(key, 16) for key in record["after"]}
        elif record["type"] == "policy_accepted":
            self._take_policy(record)
        elif record["type"] == "snapshot" and record["policy"]:
            self._take_policy(record["policy"])
        elif record["type"] == "lease" and record["action"] == "add" and self.on_lease:
            self.on_lease(record["name"], int(record["pkey"], 16))
        elif record["type"] == "damage":
            self._report("log", f"the writer found damage: {record['message']}")

    def _take_policy(self, bundle):
        """Files that start with @ are the manager's own, such as its leases."""
        files = {**self._files.get(bundle.get("base"), {}),
                 **{file["name"]: file["text"] for file in bundle["files"]}}
        self._files[bundle["digest"]] = {
            name: text for name, text in files.items()
            if name[0] != "@" and name not in (bundle.get("removed") or [])}
        self.in_force = self.policy(bundle["digest"])
        if not self.in_force:
            self._report("in force unasked", "a half-copied folder is in force: "
                         + ", ".join(sorted(self._files[bundle["digest"]])))
        elif self.in_force.flaw:
            self._report("bad edit accepted", f"{self.in_force} is in force")

    def policy(self, digest):
        """None until its record is durable."""
        return digest in self._files and self._policies.get(frozenset(self._files[digest].items()))

    def check_nothing_lost(self):
        for name, (size, checksum) in self._read.items():
            if zlib.crc32((self._folder / name).read_bytes()[:size]) != checksum:
                self._report("log", f"records that were durable in {name} are gone or changed")
