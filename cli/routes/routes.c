/* SPDX-License-Identifier: BSD-2-Clause */
/* ibtenant routes: what the switches' forwarding tables really do. */
#include "cli/routes/routes.h"

#include "cli/live/discover.h"
#include "cli/view/lookup.h"
#include "lib/base/text.h"
#include "policy/explain.h"

#define DEFAULT_LIMIT 10
#define MAX_PATHS 4096

enum {
	OPTION_TOP,
	OPTION_ALL,
	OPTION_FILES,
	OPTION_M_KEY_FILE,
	OPTION_DEVICE
};

static const struct cli_option options[] = {
	[OPTION_TOP] = { "top", "N", "list the N hottest and N most shared links (default 10)" },
	[OPTION_ALL] = { "all", NULL,
			 "list every link that carries routes; with A and B, every path's hops" },
	[OPTION_FILES] = { "files", NULL, "take tenants from the policy folder, applied or not" },
	[OPTION_M_KEY_FILE] = LIVE_M_KEY_OPTION,
	[OPTION_DEVICE] = LIVE_DEVICE_OPTION,
	{ NULL, NULL, NULL },
};

/* Appends the ports that a word names to `ports`, or their names to `absent`. */
static bool select_ports(struct cli *cli, const struct routes *routes, const char *word,
			 struct route_ends *ports, json_t **absent)
{
	const struct decisions *decisions = routes->decisions;
	struct guids guids = { 0 };
	size_t before = ports->count;
	bool ok = lookup_ports(cli, routes->view, word, &guids);

	for (size_t i = 0; ok && i < guids.count; i++) {
		struct fabric_port *port = fabric_find_endport(decisions->fabric, guids.items[i]);

		if (port)
			array_add(ports, port);
		else
			*absent = json_append(*absent,
					      explain_port_name(decisions->policy, guids.items[i]));
	}
	if (guids.failed || ports->failed)
		ok = diag_no_memory(&cli->diags) == 0;
	else if (ok && ports->count == before)
		ok = cli_refuse(
			cli, "no port of \"%s\" is on the fabric; see `ibtenant show ports`", word);
	array_free(&guids);
	return ok;
}

static int print_paths(struct cli *cli, const struct routes *routes,
		       const struct route_ends *sources, const struct route_ends *targets,
		       json_t *absent)
{
	json_t *paths = json_array();
	bool all_arrive = true;

	array_for_each(from, sources) {
		array_for_each(to, targets) {
			if (*from == *to)
				continue;
			json_t *path = describe_path(routes, *from, *to);

			all_arrive &= json_member_true(path, "arrives");
			paths = json_append(paths, path);
		}
	}
	if (paths && !json_array_size(paths)) {
		json_decref(paths);
		return cli_fail(cli, "A and B are the same port; name two");
	}
	return cli_print_result(
		cli,
		json_pack("{sb so sO}", "complete", all_arrive, "paths", paths, "absent", absent),
		routes->every_path ? format_every_path : format_paths,
		all_arrive ? EXIT_FINE : EXIT_FINDING);
}

static int show_paths(struct cli *cli, struct live *live, struct routes *routes, char **words)
{
	struct route_ends sources = { 0 }, targets = { 0 };
	json_t *absent = json_array();
	bool ok = select_ports(cli, routes, words[0], &sources, &absent);
	int code = EXIT_TROUBLE;
	size_t pairs;

	ok &= select_ports(cli, routes, words[1], &targets, &absent);
	pairs = sources.count * targets.count;
	if (pairs > MAX_PATHS)
		cli_fail(cli, "that is %zu paths, and at most %d are shown; name fewer hosts",
			 pairs, MAX_PATHS);
	else if (ok && read_forwarding(cli, live, &targets, &routes->forwarding))
		code = print_paths(cli, routes, &sources, &targets, absent);
	json_decref(absent);
	array_free(&sources);
	array_free(&targets);
	return code;
}

