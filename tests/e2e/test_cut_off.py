"""Ports that cannot confirm a revocation: behind a lost leaf, or on a card that does not answer."""

import re

from harness import section, tenant, two_leaves, two_tenants, wait_for
from harness.changes import ACME, BANK, MOVE_A2, NOTHING, tenants
from harness.managers import cut_uplinks, fail_over, mend_uplinks, reboot, start_standby


def cut_leaf2(lab):
    cut_uplinks(lab, "leaf2")
    lab.sweep()


def only_the_leaf_is_missed(manager):
    return [(alarm["kind"], alarm["subject"]) for alarm in manager.alarms()
            if alarm["severity"] == "alarm"] == [("switch_missing", "leaf2")]


def test_a_host_with_a_rail_behind_a_lost_leaf_waits_for_it(lab):
    cut_leaf2(lab)
    result = lab.apply(MOVE_A2, exit=1).json
    problems = {port["name"]: port["problem"] for port in result["unconfirmed"]}
    assert "out of reach" in problems["a2:mlx5_1"]
    assert "a2:mlx5_1" in problems["a2:mlx5_0"] and "ibtenant waive" in problems["a2:mlx5_0"]

    lab.restart()
    assert not lab.keys("a2:mlx5_0") & {0x8010, 0x8020}
    assert "ibtenant waive a2:mlx5_1" in lab.ibtenant("status", exit=1).stdout
    report = lab.ibtenant("audit", "report", "--json", exit=1).json
    assert report["alarms"]["cut_off"] == "alarm" and "out of the subnet manager's sight" in str(
        report["verdict"]["reasons"])

    mend_uplinks(lab, "leaf2")
    lab.sweep()
    wait_for(lambda: lab.status()["healthy"], "the revocation and the grant")
    assert lab.keys("a2") == BANK


def test_an_operator_can_waive_a_lost_leaf_on_record(lab):
    assert "none of these" in lab.ibtenant("waive", "leaf2", "--reason", "x", exit=1).stderr
    cut_leaf2(lab)
    lab.apply(MOVE_A2, exit=1)
    assert "--reason" in lab.ibtenant("waive", "leaf2", exit=2).stderr
    assert "a3" in lab.ibtenant("waive", "a3", "--reason", "off", exit=2).stderr
    assert "a2:mlx5_1" in lab.ibtenant("waive", "leaf2", "--reason", "powered off").stdout
    assert lab.keys("a2:mlx5_0") == BANK
    record, = lab.records("waive", reason="powered off")
    assert "a2:mlx5_1" in record["ports"] and record["actor"]

    lab.restart()
    assert only_the_leaf_is_missed(lab)
    mend_uplinks(lab, "leaf2")
    lab.sweep()
    assert lab.keys("a2") == BANK
    lab.ibtenant("status")


def test_a_lost_leaf_holds_up_no_one_else(lab):
    cut_leaf2(lab)
    assert only_the_leaf_is_missed(lab)
    lab.apply(MOVE_A2, exit=1)
    reboot(lab, lab, "a1:mlx5_0")
    assert lab.keys("a1:mlx5_0") == ACME
    result = lab.apply(tenant("new", 0x30, ["spare"]))
    assert "does not concern" in result.stderr
    assert lab.keys("spare:mlx5_0") == {0x8030, 0x7fff}


def test_a_key_behind_a_lost_leaf_does_not_pass_to_a_new_tenant(lab):
    cut_leaf2(lab)
    lab.apply({"tenants.d/acme.conf": None}, exit=1)
    lab.restart()
    lab.apply(tenant("new", 0x10, ["spare"]), exit=1)
    assert lab.keys("spare:mlx5_0") == NOTHING


def test_the_exit_code_is_about_the_ports_that_the_change_concerns(lab):
    with lab.shim.fault("ignore", "Set", "PKeyTable", target="a2:mlx5_0"):
        waiting = lab.apply(MOVE_A2, exit=1).json["unconfirmed"]
        problem, = [port["problem"] for port in waiting if port["name"] == "a2:mlx5_1"]
        assert "a2:mlx5_0" in problem and f"disable {lab.edge('a2:mlx5_0')}" in problem

        lab.apply(tenants(["a1"], ["a2", "b1", "b2", "spare"]))
        assert lab.keys("spare") == BANK
        assert "a2:mlx5_0" in lab.apply(exit=1).stdout


def test_enforcement_is_restored_on_a_port_whose_revocation_is_stuck(make_lab):
    lab = make_lab(enforcement=True)
    edge = lab.edge("a2:mlx5_0")
    with lab.shim.fault("ignore", "Set", "PKeyTable", target="a2:mlx5_0"):
        lab.apply(MOVE_A2, exit=1)
        lab.set_enforcement(edge, False, False)
        wait_for(lambda: lab.tables()[edge].enforcement == (True, True), "enforcement")


def test_a_second_change_to_a_port_behind_a_lost_leaf_is_not_confirmed_either(lab):
    cut_leaf2(lab)
    lab.apply(MOVE_A2, exit=1)
    result = lab.apply(tenants(["a1"], ["b1", "b2"]), exit=1).json
    assert [port["name"] for port in result["unconfirmed"]] == ["a2:mlx5_1"]


