/* SPDX-License-Identifier: BSD-2-Clause */
/* Chooses the export that a new one follows, and checks that it was the same tenant's. */
#include "audit/export/predecessor.h"

#include "audit/loader/load.h"

/* Higher is better; 0 for one that the period does not follow at all. */
static int rank(const struct export_id *earlier, const struct past *past)
{
	if (earlier->from >= past->from)
		return earlier->from == past->from && earlier->to <= past->to;
	return earlier->to <= past->from && !export_leaves_hole(earlier, past->from) ? 3 : 2;
}

const struct export_id *predecessor_choose(const struct export_ids *exports,
					   const struct past *past, int64_t ended_after)
{
	const struct export_id *best = NULL;

	array_for_each(earlier, exports) {
		int lead = rank(earlier, past) - (best ? rank(best, past) : 0);

		if (earlier->to > ended_after &&
		    (lead > 0 || (!lead && best && earlier->to >= best->to)))
			best = earlier;
	}
	return best;
}

/* An export ends with its tenant at the latest, and so before the next of that name begins. */
static enum kinship judge(const struct export_id *earlier, const struct past *past,
			  const struct party *tenant)
{
	const struct stint *first = past->stints.count ? past_stint(past, 1) : NULL;

	if (!tenant)
		return KINSHIP_UNKNOWN;
	if (tenant->life.from)
		return earlier->to > tenant->life.from ? KINSHIP_SAME : KINSHIP_OTHER;
	return first && first->from <= earlier->to ? KINSHIP_SAME : KINSHIP_UNKNOWN;
}

enum kinship predecessor_kinship(const struct export_id *earlier, const struct past *past,
				 const struct party *tenant, struct diags *diags)
{
	enum kinship kinship = judge(earlier, past, tenant);
	struct past_request request = past->request;
	struct past *between;

	if (kinship != KINSHIP_UNKNOWN || earlier->to >= past->from)
		return kinship;
	request.from = earlier->to;
	request.to = past->from;
	request.follow_lapses = false;
	between = past_load(&request, diags);
	if (!between)
		return KINSHIP_ERROR;
	diags_merge(diags, &between->damage);
	kinship = between->damage.errors ?
			  KINSHIP_ERROR :
			  judge(earlier, between, past_find_tenant(between, tenant->name));
	past_free(between);
	return kinship;
}
