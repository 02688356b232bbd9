"""What the devices hold, as the probe read it, and who can reach whom."""

import itertools
from dataclasses import dataclass, field

FULL = 0x8000
KEY_BITS = 0x7fff
SWITCH = 2
STATES = {1: "Down", 2: "Init", 3: "Armed", 4: "Active"}
PHYSICAL_DISABLED = 3


@dataclass(eq=False)
class Port:
    name: str  # "a1:mlx5_0" or "leaf1/3"
    node_guid: int
    number: int
    guid: int
    lid: int
    state: str
    disabled: bool
    enforcement: tuple  # (inbound, outbound)
    table: list  # by index, with zeros in the gaps; None if it could not be read
    capacity: int
    is_switch: bool
    sl2vl: object  # a card's list; a switch port's {output port: list} for what comes in by it
    vlarb_low: list  # of [lane, weight]
    vlarb_high: list
    peer: "Port" = field(default=None, repr=False)

    @property
    def keys(self):
        assert self.table is not None, f"the table of {self.name} could not be read"
        return {key for key in self.table if key & KEY_BITS}

    @property
    def host(self):
        return self.name.partition(":")[0]


@dataclass
class Switch:
    name: str
    guid: int
    ports: dict  # by number, with 0
    unicast: list  # output port by LID
    multicast: dict  # multicast LID -> set of ports


def keys_reach(one, other):
    """Whether two sets of keys share a partition in which at least one is a full member."""
    return any(key | FULL in other or (key & FULL and key & KEY_BITS in other) for key in one)


def _port(name, node, port):
    sl2vl = port.get("sl2vl")
    if isinstance(sl2vl, dict):
        sl2vl = {int(out): lanes for out, lanes in sl2vl.items()}
    return Port(name, node["guid"], port["number"], port["guid"], port["lid"],
                STATES.get(port["state"]), port["physical_state"] == PHYSICAL_DISABLED,
                (bool(port["inbound"]), bool(port["outbound"])), port.get("keys"),
                port.get("capacity"), node["type"] == SWITCH, sl2vl, port.get("vlarb_low"),
                port.get("vlarb_high"))


class Tables:
    """tables["a1:mlx5_0"], tables["leaf1/3"] or tables[port GUID] is a Port.

    A name may also be a host, which stands for all its ports, or a list of names.
    """

    def __init__(self, nodes, names):
        self.cards, self.switches, self._by_place = [], {}, {}
        for node in nodes:
            self._add(node, names.get(node["guid"], node["description"].replace(" ", ":")))
        for node in nodes:
            for port in node["ports"]:
                place = node["guid"], port["number"]
                self._by_place[place].peer = self._by_place.get(tuple(port.get("peer", ())))
        self.cards.sort(key=lambda port: (port.name, port.guid))
        self._by_name = {port.name: [port] for port in self._by_place.values() if port.is_switch}
        for port in self.cards:
            for name in {port.name, port.host, port.guid}:
                self._by_name.setdefault(name, []).append(port)

    def _add(self, node, name):
        is_switch = node["type"] == SWITCH
        ports = {}
        for port in node["ports"]:
            number = port["number"]
            ports[number] = _port(f"{name}/{number}" if is_switch else name, node, port)
        self._by_place.update({(node["guid"], number): port for number, port in ports.items()})
        if not is_switch:
            self.cards += ports.values()
            return
        multicast = {}
        for mlid, number in node.get("multicast", []):
            multicast.setdefault(mlid, set()).add(number)
        self.switches[name] = Switch(name, node["guid"], ports, node.get("unicast"), multicast)

    def __contains__(self, name):
        return name in self._by_name

    def __getitem__(self, name):
        ports = self.ports(name)
        assert len(ports) == 1, f"{name} has {len(ports)} ports: name one"
        return ports[0]

    def ports(self, name):
        if isinstance(name, Port):
            return [name]
        if not isinstance(name, (str, int)):
            return [port for one in name for port in self.ports(one)]
        assert name in self._by_name, f"{name} is not on the fabric"
        return self._by_name[name]

    def keys(self, name):
        """The keys that each of these ports, and each one's switch port, holds. They must agree."""
        __tracebackhide__ = True
        ports = self.ports(name)
        ports = ports + [port.peer for port in ports if port.peer and port.peer.is_switch]
        held = {port.name: sorted(map(hex, port.keys)) for port in ports}
        assert all(port.keys == ports[0].keys for port in ports), f"the tables differ: {held}"
        return ports[0].keys

    def snapshot(self):
        """Every card's and edge port's table, to compare with another moment's."""
        return {port.name: (port.table, port.peer and port.peer.table) for port in self.cards}

    def reach(self, one, other):
        """Whether any port of `one` reaches any of `other`, going by the cards' tables."""
        return any(keys_reach(a.keys, b.keys) for a in self.ports(one) for b in self.ports(other))

    def _exposure(self, group, active_only):
        """{set of keys: a port that holds it}. Root on a host can use all its switch port holds."""
        ports = [port for port in self.ports(group) if port.state == "Active" or not active_only]
        return {frozenset(port.keys | (port.peer.keys if port.peer else set())): port
                for port in ports}

    def assert_apart(self, *groups, active_only=False):
        """No port of one group reaches one of another, by its own keys or its switch port's."""
        __tracebackhide__ = True
        assert len(groups) > 1
        for one, other in itertools.combinations([self._exposure(group, active_only)
                                                  for group in groups], 2):
            for a, b in itertools.product(one, other):
                assert not keys_reach(a, b), (f"{one[a].name} {sorted(map(hex, a))} reaches "
                                              f"{other[b].name} {sorted(map(hex, b))}")

    def route(self, source, destination):
        """The switch ports by which a packet leaves on its way. Needs tables(routes=True)."""
        switches = {switch.guid: switch for switch in self.switches.values()}
        target, entry, hops = self[destination], self[source].peer, []
        while entry.is_switch:
            switch = switches[entry.node_guid]
            hops.append(switch.ports[switch.unicast[target.lid]])
            assert len(hops) < 64, "a routing loop"
            entry = hops[-1].peer
        assert entry is target, f"the route to {target.name} ends at {entry.name}"
        return hops