def without_hosts(lab, pattern):
    inventory = (lab.policy / "inventory.conf").read_text()
    return {"inventory.conf": re.sub(rf'host "{pattern}" {{.*?\n}}\n', "", inventory, flags=re.S)}


HEIR = {"tenants.d/acme.conf": None, **tenant("heir", 0x10, ["spare"])}


def test_ports_with_no_pin_may_be_behind_a_leaf_that_is_missing_at_the_start(make_lab):
    topology = two_leaves()
    lab = make_lab(topology, {**two_tenants(topology),
                              "inventory.conf": topology.inventory(pinned=False)})
    lab.stop()
    cut_uplinks(lab, "leaf2")
    lab.start()
    lab.apply(HEIR, exit=1)
    # One that is off when the leaf returns is not behind any missing switch then.
    lab.unlink("a2")
    mend_uplinks(lab, "leaf2")
    lab.sweep()
    wait_for(lambda: lab.status()["healthy"], "the revocations and the grants")
    assert (lab.keys("a1"), lab.keys("spare")) == (NOTHING, {0x8010, 0x7fff})


def test_a_stuck_ports_key_waits_if_its_leaf_is_missing_after_a_restart(lab):
    with lab.shim.fault("drop", "Set", "PKeyTable", target="a2:mlx5_1"):
        lab.apply(HEIR, exit=1)
        lab.stop()
    cut_uplinks(lab, "leaf2")
    lab.start()
    assert 0x8010 not in lab.tables().ports("spare:mlx5_0")[0].keys
    assert lab.alarms("cut_off")
    mend_uplinks(lab, "leaf2")
    lab.sweep()
    wait_for(lambda: lab.status()["healthy"], "the revocation and the grant")
    assert (lab.keys("a2"), lab.keys("spare")) == (NOTHING, {0x8010, 0x7fff})


def test_a_waived_port_that_has_left_the_inventory_loses_its_keys_when_it_returns(lab):
    cut_leaf2(lab)
    lab.apply({**without_hosts(lab, "a[12]"), **HEIR}, exit=1)
    lab.ibtenant("waive", "leaf2", "--reason", "believed to be off")
    lab.sweep()
    lab.restart()
    mend_uplinks(lab, "leaf2")
    lab.sweep()
    assert lab.keys("a1") == NOTHING


def standby_on_leaf1(lab):
    lab.apply({"management.conf": section("management", hosts=["mgmt1", "mgmt2", "b2"]),
               **tenants(["a1", "a2"], ["b1"])})
    return start_standby(lab, port="b2:mlx5_0")


def test_a_new_master_knows_nothing_of_the_keys_behind_a_lost_leaf(lab):
    standby = standby_on_leaf1(lab)
    cut_leaf2(lab)
    for manager in lab, standby:
        manager.apply(tenants(["a1"], ["a2", "b1"]), exit=1)
    fail_over(lab, standby)
    standby.apply(exit=1)
    assert not lab.keys("a2:mlx5_0") & {0x8010, 0x8020}
    assert [alarm["subject"] for alarm in standby.alarms("cut_off")] == ["leaf2"]
    reboot(lab, standby, "a1:mlx5_0")
    assert lab.keys("a1:mlx5_0") == ACME
    standby.ibtenant("waive", "leaf2", "--reason", "powered off")
    assert lab.keys("a2:mlx5_0") == BANK
    assert only_the_leaf_is_missed(standby)


def test_a_port_that_a_new_master_never_knew_brings_no_reused_key_back(lab):
    standby = standby_on_leaf1(lab)
    cut_leaf2(lab)
    files = {**without_hosts(lab, "a[12]"), **HEIR}
    for manager in lab, standby:
        manager.apply(files, exit=1)
    fail_over(lab, standby)
    standby.ibtenant("waive", "leaf2", "--reason", "believed to be off")
    standby.apply({}, "--plan", standby.ibtenant("plan", "--json").json["id"])
    assert 0x8010 in lab.keys("spare:mlx5_0")
    mend_uplinks(lab, "leaf2")
    standby.sweep()
    assert not lab.reach("a1", "spare")


def test_an_apply_that_changes_nothing_answers_for_the_links_of_a_replaced_leaf(lab):
    lab.console('Replace "leaf2" 0xbeef00')
    lab.sweep()
    listed = lab.apply(exit=1).json["unconfirmed"]
    assert len(listed) == lab.status()["ports"]["unconfirmed"] > 0
    assert all(port["at"].startswith("leaf2/") and "seen elsewhere" in port["problem"]
               for port in listed)
    waiting, = lab.apply(MOVE_A2, exit=1).json["unconfirmed"]
    assert "run `ibtenant waive`" in waiting["problem"]
    lab.ibtenant("waive", "leaf2", "--reason", "unplugged")
    assert lab.apply().json["unconfirmed"] == [] and lab.status()["ports"]["unconfirmed"] == 0
