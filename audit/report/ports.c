/* SPDX-License-Identifier: BSD-2-Clause */
/* Follows each port through the period, with its drift and its time in quarantine. */
#include <stdlib.h>
#include <string.h>

#include "audit/report/survey.h"

/* Leases can bring a new name every minute. */
#define MAX_TENANTS_MET 4096

static int compare_known(const void *guid, const void *known)
{
	return COMPARE(*(const uint64_t *)guid, ((const struct known_port *)known)->port.guid);
}

static size_t position(const struct survey *survey, uint64_t guid)
{
	return lower_bound(&guid, survey->ports.data, BUF_COUNT(&survey->ports, struct known_port),
			   sizeof(struct known_port), compare_known);
}

struct known_port *ports_find(const struct survey *survey, uint64_t guid)
{
	struct known_port *ports = BUF_ITEMS(&survey->ports, struct known_port);
	size_t at = position(survey, guid);

	if (at == BUF_COUNT(&survey->ports, struct known_port) || ports[at].port.guid != guid)
		return NULL;
	return &ports[at];
}

static struct known_port *insert(struct survey *survey, uint64_t guid)
{
	size_t at = position(survey, guid), count = BUF_COUNT(&survey->ports, struct known_port);
	struct known_port *known;

	if (!BUF_PUSH(&survey->ports, struct known_port))
		return NULL;
	known = &BUF_ITEMS(&survey->ports, struct known_port)[at];
	memmove(known + 1, known, (count - at) * sizeof(*known));
	*known = (struct known_port){ .port.guid = guid };
	return known;
}

const char *port_party(const struct view_port *port)
{
	if (port->tenant)
		return port->tenant;
	/* The subnet manager's own port is management even where the policy does not name it. */
	if (port->status == PORT_ASSIGNED || port->type == NODE_SWITCH ||
	    pkeys_contain(port->decided, PKEY_FULL | PKEY_DEFAULT))
		return NULL;
	return REPORT_OUTSIDER;
}

struct pkeys port_keys(const struct known_port *known, enum basis basis)
{
	if (basis == BASIS_DECIDED)
		return known->port.decided;
	return known->port.observed && !known->changing ? known->port.seen : (struct pkeys){ 0 };
}

static const void *keep(char **next, const void *data, size_t size)
{
	if (!size)
		return NULL;
	*next += size;
	return memcpy(*next - size, data, size);
}

static bool copy_port(struct known_port *known, const struct view_port *port)
{
	size_t decided = port->decided.count * sizeof(uint16_t);
	size_t seen = port->seen.count * sizeof(uint16_t);
	size_t tenant = port->tenant ? strlen(port->tenant) + 1 : 0;
	size_t at = port->at ? strlen(port->at) + 1 : 0;
	char *next = malloc(decided + seen + tenant + at + 1);

	if (!next)
		return false;
	free(known->storage);
	known->storage = next;
	known->port = *port;
	known->port.decided.keys = keep(&next, port->decided.keys, decided);
	known->port.seen.keys = keep(&next, port->seen.keys, seen);
	known->port.tenant = keep(&next, port->tenant, tenant);
	known->port.at = keep(&next, port->at, at);
	return true;
}

static json_t *open_trouble(struct survey *survey, struct known_port *known, enum trouble trouble,
			    int64_t from, const char *what)
{
	struct span *span = &known->troubles[trouble];
	json_t *entry;

	entry = span->open ? NULL : span_open(survey, &survey->troubles[trouble], span, from);
	if (!entry)
		return NULL;
	survey_set(survey, entry, "guid", json_guid(known->port.guid));
	survey_set(survey, entry, "port", survey_port_name(survey, known->port.guid));
	survey_set(survey, entry, "at", json_text(known->port.at));
	survey_set(survey, entry, "tenant", json_text(known->port.tenant));
	survey_set(survey, entry, "what", json_text(what));
	return entry;
}

static void close_trouble(struct survey *survey, struct known_port *known, enum trouble trouble)
{
	span_close(survey, &survey->troubles[trouble], &known->troubles[trouble], true);
}

/* A writer that has just started does not know when the port was last good, but the log does. */
static int64_t drift_start(const struct survey *survey, const json_t *record)
{
	int64_t since = survey->last_read_back;

	time_parse(json_member_text(record, "since", ""), &since);
	return since;
}

static void open_drift(struct survey *survey, struct known_port *known, const json_t *record)
{
	json_t *entry = open_trouble(survey, known, TROUBLE_DRIFT, drift_start(survey, record),
				     json_member_text(record, "problem", NULL));

	if (entry)
		survey_set(survey, entry, "found", member_copy(record, "time"));
}

void ports_note_late_drift(struct survey *survey, const json_t *record)
{
	struct known_port late = { .port.at = json_member_text(record, "at", NULL),
				   .port.tenant = json_member_text(record, "tenant", NULL) };
	const struct known_port *known;

	if (drift_start(survey, record) > survey->now ||
	    !parse_u64(json_member_text(record, "guid", ""), &late.port.guid))
		return;
	/* Its trouble is listed already. */
	known = ports_find(survey, late.port.guid);
	if (known && !known->port.confirmed && !known->changing)
		return;
	open_drift(survey, &late, record);
	span_close(survey, &survey->troubles[TROUBLE_DRIFT], &late.troubles[TROUBLE_DRIFT], false);
}

