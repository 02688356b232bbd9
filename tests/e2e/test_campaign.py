"""A short slice of the fault campaign; tests/campaign/README.md has the whole."""

from campaign.campaign import Campaign
from campaign.steps import Steps


def test_no_mix_of_faults_joins_tenants_or_grants_off_the_record(tmp_path):
    counts = Campaign(tmp_path, seed=323).run(120).counts
    for kind in "grants", "states judged", "confirmed changes checked", "restarts", "failovers":
        assert counts[kind], f"this seed no longer gives any {kind}"


def test_the_observer_sees_stock_opensm_join_tenants(tmp_path):
    findings = Campaign(tmp_path, seed=55, stock=True).run(10).findings
    assert any("0xffff" in message for message in findings["reach"].values())


def test_a_seed_gives_the_same_steps():
    one, other = Steps(7), Steps(7)
    assert [repr(one.draw()) for _ in range(500)] == [repr(other.draw()) for _ in range(500)]
