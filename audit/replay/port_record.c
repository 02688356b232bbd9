/* SPDX-License-Identifier: BSD-2-Clause */
/* Picks a port's members out of a log line. */
#include "audit/replay/port_record.h"

#include <errno.h>
#include <stddef.h>
#include <string.h>

#include "lib/base/text.h"

#define PORT_START "{\"guid\":"
#define PKEY_TEXT "\"0x0000\""

enum member_name {
	GUID,
	HOST,
	NAME,
	AT,
	TENANT,
	STATUS,
	NODE,
	CAUSE,
	DECIDED,
	SEEN,
	CONFIRMED,
	SILENT,
	RULES,
	MEMBER_COUNT
};

/* By event, the members in the order of enum member_name. */
static const char *const member_names[][MEMBER_COUNT] = {
	[PORT_EVENT_DECISION] = { "guid", "host", "port", "at", "tenant", "status", "node", "cause",
				  "after", "before", [RULES] = "rules" },
	[PORT_EVENT_OUTCOME] = { "guid", "host", "port", "at", "tenant", [SEEN] = "seen",
				 "confirmed" },
	[PORT_EVENT_DRIFT] = { "guid", "host", "port", "at", "tenant", [DECIDED] = "decided",
			       "seen" },
	[PORT_EVENT_LEFT] = { "guid", "host", "port", [TENANT] = "tenant" },
	[PORT_EVENT_SNAPSHOT] = { "guid", "host", "port", "at", "tenant", "status",
				  "type", [DECIDED] = "keys", "seen", "confirmed", "silent" },
};

static char *end_of_string(char *open)
{
	char *close = strchr(open + 1, '"');

	while (close && close[-1] == '\\') {
		size_t backslashes = 1;

		while (close[-1 - (ptrdiff_t)backslashes] == '\\')
			backslashes++;
		if (backslashes % 2 == 0)
			break;
		close = strchr(close + 1, '"');
	}
	return close;
}

/* Goes from string to string. One that a colon follows is a name, and the first of each counts. */
static void find_members(char *text, const char *const *names, char **values)
{
	size_t missing = 0;

	for (size_t i = 0; i < MEMBER_COUNT; i++)
		missing += names[i] != NULL;
	for (char *open = strchr(text, '"'), *close;
	     open && missing && (close = end_of_string(open));
	     open = close[1] && close[2] == '"' ? close + 2 : strchr(close + 1, '"')) {
		if (close[1] != ':')
			continue;
		*close = '\0';
		for (size_t i = 0; i < MEMBER_COUNT; i++) {
			if (names[i] && !values[i] && names[i][0] == open[1] &&
			    names[i][1] == open[2] && strcmp(names[i], open + 1) == 0) {
				values[i] = close + 2;
				missing--;
				break;
			}
		}
	}
}

/* NULL for a member that is missing or no string. */
static const char *take_text(char *value)
{
	char *end = value && *value == '"' ? strchr(value + 1, '"') : NULL;

	if (!end)
		return NULL;
	*end = '\0';
	return value + 1;
}

/* The keys take less room than their text, so they replace it. False for what is no table. */
static bool take_table(char *value, struct pkeys *table)
{
	const size_t step = strlen(PKEY_TEXT ",");
	uint16_t *keys;
	char *end;

	end = value && *value == '[' ? strchr(value, ']') : NULL;
	if (!end || (end > value + 1 && (size_t)(end - value) % step) ||
	    (size_t)(end - value) / step > UINT16_MAX)
		return false;
	keys = (uint16_t *)(void *)(value + (uintptr_t)value % sizeof(*keys));
	*table = (struct pkeys){ keys, (uint16_t)((size_t)(end - value) / step) };
	for (size_t i = 0; i < table->count; i++) {
		unsigned char bytes[2];

		if (!hex_decode(value + i * step + strlen("[\"0x"), sizeof(bytes), bytes))
			return false;
		keys[i] = (uint16_t)(bytes[0] << 8 | bytes[1]);
	}
	return true;
}

static bool take_members(struct port_record *record, char **values)
{
	const char *const *names = member_names[record->event];
	const char *guid = take_text(values[GUID]), *status = take_text(values[STATUS]);
	const char *node = take_text(values[NODE]);
	struct view_port *port = &record->port;

	*port = (struct view_port){
		.at = take_text(values[AT]),
		.tenant = take_text(values[TENANT]),
		.type = view_type_from_name(node ? node : ""),
		.present = record->event != PORT_EVENT_LEFT && (node || !names[NODE]),
		.confirmed = values[CONFIRMED] && *values[CONFIRMED] == 't',
	};
	port->observed = take_table(values[SEEN], &port->seen);
	if (port->observed && values[SILENT] && *values[SILENT] == 't')
		view_port_fall_silent(port);
	record->host = take_text(values[HOST]);
	record->name = take_text(values[NAME]);
	record->cause = take_text(values[CAUSE]);
	record->held = port->present && values[RULES] && strncmp(values[RULES], "[]", 2) == 0;
	return guid && parse_u64(guid, &port->guid) &&
	       (port->observed || port->stale.count || !values[SEEN] || *values[SEEN] == 'n') &&
	       (!names[STATUS] || (status && view_status_from_name(status, &port->status))) &&
	       (!names[DECIDED] || take_table(values[DECIDED], &port->decided));
}

static int read_text(struct port_record *record, enum port_event event, const char *text,
		     size_t length)
{
	char *values[MEMBER_COUNT] = { NULL };

	record->event = event;
	buf_reset(&record->storage);
	buf_add(&record->storage, text, length);
	if (record->storage.failed)
		return -ENOMEM;
	find_members(record->storage.data, member_names[event], values);
	return take_members(record, values) ? 0 : -EINVAL;
}

enum port_event port_event_of(const struct log_line *line)
{
	static const char *const types[] = {
		[PORT_EVENT_DECISION] = "decision",
		[PORT_EVENT_OUTCOME] = "outcome",
		[PORT_EVENT_DRIFT] = "drift",
		[PORT_EVENT_LEFT] = "port_left",
		[PORT_EVENT_SNAPSHOT] = "snapshot_ports",
	};

	for (enum port_event event = PORT_EVENT_DECISION; event < ARRAY_SIZE(types); event++)
		if (log_line_is(line, types[event]))
			return event;
	return PORT_EVENT_NONE;
}

int port_record_read(struct port_record *record, const struct log_line *line)
{
	return read_text(record, port_event_of(line), line->text + line->prefix_length,
			 line->length - line->prefix_length);
}

int port_record_next(struct port_record *record, const struct log_line *line, size_t *offset)
{
	const char *end = line->text + line->length, *next;
	const char *start = memmem(line->text + *offset, line->length - *offset, PORT_START,
				   strlen(PORT_START));
	int err;

	if (!start)
		return 0;
	next = memmem(start + 1, (size_t)(end - start - 1), PORT_START, strlen(PORT_START));
	*offset = (size_t)((next ? next : end) - line->text);
	err = read_text(record, PORT_EVENT_SNAPSHOT, start, *offset - (size_t)(start - line->text));
	return err ? err : 1;
}

void port_record_free(struct port_record *record)
{
	buf_free(&record->storage);
}
