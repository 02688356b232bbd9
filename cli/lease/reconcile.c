/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Takes out of leases the hosts that Slurm has taken from their jobs.
 *
 * This needs no lock against prologs. The leases are listed before Slurm is asked, so each one's
 * job had its nodes by then. And a removal names the revision that was listed, so it does nothing
 * to a lease that a prolog has made or extended since.
 */
#include "cli/lease/reconcile.h"

#include <ctype.h>
#include <string.h>
#include <unistd.h>

#include "cli/common/table.h"
#include "cli/lease/squeue.h"
#include "lib/base/hostlist.h"
#include "lib/base/text.h"

#define DEFAULT_PREFIX "job-"
#define MAX_PASSES 5

enum {
	PREFIX,
	DRY_RUN
};

struct reconciler {
	struct cli *cli;
	const char *prefix;
	bool dry_run;
	json_t *wanted;    /* the names of leases and hosts to look at, as keys; NULL for all */
	json_t *returned;  /* for the result, over all passes */
	json_int_t ours;   /* leases in the first pass */
	json_int_t others; /* likewise */
	bool overtaken;    /* in this pass, a lease changed after it was listed */
	int exit_code;
};

static void note_exit(struct reconciler *self, int exit_code)
{
	if (exit_code > self->exit_code)
		self->exit_code = exit_code;
}

static const char *lower_case(char out[HOSTLIST_MAX_NAME_LENGTH + 1], const char *name)
{
	size_t i = 0;

	for (; name && name[i] && i < HOSTLIST_MAX_NAME_LENGTH; i++)
		out[i] = (char)tolower((unsigned char)name[i]);
	out[i] = '\0';
	return out;
}

static int add_to_set(const char *name, void *set)
{
	char key[HOSTLIST_MAX_NAME_LENGTH + 1];

	return json_object_set_new_nocheck(set, lower_case(key, name), json_true());
}

/* Adds the names of a host list to a set. Returns NULL, or what is wrong. */
static const char *expand_into(json_t *set, const char *list)
{
	const char *problem = NULL;

	if (!hostlist_expand(list, add_to_set, set, &problem))
		return NULL;
	return problem ? problem : "out of memory";
}

static bool set_has(const json_t *set, const json_t *name)
{
	char key[HOSTLIST_MAX_NAME_LENGTH + 1];

	return json_object_get(set, lower_case(key, json_string_value(name)));
}

static bool is_wanted(const struct reconciler *self, const json_t *lease)
{
	const json_t *host;
	size_t index;

	json_array_foreach(json_object_get(lease, "hosts"), index, host)
		if (set_has(self->wanted, host))
			return true;
	return !self->wanted || set_has(self->wanted, json_object_get(lease, "name"));
}

/* Whether it is as the prolog makes one, and the caller's own. */
static bool is_ours(const struct reconciler *self, const json_t *lease)
{
	const char *name = json_member_text(lease, "name", "");
	const char *job = json_member_text(lease, "job", "");
	size_t length = strlen(self->prefix);

	return *job && !job[strspn(job, "0123456789")] &&
	       strncmp(name, self->prefix, length) == 0 && strcmp(name + length, job) == 0 &&
	       json_member_integer(lease, "owner", -1) == geteuid();
}

/* {"name", "hosts", "ended"} for what the lease has beyond `nodes`. NULL after an error. */
static json_t *find_surplus(struct cli *cli, const json_t *lease, const char *nodes)
{
	json_t *all = json_object_get(lease, "hosts"), *kept = json_object();
	const char *problem = nodes ? expand_into(kept, nodes) : NULL;
	json_t *hosts = problem ? NULL : json_array(), *host, *surplus;
	size_t index;

	json_array_foreach(all, index, host)
		if (!set_has(kept, host))
			hosts = json_append(hosts, json_incref(host));
	surplus = json_pack("{sO so sb}", "name", json_object_get(lease, "name"), "hosts", hosts,
			    "ended", json_array_size(hosts) == json_array_size(all));
	if (!surplus)
		cli_fail(cli, "cannot read the nodes of job %s: %s",
			 json_member_text(lease, "job", ""), problem ? problem : "out of memory");
	json_decref(kept);
	return surplus;
}

/* Returns whether the lease was changed. */
static bool return_hosts(struct reconciler *self, const json_t *surplus, const char *revision)
{
	const char *name = json_member_text(surplus, "name", "");
	bool ended = json_member_true(surplus, "ended"), changed;
	json_t *result = NULL;
	json_t *request = json_pack("{ss ss ss ss}", "command", "lease_remove", "name", name,
				    "revision", revision, "reason",
				    ended ? "Slurm's job has none of these nodes any more" :
					    "Slurm's job has released nodes");
	struct buf hosts = { 0 };
	int exit_code;

	if (!ended) {
		format_hosts(&hosts, json_object_get(surplus, "hosts"));
		request = json_with(request, "hosts", json_take_text(&hosts));
	}
	exit_code = cli_call_plugin(self->cli, request, &result);
	changed = json_member_true(result, "changed");
	if (json_array_size(json_object_get(result, "unconfirmed")))
		diag_error(&self->cli->diags, NOWHERE,
			   "the hosts that left lease %s are not confirmed on the devices: see "
			   "`ibtenant status`",
			   name);
	self->overtaken |= !changed && exit_code == EXIT_FINE;
	note_exit(self, exit_code);
	json_decref(result);
	return changed;
}

