"""One OpenSM of a lab, with its policy and state folders."""

import json
import os
import re
import signal
import socket
import time
from pathlib import Path

from . import build
from .command import write_files

# OpenSM leaks by itself, so only these frames make a leak ours. A stack ends at the first library
# without frame pointers, so those that only the plugin uses count too.
OUR_FRAME = re.compile(r"libosmtenant|libjansson|libconfuse|libcrypto|"
                       r"[ /](plugin|policy|lib)/[\w/]+\.c:\d+")


def wait_for(condition, what=None, timeout=30):
    """Calls `condition` until it returns something true, and returns that."""
    __tracebackhide__ = True
    start = time.monotonic()
    while not (result := condition()):
        waited = time.monotonic() - start
        assert waited < timeout, f"waited {timeout} s for {what or 'a condition'}"
        time.sleep(min(0.01 + waited / 5, 0.25))
    return result


def option_words(opensm_options, plugin_options, plugin):
    words = [] if plugin else ["--no-plugin"]
    for key, value in opensm_options.items():
        value = str(value).upper() if isinstance(value, bool) else value
        words += ["--opensm-option", f"{key} {value}"]
    for key, value in plugin_options.items():
        words += ["--plugin-option", f"{key}={value}"]
    return words


class Manager:
    def __init__(self, lab, name, policy, state, port, opensm_options, plugin_options, plugin):
        self.lab, self.name, self.policy, self.state, self.port = lab, name, policy, state, port
        self.opensm_options = dict(opensm_options or {})
        self.plugin_options = dict(plugin_options or {})
        self.plugin = plugin
        self.pid = None
        self.folder = lab.root / "state" / "lab" / "sm" / name

    def start(self, opensm_options=None, plugin_options=None, plugin=None, wait=True, exit=(0, 1)):
        """Options that are given replace the earlier ones of their kind."""
        if opensm_options is not None:
            self.opensm_options = opensm_options
        if plugin_options is not None:
            self.plugin_options = plugin_options
        if plugin is not None:
            self.plugin = plugin
        result = self.lab.command(
            "sm", "start", self.name, "--json", "--reset", "--sm-policy", self.policy,
            "--sm-state", self.state, "--timeout", self.lab.timeout,
            *(["--sm-port", self.port] if self.port else []), *([] if wait else ["--no-wait"]),
            *option_words(self.opensm_options, self.plugin_options, self.plugin), exit=None)
        self.find_pid()
        assert result.returncode in (exit if isinstance(exit, tuple) else (exit,)), str(result)
        return result

    def find_pid(self):
        record = json.loads((self.folder.parents[1] / "lab.json").read_text())
        self.pid = next((m["pid"] or None for m in record["managers"] if m["name"] == self.name),
                        None)

    def _reap(self):
        """The test's process adopts the lab's, so it learns how they ended."""
        pid, self.pid = self.pid, None
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])

    def alive(self):
        flags = os.WEXITED | os.WNOHANG | os.WNOWAIT
        return bool(self.pid) and not os.waitid(os.P_PID, self.pid, flags)

    def stop(self):
        """It must have been running, and must end in good order."""
        was_alive = self.alive()
        self.lab.command("sm", "stop", self.name)
        code = self._reap()
        self.check_sanitizers()
        assert was_alive and code == 0, f"OpenSM ended with {code}:\n{self.log_tail()}"

    def kill(self):
        """kill -9. Also the way to acknowledge that the shim has killed it."""
        self.lab.command("sm", "stop", self.name, "--kill")
        code = self._reap()
        assert code == -signal.SIGKILL, f"OpenSM had ended with {code}:\n{self.log_tail()}"

    def wait_for_helper(self):
        """ibtenant-etcd outlives a killed OpenSM for a moment, and writes to the state folder."""
        def runs(process):
            try:
                words = (process / "cmdline").read_bytes().split(b"\0")
            except OSError:
                return False
            return words[0].endswith(b"ibtenant-etcd") and bytes(self.state) in words
        wait_for(lambda: not any(map(runs, Path("/proc").glob("[0-9]*"))), "the helper to end")

    def stop_after_failed_start(self):
        """Its first packet may come as it exits. ibsim's library then cancels a thread while
        AddressSanitizer holds a lock there, and the leak check waits for that lock for ever."""
        self.lab.command("sm", "stop", self.name, *["--kill"] * ("address" in build.sanitizers()))
        code = self._reap()
        assert code == 0 or "address" in build.sanitizers(), self.log_tail()

    def restart(self, **options):
        self.stop()
        return self.start(**options)

    def check_sanitizers(self):
        for path in self.lab.root.glob("sanitizer.*"):
            report = path.read_text(errors="replace")
            faults, _, leaks = report.partition("ERROR: LeakSanitizer")
            ours = [leak for leak in leaks.split("\n\n") if OUR_FRAME.search(leak)]
            assert not build.SANITIZER_REPORT.search(faults), faults
            assert not ours, "leaked:\n" + "\n\n".join(ours)
        output = self._read("output.log")
        assert not build.SANITIZER_REPORT.search(output), output[-8000:]

    def _read(self, name):
        path = self.folder / name
        return path.read_text(errors="replace") if path.exists() else ""

    def log(self):
        """OpenSM's log, over all of this manager's runs."""
        return self._read("opensm.log")

    def log_tail(self):
        lines = [line for line in self.log().splitlines()
                 if line and line[0] != "*" and " 0x04 -> " not in line]
        return "\n".join(lines[-30:] + self._read("output.log").splitlines()[-10:])

    def signal(self, number=signal.SIGHUP):
        os.kill(self.pid, number)
        if number == signal.SIGSTOP:
            # Its threads run on until each has taken the signal.
            os.waitid(os.P_PID, self.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)

    def sweep(self, exit=(0, 1)):
        """SIGHUP, and waits until a heavy sweep that began afterwards has ended."""
        return self.lab.command("sweep", self.name, "--timeout", self.lab.timeout, exit=exit)

    def write(self, files):
        """Changes policy files: {name: text, bytes, or None to delete}."""
        write_files(self.policy, files)

    def ibtenant(self, *args, host=None, **options):
        """Runs ibtenant on the simulated fabric, with this manager's folders."""
        __tracebackhide__ = True
        return self.lab.exec(build.IBTENANT, *args, host=host, manager=self.name, **options)

    def apply(self, files=None, *args, **options):
        """write(files), then the result of `apply --json`."""
        __tracebackhide__ = True
        self.write(files or {})
        return self.ibtenant("apply", "--json", *args, **options)

    def connect(self):
        """A raw connection to the control socket."""
        folder = os.open(self.state, os.O_PATH)
        connection = socket.socket(socket.AF_UNIX)
        try:
            connection.settimeout(self.lab.timeout)
            connection.connect(f"/proc/self/fd/{folder}/control.sock")
        except OSError:
            connection.close()
            raise
        finally:
            os.close(folder)
        return connection

    def request(self, command, patience=None, **members):
        """The plugin's whole reply to one request. TimeoutError after `patience` seconds."""
        with self.connect() as connection:
            connection.settimeout(patience or self.lab.timeout)
            connection.sendall(json.dumps({"v": 1, "command": command, **members}).encode() + b"\n")
            return json.loads(connection.makefile().readline())

    def status(self):
        return self.request("status")["result"]

    def alarms(self, kind=None):
        """The open alarms and warnings, or those of one kind."""
        return [alarm for alarm in self.status()["alarms"] if kind in (None, alarm["kind"])]

    def records(self, type=None, **members):
        """The audit records of that type whose members have these values."""
        wanted = {"type": type, **members} if type else members
        records = [json.loads(line) for path in sorted(self.state.glob("audit/*.jsonl"))
                   for line in path.read_bytes().split(b"\n")[:-1]]
        return [record for record in records
                if all(record.get(key) == value for key, value in wanted.items())]
