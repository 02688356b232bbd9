/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The parts of a report. Each adds its members to `findings`. With a `focus`, they keep to what
 * concerns that tenant, and still name others. Not for other code.
 */
#ifndef IBTENANT_AUDIT_REPORT_PARTS_H
#define IBTENANT_AUDIT_REPORT_PARTS_H

#include "audit/report/lists.h"
#include "audit/report/reachers.h"
#include "audit/report/report.h"

struct scope {
	const struct past *past;
	const struct party *focus; /* NULL for all tenants */
	json_t *findings;
	size_t limit; /* of each list */
	/* add_joins() sets these. */
	struct reachers reachers;
	struct spans breaches;
	bool reached_by_hosts;
};

/* All that the verdict rests on. Free with scope_free(). */
void scope_gather(struct scope *scope, const struct past *past, const struct party *focus);
void scope_free(struct scope *scope);
/* {"site", "simulated", "version"} */
json_t *site_to_json(const struct past *past);

/* joins.c: "incidents", "joined_as_decided", "joined_as_seen", "bridges" and "split_hosts". */
void add_joins(struct scope *scope);
/* troubles.c: "drift", "qos_drift", "unconfirmed" and "quarantine". */
void add_troubles(struct scope *scope);
/* watching.c: "period", "gaps", "unwatched", "alarms", "alarm_spans" and "enforcement". */
void add_watching(struct scope *scope);
/* assertions.c */
void add_assertions(struct scope *scope);
/* shared.c */
void add_shared(struct scope *scope);
/* layout.c: "tenants", "all_tenants_listed", "leases" and "switches". */
void add_layout(struct scope *scope);
/* timeline.c: fills report->timeline, and returns the rest of "timeline". */
json_t *timeline_select(struct report *report);
/* verdict.c */
json_t *verdict_weigh(const struct scope *scope, const json_t *chain);

#endif
