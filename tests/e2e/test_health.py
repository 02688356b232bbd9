"""`status` names each fault of the fabric once, with the tenants that it hits."""

import itertools

from harness import tenant, two_leaves, two_tenants, wait_for
from harness.changes import ACME, MOVE_A2
from harness.managers import lease


def alarms(lab):
    """{(kind, subject): alarm}, without the warnings."""
    return {(alarm["kind"], alarm["subject"]): alarm for alarm in lab.alarms()
            if alarm["severity"] == "alarm"}


def only_alarm(lab, kind, subject):
    __tracebackhide__ = True
    found = alarms(lab)
    assert list(found) == [(kind, subject)], found
    assert found[kind, subject]["message"] in lab.ibtenant("status", exit=1).stdout
    return found[kind, subject]


def after(lab, step, *names):
    for name in names:
        step(name)
    lab.sweep()


def node_and_port(lab, name):
    name, _, number = name.partition("/")
    return lab.topology.select(name)[0], number or 1


def set_counter(lab, port, counter, value):
    node, number = node_and_port(lab, port)
    lab.console(f'PerformanceSet "{node.id}"[{number}] PortCounters.{counter}={value}')


def without_switch(lab, name):
    lines = (lab.policy / "inventory.conf").read_text().splitlines(keepends=True)
    return {"inventory.conf": "".join(line for line in lines if f'switch "{name}"' not in line)}


def test_a_dead_leaf_or_spine_is_one_alarm_that_follows_the_policy(lab):
    after(lab, lab.unlink, "leaf2")
    for _ in "in the run that saw it die", "after a restart":
        alarm = only_alarm(lab, "switch_missing", "leaf2")
        assert "6 ports from a[1-2],b[1-2],mgmt2,spare" in alarm["message"]
        assert alarm["tenants"] == ["acme", "bank"]
        lab.restart()
    lab.apply(tenant("new", 0x30, ["spare"]))
    assert only_alarm(lab, "switch_missing", "leaf2")["tenants"] == ["acme", "bank", "new"]
    assert lab.ibtenant("posture", "--json", exit=None).json["confirmed"]
    after(lab, lab.relink, "leaf2")
    lab.apply(tenant("new", 0x30, ["spare:mlx5_1"]))

    after(lab, lab.unlink, "spine2")
    assert only_alarm(lab, "switch_missing", "spine2")["tenants"] == ["acme", "bank"]
    after(lab, lab.unlink, "spine1")
    assert "also cuts off leaf2" in only_alarm(lab, "switch_missing", "spine[1-2]")["message"]
    after(lab, lab.relink, "spine1")
    lab.apply(without_switch(lab, "spine2"))
    lab.ibtenant("status")
    report = lab.ibtenant("audit", "report", "--json").json
    assert report["alarms"]["switch_missing"] == "alarm"
    for command in "report", "export":
        assert "bank" not in lab.ibtenant("audit", command, "--tenant", "acme").stdout


def test_a_leaf_that_is_retired_after_its_hosts_raises_no_alarm(make_lab):
    topology = two_leaves().add_switch("leaf3").link("leaf3", "spine1").add_host("c1", ["leaf3"])
    lab = make_lab(topology, {**two_tenants(topology), **tenant("cove", 0x30, ["c1"])})
    lab.apply({"tenants.d/cove.conf": None, "inventory.conf": two_leaves().inventory()})
    after(lab, lab.unlink, "leaf3")
    assert not alarms(lab)


