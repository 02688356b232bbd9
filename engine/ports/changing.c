/* SPDX-License-Identifier: BSD-2-Clause */
/* The stored list of ports in mid-change. */
#include "engine/ports/changing.h"

#include "engine/ports/link.h"
#include "engine/ports/ports.h"

void changing_note(struct engine *engine, struct job *const *jobs, size_t count)
{
	struct guids *changing = &engine->state.notes.changing;

	array_reset(changing);
	for (size_t i = 0; i < count; i++) {
		const struct job *job = jobs[i];

		if (job->link.active && (job->stuck || !link_is_as_wanted(&job->link) ||
					 !job_has_all(job, job->target)))
			array_add(changing, job->port->guid);
	}
}

static bool is_unconfirmed(const struct engine *engine, uint64_t guid)
{
	const struct tracked_port *port = ports_lookup(&engine->ports, guid);

	return port && !port->confirmed;
}

void changing_drop_confirmed(struct engine *engine)
{
	array_keep_if(guid, &engine->state.notes.changing, is_unconfirmed(engine, *guid));
}

bool changing_includes(const struct engine *engine, uint64_t guid)
{
	return array_find(&engine->state.notes.changing, &guid, compare_guids);
}
