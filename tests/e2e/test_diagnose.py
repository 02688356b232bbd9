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
    lab.unlink("b1")
    lab.link("b1:mlx5_0", other)
    lab.link("b1:mlx5_1", one)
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

    # Byte 36 of PortInfo starts with NeighborMTU, and byte 31 is the width.
    with patch(lab, "PortInfo", edge, 36, b"\x20"):
        assert f"{edge} has an MTU of 512" in diagnose(lab, "a1", "a2", exit=1)
    with patch(lab, "PortInfo", edge, 31, b"\x01"), patch(lab, "PortInfo", "a2:mlx5_1", 31, b"\1"):
        assert (f"{edge} to a2:mlx5_1 is degraded: it runs at 25 Gb/s (1x)"
                in diagnose(lab, "a1", "a2", exit=1))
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


def test_a_wrong_sl(qos_lab):
    lab = qos_lab()
    assert f"Jobs must set NCCL_IB_SL={qos.GOLD} for the class gold" in diagnose(lab, "acme", exit=0)
    assert lab.ibtenant("diagnose", "bank", "--json").json["sl"] == {
        "right": qos.BRONZE, "class": "bronze", "given": None, "blocked": [qos.GOLD]}

    first = diagnose(lab, "b1", "b2", "--sl", qos.GOLD, exit=1)
    assert "wrong SL: SL 1 (class gold) is policed" in first
    assert f"Fix: set NCCL_IB_SL={qos.BRONZE}" in first
    assert "Warning: wrong SL: SL 0" in diagnose(lab, "a1", "a2", "--sl", 0, exit=0)

    # The first byte of an SL2VL table has the VLs of SL 0 and SL 1.
    for lanes, fault in [(b"\x0f", "VL 15, which drops it"), (b"\x0c", "the link does not have"),
                         (b"\x05", "no arbitration weight"), (b"\xf1", "SL 0 (NCCL's default)")]:
        with patch(lab, "SL2VL", "leaf2", 0, lanes):
            first = diagnose(lab, "a1", "a2", exit=1)
            assert "on 1 of 2 rails" in first and "does not get through: leaf2/" in first
            assert fault in first


def test_a_slow_link_of_the_topology_is_degraded_only_beside_faster_ones(make_lab):
    topology = two_leaves()
    topology.nodes["a2:mlx5_1"].speed = "4xQDR"
    for card in topology.select("b1") + topology.select("b2"):
        card.speed = "4xQDR"
    lab = make_lab(topology=topology, policy=two_tenants(topology))
    assert "runs at 40 Gb/s (4x), where a2:mlx5_0 has 100" in diagnose(lab, "a1", "a2", exit=1)
    assert diagnose(lab, "b1", "b2", exit=0).startswith("yes")


def test_with_no_policy_the_devices_alone_answer(lab):
    def diagnose_bare(*words, exit):
        return lab.ibtenant("--state", lab.root / "none", "--policy", lab.root / "empty",
                            "diagnose", *words, exit=exit).stdout
    write_files(lab.root / "empty", {"nothing.conf": "management { }\n"})
    assert diagnose_bare("a1", "a2", exit=0).startswith("yes")
    assert "index 0 is 0x8010 on a1:mlx5_0 and 0x8020 on b1" in diagnose_bare("a1", "b1", exit=1)
