/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Reads SL2VL and VLArb tables, and checks that they keep each QoS class's promise.
 * It judges their effect, not their bytes, so any subnet manager's way of writing them passes.
 */
#include "cli/verify/verify.h"
#include "lib/base/text.h"
#include "policy/qos/lanes.h"
#include "policy/qos/police.h"

/* Weights are small whole numbers, so a share is met only so nearly. In percent. */
#define SHARE_TOLERANCE 2
#define DEFAULT_LEVEL "service level 0, which is NCCL's default"

/* One port's Gets, which are in this order. A VLArb table takes one or two. */
struct port_gets {
	const struct smp *sl2vl;
	const struct smp *low;
	const struct smp *high;
	const struct smp *entry; /* the SL2VL table for what a policed HCA sends in; may be NULL */
	size_t count;
};

/* The service levels that a switch must drop from what enters by `port`. */
static uint16_t closed_at(const struct qos_police *police, const struct fabric_port *port)
{
	return port->node->type == NODE_SWITCH ? qos_police_ingress(police, port) : 0;
}

/* Where a policed HCA's packets are followed to: an uplink, or else any other cabled port. */
static const struct fabric_port *policed_exit(const struct qos_police *police,
					      const struct fabric_port *port)
{
	const struct fabric_port *found = NULL;

	if (!closed_at(police, port))
		return NULL;
	for (unsigned int n = port->node->port_count; n > 0; n--) {
		const struct fabric_port *other = &port->node->ports[n];

		if (other->peer && other->peer->node->type == NODE_SWITCH)
			return other;
		if (other->peer && other != port)
			found = other;
	}
	return found;
}

static void ask_for_port(const struct discovery *discovery, const struct qos_police *police,
			 struct smps *gets, const struct fabric_port *port)
{
	const struct fabric_port *out = policed_exit(police, port);
	uint32_t number = port->node->type == NODE_SWITCH ? port->number : 0;

	/* On a switch this is the table for port 0, which is never policed. */
	array_add(gets, discovery_get(discovery, port, SMP_SL2VL, sl2vl_modifier(0, number)));
	for (uint32_t i = 0; i < vlarb_blocks(port->arbitration_low_entries); i++)
		array_add(gets, discovery_get(discovery, port, SMP_VLARB,
					      vlarb_modifier(VLARB_LOW + i, number)));
	for (uint32_t i = 0; i < vlarb_blocks(port->arbitration_high_entries); i++)
		array_add(gets, discovery_get(discovery, port, SMP_VLARB,
					      vlarb_modifier(VLARB_HIGH + i, number)));
	if (out)
		array_add(gets, discovery_get(discovery, port, SMP_SL2VL,
					      sl2vl_modifier(number, out->number)));
}

static struct port_gets sort_out(const struct qos_police *police, const struct smp *first)
{
	const struct fabric_port *port = first->port;
	const struct smp *high = first + 1 + vlarb_blocks(port->arbitration_low_entries);
	const struct smp *rest = high + vlarb_blocks(port->arbitration_high_entries);
	bool policed = policed_exit(police, port);

	return (struct port_gets){ first, first + 1, high, policed ? rest : NULL,
				   (size_t)(rest - first) + policed };
}

/* A class other than `class` that `sl2vl` puts on `lane`. */
static const struct qos_class *other_class_on(const struct policy *policy, const struct smp *sl2vl,
					      const struct qos_class *class, unsigned int lane)
{
	for (size_t i = 0; lane != QOS_DROP_LANE && i < policy->class_count; i++)
		if (&policy->classes[i] != class &&
		    sl2vl_lane(sl2vl->data, policy->classes[i].sl) == lane)
			return &policy->classes[i];
	return NULL;
}

static bool drops(const struct smp *sl2vl, const struct fabric_port *out, unsigned int sl)
{
	unsigned int lane = sl2vl_lane(sl2vl->data, sl);

	return lane == QOS_DROP_LANE || (lane && lane >= qos_capacity_of(out).lanes);
}

/* SL 0 is in no class, but carries every tenant that has none and every job that sets no SL. */
static void check_default_level(struct verification *run, const struct port_gets *gets)
{
	const struct fabric_port *port = gets->sl2vl->port;
	struct qos_capacity capacity = qos_capacity_of(port);
	unsigned int lane = sl2vl_lane(gets->sl2vl->data, 0);

	if (!gets->sl2vl->error && drops(gets->sl2vl, port, 0))
		verify_report(run, &run->findings, "qos", port, "drops " DEFAULT_LEVEL);
	else if (capacity.lanes > 1 && capacity.low_entries &&
		 !vlarb_weight(gets->low, capacity.low_entries, lane) &&
		 !vlarb_weight(gets->high, capacity.high_entries, lane))
		verify_report(run, &run->findings, "qos", port, "gives no share to " DEFAULT_LEVEL);
}

static void check_class(struct verification *run, const struct port_gets *gets,
			const struct qos_class *class)
{
	const struct fabric_port *port = gets->sl2vl->port;
	unsigned int lane = sl2vl_lane(gets->sl2vl->data, class->sl);
	unsigned int total = vlarb_weight(gets->low, port->arbitration_low_entries, QOS_DROP_LANE);
	unsigned int weight = vlarb_weight(gets->low, port->arbitration_low_entries, lane);
	unsigned int share = total ? 100 * weight / total : 0;
	const struct qos_class *other =
		other_class_on(run->decisions->policy, gets->sl2vl, class, lane);

	if (drops(gets->sl2vl, port, class->sl))
		verify_report(run, &run->findings, "qos", port, "drops class %s (service level %u)",
			      class->name, class->sl);
	else if (other)
		verify_report(run, &run->findings, "qos", port,
			      "puts class %s on the lane of class %s", class->name, other->name);
	else if (lane == sl2vl_lane(gets->sl2vl->data, 0))
		verify_report(run, &run->findings, "qos", port,
			      "puts class %s on the lane of service level 0", class->name);
	else if (class->high_priority &&
		 !vlarb_weight(gets->high, port->arbitration_high_entries, lane))
		verify_report(run, &run->findings, "qos", port, "gives class %s no high priority",
			      class->name);
	else if (!class->high_priority && (!weight || share + SHARE_TOLERANCE < class->share))
		verify_report(run, &run->findings, "qos", port,
			      "gives class %s %u%% instead of %u%%", class->name, share,
			      class->share);
}

