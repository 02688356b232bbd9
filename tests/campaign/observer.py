"""Follows the devices' tables and links, write by write, and shows each state to the judge.

Between steps it reads the devices. In between it follows the tap's log (tests/tools/tap.c).
"""

import struct
from collections import Counter

from .model import DEFAULT, FABRIC, LEAVES, STRANGER, covers, first_cabling, host_of, leaf_of
from .simulator import BLOCK, NODE_INFO, PKEY_TABLE, PORT_INFO

ENTRY = struct.Struct("=BBHIQI8s64s")
SENT, ANSWERED, FAILED, SYNCED = range(4)
DOWN, INIT, ACTIVE = 1, 2, 4


def show(keys):
    return "{" + " ".join(f"{key:#06x}" for key in sorted(keys)) + "}"


class End:
    """One end of a card's cable: the card's port, or a switch port."""

    def __init__(self, name):
        self.name, self.state = name, DOWN
        self.blocks, self.keys = [bytes(BLOCK.size)] * self.BLOCKS, set()
        self.drifted = set()  # keys that the campaign itself has put there

    @property
    def written(self):
        return self.keys - self.drifted

    def take(self, block, data):
        """Returns whether that is news."""
        if self.blocks[block] == data:
            return False
        self.blocks[block] = data
        self.keys = {key for data in self.blocks for key in BLOCK.unpack(data) if key & DEFAULT}
        return True


class SwitchPort(End):
    BLOCKS = 1

    def __init__(self, name):
        super().__init__(name)
        self.leaf, self.number = leaf_of(name), int(name.partition("/")[2])
        self.card = None  # the last to be plugged in
        self.plugged = 0  # counts cable changes, to know a reply from before the last


class Card(End):
    BLOCKS = 4

    def __init__(self, name, guid):
        super().__init__(name)
        self.host, self.guid, self.edge, self.linked = host_of(name), guid, None, False

    def __str__(self):
        return f"{self.name} {show(self.keys)} at {self.edge.name} {show(self.edge.keys)}"

    @property
    def leaf(self):
        return self.edge.leaf

    @property
    def active(self):
        return self.linked and self.state == self.edge.state == ACTIVE

    @property
    def exposure(self):
        """Root on a host can use whatever the switch port lets through."""
        return self.written | self.edge.written if self.active else set()


class Observer:
    def __init__(self, seats, tap, report):
        """`seats` has a Simulator on each leaf, so that a leaf that is cut off can be read."""
        self._seats, self._tap, self._report = seats, tap, report
        self.console = seats[LEAVES[0]].console
        self.edges = {f"{leaf}/{n}": SwitchPort(f"{leaf}/{n}") for leaf in LEAVES
                      for node in [FABRIC.nodes[leaf]] for n in range(1, node.port_count + 1)
                      if n not in node.links or not node.links[n][0].is_switch}
        self.cards = {STRANGER: Card(STRANGER, FABRIC.guid(STRANGER))}
        self.cards[STRANGER].edge = self.edges[f"leaf1/{FABRIC.nodes[STRANGER].links[1][1]}"]
        for name, (guid, place) in first_cabling().items():
            card = self.cards[name] = Card(name, guid)
            card.edge, card.linked, self.edges[place].card = self.edges[place], True, card
        self.judge = None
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
        elif event == SENT:
            port = modifier >> 16 if attribute == PKEY_TABLE else modifier & 0xff
            end, edge = self._destination(seat, path[:hops], port)
            if not end:
                return
            self._pending[pid, number] = end, edge, edge.plugged, attribute
            self._writes += attribute != NODE_INFO
            if attribute == PKEY_TABLE and ledger:
                self._check_record(end, data, ledger, self._discovered.get((pid, edge)))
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
        if changed and edge.card and edge.card.edge is edge:
            self.counts["states judged"] += edge.card.active
            self.judge.look_at([edge.card])

    def forget_packets_of(self, pid):
        """It has ended, so no answers will be logged."""
        self.follow()
        self._pending = {key: sent for key, sent in self._pending.items() if key[0] != pid}
        self.read_devices(after_crash=True)

    def _check_record(self, end, data, ledger, guid):
        for key in BLOCK.unpack(data):
            if key in (0, DEFAULT) or covers(end.keys | end.drifted, key):
                continue
            self.counts["grants"] += 1
            decided = ledger.decided.get(guid, ())
            if not covers(decided, key):
                self._report("grant without record", f"{end.name} is sent {key:#06x}, and the "
                             f"durable log has {show(decided)} for port {guid or 0:#x}")

    # The devices

    @staticmethod
    def _address(end):
        """The route from an End's leaf, the modifier of its first block of keys, and its port."""
        if isinstance(end, Card):
            return [end.edge.number], 0, 1
        return [], end.number << 16, end.number

    def _read(self, leaf, ends):
        seat, packets = self._seats[leaf], []
        for end in ends:
            path, first, port = self._address(end)
            packets += [seat.packet(path, PKEY_TABLE, first + n) for n in range(end.BLOCKS)]
            packets.append(seat.packet(path, PORT_INFO, port))
        replies = iter(seat.exchange(packets))
        return {end: [next(replies) for _ in range(end.BLOCKS + 1)] for end in ends}

    @property
    def writes(self):
        """Changes whenever a manager writes to a card or its switch port."""
        self.follow()
        return self._writes

    def read_devices(self, after_crash=False):
        """Returns False if a manager wrote meanwhile: that may mix states that never met."""
        writes = self.writes
        if any(attribute != NODE_INFO for *_, attribute in self._pending.values()):
            return False
        ends = [*self.edges.values(), *(card for card in self.cards.values() if card.linked)]
        replies = {}
        for leaf in LEAVES:
            replies |= self._read(leaf, [end for end in ends if end.leaf == leaf])
        if writes != self.writes:
            return False
        for end, (*blocks, info) in replies.items():
            news = sum(end.take(*block) for block in enumerate(blocks))
            self.counts["writes the tap missed"] += bool(news and not after_crash)
            end.state = info[32] & 15
            end.drifted &= end.keys
        self.counts["device readings"] += 1
        self.judge.look_at(self.cards.values())
        return True

    def write_table(self, end, keys):
        """Behind the manager's back. `keys` is by index."""
        self.follow()
        seat, (path, first, _) = self._seats[end.leaf], self._address(end)
        keys = keys + [0] * (32 * end.BLOCKS - len(keys))
        blocks = [BLOCK.pack(*keys[32 * n:32 * n + 32]) for n in range(end.BLOCKS)]
        end.drifted |= set(keys) - end.keys - {0}
        seat.exchange([seat.packet(path, PKEY_TABLE, first + n, data)
                       for n, data in enumerate(blocks)])
        for n, data in enumerate(blocks):
            end.take(n, data)

    # Cables

    def unlink(self, card):
        self.follow()
        card.linked, card.state, card.edge.state = False, DOWN, DOWN
        card.edge.plugged += 1
        self.console(f'Unlink "{FABRIC.nodes[card.name].id}"[1]')
        self.judge.look_at([card])

    def link(self, card, edge):
        self.follow()
        card.linked, card.edge, edge.card = True, edge, card
        card.state = edge.state = INIT
        edge.plugged += 1
        self.console(f'Link "{FABRIC.nodes[card.name].id}"[1] '
                     f'"{FABRIC.nodes[edge.leaf].id}"[{edge.number}]')
