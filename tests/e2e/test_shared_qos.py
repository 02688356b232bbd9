"""QoS across a takeover by a manager that cannot reach the shared store."""

from harness import section, wait_for
from harness.qos import BRONZE, GOLD, assert_shares, classes, lanes, tenants

from e2e.test_qos import assert_path
from e2e.test_shared_outage import lose_store

SIDE = {"plain.conf": section("partition", "side", pkey=0x1, full=["a1", "a2"])}


def test_paths_keep_their_key_and_sl(team):
    main, standby = team
    main.apply({**classes(), **tenants(), **SIDE})
    team.wait_until_agreed()
    lose_store(standby)
    main.kill()
    team.master()
    assert_path(main, "a1", "a2", GOLD, 0x10)


def test_a_head_that_is_out_of_date_changes_no_share_and_opens_no_policed_sl(team):
    main, standby = team
    main.apply({**classes(), **tenants()})
    team.wait_until_agreed()
    lose_store(standby)
    demoted = {name: text.replace("gold", "bronze") for name, text in tenants().items()}
    main.apply({**classes(gold=30), **demoted})
    generation = main.status()["generation"]
    closed = lanes(main, "a1", GOLD)
    assert closed != {GOLD}
    main.kill()
    team.master().sweep()
    assert lanes(main, "a1", GOLD) == closed
    assert_shares(main, {0: 50, GOLD: 30, BRONZE: 20})
    standby.route.mend()
    wait_for(lambda: standby.status()["generation"] == generation, "the head")
    team.master().sweep()
    assert lanes(main, "a1", GOLD) == closed
