/* SPDX-License-Identifier: BSD-2-Clause */
/* ibtenant audit diff: what a change of policy did, and who made it. */
#include "cli/audit/diff/diff.h"

#include <inttypes.h>
#include <string.h>

#include "audit/history/generations.h"
#include "audit/history/history.h"
#include "cli/common/logs/logs.h"
#include "lib/base/text.h"
#include "policy/plan.h"

enum {
	FROM,
	TO,
	ALSO
};

/* The policy at one end of the comparison. */
struct end {
	int64_t time;
	const char *log;
	uint64_t generation;
	struct policy *policy;
	const char *gap; /* why the fabric was not observed then, if a time was asked for */
};

struct comparison {
	struct cli *cli;
	const struct values *all_logs;
	const char *const *logs; /* those of them that are read */
	size_t log_count;
	struct end from;
	struct end to;
};

static bool take_policy(struct comparison *diff, struct end *end, const struct history *history,
			size_t source)
{
	struct replay *replay = history_replay(history, source);

	end->log = diff->logs[source];
	end->generation = replay_bundle(replay) ? replay_view(replay)->generation : 0;
	end->policy = policy_ref(replay_policy(replay, &diff->cli->diags));
	return end->policy;
}

/* `option` is that which gave the time, or NULL. */
static bool read_at_time(struct comparison *diff, struct end *end, const char *option)
{
	struct observation observation;
	size_t source = 0;
	struct history *history = history_open_at(diff->logs, diff->log_count, end->time, &source,
						  &observation, &diff->cli->diags);
	bool good = history && take_policy(diff, end, history, source);

	if (good && option && !observation.observed) {
		end->gap = observation.gap;
		diag_warning(&diff->cli->diags, NOWHERE,
			     "the fabric was not observed at the time of %s (%s): the last policy "
			     "known is compared",
			     option, end->gap);
	}
	history_close(history);
	return good;
}

static bool read_period(struct comparison *diff, const char *from, const char *to)
{
	int64_t now = clock_wall();
	struct period period;

	if (!audit_period(diff->cli, from, to, &period))
		return false;
	if (period.from > now)
		return cli_refuse(diff->cli, "--from %s is in the future", from);
	/* A change at the period's first moment belongs to it. */
	diff->from.time = period.from - 1;
	diff->to.time = period.to < now ? period.to : now;
	return read_at_time(diff, &diff->from, "--from") &&
	       read_at_time(diff, &diff->to, to ? "--to" : NULL);
}

/* A log that is whole has had no policy before its first one. */
static bool take_nothing(struct comparison *diff, struct history *history, uint64_t generation)
{
	if (log_reader_verdict(history_reader(history, 0))->first_seq != 1)
		return cli_refuse(
			diff->cli,
			"the audit log in %s no longer has the policy before generation %" PRIu64
			": its oldest files were removed, as retention does",
			diff->logs[0], generation);
	diff->from.log = diff->logs[0];
	diff->from.policy = policy_closed();
	if (!diff->from.policy)
		diag_no_memory(&diff->cli->diags);
	return diff->from.policy;
}

static bool read_predecessor(struct comparison *diff, uint64_t generation)
{
	struct diags *diags = &diff->cli->diags;
	struct history *history = history_open(diff->logs, 1, diff->from.time, diags);
	struct observation ignored = { 0 };
	bool good = history && history_finish(history, diff->from.time, &ignored, diags);

	if (good && replay_has_state(history_replay(history, 0)))
		good = take_policy(diff, &diff->from, history, 0);
	else if (good)
		good = take_nothing(diff, history, generation);
	history_close(history);
	return good;
}

static void choose_log(struct comparison *diff, const char *const *log)
{
	diff->logs = log;
	diff->log_count = 1;
}

