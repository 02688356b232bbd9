/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Streams the records of one sealed log in constant memory, and checks its chain and signatures
 * on the way. Damage does not stop it: it becomes a finding, and reading goes on behind it.
 * A record is handed out before the signature that covers it has been seen.
 */
#ifndef IBTENANT_LIB_LOG_READER_H
#define IBTENANT_LIB_LOG_READER_H

#include "lib/log/mark.h"
#include "lib/log/seal.h"
#include "lib/log/trust.h"

#define LOG_MAX_FINDINGS 100

struct log_finding {
	/* "edited", "missing", "reordered", "malformed", "cut_head", "cut_tail", "rewritten",
	 * "wrong_key", "foreign_checkpoint", "key_lost", "unanchored" or "unsigned_tail" */
	const char *kind;
	uint64_t seq;  /* the first record in doubt */
	uint64_t file; /* as log_file_name() takes it; 0 for no place */
	uint64_t line;
	char message[200];
};

/* What was found so far. It is whole once log_reader_next() has returned 0. */
struct log_verdict {
	struct log_finding findings[LOG_MAX_FINDINGS]; /* the earliest, by record */
	size_t finding_count;
	uint64_t problems; /* all findings, kept or not */
	uint64_t breaks;   /* those that put the records read in doubt */
	uint64_t records;
	uint64_t files;
	uint64_t checkpoints;
	uint64_t first_seq;
	uint64_t last_seq;
	uint64_t signed_seq; /* the last record that a good signature covers */
	int64_t signed_time;
	int64_t first_time;
	int64_t last_time;
	uint64_t anchors_matched; /* how many of `checkpoints` have a copy */
	uint64_t anchors_expired; /* older than the first record */
	uint64_t torn_bytes;      /* of an unfinished last line */
	struct public_key key;    /* in use at the end */
};

struct log_reader;

/*
 * Starts at the last file that began by `time`, and `files_back` files before that; INT64_MIN
 * reads the whole log. `trust` must outlive the reader; NULL stands for log_trust_add_folder().
 * Returns 0 or -errno. A folder with no log gives a reader with no records.
 */
int log_reader_open(const char *state_dir, const struct log_trust *trust, int64_t time,
		    size_t files_back, struct log_reader **out);
/* The same, starting behind a mark that log_mark_find() has just found. */
int log_reader_resume(const char *state_dir, const struct log_trust *trust,
		      const struct log_mark *mark, struct log_reader **out);
/* Accepts NULL. */
void log_reader_close(struct log_reader *reader);

/*
 * 1 with a line that is valid until the next call, 0 at the end, or -errno. -ENOENT means that a
 * file went away meanwhile, as retention has it: start again.
 */
int log_reader_next(struct log_reader *reader, struct log_line *line);

/* Signatures are checked in batches; this one first checks those that wait. */
const struct log_verdict *log_reader_verdict(struct log_reader *reader);
/* For who stops before the end: finishes the checks on the records read so far. */
void log_reader_stop(struct log_reader *reader);
/* The verdict's `breaks`, without checking the signatures that wait. */
uint64_t log_reader_breaks(const struct log_reader *reader);
/* Whether it started at the first file that there is. */
bool log_reader_is_whole(const struct log_reader *reader);
/* The file that the last line came from. */
uint64_t log_reader_file(const struct log_reader *reader);
/* A mark for the last line, which the caller passes back. */
struct log_mark log_reader_mark(const struct log_reader *reader, const struct log_line *line);
/* At the end: whether the trust's anchor at `index` is this log's, be it matched or not. */
bool log_reader_owns(const struct log_reader *reader, size_t index);

#endif
