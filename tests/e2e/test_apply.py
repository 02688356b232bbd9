"""Live changes: their order on the wire, their cost, and OpenSM's own view afterwards."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import section, tenant, wait_for
from harness.changes import ACME, AS_AT_FIRST, BANK, MOVE_A2, NOTHING, key_writes, tenants


def links_of(lab, host):
    cards = [f"{host}:mlx5_0", f"{host}:mlx5_1"]
    return set(cards) | {lab.edge(card) for card in cards}


def settled(lab):
    """Waits for the read-back after start-up, whose packets would get into a capture."""
    wait_for(lambda: lab.status()["statistics"]["last_verified"], "the first read-back")


def test_a_move_touches_only_its_ports_and_needs_no_sweep(lab):
    settled(lab)
    sweeps = lab.status()["statistics"]["sweeps"]
    with lab.shim.capture() as packets:
        result = lab.apply(MOVE_A2).json
    assert (result["ports_changed"], result["unconfirmed"]) == (2, [])
    assert {packet.target for packet in packets if packet.attribute == "PKeyTable"} \
        == links_of(lab, "a2")
    assert lab.status()["statistics"]["sweeps"] == sweeps
    assert lab.keys("a2") == BANK
    lab.assert_apart(["a1"], ["a2", "b1", "b2"])


@pytest.mark.parametrize("how", ["apply", "sweep"])
def test_every_revocation_is_read_back_before_the_first_grant(lab, how):
    settled(lab)
    lab.write(tenants(["a1", "b2"], ["a2", "b1"]))
    with lab.shim.capture() as packets:
        lab.apply() if how == "apply" else lab.sweep()
    old_key = {**dict.fromkeys(links_of(lab, "a2"), 0x8010),
               **dict.fromkeys(links_of(lab, "b2"), 0x8020)}
    read_clean = set()
    for packet in packets:
        if packet.attribute != "PKeyTable" or packet.target not in old_key:
            continue
        new_key = old_key[packet.target] ^ 0x30
        if packet.method == "Set" and new_key in packet.keys:
            assert read_clean == set(old_key)
        if packet.method == "Get" and packet.event == "reply" and packet.modifier & 0xffff == 0 \
                and old_key[packet.target] not in packet.keys:
            read_clean.add(packet.target)
    assert (lab.keys("a2"), lab.keys("b2")) == (BANK, ACME)


def test_the_next_sweep_changes_nothing_and_records_nothing(lab):
    lab.apply(MOVE_A2)
    decisions = len(lab.records("decision"))
    with lab.shim.capture() as packets:
        lab.sweep()
    assert key_writes(packets) == []
    assert len(lab.records("decision")) == decisions
    assert lab.records("drift") == []


@pytest.mark.parametrize("index0", [True, False])
def test_opensm_accepts_the_layout_of_both_memberships(make_lab, index0):
    lab = make_lab(opensm_options={"allow_both_pkeys": True})
    lab.apply({"plain.conf": section("partition", "p", pkey=0x55, both=["spare"], index0=index0)})
    with lab.shim.capture() as packets:
        lab.sweep()
    assert key_writes(packets) == []
    assert lab.tables()["spare:mlx5_0"].keys == {0x8055, 0x0055, 0x7fff}


def test_other_keys_keep_their_indexes(lab):
    lab.apply({"early.conf": section("service", "early", pkey=0x1, hosts=["spare"]),
               **tenant("acme", 0x10, ["a1", "a2"], uses=["storage", "early"])})
    before = lab.tables()["a2:mlx5_0"].table
    assert before[:4] == [0x8010, 0x0100, 0x7fff, 0x0001]
    lab.apply(tenant("acme", 0x10, ["a1", "a2"], uses=["early"]))
    assert lab.tables()["a2:mlx5_0"].table[:4] == [0x8010, 0, 0x7fff, 0x0001]


def test_stale_blocks_of_the_switch_port_are_cleared(make_lab):
    lab = make_lab(switch_port_keys=64)
    many = "".join(section("partition", f"p{n}", pkey=0x200 + n, full=["spare"]) for n in range(42))
    lab.apply({"many.conf": many})
    assert len(lab.tables()[lab.edge("spare:mlx5_0")].keys) == 43
    lab.apply({"many.conf": None})
    assert lab.keys("spare") == NOTHING


def test_path_records_and_multicast_follow_at_once(lab):
    mlid = lab.join("a2", 0x10)["mlid"]
    lab.join("a1", 0x10)
    port = int(lab.edge("a2:mlx5_0").split("/")[1])

    def forwarded():
        return port in lab.tables(routes=True).switches["leaf1"].multicast.get(mlid, ())

    wait_for(forwarded, "multicast to a2")
    lab.apply(MOVE_A2)
    assert lab.path("a2", "a1") is None
    assert lab.path("a2", "b1")["pkey"] & 0x7fff == 0x20
    assert lab.join("a2", 0x10) is None
    wait_for(lambda: not forwarded(), "the end of multicast to a2")


def test_a_new_tenant_has_its_group_at_once_and_loses_it_with_its_last_port(lab):
    lab.apply(tenant("new", 0x30, ["spare"], mtu=1024))
    assert lab.join("spare", 0x30)["mtu"] == 1024
    lab.apply({"tenants.d/new.conf": None})
    lab.apply(tenant("other", 0x30, ["spare"], ipoib=False))
    assert lab.join("spare", 0x30) is None


@pytest.mark.parametrize("how", ["apply", "sweep"])
def test_a_changed_mtu_and_rate_need_no_restart(lab, how):
    before = lab.join("a1", 0x10)
    assert (before["mtu"], before["rate"]) == (2048, 3)
    lab.write(tenant("acme", 0x10, ["a1", "a2"], uses=["storage"], mtu=1024, rate="2.5G"))
    lab.apply() if how == "apply" else lab.sweep()
    after = lab.join("a2", 0x10)
    assert (after["mtu"], after["rate"], after["mlid"]) == (1024, 2, before["mlid"])


def test_a_plan_can_be_applied_until_anything_changes(lab):
    lab.write(MOVE_A2)
    plan = lab.ibtenant("plan", "--json", exit=(0, 1)).json["id"]
    lab.write(tenants(["a1", "spare"], ["a2", "b1", "b2"]))
    assert "is stale" in lab.apply({}, "--plan", plan, exit=1).stderr
    assert (lab.keys("a2"), lab.keys("spare")) == (ACME, NOTHING)
    lab.apply(MOVE_A2, "--plan", plan)
    assert lab.keys("a2") == BANK


def test_a_bad_policy_changes_nothing_and_is_on_record(lab):
    before = lab.tables().snapshot()
    result = lab.apply(tenants(["a1", "a2"], ["a2", "b1"]), exit=1)
    assert "tenants.d/" in result.stderr and "a2" in result.stderr
    assert lab.tables().snapshot() == before
    assert lab.records("policy_rejected", cause="apply")


def test_the_actor_comes_from_the_kernel(lab):
    lab.write(MOVE_A2)
    assert lab.request("apply", reason="ticket 7", actor={"uid": 4242})["exit"] == 0
    record = lab.records("decision", host="a2", cause="apply")[0]
    assert (record["actor"]["uid"], record["actor"]["pid"]) == (os.getuid(), os.getpid())
    assert (record["previous_tenant"], record["tenant"], record["reason"]) \
        == ("acme", "bank", "ticket 7")


def test_another_folder_than_the_plugins_is_refused(lab, tmp_path):
    reply = lab.request("apply", policy_dir=str(tmp_path))
    assert reply["exit"] == 2
    assert "reads its policy from" in reply["diagnostics"][0]["message"]


def test_an_apply_waits_for_a_sweep_and_keeps_its_own_reason(lab):
    with ThreadPoolExecutor() as pool:
        with lab.shim.fault("hold", "Get", "NodeInfo", target="b1:mlx5_0") as rule:
            lab.signal()
            wait_for(lambda: rule.hits, "a stalled sweep")
            lab.write(MOVE_A2)
            late = lab.request("apply", timeout=1000)
            assert late["exit"] == 1 and "did not finish" in late["diagnostics"][0]["message"]
            applying = pool.submit(lab.request, "apply", reason="mine")
            wait_for(lambda: lab.status()["waiting"], "the apply to queue")
        assert applying.result()["exit"] == 0
    assert lab.keys("a2") == BANK
    assert lab.records("policy_accepted")[-1]["reason"] == "mine"


@pytest.mark.threads
def test_applies_leases_and_sweeps_at_once_are_serialised(make_lab):
    lab = make_lab(plugin_options={"verify_interval": 1}, enforcement=True)

    def apply_often():
        return [lab.request("apply")["exit"] for _ in range(15)]

    def lease_often():
        return [lab.request(command, name="job", hosts="spare")["exit"]
                for _ in range(8) for command in ("lease_add", "lease_end")]

    with ThreadPoolExecutor() as pool:
        results = [pool.submit(work) for work in (apply_often, apply_often, lease_often)]
        for files in [MOVE_A2, AS_AT_FIRST] * 3 + [MOVE_A2]:
            lab.write(files)
            lab.sweep()
    # An apply may see one of the two files changed and not the other, which it must reject.
    assert set(results[0].result() + results[1].result()) <= {0, 1}
    assert set(results[2].result()) == {0}
    lab.apply()
    assert (lab.keys("a1"), lab.keys("a2"), lab.keys("spare")) == (ACME, BANK, NOTHING)
    lab.ibtenant("audit", "verify")


def test_bad_clients_cost_only_themselves(lab):
    idle = [lab.connect() for _ in range(60)]
    for junk in (b"\x00\xff\n", b"[]\n", b'{"v":1,"command":"nonsense"}\n', b'{"v":1,"comm',
                 b'{"v":1,"command":"apply","confirm":"x"}\n', b'{"v":1,"command":"lease_add"}\n',
                 b'{"v":1,"command":"status"}\n', b"x" * 1_000_000):
        with lab.connect() as client:
            try:
                client.sendall(junk)
            except (BrokenPipeError, ConnectionResetError):
                pass
    assert "no such command" in lab.request("nonsense")["diagnostics"][0]["message"]
    lab.apply(MOVE_A2)
    assert lab.keys("a2") == BANK
    for client in idle:
        client.close()
