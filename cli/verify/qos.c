/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Reads lane maps and arbitration tables, and checks that they keep each QoS class's promise.
 * It judges their effect, not their bytes, so any subnet manager's way of writing them passes.
 */
#include <infiniband/mad.h>

#include "cli/verify/verify.h"
#include "lib/base/text.h"
#include "policy/qos/lanes.h"
#include "policy/qos/police.h"

#define BLOCK_ENTRIES 32
#define MAX_ENTRIES 64
#define LOW_BLOCK 1U
#define HIGH_BLOCK 3U
/* Weights are small whole numbers, so a share is met only so nearly. In percent. */
#define SHARE_TOLERANCE 2

/* One port's Gets, which are in this order. An arbitration table takes one or two. */
struct port_gets {
	const struct live_get *map;
	const struct live_get *low;
	const struct live_get *high;
	const struct live_get *entry; /* the map of what a policed card sends in; may be NULL */
	size_t count;
};

static uint32_t blocks_of(size_t entries)
{
	return entries > BLOCK_ENTRIES ? 2 : 1;
}

static unsigned int lane_of(const struct live_get *map, unsigned int sl)
{
	return map->data[sl / 2] >> (sl % 2 ? 0 : 4) & 0xf;
}

/* The weight of `lane`, or of all lanes for QOS_DROP_LANE. */
static unsigned int weight_of(const struct live_get *table, size_t entries, unsigned int lane)
{
	unsigned int weight = 0;

	for (size_t i = 0; i < entries && i < MAX_ENTRIES; i++) {
		const uint8_t *entry = &table[i / BLOCK_ENTRIES].data[i % BLOCK_ENTRIES * 2];
		unsigned int entry_lane = entry[0] & 0xf;

		if (entry_lane != QOS_DROP_LANE && (lane == QOS_DROP_LANE || entry_lane == lane))
			weight += entry[1];
	}
	return weight;
}

/* The service levels that a switch must drop from what enters by `port`. */
static uint16_t closed_at(const struct qos_police *police, const struct fabric_port *port)
{
	return port->node->type == NODE_SWITCH ? qos_police_ingress(police, port) : 0;
}

/* Where a policed card's packets are followed to: an uplink, or else any other cabled port. */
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

static void ask(struct buf *gets, const struct fabric_port *port, uint16_t attribute,
		uint32_t modifier)
{
	struct live_get get = { .port = port, .attribute = attribute, .modifier = modifier };

	buf_add(gets, &get, sizeof(get));
}

static void ask_for_port(const struct qos_police *police, struct buf *gets,
			 const struct fabric_port *port)
{
	const struct fabric_port *out = policed_exit(police, port);
	uint32_t number = port->node->type == NODE_SWITCH ? port->number : 0;

	/* On a switch this is the map from port 0, which is never policed. */
	ask(gets, port, IB_ATTR_SLVL_TABLE, number);
	for (uint32_t i = 0; i < blocks_of(port->arbitration_low_entries); i++)
		ask(gets, port, IB_ATTR_VL_ARBITRATION, (LOW_BLOCK + i) << 16 | number);
	for (uint32_t i = 0; i < blocks_of(port->arbitration_high_entries); i++)
		ask(gets, port, IB_ATTR_VL_ARBITRATION, (HIGH_BLOCK + i) << 16 | number);
	if (out)
		ask(gets, port, IB_ATTR_SLVL_TABLE, number << 8 | out->number);
}

static struct port_gets sort_out(const struct qos_police *police, const struct live_get *first)
{
	const struct fabric_port *port = first->port;
	const struct live_get *high = first + 1 + blocks_of(port->arbitration_low_entries);
	const struct live_get *rest = high + blocks_of(port->arbitration_high_entries);
	bool policed = policed_exit(police, port);

	return (struct port_gets){ first, first + 1, high, policed ? rest : NULL,
				   (size_t)(rest - first) + policed };
}

/* A class other than `class` that `map` puts on `lane`. */
static const struct qos_class *other_class_on(const struct policy *policy,
					      const struct live_get *map,
					      const struct qos_class *class, unsigned int lane)
{
	for (size_t i = 0; lane != QOS_DROP_LANE && i < policy->class_count; i++)
		if (&policy->classes[i] != class && lane_of(map, policy->classes[i].sl) == lane)
			return &policy->classes[i];
	return NULL;
}

