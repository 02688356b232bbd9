/* SPDX-License-Identifier: BSD-2-Clause */
/* Follows a rail's route both ways, and looks at the state, rate and MTU of each link on it. */
#include "cli/diagnose/diagnosis.h"

#define LIDS_PER_BLOCK 64
#define SWEEP_FIX                                                                               \
	"see in 'ibtenant status' and OpenSM's log whether a master is running and its sweeps " \
	"succeed"

static const struct port_info *info_of(const struct diagnosis *run, const struct fabric_port *port)
{
	return discovered_port_info(live_discovery(run->live), port);
}

static bool is_active(struct diagnosis *run, struct rail *rail, const struct fabric_port *port)
{
	const struct port_info *info = info_of(run, port);

	if (!info) {
		add_unread(run, rail, port, "PortInfo", -ETIMEDOUT);
		return false;
	}
	if (info->state == PORT_STATE_ACTIVE)
		return true;
	add_finding(run, rail,
		    (struct finding){
			    EFFECT_FAULT, FINDING_NOT_ACTIVE, device_port_name(run, port),
			    .message = phrase(
				    run, "%s has a link, but no subnet manager has made it Active",
				    device_port_name(run, port)),
			    .fix = SWEEP_FIX });
	return false;
}

/* Puts a switch's entry for one LID into the forwarding tables. Returns 0 or -errno. */
static int load_entry(struct diagnosis *run, uint32_t v, uint16_t lid)
{
	const struct fabric_node *node = run->forwarding.graph->vertices[v].node;
	const struct switch_info *info = discovered_switch_info(live_discovery(run->live), node);
	struct forwarding_table *table = &run->forwarding.tables[v];
	const struct smp *block;

	if (!info)
		return -ETIMEDOUT;
	/* A switch drops whatever is above its top, whatever the table says. */
	if (lid > info->lft_top)
		return 0;
	if (!table->ports) {
		table->ports = arena_alloc(run->arena, info->lft_top + 1U);
		if (!table->ports)
			return -ENOMEM;
		table->size = info->lft_top + 1U;
		memset(table->ports, NO_ROUTE, table->size);
	}
	block = read_once(run, node->ports, SMP_LFT, lid / LIDS_PER_BLOCK);
	if (!block->error)
		table->ports[lid] = block->data[lid % LIDS_PER_BLOCK];
	return block->error;
}

static void add_dead_end(struct diagnosis *run, struct rail *rail, const struct route_hops *path,
			 const struct fabric_port *to, const struct fabric_node *stop,
			 const char *problem)
{
	const struct fabric_port *last = *array_last(path);
	const char *name =
		last->node == stop ? device_port_name(run, last) : switch_label(run, stop);

	add_finding(run, rail,
		    (struct finding){
			    EFFECT_FAULT, FINDING_ROUTE, name,
			    .message = phrase(
				    run, "the route from %s to %s (LID %u) stops at %s: %s%s%s",
				    device_port_name(run, path->items[0]),
				    device_port_name(run, to), to->lid, name, problem,
				    run->missing_switches ? "; the fabric lacks " : "",
				    run->missing_switches ? run->missing_switches : ""),
			    .fix = SWEEP_FIX });
}

/* Only the switches on the way are read: each time that the trace stops at one for want of its
 * entry. */
static bool follow(struct diagnosis *run, struct rail *rail, const struct fabric_port *from,
		   const struct fabric_port *to, struct route_hops *path)
{
	const struct graph *graph = run->forwarding.graph;
	uint32_t first = graph_last_switch(graph, from, NULL), stop, loaded = NO_INDEX;
	const char *problem;

	if (!array_add(path, from))
		return false;
	if (first == NO_INDEX) {
		if (from->peer != to)
			add_dead_end(run, rail, path, to, from->node,
				     "it is not cabled to a switch");
		return from->peer == to;
	}
	while ((problem = trace_route(&run->forwarding, first, to, to->lid, path, &stop)) &&
	       stop != loaded) {
		int error = load_entry(run, stop, to->lid);

		if (error) {
			add_unread(run, rail, graph->vertices[stop].node->ports, "forwarding table",
				   error);
			return false;
		}
		loaded = stop;
		path->count = 1;
	}
	if (problem)
		add_dead_end(run, rail, path, to, graph->vertices[stop].node, problem);
	return !problem && !path->failed;
}

bool check_route(struct diagnosis *run, struct rail *rail)
{
	const struct fabric_port *a = rail->ends[0]->seen, *b = rail->ends[1]->seen;
	bool arrives = is_active(run, rail, a);

	arrives &= is_active(run, rail, b);
	arrives = arrives && follow(run, rail, a, b, &rail->paths[0]) &&
		  follow(run, rail, b, a, &rail->paths[1]);
	run->failed |= rail->paths[0].failed || rail->paths[1].failed;
	if (!arrives)
		rail->paths[0].count = rail->paths[1].count = 0;
	return arrives;
}

