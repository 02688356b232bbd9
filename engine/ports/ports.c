/* SPDX-License-Identifier: BSD-2-Clause */
/* The list of ports on the fabric. */
#include "engine/ports/ports.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "engine/ports/absent.h"
#include "engine/ports/lingering.h"

static uint16_t room_for(const struct fabric_port *seen)
{
	return seen->pkey_capacity ? seen->pkey_capacity : 1;
}

void port_keep_nothing(struct tracked_port *port)
{
	keyset_assign(&port->kept, (struct pkeys){ 0 });
	keyset_settle(&port->kept, 0);
}

static struct tracked_port *new_port(const struct fabric_port *seen)
{
	const struct fabric_port *edge = fabric_edge_port(seen);
	uint16_t room = room_for(seen);
	struct tracked_port *port = calloc(1, sizeof(*port));

	if (!port)
		return NULL;
	port->guid = seen->guid;
	port->switch_guid = edge ? edge->node->guid : 0;
	port->switch_port = edge ? edge->number : 0;
	keyset_init(&port->decided, room);
	keyset_init(&port->authorised, room);
	keyset_init(&port->exposed, room);
	keyset_init(&port->listed, room);
	keyset_init(&port->kept, room);
	keyset_init(&port->seen, room);
	port_keep_nothing(port);
	port->arrived = true;
	return port;
}

static bool is_same_link(const struct tracked_port *port, const struct fabric_port *seen)
{
	const struct fabric_port *edge = fabric_edge_port(seen);

	return port->guid == seen->guid && port->decided.limit == room_for(seen) &&
	       port->switch_guid == (edge ? edge->node->guid : 0) &&
	       port->switch_port == (edge ? edge->number : 0);
}

static void free_port(struct tracked_port *port)
{
	keyset_free(&port->decided);
	keyset_free(&port->authorised);
	keyset_free(&port->exposed);
	keyset_free(&port->listed);
	keyset_free(&port->kept);
	keyset_free(&port->seen);
	policy_unref(port->exposed_under);
	free(port);
}

static void see_off(struct plugin *plugin, struct tracked_port *port,
		    const struct decisions *decisions)
{
	if (port->decision) {
		const struct partition *tenant = port_decision(plugin, port).tenant;
		const char *name = tenant ? tenant->name : NULL;

		record_port_left(plugin->log, decisions->policy, port->guid, name);
		absent_note_departure(plugin, port->guid, name);
	}
	lingering_note_lost_port(plugin, port);
	free_port(port);
}

/* Fills `next` with the ports that stay and new ones for the rest. Returns false if memory ran out.
 */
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
		if (at < old->count && is_same_link(old->items[at], seen))
			port = old->items[at];
		else
			port = new_port(seen);
		if (!port)
			return false;
		next->items[next->count++] = port;
	}
	return true;
}

/* Frees each port of `from` that `kept` lacks, and with `decisions` records that it left. */
static void drop_others(struct plugin *plugin, const struct port_list *from,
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
			see_off(plugin, port, decisions);
		else
			free_port(port);
	}
}

int ports_track(struct plugin *plugin, const struct decisions *decisions)
{
	struct port_list *ports = &plugin->ports;
	struct port_list next = { .items = calloc(2 * decisions->fabric->endport_count + 1,
						  sizeof(struct tracked_port *)) };

	if (!next.items || !match_ports(ports, decisions, &next)) {
		drop_others(plugin, &next, ports, NULL);
		free(next.items);
		return -ENOMEM;
	}
	drop_others(plugin, ports, &next, decisions);
	free(ports->items);
	ports->items = next.items;
	ports->count = next.count;
	ports->touched = next.items + next.count;
	ports->touched_count = 0;
	return 0;
}

void ports_forget(struct port_list *ports)
{
	for (size_t i = 0; i < ports->count; i++)
		free_port(ports->items[i]);
	free(ports->items);
	*ports = (struct port_list){ 0 };
}

static int compare_guid_to_port(const void *guid, const void *port)
{
	return COMPARE(*(const uint64_t *)guid, (*(struct tracked_port *const *)port)->guid);
}

size_t ports_position(const struct port_list *ports, uint64_t guid)
{
	return lower_bound(&guid, ports->items, ports->count, sizeof(struct tracked_port *),
			   compare_guid_to_port);
}

struct tracked_port *ports_lookup(const struct port_list *ports, uint64_t guid)
{
	size_t at = ports_position(ports, guid);

	return at < ports->count && ports->items[at]->guid == guid ? ports->items[at] : NULL;
}

struct decision port_decision(const struct plugin *plugin, const struct tracked_port *port)
{
	struct decision decision = *port->decision;
	const struct partition *first;

	if (pkeys_equivalent(decision.pkeys, keyset_pkeys(&port->decided)))
		return decision;
	decision.pkeys = keyset_pkeys(&port->decided);
	decision.rules = NULL;
	first = policy_find_pkey(plugin->policy, pkey_base(port->decided.keys[0]));
	decision.tenant = first && first->kind == PARTITION_TENANT ? first : NULL;
	return decision;
}

struct holding *ports_holdings(const struct port_list *ports)
{
	struct holding *holdings = calloc(ports->count + 1, sizeof(*holdings));

	for (size_t i = 0; holdings && i < ports->count; i++)
		holdings[i] = (struct holding){ ports->items[i]->guid,
						keyset_pkeys(&ports->items[i]->authorised) };
	return holdings;
}

static bool copy_keys(struct arena *arena, const struct keyset *set, struct pkeys *copy)
{
	uint16_t *keys = arena_array(arena, set->count, sizeof(*keys));

	if (keys)
		memcpy(keys, set->keys, set->count * sizeof(*keys));
	*copy = (struct pkeys){ keys, set->count };
	return keys;
}

static bool add_what_we_know(const struct plugin *plugin, const struct tracked_port *port,
			     struct view *view, struct view_port *out)
{
	const struct partition *tenant = port_decision(plugin, port).tenant;

	out->tenant = tenant ? arena_strdup(view->arena, tenant->name) : NULL;
	out->observed = port->seen.count > 0;
	out->confirmed = port->confirmed;
	return (!tenant || out->tenant) && copy_keys(view->arena, &port->decided, &out->decided) &&
	       copy_keys(view->arena, &port->seen, &out->seen) &&
	       (!port->silent || copy_keys(view->arena, &port->seen, &out->stale));
}

struct view *ports_view(const struct plugin *plugin)
{
	const struct port_list *ports = &plugin->ports;
	struct view *view;
	size_t at = 0;

	view = plugin->master ? view_from_decisions(plugin->decisions) :
				view_new(plugin->policy, 0);
	if (!view)
		return NULL;
	view->generation = plugin->state.generation;
	view->sm_guid = cl_ntoh64(plugin->osm->subn.sm_port_guid);
	for (size_t i = 0; i < view->port_count && at < ports->count; i++) {
		const struct tracked_port *port = ports->items[at];

		if (view->ports[i].guid != port->guid)
			continue;
		at++;
		if (port->decision && !add_what_we_know(plugin, port, view, &view->ports[i])) {
			view_free(view);
			return NULL;
		}
	}
	return view;
}
