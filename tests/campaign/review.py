"""Compares what a master says, by exit code, status and report, with what the devices hold."""

from datetime import datetime, timedelta

from .managers import leaf_under, until
from .model import DEFAULT, SERVERS, TENANT_KEYS, covers
from .observer import show
from .operators import FABRIC_ALARMS

# An alarm is in the log, and a standby has read the fabric, within about a second.
ALARM_PATIENCE = 5


class Review:
    def __init__(self, campaign):
        self._campaign, self._operator = campaign, campaign.operator
        self._report = campaign.report
        self.drifted = set()  # the Ends that the campaign has written to since the last settling
        # While the leaves are parted, by master: each (card, key) beyond the cut that it knows of.
        self._remembered = {}
        self._on_record = set()  # the masters whose report shows the breach that lasts now

    @property
    def _observer(self):
        return self._campaign.observer

    @property
    def _cards(self):
        return self._observer.cards.values()

    # What a master can know

    def _in_sight(self, manager, card):
        return not self._campaign.is_cut or card.leaf == leaf_under(manager)

    def _running(self):
        return {(card, key) for card in self._cards for key in card.exposure}

    def lose_sight(self, manager, as_newcomer=False):
        """One that did not see those ports go knows only what its own policy gives them."""
        claim = as_newcomer and until(lambda: self._operator.claim(manager), timeout=1)
        self._remembered[manager] = {
            (card, key) for card, key in self._running() if not self._in_sight(manager, card)
            and (not as_newcomer or (claim and covers(claim.keys_due(card), key)))}
        self._note_unknown()

    def _note_unknown(self):
        running = self._running()
        for remembered in self._remembered.values():
            remembered &= running
        known = set().union(*self._remembered.values())
        self._campaign.judge.known = known if self._remembered else None

    def regain_sight(self):
        """Returns whether there are keys beyond the cut that the master could not know of."""
        master = self._campaign.master
        unknown = any(not self._in_sight(master, card) and card.name not in SERVERS
                      for card, _ in self._running() - self._remembered[master])
        self._remembered.clear()
        self._note_unknown()
        return unknown

    def _leftovers(self, manager, claim):
        """Each running (card, key) whose key this master has taken away, or never gave."""
        return {(card, key) for card, key in self._running()
                if not covers(claim.keys_due(card), key)
                and (self._in_sight(manager, card) or (card, key) in self._remembered[manager])}

    def _difference(self, claim, card):
        due = claim.keys_due(card)
        if card.linked and not (card.active and card.keys == card.edge.keys == due):
            return f"{card}, {'' if card.active else 'not '}Active, should hold {show(due)}"
        return None

    # Status and report

    def after_step(self):
        managers = self._campaign.managers
        claims = {manager: self._operator.claim(manager) for manager in managers.masters}
        writes = self._observer.writes
        if not self._observer.read_devices() or self._campaign.stock:
            return
        self._note_unknown()
        for manager, claim in claims.items():
            assert managers.role(manager) == "master", f"{manager.name} is no longer master"
            if claim:
                self._review_master(manager, claim, writes)
        if claims[managers.master] and managers.role(managers.other) == "standby":
            self._review_standby(managers.other, claims[managers.master], writes)

    def _breach(self, manager, claim):
        if self._campaign.managers.two_masters and not self._campaign.is_cut:
            return "two masters write to the fabric"
        for card, key in self._leftovers(manager, claim):
            return f"{card} still has {key:#06x}"
        return None

    def _review_master(self, manager, claim, writes):
        if not (breach := self._breach(manager, claim)):
            self._on_record.discard(manager)
            return
        now = self._operator.claim(manager)
        if (not now or now.status["generation"] != claim.status["generation"]
                or now.status["phase"] != "idle" or writes != self._observer.writes):
            return
        self._campaign.counts["breaches that status must show"] += 1
        if now.silent:
            self._report("silent status", f"{breach}, and {manager.name} has no alarm for it")
        if manager not in self._on_record and self._campaign.failing_disk is not manager:
            self._on_record.add(manager)
            self.breach_on_record(manager, self._campaign.ledgers[manager].time, breach,
                                  lambda: writes != self._observer.writes)

    def _review_standby(self, standby, masters_claim, writes):
        """It can know of a tenant's key that its own policy does not give either."""
        leftovers = self._leftovers(self._campaign.master, masters_claim)
        claim = leftovers and self._operator.claim(standby)
        for card, key in sorted(leftovers, key=str) if claim else ():
            if key & DEFAULT not in TENANT_KEYS or covers(claim.keys_due(card), key):
                continue
            self._campaign.counts["breaches that a standby must show"] += 1
            if not until(lambda: not (self._operator.claim(standby) or claim).silent
                         or writes != self._observer.writes, ALARM_PATIENCE):
                self._report("silent status", f"{card} still has {key:#06x}, and the standby has "
                             "no alarm for it")
            return

    def breach_on_record(self, manager, since, breach, is_over=bool):
        """`since` is the time of one of its records, as the log's clock is not the campaign's."""
        if self._campaign.stock:
            return
        start = (datetime.fromisoformat(since) - timedelta(milliseconds=1)).isoformat()
        self._campaign.counts["breaches that the report must show"] += 1
        if not until(lambda: self._operator.verdict(manager, start) != "apart" or is_over(),
                     ALARM_PATIENCE):
            self._report("report says apart", f"{breach}, and {manager.name}'s report from {start} "
                         "says apart")

    # Exit codes

    def confirmed(self, before):
        """Exit 0 says that the ports concerned have been read back. With no change, all are."""
        manager, claim = self._campaign.master, self._operator.claim()
        if not (before and claim and self._observer.read_devices()
                and self._operator.last_generation == claim.status["generation"]
                == (self._operator.status() or {}).get("generation")):
            return
        changed = claim.status["generation"] - before.status["generation"]
        # A timer has come first, and the request does not answer for the ports that it changed.
        if changed > 1:
            return
        leftovers = {card for card, _ in self._leftovers(manager, claim)}
        for card in self._cards:
            concerned = not changed or before.keys_due(card) != claim.keys_due(card)
            if not concerned or not card.active or {card, card.edge} & self.drifted:
                continue
            difference = self._difference(claim, card)
            if card in leftovers or (difference and self._in_sight(manager, card)):
                self._report("wrong result", f"after exit 0, {difference}")
        self._campaign.counts["confirmed changes checked"] += 1

    # Recovery

    def drift_is_gone(self, card, ends):
        until(self._observer.read_devices)
        if claim := self._operator.claim():
            if any(not covers(claim.keys_due(card), key) for end in ends for key in end.drifted):
                self._report("drift outlived its interval", str(card))

    @staticmethod
    def _without_holds(claim, cards):
        """A hold accounts for running cards that differ, but for no more than `status` counts."""
        held = [card for card in cards if card.active and card.keys == card.edge.keys]
        counted = claim.status["ports"].get("held", len(held)) if claim.status["frozen"] else 0
        if len(held) <= counted or "rollback_incomplete" in claim.alarms:
            return [card for card in cards if card not in held]
        return cards

    def converge(self, timeout, holds_allowed=False):
        """Returns whether all links have come up with just the keys due."""
        left = []

        def differences(claim):
            cards = [card for card in self._cards if self._difference(claim, card)]
            return [self._difference(claim, card)
                    for card in (self._without_holds(claim, cards) if holds_allowed else cards)]

        def converged():
            claim = self._operator.claim()
            self._observer.follow()
            if not claim or (not differences(claim) and not self._observer.read_devices()):
                return False
            left[:] = differences(claim)
            if claim.status and not holds_allowed:
                left.extend(f"the alarm {kind} stands"
                            for kind in claim.alarms - {"quarantine", *FABRIC_ALARMS})
            return not left
        if not until(converged, timeout):
            self._report("no convergence", "; ".join(left) or "the manager does not answer")
            return False
        if not holds_allowed:
            for end in self.drifted:
                end.drifted.clear()
            self.drifted.clear()
        return True
