/* SPDX-License-Identifier: BSD-2-Clause */
/* Collects the findings of the sealed log's checks, in the order of their records. */
#include "lib/log/check.h"

#include <stdio.h>
#include <string.h>

void check_report(struct log_check *check, const char *kind, struct spot spot, const char *format,
		  ...)
{
	struct log_finding finding = { kind, spot.seq, spot.file, spot.line, "" };
	struct log_verdict *verdict = &check->verdict;
	size_t at = verdict->finding_count;
	va_list args;

	while (at && verdict->findings[at - 1].seq > spot.seq)
		at--;
	if (at && verdict->findings[at - 1].seq == spot.seq)
		return;
	verdict->problems++;
	/* These tell of missing proof. They do not show that any record read is wrong. */
	verdict->breaks += strcmp(kind, "key_lost") != 0 && strcmp(kind, "unanchored") != 0 &&
			   strcmp(kind, "unsigned_tail") != 0;
	if (at == LOG_MAX_FINDINGS)
		return;
	va_start(args, format);
	(void)vsnprintf(finding.message, sizeof(finding.message), format, args);
	va_end(args);
	if (verdict->finding_count < LOG_MAX_FINDINGS)
		verdict->finding_count++;
	memmove(&verdict->findings[at + 1], &verdict->findings[at],
		(verdict->finding_count - 1 - at) * sizeof(finding));
	verdict->findings[at] = finding;
}
