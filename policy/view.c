/* SPDX-License-Identifier: BSD-2-Clause */
/* The fabric at one moment, and its ports as JSON. */
#include "policy/view.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/text.h"

struct view *view_new(struct policy *policy, size_t port_count)
{
	struct arena *arena = arena_new();
	struct view *view = arena ? arena_alloc(arena, sizeof(*view)) : NULL;

	if (view)
		view->ports = arena_array(arena, port_count, sizeof(*view->ports));
	if (!view || !view->ports) {
		arena_free(arena);
		return NULL;
	}
	view->arena = arena;
	view->policy = policy_ref(policy);
	view->port_count = port_count;
	return view;
}

void view_free(struct view *view)
{
	if (!view)
		return;
	policy_unref(view->policy);
	arena_free(view->arena);
}

static int copy_text(struct view *view, const char *text, const char **copy)
{
	*copy = text ? arena_strdup(view->arena, text) : NULL;
	return text && !*copy ? -ENOMEM : 0;
}

static int port_from_decision(struct view *view, const struct decision *decision,
			      struct view_port *port, struct buf *scratch)
{
	const struct fabric_port *edge = decision->seen ? fabric_edge_port(decision->seen) : NULL;

	port->guid = decision->guid;
	port->status = decision->status;
	port->present = decision->seen != NULL;
	port->type = decision->seen ? decision->seen->node->type : NODE_CA;
	port->lid = decision->seen ? decision->seen->lid : 0;
	port->lid_count = port->lid ? 1U << (decision->seen->lmc & 7) : 0;
	buf_reset(scratch);
	if (edge)
		cabling_name(view->policy, edge, scratch);
	if (scratch->failed || copy_text(view, edge ? buf_text(scratch) : NULL, &port->at) != 0 ||
	    copy_text(view, decision->tenant ? decision->tenant->name : NULL, &port->tenant) != 0)
		return -ENOMEM;
	return pkeys_copy(view->arena, decision->pkeys, &port->decided);
}

struct view *view_from_decisions(const struct decisions *decisions)
{
	struct view *view = view_new(decisions->policy, decisions->count);
	struct buf scratch = { 0 };
	int error = 0;

	if (!view)
		return NULL;
	view->sm_guid = decisions->fabric ? decisions->fabric->sm_guid : 0;
	for (size_t i = 0; i < decisions->count && !error; i++)
		error = port_from_decision(view, &decisions->ports[i], &view->ports[i], &scratch);
	buf_free(&scratch);
	if (!error)
		return view;
	view_free(view);
	return NULL;
}

static int merge_absent_ports(struct view *view, const struct decisions *decisions)
{
	struct view_port *merged =
		arena_array(view->arena, view->port_count + decisions->count, sizeof(*merged));
	struct buf scratch = { 0 };
	int error = merged ? 0 : -ENOMEM;
	size_t count = 0;
	size_t own = 0;

	for (size_t i = 0; !error && i < decisions->count; i++) {
		const struct decision *decision = &decisions->ports[i];

		while (own < view->port_count && view->ports[own].guid <= decision->guid)
			merged[count++] = view->ports[own++];
		if (!count || merged[count - 1].guid != decision->guid)
			error = port_from_decision(view, decision, &merged[count++], &scratch);
	}
	buf_free(&scratch);
	if (error)
		return error;
	while (own < view->port_count)
		merged[count++] = view->ports[own++];
	view->ports = merged;
	view->port_count = count;
	return 0;
}

int view_add_absent_ports(struct view *view)
{
	struct decisions *decisions;
	bool complete = true;
	int error;

	for (size_t i = 0; complete && i < view->policy->port_count; i++)
		complete = view_find(view, view->policy->ports[i].guid) != NULL;
	if (complete)
		return 0;
	decisions = decide(view->policy, NULL, NULL, NULL);
	error = decisions ? merge_absent_ports(view, decisions) : -ENOMEM;
	decisions_unref(decisions);
	return error;
}

const struct view_port *view_find(const struct view *view, uint64_t guid)
{
	return bsearch(&guid, view->ports, view->port_count, sizeof(*view->ports), compare_guids);
}

const struct view_port *view_find_lid(const struct view *view, uint64_t lid)
{
	for (const struct view_port *port = view->ports; port < view->ports + view->port_count;
	     port++)
		if (lid >= port->lid && lid - port->lid < port->lid_count)
			return port;
	return NULL;
}

/* A snapshot has this for every port, and json_pack() would parse its format anew for each. */
json_t *view_port_to_json(const struct view *view, const struct view_port *port)
{
	const struct inventory_port *known =
		view->policy ? policy_find_port(view->policy, port->guid) : NULL;
	json_t *object = json_with(json_object(), "guid", json_guid(port->guid));

	object = json_with(object, "host",
			   json_text(known && known->host ? known->host->name : NULL));
	object = json_with(object, "port", json_text(known ? known->name : NULL));
	object = json_with(object, "at", json_text(port->at));
	object = json_with(object, "tenant", json_text(port->tenant));
	object = json_with(object, "status", json_text(port_status_name(port->status)));
	object = json_with(object, "type", json_text(node_type_name(port->type)));
	object = json_with(object, "present", json_boolean(port->present));
	object = json_with(object, "keys", pkeys_to_json(port->decided));
	object =
		json_with(object, "seen", port->observed ? pkeys_to_json(port->seen) : json_null());
	return json_with(object, "confirmed", json_boolean(port->confirmed));
}

json_t *view_port_to_live_json(const struct view *view, const struct view_port *port)
{
	json_t *object = view_port_to_json(view, port);

	object = json_with(object, "hold", json_text(hold_kind_name(port->hold)));
	object = json_with(object, "lid", port->lid ? json_integer(port->lid) : json_null());
	return json_with(object, "lid_count",
			 port->lid ? json_integer(port->lid_count) : json_null());
}

bool view_status_from_name(const char *name, enum port_status *status)
{
	for (*status = PORT_ASSIGNED; *status <= PORT_ISOLATED; ++*status)
		if (strcmp(name, port_status_name(*status)) == 0)
			return true;
	return false;
}

enum node_type view_type_from_name(const char *name)
{
	for (enum node_type type = NODE_CA; type <= NODE_ROUTER; type++)
		if (strcmp(name, node_type_name(type)) == 0)
			return type;
	return NODE_CA;
}

int view_port_from_json(struct view *view, const json_t *object, struct view_port *port)
{
	const json_t *seen = json_object_get(object, "seen");
	int error;

	*port = (struct view_port){
		.type = view_type_from_name(json_member_text(object, "type", "")),
		.present = json_member_true(object, "present"),
		.lid = (uint16_t)json_member_integer(object, "lid", 0),
		.lid_count = (uint8_t)json_member_integer(object, "lid_count", 0),
		.observed = seen && !json_is_null(seen),
		.confirmed = json_member_true(object, "confirmed"),
		.hold = hold_kind_named(json_member_text(object, "hold", NULL)),
	};
	if (!parse_u64(json_member_text(object, "guid", ""), &port->guid) ||
	    !view_status_from_name(json_member_text(object, "status", ""), &port->status))
		return -EINVAL;
	if (copy_text(view, json_member_text(object, "at", NULL), &port->at) != 0 ||
	    copy_text(view, json_member_text(object, "tenant", NULL), &port->tenant) != 0)
		return -ENOMEM;
	error = pkeys_from_json(json_object_get(object, "keys"), view->arena, &port->decided);
	if (!error && port->observed)
		error = pkeys_from_json(seen, view->arena, &port->seen);
	return error;
}
