"""A short slice of the campaign with a shared store; tests/campaign/README.md has the whole."""

from itertools import count

import pytest
from campaign.campaign import Failure
from campaign.model import DEFAULT, Tenant
from campaign.store.campaign import StoreCampaign
from campaign.store.steps import StoreSteps


@pytest.mark.parametrize("episode", ["outage", "master_cut_off", "standby_cut_off", "split"])
def test_an_episode_joins_no_tenants_and_loses_no_change(tmp_path, episode):
    def begins_with_it(seed):
        steps = StoreSteps(seed, episode)
        next(steps.draw(2))
        return steps.episodes == [episode]
    counts = StoreCampaign(tmp_path, next(filter(begins_with_it, count(1))), only=episode).run(
        2).counts
    assert counts["states checked for lost changes"] and counts["requests on a standby"]


def test_no_change_is_lost_while_etcds_leader_is_killed_paused_or_parted(tmp_path):
    campaign = StoreCampaign(tmp_path, seed=1)
    steps = [step for how, host in [("kill", "h1"), ("pause", "h3"), ("part", "h5")]
             for step in [("fail_member", how, "leader"), ("isolate", host), ("mend_store",),
                          ("release", host)]]
    campaign.steps.draw = lambda _: [*steps, ("settle", campaign.steps.policy, [], False)]
    counts = campaign.run(len(steps)).counts
    assert all(counts[f"etcd members: {how}"] for how in ("kill", "pause", "part"))


class Forgetful(StoreCampaign):
    def forget(self, lease):
        """Nothing is left of the past, on any disk or device, and the operator is not told."""
        for manager in [*self.managers.standbys, self.master]:
            self._kill(manager)
            self.operator.restore(manager, from_backup=False)
        self.etcd.wipe()
        for card in self.observer.cards.values():
            for end in (card, card.edge) if card.linked else ():
                self.observer.write_table(end, [0x8000 | DEFAULT])
        self._come_back()
        if lease:
            self.operator.add_lease(lease, None)
        self.operator.await_agreement()


@pytest.mark.parametrize("lease, finding", [
    (None, "change lost: on main, the lease one is gone"),
    (Tenant("two", None, ("h9",)), "key given twice: two and one both have 0x7000")],
    ids=["lost", "twice"])
def test_the_campaign_notices_managers_that_forget(tmp_path, lease, finding):
    campaign = Forgetful(tmp_path, seed=3)
    campaign.steps.draw = lambda _: [("lease", Tenant("one", None, ("h8",)), None),
                                     ("forget", lease)]
    with pytest.raises(Failure, match=finding):
        campaign.run(2)
