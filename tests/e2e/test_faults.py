"""Lost packets, lying cards, ports that leave, full disks and crashes in mid-change."""

import errno

import pytest

from harness import section, tenant, wait_for
from harness.changes import ACME, BANK, MOVE_A2, NOTHING, key_writes, tenants
from harness.managers import cut_uplinks, mend_uplinks


def wait_until_confirmed(lab):
    wait_for(lambda: not lab.status()["ports"]["unconfirmed"], "every port to be confirmed")


@pytest.mark.parametrize("fault", ["drop", "ignore", "reject"])
@pytest.mark.parametrize("side", ["card", "switch"])
def test_a_host_gains_nothing_while_one_revocation_is_unconfirmed(lab, fault, side):
    target = "a2:mlx5_0" if side == "card" else lab.edge("a2:mlx5_0")
    with lab.shim.fault(fault, "Set", "PKeyTable", target=target):
        result = lab.apply(MOVE_A2, exit=1).json
        assert [port["name"] for port in result["unconfirmed"]] == ["a2:mlx5_0", "a2:mlx5_1"]
        lab.sweep()
        tables = lab.tables()
        assert 0x8020 not in tables["a2:mlx5_0"].keys | tables["a2:mlx5_1"].keys
        assert "a2:mlx5_0" in lab.alarms("unconfirmed")[0]["message"]
        lab.ibtenant("status", exit=1)
    wait_until_confirmed(lab)
    assert lab.keys("a2") == BANK
    assert lab.records("outcome", host="a2")[-1]["confirmed"]
    assert lab.alarms("unconfirmed") == []


def test_a_key_passes_on_only_once_every_former_holder_has_lost_it(lab):
    with lab.shim.fault("drop", "Set", "PKeyTable", target="a1:mlx5_1"):
        lab.apply({"tenants.d/acme.conf": None, **tenant("heir", 0x10, ["spare"])}, exit=1)
        assert lab.keys("spare") == NOTHING
    wait_until_confirmed(lab)
    assert lab.keys("spare") == {0x8010, 0x7fff}
    assert lab.keys("a1") == NOTHING


@pytest.mark.parametrize("enforcement", [True, False])
def test_a_stuck_card_cannot_lock_its_former_tenant_out(make_lab, enforcement):
    lab = make_lab(enforcement=enforcement)
    with lab.shim.fault("ignore", "Set", "PKeyTable", target="a2:mlx5_0"):
        lab.apply(tenants(["a1", "spare"], ["b1", "b2"]), exit=1)
        assert (0x8010 in lab.keys("spare")) == enforcement
        lab.write_table("a1:mlx5_0", [0xffff])
        lab.unlink("a1:mlx5_0")
        lab.relink("a1:mlx5_0")
        lab.sweep()
        assert lab.keys("a1") == ACME


def test_a_stuck_card_still_holds_its_key_up_after_a_restart(make_lab):
    lab = make_lab(enforcement=True)
    with lab.shim.fault("ignore", "Set", "PKeyTable", target="a1:mlx5_1"):
        lab.apply({"tenants.d/acme.conf": None, **tenant("heir", 0x10, ["spare"])}, exit=1)
        lab.restart()
        assert 0x8010 in lab.tables()["a1:mlx5_1"].keys - lab.keys(lab.edge("a1:mlx5_1"))
        assert lab.keys("spare") == NOTHING
    wait_until_confirmed(lab)
    assert lab.keys("spare") == {0x8010, 0x7fff}


def test_a_card_that_writes_itself_a_key_locks_no_member_out_after_a_restart(make_lab):
    lab = make_lab(enforcement=True)
    lab.stop()
    lab.write_table("b1:mlx5_0", [0x8010, 0x7fff])
    with lab.shim.fault("ignore", "Set", "PKeyTable", target="b1:mlx5_0"):
        lab.start()
        lab.write_table("a1:mlx5_0", [0xffff])
        lab.unlink("a1:mlx5_0")
        lab.relink("a1:mlx5_0")
        lab.sweep()
        assert lab.keys("a1") == ACME


