"""`check` and `render` at 65,536 ports and 4,096 tenants, against a tenth of that."""

import os
import random
import subprocess

from harness import IBTENANT, section, tenant, write_files
from harness.bench import Figure, main

RAILS = 8
LEAF_PORTS = 32
RUNS = 5


def policy(ports):
    """Hosts of 8 pinned ports, two to a tenant, with GUIDs as unordered as real cards' are."""
    rng = random.Random(1)
    guids = iter(rng.sample(range(1 << 40), ports))
    hosts = [f"gpu{number:05}" for number in range(ports // RAILS)]
    leaves = -(-len(hosts) // LEAF_PORTS) * RAILS
    lines = [f'switch "leaf{n}" {{ guid = {0x2c90200000001 + n:#018x} }}' for n in range(leaves)]
    for number, host in enumerate(hosts):
        lines.append(f'host "{host}" {{')
        lines += [f'    port "mlx5_{rail}" {{ guid = {0x946dae << 40 | next(guids):#018x}  at = '
                  f'"leaf{number // LEAF_PORTS * RAILS + rail}/{number % LEAF_PORTS + 1}" }}'
                  for rail in range(RAILS)]
        lines.append("}")
    files = {"inventory.conf": "\n".join(lines) + "\n",
             "fabric.conf": section("management", hosts=["0x1"])
             + section("service", "storage", pkey=0x6000, hosts=["0x2", "0x3"])}
    count = len(hosts) // 2
    for n in range(count):
        (name, text), = tenant(f"t{n}", n + 1, hosts[n::count], uses=["storage"]).items()
        files[name] = (text + section("must", f"m{n}", from_=[f"t{n}"], to=["storage"])
                       + section("never", f"n{n}", from_=[f"t{n}"], to=[f"t{(n + 1) % count}"]))
    return files


def cost(folder, *words):
    """The least CPU time in seconds of some runs, and the peak memory in MiB."""
    usages = []
    for _ in range(RUNS):
        with subprocess.Popen([IBTENANT, "--policy", folder, "--state", folder / "none", *words],
                              stdout=subprocess.DEVNULL) as process:
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = status
        assert status == 0, words
        usages.append(usage)
    return min(u.ru_utime + u.ru_stime for u in usages), max(u.ru_maxrss for u in usages) / 1024


def measure(bench):
    ports = bench.size(65536, 2560)
    write_files(bench.folder / "full", policy(ports))
    write_files(bench.folder / "tenth", policy(ports // 10))
    for words in ["check"], ["render", "--out", bench.folder / "out"]:
        seconds, memory = cost(bench.folder / "full", *words)
        small, _ = cost(bench.folder / "tenth", *words)
        name = f"{words[0]}, {ports:,} ports"
        yield Figure(f"{name}: CPU time", seconds, unit="s", limit=1)
        yield Figure(f"{name}: against a tenth", seconds, small, "s", at_most=13)
        yield Figure(f"{name}: peak memory", memory, unit="MiB", limit=256)


if __name__ == "__main__":
    main(measure)
