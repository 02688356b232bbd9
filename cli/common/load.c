/* SPDX-License-Identifier: BSD-2-Clause */
/* Policies from the policy folder and from the state folder. */
#include <errno.h>
#include <string.h>

#include "audit/files.h"
#include "cli/cli.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "policy/evaluate.h"
#include "policy/lease.h"
#include "policy/store.h"
#include "policy/tenancy.h"

/* Replaces `generation` and `in_force`. A standby passes the question on to the master. */
static int ask_plugin(const struct cli *cli, struct stored_state *state, bool *current)
{
	json_t *result = NULL;
	int code = cli_request_quietly(cli,
				       json_pack("{ss ss*}", "command", "policy", "have",
						 state->in_force ? state->in_force->digest : NULL),
				       &result);
	const json_t *files = json_object_get(result, "policy");
	uint64_t generation = (uint64_t)json_member_integer(result, "generation", 0);
	struct bundle *bundle = NULL;
	int error = code == EXIT_FINE ? 0 : -EACCES;

	if (!error && !generation)
		error = -ENOENT;
	if (!error && json_is_object(files))
		error = files_from_json(files, NULL, &bundle);
	if (bundle)
		bundle_assign(&state->in_force, bundle);
	if (!error)
		state->generation = generation;
	if (!error && current)
		*current = !json_member_true(result, "may_be_behind");
	bundle_unref(bundle);
	json_decref(result);
	return error;
}

/*
 * store_load(). Where the store is closed to the caller, a plugin that lets them read is asked
 * instead, and only `generation` and `in_force` are set.
 */
static int load_state(const struct cli *cli, struct stored_state *state, struct diags *diags)
{
	struct diags from_store = { 0 };
	int error = store_load(cli->state_dir, state, &from_store);

	if (error == -EACCES)
		error = ask_plugin(cli, state, NULL);
	if (error && error != -ENOENT)
		diags_merge(diags, &from_store);
	diags_free(&from_store);
	return error;
}

/* Anyone may check a policy, so a state folder that is absent or private is no error. */
static void load_state_if_possible(struct cli *cli, struct stored_state *state)
{
	struct diags ignored = { 0 };
	int error = load_state(cli, state, &ignored);

	if (error && error != -ENOENT && cli->state_given)
		diag_note(&cli->diags, WHOLE_FILE(cli->state_dir),
			  "the state cannot be read, so leases are left out");
	diags_free(&ignored);
}

static bool has_generated_source(const struct bundle *bundle)
{
	for (size_t i = 0; bundle && i < bundle->count; i++)
		if (source_is_generated(bundle->sources[i]->name))
			return true;
	return false;
}

/* Only a running plugin ends a lease on time, so the store can hold some that are long over. */
static void drop_expired_leases(struct cli *cli, struct bundle **stored)
{
	struct diags found = { 0 };
	struct policy *policy =
		has_generated_source(*stored) ? policy_compile(*stored, &found) : NULL;
	int64_t now = clock_wall();
	struct ARRAY_OF(const struct partition *) expired = { 0 };
	char time[TIME_TEXT_SIZE];

	for (size_t i = 0; policy && i < policy->partition_count; i++) {
		const struct partition *tenant = &policy->partitions[i];

		if (!tenant->lease || !tenant->lease->expires || tenant->lease->expires > now)
			continue;
		array_add(&expired, tenant);
		diag_note(&cli->diags, NOWHERE, "the lease '%s' expired at %s, and is left out",
			  tenant->name, time_format(time, tenant->lease->expires));
	}
	if (expired.count) {
		bundle_unref(*stored);
		*stored = lease_remove(policy, expired.items, expired.count);
	}
	if (found.out_of_memory || expired.failed || (expired.count && !*stored))
		diag_no_memory(&cli->diags);
	array_free(&expired);
	policy_unref(policy);
	diags_free(&found);
}

struct policy *cli_load_folder(struct cli *cli, const char *folder)
{
	struct stored_state state = { 0 };
	struct diags diags = { 0 };
	struct policy *policy = NULL;
	struct bundle *bundle;

