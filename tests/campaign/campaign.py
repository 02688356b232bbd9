"""Carries the steps out on a lab, with the observer looking on."""

import contextlib
import errno
import os
import signal
import time
import traceback
from collections import Counter, defaultdict

from harness import BUILD, Lab
from harness.build import faketime_library

from .judge import Judge
from .ledger import Ledger
from .managers import Managers, publish, until
from .model import FABRIC, LEAVES, STRANGER
from .observer import Observer
from .operators import PluginOperator, StockOperator
from .review import Review
from .simulator import Simulator
from .steps import Steps

TAP = BUILD / "tests/tools/.libs/tap.so"
WALL_CLOCK_ONLY = {"FAKETIME_DONT_FAKE_MONOTONIC": 1, "FAKETIME_FORCE_MONOTONIC_FIX": 0,
                   "NO_FAKE_STAT": 1, "FAKETIME_CACHE_DURATION": 1}
# The plugin's longest pause before it tries a withheld link again is a minute.
UNAIDED_CONVERGENCE = 90
MAX_PACKET_FAULTS = 3


class Failure(AssertionError):
    pass


class Campaign:
    """With the plugin, the first finding ends the run. With stock OpenSM they are counted."""

    STEPS = Steps

    def __init__(self, folder, seed, stock=False, only=None):
        self.seed, self.stock, self.steps = seed, stock, self.STEPS(seed, only)
        self.history, self.counts, self.seconds = [], Counter(), Counter()
        self.findings = defaultdict(dict)  # kind -> {step number: the first message}
        self.policies = {}  # by their files
        self._clock, self._tap = folder / "clock/offset", folder / "tap"
        self.lab = Lab(
            folder, FABRIC, {}, sm_port="mgmt1", plugin=not stock,
            plugin_options={} if stock else {"reload": "apply" if seed % 2 else "sweep",
                                             "verify_interval": "100ms", "audit_rotate": 4 << 20},
            preloads=[TAP, faketime_library()],
            env={"IBTENANT_TAP": self._tap, "FAKETIME_TIMESTAMP_FILE": self._clock,
                 **WALL_CLOCK_ONLY})
        self.managers = self._make_managers()
        self.ledgers = {manager: Ledger(manager.state / "audit", self.policies, self.report)
                        for manager in self.managers.all}
        self.operator = self._make_operator()
        self.review = Review(self)
        self.is_cut, self.failing_disk = False, None
        self._packet_faults, self._trunk_cut = [], False
        self._clock_offset, self._timers_stalled = 0, False

    def _make_managers(self):
        return Managers(self.lab, self.stock, self._watch)

    def _make_operator(self):
        return (StockOperator if self.stock else PluginOperator)(self)

    @property
    def master(self):
        return self.managers.master

    @property
    def other(self):
        return self.managers.other

    def run(self, count):
        try:
            with contextlib.ExitStack() as cleanup:
                self._set_up(cleanup)
                for step in self.steps.draw(count):
                    self._take(step)
                self._check_logs()
        except Exception as error:
            raise Failure(self._story(error)) from error
        self.counts.update(self.observer.counts)
        self.counts["audit records"] = sum(ledger.records for ledger in self.ledgers.values())
        return self

    def _set_up(self, cleanup):
        self._tap.touch()
        self.step_clock(0)
        cleanup.callback(self.lab.down)
        cleanup.push(self._kill_managers)
        self.lab.up(start=False)
        clients = os.getpid(), self.lab.up_result.json["simulator_pid"]
        seats = {leaf: cleanup.enter_context(contextlib.closing(
            Simulator(self.lab, FABRIC.nodes[leaf].id, client)))
            for leaf, client in zip(LEAVES, clients)}
        self.observer = Observer(seats, cleanup.enter_context(open(self._tap, "rb", 0)),
                                 self.report)
        self.judge = self.observer.judge = Judge(self.observer.cards, not self.stock, self.report)
        self.observer.unlink(self.observer.cards[STRANGER])
        self.observer.read_devices(after_crash=True)
        self.edit(self.steps.policy)
        self.operator.ask_for_first_policy()
        self.managers.start(self.master, "master")

    def _watch(self, manager):
        self.observer.managers[manager.pid] = (FABRIC.select(manager.port)[0],
                                               None if self.stock else self.ledgers[manager])

    def _kill_managers(self, failure, *_):
        """A run that is cut short may leave one paused, which would not end in good order."""
        for manager in self.managers.all if failure else ():
            if manager.alive():
                manager.kill()

    def _take(self, step):
        kind, *arguments = step
        self.history.append(f"{len(self.history) + 1} {kind} {' '.join(map(str, arguments))}")
        began = time.monotonic()
        getattr(self, kind)(*arguments)
        for manager in self.managers.all:
            assert not manager.pid or manager.alive(), f"OpenSM has ended:\n{manager.log_tail()}"
        self.review.after_step()
        self.counts[f"step {kind}"] += 1
        self.seconds[kind] += time.monotonic() - began

    def note(self, command, reply):
        errors = [item["message"] for item in reply.get("diagnostics") or []
                  if item["severity"] == "error"]
        errors += [f"{port['name']}: {port['problem']}"
                   for port in (reply.get("result") or {}).get("unconfirmed", [])]
        self.counts[f"{command} exit {reply['exit']}"] += 1
        self.history[-1] += f"\n        {command}: exit {reply['exit']} {'; '.join(errors):.200}"

    def report(self, kind, message):
        self.findings[kind].setdefault(len(self.history), message)
        assert self.stock, f"{kind}: {message}"

    def _story(self, error):
        path = self.lab.root / "steps.txt"
        path.write_text("\n".join([*self.history, traceback.format_exc()]))
        return "\n".join([*self.history[-40:], f"seed {self.seed}, step {len(self.history)}: "
                          f"{error}", f"All steps are in {path}, beside the logs."])

    def _check_logs(self):
        for manager, ledger in self.ledgers.items():
            if ledger.time:
                self._verify_log(manager)
                ledger.check_nothing_lost()

    def _verify_log(self, manager):
        manager.ibtenant("audit", "verify")

    # Steps: the operator's

    def edit(self, policy):
        self.operator.write(policy)

    def _request(self, ask, *arguments):
        before = self.operator.claim()
        if confirmed := ask(*arguments):
            self.review.confirmed(before)
        return confirmed

    def apply(self, confirm_within=None):
        return self._request(self.operator.apply, confirm_within)

    def change(self, policy):
        self.edit(policy)
        self.apply()

    def stuck_change(self, policy, fault, unplugged):
        name = fault[3]
        self.lose_packets(*fault)
        if unplugged:
            self.unplug(name, True)
        self.change(policy)
        if unplugged:
            self.plug(name, True)

    def bad_edit(self, policy):
        self.change(policy)

    def trial(self, policy):
        self.edit(policy)
        self.apply(confirm_within=0.5)

    def confirm(self):
        self.operator.confirm()

    def lapse(self, policy):
        self.edit(policy)
        if self.apply(confirm_within=0.05) or self.stock:
            self.operator.let_lapse()

    def rollback(self):
        self._request(self.operator.roll_back)

    def lease(self, lease, duration):
        self._request(self.operator.add_lease, lease, duration)

    def end_lease(self, name):
        self._request(self.operator.end_lease, name)

    def sweep(self):
        self.managers.sweep()

    def reload(self, policy, signals):
        if policy:
            self.edit(policy)
        self.operator.reload(signals)

    def half_copy(self, policy, share, meanwhile):
        self.operator.write_half(policy, share)
        kind, *arguments = meanwhile
        if kind == "sighup":
            self.managers.hang_up(1)
        else:
            getattr(self, kind)(*arguments)
        self.observer.follow()
        self.edit(policy)

    # Steps: cables. OpenSM ignores a switch that sends many traps, so some end with a sweep.

    def _unplug(self, *names):
        """No hand is so quick that one sweep examines a link and activates its successor."""
        for name in names:
            self.observer.unlink(self.observer.cards[name])
        for manager in self.managers.masters:
            self.managers.await_sweep(manager)

    def unplug(self, name, then_sweep):
        self._unplug(name)
        if then_sweep:
            self.sweep()

    def plug(self, name, then_sweep, place=None):
        card = self.observer.cards[name]
        self.observer.link(card, self.observer.edges[place] if place else card.edge)
        if then_sweep:
            self.sweep()

    def flap(self, name, then_sweep):
        self.unplug(name, False)
        self.plug(name, then_sweep)

    def recable(self, moves, then_sweep):
        self._unplug(*moves)
        for name, place in moves.items():
            self.plug(name, False, place)
        if then_sweep:
            self.sweep()

    def swap_card(self, name, guid, then_sweep):
        self._unplug(name)
        self.observer.console(f'Guid "{FABRIC.nodes[name].id}" {guid - 1:#x}')
        self.observer.cards[name].guid = guid
        self.plug(name, then_sweep)

    def trunk(self, then_sweep):
        """Cuts or mends the cable by which the managers first reach the other leaf."""
        self.observer.console(f'{"ReLink" if self._trunk_cut else "Unlink"} '
                              f'"{FABRIC.nodes["spine1"].id}"[1]')
        self._trunk_cut = not self._trunk_cut
        if then_sweep:
            self.sweep()

    def power(self, cards, on):
        for name in cards:
            (self.plug if on else self.unplug)(name, False)
        self.sweep()

    def mispatch(self, policy, name):
        """A card is out for repair, a stranger is plugged into its port, and somebody enrolls."""
        self.change(policy)
        self._unplug(name)
        self.plug(STRANGER, True, self.observer.cards[name].edge.name)
        self.operator.enroll()
        self.operator.apply()
        self.observer.read_devices()
        self.change(policy)
        self._unplug(STRANGER)
        self.plug(name, True)

    def _set_uplinks(self, verb):
        self.observer.follow()
        leaf = FABRIC.nodes[LEAVES[1]]
        for number, (peer, _) in leaf.links.items():
            if peer.is_switch:
                self.observer.console(f'{verb} "{leaf.id}"[{number}]')
        self.is_cut = verb == "Unlink"

    def cut(self, then_sweep):
        """Parts the leaves, which both go on switching. A standby becomes a second master."""
        self._set_uplinks("Unlink")
        self.judge.apart = True
        self.review.lose_sight(self.master)
        if self.other.pid:
            self.sweep()
            self.managers.two_masters = True
            self._take_over()
            self.review.lose_sight(self.master, as_newcomer=True)
        elif then_sweep:
            self.sweep()

    def waive(self, host, cards):
        self.power(cards, on=False)
        self.operator.waive(host)

    def join(self, turn):
        """Keys that two masters gave out meet now. They must be apart after one read-back."""
        self.mend()
        since = {manager: ledger.time for manager, ledger in self.ledgers.items()}
        if not self.managers.two_masters:
            self.judge.apart = self.review.regain_sight()
            self._set_uplinks("ReLink")
            self.sweep()
            self.judge.apart = False
            return
        self.managers.favour(self.other if turn else self.master)
        self.observer.follow()
        self.judge.apart = False
        joined, self.judge.apart = self.judge.any_joined(), True
        self.operator.reunite()
        self._set_uplinks("ReLink")
        self._elect()
        self.operator.await_read_back()
        self.observer.follow()
        self.operator.reunited()
        self.review.regain_sight()
        self.judge.apart = False
        if joined:
            self.review.breach_on_record(self.master, since[self.master], "the leaves met")

    # Steps: faults

    def lose_packets(self, action, method, attribute, name, side, skip, count):
        if len(self._packet_faults) == MAX_PACKET_FAULTS:
            self._packet_faults.pop(0).clear()
        card = self.observer.cards.get(name)
        rule = self.lab.shim.fault(action, method, attribute, skip=skip, count=count,
                                   target=card.edge.name if side == "switch" else name)
        if side == "card":
            rule.node = card.guid - 1
        self._packet_faults.append(rule)

    def drift(self, name, side, index, keys):
        card = self.observer.cards[name]
        ends = {"card": [card], "switch": [card.edge], "both": [card, card.edge]}[side]
        for end in ends:
            self.observer.write_table(end, [0] * min(index, 32 * end.BLOCKS - len(keys)) + keys)
        self.review.drifted.update(ends)
        return ends

    def await_drift(self, name, *how):
        self._recover(patient=False)
        ends = self.drift(name, *how)
        self.operator.await_read_back()
        self.review.drift_is_gone(self.observer.cards[name], ends)

    def fail_disk(self, error):
        self.lab.shim.set_disk_error(getattr(errno, error), self.master.state)
        self.failing_disk = self.master
        self.operator.disk_fails()

    def step_clock(self, seconds):
        """OpenSM's own timers follow the wall clock, and stand still once it is set back."""
        if seconds < self._clock_offset:
            if self.other.pid:
                return
            self._timers_stalled = True
        self._clock_offset = seconds
        publish(self._clock, f"{seconds:+d}\n")
        self.counts["clock steps"] += bool(self.history)

    def mend(self):
        self.lab.shim.clear()
        self._packet_faults.clear()
        self.failing_disk = None

    # Steps: managers

    def start_standby(self, policy):
        """With these files. They go stale, as nobody copies later edits."""
        self.mend()
        self.operator.write(policy, self.other)
        if not self.other.pid:
            self.managers.start(self.other, "standby")
        self.operator.prepare_standby(self.other)

    def _kill(self, manager):
        pid = manager.pid
        self.managers.kill(manager)
        self.observer.forget_packets_of(pid)

    def stop_standby(self):
        if self.other.pid:
            self.managers.await_sweep(self.master)
            self._kill(self.other)

    def _lease_runs(self, lease):
        return all(card.active and card.keys == card.edge.keys == lease.keys
                   for card in self.observer.cards.values() if card.host in lease.hosts)

    def _master_changes(self):
        """A master cannot know that another has taken over beyond a cut."""
        self.observer.follow()
        self.judge.note_new_master()
        for manager in [self.other] if self.is_cut else self.managers.all:
            self.operator.replaced(manager)

    def _take_over(self):
        self.counts["takeovers"] += 1
        self._master_changes()
        self.managers.await_takeover()

    def _come_back(self):
        """The standby takes over if there is one; otherwise OpenSM is started again."""
        self._timers_stalled = False
        if self.other.pid:
            return self._take_over()
        self.counts["restarts"] += 1
        self.operator.restarted(self.master, self._lease_runs)
        self.managers.start(self.master, "master")
        if self.is_cut and self.operator.notes[self.master].unsaved is not None:
            self.review.lose_sight(self.master, as_newcomer=True)

    def crash(self):
        self._kill(self.master)
        self._come_back()

    def crash_in_change(self, policy, action, writes):
        with self.lab.shim.fault(action, "Set", "PKeyTable", skip=writes, count=1):
            self.edit(policy)
            self.operator.apply()
            self.counts["crashes between two writes"] += not self.master.alive()
        self.crash()

    def back_up(self):
        self.operator.back_up()

    def restore(self, policy, from_backup):
        """The state folder is replaced by its last backup, or lost."""
        self.mend()
        self._kill(self.master)
        self.edit(policy)
        self.operator.restore(self.master, from_backup)
        self.judge.note_new_master()
        self._come_back()

    def turn(self):
        """The operator goes over to the other master, and takes the files along."""
        self.operator.write(self.operator.on_disk, self.other)
        self.managers.turn()

    def pause(self):
        """SIGSTOP, until the standby has taken over. No write may be under way."""
        while self.managers.pause() or not self.observer.read_devices():
            self.master.signal(signal.SIGCONT)
        self._take_over()

    def resume(self, turn):
        self.mend()
        self.managers.favour(self.other if turn else self.master)
        self._elect()

    def _elect(self):
        self._master_changes()
        if not self.managers.await_election():
            self.counts["handovers that stalled"] += 1
            self._kill(self.other)
            until(lambda: self.managers.role(self.master) == "master")
        self.sweep()

    def start_rival(self, policy):
        """With another sm_key, so that each of the two ignores the other."""
        self.operator.write(policy, self.other)
        self.operator.notes[self.other].in_force.add(policy)
        self._master_changes()
        self.managers.start(self.other, "master", own_sm_key=True)
        self.managers.two_masters = True
        self.sweep()

    def stop_rival(self):
        self.mend()
        self._kill(self.other)
        self.managers.two_masters = False
        self._master_changes()
        self.sweep()

    def _recover(self, patient):
        """Once faults stop, the devices must come to hold whatever the manager has in force."""
        self.mend()
        if self.stock or not patient or self._timers_stalled:
            self.sweep()
        if not self.stock:
            self.review.converge(UNAIDED_CONVERGENCE, holds_allowed=True)

    def settle(self, policy, lease_names, patient):
        self._recover(patient)
        self.operator.confirm()
        for name in sorted(self.operator.lease_names() - set(lease_names)):
            self.operator.end_lease(name)
        self.edit(policy)
        self.operator.apply()
        if not self.review.converge(0.3 if self.stock else UNAIDED_CONVERGENCE):
            # Stock OpenSM reads the tables only when it starts.
            self.crash()
            self.review.converge(3)
