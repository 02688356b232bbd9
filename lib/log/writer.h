/* SPDX-License-Identifier: BSD-2-Clause */
/* What the parts of the sealed log's writer share. Not for other code. */
#ifndef IBTENANT_LIB_LOG_WRITER_H
#define IBTENANT_LIB_LOG_WRITER_H

#include "lib/log/files.h"
#include "lib/log/log.h"
#include "lib/log/seal.h"

/* The last durable record, which the next one continues. */
struct chain_head {
	uint64_t seq;
	int64_t time;
	char hash[DIGEST_TEXT_SIZE];
};

struct log {
	char *state_dir;
	struct log_options options;
	struct hasher *hasher;
	uint64_t generation;
	uint64_t last_generation;

	/* commit.c: records that wait for a commit. */
	struct buf queue;
	uint64_t lost;
	int64_t trouble_since; /* of the first failed commit or lost record; 0 for none */
	int error;             /* of the last commit */
	bool wants_snapshot;
	bool snapshot_queued;

	/* lend.c: set only while the files are lent. */
	int64_t lent_at;     /* in the lender */
	size_t lent_backlog; /* in the lender: the length of the queue that went with them */
	int64_t borrowed_at; /* in the borrower */

	/* tail.c: the file that is appended to. */
	int lock_fd;
	bool recovered;
	struct chain_head head;
	int fd;
	uint64_t file;
	uint64_t size;
	bool needs_trim;       /* bytes past `size` are ours, and were never committed */
	bool needs_new_file;   /* the next record starts one */
	int64_t file_time;     /* of its first record; 0 while it has none */
	uint64_t opening_size; /* the size after its first snapshot */

	/* What the next commit says before the queue. */
	bool tell_opened;
	uint64_t torn_bytes;
	const char *damage_kind;
	const char *damage; /* kept after it was told */

	/* sign.c. */
	struct signer *signer;
	struct public_key chain_key; /* the key that the log last named */
	bool keys_published;
	uint64_t checkpoint_seq;
	int64_t checkpoint_time;
	int64_t retention_time;
	int signing_error;
};

int64_t log_now(const struct log *log);
/* Counts the records of `queue` as lost. */
void log_lose_queued(struct log *log, const struct buf *queue);
/* Commits, then writes one signed record and gives its line. Takes `fields`. */
int log_write_sealed(struct log *log, const char *type, json_t *fields, struct buf *line);

/* Makes `fd` ready to append to: locks, recovers, and begins a new file where one is needed. */
int log_tail_prepare(struct log *log);
/* 1 if the open file is still in its place with the size that we left, 0 if not, or -errno. */
int log_tail_intact(const struct log *log);
/* Takes back what a failed commit wrote. */
int log_tail_trim(struct log *log);
void log_tail_set_current(struct log *log, bool current);

/* Finds where the log ends, and whether that is where it should. */
int log_recover(struct log *log);

/* Loads or makes the private key, and records it if the log does not name it yet. */
int log_settle_key(struct log *log);
/* Signs the head, and publishes the checkpoint. */
int log_checkpoint(struct log *log);

#endif
