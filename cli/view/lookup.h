/* SPDX-License-Identifier: BSD-2-Clause */
/* Finds what a word of a command line names, LIDs and keys included. Errors go to cli->diags. */
#ifndef IBTENANT_CLI_VIEW_LOOKUP_H
#define IBTENANT_CLI_VIEW_LOOKUP_H

#include "cli/cli.h"

#define LOOKUP_HELP                                                                           \
	"A decimal number is a LID (231), and a short hex number is a key (0x8010), which "   \
	"stands for its partition. A name or GUID that is written the same way comes first. " \
	"To be sure, write lid:231, lid:0xe7 or pkey:16."

enum word_kind {
	WORD_NAME, /* or a GUID */
	WORD_LID,
	WORD_PKEY,
};

/* By the rules of LOOKUP_HELP. With a NULL view, by the word's form alone. */
enum word_kind word_kind(const struct view *view, const char *word);
/* Each is for a word of its kind, and gives NULL after an error. */
const struct view_port *lookup_lid(struct cli *cli, const struct view *view, const char *word);
const struct partition *lookup_pkey(struct cli *cli, const struct policy *policy, const char *word);

/* Start from { 0 }, and free `guids` whatever happens. */
struct selection {
	const char *name; /* the word, or the name of what a LID or key stands for */
	struct guids guids;
	struct short_name port_name; /* `name` may point here */
};

/* policy_select(), which here also takes a LID, a key, or a switch port ("leaf01/7"). */
bool lookup_selection(struct cli *cli, const struct view *view, const char *word,
		      struct selection *selection);
/* The same for the ports alone. `guids` starts empty. */
bool lookup_ports(struct cli *cli, const struct view *view, const char *word, struct guids *guids);

#endif
