/* SPDX-License-Identifier: BSD-2-Clause */
/* From PortInfo to a link's end. */
#include "plugin/subnet/cable.h"

static struct link_end describe_end(osm_physp_t *physp)
{
	const ib_port_info_t *info = &physp->port_info;
	const ib_port_info_t *agent =
		physp->p_node->sw ? &physp->p_node->physp_table[0].port_info : info;

	return link_end_decode(info, agent);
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
