"""`diagnose` names each fault in its first lines; switches, LIDs and keys can be looked up."""

import itertools
from concurrent.futures import ThreadPoolExecutor

from harness import qos, two_leaves, two_tenants, write_files


def diagnose(lab, *words, exit):
    """The verdict, the first cause and its fix."""
    __tracebackhide__ = True
    result = lab.ibtenant("diagnose", *words, "--interval", "1ms", exit=exit)
    return "\n".join(result.stdout.splitlines()[:3])


def set_counter(lab, port, counter, value):
    name, _, number = port.partition("/")
    lab.console(f'PerformanceSet "{lab.topology.select(name)[0].id}"[{number or 1}] '
                f"PortCounters.{counter}={value}")


def patch(lab, attribute, target, offset, data):
    """What the command reads is changed, and what OpenSM reads is not."""
    return lab.shim.fault("patch", "Get", attribute, target, manager=False, offset=offset,
                          data=data)


def test_a_sound_pair_and_those_that_the_policy_keeps_apart(lab):
    tables = lab.tables()
    result = lab.ibtenant("diagnose", "a1", "a2", "--json").json
    assert (result["works"], result["causes"], result["plugin"]) == (True, [], True)
    assert [(rail["from"], rail["to"], rail["pkey"], rail["route"], rail["rate_mbps"])
            for rail in result["rails"]] == [
        ("a1:mlx5_0", "a2:mlx5_0", "0x0010", ["leaf1"], 100000),
        ("a1:mlx5_1", "a2:mlx5_1", "0x0010", ["leaf2"], 100000)]
    assert diagnose(lab, "0x8010", exit=0).startswith("yes: a job within acme can work on 2 of 2")
    lid = tables["a1:mlx5_0"].lid
    rail, = lab.ibtenant("diagnose", lid, "a2:mlx5_1", "--json").json["rails"]
    assert (rail["from"], rail["route"][::2]) == ("a1:mlx5_0", ["leaf1", "leaf2"])

    assert ("different tenants: a1:mlx5_0 is in tenant acme, and b1:mlx5_0 is in tenant bank"
            in diagnose(lab, "a1", "b1", exit=1))
    assert "spare:mlx5_0 is in no tenant" in diagnose(lab, "a1", "spare", exit=1)
    assert "they share only 0x0100 (service storage)" in diagnose(lab, "a1", "stor1", exit=1)
    for words, message in [(["a1"], "two different hosts"), (["a1", "a3"], "no host"),
                           (["a1", "a2", "--sl", "16"], "from 0 to 15"),
                           (["a1", tables["leaf1/0"].lid], "is a switch")]:
        assert message in lab.ibtenant("diagnose", *words, exit=2).stderr


def test_lids_and_switches_come_from_the_plugin_after_its_first_sweep(lab):
    tables = lab.tables()
    lid = tables["a1:mlx5_1"].lid
    for word in lid, f"lid:{lid}", f"lid:{lid:#x}":
        port = lab.ibtenant("show", "port", word, "--json").json
        assert (port["name"], port["lid"]) == ("a1:mlx5_1", lid)
    assert lab.ibtenant("show", "host", lid, "--json").json["name"] == "a1"
    assert lab.ibtenant("why", lid, "bank", exit=1).stdout.startswith(
        "no: a1:mlx5_1 does not reach bank")
    for command in "why", "routes", "diagnose":
        error = lab.ibtenant(command, 4000, "a2", exit=2).stderr
        assert "no port on the fabric has the LID 4000" in error and "enroll" not in error
    assert "give a name" in lab.ibtenant("why", lid, "bank", "--from", "2020-01-01", exit=2).stderr
    switches = lab.ibtenant("show", "switches", "--json").json["switches"]
    assert [(s["name"], s["lid"], s["role"], s["ports_up"], s["tenants"]) for s in switches] == [
        ("leaf1", tables["leaf1/0"].lid, "leaf", 9, ["acme", "bank"]),
        ("leaf2", tables["leaf2/0"].lid, "leaf", 8, ["acme", "bank"]),
        ("spine1", tables["spine1/0"].lid, "spine", 2, []),
        ("spine2", tables["spine2/0"].lid, "spine", 2, [])]
    assert lab.ibtenant("show", "switch", switches[3]["lid"], "--json").json["name"] == "spine2"

    assert lab.ibtenant("routes", "a1", "a2").stdout.splitlines() == [
        "Complete: 4 paths arrive, over at most 3 switches.", "--all shows every path's hops."]
    assert lab.ibtenant("routes", "a1", "a2", "--all").stdout.count("(LID ") == 4
    assert "a1:mlx5_1 to a2:mlx5_0" in lab.ibtenant("routes", lid, "a2:mlx5_0").stdout


