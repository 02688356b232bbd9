/* SPDX-License-Identifier: BSD-2-Clause */
/* Sets ClientReregister in ports' PortInfo. */
#include "plugin/partitions/reregister.h"

#include "plugin/subnet/subnet.h"

#define BATCH 32

/* Starts from OpenSM's copy of PortInfo, as OpenSM does: the host has no say in what is written. */
static bool prepare_reregistration(osm_opensm_t *osm, uint64_t guid, struct smp_target *target,
				   struct smp *packet)
{
	osm_port_t *port = subnet_find_port(osm, guid);
	const ib_port_info_t *cached = port ? &port->p_physp->port_info : NULL;

	if (!cached || !(cached->capability_mask & IB_PORT_CAP_HAS_CLIENT_REREG))
		return false;
	*target = smp_target_of(osm, port->p_physp);
	*packet = smp_get(target, SMP_PORT_INFO, port->p_physp->port_num);
	if (cached->capability_mask & IB_PORT_CAP_HAS_EXT_SPEEDS)
		packet->modifier |= KNOWS_EXTENDED_SPEEDS;
	memcpy(packet->data, cached, sizeof(*cached));
	port_info_set_reregister(packet);
	return true;
}

/* Down a stale route, such a write would give another HCA this one's LID. */
static void write_if_still_there(struct plugin *plugin, struct smp *writes, const uint64_t *guids,
				 size_t count)
{
	struct smp questions[BATCH];
	size_t kept = 0;

	for (size_t i = 0; i < count; i++)
		questions[i] = smp_get(writes[i].target, SMP_NODE_INFO, 0);
	smp_run(plugin->smp, questions, count);
	for (size_t i = 0; i < count; i++)
		if (!questions[i].error &&
		    node_info_decode(questions[i].data).port_guid == guids[i])
			writes[kept++] = writes[i];
	smp_run(plugin->smp, writes, kept);
}

void request_reregistration(struct plugin *plugin, const uint64_t *guids, size_t count)
{
	osm_opensm_t *osm = plugin->osm;
	struct smp_target targets[BATCH];
	struct smp packets[BATCH];
	uint64_t addressees[BATCH];
	size_t next = 0;

	while (next < count && !osm->subn.opt.no_clients_rereg) {
		size_t size = 0;

		cl_plock_acquire(&osm->lock);
		for (; next < count && size < BATCH; next++)
			if (prepare_reregistration(osm, guids[next], &targets[size],
						   &packets[size]))
				addressees[size++] = guids[next];
		cl_plock_release(&osm->lock);
		write_if_still_there(plugin, packets, addressees, size);
	}
}