static void check_policing(struct verification *run, const struct smp *entry, uint16_t closed)
{
	const struct policy *policy = run->decisions->policy;

	for (size_t i = 0; i < policy->class_count; i++) {
		const struct qos_class *class = &policy->classes[i];

		if (closed >> class->sl & 1 && sl2vl_lane(entry->data, class->sl) != QOS_DROP_LANE)
			verify_report(run, &run->findings, "qos", entry->port->peer,
				      "can send in the policed class %s; policing needs the plugin",
				      class->name);
	}
}

/* The table that closes some SLs to an HCA must leave it the others. */
static void check_open_levels(struct verification *run, const struct qos_police *police,
			      const struct smp *entry)
{
	const struct policy *policy = run->decisions->policy;
	const struct fabric_port *out = policed_exit(police, entry->port);
	uint16_t closed = closed_at(police, entry->port);

	if (drops(entry, out, 0))
		verify_report(run, &run->findings, "qos", entry->port->peer,
			      "its switch port drops " DEFAULT_LEVEL);
	for (size_t i = 0; i < policy->class_count; i++) {
		const struct qos_class *class = &policy->classes[i];

		if (!(closed >> class->sl & 1) && drops(entry, out, class->sl))
			verify_report(run, &run->findings, "qos", entry->port->peer,
				      "its switch port drops class %s (service level %u)",
				      class->name, class->sl);
	}
}

/*
 * Returns the SLs whose policing must hold at every port. Only the plugin polices, so a class that
 * does not state `police = true` is held to it only if some switch is seen to police.
 */
static uint16_t levels_to_check(struct verification *run, const struct qos_police *police,
				const struct smp *gets, size_t count)
{
	uint16_t passed = 0;

	for (size_t i = 0; i < count;) {
		struct port_gets sorted = sort_out(police, &gets[i]);
		uint16_t closed = sorted.entry ? closed_at(police, gets[i].port) : 0;

		i += sorted.count;
		passed |= closed;
		for (unsigned int sl = 0; closed && !sorted.entry->error && sl < QOS_LEVELS; sl++)
			if (closed >> sl & 1 && sl2vl_lane(sorted.entry->data, sl) == QOS_DROP_LANE)
				return police->policed;
	}
	for (size_t i = 0; i < police->class_count; i++)
		if ((passed & ~police->demanded) >> police->classes[i].sl & 1)
			verify_report(run, &run->warnings, "qos", NULL,
				      "any port can send in class %s, as policing needs the "
				      "plugin; to accept that, add police = false",
				      police->classes[i].name);
	return police->demanded;
}

/* Returns how many of `gets` were this port's. */
static size_t check_port(struct verification *run, const struct qos_police *police,
			 const struct smp *gets, uint16_t levels)
{
	const struct policy *policy = run->decisions->policy;
	const struct port_gets sorted = sort_out(police, gets);
	uint16_t closed = sorted.entry ? closed_at(police, gets->port) & levels : 0;
	size_t count = sorted.count;
	struct qos_tables expected;

	qos_tables_build(policy->classes, policy->class_count, qos_capacity_of(gets->port),
			 &expected);
	for (size_t i = 0; i < count; i++) {
		/* A port with one lane has no such tables. */
		if (!gets[i].error ||
		    (&gets[i] == sorted.entry ? !closed : gets->port->data_lanes < 2))
			continue;
		verify_report(run, &run->findings, "unread", gets->port,
			      "cannot read its QoS tables: %s", verify_error_text(gets[i].error));
		return count;
	}
	run->qos_tables += sorted.entry ? 4 : 3;
	check_default_level(run, &sorted);
	for (size_t i = 0; i < policy->class_count; i++) {
		if (expected.without_lane >> policy->classes[i].sl & 1)
			verify_report(run, &run->warnings, "qos", gets->port,
				      "its link has no lane for class %s", policy->classes[i].name);
		else
			check_class(run, &sorted, &policy->classes[i]);
	}
	if (sorted.entry && !sorted.entry->error)
		check_open_levels(run, police, sorted.entry);
	if (closed)
		check_policing(run, sorted.entry, closed);
	return count;
}

void verify_qos(struct verification *run)
{
	struct qos_police *police;
	struct smps gets = { 0 };
	uint16_t levels = 0;
	size_t count;

	if (!run->decisions->policy->class_count)
		return;
	police = qos_police_new(run->decisions);
	for (size_t i = 0; police && i < run->fabric->node_count; i++) {
		const struct fabric_node *node = run->fabric->nodes[i];

		for (unsigned int n = 1; n <= node->port_count; n++)
			if (node->ports[n].peer)
				ask_for_port(live_discovery(run->live), police, &gets,
					     &node->ports[n]);
	}
	count = gets.failed ? 0 : gets.count;
	if (gets.failed || !police)
		run->findings = json_append(run->findings, NULL);
	live_get_all(run->live, gets.items, count, "reading QoS tables");
	if (count)
		levels = levels_to_check(run, police, gets.items, count);
	for (size_t i = 0; i < count;)
		i += check_port(run, police, &gets.items[i], levels);
	array_free(&gets);
	qos_police_free(police);
}