	load_state_if_possible(cli, &state);
	drop_expired_leases(cli, &state.in_force);
	bundle = bundle_read(folder, state.in_force, &diags);
	if (bundle)
		policy = policy_compile(bundle, &diags);
	cli_add_diags(cli, &diags, folder);
	diags_free(&diags);
	bundle_unref(bundle);
	stored_state_clear(&state);
	return policy;
}

json_t *cli_leases_to_json(const struct policy *policy)
{
	json_t *leases = json_array();

	for (size_t i = 0; i < policy->partition_count; i++)
		if (policy->partitions[i].lease)
			leases = json_append(leases, lease_to_json(&policy->partitions[i]));
	return leases;
}

struct policy *cli_load_policy(struct cli *cli)
{
	return cli_load_folder(cli, cli->policy_dir);
}

/* Its warnings were given when it was accepted. */
struct policy *cli_compile_stored(struct cli *cli, struct bundle *bundle)
{
	struct diags diags = { 0 };
	struct policy *policy = bundle ? policy_compile(bundle, &diags) : policy_closed();

	if (!policy) {
		diags_merge(&cli->diags, &diags);
		cli_fail(cli, "cannot compile the policy stored in %s", cli->state_dir);
	}
	diags_free(&diags);
	return policy;
}

int cli_load_in_force(struct cli *cli, struct stored_state *state, bool *current)
{
	int error = load_state(cli, state, &cli->diags);

	if (current)
		*current = !state->followed.history;
	/* A standby's disk has each generation a moment after the master's. */
	if (!error && (state->followed.history || current))
		ask_plugin(cli, state, current);
	return error;
}

struct policy *cli_load_stored_policy(struct cli *cli, uint64_t *generation)
{
	struct stored_state state = { 0 };
	int error = cli_load_in_force(cli, &state, NULL);
	struct policy *policy;

	if (error && error != -ENOENT)
		return NULL;
	*generation = state.generation;
	policy = cli_compile_stored(cli, state.in_force);
	stored_state_clear(&state);
	return policy;
}

struct decisions *cli_evaluate_with(struct cli *cli, struct fabric *fabric,
				    const struct evaluate_options *options)
{
	struct policy *policy = cli_load_policy(cli);
	struct decisions *decisions;
	struct diags diags = { 0 };

	if (!policy)
		return NULL;
	decisions = evaluate(policy, fabric, options, &diags);
	if (!decisions && !diags.errors)
		diag_no_memory(&diags);
	if (diags.errors) {
		decisions_unref(decisions);
		decisions = NULL;
	}
	cli_add_diags(cli, &diags, cli->policy_dir);
	diags_free(&diags);
	policy_unref(policy);
	return decisions;
}

struct decisions *cli_evaluate(struct cli *cli, struct fabric *fabric, bool allow_both_pkeys)
{
	const struct evaluate_options options = { .decide.allow_both_pkeys = allow_both_pkeys };

	return cli_evaluate_with(cli, fabric, &options);
}

bool cli_check_change(struct cli *cli, const struct policy *policy, const json_t *record)
{
	struct diags ignored = { 0 }, found = { 0 };
	struct stored_state state = { 0 };
	struct policy *stored = NULL;

	if (!record && !load_state(cli, &state, &ignored) && state.in_force)
		stored = policy_compile(state.in_force, &ignored);
	if (ignored.out_of_memory)
		diag_no_memory(&cli->diags);
	tenancy_check_change((struct tenancy){ stored, record }, policy, &found);
	cli_add_diags(cli, &found, cli->policy_dir);
	if (found.errors && stored)
		diag_note(&cli->diags, NOWHERE, "the change is from the policy stored in %s",
			  cli->state_dir);
	policy_unref(stored);
	stored_state_clear(&state);
	diags_free(&ignored);
	diags_free(&found);
	return !cli->diags.errors;
}

bool folder_is_unapplied(const struct cli *cli, const char *folder)
{
	struct stored_state state = { 0 };
	struct diags ignored = { 0 };
	struct bundle *files = NULL;
	bool differs;

	if (folder && load_state(cli, &state, &ignored) == 0 && state.in_force)
		files = bundle_read(folder, state.in_force, &ignored);
	differs = files && strcmp(files->files_digest, state.in_force->files_digest) != 0;
	bundle_unref(files);
	stored_state_clear(&state);
	diags_free(&ignored);
	return differs;
}
