"""Changes to the usual two-tenant policy, and the keys that its ports hold."""

from .topology import tenant

ACME = {0x8010, 0x0100, 0x7fff}
BANK = {0x8020, 0x0100, 0x7fff}
NOTHING = {0x7fff}


def tenants(acme, bank):
    return {**tenant("acme", 0x10, acme, uses=["storage"]),
            **tenant("bank", 0x20, bank, uses=["storage"])}


AS_AT_FIRST = tenants(["a1", "a2"], ["b1", "b2"])
MOVE_A2 = tenants(["a1"], ["a2", "b1", "b2"])


def key_writes(packets):
    return [packet for packet in packets if packet.event == "request"
            and packet.method == "Set" and packet.attribute == "PKeyTable"]
