/* SPDX-License-Identifier: BSD-2-Clause */
/* What one pass over a file of evidence finds, before anything in it is believed. */
#ifndef IBTENANT_AUDIT_EXPORT_EVIDENCE_FILE_H
#define IBTENANT_AUDIT_EXPORT_EVIDENCE_FILE_H

#include "audit/export/evidence.h"

struct evidence_file {
	struct buf seal;               /* the last line */
	struct buf summary;            /* the one before */
	char digest[DIGEST_TEXT_SIZE]; /* of all lines but the last */
	/* Arrays of the signed lines that it carries. */
	json_t *checkpoints;
	json_t *handovers;
	bool malformed; /* one of those is too long or no text, or there are too many */
	bool torn;      /* something follows the last newline */
	/* What mail or an editor has done to it, and how to undo that; empty if nothing. */
	struct buf mangling;
	/* How many port lines tell of each. */
	int64_t drift;
	int64_t unconfirmed;
};

/* Returns 0 or -errno. Free the file either way. */
int evidence_file_read(const char *path, struct evidence_file *file);
void evidence_file_free(struct evidence_file *file);

#endif
