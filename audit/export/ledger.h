/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The seals of the exports made from a state folder: STATE/audit.exports/NAME.jsonl for each tenant
 * name, private, and only ever appended to. Functions return false with an error in `diags`.
 */
#ifndef IBTENANT_AUDIT_EXPORT_LEDGER_H
#define IBTENANT_AUDIT_EXPORT_LEDGER_H

#include <limits.h>
#include <sys/types.h>

#include "audit/export/evidence.h"

struct ledger {
	char folder[PATH_MAX];
	char path[PATH_MAX];
	struct export_ids exports; /* in the order in which they were made */
	off_t size;                /* of the whole lines that were read */
	int fd;                    /* from ledger_lock() on, else -1 */
};

/* Changes nothing, and takes a missing file for an empty one. Close the ledger either way. */
bool ledger_read(struct ledger *ledger, const char *state_dir, const char *tenant,
		 struct diags *diags);
/* Opens it for writing, waits for any other export of this tenant, and reads it again. */
bool ledger_lock(struct ledger *ledger, struct diags *diags);
/* Adds one line, durably. */
bool ledger_add(struct ledger *ledger, const struct buf *seal, struct diags *diags);
/* Takes that line out again. */
bool ledger_take_back(struct ledger *ledger, struct diags *diags);
void ledger_close(struct ledger *ledger);

#endif