/* A tenant's HCA could claim any rate, so a switch's word is taken. */
static uint32_t rate_of(const struct fabric_port *port)
{
	return port->node->type != NODE_SWITCH && port->peer ? port->peer->rate_mbps :
							       port->rate_mbps;
}

static void keep_faster(const struct fabric_port **fastest, const struct fabric_port *port)
{
	if (port && rate_of(port) > rate_of(*fastest))
		*fastest = port;
}

/* For an HCA, the fastest of its host's ports and the rail's; else of the switch's links to
 * switches. */
static const struct fabric_port *fastest_like(const struct diagnosis *run, const struct rail *rail,
					      const struct fabric_port *port)
{
	const struct inventory_port *known = policy_find_port(run->policy, port->guid);
	const struct fabric_port *fastest = port;
	const struct fabric_node *node = port->node;

	if (node->type == NODE_SWITCH) {
		for (unsigned int n = 1; n <= node->port_count; n++)
			if (node->ports[n].peer && node->ports[n].peer->node->type == NODE_SWITCH)
				keep_faster(&fastest, &node->ports[n]);
		return fastest;
	}
	for (size_t i = 0; known && known->host && i < known->host->port_count; i++)
		keep_faster(&fastest, fabric_find_endport(run->decisions->fabric,
							  known->host->ports[i]->guid));
	keep_faster(&fastest, rail->ends[0]->seen);
	keep_faster(&fastest, rail->ends[1]->seen);
	return fastest;
}

/* A link that is as fast as its two ends allow is not degraded, though others are faster. */
static void check_rate(struct diagnosis *run, struct rail *rail, const struct fabric_port *port)
{
	const struct port_info *near = info_of(run, port), *far = info_of(run, port->peer);
	const struct fabric_port *fastest = fastest_like(run, rail, port);
	uint8_t enabled = widest(near->widths_enabled & far->widths_enabled);
	bool could_be_faster =
		widest(near->widths_supported & far->widths_supported) > near->width ||
		(near->speeds_supported & far->speeds_supported) >= 2 * near->speed;
	const char *instead;

	if (near->width && near->width < enabled)
		instead = phrase(run, "both ends are set for %ux", enabled);
	else if (could_be_faster && fastest != port && rate_of(port))
		instead = phrase(run, "%s has %g Gb/s", device_port_name(run, fastest),
				 rate_of(fastest) / 1000.0);
	else
		return;
	/* Both ways are to find the same subject, which is a switch port. */
	if (port->node->type != NODE_SWITCH ||
	    (port->peer->node->type == NODE_SWITCH && port->peer->node->guid < port->node->guid))
		port = port->peer;
	add_finding(
		run, rail,
		(struct finding){ EFFECT_FAULT, FINDING_DEGRADED, device_port_name(run, port),
				  .message = phrase(run,
						    "the link from %s to %s is degraded: it runs "
						    "at %g Gb/s (%ux), where %s",
						    device_port_name(run, port),
						    device_port_name(run, port->peer),
						    rate_of(port) / 1000.0, near->width, instead),
				  .fix = "reseat or replace that cable" });
}

/* A connection takes the smaller of its two HCAs' MTUs, and asks nobody about the links between. */
static void check_mtu(struct diagnosis *run, struct rail *rail, const struct fabric_port *port)
{
	uint16_t a = info_of(run, rail->ends[0]->seen)->active_mtu,
		 b = info_of(run, rail->ends[1]->seen)->active_mtu;
	uint16_t used = a < b ? a : b, mtu = info_of(run, port)->active_mtu;

	if (!rail->mtu || mtu < rail->mtu)
		rail->mtu = mtu;
	if (mtu < used)
		add_finding(
			run, rail,
			(struct finding){
				EFFECT_FAULT, FINDING_MTU, device_port_name(run, port),
				.message = phrase(run,
						  "%s has an MTU of %u, and drops the packets of "
						  "%u bytes that the cards send",
						  device_port_name(run, port), mtu, used),
				.fix = "raise the MTU of that switch port and of its neighbour" });
}

void check_links(struct diagnosis *run, struct rail *rail)
{
	for (size_t i = 0; i < ARRAY_SIZE(rail->paths); i++) {
		array_for_each(hop, &rail->paths[i]) {
			const struct fabric_port *port = *hop;

			if (!port->peer || !is_active(run, rail, port) ||
			    !is_active(run, rail, port->peer))
				continue;
			if (!rail->rate_mbps || rate_of(port) < rail->rate_mbps)
				rail->rate_mbps = rate_of(port);
			/* An HCA's link is judged once, from the HCA's end. */
			if (port->node->type != NODE_SWITCH ||
			    port->peer->node->type == NODE_SWITCH)
				check_rate(run, rail, port);
			check_mtu(run, rail, port);
		}
	}
}
