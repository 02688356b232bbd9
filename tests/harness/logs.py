"""Audit logs that the product's writer makes with no fabric, and feeds that follow logs."""

import json
import signal
import subprocess

from .build import BUILD, IBTENANT, SANITIZER_REPORT, clean_environment
from .command import run
from .manager import wait_for

HOSTS, TENANTS = 12, 3


def write_log(state, records=500):
    """Makes a log, or writes on in one. Returns the moves, as [time, host, tenant]."""
    output = run(BUILD / "tests/tools/busy_site", state, records, HOSTS, TENANTS, 60000).stdout
    return [line.split() for line in output.splitlines()]


def files(state):
    return sorted(state.glob("audit/*.jsonl"))


def lines(state):
    return [line for path in files(state) for line in path.read_bytes().splitlines()]


def checkpoints(state):
    return [line for line in lines(state) if b'"type":"checkpoint"' in line]


def change(path, edit):
    rows = path.read_bytes().splitlines(keepends=True)
    edit(rows)
    path.write_bytes(b"".join(rows))


def cut_back(state, checkpoint):
    """Leaves the folder as it was when that line was its latest checkpoint."""
    seq = json.loads(checkpoint)["seq"]
    for path in files(state):
        kept = path.read_bytes().splitlines(keepends=True)[:max(0, seq + 1 - int(path.stem))]
        path.write_bytes(b"".join(kept)) if kept else path.unlink()
    (state / "audit.checkpoint").write_bytes(checkpoint + b"\n")


class Follower:
    """`audit show --follow --json` with a cursor, appending to a file. Use it with `with`."""

    def __init__(self, state, folder, *args):
        self.out, self.cursor = folder / "feed.jsonl", folder / "cursor"
        with self.out.open("ab") as out:
            self.process = subprocess.Popen(
                [IBTENANT, "--state", state, "audit", "show", "--follow", "--json", "--cursor",
                 self.cursor, *args], stdout=out, stderr=subprocess.PIPE, text=True,
                env=clean_environment())

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.communicate()

    def records(self):
        return [json.loads(line) for line in self.out.read_bytes().split(b"\n")[:-1]]

    def wait_for(self, state):
        """Until the log's latest checkpoint has come."""
        latest = json.loads((state / "audit.checkpoint").read_text())["sig"].encode()
        wait_for(lambda: latest in self.out.read_bytes(), "the feed to catch up")

    def end(self, number=signal.SIGTERM, exit=0):
        """Sends the signal, if any. Returns stderr."""
        if number:
            self.process.send_signal(number)
        errors = self.process.communicate(timeout=30)[1]
        assert self.process.returncode == exit and not SANITIZER_REPORT.search(errors), errors
        return errors
