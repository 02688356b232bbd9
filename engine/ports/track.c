/* SPDX-License-Identifier: BSD-2-Clause */
/* Ports that arrive and leave. */
#include "engine/ports/track.h"

#include <errno.h>
#include <stdlib.h>

#include "engine/ports/absent.h"
#include "engine/ports/lingering.h"
#include "engine/ports/ports.h"

static void see_off(struct engine *engine, struct tracked_port *port,
		    const struct decisions *decisions)
{
	if (port->decision) {
		const struct partition *tenant = port_decision(engine, port).tenant;
		const char *name = tenant ? tenant->name : NULL;

		record_port_left(engine->log, decisions->policy, port->guid, name);
		absent_note_departure(engine, port->guid, name);
	}
	lingering_note_lost_port(engine, port);
	port_free(port);
}

/* Fills `next` with the ports that stay, and new ones for the rest. False when out of memory. */
static bool match_ports(const struct port_list *old, const struct decisions *decisions,
			struct port_list *next)
{
	size_t at = 0;

	for (size_t i = 0; i < decisions->count; i++) {
		const struct fabric_port *seen = decisions->ports[i].seen;
		struct tracked_port *port;

		if (!seen)
			continue;
		while (at < old->count && old->items[at]->guid < seen->guid)
			at++;
		if (at < old->count && port_is_same_link(old->items[at], seen))
			port = old->items[at];
		else
			port = port_new(seen);
		if (!port)
			return false;
		next->items[next->count++] = port;
	}
	return true;
}

/* Frees each port of `from` that `kept` lacks, and with `decisions` records that it left. */
static void drop_others(struct engine *engine, const struct port_list *from,
			const struct port_list *kept, const struct decisions *decisions)
{
	size_t at = 0;

	for (size_t i = 0; i < from->count; i++) {
		struct tracked_port *port = from->items[i];

		while (at < kept->count && kept->items[at]->guid < port->guid)
			at++;
		if (at < kept->count && kept->items[at] == port)
			continue;
		if (decisions)
			see_off(engine, port, decisions);
		else
			port_free(port);
	}
}

int ports_track(struct engine *engine, const struct decisions *decisions)
{
	struct port_list *ports = &engine->ports;
	struct port_list next = { .items = calloc(2 * decisions->fabric->endport_count + 1,
						  sizeof(struct tracked_port *)) };

	if (!next.items || !match_ports(ports, decisions, &next)) {
		drop_others(engine, &next, ports, NULL);
		free(next.items);
		return -ENOMEM;
	}
	drop_others(engine, ports, &next, decisions);
	free(ports->items);
	ports->items = next.items;
	ports->count = next.count;
	ports->touched = next.items + next.count;
	ports->touched_count = 0;
	return 0;
}
