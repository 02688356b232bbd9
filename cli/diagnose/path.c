/* SPDX-License-Identifier: BSD-2-Clause */
/* Follows a rail's route both ways. */
#include "cli/diagnose/diagnosis.h"

#define LIDS_PER_BLOCK 64
#define SWEEP_FIX                                                                               \
	"see in 'ibtenant status' and OpenSM's log whether a master is running and its sweeps " \
	"succeed"

bool check_active(struct diagnosis *run, struct rail *rail, const struct fabric_port *port)
{
	const struct port_info *info = port_info_of(run, port);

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
	const struct fabric_port *last = path->items[path->count - 1];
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

/* Each time that the trace stops at a switch for want of its entry, that one entry is read. */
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
	bool arrives = check_active(run, rail, a);

	arrives &= check_active(run, rail, b);
	arrives = arrives && follow(run, rail, a, b, &rail->paths[0]) &&
		  follow(run, rail, b, a, &rail->paths[1]);
	run->failed |= rail->paths[0].failed || rail->paths[1].failed;
	if (!arrives)
		rail->paths[0].count = rail->paths[1].count = 0;
	return arrives;
}