def test_what_is_unplugged_is_named(lab):
    lab.unlink("a2:mlx5_1")
    lab.sweep()
    first = diagnose(lab, "a1", "a2", exit=1)
    assert "on 1 of 2 rails" in first
    assert f"a2:mlx5_1 is down: it has no link at {lab.edge('a2:mlx5_1')}" in first
    why = lab.ibtenant("why", "a1", "a2").stdout
    assert why.startswith("yes: a1 reaches a2, but not on every port")
    assert "down or absent: a2:mlx5_1" in why and "ibtenant diagnose" in why
    assert "missing switch" not in why
    at = lab.ibtenant("why", "a1", "a2", "--at", lab.records()[-1]["time"]).stdout
    assert "down or absent: a2:mlx5_1" in at and "missing switch" not in at
    assert "so with no path: a2:mlx5_1" in lab.ibtenant("routes", "a1", "a2").stdout

    lab.unlink("a2:mlx5_0")
    assert "a2 is switched off" in diagnose(lab, "a1", "a2", exit=1)

    one, other = lab.edge("b1:mlx5_0"), lab.edge("b1:mlx5_1")
    lab.console('Swap "b1:mlx5_0" "b1:mlx5_1"')
    lab.sweep()
    first = diagnose(lab, "b1", "b2", exit=1)
    assert "the cables of b1:mlx5_0 and b1:mlx5_1 are swapped" in first and "(2 rails)" in first
    assert f"swap the cables at {other} and {one}" in first


def test_a_dead_spine_and_a_dead_leaf(lab):
    across = "a1:mlx5_0", "a2:mlx5_1"
    spine = lab.ibtenant("diagnose", *across, "--json").json["rails"][0]["route"][1]
    lab.stop()
    lab.unlink(spine)
    first = diagnose(lab, *across, exit=1)
    assert "stops at leaf1/" in first and f"the fabric lacks {spine}" in first
    lab.start()
    assert f"Warning: switch {spine} is missing" in diagnose(lab, *across, exit=0)

    lab.unlink("leaf2")
    lab.sweep()
    assert "Cause: switch leaf2 is missing" in diagnose(lab, "a1", "a2", exit=1)
    assert "missing switch: leaf2" in lab.ibtenant("why", "a1", "a2").stdout
    assert lab.ibtenant("show", "switches").stdout.startswith(
        f"Missing from the fabric: leaf2,{spine}\n")
    leaf = lab.ibtenant("show", "switch", "leaf2", "--json").json
    assert (leaf["present"], leaf["tenants"]) == (False, ["acme", "bank"])
    assert leaf["absent_ports"] and len(leaf["ports"]) == len(leaf["absent_ports"]) == 6


def test_tables_and_counters_are_read_with_no_manager_running(lab):
    edge = lab.edge("a2:mlx5_1")
    lab.stop()
    assert lab.ibtenant("diagnose", "a1", "a2", "--json").json["plugin"] is False

    set_counter(lab, edge, "LinkDownedCounter", 40)
    set_counter(lab, edge, "SymbolErrorCounter", 3)
    assert f"Warning: symbol errors at {edge}" in diagnose(lab, "a1", "a2", exit=0)
    set_counter(lab, edge, "SymbolErrorCounter", 5000)
    assert (f"Cause: symbol errors at {edge}, on its link to a2:mlx5_1: SymbolErrorCounter is 5000"
            in diagnose(lab, "a1", "a2", exit=1))
    assert diagnose(lab, "b1", "b2", exit=0).startswith("yes")
    with ThreadPoolExecutor() as pool:
        watching = pool.submit(lab.ibtenant, "diagnose", "a1", "a2", exit=1)
        for count in itertools.takewhile(lambda _: not watching.done(), itertools.count(5001)):
            set_counter(lab, edge, "SymbolErrorCounter", count)
    assert "and rose by" in watching.result().stdout
    set_counter(lab, edge, "SymbolErrorCounter", 0)

    # Byte 36 of PortInfo starts with NeighborMTU.
    with patch(lab, "PortInfo", edge, 36, b"\x20"):
        assert f"{edge} has an MTU of 512" in diagnose(lab, "a1", "a2", exit=1)
    with lab.shim.fault("drop", "Get", "PKeyTable", "a2:mlx5_1", manager=False):
        first = diagnose(lab, "a1", "a2", exit=2)
        assert first.startswith("cannot tell") and "cannot read the keys of a2:mlx5_1" in first

    lab.write_table(edge, [0x7fff])
    assert f"switch port {edge} lacks 0x8010" in diagnose(lab, "a1", "a2", exit=1)
    lab.write_table("a1:mlx5_0", [0x7fff, 0x8010])
    assert ("a1:mlx5_0 has 0x7fff (the default key) at index 0, where the policy gives it 0x8010"
            in diagnose(lab, "a1", "a2", exit=1))

    lab.unlink("b1:mlx5_0")
    lab.relink("b1:mlx5_0")
    assert "no subnet manager has made it Active" in diagnose(lab, "b1", "b2", exit=1)