def test_a_new_member_that_links_up_waits_for_a_former_one_too(make_lab):
    lab = make_lab(enforcement=False)
    lab.unlink("spare:mlx5_1")
    lab.sweep()
    with lab.shim.fault("ignore", "Set", "PKeyTable", target="a2:mlx5_0"):
        lab.apply(tenants(["a1", "spare"], ["a2", "b1", "b2"]), exit=1)
        lab.relink("spare:mlx5_1")
        lab.sweep()
        assert 0x8010 not in lab.keys("spare")


def test_a_revoking_write_never_puts_a_key_back(lab):
    edge = lab.edge("a2:mlx5_0")
    with lab.shim.fault("reject", "Get", "PKeyTable", target=edge):
        lab.apply(MOVE_A2, exit=1)
        with lab.shim.capture() as packets:
            lab.apply({**tenant("acme", 0x10, ["a1", "a2"]), **tenant("bank", 0x20, ["b1"])},
                      exit=1)
    writes = [packet.keys for packet in key_writes(packets) if packet.target == edge]
    assert writes and not any(0x8010 in keys for keys in writes)
    wait_until_confirmed(lab)
    assert lab.keys("a2") == {0x8010, 0x7fff}


def test_a_holder_whose_cable_opensm_forgets_still_holds_its_key_up(lab):
    edge = lab.edge("a1:mlx5_0")
    with lab.shim.fault("drop", "Set", target=edge), \
            lab.shim.fault("drop", "Get", "PKeyTable", target=edge):
        lab.apply({"tenants.d/acme.conf": None, **tenant("heir", 0x10, ["spare"])}, exit=1)
        lab.unlink("b2:mlx5_0")
        lab.sweep()
        lab.apply(exit=1)
        tables = lab.tables()
        assert tables[edge].state != "Active" or tables.keys("spare") == NOTHING
    wait_until_confirmed(lab)
    assert lab.keys("spare") == {0x8010, 0x7fff}


def test_a_returning_leaf_brings_no_unconfirmed_holder_back(lab):
    cut_uplinks(lab, "leaf2")
    lab.sweep()
    lab.apply({"tenants.d/acme.conf": None, **tenant("heir", 0x10, ["spare"])}, exit=1)
    lab.ibtenant("waive", "leaf2", "--reason", "believed to be off")
    with lab.shim.fault("ignore", "Set", "PKeyTable", target="a1:mlx5_1"):
        mend_uplinks(lab, "leaf2")
        lab.sweep()
        assert lab.tables()[lab.edge("a1:mlx5_1")].state == "Init"


def test_nothing_is_written_down_a_route_that_now_leads_elsewhere(make_lab):
    lab = make_lab(opensm_options={"sweep_on_trap": False, "sweep_interval": 86400})
    wait_for(lambda: lab.status()["statistics"]["last_verified"], "the first read-back")
    lab.recable("mgmt1:mlx5_0", "leaf2/12")
    lab.write(MOVE_A2)
    with lab.shim.capture() as packets:
        result = lab.request("apply")["result"]
    assert "not where the last sweep found it" in result["unconfirmed"][0]["problem"]
    assert not [packet for packet in key_writes(packets) if 0x8020 in packet.keys
                and not packet.card.startswith(("a2", "b"))]
    lab.sweep()
    assert lab.keys("a2") == BANK


def test_an_unrelated_grant_does_not_wait_for_a_stuck_port(lab):
    with lab.shim.fault("drop", "Set", "PKeyTable", target="a2:mlx5_0"):
        lab.apply(tenants(["a1"], ["b1", "b2", "spare"]), exit=1)
        assert lab.keys("spare") == BANK


def test_a_grant_whose_reply_was_lost_is_still_revoked(lab):
    with lab.shim.fault("drop_reply", "Get", "PKeyTable", target="spare:mlx5_0", skip=2):
        lab.apply(tenants(["a1", "a2", "spare"], ["b1", "b2"]), exit=1)
        lab.apply(tenants(["a1", "a2"], ["b1", "b2"]), exit=1)
    wait_until_confirmed(lab)
    assert lab.keys("spare") == NOTHING


def test_a_few_lost_packets_are_made_up_for(lab):
    with lab.shim.fault("drop", "Set", "PKeyTable", count=3):
        lab.apply(MOVE_A2)
    assert lab.keys("a2") == BANK


