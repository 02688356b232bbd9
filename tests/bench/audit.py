"""Checking and questioning a year of a busy site, against sha256sum on the same files.

IBTENANT_BENCH_RECORDS sets the size. The default, 10 million records, takes about 6 GB in TMPDIR.
"""

import os
import subprocess
import time

from harness import BUILD, IBTENANT, run
from harness.bench import Figure, main

HOSTS, TENANTS = 512, 64
QUESTIONS = 9
MEMORY_LIMIT = 200


def timed(*words):
    """Seconds and peak MiB of a command, which must succeed."""
    start = time.perf_counter()
    result = subprocess.run(["/usr/bin/time", "-f", "%M", *words], stdout=subprocess.DEVNULL,
                            stderr=subprocess.PIPE, text=True)
    assert result.returncode == 0, result.stderr
    return time.perf_counter() - start, int(result.stderr.split()[-1]) / 1024


def measure(bench):
    records = int(os.environ.get("IBTENANT_BENCH_RECORDS", bench.size(10_000_000, 20_000)))
    state = bench.folder / "state"
    moves = run(BUILD / "tests/tools/busy_site", state, records, HOSTS, TENANTS, 0,
                timeout=3600).stdout.splitlines()
    os.sync()
    files = sorted(state.glob("audit/*.jsonl"))
    baseline = min(timed("sha256sum", *files)[0] for _ in range(2))
    seconds, memory = timed(IBTENANT, "--state", state, "audit", "verify")
    yield Figure(f"audit verify, {records:,} records", seconds, baseline, "s", at_most=3)
    yield Figure("audit verify, memory", memory, unit="MiB", limit=MEMORY_LIMIT)

    answers = []
    for index in range(1, QUESTIONS + 1):
        when, host, tenant = moves[len(moves) * index // QUESTIONS - 1].split()
        answers.append(timed(IBTENANT, "--state", state, "why", host, f"gpu{tenant[1:]}",
                             "--at", when))
    yield Figure(f"why --at, slowest of {QUESTIONS}", max(answers)[0], baseline, "s",
                 times_faster=20)
    yield Figure("why --at, memory", max(memory for _, memory in answers), unit="MiB",
                 limit=MEMORY_LIMIT)

    # The third quarter, so that there is log on both sides of it.
    start, end = (moves[len(moves) * part // 4].split()[0] for part in (2, 3))
    for name, words in ("report", ["report"]), ("reach", ["reach", "t1"]):
        seconds, memory = timed(IBTENANT, "--state", state, "audit", *words, "--from", start,
                                "--to", end)
        yield Figure(f"audit {name}, a quarter", seconds, baseline, "s", at_most=1)
        yield Figure(f"audit {name}, memory", memory, unit="MiB", limit=MEMORY_LIMIT)


if __name__ == "__main__":
    main(measure)
