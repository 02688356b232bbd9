/* SPDX-License-Identifier: BSD-2-Clause */
/* Enforcement bits and client reregistration. */
#include "plugin/smp/port_info.h"

#include <string.h>

#include "plugin/smp/smp.h"
#include "plugin/subnet/subnet.h"

/* SwitchInfo's InboundEnforcementCap and OutboundEnforcementCap. */
#define CAN_ENFORCE_INBOUND 0x80
#define CAN_ENFORCE_OUTBOUND 0x40
/* In the attribute modifier: the sender understands extended link speeds. */
#define EXTENDED_SPEEDS_MODIFIER (UINT32_C(1) << 31)
#define BATCH 32

uint8_t enforcement_advertised_in(const ib_switch_info_t *info)
{
	return (info->flags & CAN_ENFORCE_INBOUND ? ENFORCE_INBOUND : 0) |
	       (info->flags & CAN_ENFORCE_OUTBOUND ? ENFORCE_OUTBOUND : 0);
}

static struct smp get_port_info(const struct smp_target *target, uint8_t port_number)
{
	return smp_get(target, IB_MAD_ATTR_PORT_INFO, port_number);
}

/* Of a port that is Down only the state is defined, so the rest is not used or written back. */
static bool is_valid(const struct smp *reply)
{
	return reply->ok && ib_port_info_get_port_state(smp_port_info(reply)) != IB_LINK_DOWN;
}

static ib_port_info_t *info_in(struct smp *packet)
{
	return (ib_port_info_t *)(void *)packet->data;
}

/* Turns a reply into a write that leaves the link's state alone. */
static ib_port_info_t *begin_write(struct smp *packet)
{
	ib_port_info_t *info = info_in(packet);

	packet->method = IB_MAD_METHOD_SET;
	ib_port_info_set_port_state(info, IB_LINK_NO_CHANGE);
	info->state_info2 = 0;
	return info;
}

static void cache_enforcement(osm_opensm_t *osm, const struct link_tables *link)
{
	osm_port_t *port;
	osm_physp_t *edge;

	/* OpenSM's later writes of PortInfo start from this copy. */
	cl_plock_excl_acquire(&osm->lock);
	port = subnet_find_port(osm, link->guid);
	edge = port ? subnet_edge_port(port->p_physp) : NULL;
	if (edge)
		edge->port_info.vl_enforce =
			(edge->port_info.vl_enforce & ~ENFORCE_BOTH) | link->enforced;
	cl_plock_release(&osm->lock);
}

static void read_batch(struct plugin *plugin, struct link_tables **links, struct smp *packets,
		       size_t count)
{
	for (size_t i = 0; i < count; i++)
		packets[i] = get_port_info(&links[i]->edge.target, links[i]->edge.switch_port);
	smp_run(plugin->smp, packets, count);
	for (size_t i = 0; i < count; i++) {
		uint8_t enforced = info_in(&packets[i])->vl_enforce & ENFORCE_BOTH;

		if (!packets[i].ok) {
			links[i]->edge.silent = true;
		} else if (is_valid(&packets[i]) && enforced != links[i]->enforced) {
			links[i]->enforced = enforced;
			cache_enforcement(plugin->osm, links[i]);
		}
	}
}

static void turn_on_batch(struct plugin *plugin, struct link_tables **links, struct smp *packets,
			  size_t count)
{
	size_t writes = 0;

	read_batch(plugin, links, packets, count);
	for (size_t i = 0; i < count; i++) {
		if (!is_valid(&packets[i]))
			continue;
		begin_write(&packets[i])->vl_enforce |= links[i]->enforceable;
		packets[writes++] = packets[i];
	}
	smp_run(plugin->smp, packets, writes);
	read_batch(plugin, links, packets, count);
}

static void for_enforceable(struct plugin *plugin, struct link_tables *const *links, size_t count,
			    bool turn_on)
{
	struct link_tables *batch[BATCH];
	struct smp packets[BATCH];
	size_t size = 0;

	for (size_t i = 0; i < count; i++) {
		if (!links[i]->cut_off &&
		    links[i]->enforceable & ~(turn_on ? links[i]->enforced : 0))
			batch[size++] = links[i];
		if (size == BATCH || (size && i + 1 == count)) {
			(turn_on ? turn_on_batch : read_batch)(plugin, batch, packets, size);
			size = 0;
		}
	}
}

void enforcement_read(struct plugin *plugin, struct link_tables *const *links, size_t count)
{
	for_enforceable(plugin, links, count, false);
}

void enforcement_turn_on(struct plugin *plugin, struct link_tables *const *links, size_t count)
{
	for_enforceable(plugin, links, count, true);
}

bool disable_switch_port(struct plugin *plugin, const struct smp_target *target, uint8_t number)
{
	struct smp packet = get_port_info(target, number);

	if (smp_run(plugin->smp, &packet, 1) || !is_valid(&packet))
		return false;
	ib_port_info_set_port_phys_state(IB_PORT_PHYS_STATE_DISABLED, begin_write(&packet));
	return smp_run(plugin->smp, &packet, 1) == 0;
}

/* Starts from OpenSM's copy of PortInfo, as OpenSM does: the host has no say in what is written. */
static bool prepare_reregistration(osm_opensm_t *osm, uint64_t guid, struct smp_target *target,
				   struct smp *packet)
{
	osm_port_t *port = subnet_find_port(osm, guid);
	const ib_port_info_t *cached = port ? &port->p_physp->port_info : NULL;

	if (!cached || !(cached->capability_mask & IB_PORT_CAP_HAS_CLIENT_REREG))
		return false;
	*target = smp_target_of(osm, port->p_physp);
	*packet = get_port_info(target, port->p_physp->port_num);
	if (cached->capability_mask & IB_PORT_CAP_HAS_EXT_SPEEDS)
		packet->modifier |= EXTENDED_SPEEDS_MODIFIER;
	memcpy(packet->data, cached, sizeof(*cached));
	ib_port_info_set_client_rereg(begin_write(packet), 1);
	return true;
}

/* Down a stale route, such a write would give another HCA this one's LID. */
static void write_if_still_there(struct plugin *plugin, struct smp *writes, const uint64_t *guids,
				 size_t count)
{
	struct smp questions[BATCH];
	size_t kept = 0;

	for (size_t i = 0; i < count; i++)
		questions[i] = smp_get_node_info(writes[i].target);
	smp_run(plugin->smp, questions, count);
	for (size_t i = 0; i < count; i++)
		if (questions[i].ok &&
		    cl_ntoh64(smp_node_info(&questions[i]).port_guid) == guids[i])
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
