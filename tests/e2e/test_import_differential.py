"""Partition files give the devices the same keys through stock OpenSM as through import."""

import random

KEYS = ["0x10", "0x8010", "020", "32", "0x21", "0x10021", "0x8030", "0x7fff", "0xffff"]
KEYWORDS = ["ALL", "ALL", "ALL_CAS", "ALL_SWITCHES", "ALL_ROUTERS", "SELF", "A", "ALL_", "NONE"]
MEMBERSHIPS = ["", "", "=full", " = full", "=limited", "=both", "=f", "=", "=Full", "=limi"]
FLAGS = ["ipoib", "indx0", "indx0", "index0", "defmember=full", "defmember=", "def=both", "mtu=5"]


def wild_file(rng, guids):
    """Any rules that OpenSM accepts, misreadings included."""
    text = ""
    for number in range(rng.randint(1, 7)):
        title = rng.choice([f"p{number}={rng.choice(KEYS)}"] * 4 + [rng.choice(KEYS), "keyless"])
        text += ", ".join([title] + rng.sample(FLAGS, rng.randint(0, 3))) + " : "
        for _ in range(rng.randint(1, 5)):
            guid = rng.choice(guids + [0x123456])
            text += rng.choice([f"{guid:#x}", f"{guid:#018x}", str(guid), rng.choice(KEYWORDS)])
            text += rng.choice(MEMBERSHIPS) + rng.choice([", ", ",", ",\n\t", "\n", " # x\n"])
        text += f"{rng.choice(guids):#x}{rng.choice(MEMBERSHIPS)}"
        text += rng.choice([";\n", " ; ", "; # a=1: ALL;\n", f"=full {guids[0]:#x};\n"])
    return text


def tidy_file(rng, guids):
    """Tenants and a service, now and then with a rule that spoils their shape."""
    store, *cards = rng.sample(guids, len(guids))
    text = f"Default=0x7fff,ipoib: ALL={rng.choice(['limited'] * 3 + ['full'])}, SELF=full;\n"
    text += f"store=0x100,ipoib{rng.choice([',indx0'] * 3 + [''])}: {store:#x}=full;\n"
    for key in range(1, 4):
        members = ", ".join(f"{guid:#x}" for guid in cards[key - 1::3])
        text += f"t{key}={key},ipoib,indx0,defmember=full: {members}{rng.choice(['', '=limited'])};\n"
        text += rng.choice([f"store=0x100: {members};\n", ""])
    return text + rng.choice(["", f"shared=0x200: {cards[0]:#x}=full, {cards[1]:#x};\n"])
