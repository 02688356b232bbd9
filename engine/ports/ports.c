/* SPDX-License-Identifier: BSD-2-Clause */
/* The list of ports on the fabric. */
#include "engine/ports/ports.h"

#include <stdlib.h>
#include <string.h>

static uint16_t room_for(const struct fabric_port *seen)
{
	return seen->pkey_capacity ? seen->pkey_capacity : 1;
}

void port_keep_nothing(struct tracked_port *port)
{
	keyset_assign(&port->kept, (struct pkeys){ 0 });
	keyset_settle(&port->kept, 0);
}

struct tracked_port *port_new(const struct fabric_port *seen)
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
	keyset_init(&port->published, room);
	keyset_init(&port->kept, room);
	keyset_init(&port->last_read, room);
	port_keep_nothing(port);
	port->arrived = true;
	return port;
}

bool port_is_same_link(const struct tracked_port *port, const struct fabric_port *seen)
{
	const struct fabric_port *edge = fabric_edge_port(seen);

	return port->guid == seen->guid && port->decided.limit == room_for(seen) &&
	       port->switch_guid == (edge ? edge->node->guid : 0) &&
	       port->switch_port == (edge ? edge->number : 0);
}

void port_free(struct tracked_port *port)
{
	keyset_free(&port->decided);
	keyset_free(&port->authorised);
	keyset_free(&port->exposed);
	keyset_free(&port->published);
	keyset_free(&port->kept);
	keyset_free(&port->last_read);
	policy_unref(port->exposed_under);
	free(port);
}

void ports_forget(struct port_list *ports)
{
	for (size_t i = 0; i < ports->count; i++)
		port_free(ports->items[i]);
	free(ports->items);
	*ports = (struct port_list){ .revision = ports->revision + 1 };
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

struct decision port_decision(const struct engine *engine, const struct tracked_port *port)
{
	struct decision decision = *port->decision;
	const struct partition *first;

	if (pkeys_equivalent(decision.pkeys, keyset_pkeys(&port->decided)))
		return decision;
	decision.pkeys = keyset_pkeys(&port->decided);
	decision.rules = NULL;
	first = policy_find_pkey(engine->policy, pkey_base(port->decided.keys[0]));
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

static bool add_what_we_know(const struct engine *engine, const struct tracked_port *port,
			     struct view *view, struct view_port *out)
{
	const struct partition *tenant = port_decision(engine, port).tenant;

	out->tenant = tenant ? arena_strdup(view->arena, tenant->name) : NULL;
	out->observed = port->last_read.count > 0;
	out->confirmed = port->confirmed;
	return (!tenant || out->tenant) && copy_keys(view->arena, &port->decided, &out->decided) &&
	       copy_keys(view->arena, &port->last_read, &out->seen) &&
	       (!port->silent || copy_keys(view->arena, &port->last_read, &out->stale));
}

struct view *ports_view(const struct engine *engine)
{
	const struct port_list *ports = &engine->ports;
	struct view *view;
	size_t at = 0;

	view = engine_is_master(engine) ? view_from_decisions(engine->decisions) :
					  view_new(engine->policy, 0);
	if (!view)
		return NULL;
	view->generation = engine->state.generation;
	view->sm_guid = engine_settings(engine).sm_guid;
	for (size_t i = 0; i < view->port_count && at < ports->count; i++) {
		const struct tracked_port *port = ports->items[at];

		if (view->ports[i].guid != port->guid)
			continue;
		at++;
		if (port->decision && !add_what_we_know(engine, port, view, &view->ports[i])) {
			view_free(view);
			return NULL;
		}
	}
	return view;
}

void keys_revoke(struct keyset *keys, struct pkeys target)
{
	struct pkeys before = keyset_pkeys(keys);

	/* In place: the set never grows past the key being read. */
	keys->count = 0;
	for (size_t i = 0; i < before.count; i++) {
		uint16_t pkey = before.keys[i];

		if (pkeys_cover(target, pkey))
			keyset_add(keys, pkey);
		else if (pkeys_cover(target, pkey_base(pkey)))
			keyset_add(keys, pkey_base(pkey));
	}
	keyset_settle(keys, target.keys[0]);
}

bool pkeys_are_only_default(struct pkeys table)
{
	static const uint16_t limited_default = PKEY_DEFAULT;

	return pkeys_equivalent(table, (struct pkeys){ &limited_default, 1 });
}

bool pkey_has_same_owner(const struct policy *then, const struct policy *now, uint16_t pkey)
{
	const struct partition *old = then ? policy_find_pkey(then, pkey_base(pkey)) : NULL;
	const struct partition *current = policy_find_pkey(now, pkey_base(pkey));

	return old && current && strcmp(old->name, current->name) == 0;
}

void switch_port_name(const struct policy *policy, uint64_t switch_guid, uint8_t number,
		      struct buf *out)
{
	struct fabric_node node = { .guid = switch_guid, .type = NODE_SWITCH };

	cabling_name(policy, &(struct fabric_port){ .node = &node, .number = number }, out);
}
