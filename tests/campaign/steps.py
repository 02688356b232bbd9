"""Draws the steps. They depend on the seed alone, never on what a subnet manager answered."""

import errno
import itertools
import random
from dataclasses import replace

from .model import (CARDS, DEFAULT, FABRIC, FLAWS, FULL, HOSTS, STORAGE, TENANT_KEYS, Policy,
                    Tenant, first_cabling, host_of)

# A step that waits for a process or a timer is rare.
WEIGHTS = {
    "change": 170, "stuck_change": 50, "edit": 50, "bad_edit": 40, "apply": 70, "trial": 25,
    "confirm": 10, "lapse": 6, "rollback": 45, "lease": 55, "end_lease": 65, "sweep": 40,
    "reload": 35, "flap": 45, "unplug": 20, "plug": 35, "recable": 20, "swap_card": 12, "trunk": 10,
    "lose_packets": 60, "drift": 25, "await_drift": 10, "fail_disk": 15, "step_clock": 12,
    "mend": 50, "crash": 4, "crash_in_change": 5, "start_standby": 3, "settle": 25, "back_up": 8}
# Each is a run of steps, which may put the fabric into a state that the next must not meet.
EPISODES = {
    "half_copy": 15, "mispatch": 4, "restored_state": 3, "lost_state": 2, "moved_while_off": 3,
    "fail_back": 2, "cut_off_leaf": 8, "split": 3, "paused_master": 2, "two_masters": 3}
# What goes on during an episode.
EVERYDAY = {"change": 30, "lease": 20, "end_lease": 12, "flap": 15, "sweep": 5, "apply": 5,
            "stuck_change": 5, "mend": 5, "rollback": 3}
HOUR = 3600


