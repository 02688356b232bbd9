/* SPDX-License-Identifier: BSD-2-Clause */
/* show ports, show port and show quarantine. */
#include <stdlib.h>

#include "cli/show/show.h"
#include "cli/view/holds.h"
#include "lib/base/text.h"
#include "policy/explain.h"

static json_t *pin_to_json(const struct inventory_port *known)
{
	if (!known || !known->at)
		return json_null();
	return json_sprintf("%s/%u", known->at->name, known->at_port);
}

static json_t *port_to_json(const struct showing *showing, const struct view_port *port)
{
	json_t *object = json_pack("{so}", "name", explain_port_name(showing->policy, port->guid));

	if (json_object_update_new(object, view_port_to_live_json(showing->view, port)) != 0) {
		json_decref(object);
		return NULL;
	}
	if (!showing->viewpoint->knows_fabric)
		object = json_with(object, "present", json_null());
	return json_with(object, "pin", pin_to_json(policy_find_port(showing->policy, port->guid)));
}

/* Hosts' ports by name, then the others by GUID. */
static int compare_ports(const void *left, const void *right, void *policy)
{
	uint64_t guids[] = { *(const uint64_t *)left, *(const uint64_t *)right };
	const struct inventory_port *a = policy_find_port(policy, guids[0]);
	const struct inventory_port *b = policy_find_port(policy, guids[1]);
	bool a_named = a && a->host;
	bool b_named = b && b->host;

	if (!a_named || !b_named)
		return a_named == b_named ? COMPARE(guids[0], guids[1]) : COMPARE(b_named, a_named);
	if (a->host != b->host)
		return name_compare(a->host->name, b->host->name);
	return name_compare(a->name, b->name);
}

json_t *show_ports(const struct showing *showing, struct guids *guids)
{
	json_t *ports = guids->failed ? NULL : json_array();

	if (guids->count)
		qsort_r(guids->items, guids->count, sizeof(uint64_t), compare_ports,
			showing->view->policy);
	for (size_t i = 0; ports && i < guids->count; i++) {
		const struct view_port *port = view_find(showing->view, guids->items[i]);

		if (port)
			ports = json_append(ports, port_to_json(showing, port));
	}
	array_free(guids);
	return ports;
}

/* What is known of the device, in a word. */
static void format_device(struct buf *out, const json_t *port)
{
	const json_t *seen = json_object_get(port, "seen");

	if (json_is_false(json_object_get(port, "present"))) {
		buf_puts(out, "absent");
	} else if (json_member_true(port, "confirmed")) {
		buf_puts(out, "confirmed");
	} else if (json_is_array(seen)) {
		buf_puts(out, "UNCONFIRMED, holds ");
		format_value(out, seen);
	} else {
		buf_puts(out, "not read");
	}
}

static void format_status(struct buf *out, const json_t *port)
{
	format_value(out, json_object_get(port, "status"));
	if (json_member_text(port, "hold", NULL))
		buf_puts(out, json_member_is(port, "hold", "in_doubt") ? ",in_doubt" : ",held");
}

void show_port_table(struct buf *out, const json_t *result, const char *if_empty)
{
	static const struct column columns[] = {
		{ "PORT", "name", NULL },
		{ "GUID", "guid", NULL },
		{ "LID", "lid", NULL },
		{ "AT", "at", NULL },
		{ "STATUS", NULL, format_status },
		{ "TENANT", "tenant", NULL },
		{ "KEYS", "keys", NULL },
		{ "DEVICE", NULL, format_device },
		{ NULL, NULL, NULL },
	};

	show_table(out, columns, json_object_get(result, "ports"), if_empty);
	format_holds(out, json_object_get(result, "ports"));
}

static json_t *ports_of_view(const struct showing *showing, bool quarantined_only)
{
	struct guids guids = { 0 };

	for (size_t i = 0; i < showing->view->port_count; i++) {
		const struct view_port *port = &showing->view->ports[i];

		if (!quarantined_only || port_is_quarantined(port->status))
			array_add(&guids, port->guid);
	}
	return show_ports(showing, &guids);
}

static json_t *build_ports(const struct showing *showing)
{
	return json_pack("{so}", "ports", ports_of_view(showing, false));
}

static void format_ports(struct buf *out, const json_t *result)
{
	show_port_table(out, result, "No ports.");
}

const struct command show_all_ports = {
	.name = "ports",
	.summary = "list every port with its keys, index 0 first",
	.description = SHOW_HELP,
	.options = show_options,
	.run = show_run,
	.form = &(const struct show_form){ .build = build_ports, .format = format_ports },
};

