/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What the audit logs say about a period, as doc/report.md describes it. The logs are walked once,
 * in memory that follows the size of the fabric and not the length of the period.
 */
#ifndef IBTENANT_AUDIT_REPORT_REPORT_H
#define IBTENANT_AUDIT_REPORT_REPORT_H

#include "audit/history/history.h"

/* Stands for ports that are in no tenant and should reach none. No tenant can have this name. */
#define REPORT_OUTSIDER "(no tenant)"

/* A step in a port's life. */
struct port_change {
	int64_t time;
	const struct view_port *before; /* NULL when it appears */
	const struct view_port *after;  /* NULL when it leaves the fabric */
	const char *type;               /* of the record; NULL where the whole state is taken in */
	const json_t *record;
	struct replay *replay;
};

struct report_request {
	const char *const *state_dirs;
	size_t count;
	int64_t from;       /* INT64_MIN for when the fabric was first watched */
	int64_t to;         /* INT64_MAX for the end of the logs */
	const char *tenant; /* if not NULL, only the joins that it is part of are kept */
	void (*port_changed)(void *context, const struct port_change *change); /* may be NULL */
	void *context;
};

/* All findings but the chain's and the verdict. NULL with an error in `diags`. */
json_t *report_survey(const struct report_request *request, struct diags *diags);
/* Adds "chain", each log's verification, and "verdict". Takes both; NULL when out of memory. */
json_t *report_conclude(json_t *findings, json_t *chain);
/* For readers: as duration_format(), rounded up to whole seconds, or milliseconds below one. */
char *report_duration(char out[DURATION_TEXT_SIZE], int64_t duration);
/* Appends the page. */
void report_html(struct buf *out, const json_t *report);

#endif
