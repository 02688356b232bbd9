"""Holds the devices to what the operator last asked for, whatever any manager believes."""

from collections import defaultdict
from dataclasses import dataclass

from .model import (DEFAULT, LEAVES, SERVERS, STORAGE, Policy, Tenant, covers, shared_partitions)
from .observer import show


@dataclass(eq=False)
class Request:
    """A policy that the operator has asked for, or a lease under that policy."""
    policy: Policy
    lease: Tenant = None


class Judge:
    """A request stands from when it is made until another replaces it.

    Several policies stand only while the operator cannot know which is in force, as when a manager
    died without a reply. Both leaves have the same requests, unless each has a master of its own.
    """

    def __init__(self, cards, pinned, report):
        self._cards = [card for card in cards.values() if card.name not in SERVERS]
        self._pinned, self._report = pinned, report
        self._standing = {leaf: [] for leaf in LEAVES}
        # By (card, partition): each (request, tenant name) that has given it, since the card was
        # last without it.
        self._rights = defaultdict(set)
        self._served = defaultdict(set)  # End -> the keys that it had, Active, at the last look
        self._found = {}  # card -> the keys that a new master found it running with
        self.isolated = set()  # the hosts that are to gain no key, whatever else stands
        self.apart = False  # whether keys on different leaves cannot meet
        self.known = None  # during a cut: each (card, key) that the master beyond it knows of

    # Requests

    def _tenant(self, request, card, place=None):
        policies = [request.policy]
        if request.lease:
            policies += [other.policy for other in self._standing[card.leaf] if not other.lease]
        if not any(policy.knows(card.name, card.guid, place) for policy in policies):
            return None
        if request.lease:
            return request.lease if card.host in request.lease.hosts else None
        return request.policy.tenant_of(card.host)

    def _asked_for(self, card, place=None):
        """Yields each key that a standing request gives the card, with the request and tenant."""
        for request in self._standing[card.leaf]:
            if tenant := self._tenant(request, card, place):
                yield from ((key, request, tenant.name) for key in tenant.keys)

    def _note_rights(self, card):
        for key, *right in self._asked_for(card):
            self._rights[card, key & DEFAULT].add(tuple(right))

    def open(self, request, leaves=LEAVES):
        for leaf in leaves:
            if request not in self._standing[leaf]:
                self._standing[leaf].append(request)
        for card in self._cards:
            self._note_rights(card)
        return request

    def close(self, requests, leaves=LEAVES):
        for leaf in leaves:
            self._standing[leaf] = [one for one in self._standing[leaf] if one not in requests]
        kept = {card: {key & DEFAULT for key in (
            *card.keys, *card.edge.keys, *self._found.get(card, ()),
            *(key for key, *_ in self._asked_for(card)))} for card in self._cards}
        for card, partition in list(self._rights):
            if partition not in kept[card]:
                del self._rights[card, partition]

    def policies(self, leaves=LEAVES):
        return {request for leaf in leaves for request in self._standing[leaf] if not request.lease}

    # What a manager that was away cannot know

    def note_new_master(self):
        """It cannot know of a revocation that never reached the port, until it is asked anew."""
        self._found = {card: card.keys & card.edge.keys for card in self._cards if card.active}

    def was_found(self, hosts, partition):
        return any(key & DEFAULT == partition for card, keys in self._found.items()
                   if card.host in hosts for key in keys)

    def forget_found(self, partition=None):
        self._found = {card: {key for key in keys if partition not in (None, key & DEFAULT)}
                       for card, keys in self._found.items()}

    # States of the devices

    def look_at(self, cards):
        for card in cards:
            if card.name in SERVERS:
                continue
            for key in self._gains(card):
                self._judge_gain(card, key)
            for other, partition in self.joined(card):
                self._report("reach", f"{card} reaches {other} by {partition:#06x}")

    def _gains(self, card):
        """A link that goes Active gains all the keys in its tables."""
        gained = set()
        for end in (card, card.edge) if card.edge.card is card else [card]:
            keys = end.written if card.active else set()
            gained |= {key for key in keys if not covers(self._served[end], key)}
            self._served[end] = keys
        return sorted(gained - {DEFAULT})

    def _judge_gain(self, card, key):
        self._note_rights(card)
        if card.host in self.isolated:
            self._report("grant nobody asked for", f"{card} is isolated, and has gained {key:#06x}")
        due = {key for key, *_ in self._asked_for(card, card.edge.name if self._pinned else None)}
        if not covers(due, key):
            if not covers(self._found.get(card, ()), key):
                self._report("grant nobody asked for", f"{card} has gained {key:#06x}, and the "
                             f"operator last asked for {show(due | {DEFAULT})}")
            elif not self._rights[card, key & DEFAULT]:
                # What the new master found was drift.
                for end in card, card.edge:
                    end.drifted.add(key)
                return
        for other in self._cards:
            for held in other.exposure if other.host == card.host else ():
                if self._have_two_owners((card, key), (other, held)):
                    self._report("two tenants' keys", f"{card} has gained {key:#06x}, beside "
                                 f"{other}")

    def _owners(self, card, key):
        return {name for _, name in self._rights[card, key & DEFAULT]}

    def _have_two_owners(self, gained, held):
        partitions = {gained[1] & DEFAULT, held[1] & DEFAULT} - {DEFAULT, STORAGE}
        return (len(partitions) == 2 and not self._owners(*gained) & self._owners(*held)
                and (self.known is None or gained[0].leaf == held[0].leaf or held in self.known))

    def joined(self, card):
        """Yields each card that this one reaches and should not, with the partition."""
        exposure = card.exposure
        for other in self._cards if exposure - {DEFAULT} else ():
            if other.host == card.host or (self.apart and other.leaf != card.leaf):
                continue
            for partition in shared_partitions(exposure, other.exposure):
                if not self._may_share(card, other, partition):
                    yield other, partition

    def any_joined(self):
        return any(any(self.joined(card)) for card in self._cards)

    def _may_share(self, one, other, partition):
        """A key that a switch port stops need hold others up only if it has changed owner."""
        if self._rights[one, partition] & self._rights[other, partition]:
            return True
        return (partition not in shared_partitions(one.edge.written, other.edge.written)
                and self._owners(one, partition) & self._owners(other, partition))
