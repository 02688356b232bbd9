/* SPDX-License-Identifier: BSD-2-Clause */
/* ibtenant verify: reads the devices under any subnet manager, and compares them with the policy.
 */
#include "cli/verify/verify.h"

#include <errno.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/enroll/enroll.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"

enum {
	OPTION_NO_POLICY,
	OPTION_REACH,
	OPTION_STRICT,
	OPTION_RECORD,
	OPTION_SITE,
	OPTION_NO_QOS,
	OPTION_BOTH,
	OPTION_M_KEY,
	OPTION_DEVICE
};

static const struct cli_option options[] = {
	[OPTION_NO_POLICY] = { "no-policy", NULL, "compare with nothing; show who can reach whom" },
	[OPTION_REACH] = { "reach", NULL, "show who can reach whom, as well as comparing" },
	[OPTION_STRICT] = { "strict", NULL,
			    "count a switch that cannot enforce keys as a finding" },
	[OPTION_RECORD] = { "record", NULL, "add the result to the audit log in the state folder" },
	[OPTION_SITE] = { "site", "NAME", "with --record, the site's name for reports" },
	[OPTION_NO_QOS] = { "no-qos", NULL, "leave out the lane and arbitration tables" },
	[OPTION_BOTH] = { "allow-both-pkeys", NULL,
			  "the subnet manager runs with allow_both_pkeys" },
	[OPTION_M_KEY] = LIVE_M_KEY_OPTION,
	[OPTION_DEVICE] = LIVE_DEVICE_OPTION,
	{ 0 },
};

struct policy *policy_of_names(struct cli *cli, const struct fabric *fabric)
{
	struct policy *policy = NULL;
	struct bundle *bundle = NULL;
	struct diags diags = { 0 };
	struct buf text = { 0 };

	if (!enroll_inventory(fabric, &text, &diags))
		bundle = bundle_edit(
			NULL, &(struct source_edit){ "inventory.conf", text.data, text.length }, 1);
	if (bundle)
		policy = policy_compile(bundle, &diags);
	if (!policy)
		policy = policy_closed();
	if (!policy)
		diag_no_memory(&cli->diags);
	bundle_unref(bundle);
	diags_free(&diags);
	buf_free(&text);
	return policy;
}

/* A policy that does not fit this fabric is a finding, and the rest is still worth comparing. */
static void decide_ports(struct verification *run, struct policy *policy, bool allow_both_pkeys)
{
	const struct decide_options decide_options = { .allow_both_pkeys = allow_both_pkeys };
	struct diags diags = { 0 };
	const struct diag *items;

	run->decisions = decide(policy, live_fabric(run->live), &decide_options, &diags);
	items = diags.list.items;
	for (size_t i = 0; run->decisions && run->has_policy && i < diags.list.count; i++)
		if (items[i].severity == SEVERITY_ERROR)
			verify_report(run, &run->findings, "policy", NULL, "%s:%u: %s",
				      items[i].file ? items[i].file : "policy", items[i].line,
				      items[i].message);
	diags_free(&diags);
}

static json_t *result_to_json(const struct verification *run, bool with_reach)
{
	size_t ports_read = 0;

	for (size_t i = 0; i < run->port_count; i++)
		ports_read += run->ports[i].reading.port_read;
	return json_pack("{sb ss? so s{sI sI sI} s{sI sI sI sI} sO sO so}", "ok",
			 !json_array_size(run->findings), "policy",
			 run->has_policy ? run->decisions->policy->bundle->digest : NULL, "sm_guid",
			 run->fabric->sm_guid ? json_guid(run->fabric->sm_guid) : json_null(),
			 "read", "ports", (json_int_t)ports_read, "switch_ports",
			 (json_int_t)run->switch_ports, "qos_tables", (json_int_t)run->qos_tables,
			 "ports", "total", (json_int_t)run->port_count, "unread",
			 (json_int_t)run->unread, "differing", (json_int_t)run->differing,
			 "not_enforced", (json_int_t)run->not_enforced, "findings", run->findings,
			 "warnings", run->warnings, "reach",
			 with_reach ? verify_members(run) : json_array());
}

