"""Asks ibtenant about a history, and holds each answer against the truth."""

import json
import re
import shlex
from functools import partial

from ..command import run_ibtenant
from ..tables import KEY_BITS
from .plan import DEFAULT, LEASE_NAMES, SERVICES, TENANT_NAMES, Party
from .truth import Period, format_time, meets, parse_time

ANSWERS = {0: "yes", 1: "no", 2: "cannot tell"}
HEADLINES = {"apart": ("verified", "INCOMPLETE"), "qualified": "QUALIFIED",
             "unproven": "UNPROVEN", "not_apart": "NOT APART"}
# No tenant is told of these.
SECRETS = [*TENANT_NAMES, *LEASE_NAMES, *SERVICES, "modelshare", "sidelink", "pledge-", "ticket",
           "user-of-", "safe1", "disk1", "mgmt1", "mgmt2", "leaf1"]


def key_of(entry):
    return int(entry["pkey"], 0)


def is_stranger(party):
    return party.kind in ("free", "quarantined")


def stints_in(lines):
    """What an export's port lines say of each port, from each line to its next."""
    stints, latest = [], {}
    for line in filter(lambda line: "guid" in line, lines):
        stint = latest.pop(line["guid"], {"keys": []})
        stint["until"] = line["time"]
        if line["type"] == "released" or (line["type"] == "removed" and not line["owned"]):
            continue
        if line["type"] in ("assigned", "offline", "removed"):
            line = {"present": line["type"] == "assigned", "other_keys": 0, **line}
        latest[line["guid"]] = {**stint, **line, "from": line["time"], "until": None}
        stints.append(latest[line["guid"]])
    return [stint for stint in stints if stint["from"] != stint["until"]]


