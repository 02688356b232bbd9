/* SPDX-License-Identifier: BSD-2-Clause */
/* The policy in force, and how it is replaced. */
#include "plugin/generation.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "lib/clock.h"
#include "plugin/disk.h"
#include "plugin/partition_file.h"
#include "plugin/persist.h"
#include "policy/evaluate.h"

#define FIX_POLICY "run `ibtenant check`, correct the files, then run `ibtenant apply`"
/* A standby spends at most one part in this many of its time on looking at its files. */
#define STANDBY_DUTY 100

struct generation {
	char rejected[DIGEST_TEXT_SIZE]; /* of the last rejection that a sweep recorded */
	int64_t confirm_deadline;        /* monotonic, so that a clock set back cannot stretch it */
	int64_t next_standby_check;
};

static const char *first_error(const struct diags *diags, struct buf *out)
{
	for (size_t i = 0; i < BUF_COUNT(&diags->items, struct diag); i++) {
		const struct diag *diag = &BUF_ITEMS(&diags->items, struct diag)[i];

		if (diag->severity != SEVERITY_ERROR)
			continue;
		if (diag->file && diag->line)
			buf_printf(out, "%s:%u: ", diag->file, diag->line);
		else if (diag->file)
			buf_printf(out, "%s: ", diag->file);
		buf_puts(out, diag->message);
		if (diags->errors > 1)
			buf_printf(out, " (and %zu more errors)", diags->errors - 1);
		return buf_text(out);
	}
	return "out of memory";
}

/* Returns an error only if it may pass, so that a good store is never taken for a damaged one. */
static int load_stored_policy(struct plugin *plugin)
{
	struct stored_state *state = &plugin->state;
	struct diags diags = { 0 };
	struct buf reason = { 0 };
	int error = persist_load(plugin, state, &diags);
	bool transient;

	if (state->in_force)
		plugin->policy = policy_compile(state->in_force, &diags);
	if (diags.out_of_memory)
		error = -ENOMEM;
	transient = error == -ENOMEM || error == -EIO || error == -EMFILE || error == -ENFILE ||
		    error == -ETIME;
	if (!transient && ((error && error != -ENOENT) || (state->in_force && !plugin->policy))) {
		alarm_raise(plugin, "state_damaged", "",
			    "check the policy folder and add any leases again, then run `ibtenant "
			    "apply`",
			    "the last good policy cannot be used: %s",
			    first_error(&diags, &reason));
		bundle_unref(state->in_force);
		bundle_unref(state->previous);
		state->in_force = state->previous = NULL;
		state->confirm_by = 0;
	}
	buf_free(&reason);
	diags_free(&diags);
	return transient ? error : 0;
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

	/* A crash can leave a generation in the log that never reached the store. */
	if (state->in_force && state->generation < log_last_generation(plugin->log)) {
		state->generation = log_last_generation(plugin->log) + 1;
		plugin->state_unsaved = true;
	}
	log_set_generation(plugin->log, state->in_force ? state->generation : 0);
	return plugin->policy ? 0 : -ENOMEM;
}

void generation_destroy(struct plugin *plugin)
{
	decisions_unref(plugin->decisions);
	policy_unref(plugin->policy);
	stored_state_clear(&plugin->state);
	free(plugin->generation);
}

struct bundle *generation_read_files(struct plugin *plugin, struct diags *diags)
{
	return disk_read_policy(plugin, diags);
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

static void forget_rejection(struct plugin *plugin)
{
	plugin->generation->rejected[0] = '\0';
	alarm_clear(plugin, "policy_rejected", "");
}

void generation_files_are_good(struct plugin *plugin)
{
	forget_rejection(plugin);
	alarm_clear(plugin, "state_damaged", "");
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
		   state->generation, origin->cause);

	state->in_force = bundle_ref(bundle);
	/* A lease leaves the operator's files, and so the way back, as they were. */
	if (!old || strcmp(old->files_digest, bundle->files_digest) != 0) {
		bundle_unref(state->previous);
		state->previous = bundle_ref(old);
		state->rolled_back[0] = '\0';
		forget_rejection(plugin);
	}
	bundle_unref(old);
	plugin->state_unsaved = true;

	policy_unref(plugin->policy);
	plugin->policy = policy_ref(candidate->policy);
	if (candidate->decisions->fabric)
		set_decisions(plugin, candidate->decisions);
	else
		partition_file_note_round(plugin, false);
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
	bool good;

	if (!candidate.policy)
		return false;
	candidate.decisions =
		decide_regardless(plugin, candidate.policy, plugin->decisions->fabric);
	good = candidate.decisions;
	if (good)
		generation_adopt(plugin, &candidate, origin);
	else
		diag_no_memory(diags);
	candidate_release(&candidate);
	return good;
}

