/* SPDX-License-Identifier: BSD-2-Clause */
/* The checks behind the sealed log's reader. Not for other code. */
#ifndef IBTENANT_LIB_LOG_CHECK_H
#define IBTENANT_LIB_LOG_CHECK_H

#include "lib/log/reader.h"

/* A record and where it stands. */
struct spot {
	uint64_t seq;
	uint64_t file;
	uint64_t line;
};

struct chain_link {
	struct spot spot;
	char hash[DIGEST_TEXT_SIZE]; /* empty if not known */
};

struct log_check {
	struct log_verdict verdict;
	const struct log_trust *trust;
	struct hasher *hasher;
	bool whole;

	/* check.c: the chain. */
	struct chain_link last;
	struct chain_link highest; /* differs from `last` behind a record out of order */
	bool adrift;               /* the last line was no record: any number may follow */
	bool merged; /* the last line has a second record in it, as if its newline were lost */
	char repaired[DIGEST_TEXT_SIZE]; /* see blame_previous() */
	struct spot blamed;
	uint64_t first_file;
	size_t next_anchor;
	bool *disowned; /* for each anchor: another record has its number, under another key */

	/* check_seals.c: signatures and keys. */
	struct buf waiting; /* checkpoints: each a struct waiting and its line */
	size_t waiting_count;
	uint64_t sealed_seq;        /* the last record that claimed a signature */
	struct public_keys signers; /* all that have signed so far */
	bool key_trusted;
	struct spot key_since;
	uint64_t kept_from; /* retention has accounted for the records before this one */

	/* check_tail.c: the records since the last signature. */
	struct spot unsigned_from; /* seq is 0 if there are none */
	int64_t unsigned_for;      /* how long they claim that the writer ran */
	int64_t writer_ran_at;
};

/* Keeps the earliest findings, one for each record. */
void check_report(struct log_check *check, const char *kind, struct spot spot, const char *format,
		  ...) PRINTF_LIKE(4, 5);

/* Instead of the first check_file_begins(), to go on behind a record that was checked before. */
void check_resumes(struct log_check *check, const struct log_mark *mark);
void check_file_begins(struct log_check *check, uint64_t file);
void check_file_ends(struct log_check *check, uint64_t file, uint64_t lines, size_t torn,
		     bool is_last);
/* Returns 1 for a record, 0 for a line that is none, or -errno. */
int check_line(struct log_check *check, const char *text, size_t length, struct spot spot,
	       struct log_line *line);
bool check_owns_anchor(const struct log_check *check, size_t index);
void check_reading_ends(struct log_check *check);
void check_log_ends(struct log_check *check);

/* Returns 0 or -ENOMEM. */
int check_seal(struct log_check *check, const struct log_line *line, struct spot spot);
void check_waiting_seals(struct log_check *check);
void check_key_is_trusted(struct log_check *check);

void check_tail_record(struct log_check *check, const struct log_line *line, struct spot spot);
void check_tail_ends(struct log_check *check);

#endif
