/* SPDX-License-Identifier: BSD-2-Clause */
/* Subnet managers outside management: they get neither the M_Key nor the fabric. */
#include "plugin/guard/managers.h"

#include <stdlib.h>
#include <string.h>

#include "engine/core/feature.h"
#include "engine/trust/managers.h"
#include "plugin/guard/screen.h"
#include "plugin/subnet/subnet.h"

struct managers {
	struct plugin *plugin;
	struct screen port_info;

	/* Under OpenSM's lock. */
	struct policy *policy;
	bool has_hidden; /* some port's IsSM bit, since start-up */
};

static struct claimant claimant_in_subnet(osm_physp_t *endport)
{
	const osm_physp_t *edge = subnet_edge_port(endport);

	return (struct claimant){
		.guid = cl_ntoh64(endport->port_guid),
		.type = (enum node_type)osm_node_get_type(endport->p_node),
		.switch_guid = edge ? cl_ntoh64(edge->p_node->node_info.node_guid) : 0,
		.switch_port = edge ? edge->port_num : 0,
	};
}

bool port_is_management(const struct policy *policy, osm_physp_t *endport)
{
	return may_manage(policy, claimant_in_subnet(endport));
}

/* OpenSM hands over only to a manager in its list. */
static void guard_mastership(struct plugin *plugin)
{
	osm_subn_t *subnet = &plugin->osm->subn;
	osm_port_t *port;

	for_each_in_qmap(port, &subnet->port_guid_tbl) {
		cl_map_item_t *listed;

		if (!(port->p_physp->port_info.capability_mask & IB_PORT_CAP_IS_SM) ||
		    !is_foreign_manager(&plugin->engine, claimant_in_subnet(port->p_physp)))
			continue;
		listed = cl_qmap_remove(&subnet->sm_guid_tbl, port->guid);
		if (listed != cl_qmap_end(&subnet->sm_guid_tbl))
			free(listed);
	}
}

/* The master has the M_Key already, and a manager that overlooked it would become a second one. */
static bool is_the_master(const osm_subn_t *subnet, osm_physp_t *hca, const ib_port_info_t *info)
{
	const osm_physp_t *edge = subnet_edge_port(hca);

	return subnet->sm_state != IB_SMINFO_STATE_MASTER && edge && subnet_link_is_active(hca) &&
	       info->base_lid == edge->p_node->physp_table[0].port_info.master_sm_base_lid;
}

static bool may_be_asked(const struct managers *self, ib_net64_t guid, const ib_port_info_t *info)
{
	const osm_subn_t *subnet = &self->plugin->osm->subn;
	osm_port_t *port = osm_get_port_by_guid(subnet, guid);
	ib_net64_t m_key = subnet->opt.m_key_lookup ? info->m_key : subnet->opt.m_key;

	if (!m_key || !port || port->p_node->sw || guid == subnet->sm_port_guid ||
	    is_the_master(subnet, port->p_physp, info))
		return true;
	return self->policy && port_is_management(self->policy, port->p_physp);
}

/*
 * OpenSM sends SubnGet(SMInfo) to every port that has IsSM set, which root on any host can do. That
 * packet goes on to a program there, M_Key and all. So OpenSM reads a stranger's PortInfo without
 * the bit, which is then put back in its cache for the alarm.
 */
static void screen_port_info(const struct screen *screen, osm_madw_t *packet)
{
	struct managers *self = screen->self;
	osm_opensm_t *osm = self->plugin->osm;
	ib_port_info_t *info = ib_smp_get_payload_ptr(osm_madw_get_smp_ptr(packet));
	const osm_pi_context_t *request = osm_madw_get_pi_context_ptr(packet);
	bool hidden = false;
	osm_port_t *port;

	if (info->capability_mask & IB_PORT_CAP_IS_SM && !request->light_sweep &&
	    !request->set_method) {
		cl_plock_excl_acquire(&osm->lock);
		hidden = !may_be_asked(self, request->port_guid, info);
		self->has_hidden |= hidden;
		cl_plock_release(&osm->lock);
	}
	if (hidden)
		info->capability_mask &= ~IB_PORT_CAP_IS_SM;
	screen_pass(screen, packet);
	if (!hidden)
		return;
	cl_plock_excl_acquire(&osm->lock);
	port = osm_get_port_by_guid(&osm->subn, request->port_guid);
	if (port)
		port->p_physp->port_info.capability_mask |= IB_PORT_CAP_IS_SM;
	cl_plock_release(&osm->lock);
}

static void *create(struct engine *engine)
{
	struct plugin *plugin = plugin_of(engine);
	struct managers *self = calloc(1, sizeof(*self));

	if (self) {
		self->plugin = plugin;
		screen_follow_policy(plugin, &self->policy);
		screen_put_up(&self->port_info, plugin->osm->sm.pi_disp_h, screen_port_info, self);
	}
	return self;
}

static void destroy(void *context)
{
	struct managers *self = context;

	policy_unref(self->policy);
	free(self);
}

static bool has_unlisted_partner(struct plugin *plugin)
{
	osm_subn_t *subnet = &plugin->osm->subn;
	osm_port_t *port;

	for_each_in_qmap(port, &subnet->port_guid_tbl)
		if (port->p_physp->port_info.capability_mask & IB_PORT_CAP_IS_SM &&
		    port->guid != subnet->sm_port_guid &&
		    cl_qmap_get(&subnet->sm_guid_tbl, port->guid) ==
			    cl_qmap_end(&subnet->sm_guid_tbl) &&
		    port_is_management(plugin->engine.policy, port->p_physp))
			return true;
	return false;
}

static bool trust_has_changed(const struct managers *self)
{
	const struct engine *engine = &self->plugin->engine;

	return engine->state.in_force &&
	       !(self->policy && policy_trusts_alike(self->policy, engine->policy));
}

static void discovered(void *context)
{
	struct managers *self = context;
	struct plugin *plugin = self->plugin;
	bool look_again = trust_has_changed(self);

	screen_follow_policy(plugin, &self->policy);
	cl_plock_excl_acquire(&plugin->osm->lock);
	guard_mastership(plugin);
	/* The new policy may trust a manager that discovery was kept from asking. */
	look_again = look_again && self->has_hidden && has_unlisted_partner(plugin);
	cl_plock_release(&plugin->osm->lock);
	if (look_again)
		engine_request_sweep(&plugin->engine);
}

/* An `apply` may make a stranger a partner, or the reverse. */
static bool tighten(void *context, const struct change *change)
{
	struct managers *self = context;

	if (!change->in_sweep && trust_has_changed(self))
		discovered(self);
	screen_follow_policy(self->plugin, &self->policy);
	return true;
}

/* A standby has no rounds. */
static void tick(void *context, int64_t now)
{
	struct managers *self = context;

	(void)now;
	if (!engine_is_master(&self->plugin->engine))
		screen_follow_policy(self->plugin, &self->policy);
}

const struct feature managers_feature = {
	.name = "guard against foreign subnet managers",
	.create = create,
	.destroy = destroy,
	.discovered = discovered,
	.tighten = tighten,
	.tick = tick,
};
