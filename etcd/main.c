/* SPDX-License-Identifier: BSD-2-Clause */
/* ibtenant-etcd: the plugin's way to etcd. See doc/etcd.md. */
#include <getopt.h>
#include <signal.h>
#include <stdio.h>

#include "engine/service/channel.h"
#include "etcd/check.h"
#include "etcd/format/memory.h"
#include "etcd/serve.h"

#define EXIT_CANNOT_RUN 2

static bool usage(void)
{
	fputs("usage: ibtenant-etcd check --store URL[,URL...] [--store-prefix PREFIX]\n"
	      "                           [--store-ca FILE] [--store-cert FILE --store-key FILE]\n"
	      "                           [--store-login FILE]\n",
	      stderr);
	return false;
}

static bool parse_arguments(int count, char **words, struct store_options *options,
			    const char **state_dir)
{
	static const struct option flags[] = {
		{ "store", required_argument, NULL, 0 },
		{ "store-prefix", required_argument, NULL, 0 },
		{ "store-ca", required_argument, NULL, 0 },
		{ "store-cert", required_argument, NULL, 0 },
		{ "store-key", required_argument, NULL, 0 },
		{ "store-login", required_argument, NULL, 0 },
		{ "state", required_argument, NULL, 's' },
		{ 0 },
	};
	static const char *const names[] = { "store",      "store_prefix", "store_ca",
					     "store_cert", "store_key",    "store_login" };
	const char *problem;
	int found, at;

	opterr = 0;
	while ((found = getopt_long(count, words, "", flags, &at)) != -1) {
		if (found == '?')
			return usage();
		*state_dir = found ? optarg : *state_dir;
		problem = found ? NULL : store_options_set(options, names[at], optarg);
		if (problem) {
			fprintf(stderr, "ibtenant-etcd: --%s %s\n", flags[at].name, problem);
			return false;
		}
	}
	if (optind < count || !options->urls[0])
		return usage();
	problem = store_options_finish(options);
	if (problem)
		fprintf(stderr, "ibtenant-etcd: %s\n", problem);
	return !problem;
}

int main(int count, char **words)
{
	static struct store_options options;
	const char *state_dir = NULL;

	json_set_alloc_funcs(allocate, free);
	signal(SIGPIPE, SIG_IGN);
	if (!parse_arguments(count - 1, words + 1, &options, &state_dir))
		return EXIT_CANNOT_RUN;
	if (strcmp(words[1], "check") == 0)
		return check_store(&options) ? 0 : EXIT_CANNOT_RUN;
	if (strcmp(words[1], CHANNEL_VERB) == 0 && state_dir)
		serve_plugin(&options, state_dir);
	usage();
	return EXIT_CANNOT_RUN;
}
