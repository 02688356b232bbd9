"""The other tests trust the probe and the shim, so these check them against stock OpenSM."""

import pytest

from harness import keys_reach, two_leaves, wait_for


def partition_file(topology, red):
    members = ", ".join(f"{node.port_guid:#x}=full" for host in red
                        for node in topology.select(host))
    return f"Default=0x7fff : ALL=limited, SELF=full;\nred=0x10,ipoib,indx0 : {members};\n"


@pytest.fixture
def stock(make_lab, tmp_path):
    path = tmp_path / "partitions.conf"
    path.write_text(partition_file(two_leaves(), ["a1", "a2"]))
    lab = make_lab(plugin=False, enforcement=True, opensm_options={"partition_config_file": path})
    lab.set_red = lambda *hosts: path.write_text(partition_file(lab.topology, hosts))
    return lab


@pytest.mark.parametrize("one, other, expected", [
    ({0x8010}, {0x8010}, True), ({0x8010}, {0x10}, True), ({0x10}, {0x8010}, True),
    ({0x10}, {0x10}, False), ({0x8010, 0x7fff}, {0x8020, 0x7fff}, False)])
def test_reach_needs_one_full_member(one, other, expected):
    assert keys_reach(one, other) == expected


def test_the_probe_agrees_with_smpquery_and_sees_a_breach(stock):
    tables = stock.tables(lanes=True, routes=True)
    card = tables["a1:mlx5_0"]
    assert (card.table, card.state) == ([0x8010, 0x7fff], "Active")
    assert "0: 0x8010 0x7fff 0x0000" in stock.exec("smpquery", "pkeys", card.lid).stdout
    assert tables.keys("a1") == {0x8010, 0x7fff}
    assert (card.peer.name, card.peer.enforcement) == ("leaf1/2", (True, True))
    assert len(card.sl2vl) == 16 and len(card.vlarb_low) == 8
    assert len(tables.route("a1:mlx5_0", "a2:mlx5_1")) == 3
    tables.assert_apart("a1", "b1", "b2")

    stock.write_table(stock.edge("b1"), [0x7fff] + [0] * 30 + [0x10])
    with pytest.raises(AssertionError, match="reaches b1:mlx5_0"):
        stock.assert_apart("a1", "b1")


def test_hosts_join_groups_ask_for_paths_and_send_traps(stock):
    group = stock.join("a1", 0x10)
    assert (group["pkey"], group["mtu"]) == (0x8010, 2048)
    assert stock.join("a2", 0x10) == group
    assert stock.join("b1", 0x10) is None
    wait_for(lambda: stock.tables(routes=True).switches["leaf1"].multicast.get(group["mlid"], set())
             >= {2, 3}, "forwarding entries")
    assert stock.leave("a1", 0x10) and not stock.leave("a1", 0x10)

    assert stock.path("a1", "a2")["pkey"] == 0x8010
    assert stock.path("a1", "b1") is None
    for number in 256, 257, 258, 259:
        stock.trap(number, "b1", "a1", 0x8020)
        wait_for(lambda: f"num:{number} " in stock.log(), f"trap {number} in the log")


def test_the_shim_logs_and_fails_chosen_packets(stock):
    stock.set_red("a1", "a2", "b1")
    before = stock.shim.count
    with stock.shim.fault("drop", "Set", "PKeyTable", "b1:mlx5_0", count=1) as rule:
        with stock.shim.capture() as packets:
            stock.sweep()
            wait_for(lambda: 0x8010 in stock.tables()["b1:mlx5_0"].keys or not stock.sweep())
    assert rule.hits == 1
    writes = [p for p in packets if (p.method, p.attribute) == ("Set", "PKeyTable")]
    assert [p.event for p in writes if p.target == "b1:mlx5_0"] == [
        "request", "failure", "request", "reply"]
    assert {p.card for p in writes} == {"b1:mlx5_0", "b1:mlx5_1"}
    assert stock.shim.count - before >= sum(p.event == "request" for p in packets) > 50

    stock.set_red("a1")
    stock.shim.fault("kill", "Set", "PKeyTable", skip=1, count=1)
    stock.signal()
    wait_for(lambda: not stock.alive(), "the kill")
    stock.kill()
    stock.start()
    assert stock.keys("b1") == {0x7fff}


def test_cables_cards_and_ports(stock):
    stock.enable("leaf1/2", False)
    stock.sweep(exit=0)
    tables = stock.tables()
    assert tables["leaf1/2"].disabled and "a1:mlx5_0" not in tables
    stock.enable("leaf1/2")
    stock.set_enforcement("leaf1/3", True, False)
    assert stock.tables()["leaf1/3"].enforcement == (True, False)

    stock.recable("b1:mlx5_0", "leaf1/12")
    guid = stock.swap_card("a2:mlx5_1")
    stock.sweep()
    tables = stock.tables()
    assert tables["a1:mlx5_0"].state == "Active"
    assert tables["b1:mlx5_0"].peer.name == "leaf1/12"
    assert (tables[guid].name, tables[guid].keys) == ("a2:mlx5_1", {0x7fff})


def test_a_standby_takes_over(stock):
    standby = stock.standby(plugin=False, opensm_options={"partition_config_file": "missing"})
    assert "Entering STANDBY state" in standby.log()
    stock.kill()
    wait_for(lambda: "SUBNET UP" in standby.log(), "the takeover")
    assert stock.reach("a1", "b1"), "stock OpenSM with no partition file opens the fabric"
