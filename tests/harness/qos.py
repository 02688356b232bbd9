"""Two QoS classes on the two-tenant lab, and what their tests read from it."""

import pytest

from .topology import section, tenant

GOLD, BRONZE, BULK, DROP = 1, 2, 11, 15
EITHER_SWITCH = pytest.mark.parametrize("lane_maps", [True, False])


def classes(gold=60, **more):
    text = (section("qos", "gold", share=gold, police=True, sl=GOLD)
            + section("qos", "bronze", share=20, police=False, sl=BRONZE))
    return {"qos.conf": text + "".join(section("qos", n, **s) for n, s in more.items())}


def tenants(acme=("a1", "a2"), bank=("b1", "b2")):
    return {**tenant("acme", 0x10, list(acme), uses=["storage"], qos="gold"),
            **tenant("bank", 0x20, list(bank), uses=["storage"], qos="bronze")}


def lanes(lab, host, sl):
    """The lanes that what `host` sends on `sl` takes out of its switches."""
    tables = lab.tables(lanes=True)
    found = set()
    for card in tables.ports(host):
        switch = card.peer.name.partition("/")[0]
        found |= {lane_of[sl] for out, lane_of in card.peer.sl2vl.items()
                  if out and tables[f"{switch}/{out}"].peer}
    return found


def assert_shares(lab, wanted, hosts=("a1", "b2", "stor1", "mgmt1")):
    tables = lab.tables(lanes=True)
    cards = [card for host in hosts for card in tables.ports(host)]
    trunks = [port for port in (tables[f"spine1/{n}"] for n in range(1, 5)) if port.peer]
    assert trunks
    for port in cards + [card.peer for card in cards] + trunks:
        total = sum(weight for _, weight in port.vlarb_low)
        shares = {lane: 100 * weight / total for lane, weight in port.vlarb_low if weight}
        assert shares == pytest.approx(wanted, abs=2), port.name


def give_cards_four_lanes(lab):
    """As a ConnectX has; ibsim's have eight. Byte 37 of PortInfo starts with VLCap."""
    for node in lab.topology.nodes.values():
        if not node.is_switch:
            lab.shim.fault("patch", None, "PortInfo", target=node.name, offset=37, data=b"\x30")


def hide_lane_maps(lab):
    """Takes IsSLMappingSupported out of the switches' CapabilityMask, which ends at byte 23."""
    for node in lab.topology.nodes.values():
        if node.is_switch:
            lab.shim.fault("patch", None, "PortInfo", f"{node.name}/0", offset=23, data=b"\x08")


def map_writes(packets):
    return [p for p in packets
            if (p.event, p.method, p.attribute) == ("request", "Set", "SL2VL")]


def enters_by(lab, packet, host):
    edges = {lab.edge(f"{host}:mlx5_{n}") for n in (0, 1)}
    return f"{packet.target.partition('/')[0]}/{packet.modifier >> 8 & 0xff}" in edges


def gold_lane(packet):
    return packet.data[0] & 0xf


def qos_writes(packets):
    return [p for p in packets if (p.event, p.method) == ("request", "Set")
            and p.attribute in ("SL2VL", "VLArbitration")]
