/* SPDX-License-Identifier: BSD-2-Clause */
/* Compares the keys and the enforcement that were read with what the policy decides. */

#include "cli/verify/verify.h"
#include "lib/base/text.h"

#define MAX_KEYS_SHOWN 8

void verify_port_name(const struct verification *run, const struct fabric_port *port,
		      struct buf *out)
{
	const struct policy *policy = run->decisions->policy;
	const struct inventory_switch *listed = policy_find_switch(policy, port->node->guid);

	if (port->node->type == NODE_SWITCH && port->number)
		cabling_name(policy, port, out);
	else if (port->node->type == NODE_SWITCH && listed)
		buf_puts(out, listed->name);
	else
		policy_port_name(policy, port->guid, out);
}

static json_t *json_port_name(const struct verification *run, const struct fabric_port *port)
{
	struct buf name = { 0 };

	if (!port)
		return json_null();
	verify_port_name(run, port, &name);
	return json_take_text(&name);
}

const char *verify_report(struct verification *run, json_t **list, const char *kind,
			  const struct fabric_port *port, const char *format, ...)
{
	struct buf text = { 0 };
	const char *message;
	va_list args;

	va_start(args, format);
	buf_vprintf(&text, format, args);
	va_end(args);
	message = text.failed ? NULL : arena_strdup(run->arena, buf_text(&text));
	buf_free(&text);
	*list = json_append(*list,
			    json_pack("{ss so so so so}", "kind", kind, "guid",
				      port ? json_guid(port->guid ? port->guid : port->node->guid) :
					     json_null(),
				      "name", json_port_name(run, port), "at",
				      json_port_name(run, port ? fabric_edge_port(port) : NULL),
				      "message", message ? json_text(message) : NULL));
	return message ? message : kind;
}

static void put_key(const struct verification *run, uint16_t key, struct buf *out)
{
	const struct partition *partition =
		policy_find_pkey(run->decisions->policy, pkey_base(key));

	buf_printf(out, "0x%04x (%s", key, pkey_is_full(key) ? "full" : "limited");
	if (partition)
		buf_printf(out, " in %s", partition->name);
	buf_putc(out, ')');
}

/* Appends `verb` and the keys of `table` that `other` does not have by `has`, if there are any. */
static void put_surplus(const struct verification *run, const char *verb, struct pkeys table,
			struct pkeys other, bool (*has)(struct pkeys, uint16_t), struct buf *out)
{
	size_t count = 0;

	for (size_t i = 0; i < table.count; i++) {
		if (!pkey_base(table.keys[i]) || has(other, table.keys[i]) ||
		    count++ >= MAX_KEYS_SHOWN)
			continue;
		if (count == 1)
			buf_printf(out, "%s%s ", out->length ? "; " : "", verb);
		else
			buf_puts(out, ", ");
		put_key(run, table.keys[i], out);
	}
	if (count > MAX_KEYS_SHOWN)
		buf_printf(out, " and %zu more", count - MAX_KEYS_SHOWN);
}

static void note_problem(struct observed_port *seen, const char *message)
{
	if (!seen->problem)
		seen->problem = message;
}

static void compare_port(struct verification *run, struct observed_port *seen)
{
	struct pkeys found = seen->reading.port, decided = seen->decision->pkeys;
	struct buf text = { 0 };

	if (pkeys_equivalent(found, decided))
		return;
	put_surplus(run, "must not hold", found, decided, pkeys_contain, &text);
	put_surplus(run, "lacks", decided, found, pkeys_contain, &text);
	if (!text.length) {
		buf_printf(&text, "has 0x%04x at index 0, instead of ", found.keys[0]);
		put_key(run, decided.keys[0], &text);
	}
	if (port_is_quarantined(seen->decision->status))
		buf_printf(&text, "; the policy quarantines it as %s",
			   port_status_name(seen->decision->status));
	note_problem(seen,
		     verify_report(run, &run->findings, "keys", seen->port, "%s", buf_text(&text)));
	buf_free(&text);
}

/* With no policy, the switch port should at least agree with its HCA. */
static void compare_switch_port(struct verification *run, struct observed_port *seen)
{
	struct pkeys wanted = run->has_policy ? seen->decision->pkeys : seen->reading.port;
	struct buf text = { 0 };

	put_surplus(run, "admits", seen->reading.switch_port, wanted, pkeys_contain, &text);
	/* OpenSM leaves out a key's limited form where the full one is there. */
	put_surplus(run, "lacks", wanted, seen->reading.switch_port, pkeys_cover, &text);
	if ((text.length || text.failed) && run->has_policy)
		note_problem(seen, verify_report(run, &run->findings, "switch_keys", seen->port,
						 "its switch port %s", buf_text(&text)));
	else if (text.length && seen->reading.port_read)
		verify_report(run, &run->warnings, "switch_keys", seen->port,
			      "unlike the card, its switch port %s", buf_text(&text));
	buf_free(&text);
}

