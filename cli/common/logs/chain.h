/* SPDX-License-Identifier: BSD-2-Clause */
/* Checks whole logs against their keys and checkpoints. */
#ifndef IBTENANT_CLI_COMMON_LOGS_CHAIN_H
#define IBTENANT_CLI_COMMON_LOGS_CHAIN_H

#include "cli/cli.h"

struct chain_request {
	const char *const *state_dirs;
	size_t count;
	const char *keys; /* the values of --key and --checkpoint, for all logs; may be NULL */
	const char *checkpoints;
	bool strict;
	bool shows_progress; /* for the main thread only */
};

/*
 * An array with an entry for each log, as `audit verify --also` gives them. NULL with an error.
 * It touches only `cli->diags`, so another thread may run it with a `cli` of its own.
 */
json_t *chain_verify(struct cli *cli, const struct chain_request *request);
/* Whether a member is true for every log. */
bool chain_all(const json_t *chain, const char *member);

#endif