static void check_class(struct verification *run, const struct port_gets *gets,
			const struct qos_class *class)
{
	const struct fabric_port *port = gets->map->port;
	unsigned int lane = lane_of(gets->map, class->sl);
	unsigned int total = weight_of(gets->low, port->arbitration_low_entries, QOS_DROP_LANE);
	unsigned int weight = weight_of(gets->low, port->arbitration_low_entries, lane);
	unsigned int share = total ? 100 * weight / total : 0;
	const struct qos_class *other =
		other_class_on(run->decisions->policy, gets->map, class, lane);

	if (lane == QOS_DROP_LANE || lane >= qos_capacity_of(port).lanes)
		verify_report(run, &run->findings, "qos", port, "drops class %s (service level %u)",
			      class->name, class->sl);
	else if (other)
		verify_report(run, &run->findings, "qos", port,
			      "puts class %s on the lane of class %s", class->name, other->name);
	else if (class->high_priority &&
		 !weight_of(gets->high, port->arbitration_high_entries, lane))
		verify_report(run, &run->findings, "qos", port, "gives class %s no high priority",
			      class->name);
	else if (!class->high_priority && (!weight || share + SHARE_TOLERANCE < class->share))
		verify_report(run, &run->findings, "qos", port,
			      "gives class %s %u%% instead of %u%%", class->name, share,
			      class->share);
}

static void check_policing(struct verification *run, const struct live_get *entry, uint16_t closed)
{
	const struct policy *policy = run->decisions->policy;

	for (size_t i = 0; i < policy->class_count; i++) {
		const struct qos_class *class = &policy->classes[i];

		if (closed >> class->sl & 1 && lane_of(entry, class->sl) != QOS_DROP_LANE)
			verify_report(run, &run->findings, "qos", entry->port->peer,
				      "can send in the policed class %s; policing needs the plugin",
				      class->name);
	}
}

/*
 * Returns the SLs whose policing must hold at every port. Only the plugin polices, so a class that
 * does not state `police = true` is held to it only if some switch is seen to police.
 */
static uint16_t levels_to_check(struct verification *run, const struct qos_police *police,
				const struct live_get *gets, size_t count)
{
	uint16_t passed = 0;

	for (size_t i = 0; i < count;) {
		struct port_gets sorted = sort_out(police, &gets[i]);
		uint16_t closed = sorted.entry ? closed_at(police, gets[i].port) : 0;

		i += sorted.count;
		passed |= closed;
		for (unsigned int sl = 0; closed && !sorted.entry->error && sl < QOS_LEVELS; sl++)
			if (closed >> sl & 1 && lane_of(sorted.entry, sl) == QOS_DROP_LANE)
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
			 const struct live_get *gets, uint16_t levels)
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
	for (size_t i = 0; i < policy->class_count; i++) {
		if (expected.without_lane >> policy->classes[i].sl & 1)
			verify_report(run, &run->warnings, "qos", gets->port,
				      "its link has no lane for class %s", policy->classes[i].name);
		else
			check_class(run, &sorted, &policy->classes[i]);
	}
	if (closed)
		check_policing(run, sorted.entry, closed);
	return count;
}

void verify_qos(struct verification *run)
{
	struct qos_police *police;
	struct buf gets = { 0 };
	uint16_t levels = 0;
	size_t count;

	if (!run->decisions->policy->class_count)
		return;
	police = qos_police_new(run->decisions);
	for (size_t i = 0; police && i < run->fabric->node_count; i++) {
		const struct fabric_node *node = run->fabric->nodes[i];

		for (unsigned int n = 1; n <= node->port_count; n++)
			if (node->ports[n].peer)
				ask_for_port(police, &gets, &node->ports[n]);
	}
	count = gets.failed ? 0 : BUF_COUNT(&gets, struct live_get);
	if (gets.failed || !police)
		run->findings = json_append(run->findings, NULL);
	live_get_all(run->live, BUF_ITEMS(&gets, struct live_get), count, "reading QoS tables");
	if (count)
		levels = levels_to_check(run, police, BUF_ITEMS(&gets, struct live_get), count);
	for (size_t i = 0; i < count;)
		i += check_port(run, police, &BUF_ITEMS(&gets, struct live_get)[i], levels);
	buf_free(&gets);
	qos_police_free(police);
}