void generation_reject(struct plugin *plugin, const struct bundle *bundle,
		       const struct diags *diags, const struct origin *origin)
{
	struct buf reason = { 0 };
	const char *text = first_error(diags, &reason);

	record_policy_rejected(plugin->log, bundle, diags, origin);
	if (!plugin->state.in_force)
		alarm_raise(plugin, "no_policy", "", FIX_POLICY,
			    "there is no good policy, so ports hold 0x7fff alone: %s", text);
	else if (plugin->options.reload_at_sweep)
		alarm_raise(plugin, "policy_rejected", "", FIX_POLICY,
			    "the policy files were rejected and generation %" PRIu64
			    " stays in force: %s",
			    plugin->state.generation, text);
	buf_free(&reason);
}

/* Bad files are met again at every sweep, and are recorded once. */
static void reject_once(struct plugin *plugin, const struct bundle *bundle,
			const struct diags *diags, const struct origin *origin)
{
	char digest[DIGEST_TEXT_SIZE] = "";
	struct buf text = { 0 };

	diags_format(diags, &text);
	buf_puts(&text, bundle ? bundle->files_digest : "");
	if (digest_hex(buf_text(&text), text.length, digest) ||
	    strcmp(digest, plugin->generation->rejected) != 0) {
		generation_reject(plugin, bundle, diags, origin);
		memcpy(plugin->generation->rejected, digest, sizeof(digest));
	}
	buf_free(&text);
}

static bool may_take_up_files(const struct plugin *plugin)
{
	const struct stored_state *state = &plugin->state;

	if (state->frozen || state->confirm_by)
		return false;
	/* Even where only `apply` may change anything, the very first start needs a policy. */
	return plugin->options.reload_at_sweep || (!state->in_force && !plugin->decisions);
}

/* Returns whether the files were new, good and are now in force. */
static bool take_up(struct plugin *plugin, struct fabric *fabric, const struct origin *origin)
{
	struct candidate candidate = { 0 };
	struct diags diags = { 0 };
	struct bundle *bundle = generation_read_files(plugin, &diags);
	bool adopted = false;

	if (bundle && (generation_is_in_force(plugin, bundle) ||
		       !strcmp(bundle->files_digest, plugin->state.rolled_back)))
		forget_rejection(plugin);
	else if (bundle && candidate_prepare(plugin, bundle, fabric, &candidate, &diags))
		adopted = generation_adopt(plugin, &candidate, origin);
	else
		reject_once(plugin, bundle, &diags, origin);
	candidate_release(&candidate);
	bundle_unref(bundle);
	diags_free(&diags);
	return adopted;
}

bool generation_decide(struct plugin *plugin, struct fabric *fabric, bool take_up_files,
		       const struct origin *origin)
{
	struct decisions *decisions;

	if (take_up_files && may_take_up_files(plugin) && take_up(plugin, fabric, origin))
		return true;

	decisions = decide_regardless(plugin, plugin->policy, fabric);
	if (!decisions)
		return false;
	set_decisions(plugin, decisions);
	decisions_unref(decisions);
	return true;
}

void generation_tick(struct plugin *plugin, int64_t now)
{
	int64_t pause;

	if (!plugin->state.standby || now < plugin->generation->next_standby_check)
		return;
	if (may_take_up_files(plugin))
		take_up(plugin, NULL, &(struct origin){ .cause = "standby" });
	pause = (clock_monotonic() - now) * STANDBY_DUTY;
	plugin->generation->next_standby_check = now + (pause > SECOND ? pause : SECOND);
}

bool generation_roll_back(struct plugin *plugin, const struct origin *origin, struct diags *diags)
{
	struct stored_state *state = &plugin->state;
	struct bundle *bundle = bundle_combine(state->previous, state->in_force);
	char undone[DIGEST_TEXT_SIZE];
	struct candidate candidate;
	bool good = bundle &&
		    candidate_prepare(plugin, bundle, plugin->decisions->fabric, &candidate, diags);

	if (!bundle)
		diag_no_memory(diags);
	bundle_unref(bundle);
	if (!good)
		return false;

	memcpy(undone, plugin->policy->bundle->files_digest, sizeof(undone));
	generation_adopt(plugin, &candidate, origin);
	candidate_release(&candidate);
	memcpy(state->rolled_back, undone, sizeof(undone));
	/* A second rollback must not bring back what the first one undid. */
	bundle_unref(state->previous);
	state->previous = NULL;
	generation_await_confirmation(plugin, 0);
	return true;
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
