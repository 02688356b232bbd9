/* SPDX-License-Identifier: BSD-2-Clause */
/* Standard output for a feed: it knows how much has arrived, and when the feed must end. */
#ifndef IBTENANT_CLI_AUDIT_SHOW_FEED_OUTPUT_H
#define IBTENANT_CLI_AUDIT_SHOW_FEED_OUTPUT_H

#include <stdint.h>

#include "lib/base/buf.h"

struct feed_output {
	uint64_t written; /* bytes */
	bool closed;      /* by its reader */
	int error;        /* -errno */
};

/* From now on SIGTERM, SIGINT and SIGHUP ask for the end, and a second one forces it. */
void feed_output_begin(void);
bool feed_output_has_ended(const struct feed_output *output);
/* False if the line was not written whole. A signal never leaves a part of one. */
bool feed_output_write(struct feed_output *output, const struct buf *line);
/* How many of the bytes written have arrived: on the disk, or in a pipe that is still read. */
uint64_t feed_output_settle(struct feed_output *output);
/* Sleeps, but not past the end. */
void feed_output_wait(struct feed_output *output, int milliseconds);

#endif
