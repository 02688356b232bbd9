"""A short slice of the fault campaign; tests/campaign/README.md has the whole."""

import pytest
from campaign.campaign import Campaign
from campaign.steps import EPISODES, Steps

# A seed that begins with the episode, and finds a fault in the first release.
SEEDS = {"half_copy": 20, "mispatch": 2, "restored_state": 20, "lost_state": 2,
         "moved_while_off": 2, "fail_back": 20, "cut_off_leaf": 2, "split": 20, "paused_master": 6,
         "two_masters": 20}


def test_no_mix_of_faults_joins_tenants_or_grants_off_the_record(tmp_path):
    counts = Campaign(tmp_path, seed=269).run(60).counts
    for kind in ("grants", "states judged", "confirmed changes checked", "restarts",
                 "breaches that status must show", "breaches that the report must show"):
        assert counts[kind], f"this seed no longer gives any {kind}"


@pytest.mark.parametrize("episode", EPISODES)
def test_an_episode_grants_nothing_that_nobody_asked_for(tmp_path, episode):
    campaign = Campaign(tmp_path, SEEDS[episode], only=episode).run(2)
    assert campaign.steps.episodes == [episode], "this seed no longer begins with the episode"


def test_the_observer_sees_stock_opensm_join_tenants(tmp_path):
    findings = Campaign(tmp_path, seed=469, stock=True).run(4).findings
    assert any("0xffff" in message for message in findings["reach"].values())


def test_a_seed_gives_the_same_steps():
    assert repr(list(Steps(7).draw(500))) == repr(list(Steps(7).draw(500)))
