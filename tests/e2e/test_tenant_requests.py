"""What root on a tenant's host can ask of the subnet manager and its subnet administrator."""

import pytest

from harness import broadcast_mgid, section, tenant, wait_for
from harness.changes import MOVE_A2
from harness.lab import PROBE

M_KEY = 0x0123456789abcdef
SPARE_GUID = 0x0002c9aa00000001
MULTICAST_CAPACITY = 4  # its offset in SwitchInfo
# The low byte of PortInfo's capabilities.
IS_SM = {"attribute": "PortInfo", "offset": 23, "data": b"\x4a"}


@pytest.fixture
def keyed_lab(make_lab):
    return make_lab(opensm_options={"m_key": hex(M_KEY), "m_key_protection_level": 2})


def asked_for_sm_info(packets):
    return {packet.target for packet in packets
            if packet.attribute == "SMInfo" and packet.m_key == M_KEY}


def lines(lab, *words, host):
    return lab.exec(PROBE, *words, host=host).stdout.split()


def refusal(lab, port, words):
    wait_for(lambda: [alarm for alarm in lab.alarms("sa_refused") if alarm["subject"] == port
                      and words in alarm["message"]], f"a warning that says {words}")


@pytest.mark.threads
def test_a_port_that_poses_as_a_manager_is_not_sent_the_m_key(keyed_lab):
    lab = keyed_lab
    with lab.shim.capture() as packets, lab.shim.fault("patch", target="b1:mlx5_0", **IS_SM):
        lab.sweep()
        alarm, = lab.alarms("foreign_sm")
        assert alarm["subject"] == "b1:mlx5_0"
        lab.restart()
        standby = lab.standby()
        assert standby.status()["role"] == "standby"
        lab.sweep()
    assert asked_for_sm_info(packets) == {"mgmt1:mlx5_0", "mgmt2:mlx5_0"}


def test_a_master_outside_management_is_still_deferred_to(keyed_lab):
    standby = keyed_lab.standby(policy={"management.conf": section("management", hosts=["mgmt2"])})
    wait_for(lambda: standby.alarms("foreign_sm"), "the standby's alarm")
    standby.restart()
    assert (keyed_lab.status()["role"], standby.status()["role"]) == ("master", "standby")


def test_a_manager_that_joins_management_is_asked_at_once(keyed_lab):
    lab = keyed_lab
    lab.apply({"management.conf": section("management", hosts=["mgmt1"])})
    with lab.shim.fault("patch", target="mgmt2:mlx5_0", **IS_SM):
        lab.sweep()
        assert lab.alarms("foreign_sm")
        with lab.shim.fault("drop", "Get", "SMInfo", target="mgmt2:mlx5_0") as asked:
            lab.apply({"management.conf": section("management", hosts=["mgmt1", "mgmt2"])})
            wait_for(lambda: asked.hits, "the question")
        assert lab.alarms("foreign_sm") == []


def test_the_default_sa_key_shows_the_m_key_to_management_alone(keyed_lab):
    assert keyed_lab.probe("m-key", 1, host="mgmt2") == M_KEY
    assert keyed_lab.probe("m-key", 1, host="a1") == 0


@pytest.mark.threads
def test_a_host_sets_aliases_on_its_own_tenants_ports_only(lab):
    tables = lab.tables()
    own, server = tables["a1:mlx5_0"].lid, tables["stor1:mlx5_0"].lid
    assert lab.probe("alias", server, SPARE_GUID, host="a1") is None
    refusal(lab, "a1:mlx5_0", "alias GUIDs of a port that is not its tenant's")
    assert lab.probe("alias", own, SPARE_GUID, host="a1")
    assert lab.probe("path", SPARE_GUID, host="a2")["dlid"] == own
    assert lab.probe("alias", own, SPARE_GUID + 1, host="a2")
    assert lab.probe("alias", server, SPARE_GUID + 2, host="mgmt2")
    lab.ibtenant("status")


def test_an_absent_cards_guid_cannot_be_taken(lab):
    lab.unlink("b1")
    lab.sweep()
    taken = lab.probe("alias", lab.tables()["a1:mlx5_0"].lid, lab.guid("b1"), host="a1")
    lab.relink("b1")
    lab.sweep()
    assert lab.path("b2", "b1") and not taken
    refusal(lab, "a1:mlx5_0", "take another port's GUID")


