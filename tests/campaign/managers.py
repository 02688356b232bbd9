"""The lab's two OpenSM processes: starting, killing and pausing them, and who is master."""

import os
import re
import signal
import time
from collections import Counter
from pathlib import Path

from .model import FABRIC

PATIENCE = 30
HIGH, LOW = 10, 1
OPTIONS = {"sweep_interval": 1, "sminfo_polling_timeout": 300, "polling_retry_number": 2,
           "transaction_timeout": 100}
PARTITION_FILE = "partitions.conf"
# On ibsim a handover can stall, with or without the plugin.
HANDOVER_PATIENCE = 5


def until(condition, timeout=PATIENCE):
    """Like wait_for(), but quicker, and it returns what the condition last gave."""
    start = time.monotonic()
    while not (result := condition()) and (waited := time.monotonic() - start) < timeout:
        time.sleep(min(0.002 + waited / 8, 0.05))
    return result


def publish(path, text):
    """Replaces a file in one step."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(".draft")
    draft.write_text(text)
    os.replace(draft, path)


def leaf_under(manager):
    return FABRIC.select(manager.port)[0].links[1][0].name


class Sweeps:
    """Follows a manager's heavy sweeps and its role in OpenSM's own log."""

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

    def has_ended(self, number):
        return self.update().ended >= number or self.role == "standby" or not self._manager.alive()


class Managers:
    """`master` is the one that the operator talks to, also while `other` is master too."""

    def __init__(self, lab, stock, on_start):
        self.master = lab
        self.other = lab.standby(plugin=not stock, plugin_options=lab.plugin_options, start=False)
        self.all = self.master, self.other
        self.two_masters, self.counts = False, Counter()
        self._stock, self._on_start = stock, on_start
        self._sweeps = {manager: Sweeps(manager) for manager in self.all}
        self._sm_keys = dict.fromkeys(self.all, 1)

    @property
    def masters(self):
        return self.all if self.two_masters else (self.master,)

    def turn(self):
        self.master, self.other = self.other, self.master

    def role(self, manager):
        return manager.pid and self._sweeps[manager].update().role

    def _await_role(self, manager, role):
        assert until(lambda: self.role(manager) == role), f"{manager.name} did not become {role}"

    def _priority_as(self, manager, role):
        return HIGH if role == "master" else LOW

    def start(self, manager, role, own_sm_key=False):
        """A manager with an sm_key of its own ignores the master, and becomes one too."""
        self._sm_keys[manager] = self._sm_keys[self.master] + own_sm_key
        options = {**OPTIONS, "sm_priority": self._priority_as(manager, role),
                   "sm_key": self._sm_keys[manager]}
        if self._stock:
            options["partition_config_file"] = manager.policy / PARTITION_FILE
        manager.start(opensm_options=options, wait=False)
        self._on_start(manager)
        self._await_role(manager, role)
        self.await_sweep(manager)

    def kill(self, manager):
        manager.kill()
        self._sweeps[manager].update().role = None

    def _set_priority(self, manager, priority):
        """OpenSM reads it at its next heavy sweep."""
        config = manager.folder / "opensm.conf"
        publish(config, re.sub(r"(?m)^sm_priority .*", f"sm_priority {priority}",
                               config.read_text()))

    def await_takeover(self):
        """The standby becomes `master`, with a priority that no later standby can match."""
        self.turn()
        self._await_role(self.master, "master")
        self._set_priority(self.master, HIGH)
        self.sweep()

    def await_sweep(self, manager):
        """Until the sweep under way has ended."""
        last = self._sweeps[manager].update().begun
        until(lambda: self._sweeps[manager].has_ended(last))

    def sweep(self, manager=None):
        """OpenSM sweeps on SIGCONT as on SIGHUP, but only SIGHUP asks for the files."""
        manager = manager or self.master
        sweeps = self._sweeps[manager]
        last = sweeps.update().begun + 1

        def swept():
            if sweeps.update().begun < last:
                manager.signal(signal.SIGCONT)
            return until(lambda: sweeps.has_ended(last), timeout=1)
        assert until(swept), f"{manager.name} no longer sweeps"

    def hang_up(self, count):
        """Returns after a sweep that began when the last SIGHUP had been delivered."""
        status = Path(f"/proc/{self.master.pid}/status")
        for _ in range(count):
            self.master.signal(signal.SIGHUP)
            time.sleep(0.001)
        until(lambda: not int(re.search(r"ShdPnd:\s*(\w+)", status.read_text())[1], 16) & 1)
        self.sweep()

    def pause(self):
        self.await_sweep(self.master)
        self.master.signal(signal.SIGSTOP)
        os.waitid(os.P_PID, self.master.pid, os.WSTOPPED)

    def favour(self, manager):
        """Makes it the winner of the election to come."""
        if manager is not self.master:
            self.turn()
        self._set_priority(self.master, HIGH)
        self._set_priority(self.other, LOW)

    def await_election(self):
        """Both are master and can see each other. Returns False if neither gives way."""
        def settled():
            for manager in self.all:
                manager.signal(signal.SIGCONT)
            return until(lambda: self.role(self.other) == "standby", timeout=0.5)
        self.two_masters = False
        return until(settled, HANDOVER_PATIENCE) and self.role(self.master) == "master"
