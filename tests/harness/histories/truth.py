"""What held at each time of a history. Times are microseconds; a span leaves out its end.

Between two steps the probe has read the devices, so the truth is one scene. Within a step it lies
between two bounds: what held both before and after must be told, and nothing may be told that held
neither before nor after. A *fact* is anything hashable that a function finds in a scene.
"""

import itertools
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta, timezone
from functools import cache, cached_property
from typing import NamedTuple

from ..tables import FULL, KEY_BITS
from .plan import Party

FOREVER = 1 << 62
EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)


def parse_time(text):
    return (datetime.fromisoformat(text) - EPOCH) // timedelta(microseconds=1)


def format_time(time):
    return (EPOCH + timedelta(microseconds=time)).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


class Port(NamedTuple):
    guid: int
    host: str
    names: frozenset
    party: Party
    decided: frozenset
    seen: frozenset  # None while it is not on the fabric


def links(ports, table):
    """(port, port, key) for all that reach each other, in both orders."""
    return [(a, b, key & KEY_BITS) for a, b in itertools.permutations(ports, 2) for key in table(a)
            if key | FULL in table(b) or (key & FULL and key & KEY_BITS in table(b))]


@dataclass(eq=False)
class Scene:
    ports: list
    tenants: frozenset
    nevers: frozenset  # of (name, tenants)
    lapses: frozenset  # of (name, tenants, the number of the step that began it)
    held: frozenset = frozenset()  # the GUIDs that a master holds back after a takeover

    @cached_property
    def near_held(self):
        """The parties that a held port belongs to or reaches."""
        held = [port for port in self.ports if port.guid in self.held]
        return {port.party for port in held} | {
            other.party for port in held for other in self.present
            if any(a | 0x8000 == b | 0x8000 and (a | b) & 0x8000
                   for a in port.seen or () for b in other.seen)}

    @cached_property
    def present(self):
        return [port for port in self.ports if port.seen is not None]

    @cached_property
    def links(self):
        return links(self.present, lambda port: port.seen)

    @cached_property
    def decided_links(self):
        return links(self.present, lambda port: port.decided)

    @cached_property
    def breaches(self):
        """(party, party, key). A policy that joins tenants with no bridge is never accepted."""
        decided = {(a.party, b.party, key) for a, b, key in self.decided_links}
        return {(a.party, b.party, key) for a, b, key in self.links
                if a.party != b.party and (a.party.is_tenant or b.party.is_tenant)} - decided

    @cached_property
    def splits(self):
        """(host, tenant, tenant)."""
        return {(a.host, a.party, b.party) for a, b in itertools.permutations(self.present, 2)
                if a.host == b.host and a.party != b.party
                and a.party.is_tenant and b.party.is_tenant}

    @cached_property
    def troubled(self):
        return {port for port in self.present if port.seen != port.decided}

    def with_keys(self, guid, keys):
        return replace(self, ports=[
            port._replace(seen=port.seen | keys) if port.guid == guid and port.seen else port
            for port in self.ports])


@dataclass
class Slice:
    start: int
    end: int
    lower: list  # scenes: what holds in all of them must be told
    upper: list  # scenes: only what holds in one of them may be told
    step: str = None  # its reason; None between steps
    round: tuple = None  # from its first record to its last, where a step is just one clean round

    def bounds(self, facts):
        return (set.intersection(*(set(facts(scene)) for scene in self.lower)),
                set().union(*map(facts, self.upper)))

    def pieces(self, facts, exact):
        """(start, end, must, may). In a round, both what it grants and what it revokes count."""
        must, may = self.bounds(facts)
        if not (exact and self.round):
            return [(self.start, self.end, must, may)]
        (first, last), (before, after) = self.round, (set(facts(scene)) for scene in self.lower)
        return [(self.start, first, before, may if len(self.upper) > 2 else before),
                (first, last, before | after, may),
                (last, self.end, after, may if len(self.upper) > 2 else after)]


@dataclass
class Gap:
    start: int  # when the master stopped, or its last record
    sure_end: int  # when the next was started
    end: int  # when that had read the fabric
    same_tables: bool


@dataclass
class Period:
    """The truth from `start` to before `end`."""
    start: int
    end: int
    slices: list
    gaps: list
    bridging: bool = True  # False for --max-gap 0
    watched: list = field(init=False)  # spans that were surely watched, and those that may be
    maybe_watched: list = field(init=False)

    def __post_init__(self):
        self.slices = [one for one in self.slices if one.start < self.end and one.end > self.start]
        gaps = [gap for gap in self.gaps if not (gap.same_tables and self.bridging)]
        self.watched = self._without((gap.start, gap.end) for gap in gaps)
        self.maybe_watched = self._without((gap.start + 1, gap.sure_end) for gap in gaps)

    def _without(self, holes):
        edges = [0, *itertools.chain(*holes), FOREVER]
        spans = [(max(start, self.start), min(end, self.end))
                 for start, end in zip(edges[::2], edges[1::2])]
        return [(start, end) for start, end in spans if start < end]

    @property
    def unwatched(self):
        """Whether some of it surely was, and whether some may have been."""
        whole = [(self.start, self.end)]
        return self.maybe_watched != whole, self.watched != whole

    def pieces(self, facts, exact=True):
        facts = cache(facts)
        return [(max(start, self.start), min(end, self.end), must, may, one)
                for one in self.slices for start, end, must, may in one.pieces(facts, exact)
                if max(start, self.start) < min(end, self.end)]

    def ever(self, facts, exact=False):
        """The facts that surely held at some time, and those that may have."""
        pieces = self.pieces(facts, exact)
        return (set().union(*(piece[2] for piece in pieces)),
                set().union(*(piece[3] for piece in pieces)))

    def check(self, what, told, facts, exact=True):
        """`told` is a list of (fact, span as JSON)."""
        spans = {}
        for fact, span in told:
            start = parse_time(span["from"])
            end = parse_time(span["until"]) if span["until"] else FOREVER
            assert self.start <= start < self.end and start <= end, f"{what}: {fact} in {span}"
            spans.setdefault(fact, []).append((start, end))
        for start, end, must, may, one in self.pieces(facts, exact):
            when = f"from {format_time(start)} to {format_time(end)} ({one.step or 'at rest'})"
            for fact in must:
                assert covers(spans.get(fact, []), start, end), \
                    f"{what} leaves out {fact} {when}; it has {show(spans.get(fact, []))}"
            for fact in spans.keys() - may:
                assert not meets(spans[fact], start, end), \
                    f"{what} makes up {fact} {when}: {show(spans[fact])}"


def covers(spans, start, end):
    for first, last in sorted(spans):
        if first <= start:
            start = max(start, last)
    return start >= end


def meets(spans, start, end):
    return any(first < end and last > start for first, last in spans)


def show(spans):
    return [[format_time(time) if time < FOREVER else None for time in span] for span in spans]
