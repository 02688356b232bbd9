/* SPDX-License-Identifier: BSD-2-Clause */
/* What the subcommands of `show` share. Each builds a JSON result, and words that as text. */
#ifndef IBTENANT_CLI_SHOW_SHOW_H
#define IBTENANT_CLI_SHOW_SHOW_H

#include "cli/common/table.h"
#include "cli/view/lookup.h"
#include "cli/view/viewpoint.h"
#include "lib/base/text.h"

#define SHOW_HELP                                                                           \
	VIEWPOINT_HELP "\nExit status: 0, or 2 for an unknown name, a policy with errors, " \
		       "or a time before\nthe log began."

struct showing {
	struct cli *cli;
	const struct viewpoint *viewpoint;
	const struct view *view;
	const struct policy *policy;
	const char *name; /* the subcommand's argument, if it has one */
};

struct show_form {
	/* Returns NULL when out of memory, or after an error in cli->diags. */
	json_t *(*build)(const struct showing *showing);
	value_formatter *format;
	bool needs_fabric;     /* a policy alone gives no answer, which is EXIT_TROUBLE */
	bool for_shell;        /* the text is a script, so a remark must be a comment */
	bool ends_with_answer; /* scripts take the last line, so a remark must come first */
};

int show_run_form(struct cli *cli, const struct arguments *arguments, const struct show_form *form);
/* The same with the command's own `form`. */
int show_run(struct cli *cli, const struct arguments *arguments);
/* Records that there is no such thing as suggestion->wanted. Returns NULL. */
json_t *show_unknown(const struct showing *showing, const char *kind,
		     const struct suggestion *suggestion);
/* A table, or `if_empty` where there are no rows. */
void show_table(struct buf *out, const struct column *columns, const json_t *rows,
		const char *if_empty);

struct port_counts {
	size_t ports;
	size_t present;
	size_t confirmed;
	size_t quarantined;
	size_t held;
};

void port_counts_add(struct port_counts *counts, const struct view *view, uint64_t guid);
/* Adds the counts to `object` as json_with() does, with null for what the viewpoint cannot know. */
json_t *port_counts_put(json_t *object, const struct showing *showing,
			const struct port_counts *counts);

/* An array of these ports by name. It frees `guids`. */
json_t *show_ports(const struct showing *showing, struct guids *guids);
/* Appends the member "ports" of `result`, which is such an array, and any holds on them. */
void show_port_table(struct buf *out, const json_t *result, const char *if_empty);

extern const struct cli_option show_options[];

#endif
