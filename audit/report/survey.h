/* SPDX-License-Identifier: BSD-2-Clause */
/* What the parts of the walk through a period share. Not for other code. */
#ifndef IBTENANT_AUDIT_REPORT_SURVEY_H
#define IBTENANT_AUDIT_REPORT_SURVEY_H

#include "audit/report/report.h"
#include "lib/text.h"

/* Past this many entries, a list only counts. */
#define MAX_LISTED 200

/* Stretches of time of one kind. */
struct spans {
	json_t *listed;
	int64_t count;
	int64_t longest;
	int64_t total;
};

struct span {
	bool open;
	int64_t from;
	json_t *entry; /* borrowed from `listed`; NULL if it did not fit */
};

enum basis {
	BASIS_DECIDED,
	BASIS_SEEN,
	BASIS_COUNT,
};

enum trouble {
	TROUBLE_DRIFT,
	TROUBLE_UNCONFIRMED,
	TROUBLE_QUARANTINE,
	TROUBLE_COUNT,
};

/* A port as last known. Unlike the replay's, it outlasts a restart of the subnet manager. */
struct known_port {
	struct view_port port;
	void *storage; /* all that `port` points to */
	bool changing; /* decided anew and not read back yet, so its last reading is out of date */
	struct span troubles[TROUBLE_COUNT];
};

struct survey {
	const struct report_request *request;
	struct history *history;
	struct replay *replay; /* of the subnet manager that was master last */
	bool failed;           /* for want of memory */
	int64_t from;
	int64_t now;
	int64_t last_read_back; /* when the last reading of every port began; 0 if none is known */

	struct buf ports; /* of struct known_port, by GUID */
	json_t *tenants;  /* the names met, as keys */
	bool tenants_cut;
	struct spans troubles[TROUBLE_COUNT];

	struct key_state *keys[BASIS_COUNT]; /* by key */
	struct buf stale[BASIS_COUNT];       /* of uint16_t: keys whose holders have changed */
	struct spans breaches[BASIS_COUNT];
	struct spans bridges;
	json_t *broken_assertions; /* name -> first witness */

	json_t *timeline; /* the latest MAX_LISTED */
	int64_t timeline_count;
	json_t *change; /* borrowed: the entry that decisions are being added to */
};

/* spans.c. Those that take a JSON value note a NULL one as a failure. */
void survey_set(struct survey *survey, json_t *object, const char *key, json_t *value);
void survey_append(struct survey *survey, json_t *array, json_t *value);
/* The keys of an object as an array, in name order. */
json_t *sorted_names(json_t *set);
/* A reference to a member; JSON null if there is none. */
json_t *member_copy(const json_t *object, const char *key);
/* The policy in force, borrowed; NULL if the log cannot give it. */
const struct policy *survey_policy(const struct survey *survey);
json_t *survey_port_name(const struct survey *survey, uint64_t guid);
/* Returns the entry to fill in, or NULL if the list is full. */
json_t *span_open(struct survey *survey, struct spans *spans, struct span *span, int64_t from);
/* Does nothing unless it is open. One that has not `ended` outlasts the period. */
void span_close(struct survey *survey, struct spans *spans, struct span *span, bool ended);
json_t *spans_to_json(const struct spans *spans);

/* ports.c */
struct known_port *ports_find(const struct survey *survey, uint64_t guid);
/* The tenant, REPORT_OUTSIDER, or NULL for a port that tenants may share. */
const char *port_party(const struct view_port *port);
/* Empty where nothing current is known. */
struct pkeys port_keys(const struct known_port *known, enum basis basis);
void ports_take_record(struct survey *survey, const char *type, const json_t *record);
void ports_take_view(struct survey *survey);
/* For drift that was found after the period, and may have begun in it. */
void ports_note_late_drift(struct survey *survey, const json_t *record);
void ports_end(struct survey *survey);
void ports_free(struct survey *survey);

/* joins.c */
void joins_init(struct survey *survey);
/* Counts a port's keys in (1) or out (-1). */
void joins_count(struct survey *survey, const struct known_port *known, int step);
void joins_judge(struct survey *survey, enum basis basis);
void joins_end(struct survey *survey);
void joins_free(struct survey *survey);

/* timeline.c */
void timeline_take(struct survey *survey, const struct history_event *event);

/* assertions.c */
void assertions_check_port(struct survey *survey, const struct known_port *known);
json_t *assertions_to_json(struct survey *survey);

/* layout.c: the fabric at the end of the period. */
json_t *layout_tenants(struct survey *survey);
json_t *layout_shared(struct survey *survey);
json_t *layout_switches(struct survey *survey);

#endif
