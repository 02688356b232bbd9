/* SPDX-License-Identifier: BSD-2-Clause */
/* NodeInfo through every switch port. */
#include "plugin/guard/sightings.h"

#include <stdlib.h>

#include "plugin/subnet/subnet.h"

#define MAX_PORTS (UINT8_MAX + 1)

/* Packet 0 goes to the switch itself, and the others through its linked ports. */
struct probes {
	struct smp_target targets[MAX_PORTS];
	struct smp packets[MAX_PORTS];
	uint8_t numbers[MAX_PORTS];
	size_t count;
};

static void add_probe(struct probes *probes, struct smp_target target, uint8_t number)
{
	probes->targets[probes->count] = target;
	probes->numbers[probes->count] = number;
	probes->packets[probes->count] = smp_get(&probes->targets[probes->count], SMP_NODE_INFO, 0);
	probes->count++;
}

static void plan_probes(osm_opensm_t *osm, osm_node_t *node, struct probes *probes)
{
	osm_physp_t *port0 = osm_node_get_physp_ptr(node, 0);

	if (!port0)
		return;
	add_probe(probes, smp_target_of(osm, port0), 0);
	for (unsigned int number = 1; number < osm_node_get_num_physp(node); number++) {
		const osm_physp_t *physp = osm_node_get_physp_ptr(node, number);
		struct smp_target beyond = { probes->targets[0].path,
					     cl_ntoh64(osm->subn.opt.m_key) };

		if (!physp || osm_physp_get_port_state(physp) <= IB_LINK_DOWN)
			continue;
		if (physp->p_remote_physp)
			beyond.m_key = smp_target_of(osm, physp->p_remote_physp).m_key;
		if (dr_path_extend(&beyond.path, (uint8_t)number) == 0)
			add_probe(probes, beyond, (uint8_t)number);
	}
}

static void take_answers(const struct probes *probes, uint64_t switch_guid,
			 struct sightings *sightings)
{
	struct node_info own = node_info_decode(probes->packets[0].data);

	/* After recabling, the path that OpenSM remembers may lead to another switch. */
	if (probes->packets[0].error || own.guid != switch_guid)
		return;
	for (size_t i = 1; i < probes->count; i++) {
		struct node_info info = node_info_decode(probes->packets[i].data);
		struct sighting sighting = {
			.to_switch = probes->targets[0],
			.switch_guid = switch_guid,
			.switch_port = probes->numbers[i],
			.toward_manager = probes->numbers[i] == own.local_port,
			.guid = info.port_guid,
			.node_guid = info.guid,
			.port = info.local_port,
			.is_switch = info.type == NODE_SWITCH,
		};

		if (!probes->packets[i].error)
			array_add(sightings, sighting);
	}
}

void sightings_collect(struct plugin *plugin, struct sightings *sightings)
{
	struct probes *probes = malloc(sizeof(*probes));
	cl_qmap_t *switches = &plugin->osm->subn.sw_guid_tbl;
	ib_net64_t guid = 0;
	bool more = probes;

	sightings->failed |= !probes;
	while (more && !osm_exit_flag) {
		cl_map_item_t *item;

		probes->count = 0;
		cl_plock_acquire(&plugin->osm->lock);
		item = cl_qmap_get_next(switches, guid);
		more = item != cl_qmap_end(switches);
		if (more) {
			guid = cl_qmap_key(item);
			plan_probes(plugin->osm, ((osm_switch_t *)item)->p_node, probes);
		}
		cl_plock_release(&plugin->osm->lock);

		smp_run(plugin->smp, probes->packets, probes->count);
		if (probes->count)
			take_answers(probes, cl_ntoh64(guid), sightings);
	}
	free(probes);
}
