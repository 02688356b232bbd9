"""Random changes to a plan. One that finds nothing to choose from raises IndexError."""

from .plan import HOSTS, SERVICES, TENANT_KEYS, TENANT_NAMES, Party, host_of

NEVER_NAMES = ["pledge-one", "pledge-two", "pledge-three"]


def movable(plan):
    return [card for card in plan.guids
            if host_of(card) in HOSTS and plan.party(card).kind != "lease"]


def some_host(plan, random):
    return plan.cards_of_host(host_of(random.choice(movable(plan))))


def move(plan, random):
    plan.give(some_host(plan, random), random.choice(plan.tenants()))


def free(plan, random):
    plan.give(some_host(plan, random), None)


def split(plan, random):
    plan.give([random.choice(movable(plan))], random.choice(plan.tenants()))


def manage(plan, random):
    cards = [card for card in plan.cards("management") if host_of(card) in HOSTS]
    plan.give(cards or some_host(plan, random), None if cards else "management")


def serve(plan, random):
    plan.give(some_host(plan, random), "scratchfs")


def limit(plan, random):
    plan.limited ^= {random.choice(plan.cards(random.choice(plan.tenants())))}


def use(plan, random):
    plan.uses[random.choice(plan.tenants())] ^= {random.choice(list(SERVICES))}


def swap_keys(plan, random):
    one, other = random.choice(plan.tenants()), random.choice(plan.tenants())
    plan.keys[one], plan.keys[other] = plan.keys[other], plan.keys[one]


def add_tenant(plan, random):
    taken = [party.name for party in plan.keys]
    party = Party("tenant", [name for name in TENANT_NAMES if name not in taken][0],
                  random.getrandbits(30))
    plan.keys[party] = random.choice([key for key in TENANT_KEYS if key not in plan.keys.values()])
    plan.uses[party] = set(random.sample(["scratchfs"], random.randrange(2)))
    plan.give(some_host(plan, random), party)


def end_tenant(plan, random):
    plan.end(random.choice(plan.tenants() if len(plan.tenants()) > 2 else []))


def share(plan, random):
    owner = random.choice(plan.tenants())
    plan.shared = None if plan.shared and random.randrange(2) else random.choice(plan.cards(owner))
    plan.guests = {party for party in plan.tenants() if party != owner and random.randrange(3)}


def partition(plan, random):
    """With members of two tenants, it is a bridge."""
    cards = [card for card in movable(plan) if plan.party(card).kind in ("tenant", "free", "host")]
    chosen = [] if plan.plain and random.randrange(2) else random.sample(cards, min(3, len(cards)))
    plan.plain = {card: not index or random.random() < 0.5 for index, card in enumerate(chosen)}


def assert_all(plan, random):
    """Also what restores an assertion that has lapsed."""
    tenants = frozenset(plan.tenants()[1:])
    for party in tenants:
        plan.uses[party].discard("cardvault")
    plan.nevers = {random.choice(NEVER_NAMES[:2]): tenants} if tenants else {}


def weaken(plan, random):
    """The tenant that is let off may get the vault at once."""
    name = random.choice(list(plan.nevers))
    party = random.choice(sorted(plan.nevers[name]))
    rest = plan.nevers.pop(name) - {party}
    if rest and random.randrange(3):
        plan.nevers[name] = rest
    if random.randrange(2):
        plan.uses[party].add("cardvault")


def rename(plan, random):
    """Into one assertion or two, which together say the same."""
    tenants = sorted(plan.nevers.pop(random.choice(list(plan.nevers))))
    for party in tenants:
        name = random.choice(NEVER_NAMES)
        plan.nevers[name] = plan.nevers.get(name, frozenset()) | {party}


EDITS = [move, move, free, free, split, manage, serve, limit, use, swap_keys, add_tenant,
         end_tenant, share, partition, assert_all, weaken, rename]
