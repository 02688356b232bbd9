/* SPDX-License-Identifier: BSD-2-Clause */
/* Follows each manager's policy, timer and leases. */
#include "tests/sim/notes.h"

#include <string.h>

#include "engine/generation/generation.h"
#include "tests/sim/debts.h"
#include "tests/sim/history.h"
#include "tests/sim/run.h"

static struct dossier {
	struct notes now, saving, saved, backup;
	bool has_backup;
	bool started;           /* `now` is of the process that is running */
	bool was_away;          /* it has not been the only master ever since its last discovery */
	bool agrees_with_files; /* at its last discovery, no running port contradicted its folder */
	const struct model *signalled; /* the folder at its last SIGHUP */
} dossiers[MANAGERS];
static unsigned int ever_isolated; /* a bit for each host */

const struct notes *notes_of(const struct server *server)
{
	return &dossiers[server->index].now;
}

bool notes_are_current(const struct server *server)
{
	return dossiers[server->index].started;
}

bool notes_are_saved(const struct server *server, uint64_t generation)
{
	return dossiers[server->index].saved.claim.generation >= generation;
}

bool notes_was_away(const struct server *server)
{
	return dossiers[server->index].was_away;
}

void notes_reset(void)
{
	memset(dossiers, 0, sizeof(dossiers));
	ever_isolated = 0;
}

/* While the fabric is split, a master cannot hear what the other is asked. */
static unsigned int leaves_of(const struct server *server)
{
	return judge_is_parted() && acts_as_master(other_server(server)) ? 1U << server->leaf :
									   BOTH_LEAVES;
}

/* With a shared store, a wish is made by its commit. */
static unsigned int unless_shared(const struct server *server, unsigned int leaves)
{
	return server->shares ? 0 : leaves;
}

/* Only a lapse that no shared store accounts for may end leases and the timer. */
static bool may_lose_past(const struct server *server)
{
	return server->process.engine.state.doubt && (!server->shares || history_has_gone_back());
}

static void forget_way_back(struct notes *notes)
{
	notes->previous = notes->wish.policy = NULL;
	notes->trial_ends = 0;
}

static void ask_for(struct server *server, struct wish wish)
{
	struct dossier *other = &dossiers[other_server(server)->index];

	trace("  the operator has asked m%d for policy %d", server->index, wish.policy->number);
	dossiers[server->index].now.wish = wish;
	judge_replace_policies(wish, unless_shared(server, leaves_of(server)));
	history_note_wish(server);
	if (server->shares || acts_as_master(other_server(server)))
		return;
	forget_way_back(&other->now);
	forget_way_back(&other->saving);
	forget_way_back(&other->saved);
}

static void ask_for_lease(struct server *server, const struct claim *claim, struct sim_lease *lease)
{
	lease->over = false;
	judge_open((struct wish){ .policy = claim->policy, .lease = &lease->tenant },
		   unless_shared(server, leaves_of(server)));
}

/* `apply` asks for this manager's leases too, and for the end of all others. */
static void vouch(struct server *server, const struct claim *claim)
{
	struct sim_lease *lease;

	for (int number = 0; !server->shares && (lease = lease_numbered(number)); number++) {
		bool stands = judge_lease_stands(&lease->tenant);

		if (!claim_has_lease(claim, lease)) {
			if (stands)
				judge_close_lease(&lease->tenant, leaves_of(server));
			lease->over |= lease->server != server && !acts_as_master(lease->server);
			continue;
		}
		if (lease->over && !judge_was_found(&lease->tenant) &&
		    !acts_as_master(other_server(server)))
			report("wrong result", "the lease job%d had ended, and is back", number);
		ask_for_lease(server, claim, lease);
	}
	history_note_applied(server);
	judge_forget_found(partitions_of(~(keys_t)0), leaves_of(server));
	ask_for(server, (struct wish){ .policy = claim->policy });
}

static void follow_apply(struct server *server, const struct claim *claim,
			 struct change_request request)
{
	struct notes *notes = &dossiers[server->index].now;

	if (claim->policy != model_with_files(server->files) && claim->policy != request.sent) {
		report("in force unasked", "m%d has applied other files than its own",
		       server->index);
		return;
	}
	if (claim->policy != notes->claim.policy) {
		notes->previous = notes->claim.policy;
		notes->trial_ends = request.trial ? server->process.engine.state.confirm_by : 0;
	}
	notes->rolled_back = false;
	/* A standby's copy asks for nothing. */
	if (engine_is_master(&server->process.engine))
		vouch(server, claim);
}

