/* SPDX-License-Identifier: BSD-2-Clause */
/* Writes copies of logs as a private tar file. */
#ifndef IBTENANT_CLI_AUDIT_BUNDLE_WRITE_H
#define IBTENANT_CLI_AUDIT_BUNDLE_WRITE_H

#include <limits.h>

#include "cli/audit/bundle/log_copy.h"

struct bundle_output {
	const char *path; /* NULL for stdout */
	int fd;
	char folder[PATH_MAX];
	char temporary[PATH_MAX]; /* empty unless the file needs a name while it is written */
};

/* These return false with an error. Close the output whatever they return. */

/* Makes a file that only its owner can read, and that is not at `path` yet. */
bool bundle_output_open(struct cli *cli, const char *path, struct bundle_output *output);
/* Writes each copy as a folder, and then puts the file at its path unless something is there. */
bool bundle_output_write(struct cli *cli, struct bundle_output *output,
			 const struct log_copy *copies, size_t count);
void bundle_output_close(struct bundle_output *output);

#endif