def test_a_rail_or_an_uplink_that_is_down_is_named_and_a_host_that_is_off_is_not(lab):
    after(lab, lab.unlink, "b1", "spare:mlx5_1")
    lab.ibtenant("status")
    lease(lab, "job", "spare")
    assert only_alarm(lab, "port_down", "spare")["tenants"] == ["job"]
    lab.ibtenant("lease", "end", "job")

    after(lab, lab.relink, "b1:mlx5_0")
    assert [alarm["severity"] for alarm in lab.alarms("port_down")] == ["warning"]
    after(lab, lab.relink, "b1:mlx5_1")
    after(lab, lab.unlink, "a2:mlx5_1")
    assert only_alarm(lab, "port_down", "a2")["message"] == (
        "a2:mlx5_1 at leaf2/3 is down, while the host has 1 of its 2 ports up; tenants hit: acme")
    lab.apply(MOVE_A2)
    assert only_alarm(lab, "port_down", "a2")["tenants"] == ["bank"]
    after(lab, lab.relink, "a2:mlx5_1")
    assert not lab.records("alarm", kind="port_down", subject="b1")

    after(lab, lab.unlink, "leaf2/8")
    alarm, = alarms(lab).values()
    assert (alarm["kind"], alarm["tenants"]) == ("link_down", ["acme", "bank"])
    assert "leaf2/8 to spine2/2" in alarm["message"] and "waive leaf2/8" in alarm["fix"]
    assert "not a switch" in lab.ibtenant("waive", "leaf9/8", "--reason", "x", exit=2).stderr
    assert "none of these" in lab.ibtenant("waive", "leaf2/7", "--reason", "x", exit=1).stderr
    lab.ibtenant("waive", "spine2/2", "--reason", "taken out")
    assert lab.records("waive_link", links=["spine2/2"]) and not lab.records("waive")
    lab.sweep()
    lab.ibtenant("status")


def test_a_slow_link_is_named_and_a_slow_host_is_not(make_lab):
    topology = two_leaves().add_host("old", ["leaf1", "leaf2"], speed="4xFDR")
    topology.nodes["b1:mlx5_1"].speed = "4xQDR"
    lab = make_lab(topology)
    alarm = only_alarm(lab, "link_degraded", "leaf2/4")
    assert "b1:mlx5_1 to leaf2/4 runs at 4xQDR" in alarm["message"] and "4xEDR" in alarm["message"]
    assert alarm["tenants"] == ["bank"]
    lab.ibtenant("waive", "leaf2/4", "--reason", "an old cable")

    # The simulator trains every link to the best that both ends enable, which real ones may miss.
    with lab.shim.fault("patch", "Get", "PortInfo", "leaf1/2", offset=31, data=b"\x10"):
        lab.sweep()
        assert "2xEDR, but both ends enable 4xEDR" in only_alarm(
            lab, "link_degraded", "leaf1/2")["message"]
    lab.sweep()
    lab.ibtenant("status")

    lab.exec("ibportstate", lab.tables()["leaf1/0"].lid, 8, "width", 1)
    wait_for(lambda: alarms(lab), "the sweep that the switch's trap brings")
    lab.sweep()
    alarm = only_alarm(lab, "link_degraded", "leaf1/8")
    assert "1xEDR, but it ran at 4xEDR" in alarm["message"] and alarm["tenants"] == ["acme", "bank"]
    lab.restart()
    assert ("link_degraded", "leaf1/8") in alarms(lab)


def test_rising_errors_are_one_alarm_for_the_link_and_old_ones_are_none(make_lab):
    lab = make_lab(start=False, plugin_options={"verify_interval": 1})
    set_counter(lab, "b1:mlx5_0", "SymbolErrorCounter", 900)
    set_counter(lab, "leaf2/7", "PortRcvErrors", 65535)
    lab.start()
    lid = lab.tables()["leaf2/0"].lid
    wait_for(lambda: "PortRcvErrors:...................0" in lab.exec("perfquery", lid, 7).stdout,
             "the counter that is stuck at its limit to be reset")
    lab.ibtenant("status")

    set_counter(lab, "a1:mlx5_1", "SymbolErrorCounter", 500)
    set_counter(lab, "leaf2/2", "LinkDownedCounter", 4)
    wait_for(lambda: "link downs" in str(alarms(lab)) and "symbol" in str(alarms(lab)), "both")
    assert only_alarm(lab, "link_errors", "leaf2/2")["message"] == (
        "the link from a1:mlx5_1 to leaf2/2 has rising errors: link downs +4 at leaf2/2, and "
        "symbol errors +500 at a1:mlx5_1; tenants hit: acme")
    lab.ibtenant("waive", "leaf2/2", "--reason", "new cable")
    lab.ibtenant("status")