def test_a_busy_device_is_asked_again(lab):
    # More often than a round would try by itself.
    with lab.shim.fault("busy", "Set", "PKeyTable", target="a2:mlx5_0", count=4):
        lab.apply(MOVE_A2)
    assert lab.keys("a2") == BANK


@pytest.mark.threads
def test_packets_that_the_simulator_itself_loses_do_not_hang_opensm(lab):
    card = lab.topology.select("a2:mlx5_0")[0].id
    lab.console(f'Error "{card}"[1] 100 22')
    assert lab.apply(MOVE_A2, exit=1).json["unconfirmed"][0]["problem"] \
        == "the port does not answer"
    lab.sweep()
    lab.console(f'Error "{card}"[1] 0 22')
    lab.sweep()
    wait_until_confirmed(lab)
    assert lab.keys("a2") == BANK


def test_lanes_that_the_fabric_has_lost_do_not_block_a_change_of_keys(lab):
    lab.apply({"qos.conf": "".join(section("qos", name, share=20) for name in "xyz")})
    lab.restart(opensm_options={"max_op_vls": 2})
    assert "warning" in lab.apply(MOVE_A2, exit=(0, 1)).stderr
    assert lab.keys("a2") == BANK


def test_a_new_link_that_cannot_be_confirmed_does_not_go_active(lab):
    lab.unlink("a2:mlx5_0")
    lab.sweep()
    lab.apply(MOVE_A2)
    with lab.shim.fault("ignore", "Set", "PKeyTable", target="a2:mlx5_0"):
        lab.relink("a2:mlx5_0")
        lab.sweep()
        assert lab.tables()[lab.edge("a2:mlx5_0")].state == "Init"
        assert "kept down" in lab.alarms("unconfirmed")[0]["message"]
    wait_for(lambda: lab.tables()["a2:mlx5_0"].state == "Active", "the link")
    assert lab.keys("a2") == BANK


def test_a_port_that_leaves_in_mid_change_frees_the_others_and_returns_right(lab):
    with lab.shim.fault("drop", None, "PKeyTable", target="a2:mlx5_0"):
        lab.apply(MOVE_A2, exit=1)
        lab.unlink("a2:mlx5_0")
        lab.sweep()
    wait_until_confirmed(lab)
    assert lab.tables()["a2:mlx5_1"].keys == BANK
    assert lab.records("port_left", host="a2")
    lab.relink("a2:mlx5_0")
    lab.sweep()
    assert lab.keys("a2") == BANK
    assert lab.records("decision", host="a2")[-1]["cause"] == "link up"


@pytest.mark.parametrize("error", [errno.ENOSPC, errno.EROFS])
def test_with_no_log_grants_stop_and_revocations_go_on(lab, error):
    with lab.shim.disk_error(error):
        assert "cannot write the audit log" in lab.apply(MOVE_A2, exit=1).stderr
        lab.sweep()
        assert lab.keys("a2") == {0x0100, 0x7fff}
        assert lab.keys("a1") == ACME
    wait_until_confirmed(lab)
    assert lab.keys("a2") == BANK
    assert lab.records("gap")
    assert lab.records("decision", host="a2", tenant="bank")
    lab.ibtenant("audit", "verify")


@pytest.mark.parametrize("writes", [0, 2, 4, 6, 7])
def test_a_crash_at_any_write_ends_closed_and_on_record(make_lab, writes):
    lab = make_lab(plugin_options={"reload": "apply"})
    with lab.shim.fault("kill_after", "Set", "PKeyTable", skip=writes, count=1):
        lab.apply(MOVE_A2, exit=2)
        wait_for(lambda: not lab.alive(), "the crash")
    lab.kill()
    tables = lab.tables()
    held = set().union(*(tables[name].keys for card in ("a2:mlx5_0", "a2:mlx5_1")
                         for name in (card, lab.edge(card))))
    assert not {0x8010, 0x8020} <= held
    if 0x8020 in held:
        assert lab.records("decision", host="a2", tenant="bank")

    lab.start()
    if writes < 4:
        # The move was never stored, but what it has revoked is not given back.
        assert not lab.keys("a2:mlx5_0") & {0x8010, 0x8020} and lab.status()["frozen"]
        lab.apply()
    assert lab.keys("a2") == BANK
    assert lab.records("outcome", host="a2")[-1]["confirmed"]
    lab.ibtenant("audit", "verify")