static void follow_rollback(struct server *server, const struct claim *claim, bool by_timer)
{
	struct notes *notes = &dossiers[server->index].now;
	struct wish wish = { .policy = claim->policy };

	/* With no change, it gives back the ports that a timer would not. */
	if (claim->policy != notes->claim.policy) {
		if (claim->policy != notes->previous)
			report("wrong result",
			       "m%d has rolled back to policy %d, which binds nobody",
			       server->index, claim->policy->number);
		notes->previous = NULL;
		notes->trial_ends = 0;
		notes->rolled_back = true;
	}
	if (by_timer) {
		wish.but = model_changes_owner(notes->claim.policy, claim->policy);
		tally("policy taken up", "by a timer");
	}
	ask_for(server, wish);
}

/* SIGHUP asks for the files too, but for less than `apply` does. */
static bool hangup_asks_for(const struct server *server, const struct model *policy)
{
	const struct dossier *dossier = &dossiers[server->index];
	const struct notes *notes = &dossier->now;

	return policy == dossier->signalled && !strstr(server->options, "reload=apply") &&
	       !notes->trial_ends && !notes->rolled_back &&
	       !model_deletes_a_tenant_of(policy, notes->claim.policy);
}

static void follow_unrequested(struct server *server, const struct claim *claim)
{
	struct dossier *dossier = &dossiers[server->index];
	struct notes *notes = &dossier->now;
	bool master = engine_is_master(&server->process.engine);

	if (!notes->claim.policy) {
		/* With no state, and no port to say otherwise, this is a first start. */
		if (master && dossier->agrees_with_files)
			judge_open((struct wish){ .policy = claim->policy },
				   unless_shared(server, BOTH_LEAVES));
		tally("policy taken up", "as the first");
	} else if (notes->trial_ends && claim->policy == notes->previous) {
		follow_rollback(server, claim, true);
	} else if (hangup_asks_for(server, claim->policy)) {
		notes->previous = notes->claim.policy;
		if (master)
			ask_for(server, (struct wish){ .policy = claim->policy });
		tally("policy taken up", "by SIGHUP");
	} else {
		report("in force unasked", "m%d has policy %d in force, and was asked for %d",
		       server->index, claim->policy->number, notes->claim.policy->number);
	}
}

static void follow_leases(struct server *server, const struct claim *claim,
			  struct change_request request)
{
	const struct engine *engine = &server->process.engine;
	const struct claim *before = &notes_of(server)->claim;

	for (int i = 0; i < before->lease_count; i++) {
		struct sim_lease *lease = before->leases[i];
		bool asked = request.verb == LEASE_END && request.lease == lease;
		bool expired = lease->expires && wall_time_of(server) >= lease->expires;

		if (claim_has_lease(claim, lease))
			continue;
		if (!asked && !expired && !may_lose_past(server))
			report("wrong result", "the lease job%d is lost", lease->number);
		tally("lease ends", asked ? "by request" : expired ? "by expiry" : "by a lapse");
		if (asked && engine_is_master(engine))
			judge_forget_found(keys_of(lease->tenant.pkey), leaves_of(server));
		judge_close_lease(&lease->tenant, unless_shared(server, leaves_of(server)));
		lease->ended = true;
	}
	for (int i = 0; i < claim->lease_count; i++) {
		struct sim_lease *lease = claim->leases[i];

		if (claim_has_lease(before, lease))
			continue;
		if (request.verb != LEASE_ADD || request.lease != lease)
			report("in force unasked", "the lease job%d has appeared", lease->number);
		ask_for_lease(server, claim, lease);
	}
}

static void follow_isolated(const struct server *server, const struct claim *claim,
			    struct change_request request)
{
	unsigned int due = notes_of(server)->claim.isolated;

	if (request.verb == ISOLATE)
		due |= request.hosts;
	else if (request.verb == RELEASE)
		due &= ~request.hosts;
	if (claim->isolated != due)
		report("wrong result", "m%d has isolated {%s} unasked, or released them",
		       server->index, hosts_text(claim->isolated ^ due, ""));
}

static void follow_timer(const struct server *server)
{
	const struct stored_state *state = &server->process.engine.state;
	struct notes *notes = &dossiers[server->index].now;

	if (!notes->trial_ends || state->confirm_by || state->generation != notes->claim.generation)
		return;
	if (!may_lose_past(server))
		report("wrong result", "m%d has lost its timer", server->index);
	notes->trial_ends = 0;
}

/* Isolation and leases would hide what the files give. */
static bool gives_more(const struct model *policy, const struct model *old)
{
	const struct claim before = { .policy = old }, after = { .policy = policy };

	for (int hca = 0; hca < JUDGED_HCAS; hca++)
		if (claim_keys(&after, hca) & ~claim_keys(&before, hca))
			return true;
	return model_changes_owner(old, policy);
}

