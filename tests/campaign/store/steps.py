"""The usual steps, with isolation, and with faults of the store and of the ways to it."""

from ..model import HOSTS
from ..steps import EPISODES, WEIGHTS, Steps

# What goes on while the store or a manager is away.
REVOCATIONS = {"isolate": 20, "release": 8, "end_lease": 25, "lease": 30}


class StoreSteps(Steps):
    WEIGHTS = {**WEIGHTS, "isolate": 20, "release": 30, "start_standby": 12, "fail_member": 15,
               "mend_store": 20}
    EPISODES = {**EPISODES, "outage": 3, "master_cut_off": 4, "standby_cut_off": 3,
                "paused_standby": 2, "power_cut": 1}

    def __init__(self, seed, only=None):
        super().__init__(seed, only)
        self._isolated = []

    def _isolate(self):
        if len(self._isolated) > 1:
            return None
        self._isolated.append(self._random.choice(
            [host for host in HOSTS if host not in self._isolated]))
        return self._isolated[-1],

    def _release(self):
        return (self._isolated.pop(0),) if self._isolated else None

    def _fail_member(self):
        """One of three, which leaves a quorum."""
        return self._random.choice(["kill", "pause", "part"]), self._random.choice([0, 1, "leader"])

    def _meanwhile(self, **more):
        return super()._meanwhile(**{"isolate": 6, "release": 6, **more})

    def _reboot(self):
        """A host that boots shows what its master would grant."""
        cards = self._plugged(self._tenant_host())
        yield "power", cards, False
        yield "power", cards, True

    def _alone_at_times(self):
        """So that a manager with an old state comes back as the master, too."""
        return [("stop_standby",)] * self._chance(0.5)

    def _restored_state(self):
        yield from self._alone_at_times()
        yield from super()._restored_state()

    def _lost_state(self):
        yield from self._alone_at_times()
        yield from super()._lost_state()

    def _cut_route(self, role):
        return "cut_route", role, self._random.choice(["refuse", "refuse", "hold"])

    def _outage(self):
        yield "fail_store", self._random.choice(["kill", "kill two", "pause", "part"])
        yield from self._meanwhile(**REVOCATIONS)
        if self._chance(0.4):
            yield "crash",
        yield from self._reboot()
        yield "mend_store",

    def _master_cut_off(self):
        """It has changes that the store lacks, and may lose its place before it is back."""
        yield "start_standby", self.policy
        yield self._cut_route("master")
        yield from self._meanwhile(**REVOCATIONS)
        fate = self._random.choice(["stays", "dies", "sleeps", "splits"])
        if fate != "stays":
            yield {"dies": ("crash",), "sleeps": ("pause",), "splits": ("cut", True)}[fate]
            yield self._move(self._tenant_host())
            yield from self._meanwhile(lease=40)
        yield from self._reboot()
        if fate == "stays" or self._chance(0.6):
            yield "mend_store",
        if fate != "stays":
            yield {"dies": ("start_standby", self.policy), "sleeps": ("resume", self._chance(0.5)),
                   "splits": ("join", self._chance(0.5))}[fate]
            yield from self._reboot()
            yield "mend_store",

    def _standby_cut_off(self):
        """It takes over with a policy that is out of date."""
        yield "start_standby", self.policy
        yield self._cut_route("standby")
        yield self._move(self._tenant_host())
        yield from self._meanwhile(lease=40)
        yield "crash",
        yield from self._reboot()
        yield from self._meanwhile(**REVOCATIONS)
        yield "mend_store",

    def _paused_standby(self):
        yield "start_standby", self.policy
        yield "pause_standby",
        yield from self._meanwhile(lease=40)
        yield "wake_standby",
        yield "crash",

    def _power_cut(self):
        """Any manager may be the first to come back."""
        yield "power_cut", self._random.randrange(6)
        yield from self._reboot()
