"""The audit log of a running subnet manager, against what the devices held at the time."""

import errno
import itertools
import random
import shutil

import pytest

from harness import tenant, wait_for
from harness.reports import now

HOSTS = ["a1", "a2", "b1", "b2", "spare"]
PKEYS = {"acme": 0x10, "bank": 0x20}


class Operator:
    """Changes a lab at random. a1 and b1 stay, so that neither tenant is ever empty."""

    def __init__(self, lab, seed):
        self.lab, self.random = lab, random.Random(seed)
        self.owner = {"a1": "acme", "a2": "acme", "b1": "bank", "b2": "bank", "spare": None}
        self.unplugged = None

    def files(self):
        self.owner[self.random.choice(["a2", "b2", "spare"])] = self.random.choice([*PKEYS, None])
        files = {}
        for name, pkey in PKEYS.items():
            hosts = [host for host in HOSTS if self.owner[host] == name]
            uses = {"uses": ["storage"]} if self.random.random() < 0.6 else {}
            files.update(tenant(name, pkey, hosts, **uses))
        return files

    def apply(self):
        self.lab.apply(self.files())

    def edit_and_sweep(self):
        self.lab.write(self.files())
        self.lab.sweep()

    def bad_edit(self):
        self.lab.apply({"broken.conf": 'tenant "x" {'}, exit=1)
        self.lab.write({"broken.conf": None})

    def apply_and_roll_back(self):
        self.apply()
        self.lab.ibtenant("rollback", exit=(0, 1))

    def move_a_cable(self):
        if self.unplugged:
            self.lab.relink(self.unplugged)
            self.unplugged = None
        else:
            self.unplugged = self.random.choice(HOSTS)
            self.lab.unlink(self.unplugged)
        self.lab.sweep()

    def restart(self):
        self.lab.restart()

    def crash(self):
        # What follows a run's last record is not known, and the last moment is to be.
        moment = now()
        self.lab.ibtenant("audit", "rotate-key")
        assert self.lab.records()[-1]["time"] > moment
        self.lab.kill()
        self.lab.start()

    def steps(self):
        steps = [self.apply] * 3 + [self.move_a_cable] * 2 + [
            self.edit_and_sweep, self.bad_edit, self.apply_and_roll_back, self.restart, self.crash]
        self.random.shuffle(steps)
        return steps


@pytest.mark.parametrize("seed", [1, 2])
def test_why_at_agrees_with_the_devices(make_lab, ibtenant, tmp_path, seed):
    lab = make_lab(plugin_options={"audit_rotate": 8000})
    operator, moments = Operator(lab, seed), []
    for step in operator.steps():
        step()
        moments.append((step.__name__, lab.tables(), now()))
    lab.stop()
    copy = shutil.copytree(lab.state, tmp_path / "copy",
                           ignore=shutil.ignore_patterns("lab", "*.sock", "audit.key"))
    ibtenant("--state", copy, "audit", "verify")
    answers = set()
    for name, tables, time in moments:
        for one, other in itertools.combinations(HOSTS + ["stor1"], 2):
            reach = one in tables and other in tables and tables.reach(one, other)
            result = ibtenant("--state", copy, "why", one, other, "--at", time, exit=(0, 1))
            assert (result.returncode == 0) == reach, f"after {name}: {result}"
            answers.add(reach)
    assert answers == {True, False}


def test_live_log_verifies_and_rotates_its_key(lab):
    old = lab.ibtenant("audit", "verify", "--json").json["key"]
    new = lab.ibtenant("audit", "rotate-key", "--json").json["key"]
    lab.apply(tenant("third", 0x30, ["spare"]), "--reason", "ticket 7")
    wait_for(lambda: not lab.ibtenant("audit", "verify", "--json").json["unsigned_records"],
             "a checkpoint after the change")
    assert lab.ibtenant("audit", "verify", "--json").json["key"] == new != old
    text = lab.ibtenant("audit", "show", "--tenant", "third", "--type", "decision").stdout
    assert text.count("ticket 7") == 2 and "spare:mlx5_1" in text
    assert lab.ibtenant("why", "a1", "a2", "--json", "--at", now()).json["seen"] is True


def test_gaps_are_said(lab, ibtenant):
    def warning(time):
        return ibtenant("--state", lab.state, "why", "a1", "a2", "--at", time,
                        exit=(0, 2)).stderr

    with lab.shim.disk_error(errno.ENOSPC):
        lab.apply(tenant("third", 0x30, ["spare"]), exit=(1, 2))
        unwritable = now()
        assert "not observed" in warning(unwritable)
    wait_for(lambda: lab.records("gap"), "the log to be written again")
    lab.kill()
    crashed = now()
    lab.start()
    running = now()
    lab.stop()
    assert "could not be written" in warning(unwritable)
    assert "was down" in warning(crashed)
    assert warning(running) == ""
    assert "was stopped" in warning(now())
    ibtenant("--state", lab.state, "audit", "verify")


def test_checkpoints_in_the_system_log_expose_a_cut(lab, ibtenant, tmp_path):
    lab.stop()
    shutil.copytree(lab.state, tmp_path / "earlier", ignore=shutil.ignore_patterns("lab", "*.sock"))
    lab.start()
    lab.apply(tenant("third", 0x30, ["spare"]))
    lab.stop()
    (tmp_path / "sent").write_text(lab.log())
    ibtenant("--state", lab.state, "audit", "verify", "--checkpoint", "sent")
    result = ibtenant("--state", "earlier", "audit", "verify", "--checkpoint", "sent", exit=1)
    assert "missing from the tail" in result.stdout
