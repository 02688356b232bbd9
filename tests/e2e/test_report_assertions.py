"""The operator's assertions over a period: lapses, and what the devices did to them."""

import pytest

from harness import section, tenant
from harness.changes import AS_AT_FIRST, MOVE_A2
from harness.reports import findings_of, named, now, only, report


def never(name="cards", **sides):
    return {"never.conf": section("never", name, **sides)}


ONLY_BANK = {**tenant("acme", 0x10, ["a1", "a2"]),
             **never(from_all_but=["bank", "management"], to=["storage"])}


def test_an_assertion_that_is_taken_out_and_put_back_spoils_that_time(lab):
    lab.apply(ONLY_BANK)
    before = now()
    lab.apply({"never.conf": None}, "--reason", "just for a moment")
    lab.apply(AS_AT_FIRST)
    inside = now(), now()
    lab.apply(ONLY_BANK)
    after = now()

    found = report(lab, "qualified", "--from", before)
    assert findings_of(found) == ["assertions"] and "taken out" in found["verdict"]["summary"]
    cards = named(found["assertions"], "cards")
    assert (cards["result"], cards["statement"]) == (
        "lapsed", "Nobody but bank, management reaches storage")
    assert only(cards, "lapses")["change"]["reason"] == "just for a moment"
    assert only(cards, "broken_while_lapsed")["by"] == ["acme"] and cards["in_force"]["count"] == 2
    span, = named(named(found["shared"], "storage")["members"], "acme")["spans"]
    assert before < span["from"] < inside[0] < span["until"] < after

    report(lab, "qualified", "--from", inside[0], "--to", inside[1])
    report(lab, "qualified", "--from", before, "--tenant", "bank")
    report(lab, "apart", "--from", before, "--tenant", "acme")
    report(lab, "apart", "--to", before)
    assert named(report(lab, "apart", "--from", after)["assertions"], "cards")["result"] == "holds"


def test_a_tenant_is_told_when_the_service_beside_it_was_reached(lab):
    lab.apply({**ONLY_BANK, **never(from_=["acme"], to=["bank", "storage"])})
    lab.apply({**AS_AT_FIRST, "never.conf": None})
    cards, = report(lab, "qualified", "--tenant", "bank")["assertions"]
    assert only(cards, "broken_while_lapsed")["from"] <= only(cards, "in_force")["until"]


APART = never(from_=["acme"], to=["bank", "spare"])


@pytest.mark.parametrize("change, lapses", [
    ({"never.conf": None}, True),
    (never(from_=["acme"], to=["bank"]), True),
    (never(from_=["a1"], to=["bank", "spare"]), True),
    (never("renamed", from_=["acme"], to=["bank", "spare"]), False),
    (never(from_=["b[1-2]", "spare"], to=["a1", "a2"]), False),
    ({"never.conf": section("never", "one", from_=["acme"], to=["bank"])
      + section("never", "two", from_=["acme"], to=["spare"])}, False),
    ({"never.conf": None, "tenants.d/acme.conf": None}, False),
    (MOVE_A2, False),
], ids=["removed", "fewer-to", "fewer-from", "renamed", "reworded", "split", "tenant-left", "move"])
def test_it_lapses_only_if_less_is_asserted(lab, change, lapses):
    lab.apply(APART)
    lab.apply(change)
    found = report(lab, "qualified" if lapses else "apart")
    assert [a["result"] for a in found["assertions"]].count("lapsed") == lapses
    report(lab, "apart", "--from", now())


def test_a_must_that_the_devices_broke_for_a_while(make_lab):
    lab = make_lab(plugin_options={"verify_interval": 0})
    lab.apply({"must.conf": section("must", "disks", from_=["acme"], to=["storage"])})
    lab.write_table("a1:mlx5_0", [0x8010, 0x7fff])
    lab.restart()
    found = report(lab, "qualified")
    disks = named(found["assertions"], "disks")
    assert (disks["result"], disks["witnesses"]) == ("broken", ["a1:mlx5_0", "stor1:mlx5_0"])
    assert only(disks, "broken")["until"] and found["incidents"]["count"] == 0
