/* SPDX-License-Identifier: BSD-2-Clause */
/* Compares what the classes need with the lanes and table entries of a fabric's links. */
#include "lib/base/text.h"
#include "policy/qos/qos.h"

bool qos_lanes_are_known(const struct decisions *decisions)
{
	const struct fabric *fabric = decisions->fabric;

	/* A port's MTU and its lanes both come from PortInfo. */
	for (size_t i = 0; fabric && i < fabric->endport_count; i++)
		if (fabric->endports[i]->mtu)
			return true;
	return false;
}

static struct qos_capacity needs_of(const struct policy *policy)
{
	struct qos_capacity needs = { 1, 1, 0 };

	for (size_t i = 0; i < policy->class_count; i++) {
		needs.lanes++;
		needs.high_entries += policy->classes[i].high_priority;
		needs.low_entries += !policy->classes[i].high_priority;
	}
	return needs;
}

static bool is_short(const struct fabric_port *port, struct qos_capacity needs)
{
	struct qos_capacity has = qos_capacity_of(port);

	return has.lanes < needs.lanes || has.low_entries < needs.low_entries ||
	       has.high_entries < needs.high_entries;
}

static const struct fabric_port *short_end(const struct fabric_port *port,
					   struct qos_capacity needs)
{
	if (is_short(port, needs))
		return port;
	return is_short(port->peer, needs) ? port->peer : NULL;
}

typedef void link_visitor(const struct fabric_port *port, void *context);

/* Visits one end of each link that the classes' traffic can use: trunks first, then HCAs. */
static void visit_links(const struct decisions *decisions, link_visitor *visit, void *context)
{
	const struct fabric *fabric = decisions->fabric;

	for (size_t i = 0; i < fabric->node_count; i++) {
		const struct fabric_node *node = fabric->nodes[i];

		for (unsigned int n = 1; node->type == NODE_SWITCH && n <= node->port_count; n++) {
			const struct fabric_port *peer = node->ports[n].peer;

			if (peer && peer->node->type == NODE_SWITCH && peer->node->index > i)
				visit(&node->ports[n], context);
		}
	}
	for (size_t i = 0; i < decisions->count; i++) {
		const struct decision *decision = &decisions->ports[i];

		if (decision->status == PORT_ASSIGNED && decision->seen && decision->seen->peer)
			visit(decision->seen, context);
	}
}

struct search {
	struct qos_capacity needs;
	struct qos_shortage found;
};

static void note_shortage(const struct fabric_port *port, void *context)
{
	struct search *search = context;
	const struct fabric_port *end = short_end(port, search->needs);
	bool trunk = port->node->type == NODE_SWITCH;

	search->found.assigned_hcas += !trunk;
	if (!end)
		return;
	search->found.trunks += trunk;
	search->found.hcas += !trunk;
	if (!search->found.example)
		search->found.example = end;
}

struct qos_shortage qos_find_shortage(const struct decisions *decisions)
{
	struct search search = { .needs = needs_of(decisions->policy) };

	if (decisions->fabric && decisions->policy->class_count)
		visit_links(decisions, note_shortage, &search);
	return search.found;
}

void qos_describe_shortage(const struct policy *policy, const struct qos_shortage *shortage,
			   struct buf *out)
{
	const struct fabric_port *port = shortage->example;
	struct qos_capacity needs = needs_of(policy), has = qos_capacity_of(port);
	size_t others = shortage->trunks + shortage->hcas - 1;

	buf_printf(out, "SL 0 and %zu QoS %s need ", policy->class_count,
		   policy->class_count == 1 ? "class" : "classes");
	if (has.lanes < needs.lanes)
		buf_printf(out, "%u virtual lanes, but there are only %u", needs.lanes, has.lanes);
	else if (has.low_entries < needs.low_entries)
		buf_printf(out, "%u low-priority arbitration entries, but there are only %u",
			   needs.low_entries, has.low_entries);
	else
		buf_printf(out, "%u high-priority arbitration entries, but there are only %u",
			   needs.high_entries, has.high_entries);
	buf_puts(out, " at ");
	if (port->node->type == NODE_SWITCH)
		cabling_name(policy, port, out);
	else
		policy_port_name(policy, port->guid, out);
	if (others)
		buf_printf(out, " (and too few on %zu more link%s)", others,
			   plural((int64_t)others));
}

static void narrow_to(struct qos_capacity *common, struct qos_capacity has)
{
	if (has.lanes < common->lanes)
		common->lanes = has.lanes;
	if (has.low_entries < common->low_entries)
		common->low_entries = has.low_entries;
	if (has.high_entries < common->high_entries)
		common->high_entries = has.high_entries;
}

static void narrow(const struct fabric_port *port, void *context)
{
	narrow_to(context, qos_capacity_of(port));
	narrow_to(context, qos_capacity_of(port->peer));
}

struct qos_capacity qos_common_capacity(const struct decisions *decisions)
{
	struct qos_capacity common = { UINT8_MAX, UINT8_MAX, UINT8_MAX };
	bool fits_an_hca = decisions->policy->class_count < QOS_USUAL_HCA_LANES;

	if (qos_lanes_are_known(decisions))
		visit_links(decisions, narrow, &common);
	if (common.lanes != UINT8_MAX)
		return common;
	/* OpenSM wraps a lane that a port lacks around, onto another class's or SL 0's. */
	return (struct qos_capacity){ fits_an_hca ? QOS_USUAL_HCA_LANES : ASSUMED_DATA_LANES,
				      ASSUMED_ARBITRATION_ENTRIES, ASSUMED_ARBITRATION_ENTRIES };
}
