/* SPDX-License-Identifier: BSD-2-Clause */
/* Replaces our state with the head, and merges what the head lacks. */
#include "engine/shared/follow.h"

#include <errno.h>

#include "engine/core/alarm.h"
#include "engine/generation/generation.h"
#include "engine/ports/changing.h"
#include "engine/ports/lingering.h"
#include "engine/shared/view.h"
#include "engine/store/persist.h"

#define FIX_DROPPED "make the change again if it is still wanted; `ibtenant apply` ends this alarm"
#define EXAMPLES 4

static bool is_behind(const struct engine *engine)
{
	return engine->shared && engine->shared->verdict == VERDICT_TRUSTED &&
	       !view_is_followed(engine);
}

/* What a master has seen of the ports is newer than the head. Call before its policy goes. */
static bool keep_our_notes(struct engine *engine, const struct policy *next,
			   struct port_notes *notes)
{
	struct lingering ours;

	if (engine->state.standby)
		return true;
	lingering_note_policy(engine, next);
	ours = lingering_all(engine);
	for (size_t i = 0; i < ours.count; i++)
		port_notes_add_lingering(notes, ours.keys[i]);
	return changing_add_emptied(engine, notes) && !notes->lingering.failed;
}

/* Returns false, with nothing changed, if the head's policy cannot be had. */
static bool adopt_head(struct engine *engine)
{
	struct shared *self = engine->shared;
	struct stored_state *state = &engine->state, next = { 0 };
	struct policy *policy = view_head_policy(self);
	bool renumbered;

	if (!policy || shared_members_assign(&next, &self->head.state) ||
	    !keep_our_notes(engine, policy, &next.notes)) {
		stored_state_clear(&next);
		return false;
	}
	/* Another master may have doubted our port, and we cannot serve without its keys. */
	array_keep_if(hold, &next.notes.holds, hold->guid != engine_settings(engine).sm_guid);
	renumbered = next.generation < state->generation ||
		     (next.generation == state->generation &&
		      !bundle_equal(next.in_force, state->in_force));
	view_record_epoch(engine, renumbered);
	generation_follow(engine, &next, policy, self->head.origin);
	generation_limit_timer(engine, self->head.time_left);
	stored_state_clear(&next);

	view_note_followed(engine);
	view_forget_failure(self);
	/* No request that waits may take a later write of ours for its own. */
	self->voided = self->demanded;
	if (self->last_sequence < self->demanded)
		self->last_sequence = self->demanded;
	if (state->lapse == LAPSE_RESTORED)
		state->lapse = state->standby ? LAPSE_OTHER_MASTER : LAPSE_BEHIND;
	return true;
}

/* The head shows which of our writes have landed. Returns false when out of memory. */
static bool settle_offers(struct engine *engine)
{
	struct stored_state *state = &engine->state;
	const struct bundle *theirs = engine->shared->head.state.in_force;
	struct bundle *base;

	if (!state->offered || !theirs)
		return true;
	base = merge_base(state->agreed, state->offered, theirs);
	if (!base)
		return false;
	bundle_unref(state->agreed);
	state->agreed = base;
	bundle_assign(&state->offered, NULL);
	return true;
}

bool follow_unshared_edits(const struct engine *engine, struct unshared_edits *edits)
{
	const struct stored_state *state = &engine->state;

	/* A trial would lose its timer, and a rollback may undo what was confirmed elsewhere. */
	*edits = (struct unshared_edits){ state->agreed, state->in_force,
					  state->confirm_by || state->rolled_back[0] };
	return engine->shared && state->agreed && !bundle_equal(state->agreed, state->in_force);
}

struct decisions *follow_agreed_decisions(const struct engine *engine)
{
	struct unshared_edits edits;
	struct diags ignored = { 0 };
	struct policy *policy =
		follow_unshared_edits(engine, &edits) ? policy_compile(edits.base, &ignored) : NULL;
	struct decisions *decisions =
		policy ? engine_decide(engine, policy, engine->decisions->fabric) : NULL;

	policy_unref(policy);
	diags_free(&ignored);
	return decisions;
}

void follow_as_standby(struct engine *engine)
{
	const struct stored_state before = engine->state;
	struct unshared_edits edits;

	if (!is_behind(engine) || !settle_offers(engine) || follow_unshared_edits(engine, &edits) ||
	    !adopt_head(engine))
		return;
	/* A later master has looked at the ports since. */
	engine->shared->needs_doubt = false;
	if (engine->state.generation != before.generation ||
	    engine->state.followed.history != before.followed.history)
		persist_soon(engine);
}

