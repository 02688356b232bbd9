"""Makes the same changes through either subnet manager: OpenSM with the plugin, or stock."""

import itertools
import json
import os
import time
from dataclasses import replace

from .ledger import POLICY_FILE

MICROSECONDS = 1_000_000
PATIENCE = 30
PARTITION_FILE = "partitions.conf"


def until(condition, timeout=PATIENCE):
    """Like wait_for(), but quicker, and it returns what the condition last gave."""
    start = time.monotonic()
    while not (result := condition()) and (waited := time.monotonic() - start) < timeout:
        time.sleep(min(0.002 + waited / 8, 0.1))
    return result


def publish(path, text):
    """Replaces a file in one step. None removes it."""
    if text is None:
        path.unlink(missing_ok=True)
        return
    draft = path.parent.with_name("draft")
    draft.write_text(text)
    path.parent.mkdir(exist_ok=True)
    os.replace(draft, path)


class Sweeps:
    """Counts a manager's heavy sweeps in OpenSM's own log."""

    def __init__(self, manager):
        self._manager, self._offset = manager, 0
        self.begun = self.ended = 0
        self.role = None

    def update(self):
        with open(self._manager.folder / "opensm.log", "a+b") as log:
            log.seek(self._offset)
            text = log.read().rpartition(b"\n")[0]
        self._offset += len(text)
        for line in text.splitlines():
            if b"* INITIATING HEAVY SWEEP *" in line:
                self.ended, self.begun = self.begun, self.begun + 1
            elif b"* SUBNET UP " in line or b"-> Errors during initialization" in line:
                self.ended = self.begun
            elif b"0x80 -> Entering " in line:
                self.role = line.split()[-2].decode().lower()
        return self

    def wait(self):
        """Until the sweep under way has ended."""
        last = self.update().begun
        return until(lambda: self.update().ended >= last or not self._manager.alive())


class Operator:
    """apply(), roll_back() and add_lease() return whether the change was confirmed."""

    def __init__(self, campaign):
        self.campaign, self.on_disk = campaign, None

    @property
    def master(self):
        return self.campaign.master