class Auditor:
    """The questions about one period, which includes `last`."""

    def __init__(self, history, first, last, bridging=True):
        self.history, self.random = history, history.random
        self.period = Period(first, last + 1, history.slices, history.gaps, bridging)
        self.gap_words = [] if bridging else ["--max-gap", "0"]
        self.words = ["--from", format_time(first), "--to", format_time(last), *self.gap_words]
        self.lives = {}  # tenant -> the steps that began and ended it, if any
        for one in history.slices:
            for party in one.lower[-1].tenants:
                self.lives.setdefault(party, [one, None])
            for party in one.lower[0].tenants - one.lower[-1].tenants:
                self.lives[party][1] = one
        self.tenants = self.period.ever(lambda scene: scene.tenants)[0]
        self.names = sorted(self.period.ever(
            lambda scene: {name for port in scene.ports for name in port.names})[0])

    def ask(self, *words, period=None):
        first, *others = reversed(self.history.managers)
        words = ["--state", first.state, *words, *(period or self.words),
                 *(word for other in others for word in ("--also", other.state))]
        self.history.asked = ["ibtenant", *map(str, words)]
        return run_ibtenant(*words, exit=(0, 1, 2))

    def two_names(self):
        """Tenants and services as often as ports, and often of two ports that may have met."""
        random = self.random
        groups = [name for name in self.names if name.isalpha()]
        names = [random.choice(random.choice([groups, self.names])) for _ in range(2)]
        scene = random.choice(random.choice(self.period.slices).upper)
        met = [link[:2] for link in scene.links if link[2] != DEFAULT] * random.randrange(2)
        for side, port in enumerate(random.choice(met) if met else []):
            names[side] = random.choice(sorted(port.names & set(self.names)) or self.names)
        return names

    def tenant(self, label):
        """A plain name is the last life that had begun; any other says when it ended."""
        name, until = re.fullmatch(r"(\w+)(?: \(until (.*)\))?", label).groups()
        lives = [party for party, (born, _) in self.lives.items()
                 if party.name == name and born.start < self.period.end]
        if not until:
            return lives[-1]
        found = [party for party in lives[:-1]
                 if self.lives[party][1].start <= parse_time(until) < self.lives[party][1].end]
        assert found, f"no earlier tenant is {label}"
        return found[0]

    def party(self, kind, label):
        party = self.tenant(label) if kind in ("tenant", "lease") else Party(kind, label)
        assert party.kind == kind, f"{party} is called a {kind}"
        return party

    def check_status(self, result, findings, maybe_findings):
        """Of `audit reach` and `audit holders`."""
        period = self.period
        surely, maybe = period.unwatched
        allowed = {0} if not (findings or surely) else set()
        allowed |= {1} if (maybe_findings or maybe) and period.maybe_watched else set()
        allowed |= {2} if not period.watched else set()
        assert result.returncode in allowed, str(result)

    # why

    def why(self, at=False):
        period, (one, other) = self.period, self.two_names()

        def keys(scene):
            return {key for a, b, key in scene.links if one in a.names and other in b.names}

        result = self.ask("why", one, other, "--json",
                          period=at and ["--at", format_time(period.start), *self.gap_words])
        pieces = period.pieces(keys)
        sure = any(must and meets(period.watched, start, end) for start, end, must, *_ in pieces)
        possible = any(may and meets(period.maybe_watched, start, end)
                       for start, end, _, may, _ in pieces)
        allowed = {"yes": possible, "no": not sure and not period.unwatched[0],
                   "cannot tell": not sure and period.unwatched[1]}
        assert allowed[ANSWERS[result.returncode]], f"{allowed}\n{result}"
        if not at:
            assert result.json["answer"] == ANSWERS[result.returncode]
            spans = result.json["spans"]["listed"]
            period.check("why", [(key_of(span), span) for span in spans], keys)
            real = {key for one in period.slices for scene in one.lower for key in keys(scene)}
            for span in spans:
                assert key_of(span) in real or span["found"], f"a guess is told as seen: {span}"
                assert span["certain"] == (parse_time(span["found"] or span["from"]) < period.end)

    # audit reach

    def check_reach(self, what, entries, subject_of, is_near, hide=lambda party: party):
        """`entries` are (subject, [party], entry). A port on the near side has a subject."""
        def facts(links):
            return lambda scene: {(subject_of(a), hide(b.party), key) for a, b, key in links(scene)
                                  if is_near(a) and not is_near(b) and a.party != b.party}

        def told(flag):
            return [((subject, party, key_of(entry)), span) for subject, parties, entry in entries
                    if not entry["split_host"] for party in parties for span in entry["spans"]
                    if span[flag]]

        def either(scene):
            return scene.links + scene.decided_links

        # A span is flagged if any of it was seen or decided, so only their union is exact.
        self.period.check(what, told("seen") + told("decided"), facts(either))
        for flag, links in ("seen", lambda scene: scene.links), \
                ("decided", lambda scene: scene.decided_links):
            must, may = self.period.ever(facts(links), exact=True)
            assert must <= {fact for fact, _ in told(flag)} <= may, f"{what}: {flag}"
        breaches = facts(lambda scene: [link for link in scene.links if (
            link[0].party, link[1].party, link[2]) in scene.breaches])
        self.period.check(f"{what}: breaches", told("breach"), breaches)
        return self.period.ever(breaches)

    def named(self, subject, entries):
        return [(subject, [self.party(entry["kind"], name) for name in entry["names"]], entry)
                for entry in entries]

    def reach(self):
        name = self.random.choice([*(party.name for party in sorted(self.tenants)), *SERVICES])
        result = self.ask("audit", "reach", name, "--json")
        entries = [named for entry in result.json["reach"] for named in self.named(
            entry["tenant"] and self.tenant(entry["tenant"]), [entry])]
        breaches = self.check_reach(
            f"reach {name}", entries, lambda port: None if name in SERVICES else port.party,
            lambda port: name in port.names)
        self.period.check(
            f"splits of {name}",
            [((entry["split_host"], subject, party), span) for subject, parties, entry in entries
             if entry["split_host"] for party in parties for span in entry["spans"]],
            lambda scene: {split for split in scene.splits if split[1].name == name})
        self.check_status(result, *breaches)

    # audit holders

    def holders(self):
        result = self.ask("audit", "holders", "hx[1-8]", "--json")
        rows = result.json["holders"]
        self.period.check(
            "holders",
            [((row["host"], self.party(row["kind"], row["tenant"] or row["host"])), row)
             for row in rows],
            lambda scene: {(port.host, port.party) for port in scene.ports
                           if port.host.startswith("hx")}, exact=False)
        for row in rows:
            for edge, change in ("from", "began"), ("until", "ended"):
                time = row[edge] and parse_time(row[edge])
                for one in self.period.slices:
                    if time and time > self.period.start and one.start <= time < one.end \
                            and not re.search("start|takeover", one.step):
                        assert row[change]["reason"] == one.step and row[change]["actor"], row
        self.check_status(result, False, False)

    # audit report

    def lapses(self, scene):
        """One that is never restored counts only in the periods that have its removal."""
        return {(name, tenants) for name, tenants, step in scene.lapses
                if (name, tenants, step) not in self.history.lapses
                or any(one.step and one.step.startswith(f"ticket{step - 1} ")
                       for one in self.period.slices)}

    def check_verdict(self, verdict, concerns):
        period = self.period
        breach = period.ever(lambda scene: {a for a, _, _ in scene.breaches if concerns(a)})
        limits = period.ever(lambda scene: {
            *(split for split in scene.splits if concerns(split[1])),
            *(port.guid for port in scene.troubled if concerns(port.party)),
            *(lapse for lapse in self.lapses(scene) if any(map(concerns, lapse[1]))),
            *("held" for party in scene.near_held if concerns(party))})
        surely, maybe = period.unwatched
        allowed = {
            "unproven": not period.watched,
            "not_apart": period.maybe_watched and breach[1],
            "qualified": period.maybe_watched and not breach[0] and (limits[1] or maybe),
            "apart": not (breach[0] or limits[0] or surely)}
        assert allowed[verdict["result"]], f"{verdict}\nis none of {allowed}"
        self.history.verdicts.add(verdict["result"])

    def check_assertions(self, assertions):
        def told(member):
            return [((one["name"], frozenset(re.findall("|".join(TENANT_NAMES), one["statement"]))),
                     span) for one in assertions for span in one[member]["listed"]]

        def worded(nevers):
            return {(name, frozenset(party.name for party in tenants)) for name, tenants in nevers}

        def broken(scene, nevers):
            reaching = {a.party for a, b, _ in scene.links if "cardvault" in b.names}
            return worded(never for never in nevers if never[1] & reaching)

        for member, facts in {
                "in_force": lambda scene: worded(scene.nevers),
                "lapses": lambda scene: worded(self.lapses(scene)),
                "broken": lambda scene: broken(scene, scene.nevers),
                "broken_while_lapsed": lambda scene: broken(scene, self.lapses(scene))}.items():
            self.period.check(member, told(member), facts, exact=False)

    def check_lists(self, report, concerns):
        def bridges(scene):
            return {key for a, b, key in scene.decided_links
                    if a.party != b.party and a.party.is_tenant and concerns(a.party)
                    and (b.party.is_tenant or is_stranger(b.party))}

        for member, facts in {
                "incidents": lambda scene: [a for a, _, _ in scene.breaches if concerns(a)],
                "joined_as_seen": lambda scene: [a for a, _, _ in scene.breaches if concerns(a)],
                "joined_as_decided": lambda scene: [],
                "split_hosts": lambda scene: [a for _, a, _ in scene.splits if concerns(a)],
                "bridges": bridges}.items():
            self.period.check(member, [(True, span) for span in report[member]["listed"]],
                              lambda scene: {True} if facts(scene) else set())
        self.period.check(
            "drift and unconfirmed",
            [(True, span) for span in report["drift"]["listed"] + report["unconfirmed"]["listed"]],
            lambda scene: {True for port in scene.troubled if concerns(port.party)})
        surely, maybe = self.period.unwatched
        assert surely <= bool(report["unwatched"]["count"]) <= maybe, report["unwatched"]

    def report(self):
        result = self.ask("audit", "report", "--json")
        report = result.json
        assert result.returncode == (report["verdict"]["result"] != "apart")
        assert {self.tenant(one["label"]) for one in report["tenants"]} == self.tenants
        for one in report["tenants"]:
            if not one["lease"]:
                self.check_summed_reach(self.tenant(one["label"]), one["reach"])
        self.check_assertions(report["assertions"])
        self.check_lists(report, lambda party: True)
        self.check_verdict(report["verdict"], lambda party: True)

    def check_summed_reach(self, tenant, entries):
        """The report sums up services and management."""
        def hide(party):
            return party.kind if party.kind in ("service", "management") else party

        self.check_reach(f"report of {tenant}",
                         [(subject, list(map(hide, parties)), entry)
                          for subject, parties, entry in self.named(tenant, entries)],
                         lambda port: tenant, lambda port: port.party == tenant, hide)

    # What a tenant is given

    def check_privacy(self, text, tenant):
        own = self.period.ever(lambda scene: {port for port in scene.ports
                                              if port.party == tenant})[1]
        keys = {key & KEY_BITS for port in own for key in port.decided}
        assert {word for word in SECRETS if word in text} <= {tenant.name}
        assert set(re.findall(r"\bhx\d\b", text)) <= {port.host for port in own}
        assert {int(guid, 16) for guid in re.findall(r"\b(?:0x)?(0002c9[0-9a-f]{10})\b", text)} \
            <= {port.guid for port in own}
        text = text.replace("A key from 0x8000 up", "")
        assert {int(key, 16) & KEY_BITS for key in re.findall(r"\b0x[0-9a-f]{4}\b", text)} <= keys

    def narrowed(self, tenant, period):
        """The same questions, about the part of the period that a tenant's report covers."""
        first, last = parse_time(period["from"]), parse_time(period["to"])
        born, ended = self.lives[tenant]
        assert first == self.period.start if born.start < self.period.start or not born.step \
            else born.start <= first < born.end
        assert ended.start <= last < ended.end if ended and ended.start < self.period.end \
            else last == self.period.end - 1
        return Auditor(self.history, first, last, self.period.bridging)

    def check_own_reach(self, tenant, entries):
        """By kind alone. A key that was never the tenant's own is not given."""
        def kind(party):
            return "tenant" if party.is_tenant else party.kind

        def facts(scene):
            return {kind(b.party) for a, b, _ in scene.links + scene.decided_links
                    if a.party == tenant != b.party} \
                | {"tenant" for _, a, _ in scene.splits if a == tenant}

        spans = [(entry["kind"], span) for entry in entries for span in entry["spans"]]
        self.period.check(f"own reach of {tenant}", spans, facts)
        self.period.check(f"own breaches of {tenant}", [one for one in spans if one[1]["breach"]],
                          lambda scene: {kind(b) for a, b, _ in scene.breaches if a == tenant})

    def check_own_ports(self, tenant, ports):
        def told(port):
            guid, keys = int(port["guid"], 0), frozenset(int(key, 0) for key in port["keys"])
            return [((guid, keys, port["present"]), port)] \
                + [((guid, "has other keys"), port)] * bool(port["other_keys"])

        def facts(scene):
            own = [port for port in scene.ports if port.party == tenant]
            return {(port.guid, port.decided, port.seen is not None) for port in own} \
                | {(port.guid, "has other keys") for port in own
                   if port.seen and port.seen - port.decided}

        self.period.check(f"ports of {tenant}", [one for port in ports for one in told(port)],
                          facts, exact=False)

    def check_own(self, tenant, report):
        own = self.narrowed(tenant, report["period"])
        own.check_own_reach(tenant, report["reach"])
        own.check_own_ports(tenant, report["ports"])
        own.check_lists(report, lambda party: party == tenant)
        own.check_verdict(report["verdict"], lambda party: party == tenant)

    def tenant_report(self, tenant):
        self.check_privacy(self.ask("audit", "report", "--tenant", tenant.name).stdout, tenant)
        result = self.ask("audit", "report", "--tenant", tenant.name, "--json")
        self.check_privacy(result.stdout, tenant)
        self.check_own(tenant, result.json)
        assert result.returncode == (result.json["verdict"]["result"] != "apart")

    def export(self, tenant):
        result = self.ask("audit", "export", "--tenant", tenant.name)
        assert result.returncode == 0, str(result)
        self.check_privacy(result.stdout, tenant)
        lines = [json.loads(line) for line in result.stdout.splitlines()]
        summary = lines[-2]
        self.check_own(tenant, {**summary, "ports": stints_in(lines),
                                "reach": [line for line in lines if line["type"] == "reach"]})
        if summary["previous"]:
            assert parse_time(summary["previous"]["from"]) >= self.lives[tenant][0].start
        master = self.history.managers[-1]
        path = master.state.parent / "evidence.jsonl"
        path.write_text(result.stdout)
        checked = run_ibtenant("audit", "export", "--verify", path, "--key",
                               self.history.first_keys[-1], exit=(0, 1))
        assert checked.stdout.startswith(HEADLINES[summary["verdict"]["result"]]), str(checked)

    def last_lives(self):
        return sorted({self.tenant(party.name) for party in self.tenants})


