/* SPDX-License-Identifier: BSD-2-Clause */
/* Where `show` and `why` take their view from: the log, the policy folder or the plugin. */
#ifndef IBTENANT_CLI_VIEWPOINT_H
#define IBTENANT_CLI_VIEWPOINT_H

#include "cli/cli.h"
#include "policy/audit/history.h"

/* The first entries of the option table of each command that has a viewpoint. */
enum {
	VIEWPOINT_AT,
	VIEWPOINT_ALSO,
	VIEWPOINT_FILES,
	VIEWPOINT_TOPOLOGY,
	VIEWPOINT_OPTION_COUNT
};

/* clang-format off */
#define VIEWPOINT_OPTIONS \
	{ "at", "TIME", "answer for this time, from the audit log" }, \
	{ "also", "STATE...", "with --at: also read the log of another subnet manager" }, \
	{ "files", NULL, "answer from the policy folder, applied or not" }, \
	{ "topology", "FILE", "the same, on the fabric in this ibnetdiscover output" }
/* clang-format on */

#define VIEWPOINT_HELP                                                                      \
	"The answer comes from the running plugin, or from the policy folder if there is\n" \
	"none. TIME is RFC 3339, or a plain date, which means 00:00 UTC.\n"

enum viewpoint_kind {
	FROM_PLUGIN,
	FROM_LOG,
	FROM_FILES,
};

struct viewpoint {
	enum viewpoint_kind kind;
	struct view *view; /* has every port of its policy, present or not */
	bool knows_fabric; /* if not, that a port is not present means nothing */
	int64_t time;      /* FROM_LOG only, as is the observation */
	struct observation observation;
};

/* False with errors in cli->diags. The caller frees viewpoint->view. */
bool viewpoint_load(struct cli *cli, const struct arguments *arguments,
		    struct viewpoint *viewpoint);
/* The "source" member of a result. */
json_t *viewpoint_to_json(const struct viewpoint *viewpoint);
/* Appends a sentence that says where a result came from, given that member. */
void viewpoint_format(struct buf *out, const json_t *source);

/* policy_select(), which here also takes a GUID or a switch port ("leaf01/7") in the view. */
bool viewpoint_select(struct cli *cli, const struct viewpoint *viewpoint, const char *selector,
		      struct buf *guids);

#endif
