/* SPDX-License-Identifier: BSD-2-Clause */
/* The records of several logs, merged by time, filtered and formatted, for `audit show`. */
#ifndef IBTENANT_CLI_AUDIT_SHOW_LISTING_H
#define IBTENANT_CLI_AUDIT_SHOW_LISTING_H

#include "audit/history/clocks.h"
#include "cli/audit/show/filter.h"
#include "cli/common/logs/logs.h"
#include "lib/log/reader.h"

struct listing_input {
	const char *state_dir;
	struct log_reader *reader; /* the caller opens it */
	struct log_line next;
	bool has_next;
	int64_t place; /* of `next` among the logs, whose clocks may disagree */
};

struct listing {
	struct cli *cli;
	struct filter filter;
	struct period period;
	struct listing_input *inputs;
	size_t input_count;
	struct clocks *clocks;
	uint64_t shown;
	uint64_t unreadable;
};

/* Makes an input of each folder, and borrows its name. False with an error. */
bool listing_add_inputs(struct listing *listing, const struct values *folders);
/* Reads the input's next record. Returns what log_reader_next() does. */
int listing_advance(const struct listing *listing, struct listing_input *input);
/* The input whose record comes next, or NULL at the end. */
struct listing_input *listing_earliest(const struct listing *listing);
/* Appends the input's record, with no newline. False if it is not to be shown. */
bool listing_format(struct listing *listing, const struct listing_input *input, struct buf *out);
/* Finishes the checks on what was read. True, with warnings, if that is damaged. */
bool listing_warn_of_damage(struct listing *listing);
void listing_free(struct listing *listing);

/* feed.c: `audit show` as a feed: each record once, in the order of its log. */

/* Prints what is new, and with `follow` goes on. `cursor_path` may be NULL. Returns an exit code.
 */
int feed_run(struct listing *listing, const char *cursor_path, bool follow);

#endif