/* A merge may only take away, and only as some manager has been asked to. */
static const char *fault_of_merge(const struct claim *before, const struct claim *after)
{
	if (before->isolated & ~after->isolated)
		return "a release";
	if (after->isolated & ~(before->isolated | ever_isolated))
		return "an isolation that nobody asked for";
	for (int i = 0; i < after->lease_count; i++)
		if (!claim_has_lease(before, after->leases[i]))
			return "a new lease";
	for (int i = 0; i < before->lease_count; i++)
		if (!claim_has_lease(after, before->leases[i]) && !before->leases[i]->ended)
			return "the end of a lease that nobody has ended";
	return gives_more(after->policy, before->policy) ? "files that give more" : NULL;
}

static void follow_merge(struct server *server, const struct claim *claim)
{
	struct notes *notes = &dossiers[server->index].now;
	const char *fault = fault_of_merge(&notes->claim, claim);

	if (fault)
		report("wrong merge", "m%d has merged %s", server->index, fault);
	if (claim->policy != notes->claim.policy) {
		notes->previous = notes->claim.policy;
		notes->wish.policy = claim->policy;
		tally("policy taken up", "by a merge");
	}
	trace("  m%d has merged", server->index);
	tally("checked", "a merge");
	notes->claim = *claim;
	notes->deed = deed_after(notes->deed);
}

void notes_follow_head(struct server *server)
{
	const struct head_mark *mark = &server->process.engine.state.followed;
	struct notes *notes = &dossiers[server->index].now;
	const struct server *writer;
	const struct notes *head;
	struct notes next;
	struct claim claim;

	if (!dossiers[server->index].started || !memcmp(mark, &notes->mark, sizeof(*mark)))
		return;
	notes->mark = *mark;
	head = history_notes(mark, &writer);
	if (!head)
		return;
	history_judge_following(server, head);
	claim = claim_of(server);
	notes->followed = head->followed;
	if (deed_descends(notes->deed, head->deed) &&
	    (notes->trial_ends || !server->process.engine.state.confirm_by) &&
	    claim.generation == notes->claim.generation && claims_equal(&claim, &notes->claim))
		return;
	trace("  m%d follows m%d's generation %d", server->index, writer->index,
	      (int)head->claim.generation);
	next = *head;
	memcpy(next.out_of_reach, notes->out_of_reach, sizeof(next.out_of_reach));
	*notes = next;
	if (claim.generation != notes->claim.generation || !claims_equal(&claim, &notes->claim))
		follow_merge(server, &claim);
}

static bool is_merged(const struct server *server)
{
	return json_member_is(generation_origin(&server->process.engine), "cause", "merge");
}

void notes_follow(struct server *server, struct change_request request)
{
	struct dossier *dossier = &dossiers[server->index];
	const struct stored_state *state = &server->process.engine.state;
	struct claim claim;

	if (!dossier->started)
		return;
	if (!request.verb && state->generation == dossier->now.claim.generation) {
		follow_timer(server);
		return;
	}
	claim = claim_of(server);
	if (!claim.policy)
		return;
	if (!request.verb && is_merged(server)) {
		follow_merge(server, &claim);
		return;
	}
	/* A lapse ends the timer before the same sweep takes up a SIGHUP. */
	if (state->timer_dropped && !state->confirm_by && claim.policy != dossier->now.previous)
		dossier->now.trial_ends = 0;
	follow_leases(server, &claim, request);
	follow_isolated(server, &claim, request);
	if (request.verb == APPLY)
		follow_apply(server, &claim, request);
	else if (request.verb == ROLLBACK)
		follow_rollback(server, &claim, false);
	else if (claim.policy != dossier->now.claim.policy)
		follow_unrequested(server, &claim);
	dossier->now.claim = claim;
	dossier->now.deed = deed_after(dossier->now.deed);
	ever_isolated |= claim.isolated;
}

void notes_confirm(const struct server *server)
{
	struct notes *notes = &dossiers[server->index].now;

	notes->trial_ends = 0;
	notes->deed = deed_after(notes->deed);
}

void notes_hangup_taken(struct server *server)
{
	dossiers[server->index].signalled = model_with_files(server->files);
}

void notes_save_began(struct server *server)
{
	struct dossier *dossier = &dossiers[server->index];

	dossier->saving = dossier->started ? dossier->now : dossier->saved;
}

void notes_state_saved(struct server *server)
{
	struct dossier *dossier = &dossiers[server->index];

	for (int i = 0; i < dossier->saved.claim.lease_count; i++) {
		struct sim_lease *lease = dossier->saved.claim.leases[i];

		lease->over |= !claim_has_lease(&dossier->saving.claim, lease);
	}
	dossier->saved = dossier->saving;
	debts_note_saved(server, dossier->saved.deed);
}

