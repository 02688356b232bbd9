"""A plan as its reviewer reads it, from two policy folders."""

import pytest

from harness import section, tenant, write_files
from harness.topology import Topology, base_policy

CLASSES = {"qos.conf": section("qos", "gold", share=60, sl=1)
           + section("qos", "tin", share=20, sl=2)}


def site():
    fabric = Topology()
    fabric.add_switch("leaf1", ports=64)
    fabric.add_switch("leaf2", ports=64)
    fabric.add_host("mgmt1", "leaf1").add_host("stor1", "leaf2")
    for number in range(1, 49):
        fabric.add_host(f"gpu{number:02}", ["leaf1", "leaf2"])
    return {**base_policy(fabric), **CLASSES,
            "storage.conf": section("service", "storage", pkey=0x100, hosts=["stor1"])}


@pytest.fixture
def plan(ibtenant, tmp_path):
    def run(old, new, *words):
        write_files(tmp_path / "old", {**site(), **old})
        write_files(tmp_path / "new", {**site(), **old})
        write_files(tmp_path / "new", new)
        return ibtenant("--policy", "new", "plan", "--against", "old", *words)
    return run


def test_six_tenants_fit_on_a_screen(plan):
    files = {}
    for number in range(6):
        hosts = f"gpu[{41 - 8 * number:02}-{48 - 8 * number:02}]"
        files |= tenant(f"t{number}", 0x10 + number, [hosts], uses=["storage"])
    lines = plan({}, files).stdout.splitlines()
    assert lines[:6] == [
        "Warnings:", "  gpu[01-48]: index 0 changes, so ib0 leaves the default partition",
        "Files:", "  added tenants.d/t[0-5].conf",
        "Tenants:", "  t0  added (0x0010); gains gpu[41-48] (16 ports): +0x8010 +0x0100 (storage)"]
    assert lines[11:13] == ["Reach:", "  t[0-5] gain reach to management,storage"]
    assert len(lines) == 14 and lines[-1].endswith(": 96 ports change.")

    ports = plan({}, files, "--ports").stdout.split("Ports:\n")[1].splitlines()[:-1]
    assert len(ports) == 96 and ports == sorted(ports)
    result = plan({}, files, "--json").json
    assert len(result["ports"]) == sum(group["ports"] for group in result["summary"]) == 96


def test_hosts_that_move_leave_or_change_keys(plan):
    old = {**tenant("acme", 0x10, ["gpu[01-04]"]), **tenant("bank", 0x20, ["gpu05"])}
    text = plan(old, {
        **tenant("acme", 0x10, ["gpu01", "gpu02:mlx5_0"], uses=["storage"]),
        **tenant("bank", 0x20, ["gpu[03-05]"]),
        "storage.conf": section("service", "storage", pkey=0x100, hosts=["stor1", "gpu48"])}).stdout
    assert "gpu02:mlx5_1,gpu[03-04]: index 0 changes, which breaks the jobs" in text
    assert """Tenants:
  acme         loses gpu[03-04] (4 ports) to bank
               loses gpu02:mlx5_1 (1 port): -0x8010
               on gpu01,gpu02:mlx5_0 (3 ports): +0x0100 (storage)
  bank         gains gpu[03-04] (4 ports) from acme: -0x8010 +0x8020
  (no tenant)  on gpu48 (2 ports): +0x8100 (storage) with index 0 now 0x8100
""" in text


def test_a_renamed_tenant_keeps_its_keys(plan):
    text = plan(tenant("acme", 0x10, ["gpu01"]),
                {"tenants.d/acme.conf": None, **tenant("apex", 0x10, ["gpu01"])}).stdout
    assert "  apex  added (0x0010); gains gpu01 (2 ports) from acme\n" in text
    assert "Warnings" not in text


def acme(**settings):
    return tenant("acme", 0x10, ["gpu01"], **{"qos": "gold", **settings})


def gold(**settings):
    return {"qos.conf": section("qos", "gold", **settings) + section("qos", "tin", share=20, sl=2)}


@pytest.mark.parametrize("new, change, effect", [
    (acme(qos="tin"), "tenant acme: qos gold -> tin", "new class's SL"),
    (acme(qos="tin"), "tenant acme: sl 1 -> 2", "which is policed, so they break"),
    (tenant("acme", 0x10, ["gpu01"]), "tenant acme: qos gold -> none", "leave over"),
    (gold(share=40, sl=1), "qos gold: share 60% -> 40% (used by acme)", "Running jobs go on"),
    (gold(share=40, sl=1), "qos: share of SL 0 20% -> 40%", "in no class"),
    (gold(priority="high", sl=1), "qos gold: priority normal -> high (used by acme)", "go on"),
    (gold(share=60, sl=3), "tenant acme: sl 1 -> 3", "until they are restarted"),
    (gold(share=60, sl=1, police=False),
     "qos gold: police where possible -> false (used by acme)", "Any port"),
    ({"new.conf": section("qos", "new", share=5, sl=7)},
     "qos new: class none -> share 5%, sl 7, police where possible", "SL2VL"),
    (acme(mtu=4096), "tenant acme: mtu 2048 -> 4096", "rejoin"),
    (acme(rate="100G"), "tenant acme: rate 10G -> 100G", "rejoin"),
    (acme(ipoib=False), "tenant acme: ipoib true -> false", "IPoIB stops"),
    (acme(spines=["leaf2"]), "tenant acme: spines none -> leaf2", "rerouted"),
    ({"r.conf": section("routing", engine=["updn", "ftree"])},
     "routing: engine (opensm.conf) -> updn,ftree", "rerouted"),
    ({"r.conf": section("routing", roots=["leaf[1-2]"])},
     "routing: roots (opensm.conf) -> leaf[1-2]", "rerouted"),
    ({"l.conf": section("leases", hosts=["gpu[10-20]"])},
     "leases: hosts any -> gpu[10-20]", "Running leases go on"),
    ({"l.conf": 'leases { pkeys = "0x7000-0x70ff" }'},
     "leases: pkeys 0x7000-0x7eff -> 0x7000-0x70ff", "Running leases go on"),
])
def test_a_setting_has_both_values_and_its_effect(plan, new, change, effect):
    lines = plan(acme(), new).stdout.splitlines()
    assert effect in lines[lines.index("  " + change) + 1]
    assert "setting" in lines[-1] and "0 ports" not in lines[-1]
    assert (lines[0] == "Warnings:") == (new in (acme(qos="tin"), tenant("acme", 0x10, ["gpu01"])))


def test_a_lost_assertion_is_a_change_and_a_comment_is_none(plan):
    old = {**acme(), "n.conf": section("never", "apart", from_=["acme"], to=["stor1"])}
    assert plan(old, {"qos.conf": CLASSES["qos.conf"] + "# x\n"}, "--json").json["settings"] == []
    text = plan(old, {"n.conf": "# none\n"}).stdout
    assert 'lost never "apart"' in text and "1 assertion changes; no port's keys change" in text
