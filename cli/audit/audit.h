/* SPDX-License-Identifier: BSD-2-Clause */
/* What the audit commands share. */
#ifndef IBTENANT_CLI_AUDIT_AUDIT_H
#define IBTENANT_CLI_AUDIT_AUDIT_H

#include "cli/cli.h"
#include "lib/log/line.h"

#define ALSO_OPTION                                                                        \
	{                                                                                  \
		"also", "DIR...",                                                          \
			"another state folder or bundle, such as a standby's, to read too" \
	}

/* Both ends belong to it. */
struct period {
	int64_t from; /* INT64_MIN if not given */
	int64_t to;   /* INT64_MAX likewise; a plain date means the end of that day */
};

/* From the texts of --from and --to, which may be NULL. False with an error. */
bool audit_period(struct cli *cli, const char *from, const char *to, struct period *period);

/* Records why a log cannot be read (-errno; 0 if there is none), and returns EXIT_TROUBLE. */
int audit_fail_to_read(struct cli *cli, const char *state_dir, int err);

/*
 * Checks a whole log, and returns its entry of chain_verify(); NULL with an error. `keys` and
 * `checkpoints` are the values of those options, and may be NULL.
 */
json_t *audit_verify_folder(struct cli *cli, const char *state_dir, const char *keys,
			    const char *checkpoints);

/* Appends what a record says, in words and escaped, without its time and type. */
void audit_describe(struct buf *out, const struct log_line *line, json_t *record);
/* The same for its cause, actor and reason alone: " (apply by root: ticket 7)". */
void audit_describe_origin(struct buf *out, const json_t *record);

extern const struct command audit_diff_command;
extern const struct command audit_bundle_command;
extern const struct command audit_export_command;
extern const struct command audit_holders_command;
extern const struct command audit_policy_command;
extern const struct command audit_reach_command;
extern const struct command audit_report_command;
extern const struct command audit_rotate_key_command;
extern const struct command audit_show_command;
extern const struct command audit_verify_command;

#endif