static const struct view_port *find_one_port(const struct showing *showing)
{
	const struct view_port *port = NULL;
	struct guids guids = { 0 };

	if (lookup_ports(showing->cli, showing->view, showing->name, &guids)) {
		size_t count = guids.count;

		if (count == 1)
			port = view_find(showing->view, *guids.items);
		else
			cli_fail(showing->cli,
				 "'%s' names %zu ports: give one, as HOST:PORT, a GUID, a LID or "
				 "SWITCH/NUMBER",
				 showing->name, count);
	}
	array_free(&guids);
	return port;
}

static json_t *build_port(const struct showing *showing)
{
	const struct view_port *port = find_one_port(showing);
	struct explainer explainer;
	json_t *object;

	if (!port || explainer_open(&explainer, showing->view) != 0)
		return NULL;
	object = json_with(port_to_json(showing, port), "entries", explain_port(&explainer, port));
	explainer_close(&explainer);
	return object;
}

static void format_port(struct buf *out, const json_t *port)
{
	static const struct column fields[] = {
		{ "Port", "name", NULL },
		{ "GUID", "guid", NULL },
		{ "LID", "lid", NULL },
		{ "Cabled to", "at", NULL },
		{ "Pinned to", "pin", NULL },
		{ "Status", NULL, format_status },
		{ "Tenant", "tenant", NULL },
		{ "Keys", "keys", NULL },
		{ "Device", NULL, format_device },
		{ NULL, NULL, NULL },
	};
	static const struct column columns[] = {
		{ "PKEY", "pkey", NULL },       { "PARTITION", "partition", NULL },
		{ "KIND", "kind", NULL },       { "MEMBERSHIP", "membership", NULL },
		{ "DECIDED", "decided", NULL }, { "SEEN", "seen", NULL },
		{ "RULE", "rule", NULL },       { NULL, NULL, NULL },
	};
	json_t *alone = json_pack("[O]", port);

	fields_format(out, fields, port);
	format_holds(out, alone);
	out->failed |= !alone;
	json_decref(alone);
	buf_putc(out, '\n');
	table_format(out, "", columns, json_object_get(port, "entries"));
}

const struct command show_port = {
	.name = "port",
	.usage = "PORT",
	.summary = "show one port, with the policy line behind each key",
	.description = "PORT is HOST:PORT, a port GUID, a LID, or the switch port it is cabled to "
		       "(leaf01/7). " LOOKUP_HELP "\n"
		       "\n" SHOW_HELP,
	.options = show_options,
	.min_words = 1,
	.max_words = 1,
	.run = show_run,
	.form = &(const struct show_form){ .build = build_port, .format = format_port },
};

static const char *fix_for(const json_t *port)
{
	enum port_status status;

	return view_status_from_name(json_member_text(port, "status", ""), &status) ?
		       explain_quarantine_fix(status) :
		       NULL;
}

static json_t *build_quarantine(const struct showing *showing)
{
	json_t *ports = ports_of_view(showing, true);
	json_t *port;
	size_t index;

	json_array_foreach(ports, index, port) {
		if (json_object_set_new(port, "fix", json_text(fix_for(port))) != 0) {
			json_decref(ports);
			return NULL;
		}
	}
	return json_pack("{so sb}", "ports", ports, "known", showing->viewpoint->knows_fabric);
}

static void format_quarantine(struct buf *out, const json_t *result)
{
	static const struct column columns[] = {
		{ "PORT", "name", NULL }, { "GUID", "guid", NULL },     { "AT", "at", NULL },
		{ "PIN", "pin", NULL },   { "STATUS", "status", NULL }, { "FIX", "fix", NULL },
		{ NULL, NULL, NULL },
	};

	show_table(out, columns, json_object_get(result, "ports"),
		   json_member_true(result, "known") ?
			   "No port is in quarantine." :
			   "Cannot tell: a policy alone does not show where the cards are cabled.\n"
			   "Ask the master's plugin, give --topology, or run 'ibtenant verify'.");
}

const struct command show_quarantine = {
	.name = "quarantine",
	.summary = "list the ports that get no tenant's keys, each with its fix",
	.description =
		SHOW_HELP " It is also 2 when there is only a policy to go by, and no fabric.",
	.options = show_options,
	.run = show_run,
	.form = &(const struct show_form){ build_quarantine, format_quarantine,
					   .needs_fabric = true },
};