/* "@lease-job7" is "lease job7" to an operator. */
static void name_source(const char *name, struct buf *out)
{
	const char *dash = source_is_generated(name) ? strchr(name, '-') : NULL;

	if (dash)
		buf_printf(out, "%.*s %s", (int)(dash - name - 1), name + 1, dash + 1);
	else
		buf_puts(out, name);
}

static void raise_dropped(struct engine *engine, uint64_t from, const json_t *dropped)
{
	struct buf name = { 0 }, what = { 0 };
	size_t count = json_array_size(dropped);

	policy_port_name(engine->policy, from, &name);
	for (size_t i = 0; i < count && i < EXAMPLES; i++) {
		buf_puts(&what, i ? ", " : "");
		name_source(json_string_value(json_array_get(dropped, i)), &what);
	}
	alarm_raise(engine, ALARM_CHANGE_DROPPED, buf_text(&name), FIX_DROPPED,
		    "changes that the manager on %s made without the shared store were dropped, as "
		    "they grant keys or clash with later ones: %s%s",
		    buf_text(&name), buf_text(&what), count > EXAMPLES ? " and more" : "");
	buf_free(&name);
	buf_free(&what);
}

int follow_merge(struct engine *engine, struct unshared_edits edits, uint64_t from,
		 struct fabric *fabric)
{
	const struct origin origin = { .cause = CAUSE_MERGE };
	struct candidate candidate = { 0 };
	struct merge merge;
	int dropped = -ENOMEM;

	edits.files_stay |= engine->state.confirm_by != 0;
	if (!merge_edits(&edits, engine->policy, engine_settings(engine).allow_both_pkeys, &merge))
		candidate = (struct candidate){ policy_ref(merge.policy),
						engine_decide(engine, merge.policy, fabric) };
	if (candidate.decisions) {
		generation_adopt(engine, &candidate, &origin);
		dropped = (int)json_array_size(merge.dropped);
	}
	if (candidate.decisions && (dropped || json_array_size(merge.kept)))
		record_event(engine->log, "merge",
			     json_pack("{so sO sO}", "from", json_guid(from), "kept", merge.kept,
				       "dropped", merge.dropped),
			     &origin);
	if (dropped > 0)
		raise_dropped(engine, from, merge.dropped);
	candidate_release(&candidate);
	merge_clear(&merge);
	return dropped;
}

void follow_in_sweep(struct engine *engine)
{
	struct shared *self = engine->shared;
	uint64_t guid = engine_settings(engine).sm_guid;
	struct unshared_edits edits;
	bool has_edits, clashes;

	if (!is_behind(engine) || !settle_offers(engine))
		return;
	clashes = self->has_own_past &&
		  !bundle_equal(engine->state.agreed, self->head.state.in_force);
	has_edits = follow_unshared_edits(engine, &edits);
	bundle_ref(edits.base);
	bundle_ref(edits.edited);
	if (adopt_head(engine)) {
		/* What was dropped may have revoked keys, and only an operator gives those back. */
		self->needs_doubt |=
			(has_edits && follow_merge(engine, edits, guid, NULL)) || clashes;
		engine->baseline = BASELINE_STORED;
	}
	bundle_unref(edits.base);
	bundle_unref(edits.edited);
}

void follow_note_other_master(struct engine *engine, uint64_t guid, bool contested)
{
	struct shared *self = engine->shared;

	if (!self)
		return;
	self->contested = contested;
	/* A master that does not use the store may have changed anything. */
	if (guid && guid != engine->state.followed.master && !view_manager(self, guid))
		self->needs_doubt = true;
}

bool follow_keeps_past(const struct engine *engine)
{
	return engine->shared && engine->state.followed.history && !engine->state.went_back &&
	       engine->shared->verdict != VERDICT_WENT_BACK;
}

void follow_excuse_lapse(struct engine *engine)
{
	struct shared *self = engine->shared;

	if (!self || !engine->state.lapse)
		return;
	if (follow_keeps_past(engine) && !self->needs_doubt &&
	    self->verdict != VERDICT_UNREADABLE &&
	    (engine->state.lapse != LAPSE_RESTORED || view_is_followed(engine)))
		engine->state.lapse = LAPSE_NONE;
	self->needs_doubt = false;
}
