/* SPDX-License-Identifier: BSD-2-Clause */
/* A link's rate, against what its ends allow, what it once was, and what its like run at. */
#include "policy/degraded.h"

#include "lib/ib/link_speed.h"

#define LANE_MBPS_QDR 10000
#define LANE_MBPS_FDR 14000
#define LANE_MBPS_HDR 50000
#define USUAL_WIDTH 4

/* Other links, against the one at hand. */
struct poll {
	const struct rated_link *link;
	struct link_rate faster; /* the rate of one that is */
	int lead;                /* how many more are faster than are not */
};

static void name_rate(struct buf *out, struct link_rate rate)
{
	const struct lane_speed *speed = lane_speeds;

	while (speed->name && speed->mbps != rate.lane_mbps)
		speed++;
	buf_printf(out, "%ux%s", rate.width, speed->name ? speed->name : "");
}

static bool both_support(const struct rated_link *link, uint8_t width)
{
	return link->ends[0].widest >= width && link->ends[1].widest >= width;
}

/* PortInfo shows FDR10 as QDR. */
static bool may_be_fdr10(struct link_rate active, struct link_rate better)
{
	return active.lane_mbps == LANE_MBPS_QDR && better.lane_mbps == LANE_MBPS_FDR &&
	       active.width == better.width;
}

/* An HDR100 or NDR200 card enables four lanes and its top speed, but cannot run both at once. */
static bool may_be_half_rate_card(const struct rated_link *link, struct link_rate better)
{
	return link->to_endport && better.lane_mbps >= LANE_MBPS_HDR &&
	       better.width == USUAL_WIDTH &&
	       2 * link_mbps(link_running_rate(link->ends)) == link_mbps(better);
}

static bool is_same_model(const struct fabric_port *a, const struct fabric_port *b)
{
	return a->node->type == b->node->type && a->node->vendor_id == b->node->vendor_id &&
	       a->node->device_id == b->node->device_id;
}

static bool is_faster(const struct fabric_port *a, const struct fabric_port *b)
{
	return a->lane_mbps > b->lane_mbps || a->rate_mbps > b->rate_mbps;
}

/* Nearly every link is as fast as any on its switch, and this look is far quicker than a poll. */
static bool has_faster_neighbour(const struct fabric_port *port)
{
	for (unsigned int number = 1; number <= port->node->port_count; number++)
		if (is_faster(&port->node->ports[number], port))
			return true;
	return false;
}

/* Counts the link on `other` if it joins the same models as that on `port`. */
static void poll_link(struct poll *poll, const struct fabric_port *port, uint32_t mbps,
		      const struct fabric_port *other)
{
	struct link_rate rate = { 0 };

	if (!other || other == port || !other->peer || !is_same_model(other, port) ||
	    !is_same_model(other->peer, port->peer))
		return;
	if (is_faster(other, port))
		rate = poll->link->rate_on(poll->link->context, other);
	if (link_mbps(rate) > mbps) {
		poll->faster = rate;
		poll->lead++;
	} else {
		poll->lead--;
	}
}

/* Whether most of the like links of this port's switch or host are faster. */
static bool is_outrun_at(struct poll *poll, const struct fabric_port *port, uint32_t mbps)
{
	const struct decisions *decisions = poll->link->decisions;
	const struct inventory_port *named = policy_find_port(decisions->policy, port->guid);

	poll->lead = 0;
	if (port->node->type == NODE_SWITCH)
		for (unsigned int number = 1; number <= port->node->port_count; number++)
			poll_link(poll, port, mbps, &port->node->ports[number]);
	else if (named && named->host)
		for (size_t i = 0; i < named->host->port_count; i++)
			poll_link(poll, port, mbps,
				  fabric_find_endport(decisions->fabric,
						      named->host->ports[i]->guid));
	return poll->lead > 0;
}

/* The rate of the like links, if this one is the odd one out at both ends; else none. */
static struct link_rate rate_of_its_like(const struct rated_link *link)
{
	const struct fabric_port *port = link->port;
	const struct link_end *ends = link->ends;
	uint32_t mbps = link_mbps(link_running_rate(link->ends));
	struct poll poll = { .link = link };
	bool limited;

	if (!port || !port->peer || !has_faster_neighbour(port) ||
	    !is_outrun_at(&poll, port, mbps) || !is_outrun_at(&poll, port->peer, mbps))
		return (struct link_rate){ 0 };
	/* A split port is narrow by design, and so is a link that one end alone holds back. */
	limited = link_mbps(link_enabled_rate(link->ends)) < link_mbps(poll.faster) &&
		  link_mbps(ends[0].enabled) != link_mbps(ends[1].enabled);
	if (limited || !both_support(link, poll.faster.width))
		return (struct link_rate){ 0 };
	return poll.faster;
}

static bool falls_short(const struct rated_link *link, const char *but, struct link_rate better,
			struct buf *out)
{
	struct link_rate rate = link_running_rate(link->ends);

	if (link_mbps(rate) >= link_mbps(better))
		return false;
	buf_puts(out,
		 link_mbps(rate) < link_mbps(link->ends[0].active) ? "is limited to " : "runs at ");
	name_rate(out, rate);
	buf_printf(out, ", but %s ", but);
	name_rate(out, better);
	return true;
}

bool link_is_degraded(const struct rated_link *link, struct buf *out)
{
	struct link_rate active = link_running_rate(link->ends),
			 better = link_enabled_rate(link->ends);

	if (!link_mbps(active))
		return false;
	if (!may_be_fdr10(active, better) && !may_be_half_rate_card(link, better) &&
	    falls_short(link, "both ends enable", better, out))
		return true;
	if (falls_short(link, "it ran at", link->best, out))
		return true;
	/* No product runs on one lane, whatever is enabled. */
	if (active.width == 1 && both_support(link, USUAL_WIDTH))
		return falls_short(link, "both ends support",
				   (struct link_rate){ active.lane_mbps, USUAL_WIDTH }, out);
	better = rate_of_its_like(link);
	return !may_be_fdr10(active, better) &&
	       falls_short(link, "the links beside it run at", better, out);
}
