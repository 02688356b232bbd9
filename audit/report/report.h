/* SPDX-License-Identifier: BSD-2-Clause */
/* What a past amounts to, for the operator or for one tenant, as doc/report.md describes it. */
#ifndef IBTENANT_AUDIT_REPORT_REPORT_H
#define IBTENANT_AUDIT_REPORT_REPORT_H

#include "audit/past/past.h"

/* Stands for ports that are in no tenant, in lists of tenants. No tenant can have this name. */
#define REPORT_OUTSIDER "(no tenant)"

struct report {
	const struct past *past;
	/* All of the JSON but the entries of "timeline", of which there is no end. */
	json_t *findings;
	struct ARRAY_OF(uint32_t) timeline; /* the changes to list */
};

/* `chain` (taken) is each log's verification, and `command` what was typed. Borrows `past`. */
void report_make(struct report *report, const struct past *past, json_t *chain,
		 const char *command);
void report_free(struct report *report);

static inline size_t report_change_count(const struct report *report)
{
	return report->timeline.count;
}

/* An entry of the timeline, which the caller frees. */
json_t *report_change(const struct report *report, size_t index);
/* Its time alone, which is cheap. */
int64_t report_change_time(const struct report *report, size_t index);

/*
 * All that may be shown to `tenant`, which the caller frees. It is built anew from a short list of
 * facts, so nothing that the operator's report gains later can leak through it. `chain` is
 * borrowed.
 */
json_t *report_for_tenant(const struct past *past, const struct party *tenant, const json_t *chain);

/*
 * Loads the part of the period in which the last tenant of that name lived, and sets `*tenant`.
 * NULL with an error in `diags`; a note there tells of an earlier tenant that had the name.
 */
struct past *past_load_tenant(const struct past_request *request, const char *name,
			      const struct party **tenant, struct diags *diags);

/* A verdict, from the best to the worst. */
enum result {
	RESULT_APART,
	RESULT_QUALIFIED,
	RESULT_UNPROVEN,
	RESULT_NOT_APART,
};

extern const char *const result_names[];

/* For readers: as duration_format(), rounded up to whole seconds, or milliseconds below one. */
char *report_duration(char out[DURATION_TEXT_SIZE], int64_t duration);
/* What an alarm of this kind means, in words that name no host or tenant. */
const char *alarm_meaning(const char *kind);

enum alarm_weight {
	ALARM_HARMLESS, /* a defence at work, or something that is weighed port by port */
	ALARM_QUALIFYING,
	ALARM_BLINDING, /* that, and ports may hold keys that the log does not know of */
};

enum alarm_weight alarm_weigh(const char *kind);
/* Whether the alarm, at some time in the period, bears on this tenant. */
bool alarm_concerns(const struct past *past, const struct standing_alarm *alarm,
		    const struct party *tenant);

#endif
