/* SPDX-License-Identifier: BSD-2-Clause */
/* From PortInfo to a link's end. */
#include "plugin/subnet/cable.h"

#include "lib/ib/link_speed.h"
#include "mad/attributes.h"

/* The highest of a set of four speeds, in the place of the active speed in its byte. */
static uint8_t as_active(unsigned int speeds)
{
	uint8_t highest = 8;

	while (highest && !(speeds & highest))
		highest >>= 1;
	return (uint8_t)(highest << 4);
}

static struct link_end describe_end(osm_physp_t *physp)
{
	const ib_port_info_t *info = &physp->port_info;
	const ib_port_info_t *agent =
		physp->p_node->sw ? &physp->p_node->physp_table[0].port_info : info;
	/* As it would read if the link ran at the best speed that this end allows. */
	ib_port_info_t at_best = *info;

	at_best.link_speed = as_active(ib_port_info_get_link_speed_sup(info) &
				       ib_port_info_get_link_speed_enabled(info));
	at_best.link_speed_ext = as_active(ib_port_info_get_link_speed_ext_sup(info) &
					   ib_port_info_get_link_speed_ext_enabled(info));
	return (struct link_end){
		.active = { port_info_lane_mbps(info, agent), widest(info->link_width_active) },
		.enabled = { port_info_lane_mbps(&at_best, agent),
			     widest(info->link_width_supported & info->link_width_enabled) },
		.widest = widest(info->link_width_supported),
		.is_new = ib_port_info_get_port_state(info) < IB_LINK_ARMED,
	};
}

bool subnet_describe_cable(osm_opensm_t *osm, uint64_t switch_guid, uint8_t number,
			   struct link_end ends[2])
{
	osm_node_t *node = osm_get_node_by_guid(&osm->subn, cl_hton64(switch_guid));
	osm_physp_t *physp = node && number < osm_node_get_num_physp(node) ?
				     osm_node_get_physp_ptr(node, number) :
				     NULL;

	/* Of a port that is Down, no rate is defined. */
	if (!physp || !physp->p_remote_physp || osm_physp_get_port_state(physp) == IB_LINK_DOWN)
		return false;
	ends[0] = describe_end(physp);
	ends[1] = describe_end(physp->p_remote_physp);
	return true;
}
