/* SPDX-License-Identifier: BSD-2-Clause */
/* What a sealed log is checked against: public keys, and checkpoints that it must contain. */
#ifndef IBTENANT_LIB_LOG_TRUST_H
#define IBTENANT_LIB_LOG_TRUST_H

#include "lib/log/line.h"
#include "lib/log/seal.h"

struct anchor {
	uint64_t seq;
	int64_t time;
	bool outside;                /* the caller sets this if it was kept elsewhere */
	bool stored;                 /* likewise, if the shared store has it for this log */
	char hash[DIGEST_TEXT_SIZE]; /* of the checkpoint's line */
	struct public_key signer;    /* anyone, until it is compared with the keys */
};

/* Start from { 0 }. Load it before the log is read, so that a live log can only be ahead of it. */
struct log_trust {
	struct public_keys keys;
	struct ARRAY_OF(struct anchor) anchors; /* by number, each once */
	bool strict;                            /* every record must be signed */
	/*
	 * The keys and outside checkpoints are those of several logs. A checkpoint is then this
	 * log's only if its signer signs in the log or is one of `own_keys`. Others are passed
	 * over, and the caller must see that some log takes each: see log_reader_owns().
	 */
	bool shared;
	struct public_keys own_keys;
};

/* These return 0 or -errno; -EBADMSG for a file that holds nothing of the kind. */

/* Adds the keys of a PEM file, and those that they handed over to in the state folder. */
int log_trust_add_keys(struct log_trust *trust, const char *path, const char *state_dir);
/* Adds each checkpoint in a text file, whatever surrounds it on its line, as in a syslog file. */
int log_trust_add_checkpoints(struct log_trust *trust, const char *path);
/* Adds a checkpoint that another trust has loaded. */
int log_trust_add_anchor(struct log_trust *trust, const struct anchor *anchor);
/*
 * All that a state folder says of itself, former keys included, for reading a part of its log.
 * What is missing is left out. Returns 0 or -ENOMEM.
 */
int log_trust_add_folder(struct log_trust *trust, const char *state_dir);
/*
 * Whether a checkpoint can tell anything about a log that starts at `first_seq`. An older one has
 * no record to be compared with, and counts only if a trusted key signed it.
 */
bool log_trust_anchor_counts(const struct log_trust *trust, const struct anchor *anchor,
			     uint64_t first_seq);
void log_trust_free(struct log_trust *trust);

#endif
