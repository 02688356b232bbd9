"""Makes a random history on a lab, and reads the devices after each step."""

import contextlib
import copy
import shutil
import time

from ..manager import wait_for
from ..managers import NO_TIMED_SWEEPS, start_standby, wait_until_master
from ..tables import FULL, KEY_BITS
from ..topology import star
from . import edits
from .plan import DEFAULT, HOSTS, LEASE_NAMES, SERVICES, Party, Plan, host_of
from .truth import Gap, Port, Scene, Slice, format_time, parse_time

OPENSM = {**NO_TIMED_SWEEPS, "sminfo_polling_timeout": 200}
SWITCHES = Party("switch", "the switches")


def now():
    return time.time_ns() // 1000


def first_plan(topology, random):
    plan = Plan({node.name: node.port_guid for node in topology.nodes.values()
                 if not node.is_switch})
    for host, owner in ("mgmt1", "management"), ("mgmt2", "management"), \
            ("safe1", "cardvault"), ("disk1", "scratchfs"):
        plan.give(plan.cards_of_host(host), owner)
    while True:
        tried = copy.deepcopy(plan)
        for edit in [edits.add_tenant] * 3 + [edits.move] * 2 + [edits.assert_all]:
            edit(tried, random)
        tried.uses[tried.tenants()[0]].add("cardvault")
        if tried.is_valid():
            return tried


