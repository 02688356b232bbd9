/* SPDX-License-Identifier: BSD-2-Clause */
/* `audit show` as a feed: each record once, in the order of its log. */
#ifndef IBTENANT_CLI_AUDIT_SHOW_FEED_H
#define IBTENANT_CLI_AUDIT_SHOW_FEED_H

#include "cli/audit/show/listing.h"

/* Prints what is new, and with `follow` goes on. `cursor_path` may be NULL. Returns an exit code.
 */
int feed_run(struct listing *listing, const char *cursor_path, bool follow);

#endif
