"""A lab's devices behave as real ones do, and its console stages the usual faults."""

import re
import signal

from harness import IBTENANT, run, wait_for

M_KEY = "0x5ec2e7aa11223344"
QUICK_ELECTION = {"sminfo_polling_timeout": 200, "polling_retry_number": 2}


def stock(lab, *words, host=None, **options):
    """Runs a program as an operator would, without the tests' shim."""
    return lab.exec(*words, host=host, env={"IBTENANT_LAB_PRELOAD": ""}, **options)


def query(lab, *words, host=None):
    text = stock(lab, "smpquery", *words, host=host).stdout
    return dict(re.findall(r"^(\w+):\.+(.*)", text, re.M))


def without_the_library(lab, *words):
    name = lab.up_result.json["socket_name"]
    return run("ibsim-run", "/usr/sbin/smpquery", *words, cwd=lab.root,
               env={"IBSIM_SOCKNAME": name}).stdout


def test_a_default_lab_enforces_and_has_real_table_sizes(make_lab):
    lab = make_lab(plugin_options={"verify_interval": 0})
    lab.exec(IBTENANT, "status", "--strict")
    lab.exec(IBTENANT, "verify", "--strict")
    tables = lab.tables()
    card = tables["a1:mlx5_0"]
    assert (card.capacity, card.peer.capacity, tables["leaf1/0"].capacity) == (128, 32, 8)
    edge = query(lab, "-D", "portinfo", "0,1", 2, host="a1")
    assert (edge["PartEnforceInb"], edge["PartEnforceOutb"]) == ("1", "1")
    assert edge["LinkWidthSupported"].startswith("1X or 4X")
    assert edge["LinkSpeedExtSupported"] == edge["LinkSpeedExtEnabled"]

    lab.stop()
    lab.write_table("a1:mlx5_0", [0x8010] + [0] * 126 + [0x7fff])
    shown = re.findall(r"0x\w{4}", without_the_library(lab, "pkeys", card.lid))
    assert shown == ["0x8010"] + ["0x0000"] * 126 + ["0x7fff"]


def test_a_wrong_m_key_is_refused_on_any_route_and_counted(make_lab):
    lab = make_lab(opensm_options={"m_key": M_KEY, "m_key_protection_level": 2})
    card = lab.tables()["b1:mlx5_0"]
    lab.exec(IBTENANT, "verify", "--strict")
    lab.stop()
    routes = [["-D", "portinfo", "0"], ["-D", "pkeys", "0,1"], ["-D", "nodeinfo", "0,1,1"],
              ["portinfo", card.lid]]
    for words in routes:
        assert "failed" in stock(lab, "smpquery", *words, host="a2", exit=255).stdout
        stock(lab, "smpquery", "-y", M_KEY, *words, host="a2")
    assert int(query(lab, "-y", M_KEY, "portinfo", card.lid)["MkeyViolations"]) > 0
    assert "0: 0x8020" in without_the_library(lab, "pkeys", card.lid)


def test_at_level_0_only_a_set_needs_the_m_key(make_lab):
    lab = make_lab(opensm_options={"m_key": M_KEY})
    disable = ["-D", "0,1", 2, "disable"]
    assert "failed" in stock(lab, "ibportstate", *disable, exit=255).stdout
    assert query(lab, "-D", "portinfo", "0,1", 2)["LinkState"] == "Active"
    stock(lab, "ibportstate", "-y", M_KEY, *disable)
    assert query(lab, "-D", "portinfo", "0,1", 2)["LinkState"] == "Down"


def test_a_manager_that_never_answers_does_not_hang_another(make_lab):
    lab = make_lab(opensm_options=QUICK_ELECTION)
    standby = lab.standby(opensm_options=QUICK_ELECTION)
    standby.signal(signal.SIGSTOP)
    try:
        lab.sweep()
    finally:
        standby.signal(signal.SIGCONT)
    standby.restart(opensm_options={**QUICK_ELECTION, "sm_priority": 9})
    wait_for(lambda: (lab.status()["role"], standby.status()["role"]) == ("standby", "master"),
             "the handover")
    standby.kill()
    wait_for(lambda: lab.status()["role"] == "master", "the takeover")


def test_the_performance_manager_runs_on_hundreds_of_ports(make_lab, tmp_path, ibtenant):
    topology = tmp_path / "fabric.topo"
    topology.write_text(ibtenant("lab", "topology", "--hosts", 20, "--rails", 8).stdout)
    lab = make_lab(topology, {}, plugin=False, opensm_options={
        "perfmgr": True, "perfmgr_sweep_time_s": 1, "perfmgr_max_outstanding_queries": 500})
    lab.console('PerformanceSet "gpu020:mlx5_7"[1] PortCounters.SymbolErrorCounter=77')
    wait_for(lambda: re.search(r"SymbolErrorCounter : 77", lab.log()), "the errors in the log")
    lab.sweep(exit=0)
    # OpenSM can hang at its exit while the performance manager has queries out.
    lab.kill()


