/* SPDX-License-Identifier: BSD-2-Clause */
/* From an existing fabric's files, in memory, to a policy that is proved to give the same keys. */
#ifndef IBTENANT_CLI_IMPORT_IMPORT_H
#define IBTENANT_CLI_IMPORT_IMPORT_H

#include "cli/import/old.h"
#include "lib/ib/fabric.h"

#define IMPORT_MAX_FILE_SIZE ((size_t)128 << 20)

enum import_kind {
	IMPORT_PARTITIONS,
	IMPORT_UFM,
	IMPORT_OPTIONS,
	IMPORT_QOS,
	IMPORT_TOPOLOGY,
};

struct import_request {
	struct old_text file;   /* of any kind; only the first two give a policy */
	struct old_text second; /* UFM's other reply, if `file` is the first */
	struct old_text qos;
	struct old_text options;
	struct fabric *fabric; /* may be NULL */
	uint64_t sm_guid;      /* 0 if not known; else also the fabric's */
};

struct import_result {
	enum import_kind kind;
	struct bundle *files; /* NULL after any error, and for a kind that gives no policy */
	/* As doc/migrating.md describes `partitions`, or NULL. */
	json_t *partitions;
	bool narrowed; /* switches' own ports lose keys, since they cannot hold them all */
};

/* "partitions", "ufm", "options", "qos" or "topology". */
const char *import_kind_name(enum import_kind kind);
/* Anything that is not clearly another kind is a partition file. */
enum import_kind import_recognise(struct old_text text);

/* `diags` must hold no error yet. Free the result whatever happens. */
void import_run(const struct import_request *request, struct import_result *result,
		struct diags *diags);
void import_result_free(struct import_result *result);

#endif
