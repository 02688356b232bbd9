"""Made-up quarters of examples/gpu-cloud, which tools/scripted_site turns into audit logs."""

import datetime
import json
import random
import re

from .build import BUILD, ROOT
from .command import run
from .topology import tenant

CLOUD = ROOT / "examples/gpu-cloud"
PERIOD = ("--from", "2025-01-01", "--to", "2025-03-31")
DAYS = 90


def step(day, action, **members):
    """`day` counts from the start of the period, and may have a fraction."""
    time = datetime.datetime(2025, 1, 1) + datetime.timedelta(days=day)
    return {"time": time.isoformat(timespec="microseconds") + "Z", "do": action, **members}


def apply(day, files, who, reason):
    return step(day, "apply", files=files, sudo_user=who, reason=reason)


def source(name):
    return (CLOUD / "policy" / name).read_text()


def edited(name, old, new):
    assert old in source(name)
    return {name: source(name).replace(old, new)}


def restart(day, seconds, crash=False):
    return [step(day, "stop", crash=crash), step(day + seconds / 86400, "start")]


def leases(count):
    """Jobs that follow each other on the two spare hosts."""
    dice, slot, steps = random.Random(1), DAYS / count, []
    for number in range(count):
        job = {"name": f"job-{48200 + number}", "hosts": "gpu[015-016]", "sudo_user": "slurm",
               "user": dice.choice(["amara", "chen", "dmitri", "ines"])}
        steps += [step((number + part) * slot, "lease", **job)
                  for part in (0.1, dice.uniform(0.2, 0.9))]
    return steps


def routine():
    """A well-run quarter: hosts change hands, a customer comes, and OpenSM is restarted."""
    return [
        apply(13.41, {**edited("tenants.d/bank.conf", "007-010", "007-009"),
                      **edited("tenants.d/globex.conf", "011-012", "010-012")},
              "maria", "OPS-1412: globex takes a third host"),
        *restart(27.2513, 14),
        apply(44.63, edited("tenants.d/initech.conf", "013-014", "013"),
              "tom", "OPS-1530: initech gives a host back"),
        apply(51.38, tenant("hooli", 0x50, ["gpu014"], uses=["storage"]),
              "maria", "OPS-1577: new customer hooli"),
        *restart(69.2507, 11),
    ]


def guid(host):
    """Of its first card."""
    return re.search(rf'host "{host}".*?guid = (\w+)', source("inventory.conf"), re.S)[1]


def outcomes(day, **seen):
    """These hosts' first cards are read with these keys, in this order and 0.2 ms apart."""
    return step(day, "outcomes", ports=[
        {"guid": guid(host), "seen": [f"{key:#06x}" for key in keys]}
        for host, keys in seen.items()])


def breach(day=33.52, host="gpu001"):
    """Someone gives the host's first card the bank's key."""
    return [step(day, "drift", guid=guid(host), key=0x8020)]


def lapse(day=58.6):
    """The cardholder assertion is taken out, and acme gets the vault for three hours."""
    never = re.search("never .*\n", source("fabric.conf"))[0]
    acme = "tenants.d/acme.conf"
    return [apply(day, edited("fabric.conf", never, ""), "tom", "OPS-1601: unblock a migration"),
            apply(day + 0.01, edited(acme, '"storage"', '"storage", "vault"'), "tom",
                  "OPS-1601: copy the data"),
            apply(day + 0.135, {acme: source(acme), "fabric.conf": source("fabric.conf")}, "maria",
                  "OPS-1601: put things back")]


def write(state, steps, days=DAYS):
    return play(state, [step(-0.1, "start"), *sorted(steps, key=lambda one: one["time"]),
                        step(days + 0.1, "stop")])


def play(state, steps):
    run(BUILD / "tests/tools/scripted_site", state, CLOUD / "fabric.topo", CLOUD / "policy",
        "gpu-cloud (example)", input="".join(json.dumps(one) + "\n" for one in steps))
    return state
