/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Signed evidence about one tenant's ports, as doc/report.md describes it. No record is copied or
 * redacted: each line is built anew from a short list of facts, so what the log gains later cannot
 * leak through it.
 */
#ifndef IBTENANT_AUDIT_EXPORT_EVIDENCE_H
#define IBTENANT_AUDIT_EXPORT_EVIDENCE_H

#include "audit/report/report.h"

struct evidence_output {
	const struct signer *signer;
	void (*write)(void *context, const char *line, size_t length);
	void *context;
};

/*
 * Writes the evidence about `request->tenant`, line by line. False with an error in `diags`; a
 * tenant with no port in the period is one, and then nothing has been written.
 */
bool evidence_write(const json_t *report, const struct evidence_output *output,
		    struct diags *diags);

/*
 * {"valid", "problem", "key", "key_trusted", "tenant", "from", "to", "lines"} for a file of
 * evidence. `keys` (of struct public_key) may be NULL. Returns 0 or -errno.
 */
int evidence_verify(const char *path, const struct buf *keys, json_t **result);

#endif
