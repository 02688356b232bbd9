/* SPDX-License-Identifier: BSD-2-Clause */
/* ibtenant diagnose: whether a job between hosts can work on every rail, and if not, why. */
#include "cli/diagnose/diagnosis.h"
#include "cli/live/discover.h"
#include "cli/verify/verify.h"
#include "cli/view/lookup.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"

enum {
	OPTION_SL,
	OPTION_INTERVAL,
	OPTION_FILES,
	OPTION_M_KEY_FILE,
	OPTION_DEVICE
};

static const struct cli_option options[] = {
	[OPTION_SL] = { "sl", "N",
			"the job's NCCL_IB_SL (default: check both 0 and the tenant's)" },
	[OPTION_INTERVAL] = { "interval", "DURATION",
			      "how long to watch error counters that are not zero (default 1s)" },
	[OPTION_FILES] = { "files", NULL, "take the policy from its folder, applied or not" },
	[OPTION_M_KEY_FILE] = LIVE_M_KEY_OPTION,
	[OPTION_DEVICE] = LIVE_DEVICE_OPTION,
	{ NULL, NULL, NULL },
};

static void check_rail(struct diagnosis *run, struct rail *rail)
{
	bool present = check_ends(run, rail);

	if (present)
		check_index0(run, rail);
	check_quarantine(run, rail);
	if (!present || !check_route(run, rail))
		return;
	check_links(run, rail);
	check_switch_keys(run, rail);
	check_lanes(run, rail);
}

static bool select_hosts(struct cli *cli, const struct view *view, const char *word,
			 struct selection *side)
{
	if (!lookup_selection(cli, view, word, side))
		return false;
	array_for_each(guid, &side->guids)
		if (view_find(view, *guid)->type == NODE_SWITCH)
			return cli_refuse(cli,
					  "'%s' is a switch, and jobs run between hosts: see "
					  "'ibtenant show switch'",
					  word);
	return side->guids.count || cli_refuse(cli, "'%s' has no ports", word);
}

/* `b` is NULL for the hosts of `a` among themselves. */
static int diagnose(struct cli *cli, struct diagnosis *run, const struct selection *a,
		    const struct selection *b)
{
	const json_t *works;
	json_t *result;

	if (!pair_rails(run, &a->guids, b ? &b->guids : NULL))
		return cli_fail(cli,
				"that is over %d rails, which is the limit: name fewer hosts, or "
				"one list alone",
				MAX_RAILS);
	if (!run->rails.count && !run->failed)
		return cli_fail(cli, "a job needs two ends: name two different hosts or ports");
	survey_fabric(run);
	for (size_t i = 0; i < run->rails.count; i++) {
		check_rail(run, &run->rails.items[i]);
		cli_progress("checking rails", i + 1, run->rails.count);
	}
	check_errors(run);
	check_other_switches(run);
	check_lost_links(run);
	result = diagnosis_to_json(run, a->name, b ? b->name : NULL);
	works = json_object_get(result, "works");
	return cli_print_result(cli, result, format_diagnosis,
				json_is_true(works)  ? EXIT_FINE :
				json_is_false(works) ? EXIT_FINDING :
						       EXIT_TROUBLE);
}

static void ask_plugin(struct cli *cli, struct diagnosis *run)
{
	json_t *status = NULL, *alarms, *alarm;
	size_t i;

	cli_ask_quietly(cli, "status", &status);
	if (json_member_is(status, "role", "standby") &&
	    json_is_object(json_object_get(status, "store"))) {
		json_decref(status);
		status = NULL;
		cli_ask_quietly(cli, "master_status", &status);
	}
	alarms = json_object_get(status, "alarms");
	run->has_master = json_member_is(status, "role", "master");
	run->alarms = alarms ? json_object() : NULL;
	json_array_foreach(alarms, i, alarm) {
		const char *kind = json_member_text(alarm, "kind", "");

		if (!json_object_get(run->alarms, kind))
			run->alarms = json_with(run->alarms, kind, json_object());
		run->failed |= json_object_set(json_object_get(run->alarms, kind),
					       json_member_text(alarm, "subject", ""), alarm) != 0;
	}
	json_decref(status);
}

static int examine(struct cli *cli, struct diagnosis *run, struct policy *policy,
		   char *const *words)
{
	struct decisions *decisions = decide(policy, live_fabric(run->live), NULL, NULL);
	struct view *view = decisions ? view_from_decisions(decisions) : NULL;
	struct selection a = { 0 }, b = { 0 };
	int code = EXIT_TROUBLE;

	ask_plugin(cli, run);
	run->decisions = decisions;
	run->policy = policy;
	if (!view || !diagnosis_open(run))
		diag_no_memory(&cli->diags);
	else if (select_hosts(cli, view, words[0], &a) &&
		 (!words[1] || select_hosts(cli, view, words[1], &b)))
		code = diagnose(cli, run, &a, words[1] ? &b : NULL);
	diagnosis_close(run);
	array_free(&a.guids);
	array_free(&b.guids);
	json_decref(run->alarms);
	view_free(view);
	decisions_unref(decisions);
	return code;
}

static int run_diagnose(struct cli *cli, const struct arguments *arguments)
{
	const char *const *values = arguments->values;
	const struct live_options live_options = { values[OPTION_M_KEY_FILE],
						   values[OPTION_DEVICE] };
	struct diagnosis run = { .sl = NO_SL, .interval = SECOND };
	int code = EXIT_TROUBLE;
	struct policy *policy;
	uint64_t sl;

	if (values[OPTION_SL]) {
		if (!parse_u64(values[OPTION_SL], &sl) || sl >= SERVICE_LEVELS)
			return cli_fail(cli, "--sl takes a number from 0 to 15, not \"%s\"",
					values[OPTION_SL]);
		run.sl = (int)sl;
	}
	if (values[OPTION_INTERVAL] &&
	    !cli_parse_duration(cli, "interval", values[OPTION_INTERVAL], &run.interval))
		return EXIT_TROUBLE;
	policy = cli_load_running_policy(cli, values[OPTION_FILES]);
	run.live = policy ? live_open(cli, &live_options) : NULL;
	if (run.live && !policy->port_count) {
		policy_unref(policy);
		policy = policy_of_names(cli, live_fabric(run.live));
	}
	if (run.live && policy)
		code = examine(cli, &run, policy, arguments->words);
	else if (!cli->diags.errors)
		diag_no_memory(&cli->diags);
	live_close(run.live);
	policy_unref(policy);
	return code;
}

const struct command diagnose_command = {
	.name = "diagnose",
	.usage = "A [B]",
	.summary = "say whether a job between A and B can work on every rail, and why not",
	.description =
		"Reads the devices, under any subnet manager, and checks on each rail what NCCL "
		"needs: the links and their cabling, the key at index 0, the route both ways, the "
		"SL, the MTU and the error counters. The verdict and the first cause, with its "
		"fix, come first. It changes nothing.\n"
		"\n"
		"A and B are each a host, host:port, a host list, a tenant, a port GUID or a LID. "
		"With A alone, its hosts are checked against each other. " LOOKUP_HELP "\n"
		"\n"
		"Exit status: 0 if a job can work on every rail, warnings or not; 1 if it would "
		"fail or suffer on one; 2 if that cannot be told.\n"
		"\n"
		"Examples:\n"
		"  ibtenant diagnose dgx01 dgx02\n"
		"  ibtenant diagnose 'dgx[01-08]' --sl 3\n"
		"  ibtenant diagnose 231 dgx02:mlx5_4",
	.options = options,
	.min_words = 1,
	.max_words = 2,
	.run = run_diagnose,
};
