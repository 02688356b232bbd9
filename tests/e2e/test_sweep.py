"""At each sweep every port gets exactly the keys that the policy gives it, and the log says why."""

import hashlib
import json

import pytest

from harness import FULL, section, tenant, two_leaves, two_tenants, wait_for

ACME, BANK = ["a1", "a2"], ["b1", "b2"]


def test_tables_are_as_the_policy_says(make_lab):
    lab = make_lab(enforcement=True)
    tables = lab.tables()
    for hosts, first, keys in [(ACME, 0x8010, {0x8010, 0x0100, 0x7fff}),
                               (BANK, 0x8020, {0x8020, 0x0100, 0x7fff}),
                               ("stor1", 0x8100, {0x8100, 0x7fff}),
                               (["mgmt1", "mgmt2"], 0xffff, {0xffff}),
                               ("spare", 0x7fff, {0x7fff})]:
        assert tables.keys(hosts) == keys
        assert {port.table[0] for port in tables.ports(hosts)} == {first}
    assert {(port.state, port.peer.enforcement) for port in tables.cards} == {
        ("Active", (True, True))}
    tables.assert_apart(ACME, BANK, "spare")
    assert lab.ibtenant("status", "--strict", "--json").json["ports"]["unconfirmed"] == 0


def test_the_administrator_agrees_with_the_tables(lab):
    assert lab.path("a1", "a2")["pkey"] == 0x8010
    assert lab.path("a1", "stor1")["pkey"] & ~FULL == 0x100
    assert lab.path("a1", "b1") is None
    assert lab.join("b1", 0x10) is None
    for pkey in 0x10, 0x100, 0x7fff:
        group = lab.join("a1", pkey)
        assert (group["mtu"], group["rate"]) == (2048, 3)


def test_limited_members_and_the_settings_of_groups(lab):
    lab.write({**tenant("acme", 0x10, ["a1"], limited=["a2", "spare"], mtu=1024, rate="100G"),
               **tenant("bank", 0x20, BANK, ipoib=False)})
    lab.apply()
    lab.restart(exit=0)
    tables = lab.tables()
    assert tables.keys("a2") == {0x0010, 0x7fff} and tables["a2:mlx5_0"].table[0] == 0x0010
    assert tables.reach("a2", "a1") and not tables.reach("a2", "spare")
    group = lab.join("a1", 0x10)
    assert (group["mtu"], group["rate"]) == (1024, 16)
    assert lab.join("b1", 0x20) is None


@pytest.mark.parametrize("allowed, keys", [(False, {0x8300}), (True, {0x8300, 0x0300})])
def test_a_plain_partition_bridges_only_its_members(make_lab, allowed, keys):
    link = section("partition", "link", pkey=0x300, full=["a1:mlx5_1"], both=["b1:mlx5_1"],
                   bridges=["acme", "bank"])
    lab = make_lab(policy={**two_tenants(two_leaves()), "link.conf": link},
                   opensm_options={"allow_both_pkeys": allowed})
    tables = lab.tables()
    assert tables["b1:mlx5_1"].keys == {0x8020, 0x0100, 0x7fff} | keys
    assert tables.reach("a1:mlx5_1", "b1:mlx5_1")
    tables.assert_apart(["a1:mlx5_0", "a2"], BANK)


def test_a_description_decides_nothing(make_lab):
    topology = two_leaves().add_host("rogue", "leaf2", description="a1 mlx5_0", enrolled=False)
    lab = make_lab(topology)
    assert lab.keys("rogue") == {0x7fff}
    decision, = lab.records("decision", guid=f"{topology.guid('rogue'):#018x}")
    assert (decision["status"], decision["host"], decision["tenant"]) == ("unknown", None, None)
    assert len(lab.alarms("quarantine")) == 1