static void reconcile_lease(struct reconciler *self, const json_t *lease, const json_t *jobs,
			    const json_t *revisions)
{
	const char *nodes = json_member_text(jobs, json_member_text(lease, "job", ""), NULL);
	const char *revision = json_member_text(revisions, json_member_text(lease, "name", ""), "");
	json_t *surplus = find_surplus(self->cli, lease, nodes);

	if (!surplus)
		note_exit(self, EXIT_TROUBLE);
	else if (json_array_size(json_object_get(surplus, "hosts")) &&
		 (self->dry_run || return_hosts(self, surplus, revision)))
		self->returned = json_append(self->returned, json_incref(surplus));
	json_decref(surplus);
}

static void run_pass(struct reconciler *self, bool first)
{
	json_t *list = NULL, *jobs = NULL, *lease;
	size_t index;

	self->overtaken = false;
	if (cli_call_plugin(self->cli, json_pack("{ss}", "command", "lease_list"), &list))
		note_exit(self, EXIT_TROUBLE);
	/* The master may have leases that are not in the list. */
	if (json_member_true(list, "may_be_behind"))
		note_exit(self, EXIT_FINDING);
	json_array_foreach(json_object_get(list, "leases"), index, lease) {
		if (!is_wanted(self, lease))
			continue;
		if (!is_ours(self, lease)) {
			self->others += first;
			continue;
		}
		self->ours += first;
		jobs = jobs ? jobs : squeue_nodes_by_job(self->cli);
		if (jobs)
			reconcile_lease(self, lease, jobs, json_object_get(list, "revisions"));
		if (!jobs || self->exit_code == EXIT_TROUBLE) {
			note_exit(self, EXIT_TROUBLE);
			break;
		}
	}
	json_decref(jobs);
	json_decref(list);
}

static void format_result(struct buf *out, const json_t *result)
{
	bool dry_run = json_member_true(result, "dry_run");
	int64_t ours = json_member_integer(result, "compared", 0);
	int64_t others = json_member_integer(result, "ignored", 0);
	const json_t *item;
	size_t index;

	json_array_foreach(json_object_get(result, "returned"), index, item) {
		buf_printf(out, "Lease %s %s ", json_member_text(item, "name", ""),
			   dry_run ? "would return" : "returned");
		format_hosts(out, json_object_get(item, "hosts"));
		buf_printf(out, "%s.\n",
			   !json_member_true(item, "ended") ? "" :
			   dry_run                          ? " and end" :
							      " and ended");
	}
	buf_printf(out, "Compared %lld lease%s with Slurm's jobs.", (long long)ours, plural(ours));
	if (others)
		buf_printf(out, " Ignored %lld with another owner or name.", (long long)others);
	buf_putc(out, '\n');
}

static bool take_words(struct reconciler *self, char **words)
{
	self->wanted = *words ? json_object() : NULL;
	for (; *words; words++) {
		const char *problem = expand_into(self->wanted, *words);

		if (problem)
			return cli_refuse(self->cli, "cannot expand '%.80s': %s", *words, problem);
	}
	return true;
}

static void run_passes(struct reconciler *self)
{
	for (int pass = 0; pass < MAX_PASSES; pass++) {
		run_pass(self, !pass);
		if (!self->overtaken || self->exit_code == EXIT_TROUBLE)
			return;
	}
	diag_error(&self->cli->diags, NOWHERE, "the leases keep changing: run this again");
	note_exit(self, EXIT_FINDING);
}

static int run_reconcile(struct cli *cli, const struct arguments *arguments)
{
	const char *prefix = arguments->values[PREFIX];
	struct reconciler self = { .cli = cli,
				   .prefix = prefix ? prefix : DEFAULT_PREFIX,
				   .dry_run = arguments->values[DRY_RUN],
				   .returned = json_array() };

	if (take_words(&self, arguments->words))
		run_passes(&self);
	else
		self.exit_code = EXIT_TROUBLE;
	json_decref(self.wanted);
	if (self.exit_code == EXIT_TROUBLE && !json_array_size(self.returned)) {
		json_decref(self.returned);
		return EXIT_TROUBLE;
	}
	return cli_print_result(cli,
				json_pack("{so sI sI sb so}", "returned", self.returned, "compared",
					  self.ours, "ignored", self.others, "dry_run",
					  self.dry_run, "diagnostics", diags_to_json(&cli->diags)),
				format_result, self.exit_code);
}

static const struct cli_option options[] = {
	[PREFIX] = { "prefix", "TEXT",
		     "what comes before the job's ID in a lease's name (default: " DEFAULT_PREFIX
		     ")" },
	[DRY_RUN] = { "dry-run", NULL, "say what would be returned, and change nothing" },
	{ NULL, NULL, NULL },
};

const struct command lease_reconcile_command = {
	.name = "reconcile",
	.usage = "[NAME|HOSTS...]",
	.summary = "return the hosts that Slurm's jobs no longer have",
	.description =
		"Asks squeue, ends the leases of jobs that are over, and takes released nodes out\n"
		"of the others. It grants nothing. It looks only at the caller's own leases whose\n"
		"name is the prefix and their --job, so run it as Slurm's user. If squeue fails,\n"
		"nothing changes.\n"
		"\n"
		"With leases' names or host lists, it looks only at those leases and the ones\n"
		"that have those hosts. If there is none, Slurm is not asked.\n"
		"\n"
		"Exit status: 0 when those leases agree with Slurm, or with --dry-run; 1 when a\n"
		"change is not confirmed; 2 when the plugin or Slurm does not answer.",
	.options = options,
	.max_words = -1,
	.run = run_reconcile,
};