static bool sees_leaf_of(const struct server *server, int hca)
{
	return server->process.subnet.ports[LEAF_SWITCH + side_of(hca)].present;
}

static bool folder_agrees_with(const struct server *server, int hca)
{
	const struct claim claim = { .policy = model_with_files(server->files) };
	const struct end *edge = edge_end_of(hca);

	return edge->loss.count || devices.loss.packets || edge->tampered ||
	       edge->keys == claim_keys(&claim, hca);
}

static void note_running(const struct sighting *seen, int hca)
{
	struct end *own = &devices.ports[hca].end;
	keys_t at_edge = edge_end_of(hca)->keys;

	judge_note_found(hca, own->keys & at_edge);
	/* What only a silent HCA holds, a newcomer cannot know. Its host may as well have written
	 * it. */
	if (!seen->own.fresh && own->loss.count)
		own->drifted |= own->keys & ~at_edge;
}

void notes_discovered(struct server *server)
{
	struct dossier *dossier = &dossiers[server->index];
	bool newcomer = server->process.reads_all;
	keys_t *known = judge_known_to(server);

	dossier->agrees_with_files = true;
	for (int hca = 0; hca < JUDGED_HCAS; hca++) {
		const struct sighting *seen = &server->process.subnet.ports[hca];
		keys_t *lost = &dossier->now.out_of_reach[hca];

		/* One that did not see those ports go knows only what its own policy gives them. */
		if (newcomer && !sees_leaf_of(server, hca) &&
		    !engine_is_master(&server->process.engine))
			known[hca] =
				exposure_of(hca) & (*lost | claim_keys(&dossier->now.claim, hca));
		*lost = sees_leaf_of(server, hca) ? 0 : known[hca];
		if (seen->arrived && seen->present && !seen->active)
			judge_note_link_up(hca);
		if (!seen->present || !seen->active)
			continue;
		if (seen->arrived || newcomer || dossier->was_away)
			note_running(seen, hca);
		dossier->agrees_with_files &= folder_agrees_with(server, hca);
	}
	for (int i = 0; i < MANAGERS; i++)
		dossiers[i].was_away = true;
	dossier->was_away = acts_as_master(other_server(server));
}

void notes_update_known(const struct server *server)
{
	keys_t *known = judge_known_to(server);

	for (int hca = 0; hca < JUDGED_HCAS; hca++) {
		if (!server->process.running || server->process.state == SM_STANDBY)
			known[hca] = dossiers[server->index].now.out_of_reach[hca] = 0;
		else if (server->process.subnet.ports[hca].present &&
			 has_route(server, side_of(hca)))
			known[hca] = exposure_of(hca);
		else
			known[hca] &= exposure_of(hca);
	}
}

void notes_back_up(const struct server *server)
{
	dossiers[server->index].backup = dossiers[server->index].saved;
	dossiers[server->index].has_backup = true;
}

bool notes_have_backup(const struct server *server)
{
	return dossiers[server->index].has_backup;
}

void notes_restore(const struct server *server, bool from_backup)
{
	struct dossier *dossier = &dossiers[server->index];

	dossier->saved = from_backup ? dossier->backup : (struct notes){ 0 };
	history_note_state_replaced(server);
	debts_write_off(server, true);
	if (!server->shares)
		forget_way_back(&dossier->saved);
	for (int i = 0; i < dossier->saved.claim.lease_count; i++) {
		struct sim_lease *lease = dossier->saved.claim.leases[i];

		lease->over |= !judge_lease_stands(&lease->tenant);
	}
}

void notes_starting(const struct server *server)
{
	dossiers[server->index].started = false;
	debts_write_off(server, false);
}

/* It comes back with what it could save, so the devices may follow that again. */
void notes_started(struct server *server)
{
	struct dossier *dossier = &dossiers[server->index];
	struct claim claim = claim_of(server);

	if (claim.policy != dossier->saved.claim.policy ||
	    claim.lease_count != dossier->saved.claim.lease_count ||
	    claim.isolated != dossier->saved.claim.isolated)
		report("in force unasked", "m%d has not come back with what it saved",
		       server->index);
	dossier->now = dossier->saved;
	dossier->now.claim = claim;
	dossier->signalled = NULL;
	dossier->started = true;
	memset(judge_known_to(server), 0, JUDGED_HCAS * sizeof(keys_t));
	if (server->shares)
		history_note_start(server);
	else if (dossier->now.wish.policy)
		judge_open(dossier->now.wish, BOTH_LEAVES);
	for (int i = 0; i < claim.lease_count; i++)
		if (!claim.leases[i]->over)
			ask_for_lease(server, &claim, claim.leases[i]);
}