def test_an_edit_and_sighup_move_a_host_and_the_log_says_why(lab):
    generation, seen = lab.status()["generation"], lab.records()[-1]["seq"]
    files = {**tenant("acme", 0x10, ["a1"]),
             **tenant("bank", 0x20, ["a2", *BANK], uses=["storage"])}
    lab.write(files)
    lab.sweep(exit=0)
    assert lab.keys("a2") == {0x8020, 0x0100, 0x7fff} and lab.keys("a1") == {0x8010, 0x7fff}

    def new(type, **members):
        return [record for record in lab.records(type, **members) if record["seq"] > seen]
    accepted, = new("policy_accepted")
    assert {file["name"]: file["text"] for file in accepted["files"]} == files
    assert {record["host"] for record in new("decision")} == {"a1", "a2"}
    decision, = new("decision", host="a2", port="mlx5_1")
    expected = {"guid": f"{lab.guid('a2:mlx5_1'):#018x}", "at": "leaf2/3", "tenant": "bank",
                "previous_tenant": "acme", "cause": "sweep", "reason": "SIGHUP",
                "gen": generation + 1}
    assert {key: decision[key] for key in expected} == expected
    assert (decision["before"][0], decision["after"][0]) == ("0x8010", "0x8020")
    assert {"key": "0x8020", "partition": "bank", "file": "tenants.d/bank.conf",
            "line": 3} in decision["rules"]
    outcome = new("outcome", host="a2", port="mlx5_1")[-1]
    assert outcome["confirmed"] and accepted["seq"] < decision["seq"] < outcome["seq"]
    assert [int(key, 16) for key in outcome["seen"]] == lab.tables()["a2:mlx5_1"].table


def test_a_sweep_that_changes_nothing_writes_nothing(lab):
    def events():
        return [record for record in lab.records()
                if record["type"] not in ("checkpoint", "verified")]
    wait_for(lambda: lab.records("posture"), "the last record of start-up")
    before = events()
    with lab.shim.capture() as packets:
        lab.sweep(exit=0)
    assert packets and not [p for p in packets if (p.method, p.attribute) == ("Set", "PKeyTable")]
    assert events() == before


def test_the_log_is_one_chain_across_restarts_and_holds_no_secret(make_lab):
    secrets = {"m_key": 0x5ec2e7aa11, "sm_key": 0x5ec2e7bb22, "sa_key": 0x5ec2e7cc33}
    lab = make_lab(opensm_options={key: hex(value) for key, value in secrets.items()})
    before = lab.tables().snapshot()
    lab.restart()
    assert lab.tables().snapshot() == before
    lab.stop()

    assert [r["type"] for r in lab.records() if r["type"] in ("start", "stop")] == [
        "start", "stop"] * 2
    text = b"".join(path.read_bytes() for path in sorted(lab.state.glob("audit/*.jsonl")))
    previous = "0" * 64
    for number, line in enumerate(text.splitlines(), 1):
        record = json.loads(line)
        assert (record["v"], record["seq"], record["prev"]) == (1, number, previous)
        previous = hashlib.sha256(line).hexdigest()
    for secret in secrets.values():
        assert b"%x" % secret not in text and b"%d" % secret not in text
    lab.ibtenant("audit", "verify")
    shown = lab.ibtenant("audit", "show", "--tenant", "bank", "--host", "b1").stdout
    assert "b1:mlx5_0" in shown and "b2:mlx5_0" not in shown


def test_default_keys_are_a_loud_warning_and_no_more(lab):
    warning = lab.alarms("keys_default")[0]
    assert warning["severity"] == "warning" and "m_key" in warning["message"] + warning["fix"]
    assert warning["message"] in lab.ibtenant("status").stdout
    assert warning["message"] in lab.log()
    assert lab.records("alarm", kind="keys_default")

    lab.restart(opensm_options={"m_key": "0x1111", "m_key_protection_level": 2, "sm_key": "0x2222",
                                "sa_key": "0x3333"})
    assert not lab.alarms("keys_default")


def test_enforcement_turned_off_in_the_options_is_said_loudly(make_lab):
    lab = make_lab(enforcement=True, opensm_options={"part_enforce": "off"})
    warning, = lab.alarms("enforcement_option")
    assert "part_enforce" in warning["message"] + warning["fix"]
    assert warning["message"] in lab.log()
    lab.assert_apart(ACME, BANK)


def test_a_switch_that_cannot_enforce_fails_only_a_strict_status(make_lab):
    lab = make_lab(enforcement=False)
    assert lab.alarms("not_enforced")
    assert "not enforced" in lab.ibtenant("status").stdout
    lab.ibtenant("status", "--strict", exit=1)