def test_each_counter_is_read_from_its_own_bits(lab):
    lab.stop()
    for counter, value in [
            ("LinkErrorRecoveryCounter", 201),
            ("PortRcvErrors", 4660),
            ("LocalLinkIntegrityErrors", 13),
            ("ExcessiveBufferOverrunErrors", 11)]:
        set_counter(lab, "a2:mlx5_0", counter, value)
        assert f"{counter} is {value}," in diagnose(lab, "a1", "a2", exit=1)
        set_counter(lab, "a2:mlx5_0", counter, 0)


def test_a_wrong_sl(qos_lab):
    lab = qos_lab()
    assert f"must set NCCL_IB_SL={qos.GOLD} for the class gold" in diagnose(lab, "acme", exit=0)
    assert lab.ibtenant("diagnose", "bank", "--json").json["sl"] == {
        "right": qos.BRONZE, "class": "bronze", "given": None, "blocked": [qos.GOLD]}

    first = diagnose(lab, "b1", "b2", "--sl", qos.GOLD, exit=1)
    assert "wrong SL: SL 1 (class gold) is policed" in first
    assert f"Fix: set NCCL_IB_SL={qos.BRONZE}" in first
    assert "Warning: wrong SL: SL 0" in diagnose(lab, "a1", "a2", "--sl", 0, exit=0)

    lab.stop()
    for entry, fault in [("1:15", "VL 15, which drops it"), ("1:12", "the link does not have"),
                         ("1:5", "no arbitration weight"), ("0:15", "SL 0 (NCCL's default)")]:
        lab.console(f'MapSL "a2:mlx5_1" {entry}')
        first = diagnose(lab, "a1", "a2", exit=1)
        assert "on 1 of 2 rails" in first and "does not get through: a2:mlx5_1 maps it" in first
        assert fault in first
    lab.console('Restore "a2:mlx5_1"')
    switch, number = lab.edge("a1:mlx5_1").split("/")
    lab.console(f'MapSL "{switch}"[{number}] 1:15')
    assert (f"{lab.edge('a2:mlx5_1')} maps it from a1:mlx5_1 to VL 15"
            in diagnose(lab, "a1", "a2", exit=1))


def test_a_slow_link_is_a_fault_until_it_is_waived(lab):
    edge = lab.edge("a2:mlx5_1")
    slow = f"the link from a2:mlx5_1 to {edge} runs at 1xEDR, but both ends enable 4xEDR"
    lab.console('Degrade "a2:mlx5_1" 1x')
    lab.sweep()
    assert f"Cause: {slow}; tenants hit: acme" in diagnose(lab, "a1", "a2", exit=1)
    lab.ibtenant("waive", edge, "--reason", "no spare cable")
    assert f"Warning: {slow}" in diagnose(lab, "a1", "a2", exit=0)
    lab.stop()
    assert f"Cause: {slow}\n" in diagnose(lab, "a1", "a2", exit=1)


def test_with_no_plugin_a_link_is_judged_by_those_beside_it(make_lab):
    topology = two_leaves()
    for card in topology.nodes.values():
        card.speed = "4xHDR"
    lab = make_lab(topology=topology, policy=two_tenants(topology))
    # Half-rate cards enable four lanes, and run on two.
    for card in "b1:mlx5_0", "b1:mlx5_1", "a2:mlx5_1":
        lab.console(f'Degrade "{card}" 2x')
    lab.sweep()
    lab.stop()
    assert diagnose(lab, "b1", "b2", exit=0).splitlines()[0].endswith("can work on 2 of 2 rails")
    assert ("runs at 2xHDR, but the links beside it run at 4xHDR"
            in diagnose(lab, "a1", "a2", exit=1))


