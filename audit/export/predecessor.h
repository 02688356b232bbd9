/* SPDX-License-Identifier: BSD-2-Clause */
/* Which earlier export a new one is chained to. */
#ifndef IBTENANT_AUDIT_EXPORT_PREDECESSOR_H
#define IBTENANT_AUDIT_EXPORT_PREDECESSOR_H

#include "audit/export/evidence.h"
#include "audit/past/past.h"

/*
 * Of the `exports` that ended after `ended_after`, the one that the period of
 * `past` continues best; NULL if all began later. The order in which they were made only breaks
 * ties, so a period that is exported again is chained as before, and keeps its hole.
 */
const struct export_id *predecessor_choose(const struct export_ids *exports,
					   const struct past *past, int64_t ended_after);

enum kinship {
	KINSHIP_SAME,
	KINSHIP_OTHER,   /* it was made for an earlier tenant with this name */
	KINSHIP_UNKNOWN, /* the logs do not go back to its end */
	KINSHIP_ERROR,   /* in `diags` */
};

/* Whose an earlier export is. It reads the logs again if `past` does not go back far enough. */
enum kinship predecessor_kinship(const struct export_id *earlier, const struct past *past,
				 const struct party *tenant, struct diags *diags);

#endif
