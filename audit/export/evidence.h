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

#include "lib/base/array.h"
#include "lib/base/clock.h"
#include "lib/base/diag.h"
#include "lib/base/digest.h"
#include "lib/log/seal.h"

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

#endif
