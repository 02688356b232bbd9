/* SPDX-License-Identifier: BSD-2-Clause */
/* Gives classes their lanes, and turns shares into VLArb weights. */
#include "policy/qos/lanes.h"

#include <string.h>

#define MAX_WEIGHT 255

struct qos_capacity qos_capacity_of(const struct fabric_port *port)
{
	struct qos_capacity capacity = { port->data_lanes, port->arbitration_low_entries,
					 port->arbitration_high_entries };

	if (port->peer && port->peer->data_lanes < capacity.lanes)
		capacity.lanes = port->peer->data_lanes;
	return capacity;
}

unsigned int qos_default_share(const struct qos_class *classes, size_t count)
{
	unsigned int taken = 0;

	for (size_t i = 0; i < count; i++)
		taken += classes[i].share;
	return taken < 100 ? 100 - taken : 1;
}

/* Takes out the classes past the port's lanes or entries, highest SL first. Returns their SLs. */
static uint16_t drop_excess(const struct qos_class *by_sl[QOS_LEVELS], struct qos_capacity room)
{
	unsigned int lanes = 1, low = 1, high = 0;
	uint16_t dropped = 0;

	for (unsigned int sl = 1; sl < QOS_LEVELS; sl++) {
		if (!by_sl[sl])
			continue;

		bool urgent = by_sl[sl]->high_priority;

		if (lanes < room.lanes && room.low_entries &&
		    (urgent ? high < room.high_entries : low < room.low_entries)) {
			lanes++;
			high += urgent;
			low += !urgent;
		} else {
			by_sl[sl] = NULL;
			dropped |= 1u << sl;
		}
	}
	return dropped;
}

/*
 * A class whose SL is also a lane of the link always has that lane. The others choose in order of
 * SL, each from a starting point of its own, so that a new class seldom moves an old one.
 */
static void assign_lanes(const struct qos_class *const by_sl[QOS_LEVELS], unsigned int lanes,
			 const struct qos_class *by_lane[QOS_MAX_LANES])
{
	for (unsigned int sl = 1; sl < QOS_LEVELS; sl++) {
		if (!by_sl[sl])
			continue;

		unsigned int lane = 1 + (sl - 1) % (lanes - 1);

		while (by_lane[lane])
			lane = 1 + lane % (lanes - 1);
		by_lane[lane] = by_sl[sl];
	}
}

/* Lanes with a weight come first, so that a short table holds them all. */
static void list_weights(const unsigned int shares[QOS_MAX_LANES], unsigned int lanes,
			 struct qos_weight *table)
{
	unsigned int largest = 1;

	for (unsigned int lane = 0; lane < lanes; lane++)
		if (shares[lane] > largest)
			largest = shares[lane];

	/* A turn ends on a whole packet, so larger weights follow the shares more closely. */
	unsigned int scale = MAX_WEIGHT / largest;

	for (unsigned int lane = 0; lane < lanes; lane++)
		if (shares[lane])
			*table++ = (struct qos_weight){ lane, shares[lane] * scale };
	for (unsigned int lane = 0; lane < lanes; lane++)
		if (!shares[lane])
			*table++ = (struct qos_weight){ lane, 0 };
}

void qos_tables_build(const struct qos_class *classes, size_t count, struct qos_capacity capacity,
		      struct qos_tables *tables)
{
	const struct qos_class *by_sl[QOS_LEVELS] = { 0 }, *by_lane[QOS_MAX_LANES] = { 0 };
	unsigned int low[QOS_MAX_LANES] = { 0 }, high[QOS_MAX_LANES] = { 0 }, taken = 0;

	memset(tables, 0, sizeof(*tables));
	if (capacity.lanes > QOS_MAX_LANES)
		capacity.lanes = QOS_MAX_LANES;
	for (size_t i = 0; i < count; i++)
		by_sl[classes[i].sl % QOS_LEVELS] = &classes[i];
	tables->without_lane = drop_excess(by_sl, capacity);
	if (capacity.lanes > 1)
		assign_lanes(by_sl, capacity.lanes, by_lane);

	for (unsigned int lane = 1; lane < capacity.lanes; lane++) {
		const struct qos_class *class = by_lane[lane];

		if (!class)
			continue;
		tables->lane_of[class->sl % QOS_LEVELS] = lane;
		high[lane] = class->high_priority;
		low[lane] = class->share;
		taken += class->share;
	}
	low[0] = taken < 100 ? 100 - taken : 1;
	list_weights(low, capacity.lanes, tables->low);
	list_weights(high, capacity.lanes, tables->high);
}