def a_moment(history):
    """In a step that begins or ends a tenant, it would be open which life a name means."""
    random = history.random
    one = random.choice([one for one in history.slices
                         if len({scene.tenants for scene in one.upper}) == 1
                         and (not one.step or one.lower[0].lapses == one.lower[1].lapses)])
    return random.choice([random.randrange(one.start, one.end)] * 2
                         + [time - early for time in one.round or () for early in (0, 1)])


def a_period(history):
    """Short ones more often, as a long one is seldom apart."""
    first, *others = (a_moment(history) for _ in range(history.random.choice([2, 4, 12])))
    return sorted([first, min(others, key=lambda other: abs(other - first))])


def questions(history, periods):
    """Functions that each ask one, and check the answer."""
    random = history.random
    whole = history.slices[0].start, history.slices[-1].end - 1
    for first, last in [whole, *(a_period(history) for _ in range(periods))]:
        auditor = Auditor(history, first, last, bridging=random.random() < 0.75)
        yield from [auditor.why] * 4 + [auditor.reach] * 2 + [auditor.holders, auditor.report]
        tenants = auditor.last_lives()
        for tenant in tenants if (first, last) == whole else [random.choice(tenants)]:
            yield partial(auditor.tenant_report, tenant)
            yield partial(auditor.export, tenant)
        for _ in range(3):
            moment = a_moment(history)
            yield partial(Auditor(history, moment, moment, auditor.period.bridging).why, at=True)


def cross_examine(history, periods):
    for question in questions(history, periods):
        try:
            question()
        except Exception:
            print(shlex.join(history.asked))
            raise