static void follow_troubles(struct survey *survey, struct known_port *known, const json_t *record)
{
	const struct view_port *port = &known->port;

	if (port_is_quarantined(port->status))
		open_trouble(survey, known, TROUBLE_QUARANTINE, survey->now,
			     port_status_name(port->status));
	else
		close_trouble(survey, known, TROUBLE_QUARANTINE);

	if (port->confirmed) {
		close_trouble(survey, known, TROUBLE_DRIFT);
		close_trouble(survey, known, TROUBLE_UNCONFIRMED);
	} else if (!known->changing && !known->troubles[TROUBLE_DRIFT].open) {
		open_trouble(survey, known, TROUBLE_UNCONFIRMED, survey->now,
			     json_member_text(record, "problem", "not read back as decided"));
	}
}

static void announce(struct survey *survey, struct port_change change)
{
	change.time = survey->now;
	change.replay = survey->replay;
	if (survey->request->port_changed)
		survey->request->port_changed(survey->request->context, &change);
}

static void meet_tenant(struct survey *survey, const char *name)
{
	if (!name || json_object_get(survey->tenants, name))
		return;
	if (json_object_size(survey->tenants) < MAX_TENANTS_MET)
		survey_set(survey, survey->tenants, name, json_true());
	else
		survey->tenants_cut = true;
}

static void update(struct survey *survey, const struct view_port *port, const char *type,
		   const json_t *record)
{
	struct known_port *known = ports_find(survey, port->guid);

	announce(survey, (struct port_change){ .before = known ? &known->port : NULL,
					       .after = port,
					       .type = type,
					       .record = record });
	if (!known)
		known = insert(survey, port->guid);
	if (!known) {
		survey->failed = true;
		return;
	}
	joins_count(survey, known, -1);
	survey->failed |= !copy_port(known, port);
	/* A snapshot can fall between a decision and its outcome. */
	known->changing =
		type ? strcmp(type, "decision") == 0 : known->changing && !port->confirmed;
	joins_count(survey, known, 1);
	meet_tenant(survey, port->tenant);
	if (type && strcmp(type, "drift") == 0)
		open_drift(survey, known, record);
	follow_troubles(survey, known, record);
	if (!port->confirmed)
		assertions_check_port(survey, known);
}

static void retire(struct survey *survey, struct known_port *known)
{
	announce(survey, (struct port_change){ .before = &known->port });
	joins_count(survey, known, -1);
	for (enum trouble trouble = 0; trouble < TROUBLE_COUNT; trouble++)
		close_trouble(survey, known, trouble);
	free(known->storage);
}

void ports_take_record(struct survey *survey, const char *type, const json_t *record)
{
	const struct view *view = replay_view(survey->replay);
	const struct view_port *port;
	struct known_port *known;
	uint64_t guid;

	if (!parse_u64(json_member_text(record, "guid", ""), &guid))
		return;
	port = view->port_count ? view_find(view, guid) : NULL;
	if (port) {
		update(survey, port, type, record);
		return;
	}
	known = ports_find(survey, guid);
	if (!known)
		return;
	retire(survey, known);
	memmove(known, known + 1,
		(size_t)(survey->ports.data + survey->ports.length - (char *)(known + 1)));
	buf_truncate(&survey->ports, survey->ports.length - sizeof(*known));
}

void ports_take_view(struct survey *survey)
{
	struct known_port *ports = BUF_ITEMS(&survey->ports, struct known_port);
	const struct view *view = replay_view(survey->replay);
	size_t kept = 0;

	/* A subnet manager that has just started knows no port yet, though all are still there. */
	if (!view || !view->port_count)
		return;
	for (size_t i = 0; i < BUF_COUNT(&survey->ports, struct known_port); i++)
		if (view_find(view, ports[i].port.guid))
			ports[kept++] = ports[i];
		else
			retire(survey, &ports[i]);
	buf_truncate(&survey->ports, kept * sizeof(*ports));
	for (size_t i = 0; i < view->port_count; i++)
		update(survey, &view->ports[i], NULL, NULL);
}

void ports_end(struct survey *survey)
{
	struct known_port *ports = BUF_ITEMS(&survey->ports, struct known_port);

	for (size_t i = 0; i < BUF_COUNT(&survey->ports, struct known_port); i++)
		for (enum trouble trouble = 0; trouble < TROUBLE_COUNT; trouble++)
			span_close(survey, &survey->troubles[trouble], &ports[i].troubles[trouble],
				   false);
}

void ports_free(struct survey *survey)
{
	for (size_t i = 0; i < BUF_COUNT(&survey->ports, struct known_port); i++)
		free(BUF_ITEMS(&survey->ports, struct known_port)[i].storage);
	buf_free(&survey->ports);
	for (enum trouble trouble = 0; trouble < TROUBLE_COUNT; trouble++)
		json_decref(survey->troubles[trouble].listed);
}
