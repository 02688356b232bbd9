/* SPDX-License-Identifier: BSD-2-Clause */
/* The stored list of ports in mid-change. */
#include "engine/ports/changing.h"

#include <stdlib.h>
#include <string.h>

static void store_changing(struct plugin *plugin, struct buf *next)
{
	struct buf *stored = &plugin->state.notes.changing;

	if (next->length != stored->length ||
	    (next->length && memcmp(next->data, stored->data, next->length) != 0))
		plugin->state_unsaved = true;
	buf_free(stored);
	*stored = *next;
}

void changing_note(struct plugin *plugin, struct job *const *jobs, size_t count)
{
	struct buf changing = { 0 };

	for (size_t i = 0; i < count; i++) {
		const struct job *job = jobs[i];

		if (job->link.active && (job->stuck || !job_holds_all(job, job->target)))
			buf_add(&changing, &job->port->guid, sizeof(job->port->guid));
	}
	store_changing(plugin, &changing);
}

void changing_drop_confirmed(struct plugin *plugin)
{
	const struct buf *stored = &plugin->state.notes.changing;
	struct buf changing = { 0 };

	for (size_t i = 0; i < BUF_COUNT(stored, uint64_t); i++) {
		const struct tracked_port *port =
			ports_lookup(&plugin->ports, BUF_ITEMS(stored, uint64_t)[i]);

		if (port && !port->confirmed)
			buf_add(&changing, &port->guid, sizeof(port->guid));
	}
	store_changing(plugin, &changing);
}

bool changing_includes(const struct plugin *plugin, uint64_t guid)
{
	const struct buf *stored = &plugin->state.notes.changing;

	return stored->length && bsearch(&guid, stored->data, BUF_COUNT(stored, uint64_t),
					 sizeof(guid), port_notes_compare);
}
