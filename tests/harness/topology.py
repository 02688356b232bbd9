"""Small fabrics and policies for tests, written with no help from the product."""

import re
from dataclasses import dataclass, field

CARD_GUIDS = 0x0002c90300000000
SWITCH_GUIDS = 0x0002c90200000000


@dataclass(eq=False)
class Node:
    """A switch, or a card with one port. ibsim makes that port's GUID the node's plus 1."""
    name: str  # "leaf1" or "a1:mlx5_0"
    guid: int
    port_count: int
    is_switch: bool
    description: str
    speed: str = "4xEDR"
    enrolled: bool = True
    links: dict = field(default_factory=dict)  # port number -> (Node, port number)

    @property
    def id(self):
        """The simulator's name for it, which stays the same when its GUID is changed."""
        return f"{'S' if self.is_switch else 'H'}-{self.guid:016x}"

    @property
    def port_guid(self):
        return self.guid if self.is_switch else self.guid + 1

    @property
    def host(self):
        return self.name.partition(":")[0]

    def free_port(self):
        return next(n for n in range(1, self.port_count + 1) if n not in self.links)


class Topology:
    def __init__(self):
        self.nodes = {}

    def add_switch(self, name, ports=36, enrolled=True):
        guid = SWITCH_GUIDS + (len(self.nodes) + 1) * 0x10
        self.nodes[name] = Node(name, guid, ports, True, name, enrolled=enrolled)
        return self

    def add_host(self, name, switches, speed="4xEDR", description=None, enrolled=True):
        """Gives the host a card for each switch in `switches`, a name or a list of them."""
        for index, switch in enumerate([switches] if isinstance(switches, str) else switches):
            card = f"{name}:mlx5_{index}"
            guid = CARD_GUIDS + (len(self.nodes) + 1) * 0x10
            self.nodes[card] = Node(card, guid, 1, False, description or card.replace(":", " "),
                                    speed, enrolled)
            self.link(card, switch)
        return self

    def link(self, one, other):
        one, other = self.nodes[one], self.nodes[other]
        near, far = one.free_port(), other.free_port()
        one.links[near], other.links[far] = (other, far), (one, near)
        return self

    def select(self, name):
        """The switch or card of that name, or all the cards of that host."""
        if name in self.nodes:
            return [self.nodes[name]]
        cards = [node for node in self.nodes.values() if node.host == name]
        assert cards, f"the topology has no {name}"
        return cards

    def guid(self, name):
        """The port GUID of a card, or of a host's first."""
        return self.select(name)[0].port_guid

    def text(self):
        """As ibnetdiscover prints it."""
        lines = []
        for node in self.nodes.values():
            kind = "Switch" if node.is_switch else "Ca"
            lines += [f"switchguid={node.guid:#x}({node.guid:x})" if node.is_switch
                      else f"caguid={node.guid:#x}",
                      f'{kind}\t{node.port_count} "{node.id}"\t\t# "{node.description}"']
            for number, (peer, far) in sorted(node.links.items()):
                near_guid = "" if node.is_switch else f"({node.port_guid:x})"
                far_guid = "" if peer.is_switch else f"({peer.port_guid:x})"
                lid = "" if node.is_switch else "lid 0 lmc 0 "
                speed = peer.speed if node.is_switch else node.speed
                lines.append(f'[{number}]{near_guid}\t"{peer.id}"[{far}]{far_guid}\t\t'
                             f'# {lid}"{peer.description}" lid 0 {speed}')
            lines.append("")
        return "\n".join(lines)

    def inventory(self, pinned=True):
        """inventory.conf for the enrolled nodes."""
        lines, hosts = [], {}
        for node in filter(lambda node: node.enrolled, self.nodes.values()):
            if node.is_switch:
                lines.append(f'switch "{node.name}" {{ guid = {node.guid:#018x} }}')
                continue
            switch, number = node.links[1]
            at = f'  at = "{switch.name}/{number}"' if pinned and switch.enrolled else ""
            hosts.setdefault(node.host, []).append(
                f'    port "{node.name.partition(":")[2]}" {{ guid = {node.port_guid:#018x}{at} }}')
        for host, ports in hosts.items():
            lines += [f'host "{host}" {{', *ports, "}"]
        return "\n".join(lines) + "\n"

    @classmethod
    def parse(cls, text):
        """Reads what `ibtenant lab topology` prints."""
        topology, by_id, cables = cls(), {}, []
        for line in text.splitlines():
            if found := re.match(r'(Switch|Ca)\s+(\d+) "(.-(\w+))"\s+# "([^"]*)"', line):
                kind, ports, node_id, guid, description = found.groups()
                node = Node(description.replace(" ", ":"), int(guid, 16), int(ports),
                            kind == "Switch", description)
                by_id[node_id] = topology.nodes[node.name] = node
            elif found := re.match(r'\[(\d+)\](?:\((\w+)\))?\s*"([^"]+)"\[(\d+)\]', line):
                if found[2] and not node.is_switch:
                    node.guid = int(found[2], 16) - 1
                cables.append((node, int(found[1]), found[3], int(found[4])))
        for node, near, peer, far in cables:
            node.links[near] = (by_id[peer], far)
        return topology


