/* SPDX-License-Identifier: BSD-2-Clause */
/* Applies the records about ports to a view. */
#include "audit/history/replay_state.h"

#include <errno.h>
#include <string.h>

#include "lib/text.h"

int port_set_init(struct port_set *set)
{
	*set = (struct port_set){ .view = view_new(NULL, 0) };
	return set->view ? 0 : -ENOMEM;
}

void port_set_free(struct port_set *set)
{
	view_free(set->view);
	buf_free(&set->ports);
	set->view = NULL;
}

static int compare_port(const void *guid, const void *port)
{
	return COMPARE(*(const uint64_t *)guid, ((const struct view_port *)port)->guid);
}

static size_t position(const struct view *view, uint64_t guid)
{
	return lower_bound(&guid, view->ports, view->port_count, sizeof(*view->ports),
			   compare_port);
}

static struct view_port *find(const struct port_set *set, uint64_t guid)
{
	struct view *view = set->view;
	size_t at = position(view, guid);

	return at < view->port_count && view->ports[at].guid == guid ? &view->ports[at] : NULL;
}

static int put(struct port_set *set, const struct view_port *port)
{
	struct view *view = set->view;
	size_t at = position(view, port->guid);

	if (at == view->port_count || view->ports[at].guid != port->guid) {
		if (!BUF_PUSH(&set->ports, struct view_port))
			return -ENOMEM;
		view->ports = BUF_ITEMS(&set->ports, struct view_port);
		memmove(&view->ports[at + 1], &view->ports[at],
			(view->port_count++ - at) * sizeof(*port));
	}
	view->ports[at] = *port;
	return 0;
}

int port_set_add_snapshot(struct port_set *set, const json_t *ports)
{
	struct view_port port;
	const json_t *item;
	size_t i;

	json_array_foreach(ports, i, item) {
		int err = view_port_from_json(set->view, item, &port);

		if (!err)
			err = put(set, &port);
		if (err)
			return err;
	}
	return 0;
}

static int find_named(const struct port_set *set, const json_t *record, struct view_port **port)
{
	uint64_t guid;

	if (!parse_u64(json_member_text(record, "guid", ""), &guid))
		return -EINVAL;
	*port = find(set, guid);
	return 0;
}

int port_set_leave(struct port_set *set, const json_t *record)
{
	struct view *view = set->view;
	struct view_port *port = NULL;
	int err = find_named(set, record, &port);

	if (!port)
		return err;
	view->port_count--;
	memmove(port, port + 1, (size_t)(view->ports + view->port_count - port) * sizeof(*port));
	buf_truncate(&set->ports, view->port_count * sizeof(*port));
	return 0;
}

int port_set_decide(struct port_set *set, const json_t *decision)
{
	const struct view_port *old;
	struct view_port port;
	json_t *fields;
	int err;

	if (json_is_null(json_object_get(decision, "node")))
		return port_set_leave(set, decision);
	fields = json_pack("{sO? sO? sO? sO? sO? sO? sb}", "guid",
			   json_object_get(decision, "guid"), "at", json_object_get(decision, "at"),
			   "tenant", json_object_get(decision, "tenant"), "status",
			   json_object_get(decision, "status"), "type",
			   json_object_get(decision, "node"), "keys",
			   json_object_get(decision, "after"), "present", true);
	err = fields ? view_port_from_json(set->view, fields, &port) : -ENOMEM;
	json_decref(fields);
	if (err)
		return err;
	/* A decision changes nothing on the device: what was last seen there still stands. */
	old = find(set, port.guid);
	if (old) {
		port.observed = old->observed;
		port.seen = old->seen;
	}
	return put(set, &port);
}

int port_set_observe(struct port_set *set, const json_t *record)
{
	const json_t *seen = json_object_get(record, "seen");
	const char *at = json_member_text(record, "at", NULL);
	struct view_port *port = NULL;
	int err = find_named(set, record, &port);

	if (!port)
		return err;
	if (at && (!port->at || strcmp(at, port->at) != 0)) {
		port->at = arena_strdup(set->view->arena, at);
		if (!port->at)
			return -ENOMEM;
	}
	port->confirmed = json_member_true(record, "confirmed");
	port->observed = json_is_array(seen);
	port->seen = (struct pkeys){ 0 };
	return port->observed ? pkeys_from_json(seen, set->view->arena, &port->seen) : 0;
}
