/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What a record says of one port. Nine records in ten are about a port, and a JSON tree for each
 * would take several times as long as checking the log. So these members are picked out of the
 * line, as its prefix is. They hold names and numbers only, which the writer never has to escape.
 */
#ifndef IBTENANT_AUDIT_REPLAY_PORT_RECORD_H
#define IBTENANT_AUDIT_REPLAY_PORT_RECORD_H

#include "lib/log/line.h"
#include "policy/view.h"

enum port_event {
	PORT_EVENT_NONE,
	PORT_EVENT_DECISION,
	PORT_EVENT_OUTCOME,
	PORT_EVENT_DRIFT,
	PORT_EVENT_LEFT,
	PORT_EVENT_SNAPSHOT,
};

/* Start from { 0 }. The pointers are valid until the next reading. */
struct port_record {
	enum port_event event;
	/* As far as the record tells it. For a decision, `seen` is the table before. */
	struct view_port port;
	const char *host; /* NULL if the policy has no name for it */
	const char *name;
	const char *cause; /* of a decision */
	bool held;         /* a decision whose keys follow from no rule of the policy */
	struct buf storage;
};

enum port_event port_event_of(const struct log_line *line);
/* For a line that is about one port. Returns 0, -EINVAL or -ENOMEM. */
int port_record_read(struct port_record *record, const struct log_line *line);
/*
 * The next port of a "snapshot_ports" line, from `*offset`, which starts at 0. Returns 1, 0 at the
 * end, -EINVAL or -ENOMEM.
 */
int port_record_next(struct port_record *record, const struct log_line *line, size_t *offset);
void port_record_free(struct port_record *record);

#endif