def star(*hosts, cards=1):
    """One switch, leaf1, with mgmt1, mgmt2 and these hosts."""
    topology = Topology().add_switch("leaf1", ports=max(36, len(hosts) * cards + 4))
    topology.add_host("mgmt1", "leaf1").add_host("mgmt2", "leaf1")
    for host in hosts:
        topology.add_host(host, ["leaf1"] * cards)
    return topology


def two_leaves():
    """The usual test fabric: leaf1 and leaf2 below spine1 and spine2.

    a1, a2, b1, b2 and spare have a card on each leaf; mgmt1 and stor1 are on leaf1; mgmt2 on leaf2.
    """
    topology = Topology()
    for switch in "leaf1", "leaf2", "spine1", "spine2":
        topology.add_switch(switch, ports=12)
    topology.add_host("mgmt1", "leaf1").add_host("mgmt2", "leaf2")
    for host in "a1", "a2", "b1", "b2", "spare":
        topology.add_host(host, ["leaf1", "leaf2"])
    topology.add_host("stor1", "leaf1")
    for leaf in "leaf1", "leaf2":
        topology.link(leaf, "spine1").link(leaf, "spine2")
    return topology


def _value(key, value):
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int):
        return f"{value:#06x}" if key == "pkey" else str(value)
    if isinstance(value, str):
        return f'"{value}"'
    return "{" + ", ".join(f'"{item}"' for item in value) + "}"


def section(kind, name=None, **settings):
    """section("qos", "gold", share=60). Write `from` as `from_`."""
    body = "".join(f"    {key.rstrip('_')} = {_value(key, value)}\n"
                   for key, value in settings.items())
    return f'{kind} "{name}" {{\n{body}}}\n' if name else f"{kind} {{\n{body}}}\n"


def tenant(name, pkey, hosts, **settings):
    """{file name: text} for one tenant."""
    return {f"tenants.d/{name}.conf": section("tenant", name, pkey=pkey, hosts=hosts, **settings)}


def base_policy(topology):
    """The inventory, with the hosts named mgmt* as management."""
    managers = sorted({node.host for node in topology.nodes.values()
                       if node.name.startswith("mgmt") and node.enrolled})
    return {"inventory.conf": topology.inventory(),
            "management.conf": section("management", hosts=managers)}


def two_tenants(topology):
    """The usual policy for two_leaves(): acme (0x10) and bank (0x20) use storage (0x100)."""
    return {**base_policy(topology),
            "storage.conf": section("service", "storage", pkey=0x100, hosts=["stor1"]),
            **tenant("acme", 0x10, ["a1", "a2"], uses=["storage"]),
            **tenant("bank", 0x20, ["b1", "b2"], uses=["storage"])}