def test_each_fault_is_staged_by_name_and_undone(make_lab):
    lab = make_lab(plugin=False)

    def cabling():
        return {(port.name, port.guid, port.peer.name) for port in lab.tables().cards}

    def gone():
        return {name for name, _, _ in before - cabling()}

    before = cabling()
    for name, missing in [("a1:mlx5_1", {"a1:mlx5_1"}), ("a1", {"a1:mlx5_0", "a1:mlx5_1"}),
                          ("b[1-2]:mlx5_0", {"b1:mlx5_0", "b2:mlx5_0"}),
                          ("leaf2", {name for name, _, at in before if "leaf2" in at})]:
        lab.console(f'Unlink "{name}"')
        assert gone() == missing
        lab.console(f'ReLink "{name}"')

    swap = 'Swap "a1:mlx5_0" "b2:mlx5_1"'
    lab.console(swap)
    assert lab.tables()["a1:mlx5_0"].peer.name == lab.edge("b2:mlx5_1")
    assert gone() == {"a1:mlx5_0", "b2:mlx5_1"}
    lab.console(swap)

    for name in "leaf2", "b1:mlx5_0":
        old = f"{lab.topology.guid(name):#018x}"
        assert old in lab.console(f'Replace "{name}" 0xbeef01')
        assert "0x0000000000beef01" in stock(lab, "ibnetdiscover", "-p").stdout
        lab.console(f'Replace "0xbeef01" {old}')
    assert cabling() == before

    def rates():
        ends = [query(lab, "-D", "portinfo", *end, host="a1") for end in (["0"], ["0,1", 2])]
        return {(end["LinkWidthActive"], end["LinkSpeedActive"], end["LinkSpeedExtActive"])
                for end in ends}

    healthy = {("4X", "10.0 Gbps", "25.78125 Gbps")}
    assert rates() == healthy
    lab.console('Degrade "a1:mlx5_0" 1xFDR')
    assert rates() == {("1X", "10.0 Gbps", "14.0625 Gbps")}
    lab.console('Degrade "leaf1"[2] DDR')
    assert rates() == {("4X", "5.0 Gbps", "No Extended Speed")}
    lab.console('Restore "a1:mlx5_0"')
    assert rates() == healthy
    lab.recable("a1:mlx5_0", "leaf1/12")
    assert query(lab, "-D", "portinfo", "0", host="a1")["LinkSpeedExtActive"] == "25.78125 Gbps"


def test_a_wrong_lane_lasts_until_the_table_is_written(make_lab):
    lab = make_lab(plugin=False, opensm_options={"qos": True, "qos_sl2vl": "0,1" + ",0" * 14})
    lab.stop()

    def lanes():
        return lab.tables(lanes=True)["a1:mlx5_0"].sl2vl[:3]

    for undo in lambda: lab.console('Restore "a1:mlx5_0"'), lab.start:
        lab.console('MapSL "a1:mlx5_0" 1:15')
        assert lanes() == [0, 15, 0]
        undo()
        assert lanes() == [0, 1, 0]


def test_a_fault_that_cannot_be_staged_changes_nothing(make_lab):
    lab = make_lab(plugin=False)
    before = lab.console("Dump").partition("\n")[2]
    for line, message in [
            ('Swap "a1" "b1:mlx5_0"', '"a1" has 2 ports'), ('Swap "a1:mlx5_0"', "write it like"),
            ('Swap "a1:mlx5_0" "leaf1"[2]', "one cable"),
            ('Swap "a1:mlx5_0" "leaf1"[12]', "has no cable"),
            ('Degrade "leaf1" 1x', "add the port's number"),
            ('Degrade "leaf1"[99] 1x', "has no port 99"), ('Degrade "leaf1"[2] 3x', "give 1x or"),
            ('Replace "leaf2" new', "is not a GUID"), ('Replace "mgmt1" 0xbeef01', "stop it first"),
            (f'Replace "leaf2" {lab.topology.guid("leaf1"):#x}', "belongs to leaf1"),
            ('MapSL "a1:mlx5_0" 1:16', "is not SL:VL"), ('MapSL "a1:mlx5_0" 1', "is not SL:VL"),
            ('Unlink "leaf1"[2', "write it like"), ('Restore "leaf9"[1]', "did you mean")]:
        assert message in lab.command("console", line, exit=2).stderr
    assert lab.console("Dump").partition("\n")[2] == before
    assert "Degrade" in lab.console("Help")
