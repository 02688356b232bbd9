"""What real devices act on and the simulator's ignore, as the shim sees it sent."""

import pytest

from harness import section, tenant, wait_for
from harness.changes import MOVE_A2

# Offsets in PortInfo.
CAPABILITIES, STATE, REREGISTER = 20, 32, 51
OLD_KEY, NEW_KEY = 0x1111222233334444, 0x0123456789abcdef
GOLD = {"qos.conf": section("qos", "gold", share=60, police=True, sl=5)}


def acme(**settings):
    return tenant("acme", 0x10, ["a1", "a2"], uses=["storage"], **settings)


def advertise_reregistration(lab, target=None):
    lab.shim.fault("patch", attribute="PortInfo", target=target, offset=CAPABILITIES, data=b"\x02")


def requests(packets):
    return [packet for packet in packets if packet.event == "request"]


def reregistrations(packets):
    return [p for p in requests(packets)
            if (p.method, p.attribute) == ("Set", "PortInfo") and p.data[REREGISTER] & 0x80]


def test_a_changed_group_asks_its_members_to_join_again(make_lab):
    lab = make_lab(start=False)
    for card in "a1:mlx5_0", "a1:mlx5_1", "b1:mlx5_0":
        advertise_reregistration(lab, card)
    lab.start()
    # Of acme's ports, a1:mlx5_1 has not joined, and a2's cannot be asked.
    assert lab.join("a1", 0x10) and lab.join("a2", 0x10) and lab.join("b1", 0x20)
    lid = lab.tables()["a1:mlx5_0"].lid

    for files, field, value in [(acme(mtu=1024), "mtu", 1024),
                                (acme(mtu=1024, rate="2.5G"), "rate", 2),
                                ({**GOLD, **acme(mtu=1024, rate="2.5G", qos="gold")}, "sl", 5)]:
        with lab.shim.capture() as packets:
            lab.apply(files)
        asked, = reregistrations(packets)
        assert asked.target == "a1:mlx5_0" and asked.data[STATE] & 0xf == 0
        assert lab.join("a1", 0x10)[field] == value
    card = lab.tables()["a1:mlx5_0"]
    assert (card.lid, card.state) == (lid, "Active")

    with lab.shim.capture() as packets:
        lab.apply(tenant("idle", 0x30, ["spare"]))
        lab.sweep()
        lab.write(acme())
        lab.sweep()
    assert [p.target for p in reregistrations(packets)] == ["a1:mlx5_0"]


def test_a_card_in_a_members_place_is_not_sent_its_lid(make_lab):
    lab = make_lab(start=False, opensm_options={"sweep_on_trap": False, "sweep_interval": 86400})
    advertise_reregistration(lab, "a1:mlx5_0")
    lab.start()
    assert lab.join("a1", 0x10)
    lab.swap_card("a1:mlx5_0")
    with lab.shim.capture() as packets:
        lab.apply(acme(mtu=1024), exit=(0, 1))
    assert lab.join("a2", 0x10)["mtu"] == 1024
    assert reregistrations(packets) == []


def wrong_keys(packets, held):
    """The plugin's packets that lack their device's M_Key. `held` follows the writes."""
    own = next(p.agent for p in packets if p.attribute == "PKeyTable" and p.method == "Set")
    # The shim can name a route's end only once that has answered.
    answered = {tuple(p.path): p.target for p in packets if p.event == "reply"}
    wrong, kinds = [], set()
    for packet in requests(packets):
        target = answered[tuple(packet.path)] if packet.target == "0x0" else packet.target
        device, _, port = target.partition("/")
        if packet.agent == own:
            kinds.add((packet.method, packet.attribute))
            wrong += [packet] * (packet.m_key != held.get(device, OLD_KEY))
        if (packet.method, packet.attribute) == ("Set", "PortInfo") and port in ("", "0"):
            held[device] = int.from_bytes(packet.data[:8], "big")
    return wrong, kinds


@pytest.mark.parametrize("lookup", [True, False])
def test_every_packet_carries_its_devices_m_key(make_lab, lookup):
    """With m_key_lookup, the devices start with an older key, and one card never takes the new."""
    options = {"m_key": hex(OLD_KEY), "m_key_protection_level": 2, "m_key_lookup": lookup}
    lab = make_lab(start=False, enforcement=True, opensm_options=options,
                   plugin_options={"duplicates": "disable"})
    # OpenSM sends the new key even to the card that rejected it, and would lose that card.
    lab.shim.check_m_keys(not lookup)
    advertise_reregistration(lab, "a1:mlx5_0")
    lab.start()
    lab.stop()
    assert f"{lab.guid('a2'):#018x} {OLD_KEY:#018x}" in (lab.folder / "guid2mkey").read_text()
    lab.write(MOVE_A2)
    if lookup:
        lab.shim.fault("reject", "Set", "PortInfo", target="a2:mlx5_0")

    with lab.shim.capture() as packets:
        lab.start(opensm_options={**options, "m_key": hex(NEW_KEY if lookup else OLD_KEY)})
        wait_for(lambda: lab.status()["statistics"]["last_verified"], "the read-back")
        assert lab.join("a1", 0x10)
        lab.apply({**tenant("bank", 0x20, ["b1", "b2"]), **GOLD, **acme(qos="gold")})
        if lookup:
            # Looking for a duplicate GUID sends a packet through every switch port.
            lab.unlink("spare:mlx5_0")
            lab.sweep()
            lab.set_guid("spare:mlx5_0", lab.guid("b1:mlx5_0"))
            lab.relink("spare:mlx5_0")
            wait_for(lambda: lab.alarms("port_disabled"), "the search")
    held = {}
    wrong, kinds = wrong_keys([p for p in packets if not (
        lookup and (p.target, p.method, p.attribute) == ("a2:mlx5_0", "Set", "PortInfo"))], held)
    assert not wrong
    assert kinds == {("Get", "NodeInfo")} | {
        (method, attribute) for method in ("Get", "Set")
        for attribute in ("PKeyTable", "PortInfo", "SL2VL", "VLArbitration")}
    assert set(held.values()) == {NEW_KEY if lookup else OLD_KEY}
    assert ("a2:mlx5_0" in held) != lookup
