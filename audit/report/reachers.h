/* SPDX-License-Identifier: BSD-2-Clause */
/* All that could reach something: the list behind `audit reach`, the report and the evidence. */
#ifndef IBTENANT_AUDIT_REPORT_REACHERS_H
#define IBTENANT_AUDIT_REPORT_REACHERS_H

#include "audit/past/reach.h"
#include "audit/past/splits.h"

enum reach_detail {
	/* Hosts of a service, or of management, share an entry. Long lists of spans are cut. */
	REACH_SUMMED,
	/* Only those with the same spans do, and each span has its cause. */
	REACH_WHOLE,
};

/* Set `past` and `detail`, and zero the rest. */
struct reachers {
	const struct past *past;
	enum reach_detail detail;
	struct pool pool;
	struct ARRAY_OF(struct entry *) entries;
	bool sorted;
};

/* Notes that `other` reached `subject`, which is NULL for ports that are taken together. */
void reachers_add(struct reachers *reachers, const struct party *subject, const struct party *other,
		  const struct link *link);
void reachers_add_split(struct reachers *reachers, const struct party *subject,
			const struct party *other, const struct split *split);
/* The entries of one subject, as doc/report.md describes them. Add nothing after this. */
json_t *reachers_to_json(struct reachers *reachers, const struct party *subject);
void reachers_free(struct reachers *reachers);

#endif
