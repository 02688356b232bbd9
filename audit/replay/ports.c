/* SPDX-License-Identifier: BSD-2-Clause */
/* Applies the records about ports to a view. */
#include "audit/replay/state.h"

#include <errno.h>
#include <string.h>

int port_set_init(struct port_set *set)
{
	*set = (struct port_set){ .view = view_new(NULL, 0) };
	return set->view ? 0 : -ENOMEM;
}

void port_set_free(struct port_set *set)
{
	view_free(set->view);
	array_free(&set->ports);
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

	if (at < view->port_count && view->ports[at].guid == port->guid)
		view->ports[at] = *port;
	else if (!array_insert(&set->ports, at, *port))
		return -ENOMEM;
	view->ports = set->ports.items;
	view->port_count = set->ports.count;
	return 0;
}

static int keep_text(struct view *view, const char **text)
{
	if (!*text)
		return 0;
	*text = arena_strdup(view->arena, *text);
	return *text ? 0 : -ENOMEM;
}

static void drop(struct port_set *set, struct view_port *port)
{
	struct view *view = set->view;

	view->port_count--;
	memmove(port, port + 1, (size_t)(view->ports + view->port_count - port) * sizeof(*port));
	set->ports.count = view->port_count;
}

static int take_reading(struct view *view, struct view_port *port, const struct view_port *read)
{
	port->confirmed = read->confirmed;
	if (read->observed)
		port->stale = (struct pkeys){ 0 };
	else
		view_port_fall_silent(port);
	port->observed = read->observed;
	if (read->at && (!port->at || strcmp(read->at, port->at) != 0)) {
		port->at = read->at;
		if (keep_text(view, &port->at))
			return -ENOMEM;
	}
	return pkeys_copy(view->arena, read->seen, &port->seen);
}

int port_set_take(struct port_set *set, const struct port_record *record)
{
	struct view_port port = record->port, *old = find(set, port.guid);
	struct view *view = set->view;

	if (record->event == PORT_EVENT_OUTCOME || record->event == PORT_EVENT_DRIFT)
		return old ? take_reading(view, old, &port) : 0;
	if (!port.present) {
		if (old)
			drop(set, old);
		return 0;
	}
	/* A decision changes nothing on the device: what was last seen there still stands. */
	if (record->event == PORT_EVENT_DECISION) {
		port.observed = old && old->observed;
		port.seen = old ? old->seen : (struct pkeys){ 0 };
		port.stale = old ? old->stale : (struct pkeys){ 0 };
	} else if (pkeys_copy(view->arena, record->port.seen, &port.seen) ||
		   (port.stale.count && pkeys_copy(view->arena, record->port.stale, &port.stale))) {
		return -ENOMEM;
	}
	if (keep_text(view, &port.at) || keep_text(view, &port.tenant) ||
	    pkeys_copy(view->arena, record->port.decided, &port.decided))
		return -ENOMEM;
	return put(set, &port);
}
