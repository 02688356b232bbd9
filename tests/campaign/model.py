"""What the operator means: policies, their text for either subnet manager, and the keys due."""

from dataclasses import dataclass, field, replace

from harness import Topology, section

FULL, DEFAULT, STORAGE = 0x8000, 0x7fff, 0x0100
HOSTS = [f"h{n}" for n in range(1, 10)]
CARDS = [f"{host}:mlx5_{n}" for host in HOSTS for n in (0, 1)]
STRANGER = "rack2:mlx5_0"  # in no inventory, and unplugged until it is mispatched
LEAF_PORTS = {"leaf1": 15, "leaf2": 16}
LEAVES = tuple(LEAF_PORTS)
MANAGEMENT = ["mgmt1", "mgmt2", "mgmt3"]
INVENTORY_FILE = "inventory.conf"
TENANT_KEYS = [0x10, 0x20, 0x30, 0x40, 0x50]
FLAWS = ["cut short", "empty", "missing", "misspelt", "one key twice", "one host twice"]


def host_of(card):
    return card.partition(":")[0]


def leaf_of(place):
    return place.partition("/")[0]


def topology():
    """Two leaves below two spines. Each host has a card on either leaf."""
    fabric = Topology()
    for switch in "leaf1", "leaf2", "spine1", "spine2":
        fabric.add_switch(switch, ports=LEAF_PORTS.get(switch, 2))
    fabric.add_host("mgmt1", "leaf1").add_host("mgmt2", "leaf2").add_host("stor1", "leaf1")
    for host in HOSTS:
        fabric.add_host(host, ["leaf1", "leaf2"])
    for spine in "spine1", "spine2":
        fabric.link("leaf1", spine).link("leaf2", spine)
    return fabric.add_host(host_of(STRANGER), "leaf1").add_host("mgmt3", "leaf2")


FABRIC = topology()
SERVERS = {**{f"{host}:mlx5_0": {FULL | DEFAULT} for host in MANAGEMENT},
           "stor1:mlx5_0": {FULL | STORAGE, DEFAULT}}


def first_cabling():
    """{card: (port GUID, switch port)}, as in the topology."""
    return {name: (node.port_guid, f"{node.links[1][0].name}/{node.links[1][1]}")
            for name, node in FABRIC.nodes.items() if not node.is_switch and name != STRANGER}


@dataclass(frozen=True)
class Tenant:
    """A lease is one too. Its key is the manager's choice, and None until that is known."""
    name: str
    key: int
    hosts: tuple
    storage: bool = True

    @property
    def keys(self):
        return {FULL | self.key, DEFAULT} | ({STORAGE} if self.storage else set())


@dataclass(eq=False)
class Policy:
    number: int
    tenants: list
    inventory: dict = field(repr=False)  # card -> (port GUID, switch port)
    flaw: str = None

    def __repr__(self):
        tenants = " ".join(f"{t.name}={t.key:#x}:{','.join(t.hosts)}" for t in self.tenants)
        return f"<policy {self.number} {tenants}{f' ({self.flaw})' if self.flaw else ''}>"

    def knows(self, card, guid, place=None):
        """Whether the inventory has this very card and, if `place` is given, has it there."""
        listed, pin = self.inventory.get(card, (None, None))
        return listed == guid and place in (None, pin)

    def tenant_of(self, host, leases=()):
        return next((t for t in [*self.tenants, *leases] if host in t.hosts), None)

    def keys_due(self, card, guid, place=None, leases=()):
        if card in SERVERS:
            return SERVERS[card]
        tenant = self.knows(card, guid, place) and self.tenant_of(host_of(card), leases)
        return tenant.keys if tenant else {DEFAULT}

    def deletes_a_tenant_of(self, other):
        return bool({t.name for t in other.tenants} - {t.name for t in self.tenants})

    def after_timer(self, trial):
        """What a timer may bring back of this policy: no port passes from one owner to another."""
        def returns(card):
            before, now = self.tenant_of(host_of(card)), trial.tenant_of(host_of(card))
            return (not before or not now or before.name == now.name
                    or not trial.knows(card, *self.inventory[card]))
        return replace(self, inventory={card: entry for card, entry in self.inventory.items()
                                        if returns(card)})

    def _tenants_as_written(self):
        first, second, *rest = self.tenants
        if self.flaw == "one key twice":
            second = Tenant(second.name, first.key, second.hosts, second.storage)
        elif self.flaw == "one host twice":
            second = Tenant(second.name, second.key, second.hosts + first.hosts[:1], second.storage)
        return [first, second, *rest]

    def _damaged(self, text, cut_after, word):
        """None stands for a file that is missing."""
        if self.flaw == "cut short":
            return text[:text.rindex(cut_after) + len(cut_after)]
        if self.flaw == "misspelt":
            return text.replace(*word, 1)
        return {"empty": "", "missing": None}.get(self.flaw, text)

    def _inventory_text(self):
        lines = [f'switch "{name}" {{ guid = {node.guid:#x} }}'
                 for name, node in FABRIC.nodes.items() if node.is_switch]
        for host in sorted({host_of(card) for card in self.inventory}):
            lines += [f'host "{host}" {{', *[
                f'    port "{card.partition(":")[2]}" {{ guid = {guid:#x}  at = "{place}" }}'
                for card, (guid, place) in self.inventory.items() if host_of(card) == host], "}"]
        return "\n".join(lines) + "\n"

    def ibtenant_files(self):
        """{name: text}, with a file for each tenant. No two policies have the same fabric.conf."""
        tenants = {f"tenants.d/{t.name}.conf":
                   section("tenant", t.name, pkey=t.key, hosts=t.hosts,
                           **({"uses": ["storage"]} if t.storage else {}))
                   for t in self._tenants_as_written()}
        files = {INVENTORY_FILE: self._inventory_text(), **tenants, "fabric.conf": "".join([
            f"# policy {self.number}\n", section("management", hosts=MANAGEMENT),
            section("service", "storage", pkey=STORAGE, hosts=["stor1"]),
            section("leases", uses=["storage"])])}
        for name in files if self.flaw in ("empty", "missing") else [min(tenants)]:
            files[name] = self._damaged(files[name], 'hosts = {"h', ("pkey =", "pkye ="))
        return {name: text for name, text in files.items() if text is not None}

    def opensm_text(self, leases):
        """The partitions.conf that a careful operator would write by hand."""
        def members(hosts, kind):
            return [f"{guid:#x}={kind}" for card, (guid, _) in self.inventory.items()
                    if host_of(card) in hosts]

        tenants = [*self._tenants_as_written(), *leases]
        users = [host for t in tenants if t.storage for host in t.hosts]
        partitions = {
            "Default=0x7fff, ipoib": ["ALL=limited", *members(MANAGEMENT, "full")],
            f"storage={STORAGE:#x}, ipoib": members(["stor1"], "full") + members(users, "limited"),
            **{f"{t.name}={t.key:#x}, ipoib, indx0": members(t.hosts, "full") for t in tenants}}
        text = "".join(f"{head} : {', '.join(ports)} ;\n" for head, ports in partitions.items())
        return self._damaged(text, " : 0x2c9", ("ipoib :", "ipoib"))


def covers(keys, key):
    """A full member has all that a limited one has."""
    return key in keys or key | FULL in keys


def shared_partitions(one, other):
    """The partitions through which the holders of these two sets of keys reach each other."""
    return {key & DEFAULT for a, b in ((one, other), (other, one)) for key in a
            if key & FULL and (key in b or key & DEFAULT in b)}
