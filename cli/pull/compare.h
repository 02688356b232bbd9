/* SPDX-License-Identifier: BSD-2-Clause */
/* A policy folder beside the files in force. */
#ifndef IBTENANT_CLI_PULL_COMPARE_H
#define IBTENANT_CLI_PULL_COMPARE_H

#include "cli/cli.h"
#include "policy/store.h"

/* Start from { 0 }. */
struct comparison {
	json_t *seen;        /* the plugin's answer to `folder`; NULL if none is running */
	const char *folder;  /* --policy, or else the plugin's */
	struct bundle *ours; /* NULL if the folder is empty or missing */
	struct stored_state state;
	bool current; /* no other manager can know later files */
};

/* False after an error. Free it either way. */
bool comparison_load(struct cli *cli, struct comparison *self);
void comparison_free(struct comparison *self);

/* From the files in force to the folder, as diff_files() gives it. NULL if that cannot be had. */
json_t *stale_folder_diff(const struct cli *cli);
/* Appends each file's "diff". */
void format_file_diffs(struct buf *out, const json_t *files);

#endif