static int show_summary(struct cli *cli, struct live *live, struct routes *routes, size_t limit)
{
	struct route_analysis survey = { 0 };
	json_t *result = NULL;
	bool fine;

	if (!read_forwarding(cli, live, NULL, &routes->forwarding))
		return EXIT_TROUBLE;
	if (analyse_routes(&routes->forwarding, routes->decisions, &survey) == 0)
		result = summarise_routes(routes, &survey, limit);
	fine = json_member_true(result, "complete") && !survey.host_loop.count;
	route_analysis_free(&survey);
	return cli_print_result(cli, result, format_summary, fine ? EXIT_FINE : EXIT_FINDING);
}

static int examine(struct cli *cli, const struct arguments *arguments, struct live *live,
		   struct policy *policy, size_t limit)
{
	/* Faults of keys are for `check` and `verify` to report. */
	struct graph *graph = graph_new(live_fabric(live));
	struct routes routes = { .decisions = decide(policy, live_fabric(live), NULL, NULL),
				 .forwarding.graph = graph,
				 .every_path = arguments->values[OPTION_ALL] };
	int code = EXIT_TROUBLE;

	routes.view = routes.decisions ? view_from_decisions(routes.decisions) : NULL;
	if (!graph || !routes.view)
		diag_no_memory(&cli->diags);
	else if (arguments->word_count)
		code = show_paths(cli, live, &routes, arguments->words);
	else
		code = show_summary(cli, live, &routes, limit);
	view_free(routes.view);
	decisions_unref(routes.decisions);
	graph_free(graph);
	return code;
}

static int run(struct cli *cli, const struct arguments *arguments)
{
	const char *const *values = arguments->values;
	const struct live_options live_options = { values[OPTION_M_KEY_FILE],
						   values[OPTION_DEVICE] };
	uint64_t limit = values[OPTION_ALL] ? UINT32_MAX : DEFAULT_LIMIT;
	int code = EXIT_TROUBLE;

	if (arguments->word_count == 1)
		return cli_fail(cli, "a path has two ends: give both A and B, or neither");
	if (arguments->word_count && values[OPTION_TOP])
		return cli_fail(cli, "--top belongs to the summary; leave out A and B");
	if (values[OPTION_TOP] && values[OPTION_ALL])
		return cli_fail(cli, "give either --top or --all");
	if (values[OPTION_TOP] && (!parse_u64(values[OPTION_TOP], &limit) || limit > UINT32_MAX))
		return cli_fail(cli, "--top takes a number of links, not \"%s\"",
				values[OPTION_TOP]);

	struct policy *policy = cli_load_running_policy(cli, values[OPTION_FILES]);
	struct live *live = policy ? live_open(cli, &live_options) : NULL;

	if (live)
		code = examine(cli, arguments, live, policy, (size_t)limit);
	else if (!cli->diags.errors)
		diag_no_memory(&cli->diags);
	live_close(live);
	policy_unref(policy);
	return code;
}

const struct command routes_command = {
	.name = "routes",
	.usage = "[A B]",
	.summary = "show which links and lanes tenants share, or the path from A to B",
	.description =
		"Reads the forwarding tables from the switches, under any subnet manager, and "
		"tells whether the routes between hosts are complete and free of credit loops, "
		"which links and lanes tenants share, and which links carry the most routes. "
		"Tenants are those of the policy in force, or of the policy folder if none is.\n"
		"\n"
		"With A and B, each a host, host:port, port GUID or LID, it says whether the path "
		"from every port of A to every port of B arrives. A path is no permission to use "
		"it: see `ibtenant why`, and `ibtenant diagnose` for all that a job needs.\n"
		"\n"
		"Credit loops are sought as if all routes used one lane, so a loop may be harmless "
		"under lash, dfsssp, nue or torus-2QoS.\n"
		"\n"
		"Exit status: 0 when all is well, shared links or not; 1 when a route between "
		"hosts does not arrive or they form a credit loop; 2 when the tables cannot be "
		"read.\n"
		"\n"
		"  ibtenant routes --top 5\n"
		"  ibtenant routes dgx01:mlx5_0 dgx07:mlx5_0",
	.options = options,
	.max_words = 2,
	.run = run,
};
