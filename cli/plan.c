/* SPDX-License-Identifier: BSD-2-Clause */
/* ibtenant plan: what `apply` would change. */
#include "policy/plan.h"

#include <unistd.h>

#include "cli/common/change.h"
#include "cli/common/paths.h"
#include "cli/live/discover.h"
#include "cli/pull/compare.h"
#include "lib/base/text.h"
#include "policy/evaluate.h"

enum {
	OPTION_AGAINST,
	OPTION_TOPOLOGY,
	OPTION_PORTS
};

static const struct cli_option options[] = {
	[OPTION_AGAINST] = { "against", "DIR", "compare with this policy folder, with no plugin" },
	[OPTION_TOPOLOGY] = { "topology", "FILE",
			      "plan for the fabric in this ibnetdiscover output, with no plugin" },
	[OPTION_PORTS] = PORTS_OPTION,
	{ NULL, NULL, NULL },
};

static void format_plan(struct buf *out, const json_t *plan)
{
	format_file_diffs(out, json_object_get(plan, "differences"));
	plan_format(plan, out);
	if (json_member_true(plan, "live") && json_member_true(plan, "changed"))
		buf_printf(out, "To make exactly this change: ibtenant apply --plan %s\n",
			   json_member_text(plan, "id", ""));
}

/* Takes `plan`. */
static int print_plan(struct cli *cli, const struct arguments *arguments, json_t *plan, bool live)
{
	return change_print_plan(cli, json_with(plan, "live", json_boolean(live)),
				 arguments->values[OPTION_PORTS], format_plan);
}

/* The old policy's faults are not this plan's: mending them may be its purpose. */
static struct decisions *decide_before(struct cli *cli, const char *against, struct fabric *fabric)
{
	struct decisions *decisions;
	uint64_t generation = 0;
	struct policy *policy =
		against ? cli_load_folder(cli, against) : cli_load_stored_policy(cli, &generation);

	if (!policy)
		return NULL;
	if (!against && !generation)
		diag_note(&cli->diags, NOWHERE,
			  "%s holds no policy, so this plan starts from a closed fabric",
			  cli->state_dir);
	decisions = decide(policy, fabric, NULL, NULL);
	if (!decisions)
		diag_no_memory(&cli->diags);
	policy_unref(policy);
	return decisions;
}

static int plan_offline(struct cli *cli, const struct arguments *arguments)
{
	const char *topology = arguments->values[OPTION_TOPOLOGY];
	struct fabric *fabric = topology ? cli_load_fabric(cli, topology) : NULL;
	struct evaluate_options settings = { 0 };
	struct decisions *before = NULL;
	struct decisions *after = NULL;
	int exit_code = EXIT_TROUBLE;

	if (fabric || !topology)
		before = decide_before(cli, arguments->values[OPTION_AGAINST], fabric);
	if (before) {
		settings.decide.in_force = before;
		after = cli_evaluate_with(cli, fabric, &settings);
		exit_code = cli->diags.out_of_memory ? EXIT_TROUBLE : EXIT_FINDING;
	}
	if (after)
		exit_code = print_plan(cli, arguments, plan_build(before, NULL, 0, after), false);
	decisions_unref(after);
	decisions_unref(before);
	fabric_unref(fabric);
	return exit_code;
}

static int plan_live(struct cli *cli, const struct arguments *arguments)
{
	json_t *request = request_with_policy_dir(cli, json_pack("{ss}", "command", "plan"));
	json_t *plan = NULL;
	int exit_code = request ? cli_ask_plugin(cli, request, &plan) : EXIT_TROUBLE;

	if (json_member_true(plan, "stale_folder"))
		json_object_set_new(plan, "differences", stale_folder_diff(cli));
	if (exit_code == EXIT_FINE)
		return print_plan(cli, arguments, plan, true);
	json_decref(plan);
	return exit_code;
}

/* Whether --policy names a folder other than the one that the running plugin reads. */
static bool is_draft(const struct cli *cli)
{
	json_t *status = NULL;
	const char *own;
	bool other;

	if (!cli->policy_given || access(cli->policy_dir, F_OK))
		return false;
	cli_ask_quietly(cli, "status", &status);
	own = json_member_text(status, "policy_dir", "");
	other = !access(own, F_OK) && !folders_are_one(own, cli->policy_dir);
	json_decref(status);
	return other;
}

/* The plugin refuses to read another folder, but a draft can be compared here. */
static int plan_draft(struct cli *cli, const struct arguments *arguments)
{
	diags_free(&cli->diags);
	diag_note(&cli->diags, NOWHERE,
		  "%s is not the plugin's folder, so it is compared with the policy in force as if "
		  "every port were cabled as pinned; copy the files there to apply them",
		  cli->policy_dir);
	return plan_offline(cli, arguments);
}

static int run(struct cli *cli, const struct arguments *arguments)
{
	if (!arguments->values[OPTION_AGAINST] && !arguments->values[OPTION_TOPOLOGY]) {
		int exit_code = plan_live(cli, arguments);

		if (exit_code == EXIT_TROUBLE && is_draft(cli))
			return plan_draft(cli, arguments);
		if (exit_code != CLI_NO_PLUGIN)
			return exit_code;
		diag_note(
			&cli->diags, NOWHERE,
			"no plugin is running on %s, so this compares with the policy stored there",
			cli->state_dir);
	}
	return plan_offline(cli, arguments);
}

const struct command plan_command = {
	.name = "plan",
	.summary = "show which tenants, hosts and settings 'apply' would change",
	.description =
		"Asks the running plugin, which knows the fabric and what each port holds. With "
		"no plugin, with --topology, or if --policy is not the plugin's folder, the files "
		"are compared with the policy stored in the state folder; --against compares two "
		"folders, as in a review. Nothing is changed. Only the ID of the plugin's own plan "
		"is meant for 'apply --plan'. It stays good until the files change, or the change "
		"would do something else.\n"
		"\n"
		"Exit status: 0 when the policy would be accepted, whether or not it changes\n"
		"anything; 1 when it would be rejected; 2 when there is nothing to compare with.\n"
		"\n"
		"Example:\n"
		"  ibtenant --policy proposed plan --against current --topology fabric.topo",
	.options = options,
	.run = run,
};