static int print_result(struct cli *cli, const struct verification *run, bool show_reach)
{
	json_t *result = result_to_json(run, show_reach || cli->json);
	int code = json_array_size(run->findings) ? EXIT_FINDING : EXIT_FINE;
	struct buf text = { 0 };

	if (cli->json || !result)
		return cli_print_json(cli, result, code);
	verify_format(&text, result, show_reach);
	json_decref(result);
	return cli_print(cli, &text, code);
}

static int examine(struct cli *cli, struct verification *run, struct policy *policy,
		   const char *const *values)
{
	int code;

	if (run->arena)
		decide_ports(run, policy, values[OPTION_BOTH]);
	if (!run->decisions || verify_read_keys(run))
		return cli_fail(cli, "out of memory");
	if (run->has_policy)
		verify_reach(run);
	verify_compare(run);
	if (run->has_policy && !values[OPTION_NO_QOS])
		verify_qos(run);
	if (!run->findings || !run->warnings)
		return cli_fail(cli, "out of memory");
	if (run->has_policy && folder_is_unapplied(cli, cli->policy_dir))
		diag_note(&cli->diags, NOWHERE,
			  "the devices were compared with the files in %s, which are not those in "
			  "force: see 'ibtenant plan'",
			  cli->policy_dir);
	code = print_result(cli, run, !run->has_policy || values[OPTION_REACH]);
	return values[OPTION_RECORD] && !verify_record(cli, run) ? EXIT_TROUBLE : code;
}

/* A folder that was named must be there; only the default one may be missing. */
static bool wants_policy(struct cli *cli, const char *const *values)
{
	if (values[OPTION_NO_POLICY])
		return false;
	return cli->policy_given || !access(cli->policy_dir, F_OK) || errno != ENOENT;
}

static int run_verify(struct cli *cli, const struct arguments *arguments)
{
	const char *const *values = arguments->values;
	const struct live_options live_options = { values[OPTION_M_KEY], values[OPTION_DEVICE] };
	struct verification run = { .has_policy = wants_policy(cli, values),
				    .strict = values[OPTION_STRICT],
				    .site = values[OPTION_SITE],
				    .began = clock_wall() };
	struct policy *policy;
	int code = EXIT_TROUBLE;

	if (run.site && !values[OPTION_RECORD])
		return cli_fail(cli,
				"--site names the site in the audit log, so it needs --record");
	if (run.site && !site_name_is_valid(run.site))
		return cli_fail(cli, "--site takes " SITE_NAME_RULE);
	if (values[OPTION_RECORD] && !run.has_policy)
		return cli_fail(cli, "--record needs a policy to hold the fabric to; give one with "
				     "--policy, or make one with `ibtenant import`");
	policy = run.has_policy ? cli_load_policy(cli) : NULL;
	if (run.has_policy && !policy)
		return EXIT_TROUBLE;
	run.live = live_open(cli, &live_options);
	if (run.live) {
		run.fabric = live_fabric(run.live);
		policy = policy ? policy : policy_of_names(cli, run.fabric);
	}
	run.arena = arena_new();
	run.findings = json_array();
	run.warnings = json_array();
	if (run.live && policy)
		code = examine(cli, &run, policy, values);

	json_decref(run.findings);
	json_decref(run.warnings);
	arena_free(run.arena);
	decisions_unref(run.decisions);
	policy_unref(policy);
	live_close(run.live);
	return code;
}

const struct command verify_command = {
	.name = "verify",
	.summary = "read the devices and compare them with the policy",
	.description =
		"Reads the keys of every port and edge switch port, their enforcement and the QoS\n"
		"tables with management packets, works out who can reach whom, and compares that\n"
		"with the policy folder. It works from any management host and under any subnet\n"
		"manager, needs no plugin or state, and never changes the fabric.\n"
		"\n"
		"With no policy it shows who can reach whom today. A port that cannot be read is "
		"a\n"
		"finding. A switch that cannot enforce keys is a warning, unless --strict is "
		"given.\n"
		"\n"
		"Exit 0: no findings. 1: findings. 2: could not run, or could not record.\n"
		"\n"
		"Examples:\n"
		"  ibtenant verify --no-policy\n"
		"  ibtenant verify --record",
	.options = options,
	.run = run_verify,
};
