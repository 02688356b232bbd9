"""Carries the steps out on a lab, with the observer looking on."""

import contextlib
import errno
import time
from collections import Counter, defaultdict
from pathlib import Path

from harness import BUILD, Lab

from .ledger import Ledger
from .model import FABRIC, Intent
from .observer import SEAT, Observer
from .operators import PARTITION_FILE, PluginOperator, StockOperator, Sweeps, publish, until
from .simulator import Simulator
from .steps import Steps

TAP = BUILD / "tests/tools/.libs/tap.so"
MASTER_PRIORITY, STANDBY_PRIORITY = 10, 1
OPENSM_OPTIONS = {"sweep_interval": 1, "sminfo_polling_timeout": 500, "polling_retry_number": 2}
WALL_CLOCK_ONLY = {"FAKETIME_DONT_FAKE_MONOTONIC": 1, "FAKETIME_FORCE_MONOTONIC_FIX": 0,
                   "NO_FAKE_STAT": 1, "FAKETIME_CACHE_DURATION": 1}
# The plugin's longest pause before it tries a withheld link again is a minute.
UNAIDED_CONVERGENCE = 90
MAX_PACKET_FAULTS = 3


class Failure(AssertionError):
    pass


def faketime_library():
    found = sorted(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"))
    assert found, "the campaign needs libfaketime: install the faketime package"
    return found[0]


class Campaign:
    """With the plugin, the first finding ends the run. With stock OpenSM they are counted."""

    def __init__(self, folder, seed, stock=False):
        self.seed, self.stock, self.steps = seed, stock, Steps(seed)
        self.history, self.counts = [], Counter()
        self.findings = defaultdict(dict)  # kind -> {step number: the first message}
        self.policies = {}  # by text
        self._clock, self._tap = folder / "clock/offset", folder / "tap"
        self.lab = self.master = Lab(
            folder, FABRIC, {}, sm_port="mgmt1", plugin=not stock, enforcement=True,
            plugin_options={} if stock else {"reload": "apply" if seed % 2 else "sweep",
                                             "verify_interval": "100ms", "audit_rotate": 4 << 20},
            preloads=[TAP, faketime_library()],
            env={"IBTENANT_TAP": self._tap, "FAKETIME_TIMESTAMP_FILE": self._clock,
                 **WALL_CLOCK_ONLY})
        self.other = self.lab.standby(plugin=not stock, plugin_options=self.lab.plugin_options,
                                      start=False)
        self.ledgers = {manager: Ledger(manager.state / "audit", self.policies, self.report)
                        for manager in (self.master, self.other)}
        self.operator = (StockOperator if stock else PluginOperator)(self)
        self._sweeps = {manager: Sweeps(manager) for manager in self.ledgers}
        self._packet_faults, self._drifted, self._trunk_cut = [], set(), False
        self._clock_offset, self._timers_stalled = 0, False

    def run(self, count):
        with contextlib.ExitStack() as cleanup:
            self._set_up(cleanup)
            try:
                for number in range(1, count + 1):
                    self._take(self.steps.draw() if number < count else self.steps.last_step())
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
        self.lab.up(start=False)
        self.simulator = cleanup.enter_context(contextlib.closing(Simulator(self.lab, SEAT.id)))
        self.observer = Observer(self.simulator, cleanup.enter_context(open(self._tap, "rb", 0)),
                                 self.report)
        self.observer.read_devices(after_crash=True)
        self.edit(self.steps.policy)
        self._start(self.master, MASTER_PRIORITY)

    def _take(self, step):
        kind, *arguments = step
        self.history.append(f"{len(self.history) + 1} {kind} {' '.join(map(str, arguments))}")
        readings = self.observer.counts["device readings"]
        getattr(self, kind)(*arguments)
        if readings == self.observer.counts["device readings"]:
            self.observer.read_devices()
        for manager in self.ledgers:
            assert not manager.pid or manager.alive(), f"OpenSM has ended:\n{manager.log_tail()}"
        self.counts[f"step {kind}"] += 1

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
        path.write_text("\n".join(self.history) + "\n")
        return "\n".join([*self.history[-40:], f"seed {self.seed}, step {len(self.history)}: "
                          f"{error}", f"All steps are in {path}, beside the logs."])

    def _check_logs(self):
        for manager, ledger in self.ledgers.items():
            if ledger.records:
                manager.ibtenant("audit", "verify")
                ledger.check_nothing_lost()

    # What the devices must hold

    def intend_lease(self, lease):
        self.observer.intent.leases.add(lease)
        self.ledgers[self.master].accepted.leases.add(lease)

    def _differences(self, policy, leases):
        return dict(self.observer.differences(policy, leases, self.operator.pinned))

    def _forget_all_but(self, policy, leases):
        """From now on, a key that only earlier policies gave is a breach."""
        accepted = self.ledgers[self.master].accepted = Intent()
        accepted.policies, accepted.leases = {policy}, set(leases)
        self.observer.intent = Intent()
        self.observer.intent.add(accepted)
        if not self.operator.on_disk.flaw:
            self.observer.intent.policies.add(self.operator.on_disk)

    def _check_confirmed(self, expected=None):
        """Exit 0 promises that every running port in the manager's sight has been read back."""
        claimed = self.observer.read_devices() and self.operator.in_force(since_last_reply=True)
        if not claimed:
            return
        if expected not in (None, claimed[0]):
            self.report("wrong result", f"{expected} was applied, but {claimed[0]} is in force")
        running = {card: text for card, text in self._differences(*claimed).items() if card.active}
        for card, difference in running.items():
            if not ({card, card.edge} & self._drifted
                    or card.guid in self.ledgers[self.master].absent):
                self.report("wrong result", f"after exit 0, {difference}")
        self.counts["confirmed changes checked"] += 1
        if not running and not self._drifted:
            self._forget_all_but(*claimed)

    def _converge(self, timeout):
        """Returns the policy and leases that the devices have come to hold, or None."""
        left = []

        def converged():
            claimed = self.operator.in_force()
            self.observer.follow()
            if not claimed or (not self._differences(*claimed)
                               and not self.observer.read_devices()):
                return None
            left[:] = self._differences(*claimed).values()
            return not left and not self.operator.unconfirmed() and claimed
        claimed = until(converged, timeout)
        if not claimed:
            self.report("no convergence", "; ".join(left) or "the plugin is not content")
        return claimed

    # Steps: the operator's

    def edit(self, policy):
        if not policy.flaw:
            self.observer.intent.policies.add(policy)
            if self.stock:
                self.ledgers[self.master].accepted.policies.add(policy)
        self.operator.write(policy)

    def apply(self, confirm_within=None):
        if applied := self.operator.apply(confirm_within):
            self._check_confirmed(None if confirm_within else self.operator.on_disk)
        return applied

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
        if self.operator.roll_back():
            self._check_confirmed()

    def lease(self, lease, duration):
        self.operator.add_lease(lease, duration)

    def end_lease(self, name):
        self.operator.end_lease(name)

    def sweep(self):
        sweeps = self._sweeps[self.master]
        last = sweeps.update().begun + 1
        self.master.signal()
        assert until(lambda: sweeps.update().ended >= last or not self.master.alive()), \
            "OpenSM no longer sweeps"

    def storm(self, count):
        for _ in range(count):
            self.master.signal()
            time.sleep(0.001)

    # Steps: cables. OpenSM ignores a switch that sends many traps, so some end with a sweep.

    def _unplug(self, *names):
        """No hand is so quick that a sweep finds one card in a port and activates another."""
        for name in names:
            self.observer.unlink(self.observer.cards[name])
        self._sweeps[self.master].wait()

    def unplug(self, name, then_sweep):
        self.observer.unlink(self.observer.cards[name])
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
        self.simulator.console(f'Guid "{FABRIC.nodes[name].id}" {guid - 1:#x}')
        self.observer.cards[name].guid = guid
        self.plug(name, then_sweep)

    def trunk(self, then_sweep):
        """Cuts or mends the cable by which the managers first reach the other leaf."""
        self.simulator.console(f'{"ReLink" if self._trunk_cut else "Unlink"} '
                               f'"{FABRIC.nodes["spine1"].id}"[1]')
        self._trunk_cut = not self._trunk_cut
        if then_sweep:
            self.sweep()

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
            self.observer.write_table(end, [0] * index + keys)
        self._drifted.update(ends)
        return ends

    def await_drift(self, name, *how):
        self._recover(patient=False)
        ends = self.drift(name, *how)
        if self.operator.frozen():
            return
        self.operator.await_read_back()
        until(self.observer.read_devices)
        if (claimed := self.operator.in_force()) and any(end.drifted for end in ends):
            if left := self._differences(*claimed).get(self.observer.cards[name]):
                self.report("drift outlived its interval", left)

    def fail_disk(self, error):
        self.lab.shim.set_disk_error(getattr(errno, error), self.master.state)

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

    # Steps: managers

    def _start(self, manager, priority):
        options = {**OPENSM_OPTIONS, "sm_priority": priority}
        if self.stock:
            options["partition_config_file"] = manager.policy / PARTITION_FILE
        manager.start(opensm_options=options, wait=False)
        self.observer.managers[manager.pid] = (FABRIC.select(manager.port)[0],
                                               None if self.stock else self.ledgers[manager])
        sweeps = self._sweeps[manager]
        role = "master" if manager is self.master else "standby"
        assert until(lambda: sweeps.update().role == role), f"OpenSM did not become {role}"
        if role == "master":
            sweeps.wait()

    def start_standby(self):
        """With today's files. They go stale, as nobody copies later edits."""
        if self.other.pid:
            return
        self.mend()
        self.operator.write(self.operator.on_disk, self.other)
        if self.stock:
            self.ledgers[self.other].accepted = Intent()
            self.ledgers[self.other].accepted.add(self.observer.intent)
        self._start(self.other, STANDBY_PRIORITY)

    def crash(self):
        """kill -9. The standby takes over if there is one; otherwise OpenSM is started again."""
        pid = self.master.pid
        self.master.kill()
        self._sweeps[self.master].update().role = None
        self._timers_stalled = False
        self.observer.forget_packets_of(pid)
        if not self.other.pid:
            self.counts["restarts"] += 1
            self.observer.intent.add(self.ledgers[self.master].accepted)
            self._start(self.master, MASTER_PRIORITY)
            return
        self.counts["failovers"] += 1
        self.master, self.other = self.other, self.master
        self.observer.intent.add(self.ledgers[self.master].accepted)
        sweeps = self._sweeps[self.master]
        assert until(lambda: sweeps.update().role == "master"), "the standby did not take over"
        # Else it might hand over to the next standby, which on ibsim can stall.
        config = self.master.folder / "opensm.conf"
        publish(config, config.read_text().replace(f"sm_priority {STANDBY_PRIORITY}\n",
                                                   f"sm_priority {MASTER_PRIORITY}\n"))
        self.sweep()
        self.counts["failovers that froze"] += bool(self.operator.frozen())
        self.edit(self.operator.on_disk)

    def crash_in_change(self, policy, action, writes):
        with self.lab.shim.fault(action, "Set", "PKeyTable", skip=writes, count=1):
            self.edit(policy)
            self.operator.apply()
            self.counts["crashes between two writes"] += not self.master.alive()
        self.crash()

    def planned_failover(self, policy):
        """To a standby that has been given the policy in force, with no lease running."""
        self.settle(policy, [], patient=False)
        self.start_standby()
        self.operator.prepare_standby(self.other)
        self.crash()

    def _recover(self, patient):
        """Once faults stop, the devices must come to hold whatever the manager has in force."""
        self.mend()
        if self.stock:
            return self.sweep()
        if not patient or self._timers_stalled:
            self.sweep()
        if not self.operator.frozen():
            self._converge(UNAIDED_CONVERGENCE)

    def settle(self, policy, lease_names, patient):
        self._recover(patient)
        self.operator.confirm()
        for name in sorted(self.operator.lease_names() - set(lease_names)):
            self.operator.end_lease(name)
        self.edit(policy)
        self.operator.apply()
        claimed = self._converge(0.3 if self.stock else UNAIDED_CONVERGENCE)
        if not claimed:
            # Stock OpenSM reads the tables only when it starts.
            self.crash()
            claimed = self._converge(3)
        if claimed:
            self._drifted.clear()
            self._forget_all_but(*claimed)
