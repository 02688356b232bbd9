/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Adds a verification to an audit log. Each one is a short run of its own, from "start" to "stop",
 * so that readers see the time between two of them as not observed.
 */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "audit/history/history.h"
#include "cli/verify/verify.h"
#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "policy/store.h"

#define MAX_ALARMS 100

static bool log_has_policy(const char *state_dir, const struct bundle *bundle)
{
	struct diags ignored = { 0 };
	struct history *history = history_open(&state_dir, 1, clock_wall(), &ignored);
	const struct bundle *last = history ? replay_bundle(history_replay(history, 0)) : NULL;
	bool same = last && !strcmp(last->digest, bundle->digest);

	history_close(history);
	diags_free(&ignored);
	return same;
}

static struct view *view_of_run(const struct verification *run)
{
	struct view *view = view_from_decisions(run->decisions);

	for (size_t i = 0; view && i < run->port_count; i++) {
		const struct observed_port *seen = &run->ports[i];
		struct view_port *port = &view->ports[seen->decision - run->decisions->ports];

		port->observed = seen->reading.port_read;
		port->seen = seen->reading.port;
		port->confirmed = !seen->problem;
	}
	return view;
}

static struct alarm alarm_of(const struct verification *run, const json_t *finding)
{
	return (struct alarm){
		.kind = json_member_text(finding, "kind", ""),
		.subject = json_member_text(finding, "name", ""),
		.message = json_member_text(finding, "message", ""),
		.fix = "bring the fabric and the policy into line, then verify again",
		.since = run->began
	};
}

/* Findings on keys have a "drift" record each; the first of all kinds also stand as alarms. */
static size_t list_alarms(const struct verification *run, const char *not_enforced,
			  struct alarm *alarms)
{
	size_t count = 0;

	for (; count < MAX_ALARMS && count < json_array_size(run->findings); count++)
		alarms[count] = alarm_of(run, json_array_get(run->findings, count));
	if (run->not_enforced && !run->strict)
		alarms[count++] = (struct alarm){ .kind = "not_enforced",
						  .subject = "",
						  .message = not_enforced,
						  .fix = "`ibtenant verify` names them",
						  .warning = true,
						  .since = run->began };
	return count;
}

static void append_run(struct log *log, const struct verification *run, const struct view *view,
		       bool new_policy)
{
	const struct control_peer self = control_self();
	const struct origin origin = { .cause = CAUSE_VERIFY, .actor = &self };
	const struct recorder recorder = { .writer = "verify", .site = run->site };
	const struct policy *policy = run->decisions->policy;
	struct alarm alarms[MAX_ALARMS + 1];
	char not_enforced[80];
	size_t alarm_count;

	snprintf(not_enforced, sizeof(not_enforced), "%zu ports are not enforced by their switches",
		 run->not_enforced);
	alarm_count = list_alarms(run, not_enforced, alarms);
	log_set_generation(log, log_last_generation(log) + new_policy);
	record_start(log, &recorder,
		     json_pack("{sI ss so}", "uid", (json_int_t)getuid(), "cause",
			       cause_name(origin.cause), "actor", record_actor(&self)));
	if (new_policy)
		record_policy_accepted(log, policy->bundle, NULL, &origin);
	record_snapshot(log, &recorder, view, "master", alarms, alarm_count);
	for (size_t i = 0; i < run->port_count; i++) {
		const struct observed_port *seen = &run->ports[i];

		if (seen->problem && !seen->port_error && !seen->switch_error)
			record_drift(log, policy, seen->decision, &seen->reading, seen->problem, 0);
		else if (seen->problem)
			record_outcome(log, policy, seen->decision, &seen->reading, seen->problem);
	}
	for (size_t i = 0; i < alarm_count; i++)
		record_alarm(log, &alarms[i]);
	record_verified(log, run->began, run->port_count, run->unread, run->differing);
	log_append(log, "stop", json_pack("{ss}", "writer", "verify"));
}

static int write_log(struct cli *cli, const struct verification *run)
{
	const struct log_options defaults = { 0 };
	bool new_policy = !log_has_policy(cli->state_dir, run->decisions->policy->bundle);
	struct view *view = view_of_run(run);
	struct log *log = view ? log_open(cli->state_dir, &defaults) : NULL;
	int error = -ENOMEM;

	if (log) {
		/* Starts a new file if the last is full, which a run this short would never do. */
		log_tick(log);
		append_run(log, run, view, new_policy || !log_last_generation(log));
		error = log_commit(log);
		if (log_damage(log))
			diag_warning(&cli->diags, WHOLE_FILE(cli->state_dir),
				     "%s; see `ibtenant audit verify`", log_damage(log));
	}
	log_close(log);
	view_free(view);
	return error;
}

bool verify_record(struct cli *cli, const struct verification *run)
{
	/* The plugin numbers the generations of its own log, and reads the devices itself. */
	int error = store_exists(cli->state_dir) ? -EBUSY : folder_make(cli->state_dir, 0750);

	if (!error)
		error = write_log(cli, run);
	if (error == -EBUSY)
		cli_fail(cli,
			 "not recorded: the log in %s belongs to the plugin or to another verify; "
			 "give this one a folder of its own with --state",
			 cli->state_dir);
	else if (error)
		cli_fail(cli, "not recorded: cannot write the audit log in %s: %s", cli->state_dir,
			 strerror(-error));
	return !error;
}