def test_an_alias_gives_way_to_a_new_card(lab):
    assert lab.probe("alias", lab.tables()["a1:mlx5_0"].lid, SPARE_GUID, host="a1")
    assert lab.probe("join-for", SPARE_GUID, "ff15::1", 0x8010, host="a1")
    lab.swap_card("spare:mlx5_0", SPARE_GUID)
    lab.sweep()
    assert lab.probe("path", SPARE_GUID, host="mgmt2")["dlid"] == lab.tables()["spare:mlx5_0"].lid
    assert lab.join("a2", 0x10, "ff15::1") is None


def test_service_records_are_their_own_tenants(lab):
    server = lab.guid("stor1"), 0x8100, 7
    assert lab.probe("service", "set", *server, host="stor1")
    assert lab.probe("service", "delete", *server, host="a1") is None
    assert lab.probe("service", "set", lab.guid("b1"), 0x0100, 7, host="a1") is None
    refusal(lab, "a1:mlx5_0", "service records of a port that is not its tenant's")
    assert lab.probe("service", "get", *server, host="b1")

    answers = lines(lab, "service", "set", lab.guid("b1"), 0x8020, *range(1, 34), 1, host="b1")
    assert answers == ["true"] * 32 + ["null", "true"]
    refusal(lab, "b1:mlx5_0", "more services than a port may have")


def test_a_hosts_service_records_go_with_its_key(lab):
    old, kept = (lab.guid("a2"), 0x8010, 1), (lab.guid("a2"), 0x0100, 2)
    for record in old, kept:
        assert lab.probe("service", "set", *record, host="a2")
    assert lab.probe("service", "get", *old, host="a1")
    lab.apply(MOVE_A2)
    lab.apply(tenant("acme", 0x10, ["a1", "a2"], uses=["storage"]) |
              tenant("bank", 0x20, ["b1", "b2"], uses=["storage"]))
    assert lab.probe("service", "get", *old, host="a1") is None
    assert lab.probe("service", "get", *kept, host="stor1")


def test_the_broadcast_group_of_a_key_to_come_cannot_be_taken(lab):
    taken = lab.join("a1", 0x10, broadcast_mgid(0x30), create=True)
    lab.apply(tenant("newcomer", 0x30, ["spare"]))
    assert lab.join("spare", 0x30) and not taken
    refusal(lab, "a1:mlx5_0", "create a multicast group of another partition")


@pytest.mark.parametrize("by_sweep", [False, True])
def test_a_squatted_group_gives_way_to_the_policy(lab, by_sweep):
    assert lab.join("a1", 0x10, "ff12::77", create=True)
    lab.write({"feed.conf": 'partition "feed" {\n pkey = 0x30\n full = {"spare"}\n'
                            ' group "ff12::77" { }\n}\n'})
    (lab.sweep if by_sweep else lab.apply)()
    assert lab.join("spare", 0x30, "ff12::77")["pkey"] == 0x8030
    assert lab.alarms("multicast") == []


def test_a_host_cannot_put_a_server_in_a_group(lab):
    assert lab.probe("join-for", lab.guid("stor1"), "ff15::1", 0x8100, host="a1") is None
    refusal(lab, "a1:mlx5_0", "multicast groups of a port that is not its tenant's")


def test_a_tenant_cannot_use_up_the_multicast_lids(make_lab):
    lab = make_lab(start=False)
    lab.shim.fault("patch", attribute="SwitchInfo", offset=MULTICAST_CAPACITY, data=bytes([0, 64]))
    lab.start()
    made = len(lines(lab, "fill-groups", 0x8010, host="a1")) - 1
    assert 24 <= made <= 32
    assert lines(lab, "fill-groups", 0x0100, host="a2") == ["null"]
    refusal(lab, "a2:mlx5_0", "share of the multicast groups")
    assert lab.join("a2", 0x10, "ff15::8010:1")
    assert lab.join("b1", 0x20, "ff15::1", create=True)
    lab.apply(tenant("newcomer", 0x30, ["spare"]))
    assert lab.join("spare", 0x30)


def test_a_broadcast_between_limited_members_is_no_violation(lab):
    tables = lab.tables()
    source, target = tables["a1:mlx5_0"], tables["b1:mlx5_0"]
    for lid in lab.join("a1", 0x100)["mlid"], target.lid:
        lab.probe("trap", 257, source.lid, lid, 0x0100, source.guid, target.guid, host="b1")
    records = wait_for(lambda: [record for record in lab.records("violation")
                                if record["target"]["host"] == "b1"], "the record")
    assert lab.records("violation") == records
