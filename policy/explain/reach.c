/* SPDX-License-Identifier: BSD-2-Clause */
/* Whether two sets of ports reach each other, found by key and not by pair. */
#include "lib/base/text.h"
#include "policy/explain.h"
#include "policy/holders.h"

enum layer {
	LAYER_DECIDED,
	LAYER_SEEN,
	LAYER_EFFECTIVE, /* seen where known, else decided */
	LAYER_COUNT,
};

struct side {
	const struct port_set *set;
	size_t absent;
	size_t unobserved;
	size_t quarantined;
	struct key_index layers[LAYER_COUNT]; /* of struct view_port */
};

static void tally_port(struct side *side, const struct view_port *port, bool by_devices)
{
	side->quarantined += port_is_quarantined(port->status);
	key_index_add_table(&side->layers[LAYER_DECIDED], port->decided, port, port);
	if (by_devices && !port->present) {
		side->absent++;
	} else if (port->observed) {
		key_index_add_table(&side->layers[LAYER_SEEN], port->seen, port, port);
		key_index_add_table(&side->layers[LAYER_EFFECTIVE], port->seen, port, port);
	} else {
		side->unobserved++;
		key_index_add_table(&side->layers[LAYER_EFFECTIVE], port->decided, port, port);
	}
}

/* False when out of memory. */
static bool tally_side(struct side *side, const struct view *view, bool by_devices)
{
	for (size_t i = 0; i < side->set->count; i++) {
		const struct view_port *port = view_find(view, side->set->guids[i]);

		if (port)
			tally_port(side, port, by_devices);
		else
			side->absent++;
	}
	for (enum layer layer = 0; layer < LAYER_COUNT; layer++)
		if (side->layers[layer].failed)
			return false;
	return true;
}

static bool joins(const struct side *from, const struct side *to, uint16_t pkey, enum layer layer)
{
	const struct key_holders *a = key_index_find(&from->layers[layer], pkey);
	const struct key_holders *b = key_index_find(&to->layers[layer], pkey);

	return a->ports && b->ports && (a->full_entries || b->full_entries);
}

static bool any_key_joins(const struct side *from, const struct side *to, enum layer layer)
{
	array_for_each(key, &from->layers[layer].keys)
		if (joins(from, to, key->pkey, layer))
			return true;
	return false;
}

/* Yes needs only a witness; no needs every port to have been read. */
static json_t *seen_verdict(const struct side *from, const struct side *to, bool joined)
{
	return joined || (!from->unobserved && !to->unobserved) ? json_boolean(joined) :
								  json_null();
}

static json_t *holders_to_json(const struct explainer *explainer, const struct key_holders *holders,
			       uint16_t pkey)
{
	const struct view_port *port = key_holders_example(holders)->port;

	return json_pack(
		"{so so so so sI sI}", "port",
		explain_port_name(explainer->view->policy, port->guid), "guid",
		json_guid(port->guid), "membership",
		json_text(holders->full_entries ? "full" : "limited"), "rule",
		explain_rule(explainer, port, holders->full_entries ? pkey | PKEY_FULL : pkey),
		"full", (json_int_t)holders->full_entries, "limited",
		(json_int_t)holders->limited_entries);
}

static json_t *side_of_key(const struct explainer *explainer, const struct side *side,
			   uint16_t pkey, enum layer layer)
{
	const struct key_holders *holders = key_index_find(&side->layers[layer], pkey);

	if (!holders->ports)
		holders = key_index_find(&side->layers[LAYER_DECIDED], pkey);
	return holders->ports ? holders_to_json(explainer, holders, pkey) : json_null();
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
	return key_index_find(&side->layers[LAYER_DECIDED], pkey)->ports ||
	       key_index_find(&side->layers[LAYER_EFFECTIVE], pkey)->ports;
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

static json_t *absent_port_to_json(const struct view *view, uint64_t guid)
{
	const struct inventory_port *known = policy_find_port(view->policy, guid);
	const struct inventory_switch *at = known ? known->at : NULL;
	const struct view_port *own_port = at ? view_find(view, at->guid) : NULL;

	return json_pack("{so so}", "name", explain_port_name(view->policy, guid), "missing_switch",
			 json_text(at && !(own_port && own_port->present) ? at->name : NULL));
}

static json_t *absent_ports(const struct view *view, const struct side *side)
{
	json_t *ports = json_array();

	for (size_t i = 0; side->absent && i < side->set->count; i++) {
		const struct view_port *port = view_find(view, side->set->guids[i]);

		if (!port || !port->present)
			ports = json_append(ports, absent_port_to_json(view, side->set->guids[i]));
	}
	return ports;
}

static json_t *held_ports(const struct view *view, const struct side *side)
{
	json_t *ports = json_array();

	for (size_t i = 0; i < side->set->count; i++) {
		const struct view_port *port = view_find(view, side->set->guids[i]);

		if (port && port->hold)
			ports = json_append(ports,
					    json_pack("{so ss}", "name",
						      explain_port_name(view->policy, port->guid),
						      "hold", hold_kind_name(port->hold)));
	}
	return ports;
}

static json_t *side_to_json(const struct view *view, const struct side *side)
{
	struct guids ports = { .items = (uint64_t *)side->set->guids, .count = side->set->count };

	return json_pack("{so sI sI sI sI so so so}", "name", json_text(side->set->name), "ports",
			 (json_int_t)side->set->count, "absent", (json_int_t)side->absent,
			 "unobserved", (json_int_t)side->unobserved, "quarantined",
			 (json_int_t)side->quarantined, "absent_ports", absent_ports(view, side),
			 "isolated", explain_isolated(view->policy, &ports), "holds",
			 held_ports(view, side));
}

static json_t *answer_to_json(const struct explainer *explainer, const struct side *from,
			      const struct side *to)
{
	return json_pack("{sb sb so so so so}", "reach", any_key_joins(from, to, LAYER_EFFECTIVE),
			 "decided", any_key_joins(from, to, LAYER_DECIDED), "seen",
			 seen_verdict(from, to, any_key_joins(from, to, LAYER_SEEN)), "from",
			 side_to_json(explainer->view, from), "to",
			 side_to_json(explainer->view, to), "keys",
			 keys_to_json(explainer, from, to));
}

json_t *explain_reach(const struct explainer *explainer, const struct port_set *from,
		      const struct port_set *to, bool by_devices)
{
	struct side a = { .set = from }, b = { .set = to };
	json_t *answer = NULL;

	if (tally_side(&a, explainer->view, by_devices) &&
	    tally_side(&b, explainer->view, by_devices))
		answer = answer_to_json(explainer, &a, &b);
	for (enum layer layer = 0; layer < LAYER_COUNT; layer++) {
		key_index_free(&a.layers[layer]);
		key_index_free(&b.layers[layer]);
	}
	return answer;
}
