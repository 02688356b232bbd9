"""Carries the steps out on managers that share a real etcd."""

import contextlib
import shutil

from harness.etcd import Etcd

from ..campaign import Campaign
from ..managers import leaf_under, until
from .head import HeadReader
from .managers import Team
from .operator import StoreOperator
from .steps import StoreSteps


class StoreCampaign(Campaign):
    """Every third seed has two managers, and the others three."""

    STEPS = StoreSteps

    def _make_managers(self):
        # Standbys read the fabric too, and all share two cores with etcd.
        self.lab.plugin_options["verify_interval"] = "300ms"
        return Team(self.lab, 3 if self.seed % 3 else 2, self._watch)

    def _make_operator(self):
        return StoreOperator(self)

    def _set_up(self, cleanup):
        self.etcd = cleanup.enter_context(Etcd(self.lab.root / "etcd"))
        self.head = cleanup.enter_context(contextlib.closing(HeadReader(self.etcd)))
        self._sleeper = None  # a master that is paused
        for manager in self.managers.all:
            manager.route = self.etcd.route()
            manager.plugin_options.update(manager.route.options)
        super()._set_up(cleanup)
        self.start_standby(self.steps.policy)
        self.operator.await_agreement()

    @property
    def in_trouble(self):
        """Whether a request may have to wait for a fault to end."""
        return (self.managers.two_masters or len(self.etcd.able()) < len(self.etcd.members)
                or any(manager.route.is_cut for manager in self.managers.awake)
                or not self.operator.is_served())

    def _verify_log(self, manager):
        """The store's checkpoints show what a restore has cut off, so those logs are given too."""
        earlier = sorted(self.lab.root.glob(f"{manager.name}-before-*"))
        manager.ibtenant("audit", "verify", *(f"--also={folder}" for folder in earlier))

    # Steps: the operator's

    def isolate(self, host):
        self._request(self.operator.isolate, host)

    def release(self, host):
        self._request(self.operator.release, host)

    # Steps: the store

    def _mend_members(self):
        self.etcd.part()
        for member in self.etcd.members:
            if member.paused:
                member.resume()
            elif not member.process:
                member.start()

    def fail_member(self, how, which):
        if len(self.etcd.able()) == len(self.etcd.members):
            member = self.etcd.leader() if which == "leader" else self.etcd.members[which]
            self.etcd.part(member) if how == "part" else getattr(member, how)()
            self.counts[f"etcd members: {how}"] += 1

    def fail_store(self, how):
        self._mend_members()
        if how == "part":
            self.etcd.part(*self.etcd.members)
        elif how == "kill two":
            for member in self.etcd.members[1:]:
                member.kill()
        else:
            getattr(self.etcd, how)()

    def cut_route(self, role, how):
        (self.master if role == "master" else self.other).route.cut(refuse=how == "refuse")

    def mend_store(self):
        def is_back(manager):
            status = self.operator.status(manager)
            return not status or all(alarm["kind"] != "store_unavailable"
                                     for alarm in status["alarms"])
        if len(self.etcd.able()) < len(self.etcd.members):
            self._mend_members()
            self.etcd.wait_until_serving()
        for manager in self.managers.all:
            manager.route.mend()
        for manager in self.managers.awake:
            assert until(lambda: is_back(manager)), f"{manager.name} does not find the store again"

    # Steps: managers

    def start_standby(self, policy):
        """All that are not running. Their files go stale, as nobody copies later edits."""
        for manager in self.managers.all:
            if not manager.pid:
                self.mend()
                self.operator.write(policy, manager)
                self.managers.start(manager, "standby")

    def stop_standby(self):
        self.managers.await_sweep(self.master)
        for manager in self.managers.standbys:
            self._kill(manager)

    def _take_over(self, successor=None, beside=False):
        self.counts["takeovers"] += 1
        self.managers.promote(successor or self.managers.standbys[0], beside)
        self.managers.await_roles()

    def _come_back(self):
        self._timers_stalled = False
        if self.managers.standbys:
            self._take_over()
        else:
            self.counts["restarts"] += 1
            self.managers.start(self.master, "master")

    def restore(self, policy, from_backup):
        self.mend()
        self._kill(self.master)
        self.edit(policy)
        shutil.copytree(self.master.state,
                        self.lab.root / f"{self.master.name}-before-{len(self.history)}",
                        ignore=shutil.ignore_patterns("lab", "control.sock", ".*"))
        self.operator.restore(self.master, from_backup)
        self._come_back()

    def power_cut(self, first):
        for manager in [*self.managers.standbys, self.master]:
            self._kill(manager)
        self.etcd.kill()
        self.mend_store()
        self.managers.master = self.managers.all[first % len(self.managers.all)]
        self._come_back()

    def turn(self):
        if self.managers.two_masters:
            self.managers.turn()

    def pause(self):
        self._sleeper = self.master
        self.managers.paused.add(self.master)
        super().pause()

    def resume(self, turn):
        self.mend()
        self._elect(*(self._sleeper, self.master)[::1 if turn else -1])

    def pause_standby(self):
        self.managers.pause_standby()

    def wake_standby(self):
        self.managers.wake_standby()
        self.managers.await_roles()

    def _elect(self, winner, loser):
        if not self.managers.elect(winner, loser):
            self.counts["handovers that stalled"] += 1
            self._kill(loser)
        self.managers.await_roles()
        self.sweep()

    def cut(self, then_sweep):
        self._set_uplinks("Unlink")
        self.judge.apart = True
        self.review.lose_sight(self.master)
        beyond = [manager for manager in self.managers.standbys
                  if leaf_under(manager) != leaf_under(self.master)]
        if beyond or then_sweep:
            self.sweep()
        if beyond:
            self._take_over(beyond[0], beside=True)
            self.review.lose_sight(self.master, as_newcomer=True)

    def join(self, turn):
        """Only one master could grant, so no keys meet now that should not."""
        self.mend()
        self.observer.follow()
        self.review.regain_sight()
        self.judge.apart = False
        self._set_uplinks("ReLink")
        if self.managers.two_masters:
            self._elect(*self.managers.masters[::-1 if turn else 1])
        else:
            self.sweep()

    def start_rival(self, policy):
        self.stop_standby()
        self.operator.write(policy, self.other)
        self.managers.start(self.other, "master", own_sm_key=True)
        self.sweep()

    def stop_rival(self):
        self.mend()
        self._kill(self.other)
        self.sweep()

    def _recover(self, patient):
        self.mend_store()
        super()._recover(patient)

    def settle(self, policy, lease_names, patient):
        self.mend()
        self.mend_store()
        self.start_standby(policy)
        self.operator.await_agreement()
        super().settle(policy, lease_names, patient)
