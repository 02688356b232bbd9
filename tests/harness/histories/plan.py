"""A policy as plain data. Names and keys are distinctive, so that a leak shows in any text."""

from dataclasses import dataclass, field
from typing import NamedTuple

from ..tables import FULL
from ..topology import section

DEFAULT, STORAGE, VAULT, SHARE, PLAIN = 0x7fff, 0x5e01, 0x5e02, 0x5e03, 0x5e04
SERVICES = {"scratchfs": STORAGE, "cardvault": VAULT}
TENANT_NAMES = ["aardvark", "bandicoot", "capybara", "dugong"]
TENANT_KEYS = [0x1a11, 0x1a22, 0x1a33, 0x1a44, 0x1a55]
LEASE_NAMES = ["jobkiwi", "joblemur"]
LEASE_POOL = "0x7a01-0x7a02"
HOSTS = [f"hx{number}" for number in range(1, 9)]


class Party(NamedTuple):
    """A tenant or lease is one life of a name. Any other party is a host in one role."""
    kind: str
    name: str
    life: int = 0

    @property
    def is_tenant(self):
        return self.kind in ("tenant", "lease")


def host_of(card):
    return card.partition(":")[0]


@dataclass
class Plan:
    guids: dict  # the inventory: card -> port GUID
    owners: dict = field(default_factory=dict)  # card -> Party, "management" or a service
    keys: dict = field(default_factory=dict)  # Party -> key
    uses: dict = field(default_factory=dict)  # Party -> set of services
    limited: set = field(default_factory=set)  # cards
    shared: str = None  # the card that its tenant shares
    guests: set = field(default_factory=set)
    plain: dict = field(default_factory=dict)  # card -> whether it is a full member
    nevers: dict = field(default_factory=dict)  # name -> the tenants that never reach the vault

    def tenants(self, kind="tenant"):
        return [party for party in self.keys if party.kind == kind]

    def cards(self, owner):
        return [card for card in self.guids if self.owners.get(card) == owner]

    def cards_of_host(self, host):
        return [card for card in self.guids if host_of(card) == host]

    def give(self, cards, owner):
        for card in cards:
            self.owners[card] = owner
            self.limited.discard(card)
            self.plain.pop(card, None)
            if card == self.shared:
                self.shared = None

    def end(self, party):
        self.give(self.cards(party), None)
        del self.keys[party], self.uses[party]
        self.guests.discard(party)
        self.nevers = {name: rest for name, tenants in self.nevers.items()
                       if (rest := tenants - {party})}

    def is_valid(self):
        forbidden = set().union(*self.nevers.values())
        return (all(set(self.cards(party)) - self.limited for party in self.keys)
                and all(self.cards(service) for service in SERVICES)
                and not any("cardvault" in self.uses[party] for party in forbidden)
                and not (self.shared and (not self.guests
                                          or self.owners[self.shared] in self.guests)))

    def party(self, card):
        owner = self.owners.get(card)
        if isinstance(owner, Party):
            return owner
        return Party("service" if owner in SERVICES else owner
                     or ("host" if card in self.plain else "free"), host_of(card))

    def table(self, card):
        owner = self.owners.get(card)
        keys = {DEFAULT | FULL * (owner == "management")}
        if owner in SERVICES:
            keys.add(SERVICES[owner] | FULL)
        if owner in self.keys:
            keys.add(self.keys[owner] | FULL * (card not in self.limited))
            keys.update(SERVICES[service] for service in self.uses[owner])
        if self.shared and (card == self.shared or owner in self.guests):
            keys.add(SHARE | FULL * (card == self.shared))
        if card in self.plain:
            keys.add(PLAIN | FULL * self.plain[card])
        return frozenset(keys)

    def names(self, card):
        """All that a question may call this card."""
        owner = self.owners.get(card)
        return frozenset(filter(None, [
            card, host_of(card), f"{self.guids[card]:#018x}", getattr(owner, "name", owner),
            card == self.shared and "modelshare", card in self.plain and "sidelink"]))

    def _tenant(self, party):
        cards = self.cards(party)
        text = section("tenant", party.name, pkey=self.keys[party], uses=sorted(self.uses[party]),
                       hosts=[card for card in cards if card not in self.limited],
                       limited=[card for card in cards if card in self.limited])
        if self.shared not in cards:
            return text
        return text[:-2] + section("share", "modelshare", pkey=SHARE, hosts=[self.shared],
                                   guests=sorted(guest.name for guest in self.guests)) + "}\n"

    def _partition(self):
        tenants = sorted({self.party(card).name for card in self.plain
                          if self.party(card).is_tenant})
        return section("partition", "sidelink", pkey=PLAIN, bridges=tenants * (len(tenants) > 1),
                       full=[card for card, full in self.plain.items() if full],
                       limited=[card for card, full in self.plain.items() if not full])

    def _host(self, host):
        ports = "".join(f'    port "{card.partition(":")[2]}" {{ guid = {self.guids[card]:#x} }}\n'
                        for card in self.cards_of_host(host))
        return f'host "{host}" {{\n{ports}}}\n'

    def files(self):
        files = {f"{party.name}.conf": self._tenant(party) for party in self.tenants()}
        files["hosts.conf"] = "".join(map(self._host, sorted(set(map(host_of, self.guids)))))
        files["site.conf"] = "".join([
            section("management", hosts=self.cards("management")),
            section("leases", pkeys=LEASE_POOL, may_use=["scratchfs"]),
            *(section("service", name, pkey=key, hosts=self.cards(name))
              for name, key in SERVICES.items())])
        if self.plain:
            files["plain.conf"] = self._partition()
        if self.nevers:
            files["never.conf"] = "".join(
                section("never", name, from_=sorted(party.name for party in tenants),
                        to=["cardvault"]) for name, tenants in self.nevers.items())
        return files