class PluginOperator(Operator):
    pinned = True

    def __init__(self, campaign):
        super().__init__(campaign)
        self._last_result = None
        self._asked = {}  # each lease, by name
        self._promised = {}  # (manager, lease name) -> whether it must be there, or be gone

    def ask(self, command, **members):
        """The reply; None if the manager has died or, on a read-only disk, has no socket."""
        try:
            reply = self.master.request(command, **members)
        except (ConnectionError, FileNotFoundError, json.JSONDecodeError):
            return None
        if command not in ("status", "lease_list"):
            self._last_result = reply.get("result")
            self.campaign.note(command, reply)
        return reply

    def succeeds(self, command, **members):
        return (self.ask(command, **members) or {}).get("exit") == 0

    def status(self):
        return (self.ask("status") or {}).get("result")

    def write(self, policy, manager=None):
        self.on_disk, text = policy, policy.ibtenant_text()
        self.campaign.policies[text] = policy
        publish((manager or self.master).policy / POLICY_FILE, text)

    def apply(self, confirm_within=None):
        timer = {"confirm": int(confirm_within * MICROSECONDS)} if confirm_within else {}
        reply = self.ask("apply", **timer)
        if reply and self.on_disk.flaw and (reply["exit"] != 1 or not reply["diagnostics"]):
            self.campaign.report("bad edit accepted", f"{self.on_disk}: {reply}")
        return bool(reply) and reply["exit"] == 0

    def prepare_standby(self, manager):
        self.write(self.on_disk, manager)
        manager.request("apply")

    def confirm(self):
        self.ask("confirm")

    def roll_back(self):
        return self.succeeds("rollback")

    def let_lapse(self):
        def ended():
            status = self.status()
            return not status["confirm_by"] or any(
                alarm["kind"] == "rollback_failed" for alarm in status["alarms"])
        if not until(ended):
            self.campaign.report("wrong result", "a change that was not confirmed has stayed")

    def add_lease(self, lease, duration):
        self._asked[lease.name] = lease
        self.campaign.intend_lease(lease)
        added = self.succeeds("lease_add", name=lease.name, hosts=",".join(lease.hosts),
                              **({"uses": "storage"} if lease.storage else {}),
                              **({"duration": int(duration * MICROSECONDS)} if duration else {}))
        if added and not duration:
            self._promised[self.master, lease.name] = True
        return added

    def end_lease(self, name):
        self._promised.pop((self.master, name), None)
        if self.succeeds("lease_end", name=name):
            self._promised[self.master, name] = False

    def lease_names(self):
        return {lease["name"] for lease in self.ask("lease_list")["result"]["leases"]}

    def in_force(self, since_last_reply=False):
        """The policy and leases that the manager claims, or None if that has just changed."""
        before = self._last_result if since_last_reply else self.status()
        listed, after = self.ask("lease_list"), self.status()
        if not (before and listed and after) or before["generation"] != after["generation"]:
            return None
        leases = [replace(self._asked[lease["name"]], key=int(lease["pkey"], 16))
                  for lease in listed["result"]["leases"]]
        names = {lease.name for lease in leases}
        for (manager, name), there in self._promised.items():
            if manager is self.master and there != (name in names):
                self.campaign.report("wrong result", f"the lease {name} is "
                                     f"{'lost' if there else 'back'}")
        self.campaign.observer.follow()
        policy = self.campaign.ledgers[self.master].by_digest.get(after["digest"])
        return policy and (policy, leases)

    def frozen(self):
        return (until(self.status) or {}).get("frozen")

    def unconfirmed(self):
        status = self.status()
        return not status or status["ports"]["unconfirmed"]

    def await_read_back(self):
        """Until a whole pass of the drift check has run. Time would measure the machine's load."""
        seen = set()

        def passed():
            seen.add(self.status()["statistics"]["last_verified"])
            return len(seen) > 2
        until(passed, timeout=10)


class StockOperator(Operator):
    """Edits partitions.conf and sends SIGHUP, and keeps the earlier file for a rollback."""
    pinned = False

    def __init__(self, campaign):
        super().__init__(campaign)
        self._good = self._previous = None
        self._leases, self._keys = {}, itertools.cycle(range(0x7000, 0x7f00))

    def write(self, policy, manager=None):
        if not policy.flaw and policy is not self._good:
            self._previous, self._good = self._good, policy
        self.on_disk = policy
        for lease in self._leases.values():
            self.campaign.intend_lease(lease)
        publish((manager or self.master).policy / PARTITION_FILE,
                policy.opensm_text(self._leases.values()))

    def apply(self, confirm_within=None):
        self.campaign.sweep()
        return False

    def prepare_standby(self, manager):
        self.write(self.on_disk, manager)
        self.campaign.ledgers[manager].accepted.policies.add(self.on_disk)

    def confirm(self):
        pass

    def _is_leased(self, hosts):
        return any(host in lease.hosts for lease in self._leases.values() for host in hosts)

    def roll_back(self):
        if self._previous and not any(self._is_leased(t.hosts) for t in self._previous.tenants):
            self.campaign.edit(self._previous)
            self._previous = None
        return self.apply()

    let_lapse = roll_back

    def add_lease(self, lease, duration):
        if not any(host in t.hosts for t in self._good.tenants for host in lease.hosts):
            self._leases[lease.name] = replace(lease, key=next(self._keys))
        self.write(self.on_disk)
        return self.apply()

    def end_lease(self, name):
        self._leases.pop(name, None)
        self.write(self.on_disk)
        self.apply()

    def lease_names(self):
        return set(self._leases)

    def in_force(self):
        return self._good, list(self._leases.values())

    def frozen(self):
        return False

    def unconfirmed(self):
        return False

    def await_read_back(self):
        """It has none, so it gets a whole sweep instead."""
        self.campaign.sweep()
