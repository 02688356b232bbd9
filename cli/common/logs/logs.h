/* SPDX-License-Identifier: BSD-2-Clause */
/* The audit logs that a command reads: those of --state and of --also, from --from to --to. */
#ifndef IBTENANT_CLI_COMMON_LOGS_LOGS_H
#define IBTENANT_CLI_COMMON_LOGS_LOGS_H

#include "cli/cli.h"
#include "lib/log/log.h"

/*
 * Their state folders, given the value of --also, which may be NULL. False with an error. A bundle
 * gives "BUNDLE/MANAGER" for each log in it: no real folder, but one that the functions of
 * lib/log read until values_free().
 */
bool audit_list_logs(struct cli *cli, const char *also, struct values *logs);

/* Records why a log cannot be read (-errno; 0 if there is none), and returns EXIT_TROUBLE. */
int audit_fail_to_read(struct cli *cli, const char *state_dir, int err);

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

/* log_open() on the state folder. Checkpoints go to syslog too, as the plugin's do. */
struct log *audit_open_to_write(const struct cli *cli);

#endif
