/* SPDX-License-Identifier: BSD-2-Clause */
/* The policy in force, and how it is replaced. */
#include "engine/generation/generation.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/clock.h"
#include "engine/ports/absent.h"
#include "engine/trust/doubt.h"
#include "engine/ports/lingering.h"
#include "plugin/partitions/file.h"
#include "engine/store/persist.h"
#include "policy/evaluate.h"

struct generation {
	int64_t confirm_deadline; /* monotonic, so that a clock set back cannot stretch it */
};

static void take_stock(struct plugin *plugin, const struct found_state *found)
{
	plugin->state = found->state;
	plugin->past = found->state.in_force ? PAST_STORED : PAST_NONE;
	if (found->blank)
		plugin->past = PAST_UNKNOWN;
	if (found->lost || found->set_aside[0])
		doubt_note_lapse(plugin, LAPSE_RESTORED);
	/* The last run may have found a partner's traces, and overwritten them with nothing saved.
	 */
	if (plugin->state.running && plugin->state.has_partner)
		doubt_note_lapse(plugin, LAPSE_OTHER_MASTER);
	if (found->set_aside[0])
		alarm_raise(
			plugin, "state_damaged", "",
			"check the policy folder and `ibtenant plan`, then run `ibtenant apply`",
			"the last good policy does not match its digests, and was moved to %s",
			found->set_aside);
}

/* A store that we cannot read may be a good one, so we do not start rather than save over it. */
static int load_stored_policy(struct plugin *plugin)
{
	struct stored_state *state = &plugin->state;
	struct found_state found = { 0 };
	struct diags diags = { 0 };
	struct buf reason = { 0 };
	int error = persist_load(plugin, &found, &diags);

	take_stock(plugin, &found);
	if (state->in_force)
		plugin->policy = policy_compile(state->in_force, &diags);
	if (state->in_force && !plugin->policy)
		error = diags.out_of_memory ? -ENOMEM : -ENOTSUP;
	if (error && error != -ETIME)
		plugin_log(plugin, OSM_LOG_SYS, "the stored policy is left as it is: %s",
			   diags_first_error(&diags, &reason));
	buf_free(&reason);
	diags_free(&diags);
	return error;
}

/* A crash, a full disk or a restore can leave generations in the log that the store lacks. */
static void catch_up_with_log(struct plugin *plugin)
{
	struct stored_state *state = &plugin->state;
	uint64_t logged = log_last_generation(plugin->log);

	if (state->in_force && state->generation < logged) {
		doubt_note_lapse(plugin, LAPSE_BEHIND);
		state->generation = logged + 1;
		plugin->state_unsaved = true;
	}
	log_set_generation(plugin->log, state->in_force ? state->generation : 0);
}

int generation_create(struct plugin *plugin)
{
	struct stored_state *state = &plugin->state;
	int error;

	plugin->generation = calloc(1, sizeof(*plugin->generation));
	if (!plugin->generation)
		return -ENOMEM;
	error = load_stored_policy(plugin);
	if (error)
		return error;
	if (!plugin->policy)
		plugin->policy = policy_closed();
	if (state->confirm_by)
		plugin->generation->confirm_deadline =
			clock_monotonic() + (state->confirm_by - clock_wall());
	catch_up_with_log(plugin);
	return plugin->policy ? 0 : -ENOMEM;
}

void generation_destroy(struct plugin *plugin)
{
	decisions_unref(plugin->decisions);
	policy_unref(plugin->policy);
	stored_state_clear(&plugin->state);
	free(plugin->generation);
}

bool generation_is_in_force(const struct plugin *plugin, const struct bundle *bundle)
{
	return plugin->state.in_force && !strcmp(bundle->digest, plugin->state.in_force->digest);
}

static struct decisions *evaluate_here(struct plugin *plugin, struct policy *policy,
				       struct fabric *fabric, struct diags *diags)
{
	const osm_subn_opt_t *configured = &plugin->osm->subn.opt;
	struct evaluate_options options = {
		.decide = { configured->allow_both_pkeys, plugin->decisions },
		.configured_engines = configured->routing_engine_names,
	};

	return evaluate(policy, fabric, &options, diags);
}

bool candidate_prepare(struct plugin *plugin, struct bundle *bundle, struct fabric *fabric,
		       struct candidate *candidate, struct diags *diags)
{
	size_t errors = diags->errors;

	*candidate = (struct candidate){ 0 };
	candidate->policy = generation_is_in_force(plugin, bundle) ? policy_ref(plugin->policy) :
								     policy_compile(bundle, diags);
	if (candidate->policy)
		candidate->decisions = evaluate_here(plugin, candidate->policy, fabric, diags);
	if (candidate->decisions && diags->errors == errors)
		return true;
	if (diags->errors == errors)
		diag_no_memory(diags);
	candidate_release(candidate);
	return false;
}

void candidate_release(struct candidate *candidate)
{
	decisions_unref(candidate->decisions);
	policy_unref(candidate->policy);
	*candidate = (struct candidate){ 0 };
}

