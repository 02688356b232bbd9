"""Two or three subnet managers of one lab, which share a store."""

import contextlib
import re
import signal

from .etcd import Etcd
from .manager import wait_for
from .topology import two_leaves

SEATS = "mgmt1", "mgmt2", "mgmt3"
QUICK_POLLING = {"sminfo_polling_timeout": 500, "polling_retry_number": 2}


def three_seats():
    """two_leaves(), with mgmt3 on leaf1 for a third manager."""
    return two_leaves().add_host("mgmt3", "leaf1")


class Team:
    """`lab` has not started its manager. It runs on the first of `seats`, and others on the rest.

    Each manager has its own `route` to etcd, unless routes=False. All have the same priority, so
    the one with the lowest GUID takes over again when it comes back, unless by rejoin().
    """

    def __init__(self, lab, etcd, seats=SEATS[:2], routes=True):
        self.lab, self.etcd = lab, etcd
        lab.opensm_options = {**QUICK_POLLING, **lab.opensm_options}
        lab.port = seats[0]
        self.managers = [lab] + [
            lab.standby(seat, name=name, opensm_options=lab.opensm_options, plugin=lab.plugin,
                        plugin_options=lab.plugin_options, start=False)
            for seat, name in zip(seats[1:], ["standby", "third"])]
        for manager in self.managers if etcd else ():
            manager.route = etcd.route() if routes else None
            manager.plugin_options.update(manager.route.options if routes else etcd.options())

    def __iter__(self):
        return iter(self.managers)

    def start(self):
        for manager in self:
            manager.start()
        self.wait_until_agreed()
        return self

    def rejoin(self, manager, below):
        """Starts it as a standby of the master `below`, which gets a priority to outrank it."""
        config = below.folder / "opensm.conf"
        draft = config.with_suffix(".draft")
        draft.write_text(re.sub(r"(?m)^sm_priority .*\n", "", config.read_text())
                         + "sm_priority 1\n")
        draft.replace(config)
        # OpenSM reads the file at a heavy sweep. SIGHUP would ask for the policy files too.
        sweeps = below.log().count("* SUBNET UP ")
        below.signal(signal.SIGCONT)
        wait_for(lambda: below.log().count("* SUBNET UP ") > sweeps, "a sweep", self.lab.timeout)
        manager.start()

    def running(self):
        return [manager for manager in self if manager.pid]

    def master(self, among=None):
        """Waits until one of them is the only master, and is between sweeps."""
        def find():
            statuses = {manager: manager.status() for manager in among or self.running()}
            masters = [manager for manager in statuses if statuses[manager]["role"] != "standby"]
            if len(masters) == 1:
                status = statuses[masters[0]]
                if (status["role"], status["phase"]) == ("master", "idle") \
                        and status["statistics"]["sweeps"]:
                    return masters[0]
        return wait_for(find, "one master", self.lab.timeout)

    def wait_until_agreed(self, among=None):
        """Until there is one master, and the others have its generation. Returns the master."""
        master = self.master(among)
        wait_for(lambda: len({manager.status()["generation"]
                              for manager in among or self.running()}) == 1,
                 "the managers to have one generation")
        return master


@contextlib.contextmanager
def running(lab, seats, store=True):
    """A Team for a benchmark: its etcd has the default timeouts, and no relay is in the way."""
    with contextlib.ExitStack() as cleanup:
        etcd = store and cleanup.enter_context(Etcd(lab.root / "etcd", relayed=False, quick=False))
        cleanup.callback(lab.down)
        team = Team(lab.up(start=False), etcd, seats, routes=False)
        for manager in team:
            manager.start()
        yield team
