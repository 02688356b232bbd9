/* SPDX-License-Identifier: BSD-2-Clause */
/* The command line, taken apart by the tables of commands and options. */
#ifndef IBTENANT_CLI_COMMON_ARGUMENTS_H
#define IBTENANT_CLI_COMMON_ARGUMENTS_H

#include "cli/cli.h"

struct invocation {
	const struct command *command;
	char name[64]; /* "ibtenant lease add" */
	struct arguments arguments;
	struct arena *arena;
	bool help;
	bool version;
};

/* The options that every command takes. */
extern const struct cli_option common_options[];

/* Also sets `cli` from the common options. Returns false with errors in cli->diags. */
bool invocation_parse(struct cli *cli, const struct command *top, int argc, char **argv,
		      struct invocation *invocation);
/* Needed whatever invocation_parse() returned. */
void invocation_free(struct invocation *invocation);

#endif