def test_a_lost_uplink_and_a_replaced_leaf(lab):
    uplink = next(number for number, (peer, _) in lab.topology.nodes["leaf2"].links.items()
                  if peer.is_switch)
    lab.unlink(f"leaf2/{uplink}")
    lab.sweep()
    assert "Warning: a link between switches is down" in diagnose(lab, "a1", "a2", exit=0)
    lab.relink(f"leaf2/{uplink}")

    lab.console('Replace "leaf2" 0xbeef00')
    lab.sweep()
    cause, = lab.ibtenant("diagnose", "a1", "a2", "--json", exit=1).json["causes"]
    assert cause["message"].startswith("switch leaf2 seems to have been replaced")
    lab.ibtenant(*cause["fix"].split("'")[1].split()[1:])
    lab.ibtenant("apply")
    assert lab.ibtenant("diagnose", "a1", "a2", "--json").json["causes"] == []


def test_an_isolated_host_is_called_that(lab):
    def causes(*words):
        found = lab.ibtenant("diagnose", *words, "--json", exit=1).json["causes"]
        return [(cause["kind"], cause["subject"]) for cause in found]

    def free():
        return lab.ibtenant("show", "hosts", "--free", "--json").json["hostlist"]

    assert free() == "spare"
    lab.ibtenant("isolate", "a1", "spare", "--reason", "rogue")
    assert free() == ""
    first = diagnose(lab, "a1", "a2", exit=1)
    assert "Cause: a1 is isolated" in first and "rogue" in first and "release a1'" in first
    assert causes("a1", "a2") == [("isolated", "a1")]
    assert "  isolated: a1\n" in lab.ibtenant("why", "a1", "a2", exit=1).stdout
    shown = lab.ibtenant("show", "host", "a1").stdout
    assert "Isolated: a1 (of acme)" in shown and "reason: rogue" in shown
    assert lab.ibtenant("show", "host", "a2", "--json").json["isolated"] == []

    lab.ibtenant("isolate", "b1:mlx5_1", "--repair", "--reason", "new card")
    for name in "a1", "spare", "b1:mlx5_1":
        lab.unlink(name)
    lab.sweep()
    assert free() == ""
    assert causes("a1", "a2") == [("isolated", "a1"), ("host_off", "a1")]
    assert causes("b1", "b2") == [("isolated", "b1:mlx5_1")]
    assert "1 of 2 rails\nCause: b1:mlx5_1 is out for repair" in diagnose(lab, "bank", exit=1)
    why = lab.ibtenant("why", "b1", "b2").stdout
    assert "but not on every port" in why and "isolated: b1:mlx5_1" in why

    lab.relink("a1")
    lab.sweep()
    lab.stop()
    lab.write_table("a1:mlx5_0", [0x8010, 0x7fff])
    assert "joins a1:mlx5_0 and a2:mlx5_0, against the policy" in lab.ibtenant(
        "diagnose", "a1", "a2", exit=1).stdout


def test_a_tenant_with_too_many_pairs_is_checked_as_a_ring(lab):
    hosts = [f"n{number:03}" for number in range(200)]
    absent = "".join(f'host "{name}" {{ port "p" {{ guid = {0xabc0000 + number:#x} }} }}\n'
                     for number, name in enumerate(hosts))
    lab.write({"absent.conf": absent})
    result = lab.ibtenant("diagnose", "n[000-199]", "--files", "--json", exit=1).json
    pairs = {frozenset((rail["from"], rail["to"])) for rail in result["rails"]}
    assert (result["neighbours"], len(pairs), len(result["rails"])) == (81, 16200, 16200)
    assert {cause["subject"] for cause in result["causes"]} == set(hosts)
    assert "over 16384 rails" in lab.ibtenant("diagnose", "n[000-199]", "n[000-199]", "--files",
                                              exit=2).stderr


def test_with_no_policy_the_devices_alone_answer(lab):
    def diagnose_bare(*words, exit):
        return lab.ibtenant("--state", lab.root / "none", "--policy", lab.root / "empty",
                            "diagnose", *words, exit=exit).stdout
    write_files(lab.root / "empty", {"nothing.conf": "management { }\n"})
    assert diagnose_bare("a1", "a2", exit=0).startswith("yes")
    assert "index 0 is 0x8010 on a1:mlx5_0 and 0x8020 on b1" in diagnose_bare("a1", "b1", exit=1)
