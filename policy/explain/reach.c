/* SPDX-License-Identifier: BSD-2-Clause */
/* Whether two sets of ports reach each other, found by key and not by pair. */
#include <stdlib.h>

#include "lib/base/text.h"
#include "policy/explain.h"

enum layer {
	LAYER_DECIDED,
	LAYER_SEEN,
	LAYER_EFFECTIVE, /* seen where known, else decided */
	LAYER_COUNT,
};

/* The ports of one side that hold one key. The witness is a full member if there is one. */
struct holders {
	const struct view_port *witness;
	uint32_t full;
	uint32_t limited;
};

struct side {
	const struct port_set *set;
	size_t absent;
	size_t unobserved;
	size_t quarantined;
	struct holders keys[PKEY_COUNT][LAYER_COUNT];
};

static void tally(struct side *side, enum layer layer, const struct view_port *port,
		  struct pkeys table)
{
	for (size_t i = 0; i < table.count; i++) {
		struct holders *holders = &side->keys[pkey_base(table.keys[i])][layer];
		bool full = pkey_is_full(table.keys[i]);

		if (!holders->witness || (full && !holders->full))
			holders->witness = port;
		++*(full ? &holders->full : &holders->limited);
	}
}

static void tally_port(struct side *side, const struct view_port *port, bool by_devices)
{
	side->quarantined += port_is_quarantined(port->status);
	tally(side, LAYER_DECIDED, port, port->decided);
	if (by_devices && !port->present) {
		side->absent++;
	} else if (port->observed) {
		tally(side, LAYER_SEEN, port, port->seen);
		tally(side, LAYER_EFFECTIVE, port, port->seen);
	} else {
		side->unobserved++;
		tally(side, LAYER_EFFECTIVE, port, port->decided);
	}
}

static struct side *side_new(const struct view *view, const struct port_set *set, bool by_devices)
{
	struct side *side = calloc(1, sizeof(*side));

	if (!side)
		return NULL;
	side->set = set;
	for (size_t i = 0; i < set->count; i++) {
		const struct view_port *port = view_find(view, set->guids[i]);

		if (port)
			tally_port(side, port, by_devices);
		else
			side->absent++;
	}
	return side;
}

static bool joins(const struct side *from, const struct side *to, uint16_t pkey, enum layer layer)
{
	const struct holders *a = &from->keys[pkey][layer];
	const struct holders *b = &to->keys[pkey][layer];

	return a->witness && b->witness && (a->full || b->full);
}

static bool any_key_joins(const struct side *from, const struct side *to, enum layer layer)
{
	for (uint16_t pkey = 1; pkey < PKEY_COUNT; pkey++)
		if (joins(from, to, pkey, layer))
			return true;
	return false;
}

/* Yes needs only a witness; no needs every port to have been read. */
static json_t *seen_verdict(const struct side *from, const struct side *to, bool joined)
{
	return joined || (!from->unobserved && !to->unobserved) ? json_boolean(joined) :
								  json_null();
}

static json_t *holders_to_json(const struct explainer *explainer, const struct holders *holders,
			       uint16_t pkey)
{
	const struct view_port *port = holders->witness;

	return json_pack(
		"{so so so so sI sI}", "port",
		explain_port_name(explainer->view->policy, port->guid), "guid",
		json_guid(port->guid), "membership", json_text(holders->full ? "full" : "limited"),
		"rule", explain_rule(explainer, port, holders->full ? pkey | PKEY_FULL : pkey),
		"full", (json_int_t)holders->full, "limited", (json_int_t)holders->limited);
}

static json_t *side_of_key(const struct explainer *explainer, const struct side *side,
			   uint16_t pkey, enum layer layer)
{
	const struct holders *holders = &side->keys[pkey][layer];

	if (!holders->witness)
		holders = &side->keys[pkey][LAYER_DECIDED];
	return holders->witness ? holders_to_json(explainer, holders, pkey) : json_null();
}

static json_t *key_to_json(const struct explainer *explainer, const struct side *from,
			   const struct side *to, uint16_t pkey)
{
	bool reach = joins(from, to, pkey, LAYER_EFFECTIVE);
	bool decided = joins(from, to, pkey, LAYER_DECIDED);
	enum layer shown = decided && !reach ? LAYER_DECIDED : LAYER_EFFECTIVE;
	json_t *key = explain_key(explainer->view->policy, pkey);

	key = json_with(key, "reach", json_boolean(reach));
	key = json_with(key, "decided", json_boolean(decided));
	key = json_with(key, "seen", seen_verdict(from, to, joins(from, to, pkey, LAYER_SEEN)));
	key = json_with(key, "from", side_of_key(explainer, from, pkey, shown));
	return json_with(key, "to", side_of_key(explainer, to, pkey, shown));
}

static bool holds(const struct side *side, uint16_t pkey)
{
	return side->keys[pkey][LAYER_DECIDED].witness || side->keys[pkey][LAYER_EFFECTIVE].witness;
}

static json_t *keys_to_json(const struct explainer *explainer, const struct side *from,
			    const struct side *to)
{
	json_t *keys = json_array();

	for (uint16_t pkey = 1; keys && pkey < PKEY_COUNT; pkey++)
		if (holds(from, pkey) || holds(to, pkey))
			keys = json_append(keys, key_to_json(explainer, from, to, pkey));
	return keys;
}

static json_t *side_to_json(const struct side *side)
{

	return json_pack("{so sI sI sI sI}", "name", json_text(side->set->name), "ports",
			 (json_int_t)side->set->count, "absent", (json_int_t)side->absent,
			 "unobserved", (json_int_t)side->unobserved, "quarantined",
			 (json_int_t)side->quarantined);
}

static json_t *answer_to_json(const struct explainer *explainer, const struct side *from,
			      const struct side *to)
{

	return json_pack("{sb sb so so so so}", "reach", any_key_joins(from, to, LAYER_EFFECTIVE),
			 "decided", any_key_joins(from, to, LAYER_DECIDED), "seen",
			 seen_verdict(from, to, any_key_joins(from, to, LAYER_SEEN)), "from",
			 side_to_json(from), "to", side_to_json(to), "keys",
			 keys_to_json(explainer, from, to));
}

json_t *explain_reach(const struct explainer *explainer, const struct port_set *from,
		      const struct port_set *to, bool by_devices)
{
	struct side *a = side_new(explainer->view, from, by_devices);
	struct side *b = side_new(explainer->view, to, by_devices);
	json_t *answer = a && b ? answer_to_json(explainer, a, b) : NULL;

	free(a);
	free(b);
	return answer;
}
