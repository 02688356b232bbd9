"""Follows the devices' tables and links, write by write, and judges every state they pass through.

Between steps it reads the devices. In between it follows the tap's log (tests/tools/tap.c).
"""

import itertools
import struct
from collections import Counter

from .model import (DEFAULT, FABRIC, SERVERS, STORAGE, Intent, covers, first_cabling,
                    host_of, shared_partitions)
from .simulator import BLOCK, NODE_INFO, PKEY_TABLE, PORT_INFO

ENTRY = struct.Struct("=BBHIQI8s64s")
SENT, ANSWERED, FAILED, SYNCED = range(4)
DOWN, INIT, ACTIVE = 1, 2, 4
BLOCKS = 2
SEAT = FABRIC.nodes["spine2"]


def show(keys):
    return "{" + " ".join(f"{key:#06x}" for key in sorted(keys)) + "}"


class End:
    """One end of a card's cable: the card's port, or a switch port."""

    def __init__(self, name):
        self.name, self.state = name, DOWN
        self.blocks, self.keys = [bytes(BLOCK.size)] * BLOCKS, set()
        self.drifted = set()  # keys that the campaign itself has put there

    def take(self, block, data):
        """Returns whether that is news."""
        if self.blocks[block] == data:
            return False
        self.blocks[block] = data
        self.keys = {key for data in self.blocks for key in BLOCK.unpack(data) if key & DEFAULT}
        return True


class SwitchPort(End):
    def __init__(self, name):
        super().__init__(name)
        leaf, _, number = name.partition("/")
        self.number = int(number)
        self.path = [next(n for n, (peer, _) in SEAT.links.items() if peer.name == leaf)]
        self.card = None  # the last to be plugged in
        self.plugged = 0  # counts cable changes, to know a reply from before the last


class Card(End):
    def __init__(self, name, guid, edge):
        super().__init__(name)
        self.host, self.guid, self.edge, self.linked = host_of(name), guid, edge, True
        edge.card = self

    @property
    def active(self):
        return self.linked and self.state == self.edge.state == ACTIVE

    @property
    def exposure(self):
        """Root on a host can use whatever the switch port lets through."""
        return (self.keys - self.drifted) | (self.edge.keys - self.edge.drifted)


