/* SPDX-License-Identifier: BSD-2-Clause */
/* Remembers the cabling from one sweep to the next. */
#include "engine/faults/cables.h"

static int compare_ends(const void *left, const void *right)
{
	const struct cable_end *a = left, *b = right;

	return a->node_guid != b->node_guid ? COMPARE(a->node_guid, b->node_guid) :
					      COMPARE(a->number, b->number);
}

static struct cable_end end_at(const struct fabric_port *port)
{
	return (struct cable_end){ .node_guid = port->node->guid, .number = port->number };
}

static bool is_first_end(const struct fabric_port *port)
{
	struct cable_end here = end_at(port), there = end_at(port->peer);

	return port->node->type == NODE_SWITCH &&
	       (port->peer->node->type != NODE_SWITCH || compare_ends(&here, &there) < 0);
}

struct cable *cables_find(const struct cables *cables, uint64_t switch_guid, uint8_t number)
{
	struct cable_end key = { .node_guid = switch_guid, .number = number };

	return array_find(cables, &key, compare_ends);
}

struct cable *cable_on(const struct cables *cables, const struct fabric_port *port)
{
	if (!port || !port->peer)
		return NULL;
	if (!is_first_end(port))
		port = port->peer;
	return cables_find(cables, port->node->guid, port->number);
}

const struct fabric_port *cable_port(const struct fabric *fabric, const struct cable_end *end)
{
	const struct fabric_node *node = fabric_find_node(fabric, end->node_guid);

	return node && end->number <= node->port_count ? &node->ports[end->number] : NULL;
}

bool host_is_up(const struct fabric *fabric, const struct host *host)
{
	for (size_t i = 0; i < host->port_count; i++)
		if (fabric_find_endport(fabric, host->ports[i]->guid))
			return true;
	return false;
}

static void note_retraining(struct cable *cable)
{
	for (size_t i = 0; i < ARRAY_SIZE(cable->ends); i++) {
		cable->ends[i].retrained = true;
		cable->ends[i].asked = false;
		cable->ends[i].misses = 0;
	}
}

/* Keeps a cable that the fabric lacks, unless it has been laid anew. */
static void keep_lost(struct cables *next, struct cable cable, const struct decisions *decisions)
{
	const struct fabric_port *near = cable_port(decisions->fabric, &cable.ends[0]);
	const struct fabric_port *far = cable_port(decisions->fabric, &cable.ends[1]);
	const struct inventory_port *named = policy_find_port(decisions->policy, cable.endport);
	bool far_runs = cable.endport ?
				named && named->host && host_is_up(decisions->fabric, named->host) :
				far != NULL;

	if (cable.retiring || (near && near->peer) || (far && far->peer))
		return;
	cable.was_up = cable.up;
	cable.up = false;
	note_retraining(&cable);
	/* A link that goes down with its host or switch is not flapping. */
	if (!near || !far_runs)
		cable.ends[0].read = cable.ends[1].read = false;
	array_add(next, cable);
}

/* `old` is what was known of the switch port, or NULL. */
static void add_found(struct cables *next, const struct fabric_port *port, const struct cable *old,
		      struct engine *engine)
{
	const struct fabric_port *peer = port->peer;
	struct cable cable = { .ends = { end_at(port), end_at(peer) },
			       .endport = peer->node->type == NODE_SWITCH ? 0 : peer->guid };

	if (old && !compare_ends(&old->ends[1], &cable.ends[1]) && old->endport == cable.endport)
		cable = *old;
	cable.was_up = cable.up;
	cable.up = true;
	if (!engine->backend->describe_cable ||
	    !engine->backend->describe_cable(engine, port->node->guid, port->number, cable.modes))
		memset(cable.modes, 0, sizeof(cable.modes));
	if (cable.modes[0].is_new)
		note_retraining(&cable);
	if (link_mbps(cable_rate(&cable)) > link_mbps(cable.best))
		cable.best = cable_rate(&cable);
	if (link_mbps(cable.best) > cable.accepted_mbps)
		cable.accepted_mbps = 0;
	array_add(next, cable);
}

bool cables_follow(struct cables *cables, struct engine *engine)
{
	const struct fabric *fabric = engine->decisions->fabric;
	struct cables next = { 0 };
	size_t at = 0;

	(void)array_reserve(&next, cables->count);
	for (size_t i = 0; i < fabric->node_count; i++) {
		for (unsigned int number = 1; number <= fabric->nodes[i]->port_count; number++) {
			const struct fabric_port *port = &fabric->nodes[i]->ports[number];
			struct cable_end end = end_at(port);
			bool known;

			if (!port->peer || !is_first_end(port))
				continue;
			while (at < cables->count && compare_ends(&cables->items[at], &end) < 0)
				keep_lost(&next, cables->items[at++], engine->decisions);
			known = at < cables->count && !compare_ends(&cables->items[at], &end);
			add_found(&next, port, known ? &cables->items[at++] : NULL, engine);
		}
	}
	while (at < cables->count)
		keep_lost(&next, cables->items[at++], engine->decisions);
	if (next.failed) {
		array_free(&next);
		return false;
	}
	array_free(cables);
	*cables = next;
	return true;
}

void cables_retire(struct cables *cables, const struct policy *before, const struct policy *after)
{
	bool same = before->switch_count == after->switch_count;

	for (size_t i = 0; same && i < after->switch_count; i++)
		same = before->switches[i].guid == after->switches[i].guid;
	if (same)
		return;
	array_for_each(cable, cables) {
		for (size_t i = 0; i < (cable->endport ? 1U : 2U); i++) {
			bool was = policy_find_switch(before, cable->ends[i].node_guid);
			bool is = policy_find_switch(after, cable->ends[i].node_guid);

			if (was != is)
				cable->retiring = was;
		}
	}
	array_keep_if(cable, cables, cable->up || !cable->retiring);
}
