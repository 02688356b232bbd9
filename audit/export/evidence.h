/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A tenant's signed evidence, as doc/evidence.md describes it:
 *
 *     port lines | reach | assertion | checkpoint | handover | summary | seal
 *
 * All that it says of the period comes from report_for_tenant(), as the tenant's page does. The
 * seal signs the digest of the other lines, and the summary names the export before, so one seal
 * vouches for a whole series. As in audit/past/, running out of memory ends the command.
 */
#ifndef IBTENANT_AUDIT_EXPORT_EVIDENCE_H
#define IBTENANT_AUDIT_EXPORT_EVIDENCE_H

#include <jansson.h>

#include "lib/base/array.h"
#include "lib/base/clock.h"
#include "lib/base/diag.h"
#include "lib/base/digest.h"
#include "lib/log/seal.h"
#include "lib/log/trust.h"

/* The log's key signs this too, so it must never start as a line of the log or a handover does. */
#define SEAL_START "{\"type\":\"seal\",\"evidence\":1,"
#define MAX_SEAL 4096

/* These lines go on with a line that was signed elsewhere, byte for byte, and a closing brace. */
#define CHECKPOINT_LINE_START "{\"type\":\"checkpoint\",\"signed\":"
#define HANDOVER_LINE_START "{\"type\":\"handover\",\"signed\":"

/* What tells one export from all others. Both ends belong to its period. */
struct export_id {
	char sha256[DIGEST_TEXT_SIZE];
	int64_t from;
	int64_t to;
};

struct export_ids ARRAY_OF(struct export_id);

/* From an object with "sha256", "from" and "to", such as a seal. False if it lacks any. */
bool export_id_parse(const json_t *object, struct export_id *id);
json_t *export_id_to_json(const struct export_id *id);
/* Whether some time lies between the end of `earlier` and `from`. */
static inline bool export_leaves_hole(const struct export_id *earlier, int64_t from)
{
	return from - 1 > earlier->to;
}

/* The members of a line that has a seal's form, whatever its signature; else NULL. */
json_t *seal_parse(const char *line, size_t length, struct export_id *id);

struct evidence_parts {
	const json_t *report;             /* of report_for_tenant() */
	const struct export_id *previous; /* NULL for the first of a series */
	const json_t *checkpoints;        /* both are arrays of signed lines */
	const json_t *handovers;
};

/* Appends the last line to `seal`, and all others to `body`. Returns 0, or -errno from signing. */
int evidence_write(const struct evidence_parts *parts, const struct signer *signer,
		   struct buf *body, struct buf *seal);

/*
 * Checks one file, and gives what `audit export --verify --json` says of it, less what only a
 * series can tell. `keys` (of struct public_key) may be NULL. Returns 0, or -errno if it cannot be
 * read.
 */
int evidence_verify(const char *path, const struct public_keys *keys, json_t **result);

/* checkpoints.c: the checkpoints that tie a tenant's evidence to the logs that it was made from. */

/*
 * Appends to `lines` the log's first checkpoint from `time` on, or else its last. It waits a few
 * seconds for a running writer to sign. Returns 0 or -errno; -EBADMSG if there is no good one.
 */
int checkpoint_collect(const char *state_dir, int64_t time, json_t *lines);

/* {"seq", "time", "key", "sha256", "matched"}; NULL unless it is a checkpoint, and well signed. */
json_t *checkpoint_to_json(const char *line);

/*
 * Sets "matched" in each of those, and returns whether all are among the anchors. One that is not
 * gains "conflict", which says whether its key signed another record under the same number.
 */
bool checkpoints_match(json_t *checkpoints, const struct log_trust *trust);

/*
 * handovers.c: the signed statements by which each key names the next, so that a tenant's first
 * audit.pub goes on verifying. A `key` record names who rotated, so evidence carries only the
 * handover inside it. The first release's records have neither, and are carried whole.
 */

#define MAX_HANDOVERS 10000

/*
 * The statements that lead up to `key`, oldest first, as an array of lines. They go back as far as
 * the state folder tells, and never past a lost key. Returns 0 or -errno.
 */
int handovers_collect(const char *state_dir, const struct public_key *key, json_t **lines);

/* False unless the line is such a statement, and its signature holds. */
bool handover_parse(const char *line, struct public_key *from, struct public_key *to);

/* port_lines.c: the lines of a tenant's evidence that tell what happened to its ports. */

/* An array of them in time order, from the "ports" of report_for_tenant(). */
json_t *port_lines(const json_t *stints);

/*
 * evidence_file.c: what one pass over a file of evidence finds, before anything in it is
 * believed.
 */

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

/*
 * stated_verdict.c: the verdict that a file of evidence states, or that follows from what it
 * states.
 */

/*
 * {"result", "summary", "reasons", "not_covered"} with all text escaped; NULL if the summary gives
 * none. The first release wrote no verdict, so one is derived, and "not_covered" has its limits.
 */
json_t *stated_verdict(const struct evidence_file *file, const json_t *summary,
		       const struct export_id *id);

/* From 0 for "apart" up to the worst; -1 for no verdict. */
int verdict_rank(const json_t *verdict);

/*
 * series.c: what one or more files of evidence say together: their links, and the times that
 * none covers.
 */

/*
 * Takes an array of evidence_verify()'s results in any order, and gives each its "link". Returns
 * {"valid", "problem", "key_trusted", "tenant", "from", "to", "verdict", "holes", "files"}, with
 * the worst verdict, and the files by time.
 */
json_t *series_judge(json_t *files);

#endif