class Observer:
    def __init__(self, simulator, tap, report):
        self._simulator, self._tap, self._report = simulator, tap, report
        self.edges = {f"{name}/{n}": SwitchPort(f"{name}/{n}")
                      for name, node in FABRIC.nodes.items() if name.startswith("leaf")
                      for n in range(1, node.port_count + 1)
                      if n not in node.links or not node.links[n][0].is_switch}
        self.cards = {name: Card(name, guid, self.edges[place])
                      for name, (guid, place) in first_cabling().items()}
        self.intent = Intent()
        self.managers = {}  # pid -> (its node, its Ledger or None)
        self.counts = Counter()
        self._discovered = {}  # (pid, switch port) -> the port GUID that it last found there
        self._pending, self._writes = {}, 0

    # The tap's log

    def follow(self):
        while data := self._tap.read(ENTRY.size * 4096):
            whole = len(data) - len(data) % ENTRY.size
            self._tap.seek(whole - len(data), 1)
            for entry in ENTRY.iter_unpack(data[:whole]):
                self._take(*entry)
            if len(data) < ENTRY.size * 4096:
                return

    def _take(self, event, hops, attribute, pid, number, modifier, path, data):
        seat, ledger = self.managers[pid]
        if event == SYNCED:
            ledger.read_to(data.rstrip(b"\0").decode(), number)
            self.intent.policies |= ledger.accepted.policies
        elif event == SENT:
            port = modifier >> 16 if attribute == PKEY_TABLE else modifier & 0xff
            end, edge = self._destination(seat, path[:hops], port)
            if not end:
                return
            self._pending[pid, number] = end, edge, edge.plugged, attribute
            self._writes += attribute != NODE_INFO
            if attribute == PKEY_TABLE and ledger:
                self._judge_grant(end, data, ledger, self._discovered.get((pid, edge)))
        elif (sent := self._pending.pop((pid, number), None)) and event == ANSWERED:
            self._take_answer(pid, *sent, modifier, data)

    def _destination(self, node, path, port):
        """The End that a packet is for, and its switch port. Other ports are of no interest."""
        if not path:
            return self.cards[node.name], self.cards[node.name].edge
        for hop, out in enumerate(path, 1):
            if edge := self.edges.get(f"{node.name}/{out}"):
                return edge.card if hop == len(path) else None, edge
            node = node.links[out][0]
        edge = self.edges.get(f"{node.name}/{port}")
        return edge, edge

    def _take_answer(self, pid, end, edge, plugged, attribute, modifier, data):
        if attribute == NODE_INFO:
            self._discovered[pid, edge] = int.from_bytes(data[20:28], "big")
            return
        self._writes += 1
        if attribute == PKEY_TABLE:
            changed = end.take(modifier & 0xffff, data)
        else:
            changed = plugged == edge.plugged and end.state != data[32] & 15
            end.state = data[32] & 15 if changed else end.state
        if changed and edge.card and edge.card.edge is edge and edge.card.active:
            self.counts["states judged"] += 1
            self._judge([edge.card])

    def forget_packets_of(self, pid):
        """It has ended, so no answers will be logged."""
        self.follow()
        self._pending = {key: sent for key, sent in self._pending.items() if key[0] != pid}
        self.read_devices(after_crash=True)

    # The invariants

    def _judge_grant(self, end, data, ledger, guid):
        for key in BLOCK.unpack(data):
            if key in (0, DEFAULT) or covers(end.keys | end.drifted, key):
                continue
            self.counts["grants"] += 1
            decided = ledger.decided.get(guid, ())
            if not covers(decided, key):
                self._report("grant without record", f"{end.name} is sent {key:#06x}, and the "
                             f"durable log has {show(decided)} for port {guid or 0:#x}")

    def _judge(self, cards):
        exposed = {card: card.exposure for card in self.cards.values()
                   if card.active and card.name not in SERVERS}
        cards = [card for card in cards if card in exposed]
        for host in {card.host for card in cards}:
            held = {key & DEFAULT for card, keys in exposed.items() if card.host == host
                    for key in keys} - {DEFAULT, STORAGE}
            if len(held) > 1 and not self.intent.one_tenant_has(held):
                self._report("two tenants' keys", f"{host} holds {show(held)}")
        for one, other in itertools.product(cards, exposed):
            if one.host == other.host:
                continue
            for key in shared_partitions(exposed[one], exposed[other]):
                if not self._may_share(one, other, key):
                    self._report("reach", f"{self.describe(one)} reaches {self.describe(other)} "
                                 f"by {key:#06x}")
                    return

    def _may_share(self, one, other, key):
        """A key that a switch port stops need hold others up only if it has changed owner."""
        stopped = key not in shared_partitions(one.edge.keys - one.edge.drifted,
                                               other.edge.keys - other.edge.drifted)
        return (self.intent.allows(one, other, key)
                or (stopped and self.intent.same_owner(one, other, key)))

    @staticmethod
    def describe(card):
        return f"{card.name} {show(card.keys)} at {card.edge.name} {show(card.edge.keys)}"

    # The devices

    @staticmethod
    def _address(end):
        """The route to an End, the modifier of its first block of keys, and its port number."""
        if isinstance(end, Card):
            return end.edge.path + [end.edge.number], 0, 1
        return end.path, end.number << 16, end.number

    def read_devices(self, after_crash=False):
        """Returns False if a manager wrote meanwhile: that may mix states that never met."""
        self.follow()
        writes = self._writes
        if any(attribute != NODE_INFO for *_, attribute in self._pending.values()):
            return False
        ends = [*self.edges.values(), *(card for card in self.cards.values() if card.linked)]
        packets = []
        for path, first, port in map(self._address, ends):
            packets += [self._simulator.packet(path, PKEY_TABLE, first + n) for n in range(BLOCKS)]
            packets.append(self._simulator.packet(path, PORT_INFO, port))
        replies = iter(self._simulator.exchange(packets))
        self.follow()
        if writes != self._writes:
            return False
        for end in ends:
            news = sum(end.take(block, next(replies)) for block in range(BLOCKS))
            self.counts["writes the tap missed"] += bool(news and not after_crash)
            end.state = next(replies)[32] & 15
            end.drifted &= end.keys
        self.counts["device readings"] += 1
        self._judge(self.cards.values())
        return True

    def differences(self, policy, leases, pinned):
        """The linked cards that are not Active with just the keys due, on both ends."""
        for card in self.cards.values():
            due = policy.keys_due(card.name, card.guid, card.edge.name, leases, pinned)
            if card.linked and not (card.active and card.keys == card.edge.keys == due):
                yield card, (f"{self.describe(card)}, {'' if card.active else 'not '}Active, "
                             f"should hold {show(due)}")

    def write_table(self, end, keys):
        """Behind the manager's back. `keys` is by index."""
        self.follow()
        path, first, _ = self._address(end)
        keys = keys + [0] * (32 * BLOCKS - len(keys))
        blocks = [BLOCK.pack(*keys[32 * n:32 * n + 32]) for n in range(BLOCKS)]
        end.drifted |= set(keys) - end.keys - {0}
        self._simulator.exchange([self._simulator.packet(path, PKEY_TABLE, first + n, data)
                                  for n, data in enumerate(blocks)])
        for n, data in enumerate(blocks):
            end.take(n, data)

    # Cables

    def unlink(self, card):
        self.follow()
        card.linked, card.state, card.edge.state = False, DOWN, DOWN
        card.edge.plugged += 1
        self._simulator.console(f'Unlink "{FABRIC.nodes[card.name].id}"[1]')

    def link(self, card, edge):
        self.follow()
        card.linked, card.edge, edge.card = True, edge, card
        card.state = edge.state = INIT
        edge.plugged += 1
        self._simulator.console(f'Link "{FABRIC.nodes[card.name].id}"[1] '
                                f'"{FABRIC.nodes[edge.name.partition("/")[0]].id}"[{edge.number}]')