struct directions {
	bool inbound;
	bool outbound;
};

static struct directions can_enforce(const struct verification *run, const struct fabric_node *node)
{
	const struct switch_info *info = discovered_switch_info(live_discovery(run->live), node);

	if (!info || !info->pkey_capacity)
		return (struct directions){ false, false };
	return (struct directions){ info->enforceable & ENFORCE_INBOUND,
				    info->enforceable & ENFORCE_OUTBOUND };
}

static const char *directions_text(bool inbound, bool outbound)
{
	if (inbound && outbound)
		return "in either direction";
	return inbound ? "inbound" : "outbound";
}

static void check_enforcement(struct verification *run, struct observed_port *seen)
{
	struct directions can = can_enforce(run, seen->edge->node);
	const struct port_info *info = discovered_port_info(live_discovery(run->live), seen->edge);
	bool inbound_off = can.inbound && !(info->enforced & ENFORCE_INBOUND);
	bool outbound_off = can.outbound && !(info->enforced & ENFORCE_OUTBOUND);

	if (inbound_off || outbound_off)
		note_problem(seen,
			     verify_report(run, &run->findings, "enforcement_off", seen->port,
					   "its switch port can enforce keys but does not %s; set "
					   "part_enforce to both in opensm.conf",
					   directions_text(inbound_off, outbound_off)));
}

static void check_port(struct verification *run, struct observed_port *seen)
{
	bool edge_known = !seen->edge ||
			  (discovered_port_info(live_discovery(run->live), seen->edge) &&
			   discovered_switch_info(live_discovery(run->live), seen->edge->node));
	const char *unread = NULL;

	if (seen->port_error)
		unread = verify_report(run, &run->findings, "unread", seen->port,
				       "cannot read its keys: %s",
				       verify_error_text(seen->port_error));
	else if (run->has_policy)
		compare_port(run, seen);
	if (seen->switch_error)
		unread = verify_report(run, &run->findings, "unread", seen->port,
				       "cannot read its switch port's keys: %s",
				       verify_error_text(seen->switch_error));
	else if (seen->reading.switch_read)
		compare_switch_port(run, seen);
	if (!edge_known)
		unread = verify_report(run, &run->findings, "unread", seen->port,
				       "cannot read whether its switch port enforces keys");
	else if (seen->edge)
		check_enforcement(run, seen);

	run->differing += seen->problem != NULL;
	run->unread += unread != NULL;
	note_problem(seen, unread);
}

static void check_switch(struct verification *run, const struct fabric_node *node)
{
	struct directions can = can_enforce(run, node);
	size_t edge_ports = 0;

	for (unsigned int n = 1; n <= node->port_count; n++) {
		const struct fabric_port *port = &node->ports[n];

		edge_ports += port->peer && port->peer->node->type != NODE_SWITCH;
		if (!discovered_port_is_blind(live_discovery(run->live), port))
			continue;
		run->unread++;
		verify_report(
			run, &run->findings, "unread", port,
			"cannot tell what is cabled here: it does not answer, has another M_Key, "
			"or shares its GUID with another device");
	}
	if (!edge_ports || (can.inbound && can.outbound) ||
	    !discovered_switch_info(live_discovery(run->live), node))
		return;
	run->not_enforced += edge_ports;
	verify_report(run, run->strict ? &run->findings : &run->warnings, "not_enforced",
		      &node->ports[0], "keys are not enforced by this switch %s",
		      directions_text(!can.inbound, !can.outbound));
}

/* Not a fault in the keys, but an operator wants to hear of it. */
static void check_presence(struct verification *run)
{
	for (size_t i = 0; i < run->decisions->count; i++) {
		const struct decision *decision = &run->decisions->ports[i];
		struct fabric_node nowhere = { .type = NODE_CA };
		const struct fabric_port absent = { .node = &nowhere, .guid = decision->guid };

		if (!decision->seen && decision->status == PORT_ASSIGNED)
			verify_report(run, &run->warnings, "absent", &absent, "not on the fabric");
		else if (decision->seen && port_is_excluded(decision->status))
			verify_report(run, &run->warnings, "quarantine", decision->seen,
				      "quarantined as %s", port_status_name(decision->status));
	}
}

void verify_compare(struct verification *run)
{
	for (size_t i = 0; i < run->port_count; i++)
		check_port(run, &run->ports[i]);
	for (size_t i = 0; i < run->fabric->node_count; i++)
		if (run->fabric->nodes[i]->type == NODE_SWITCH)
			check_switch(run, run->fabric->nodes[i]);
	if (run->has_policy)
		check_presence(run);
}