/* A shared store's generations may have been made by any of its managers. */
static void choose_all_logs(struct comparison *diff, size_t from_log, size_t to_log)
{
	struct clocks *clocks;

	diff->logs = diff->all_logs->list.items;
	diff->log_count = diff->all_logs->list.count;
	clocks = clocks_compare(diff->logs, diff->log_count);
	diff->from.time = clocks_place(clocks, from_log, diff->from.time);
	diff->to.time = clocks_place(clocks, to_log, diff->to.time);
	clocks_free(clocks);
}

/* With `first` 0, `last` is compared with what it replaced. */
static bool read_generations(struct comparison *diff, uint64_t first, uint64_t last)
{
	const char *const *logs = diff->logs;
	struct generation_start start, earlier = { 0 };
	struct diags *diags = &diff->cli->diags;
	size_t count = diff->log_count;

	if ((first && !generation_find(logs, count, first, &earlier, diags)) ||
	    !generation_find(logs, count, last, &start, diags))
		return false;
	if (count > 1 && !start.shared)
		diag_note(diags, NOWHERE,
			  "each subnet manager numbers its own generations, and these are those of "
			  "%s; to follow a takeover, give --from and --to",
			  logs[0]);
	diff->from.time = first ? earlier.after : start.before;
	diff->to.time = start.after;
	choose_log(diff, logs + (first ? earlier.log : start.log));
	if (!(first ? read_at_time(diff, &diff->from, NULL) : read_predecessor(diff, last)))
		return false;
	choose_log(diff, logs + start.log);
	if (!read_at_time(diff, &diff->to, NULL))
		return false;
	if (first && start.shared)
		choose_all_logs(diff, earlier.log, start.log);
	return true;
}

/* With several logs, the latest policy is that of the manager that was master last. */
static bool read_latest(struct comparison *diff)
{
	struct observation observation;
	struct history *history;
	uint64_t generation;
	size_t source = 0;

	if (diff->log_count > 1) {
		history = history_open_at(diff->logs, diff->log_count, clock_wall(), &source,
					  &observation, &diff->cli->diags);
		if (!history)
			return false;
		history_close(history);
		choose_log(diff, diff->logs + source);
	}
	return generation_find_latest(diff->logs[0], &generation, &diff->cli->diags) &&
	       read_generations(diff, 0, generation);
}

static bool read_numbered(struct comparison *diff, char *const *words, int count)
{
	uint64_t numbers[2] = { 0 }, *next = &numbers[2 - count];

	for (int i = 0; i < count; i++)
		if (!parse_u64(words[i], &next[i]) || !next[i])
			return cli_refuse(diff->cli,
					  "'%s' is not a generation: give a number from 1 on, or "
					  "times with --from "
					  "and --to",
					  words[i]);
	if (numbers[0] > numbers[1])
		return cli_refuse(diff->cli, "generation %s is after %s: swap them", words[0],
				  words[1]);
	return read_generations(diff, numbers[0], numbers[1]);
}

/* The log does not keep the HCAs' table sizes, so the usual ones stand in for them. */
static struct decisions *decide_end(struct cli *cli, const struct end *end)
{
	struct diags found = { 0 };
	struct decisions *decisions = decide(end->policy, NULL, NULL, &found);
	struct buf problem = { 0 };

	if (found.errors)
		diag_warning(&cli->diags, NOWHERE,
			     "generation %" PRIu64 " does not hold on its inventory alone, so the "
			     "keys and reach of some ports may be left out: %s",
			     end->generation, diags_first_error(&found, &problem));
	buf_free(&problem);
	diags_free(&found);
	return decisions;
}

static json_t *compare_policies(const struct comparison *diff)
{
	struct decisions *before = decide_end(diff->cli, &diff->from);
	struct decisions *after = decide_end(diff->cli, &diff->to);
	json_t *comparison = before && after ? plan_compare(before, after) : NULL;

	decisions_unref(before);
	decisions_unref(after);
	return comparison;
}