def test_a_flood_of_faults_is_summed_up_and_only_the_first_name_tenants(make_lab):
    topology = two_leaves()
    for wide in "wide1", "wide2":
        topology.add_switch(wide, ports=72).link(wide, "spine1")
    for _ in range(66):
        topology.link("wide1", "wide2")
    lab = make_lab(topology, start=False)
    for number in range(2, 68):
        lab.console(f'Degrade "wide1"[{number}] 1x')
    lab.start()
    assert ["tenants" in alarm for alarm in lab.alarms("link_degraded")].count(False) == 2
    assert "63 more [link_degraded]" in lab.ibtenant("status", exit=1).stdout


def test_a_host_that_is_out_for_repair_raises_no_alarm(make_lab):
    lab = make_lab(plugin_options={"verify_interval": "100ms"})
    lab.console('Degrade "leaf1"[2] 1x')
    after(lab, lab.unlink, "a1:mlx5_1")
    errors = itertools.count(100, 100)
    wait_for(lambda: set_counter(lab, "leaf1/2", "SymbolErrorCounter", next(errors))
             or lab.alarms("link_errors"), "the errors")
    faults = {("link_degraded", "leaf1/2"), ("port_down", "a1")}
    lab.ibtenant("isolate", "a1")
    assert set(alarms(lab)) == {("link_errors", "leaf1/2"), *faults}

    lab.ibtenant("isolate", "a1", "--repair")
    lab.ibtenant("status")
    after(lab, lab.unlink, "leaf2")
    assert "5 ports from a2,b[1-2]," in only_alarm(lab, "switch_missing", "leaf2")["message"]
    after(lab, lab.relink, "leaf2")
    after(lab, lab.unlink, "a1:mlx5_1")
    lab.ibtenant("release", "a1")
    assert set(alarms(lab)) == faults

    lab.ibtenant("isolate", "a1", "--repair")
    lab.swap_card("a1:mlx5_0")
    lab.sweep()
    assert [kind for kind, _ in alarms(lab)] == ["quarantine"]


def test_swapped_cables_and_a_replaced_leaf_are_one_alarm_each(lab):
    def plug(one, other):
        after(lab, lab.unlink, "a1:mlx5_0", "b1:mlx5_0")
        lab.link("a1:mlx5_0", one)
        lab.link("b1:mlx5_0", other)
        lab.sweep()

    plug("leaf1/4", "leaf1/2")
    alarm = only_alarm(lab, "quarantine", "a1:mlx5_0,b1:mlx5_0")
    assert "a1:mlx5_0 and b1:mlx5_0 are swapped" in alarm["message"]
    assert alarm["tenants"] == ["acme", "bank"]
    plug("leaf1/2", "leaf1/4")

    old = lab.topology.nodes["leaf2"]
    after(lab, lab.unlink, "leaf2")
    lab.console(f'Guid "{old.id}" {old.guid + 0x1000:#x}')
    after(lab, lab.relink, "leaf2")
    alarm = only_alarm(lab, "quarantine", "leaf2")
    assert f"replaced by {old.guid + 0x1000:#018x}" in alarm["message"]
    assert "enroll --update --accept-swap leaf2" in alarm["fix"] and "waive" not in alarm["fix"]
    inventory = (lab.policy / "inventory.conf").read_text()
    lab.apply({"inventory.conf": inventory.replace(f"{old.guid:x}", f"{old.guid + 0x1000:x}")})
    assert lab.keys("a1") == ACME
    lab.ibtenant("status")


def test_a_switch_that_the_inventory_lacks_is_missed_until_it_is_waived(make_lab):
    topology = two_leaves()
    topology.nodes["spine2"].enrolled = False
    topology.add_switch("visitor", enrolled=False).link("visitor", "spine1")
    lab = make_lab(topology, two_tenants(topology))
    after(lab, lab.unlink, "visitor", "spine2")
    guid = f"{topology.guid('spine2'):#018x}"
    assert f"waive {guid}" in only_alarm(lab, "switch_missing", guid)["fix"]
    lab.ibtenant("waive", guid, "--reason", "retired")
    lab.ibtenant("status")


def test_a_real_fabric_of_mixed_speeds_is_healthy(make_lab, shared):
    lab = make_lab(shared("data/topology/small-lab.topo"), policy={})
    lab.apply({"inventory.conf": lab.ibtenant("enroll").stdout})
    assert not alarms(lab)
