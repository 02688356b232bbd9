"""The plugin's side of the shared store and its helper, with no engine above them."""

import hashlib
import json
import os
import queue
import signal
import subprocess
import threading
import time
from pathlib import Path

from .build import BUILD, SANITIZER_REPORT, clean_environment

HELPER = BUILD / "ibtenant-etcd"
PATIENCE = 60


def digests(files):
    return {name: hashlib.sha256(text.encode()).hexdigest() for name, text in files.items()}


class Driver:
    """Runs tests/tools/store_driver. `seen` has every event that a wait has come to so far."""

    def __init__(self, state, options, helper=HELPER):
        state.mkdir(exist_ok=True)
        self.state, self.seen, self._events = state, [], queue.Queue()
        self._errors = state.with_suffix(".stderr")
        words = " ".join(f"osmtenant.{key}={value}"
                         for key, value in {"state": state, **options}.items())
        with open(self._errors, "w") as errors:
            self.process = subprocess.Popen(
                [BUILD / "tests/tools/store_driver", helper, words], env=clean_environment(),
                stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors, text=True)
        self._reader = threading.Thread(target=self._read)
        self._reader.start()

    def _read(self):
        with self.process.stdout as lines:
            for line in lines:
                self._events.put(json.loads(line))

    def stop(self):
        self.process.send_signal(signal.SIGCONT)
        self.process.stdin.close()
        assert self.process.wait(PATIENCE) in (0, -signal.SIGKILL), self._errors.read_text()
        self._reader.join()
        assert not SANITIZER_REPORT.search(self._errors.read_text()), self._errors.read_text()

    def children(self):
        pid = self.process.pid
        return [int(pid) for pid in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]

    def signal_helper(self, number):
        (pid,) = self.children()
        os.kill(pid, number)

    def do(self, what, **members):
        self.process.stdin.write(json.dumps({"do": what, **members}) + "\n")
        self.process.stdin.flush()

    def wait(self, *kinds, until=lambda event: True):
        __tracebackhide__ = True
        deadline = time.monotonic() + PATIENCE
        while True:
            try:
                event = self._events.get(timeout=max(0, deadline - time.monotonic()))
            except queue.Empty:
                raise AssertionError(f"no {kinds} after {self.seen[-5:]!s:.2000}") from None
            self.seen.append(event)
            if event["is"] in kinds and until(event):
                return event

    def head(self, generation):
        return self.wait("head", until=lambda head: head["generation"] == generation)

    def managers(self, **alive):
        """Until exactly these hosts are listed, and each is alive or not as given."""
        return self.wait("managers", until=lambda event: alive == {
            manager["host"]: manager["alive"] for manager in event["list"]})["list"]

    def announce(self, number, serves=False, **more):
        self.do("announce", manager={"guid": f"0x{number:016x}", "host": f"m{number}",
                                     "serves": serves, **more})

    def try_write(self, edits, **members):
        self.do("write", edits=edits, **members)
        return self.wait("written", "overtaken", "failed")

    def write(self, edits, **members):
        outcome = self.try_write(edits, **members)
        assert outcome["is"] == "written", outcome
        return outcome

    def is_waiting(self, ticket):
        self.do("is_waiting", ticket=ticket)
        return self.wait("waiting")["answer"]
