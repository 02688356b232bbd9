"""What the operator means: policies, their text for either subnet manager, and the keys due."""

from dataclasses import dataclass, field

from harness import Topology, section

FULL, DEFAULT, STORAGE = 0x8000, 0x7fff, 0x0100
HOSTS = [f"h{n}" for n in range(1, 10)]
CARDS = [f"{host}:mlx5_{n}" for host in HOSTS for n in (0, 1)]
LEAF_PORTS = 15
TENANT_KEYS = [0x10, 0x20, 0x30, 0x40, 0x50]
FLAWS = ["cut short", "empty", "missing", "misspelt", "one key twice", "one host twice"]


def topology():
    """Two leaves below two spines. Each host has a card on either leaf."""
    fabric = Topology()
    for switch in "leaf1", "leaf2", "spine1", "spine2":
        fabric.add_switch(switch, ports=LEAF_PORTS if "leaf" in switch else 2)
    fabric.add_host("mgmt1", "leaf1").add_host("mgmt2", "leaf2").add_host("stor1", "leaf1")
    for host in HOSTS:
        fabric.add_host(host, ["leaf1", "leaf2"])
    for spine in "spine1", "spine2":
        fabric.link("leaf1", spine).link("leaf2", spine)
    return fabric


FABRIC = topology()
SERVERS = {"mgmt1:mlx5_0": {FULL | DEFAULT}, "mgmt2:mlx5_0": {FULL | DEFAULT},
           "stor1:mlx5_0": {FULL | STORAGE, DEFAULT}}


def first_cabling():
    """{card: (port GUID, switch port)}, as in the topology."""
    return {name: (node.port_guid, f"{node.links[1][0].name}/{node.links[1][1]}")
            for name, node in FABRIC.nodes.items() if not node.is_switch}


def host_of(card):
    return card.partition(":")[0]


@dataclass(frozen=True)
class Tenant:
    """A lease is one too. Its key is the manager's choice, and None until that is known."""
    name: str
    key: int
    hosts: tuple
    storage: bool


@dataclass(eq=False)
class Policy:
    number: int
    tenants: list
    inventory: dict = field(repr=False)  # card -> (port GUID, switch port)
    flaw: str = None

    def __repr__(self):
        tenants = " ".join(f"{t.name}={t.key:#x}:{','.join(t.hosts)}" for t in self.tenants)
        return f"<policy {self.number} {tenants}{f' ({self.flaw})' if self.flaw else ''}>"

    def tenant_of(self, card, guid, leases=()):
        if self.inventory[card][0] != guid:
            return None
        return next((t for t in [*self.tenants, *leases] if host_of(card) in t.hosts), None)

    def keys_due(self, card, guid, place, leases, pinned=True):
        if card in SERVERS:
            return SERVERS[card]
        tenant = self.tenant_of(card, guid, leases)
        if not tenant or (pinned and self.inventory[card][1] != place):
            return {DEFAULT}
        return {FULL | tenant.key, DEFAULT} | ({STORAGE} if tenant.storage else set())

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

    def ibtenant_text(self):
        """All in one file, so that a sweep never meets half of an edit."""
        lines = [f"# policy {self.number}"]
        lines += [f'switch "{name}" {{ guid = {node.guid:#x} }}'
                  for name, node in FABRIC.nodes.items() if node.is_switch]
        for host in sorted({host_of(card) for card in self.inventory}):
            lines += [f'host "{host}" {{', *[
                f'    port "{card.partition(":")[2]}" {{ guid = {guid:#x}  at = "{place}" }}'
                for card, (guid, place) in self.inventory.items() if host_of(card) == host], "}"]
        lines += [section("management", hosts=["mgmt1", "mgmt2"]),
                  section("service", "storage", pkey=STORAGE, hosts=["stor1"]),
                  section("leases", may_use=["storage"])]
        lines += [section("tenant", t.name, pkey=t.key, hosts=t.hosts,
                          **({"uses": ["storage"]} if t.storage else {}))
                  for t in self._tenants_as_written()]
        return self._damaged("\n".join(lines), 'hosts = {"h', ("pkey =", "pkye ="))

    def opensm_text(self, leases):
        """The partitions.conf that a careful operator would write by hand."""
        def members(hosts, kind):
            return [f"{guid:#x}={kind}" for card, (guid, _) in self.inventory.items()
                    if host_of(card) in hosts]

        tenants = [*self._tenants_as_written(), *leases]
        users = [host for t in tenants if t.storage for host in t.hosts]
        partitions = {
            "Default=0x7fff, ipoib": ["ALL=limited", *members(["mgmt1", "mgmt2"], "full")],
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


class Intent:
    """The policies and leases that the devices may still, or already, follow."""

    def __init__(self):
        self.policies, self.leases = set(), set()

    def add(self, other):
        self.policies |= other.policies
        self.leases |= other.leases

    def _tenants(self, card):
        for policy in self.policies:
            if tenant := policy.tenant_of(card.name, card.guid):
                yield policy, tenant
        if any(policy.inventory[card.name][0] == card.guid for policy in self.policies):
            yield from ((None, lease) for lease in self.leases if card.host in lease.hosts)

    @staticmethod
    def _has_key(tenant, key):
        return tenant.key == key if tenant.key else key not in (DEFAULT, STORAGE, *TENANT_KEYS)

    def allows(self, one, other, key):
        """Whether a single policy or lease has both cards in the tenant that has this key."""
        return any(self._has_key(tenant, key)
                   for _, tenant in set(self._tenants(one)) & set(self._tenants(other)))

    def same_owner(self, one, other, key):
        """Whether each card has, or has had, this key as a member of the same tenant."""
        def owners(card):
            return {tenant.name for _, tenant in self._tenants(card) if self._has_key(tenant, key)}
        return bool(owners(one) & owners(other))

    def one_tenant_has(self, keys):
        """True of a tenant that is changing its key."""
        tenants = [tenant for policy in self.policies for tenant in policy.tenants]
        return any(keys <= {t.key for t in tenants if t.name == name}
                   for name in {t.name for t in tenants})