static json_t *end_to_json(const struct end *end)
{
	return json_pack("{so sI ss? ss?}", "log", json_text(end->log), "generation",
			 (json_int_t)end->generation, "digest",
			 end->generation ? end->policy->bundle->digest : NULL, "gap", end->gap);
}

/* Takes `files` and `changes`. */
static json_t *result_to_json(const struct comparison *diff, json_t *files, json_t *changes)
{
	json_t *logs = json_array(), *result;
	int failed;

	for (size_t i = 0; i < diff->all_logs->list.count; i++)
		logs = json_append(logs, json_text(diff->all_logs->list.items[i]));
	result = json_pack(
		"{so so so sb so}", "logs", logs, "from", end_to_json(&diff->from), "to",
		end_to_json(&diff->to), "changed",
		strcmp(diff->from.policy->bundle->digest, diff->to.policy->bundle->digest) != 0,
		"files", files);
	failed = json_object_update_new(result, changes);
	if (!failed && json_object_update_new(result, compare_policies(diff)) == 0)
		return result;
	json_decref(result);
	return NULL;
}

static int print_comparison(const struct comparison *diff)
{
	struct cli *cli = diff->cli;
	json_t *changes = generations_list_changes(diff->logs, diff->log_count, diff->from.time,
						   diff->to.time, &cli->diags);
	json_t *files =
		changes ? diff_files(cli, diff->from.policy->bundle, diff->to.policy->bundle) :
			  NULL;

	if (cli->diags.errors) {
		json_decref(changes);
		json_decref(files);
		return EXIT_TROUBLE;
	}
	return cli_print_result(cli, result_to_json(diff, files, changes), diff_format, EXIT_FINE);
}

static bool read_ends(struct comparison *diff, const struct arguments *arguments)
{
	diff->logs = diff->all_logs->list.items;
	diff->log_count = diff->all_logs->list.count;
	if (arguments->values[FROM])
		return read_period(diff, arguments->values[FROM], arguments->values[TO]);
	if (arguments->word_count)
		return read_numbered(diff, arguments->words, arguments->word_count);
	return read_latest(diff);
}

static int run(struct cli *cli, const struct arguments *arguments)
{
	const char *const *values = arguments->values;
	struct values logs = { 0 };
	struct comparison diff = { .cli = cli, .all_logs = &logs };
	int code = EXIT_TROUBLE;

	if (arguments->word_count && (values[FROM] || values[TO]))
		return cli_fail(cli, "give generations or --from and --to, not both");
	if (values[TO] && !values[FROM])
		return cli_fail(cli, "--to needs --from: say what to compare with");
	if (audit_list_logs(cli, values[ALSO], &logs) && read_ends(&diff, arguments))
		code = print_comparison(&diff);
	policy_unref(diff.from.policy);
	policy_unref(diff.to.policy);
	values_free(&logs);
	return code;
}

static const struct cli_option options[] = {
	[FROM] = { "from", "TIME", "compare the policy that was in force at this time" },
	[TO] = { "to", "TIME",
		 "with that at this time (default: now); a plain date includes that day" },
	[ALSO] = ALSO_OPTION,
	{ NULL, NULL, NULL },
};

const struct command audit_diff_command = {
	.name = "diff",
	.usage = "[GENERATION [GENERATION]]",
	.summary = "show what a change of policy did, and who made it",
	.description =
		"Shows who changed the policy, when and why; the assertions, reach, tenants and "
		"hosts that differ; and a unified diff of the files. With no argument it shows the "
		"latest change, and with one generation the change that made it. Two generations, "
		"or two times, are compared with each other. Generations are those of the log in "
		"--state, unless the managers share a store.\n"
		"\n"
		"Exit status: 0 when shown, whether or not anything differs; 2 for a generation or "
		"time that the log does not have, or a damaged log.\n"
		"\n"
		"Examples:\n"
		"  ibtenant audit diff 42\n"
		"  ibtenant audit diff --from 2026-03-01 --to 2026-03-31",
	.options = options,
	.max_words = 2,
	.run = run,
};
