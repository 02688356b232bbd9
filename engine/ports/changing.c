/* SPDX-License-Identifier: BSD-2-Clause */
/* The stored list of ports in mid-change. */
#include "engine/ports/changing.h"

#include "engine/ports/lingering.h"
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

static void add_changing(struct port_notes *notes, uint64_t guid)
{
	if (!array_find(&notes->changing, &guid, compare_guids))
		array_insert(&notes->changing,
			     array_position(&notes->changing, &guid, compare_guids), guid);
}

bool changing_add_old_keys(const struct engine *engine, struct port_notes *notes)
{
	for (size_t i = 0; engine_is_master(engine) && i < engine->ports.touched_count; i++) {
		const struct tracked_port *port = engine->ports.touched[i];

		if (!port->confirmed && !port->withheld && (port->stuck || port->recorded))
			lingering_foresee(engine, port, notes);
	}
	return !notes->lingering.failed;
}

bool changing_add_unconfirmed(const struct engine *engine, struct port_notes *notes)
{
	for (size_t i = 0; i < engine->ports.touched_count; i++) {
		const struct tracked_port *port = engine->ports.touched[i];

		/* In its first round, a port is still as the last master left it. */
		if (port->confirmed || port->withheld || !(port->recorded || port->problem))
			continue;
		add_changing(notes, port->guid);
	}
	return !notes->changing.failed && changing_add_old_keys(engine, notes);
}

bool changing_add_emptied(const struct engine *engine, struct port_notes *notes)
{
	array_for_each(hold, &engine->state.notes.holds) {
		const struct tracked_port *port = ports_lookup(&engine->ports, hold->guid);

		if (port && !hold->found_keyless &&
		    pkeys_are_only_default(keyset_pkeys(&port->kept)))
			add_changing(notes, hold->guid);
	}
	return !notes->changing.failed;
}
