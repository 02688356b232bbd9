"""Two or three OpenSM processes, of which the campaign decides which is master."""

import signal

from ..managers import HANDOVER_PATIENCE, HIGH, LOW, PATIENCE, Managers, Sweeps, until


class Team(Managers):
    """`other` is the second master, or else the standby that would take over.

    No two standbys have the same priority, so that they do not both take over.
    """

    def __init__(self, lab, count, on_start):
        super().__init__(lab, False, on_start)
        if count == 3:
            third = lab.standby("mgmt3", name="third", plugin_options=lab.plugin_options,
                                start=False)
            self.all += third,
            self._sweeps[third] = Sweeps(third)
        self.paused, self._priorities = set(), {}

    @property
    def masters(self):
        return (self.master, self.other) if self.two_masters else (self.master,)

    @property
    def awake(self):
        return [manager for manager in self.all if manager.pid and manager not in self.paused]

    @property
    def standbys(self):
        """In the order in which they would take over."""
        return sorted((manager for manager in self.awake if manager not in self.masters),
                      key=self._priorities.get, reverse=True)

    def _choose_other(self):
        if not self.two_masters:
            self.other = next(manager for manager in [*self.standbys, *self.all]
                              if manager is not self.master)

    def _priority_as(self, manager, role):
        taken = {self._priorities[one] for one in self.all if one.pid and one is not manager}
        self._priorities[manager] = HIGH if role == "master" else min(
            {LOW, LOW + 1, LOW + 2} - taken)
        return self._priorities[manager]

    def _rank(self, manager, role):
        self._set_priority(manager, self._priority_as(manager, role))

    def start(self, manager, role, own_sm_key=False):
        super().start(manager, role, own_sm_key)
        if own_sm_key:
            self.other, self.two_masters = manager, True
        self._choose_other()

    def kill(self, manager):
        super().kill(manager)
        self.paused.discard(manager)
        if manager is self.other:
            self.two_masters = False
        if manager is not self.master:
            self._choose_other()

    def promote(self, successor, beside=False):
        """Waits until it has taken over, in place of the master or `beside` it."""
        self.master, self.other, self.two_masters = successor, self.master, beside
        self._choose_other()
        self._await_role(successor, "master")
        self._rank(successor, "master")
        self.sweep()

    def pause_standby(self):
        self.other.signal(signal.SIGSTOP)
        self.paused.add(self.other)
        self._choose_other()

    def wake_standby(self):
        self.paused.pop().signal(signal.SIGCONT)
        self._choose_other()

    def elect(self, winner, loser):
        """Of two masters that see each other. Returns False if the loser does not give way."""
        def settled():
            for manager in winner, loser:
                manager.signal(signal.SIGCONT)
            return until(lambda: self.role(loser) == "standby", timeout=0.5)
        self._rank(loser, "standby")
        self.master, self.two_masters = winner, False
        self.paused.discard(winner)
        self.paused.discard(loser)
        self._choose_other()
        return until(settled, HANDOVER_PATIENCE) and self.role(winner) == "master"

    def await_roles(self):
        """A standby may be looking for its master for a while."""
        def roles():
            return {manager.name: self.role(manager) for manager in self.awake}
        due = {manager.name: "master" if manager in self.masters else "standby"
               for manager in self.awake}
        assert until(lambda: roles() == due, PATIENCE), f"the roles are {roles()}, and not {due}"
