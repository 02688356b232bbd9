"""Judges the forwarding tables that the probe has read. It shares no code with the product."""

import graphlib
from collections import Counter, defaultdict

from .topology import Topology, base_policy, section, tenant


class Routes:
    """`tables` is lab.tables(routes=True). A link is the switch Port that it leaves by."""

    def __init__(self, tables):
        self.tables = tables
        self.switches = {switch.guid: switch for switch in tables.switches.values()}

    def _tree(self, target, lid):
        """{switch GUID: the port it sends `lid` to}, nearest first. Every switch must deliver."""
        tree = {}
        for guid in self.switches:
            way = []
            while guid not in tree:
                switch = self.switches[guid]
                port = switch.ports.get(switch.unicast[lid])
                assert port, f"{switch.name} has no route to {target.name}"
                way.append(port)
                if port is target or port.peer is target:
                    break
                assert port.peer and port.peer.is_switch, f"{port.name} misses {target.name}"
                assert len(way) < 64, f"the route to {target.name} goes round in a circle"
                guid = port.peer.node_guid
            tree.update((port.node_guid, port) for port in reversed(way))
        return tree

    def assert_sound(self, lmc=0):
        """Every switch reaches every LID, and all those routes together have no credit loop."""
        waits_for = defaultdict(set)
        targets = [(card, card.lid + offset) for card in self.tables.cards
                   for offset in range(1 << lmc)]
        targets += [(switch.ports[0], switch.ports[0].lid) for switch in self.switches.values()]
        for target, lid in targets:
            assert target.lid, f"{target.name} has no LID"
            tree = self._tree(target, lid)
            for port in tree.values():
                if port.peer and port.peer.is_switch:
                    waits_for[port].add(tree[port.peer.node_guid])
        graphlib.TopologicalSorter(waits_for).prepare()

    def load(self, hosts):
        """{link: routes} for the routes between these hosts' ports."""
        cards = self.tables.ports(hosts)
        senders = Counter(card.peer.node_guid for card in cards)
        load = Counter()
        for card in cards:
            flow = dict(senders)
            for guid, port in reversed(self._tree(card, card.lid).items()):
                if flow.get(guid) and port.peer.is_switch:
                    load[port] += flow[guid]
                    flow[port.peer.node_guid] = flow.get(port.peer.node_guid, 0) + flow[guid]
        return load

    def shared(self, *tenants):
        """The links that carry the internal routes of more than one of these lists of hosts."""
        users = Counter(link for hosts in tenants for link in self.load(hosts))
        return {link for link, count in users.items() if count > 1}

    def spines(self, hosts):
        """The names of the switches, other than leaves, that routes between these hosts cross."""
        return {name for link in self.load(hosts)
                if not (name := link.name.partition("/")[0]).startswith("leaf")}

    def flood(self, source, mlid):
        """{card's name: copies} that a multicast packet from this card arrives at."""
        copies, entries = Counter(), [self.tables[source].peer]
        for entry in entries:
            assert len(entries) <= len(self.switches), "the multicast tree has a loop"
            switch = self.switches[entry.node_guid]
            for number in switch.multicast.get(mlid, set()) - {entry.number}:
                peer = switch.ports[number].peer
                if peer.is_switch:
                    entries.append(peer)
                else:
                    copies[peer.name] += 1
        return dict(copies)


def two_level_tree(leaves, spines, hosts):
    """Each leaf has hosts such as "n2-1" on leaf2, and one cable to each spine, in that order."""
    topology = Topology()
    for leaf in range(1, leaves + 1):
        topology.add_switch(f"leaf{leaf}", ports=hosts + spines + 2)
        for host in range(1, hosts + 1):
            topology.add_host(f"n{leaf}-{host}", f"leaf{leaf}")
    for spine in range(1, spines + 1):
        topology.add_switch(f"spine{spine}", ports=leaves + 2)
        for leaf in range(1, leaves + 1):
            topology.link(f"leaf{leaf}", f"spine{spine}")
    return topology.add_host("mgmt1", "leaf1")


def routing(*engines, **settings):
    return {"routing.conf": section("routing", engine=engines, **settings)}


def reserving(topology, members, spines):
    """The `tenant` engine, and tenants t1, t2... with these hosts and spines."""
    files = {**base_policy(topology), **routing("tenant")}
    for number, (hosts, own) in enumerate(zip(members, spines), 1):
        files.update(tenant(f"t{number}", number, hosts, **({"spines": own} if own else {})))
    return files