static void set_decisions(struct plugin *plugin, struct decisions *decisions)
{
	decisions_ref(decisions);
	decisions_unref(plugin->decisions);
	plugin->decisions = decisions;
}

bool generation_deletes_tenant(const struct partition *old, const struct policy *next)
{
	const struct partition *namesake = policy_find_partition(next, old->name);

	return old->kind == PARTITION_TENANT && !old->lease &&
	       !(namesake && namesake->kind == PARTITION_TENANT);
}

bool generation_adopt(struct plugin *plugin, const struct candidate *candidate,
		      const struct origin *origin)
{
	struct stored_state *state = &plugin->state;
	struct bundle *bundle = candidate->policy->bundle, *old = state->in_force;
	uint64_t logged = log_last_generation(plugin->log);

	if (generation_is_in_force(plugin, bundle))
		return false;

	state->generation = (state->generation > logged ? state->generation : logged) + 1;
	log_set_generation(plugin->log, state->generation);
	record_policy_accepted(plugin->log, bundle, old, origin);
	plugin_log(plugin, OSM_LOG_SYS, "policy generation %" PRIu64 " accepted (%s)",
		   state->generation, cause_name(origin->cause));

	state->in_force = bundle_ref(bundle);
	/* A lease leaves the operator's files, and so the way back, as they were. */
	if (!old || strcmp(old->files_digest, bundle->files_digest) != 0) {
		bundle_unref(state->previous);
		state->previous = bundle_ref(old);
	}
	bundle_unref(old);
	plugin->state_unsaved = true;

	lingering_note_policy(plugin, candidate->policy);
	policy_unref(plugin->policy);
	plugin->policy = policy_ref(candidate->policy);
	if (candidate->decisions->fabric) {
		absent_note_change(plugin);
		set_decisions(plugin, candidate->decisions);
	} else {
		partition_file_note_round(plugin, false);
	}
	alarm_clear(plugin, "no_policy", "");
	return true;
}

static struct decisions *decide_regardless(struct plugin *plugin, struct policy *policy,
					   struct fabric *fabric)
{
	struct decide_options options = { plugin->osm->subn.opt.allow_both_pkeys,
					  plugin->decisions };
	struct diags ignored = { 0 };
	/* What the fabric has come to violate shows as refused ports, each with its alarm. */
	struct decisions *decisions = decide(policy, fabric, &options, &ignored);

	diags_free(&ignored);
	return decisions;
}

bool generation_adopt_regardless(struct plugin *plugin, struct bundle *bundle,
				 const struct origin *origin, struct diags *diags)
{
	struct candidate candidate = { bundle ? policy_compile(bundle, diags) : NULL, NULL };
	/* In a sweep, the fabric is known before we count as master. */
	bool has_fabric = plugin->master || plugin->phase == PHASE_CONFIGURING;
	bool good;

	if (!candidate.policy)
		return false;
	candidate.decisions = decide_regardless(plugin, candidate.policy,
						has_fabric ? plugin->decisions->fabric : NULL);
	good = candidate.decisions;
	if (good)
		generation_adopt(plugin, &candidate, origin);
	else
		diag_no_memory(diags);
	candidate_release(&candidate);
	return good;
}

bool generation_decide(struct plugin *plugin, struct fabric *fabric)
{
	struct decisions *decisions = decide_regardless(plugin, plugin->policy, fabric);

	if (!decisions)
		return false;
	set_decisions(plugin, decisions);
	decisions_unref(decisions);
	return true;
}

struct decisions *generation_decisions(struct plugin *plugin)
{
	return plugin->master ? decisions_ref(plugin->decisions) :
				decide_regardless(plugin, plugin->policy, NULL);
}

bool generation_prepare_rollback(struct plugin *plugin, struct candidate *candidate,
				 struct diags *diags)
{
	struct bundle *bundle = bundle_combine(plugin->state.previous, plugin->state.in_force);
	bool good = bundle &&
		    candidate_prepare(plugin, bundle, plugin->decisions->fabric, candidate, diags);

	if (!bundle)
		diag_no_memory(diags);
	bundle_unref(bundle);
	return good;
}

void generation_roll_back(struct plugin *plugin, const struct candidate *candidate,
			  const struct origin *origin)
{
	memcpy(plugin->state.rolled_back, plugin->policy->bundle->files_digest, DIGEST_TEXT_SIZE);
	generation_adopt(plugin, candidate, origin);
	/* A second rollback must not bring back what the first one undid. */
	generation_forget_past(plugin);
}

void generation_forget_past(struct plugin *plugin)
{
	bundle_unref(plugin->state.previous);
	plugin->state.previous = NULL;
	generation_await_confirmation(plugin, 0);
}

void generation_await_confirmation(struct plugin *plugin, int64_t duration)
{
	plugin->state.confirm_by = duration ? clock_wall() + duration : 0;
	plugin->generation->confirm_deadline = clock_monotonic() + duration;
	plugin->state_unsaved = true;
	alarm_clear(plugin, "rollback_failed", "");
}

bool generation_confirmation_overdue(const struct plugin *plugin)
{
	return plugin->state.confirm_by &&
	       clock_monotonic() >= plugin->generation->confirm_deadline;
}