class Steps:
    """A step is the name of a Campaign's method, and its arguments.

    The method `_KIND` here returns the arguments for a kind of step, or None if it cannot be taken
    now. For an episode it yields whole steps. With `only`, there is that episode and everyday work.
    """

    WEIGHTS, EPISODES = WEIGHTS, EPISODES

    def __init__(self, seed, only=None):
        self._weights = ({**EVERYDAY, "settle": 10, only: 30} if only
                         else self.WEIGHTS | self.EPISODES)
        self._random = random.Random(seed)
        self.episodes = []  # those drawn so far
        self._numbers = itertools.count(1)
        self._cabling, self._unplugged, self._leases = first_cabling(), set(), []
        self.policy = Policy(0, [Tenant(name, key, tuple(HOSTS[2 * n:2 * n + 2]), True)
                                 for n, (name, key) in
                                 enumerate(zip(["acme", "bank", "corp"], TENANT_KEYS))],
                             first_cabling())

    def draw(self, count):
        """Yields that many steps, or the few more that it takes to end an episode."""
        while count > 1:
            for step in self._draw(self._weights):
                count -= 1
                yield step
        yield "settle", *self._settle(patient=True)

    def _draw(self, weights, count=1):
        while count:
            kind, = self._random.choices(list(weights), weights.values())
            drawn = getattr(self, f"_{kind}", tuple)()
            count -= drawn is not None
            if kind in self.EPISODES:
                self.episodes.append(kind)
                yield from drawn
            elif drawn is not None:
                yield kind, *drawn

    def _chance(self, probability):
        return self._random.random() < probability

    # Policies

    def _free_hosts(self, tenants):
        taken = {host for tenant in [*tenants, *self._leases] for host in tenant.hosts}
        return [host for host in HOSTS if host not in taken]

    def _edit_tenants(self, tenants):
        pick = self._random.choice
        self._random.shuffle(tenants)
        one, other = tenants[:2]
        free = self._free_hosts(tenants)
        spare_keys = [key for key in TENANT_KEYS if key not in {t.key for t in tenants}]
        name = f"t{next(self._numbers)}"
        kind = pick(["move", "move", "trade", "add", "add", "add", "drop", "heir", "swap keys",
                     "rekey", "storage", "found", "close"])
        if kind == "move" and len(one.hosts) > 1:
            tenants[:2] = (replace(one, hosts=one.hosts[1:]),
                           replace(other, hosts=other.hosts + one.hosts[:1]))
        elif kind == "trade":
            tenants[:2] = (replace(one, hosts=one.hosts[1:] + other.hosts[:1]),
                           replace(other, hosts=other.hosts[1:] + one.hosts[:1]))
        elif kind == "add" and len(free) > 1:
            tenants[0] = replace(one, hosts=one.hosts + (pick(free),))
        elif kind == "drop" and len(one.hosts) > 1:
            tenants[0] = replace(one, hosts=one.hosts[1:])
        elif kind == "heir" and free:
            tenants[0] = replace(one, name=name, hosts=(pick(free),))
        elif kind == "swap keys":
            tenants[:2] = replace(one, key=other.key), replace(other, key=one.key)
        elif kind == "rekey":
            tenants[0] = replace(one, key=pick(spare_keys))
        elif kind == "found" and free and len(tenants) < 4:
            tenants.append(Tenant(name, pick(spare_keys), (pick(free),), True))
        elif kind == "close" and len(tenants) > 3:
            del tenants[0]
        else:
            tenants[0] = replace(one, storage=not one.storage)

    def _edit(self):
        tenants = list(self.policy.tenants)
        for _ in range(self._random.choice([1, 1, 2, 3])):
            self._edit_tenants(tenants)
        inventory = dict(self._cabling) if self._chance(0.25) else self.policy.inventory
        self.policy = Policy(next(self._numbers), tenants, inventory)
        return self.policy,

    _change = _trial = _lapse = _edit

    def _stuck_change(self):
        """A change, and a fault on a card that it takes a key from, or would have."""
        before = self.policy
        after, = self._edit()
        losers = [card for card in CARDS if card not in self._unplugged and
                  before.keys_due(card, *self._cabling[card])
                  - after.keys_due(card, *self._cabling[card]) - {STORAGE}]
        card, pick = self._random.choice(losers) if losers else self._card(), self._random.choice
        fault = pick(["drop", "ignore", "reject"]), "Set", "PKeyTable", card, \
            pick(["card", "switch"]), 0, pick([None, 6])
        return after, fault, self._chance(0.2)

    def _bad_edit(self):
        return replace(self.policy, number=next(self._numbers), flaw=self._random.choice(FLAWS)),

    def _lease(self):
        free = self._free_hosts(self.policy.tenants)
        if not free:
            return None
        hosts = self._random.sample(free, min(len(free), self._random.choice([1, 2, 2])))
        self._leases.append(Tenant(f"job{next(self._numbers)}", None, tuple(hosts)))
        return self._leases[-1], self._random.choice([None, None, 0.05, HOUR])

    def _end_lease(self):
        if not self._leases:
            return None
        return self._leases.pop(self._random.randrange(len(self._leases))).name,

    def _reload(self):
        return self._edit()[0] if self._chance(0.6) else None, self._random.choice([1, 1, 2, 20])

    # Cables

    def _card(self):
        return self._random.choice([card for card in CARDS if card not in self._unplugged])

    def _flap(self):
        return "stor1:mlx5_0" if self._chance(0.1) else self._card(), self._chance(0.5)

    def _unplug(self):
        if len(self._unplugged) > 3:
            return None
        self._unplugged.add(card := self._card())
        return card, self._chance(0.5)

    def _plug(self):
        if not self._unplugged:
            return None
        self._unplugged.remove(card := self._random.choice(sorted(self._unplugged)))
        return card, self._chance(0.5)

    def _recable(self):
        """Into a free switch port, or trading places with another card."""
        card, other = self._card(), self._card()
        taken = {place for _, place in self._cabling.values()}
        free = [f"{name}/{n}" for name, node in FABRIC.nodes.items() if name.startswith("leaf")
                for n in range(1, node.port_count + 1)
                if f"{name}/{n}" not in taken and not (n in node.links
                                                       and node.links[n][0].is_switch)]
        moves = {card: self._random.choice(free)}
        if other != card and self._chance(0.6):
            moves = {card: self._cabling[other][1], other: self._cabling[card][1]}
        for name, place in moves.items():
            self._cabling[name] = self._cabling[name][0], place
        return moves, self._chance(0.5)

    def _swap_card(self):
        card = self._card()
        guid = FABRIC.guid(card) + (next(self._numbers) << 16)
        self._cabling[card] = guid, self._cabling[card][1]
        return card, guid, self._chance(0.5)

    def _trunk(self):
        return self._chance(0.5),

    # Faults

    def _lose_packets(self):
        pick = self._random.choice
        action = pick(["drop", "drop", "drop_reply", "reject", "ignore"])
        method = "Set" if action == "ignore" else pick(["Get", "Set", None])
        if self._chance(0.2):
            return action, method, "PKeyTable", None, None, pick([0, 3]), pick([1, 3, 10])
        attribute = pick(["PKeyTable"] * 6 + ["PortInfo", None])
        if action == "ignore":
            attribute = "PKeyTable"
        return (action, method, attribute, self._card(), pick(["card", "switch"]), pick([0, 0, 2]),
                pick([1, 4, None, None]))

    def _drift(self):
        pick = self._random.choice
        keys = pick([[FULL | DEFAULT], [DEFAULT], [FULL | pick(TENANT_KEYS), DEFAULT],
                     [DEFAULT, FULL | STORAGE],
                     [FULL | key for key in TENANT_KEYS] + [DEFAULT]])
        return self._card(), pick(["card", "switch", "both"]), pick([0, 0, 100]), keys

    _await_drift = _drift

    def _fail_disk(self):
        return errno.errorcode[self._random.choice([errno.ENOSPC, errno.EROFS])],

    def _step_clock(self):
        return self._random.choice([-48 * HOUR, -HOUR, -2, 0, 2, 2 * HOUR, 48 * HOUR]),

    def _crash_in_change(self):
        action = self._random.choice(["kill", "kill_after"])
        return *self._edit(), action, self._random.randrange(12)

    def _start_standby(self):
        return self.policy,

    def _settle(self, patient=False):
        return self.policy, [lease.name for lease in self._leases], patient or self._chance(0.05)

    # Episodes

    def _meanwhile(self, **more):
        return self._draw(EVERYDAY | more, self._random.randint(2, 7))

    def _move(self, host):
        """A change that gives a tenant's host to another tenant, in exchange for one of theirs."""
        one = self.policy.tenant_of(host)
        other = self._random.choice([t for t in self.policy.tenants if t is not one])
        trade = {host: other.hosts[0], other.hosts[0]: host}
        self.policy = Policy(next(self._numbers), [
            replace(t, hosts=tuple(trade.get(name, name) for name in t.hosts))
            for t in self.policy.tenants], self.policy.inventory)
        return "change", self.policy

    def _unfinished_change(self):
        """At times a manager loses the fabric while grants wait for a port that stays stuck."""
        if self._chance(0.4):
            policy, fault, _ = self._stuck_change()
            yield "stuck_change", policy, (*fault[:-1], None), False

    def _tenant_host(self):
        return self._random.choice(self._random.choice(self.policy.tenants).hosts)

    def _plugged(self, host):
        return [card for card in CARDS if host_of(card) == host and card not in self._unplugged]

    def _half_copy(self):
        """With tenants.d away, not even SIGHUP may change anything."""
        share = self._random.choice([0, 0.3, 0.5, 0.7])
        meanwhile = self._random.choices(
            [("flap", self._card(), True), ("sweep",), ("crash",), ("sighup",)],
            [5, 2, 1, 0 if share else 5])[0]
        yield "half_copy", *self._edit(), share, meanwhile

    def _mispatch(self):
        if cards := self._plugged(self._tenant_host()):
            yield "mend",
            yield "mispatch", self.policy, self._random.choice(cards)

    def _restored_state(self):
        if self._chance(0.7):
            yield "back_up",
            yield from self._meanwhile()
        yield "restore", self.policy, True
        yield from self._meanwhile(change=10)

    def _lost_state(self):
        """The files that it starts from may be older, or newer, than what was last asked for."""
        older = self.policy
        yield from self._meanwhile()
        yield "restore", older if self._chance(0.5) else self._edit()[0], False
        yield from self._meanwhile(change=10)

    def _moved_while_off(self):
        """No running port tells the manager that comes next of the move."""
        restore, host = self._chance(0.3), self._tenant_host()
        yield "settle", *self._settle()
        yield ("back_up",) if restore else ("start_standby", self.policy)
        before, move = self.policy, self._move(host)
        cards = [card for name in HOSTS for card in self._plugged(name)
                 if before.keys_due(card, *before.inventory[card])
                 != self.policy.keys_due(card, *before.inventory[card])]
        yield "power", cards, False
        yield move
        yield ("restore", self.policy, True) if restore else ("crash",)
        yield "power", cards, True

    def _fail_back(self):
        if lease := self._lease():
            yield "lease", lease[0], None
        for _ in range(2):
            yield "start_standby", self.policy
            if self._chance(0.3):
                yield "trial", *self._edit()
            yield from self._unfinished_change()
            yield "crash",
            if self._chance(0.6):
                yield "apply",
            yield from self._meanwhile()

    def _cut_off_leaf(self):
        yield "stop_standby",
        yield "cut", self._chance(0.7)
        host = self._tenant_host()
        if self._chance(0.5):
            yield self._move(host)
        yield from self._meanwhile(crash=5, lapse=3)
        cards = self._plugged(host) if self._chance(0.3) else []
        if cards:
            yield "waive", host, cards
        yield "join", False
        if cards:
            yield "power", cards, True

    def _split(self):
        yield "settle", *self._settle()
        yield "start_standby", self.policy
        yield from self._draw(EVERYDAY, self._random.choice([0, 0, 2]))
        yield "cut", True
        for _ in range(2):
            yield from self._meanwhile(lease=40)
            yield "turn",
        yield "join", self._chance(0.5)
        yield from self._meanwhile(change=10)

    def _paused_master(self):
        yield "settle", *self._settle()
        yield "start_standby", self.policy
        yield from self._unfinished_change()
        yield "pause",
        yield self._move(self._tenant_host())
        yield from self._meanwhile()
        yield "resume", self._chance(0.7)
        yield from self._meanwhile(change=10)

    def _two_masters(self):
        older = self.policy
        yield "stop_standby",
        yield self._move(self._tenant_host())
        yield "settle", *self._settle()
        yield from self._unfinished_change()
        yield "start_rival", self._random.choice([older, self.policy])
        yield from self._meanwhile(turn=20)
        yield "stop_rival",
        yield from self._meanwhile(change=10)
