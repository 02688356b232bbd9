/* SPDX-License-Identifier: BSD-2-Clause */
/* Where `show` and `why` take their view from: the log, the policy folder or the plugin. */
#ifndef IBTENANT_CLI_VIEW_VIEWPOINT_H
#define IBTENANT_CLI_VIEW_VIEWPOINT_H

#include "audit/past/past.h"
#include "cli/cli.h"
#include "cli/common/logs/question.h"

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
	{ "also", "STATE...", "about the past: also read the log of another subnet manager" }, \
	{ "files", NULL, "answer from the policy folder, applied or not" }, \
	{ "topology", "FILE", "the same, on the fabric in this ibnetdiscover output" }
/* clang-format on */

#define VIEWPOINT_HELP                                                                      \
	"The answer comes from the running plugin, or from the policy folder if there is\n" \
	"none, and then says so. TIME is RFC 3339, or a plain date, which means 00:00 UTC.\n"

enum viewpoint_kind {
	FROM_PLUGIN,
	FROM_LOG,
	FROM_FILES,
};

/* Why a question about the running fabric is answered from a policy alone. */
enum viewpoint_fallback {
	FALLBACK_NONE,
	FALLBACK_NO_PLUGIN,
	FALLBACK_NOT_MASTER,
};

struct viewpoint {
	enum viewpoint_kind kind;
	enum viewpoint_fallback fallback;
	struct view *view; /* has every port of its policy, present or not */
	bool knows_fabric; /* if not, that a port is not present means nothing */
	int64_t time;      /* FROM_LOG only, as is the observation */
	struct observation observation;
	struct decisions *decisions; /* FROM_FILES only */
	struct past *past;           /* around that time; if it was asked for */
};

static inline bool viewpoint_knows_devices(const struct viewpoint *viewpoint)
{
	return viewpoint->kind != FROM_FILES && viewpoint->knows_fabric;
}

/*
 * From the values of VIEWPOINT_OPTIONS. With `around`, which has --also and --max-gap, one that is
 * FROM_LOG has its past too. False with errors in cli->diags. After success, call viewpoint_free().
 */
bool viewpoint_load(struct cli *cli, const char *const *values,
		    const struct question_options *around, struct viewpoint *viewpoint);
void viewpoint_free(struct viewpoint *viewpoint);
/* The "source" member of a result. */
json_t *viewpoint_to_json(const struct viewpoint *viewpoint);
/* Whether that member names a fallback, which the answer itself must then say. */
bool viewpoint_fell_back(const json_t *source);
/* Appends a sentence that says where a result came from, given that member. */
void viewpoint_format(struct buf *out, const json_t *source);

/* As explain_switches(). NULL when out of memory, or after an error in cli->diags. */
json_t *viewpoint_switches(struct cli *cli, const struct viewpoint *viewpoint);

#endif