class History:
    """With `timer`, the plugin reads the devices all the time; without, only when it starts."""

    def __init__(self, make_lab, random, timer):
        topology = star(*HOSTS, cards=2).add_host("safe1", "leaf1").add_host("disk1", "leaf1")
        self.random, self.timer = random, timer
        self.plan = first_plan(topology, random)
        self.options = {"verify_interval": "100ms" if timer else 0, "audit_rotate": 30000}
        self.lab = self.master = make_lab(
            topology, {"switch.conf": topology.inventory().partition("\n")[0], **self.plan.files()},
            opensm_options=OPENSM, plugin_options=self.options)
        self.managers, self.first_keys, self.written = [], [], self.plan.files()
        self._add_manager(self.lab)
        self.guids = dict(self.plan.guids)  # of the cards that are really in the hosts
        self.off, self.pinned, self.stuck, self.held = set(), set(), False, {}
        self.slices, self.gaps, self.steps, self.lapses = [], [], [], frozenset()
        self.before_gap, self.read_in, self.verdicts = None, {}, set()
        self.scene, self.unseen = None, []  # the scene before a change that nobody has seen
        self._wait_for_reading()
        self._look(now())

    def _add_manager(self, manager):
        self.managers.append(manager)
        self.first_keys.append(shutil.copy(manager.state / "audit.pub", f"{manager.state}.pub"))

    # Looking

    def _ports(self):
        tables, plan = self.lab.tables(), self.plan
        seen = {port.guid: frozenset(port.keys) for port in tables.cards if port.state == "Active"}
        default = frozenset([DEFAULT])
        ports = [Port(guid, host_of(card), plan.names(card), plan.party(card),
                      self.held.get(card) or plan.table(card), seen.pop(guid, None))
                 for card, guid in plan.guids.items()]
        for guid, keys in seen.items():
            name = f"{guid:#018x}"
            ports.append(Port(guid, name, frozenset([name]), Party("quarantined", name), default,
                              keys))
        own = tables["leaf1/0"]
        return ports + [Port(own.guid, "leaf1", frozenset(), SWITCHES, default,
                             frozenset(own.keys))]

    def _follow_lapses(self, nevers):
        asserted = set().union(*self.plan.nevers.values())
        gone = {(*never, len(self.steps)) for never in self.scene.nevers} if self.scene else set()
        self.lapses = frozenset(lapse for lapse in self.lapses | gone if lapse[:2] not in nevers
                                and (lapse[1] & self.plan.keys.keys()) - asserted)

    def _look(self, start):
        nevers = frozenset(self.plan.nevers.items())
        self._follow_lapses(nevers)
        self.scene = Scene(self._ports(), frozenset(self.plan.keys), nevers, self.lapses,
                           frozenset(self.plan.guids[card] for card in self.held))
        assert self.stuck or self.pinned or not self.scene.troubled, self.scene.troubled
        self.slices.append(Slice(start, now(), [*self.unseen, self.scene],
                                 [*self.unseen, self.scene]))

    @contextlib.contextmanager
    def step(self, what, is_round=False):
        """Gives the step's reason, which no tenant may read."""
        reason, before, start = f"ticket{len(self.steps)} {what}", self.scene, self.slices[-1].end
        unseen = self.unseen
        self.steps.append(what)
        print(format_time(start), reason)
        yield reason
        end = now()
        self._look(end)
        scenes = [before, *unseen, self.scene]
        one = Slice(start, end, scenes, list(scenes), reason)
        if is_round and not (self.stuck or before.troubled or before.held):
            one.round = self._find_round(start)
        self.slices.insert(-1, one)
        for port in self.scene.ports:
            if port not in before.ports and port.seen == port.decided and port.seen not in [
                    old.seen for old in before.ports if old.guid == port.guid]:
                self.read_in[port.guid] = len(self.slices) - 2

    def _times(self, type=None, since=0):
        times = (parse_time(record["time"]) for record in self.master.records(type))
        return [time for time in times if time >= since]

    def _find_round(self, start):
        outcomes = self._times("outcome", start)
        return (self._times("policy_accepted", start)[0], outcomes[-1]) if outcomes else None

    def _wait_for_reading(self):
        wait_for(lambda: self.master.status()["statistics"]["last_verified"], "the first reading")

    def _wait_until_confirmed(self):
        wait_for(lambda: not self.master.status()["ports"]["unconfirmed"], "confirmation")

    # Steps. One that finds nothing to choose from raises IndexError before it changes anything.

    def _write(self, manager, written):
        files = self.plan.files()
        manager.write({**dict.fromkeys(written), **files})
        return files

    def _apply(self, reason):
        self.written = self._write(self.master, self.written)
        result = self.master.apply({}, "--reason", reason, exit=(0, 1))
        assert self.master.records("policy_accepted", reason=reason), str(result)

    def _propose(self, edit, wanted=lambda plan: True):
        """Drift that a change writes over before anyone has read it can be in no log."""
        for _ in range(50):
            plan = copy.deepcopy(self.plan)
            edit(plan, self.random)
            if plan.is_valid() and plan.files() != self.plan.files() and wanted(plan) and all(
                    (plan.table(card), plan.party(card))
                    == (self.plan.table(card), self.plan.party(card)) for card in self.pinned):
                return plan
        raise IndexError

    def edit(self, edit=None, **options):
        edit = edit or self.random.choice(edits.EDITS)
        plan = self._propose(edit, **options)
        with self.step(edit.__name__, is_round=True) as reason:
            self.plan = plan
            self._apply(reason)

    def _hosts(self):
        """Those that are on, with the cards that the inventory has and no hidden drift."""
        return [host for host in HOSTS if host not in self.off and all(
            card not in self.pinned and self.guids[card] == self.plan.guids[card]
            for card in self.plan.cards_of_host(host))]

    def _card(self):
        return self.random.choice(self.plan.cards_of_host(self.random.choice(self._hosts())))

    def add_lease(self):
        plan, random = self.plan, self.random
        name = [name for name in LEASE_NAMES if name not in [one.name for one in plan.keys]][0]
        host = random.choice([host for host in self._hosts() if all(
            plan.party(card).kind == "free" for card in plan.cards_of_host(host))])
        uses = random.choice(["", "scratchfs"])
        with self.step("lease", is_round=True) as reason:
            result = self.master.ibtenant("lease", "add", name, host, f"--uses={uses}", "--json",
                                          "--user", f"user-of-{name}", "--reason", reason,
                                          exit=(0, 1))
            made = self.master.records("lease", reason=reason)
            assert made or self.stuck, str(result)
            if made:
                party = Party("lease", name, len(self.steps))
                plan.keys[party], plan.uses[party] = int(made[0]["pkey"], 0), {uses} - {""}
                plan.give(plan.cards_of_host(host), party)

    def _a_lease(self):
        return self.random.choice([lease for lease in self.plan.tenants("lease")
                                   if self.pinned.isdisjoint(self.plan.cards(lease))])

    def _end_lease(self, lease, reason):
        self.master.ibtenant("lease", "end", lease.name, "--reason", reason, exit=(0, 1))
        self.plan.end(lease)

    def end_lease(self):
        lease = self._a_lease()
        with self.step("end of lease", is_round=True) as reason:
            self._end_lease(lease, reason)

    def power(self):
        host = self.random.choice(sorted(self.off) or self._hosts())
        with self.step(f"power {host}"):
            (self.lab.relink if host in self.off else self.lab.unlink)(host)
            self.off ^= {host}
            if self.master.pid:
                self.master.sweep()
            else:
                self.unseen = [self.scene]

    def move_while_off(self):
        if not self.off:
            self.power()
        card = self.plan.cards_of_host(min(self.off))[0]
        self.edit(edits.move, wanted=lambda plan: plan.party(card) != self.plan.party(card))

    def reuse_name(self):
        with contextlib.suppress(IndexError):
            self.edit(edits.end_tenant)
        self.meanwhile()
        self.edit(edits.add_tenant)

    def reuse_lease(self):
        for step in self.add_lease, self.end_lease, self.add_lease:
            step()

    def replace_card(self):
        card = self._card()
        with self.step(f"pull {card}"):
            self.lab.unlink(card)
            self.master.sweep()
        with self.step(f"new {card}"):
            self.guids[card] += 1 << 24
            self.lab.set_guid(card, self.guids[card])
            self.lab.relink(card)
            self.master.sweep()
        self.meanwhile()
        with self.step(f"enroll {card}", is_round=True) as reason:
            self.plan.guids[card] = self.guids[card]
            self._apply(reason)

    def rotate_key(self):
        with self.step("new key"):
            self.master.ibtenant("audit", "rotate-key")

    def meanwhile(self):
        for _ in range(self.random.randrange(3)):
            with contextlib.suppress(IndexError):
                self.random.choice([self.edit] * 4 + [self.add_lease, self.end_lease])()

    @contextlib.contextmanager
    def _ignoring_writes(self, card):
        with self.lab.shim.fault("ignore", "Set", "PKeyTable", target=card) as fault:
            self.stuck = True
            try:
                yield
                self.meanwhile()
            finally:
                with self.step(f"{card} obeys"):
                    fault.clear()
                    self.master.sweep()
                    self._wait_until_confirmed()
                    self.stuck = False
                    self.pinned.clear()

    def stick(self):
        card = self.random.choice([card for host in self._hosts()
                                   for card in self.plan.cards_of_host(host)
                                   if self.plan.party(card).kind == "tenant"])
        with self._ignoring_writes(card):
            self.edit(self.random.choice([edits.move, edits.free, edits.swap_keys]),
                      wanted=lambda plan: self.plan.table(card) - plan.table(card))

    def _forge(self, card):
        """A foreign key counts from the last reading that the history knows of."""
        guid, table = self.guids[card], self.plan.table(card)
        keys = [*self.plan.keys.values(), *self.plan.keys.values(), *SERVICES.values(), DEFAULT]
        key = self.random.choice([key | full for key in keys for full in (0, FULL, FULL)
                                  if table.isdisjoint({key | full, key | FULL})])
        with self.step(f"{card} gets {key:#x}"):
            self.pinned.add(card)
            self.lab.write_table(card, [*(old for old in sorted(table) if old != key & KEY_BITS),
                                        key])
            if self.timer and self.master.pid:
                wait_for(lambda: self.master.alarms("unconfirmed"), "the drift to be found")
        for one in self.slices[self.read_in.get(guid, 0):]:
            one.upper += [scene.with_keys(guid, {key}) for scene in one.upper]

    def drift(self):
        card = self._card()
        if self.timer:
            with self._ignoring_writes(card):
                self._forge(card)
        else:
            self._forge(card)
            self.meanwhile()
            self.restart()

    def _go_down(self, end):
        with self.step(end.__name__):
            end()
            self.before_gap = self.scene
        return self._times("stop" if end.__name__ == "stop" else None)[-1]

    def _come_up(self, last_record, start):
        """Call it at the end of the step that brings a master up."""
        self._wait_for_reading()
        self._wait_until_confirmed()
        tables = [{port.guid: port.seen for port in ports if port.seen}
                  for ports in (self.before_gap.ports, self._ports())]
        self.gaps.append(Gap(last_record, start, now(), tables[0] == tables[1] and not self.pinned))
        self.pinned.clear()
        self.unseen = []
        self.read_in = dict.fromkeys(self.guids.values(), len(self.slices))

    def restart(self):
        last_record = self._go_down(self.random.choice([self.master.stop, self.master.kill]))
        change, lease = self.random.randrange(6), None
        with contextlib.suppress(IndexError):
            if change == 0:
                self.power()
            elif change == 1 and not self.pinned:
                self._forge(self._card())
            elif change == 2:
                lease = self._a_lease()
        with self.step("start" + " after a lease was ended" * bool(lease)) as reason:
            if lease:
                self._end_lease(lease, reason)
            start = now()
            self.master.start()
            self._come_up(last_record, start)

    def fail_over(self):
        """The standby has today's files but no leases, whose hosts it holds with their keys."""
        if len(self.managers) > 1:
            raise IndexError
        with self.step("standby"):
            standby = start_standby(self.lab, opensm_options=OPENSM, plugin_options=self.options)
        written = self.written
        self._add_manager(standby)
        self.meanwhile()
        with self.step("files to the standby"):
            self._write(standby, written)
            standby.apply(exit=1)
        with self.step("takeover"):
            self.before_gap = self.scene
            self.master.kill()
            last_record, self.master = self._times()[-1], standby
            wait_until_master(standby)
            for lease in self.plan.tenants("lease"):
                self.held |= {card: self.plan.table(card) for card in self.plan.cards(lease)
                              if host_of(card) not in self.off}
                self.plan.end(lease)
            self._come_up(last_record, last_record + 1)
        with self.step("vouch") as reason:
            standby.apply({}, "--reason", reason, exit=(0, 1))
            self.held = {}

    def run(self):
        """Each kind of step once, in random order, and those that had to wait once more."""
        steps = [lambda edit=edit: self.edit(edit) for edit in edits.EDITS] + [
            self.add_lease, self.end_lease, self.reuse_lease, self.power, self.move_while_off,
            self.reuse_name, self.replace_card, self.rotate_key, self.stick, self.drift,
            self.restart, self.fail_over]
        self.random.shuffle(steps)
        for _ in range(2):
            waiting = []
            for step in steps:
                try:
                    step()
                except IndexError:
                    waiting.append(step)
            steps = waiting
        self.master.stop()
