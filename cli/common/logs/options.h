/* SPDX-License-Identifier: BSD-2-Clause */
/* The options that choose logs and a period. */
#ifndef IBTENANT_CLI_COMMON_LOGS_OPTIONS_H
#define IBTENANT_CLI_COMMON_LOGS_OPTIONS_H

#include "cli/cli.h"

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

#endif
