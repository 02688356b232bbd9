/* SPDX-License-Identifier: BSD-2-Clause */
/* Looks for other masters, in MasterSMLID and by SMInfo. */
#include "engine/trust/mastership.h"

#include <errno.h>
#include <stdlib.h>

#include <opensm/osm_db_pack.h>

#include "lib/base/clock.h"
#include "engine/trust/doubt.h"
#include "plugin/guard/managers.h"
#include "plugin/subnet/subnet.h"

/* Shorter than any takeover, so a pause that allowed one always makes the proof too old. */
#define PROOF_LASTS (200 * MILLISECOND)
#define LOOK_EVERY (5 * SECOND)
#define ASK_RIVAL_EVERY SECOND

struct rival {
	uint64_t guid; /* 0 for none */
	uint16_t lid;
	struct smp_target target;
};

struct mastership {
	int64_t proved_at; /* monotonic */
	int64_t next_look;
	uint16_t predecessor; /* its LID stays in our port until our sweep has written ours */
	bool sees_partner;    /* at the last sweep */
	struct rival rival;
};

int mastership_create(struct plugin *plugin)
{
	plugin->mastership = calloc(1, sizeof(*plugin->mastership));
	return plugin->mastership ? 0 : -ENOMEM;
}

void mastership_destroy(struct plugin *plugin)
{
	free(plugin->mastership);
}

static bool is_outranked_by(osm_opensm_t *osm, const osm_remote_sm_t *other)
{
	uint8_t state = ib_sminfo_get_state(&other->smi);

	if (state == IB_SMINFO_STATE_NOTACTIVE ||
	    !subnet_find_port(osm, cl_ntoh64(other->smi.guid)))
		return false;
	return state == IB_SMINFO_STATE_MASTER ||
	       osm_sm_is_greater_than(ib_sminfo_get_priority(&other->smi), other->smi.guid,
				      osm->subn.opt.sm_priority, osm->subn.sm_port_guid);
}

bool mastership_is_yielding(struct plugin *plugin)
{
	osm_opensm_t *osm = plugin->osm;
	osm_remote_sm_t *other;
	bool yielding = false;

	cl_plock_acquire(&osm->lock);
	/* A manager that is still discovering gets this far only if it is to become master. */
	if (osm->subn.sm_state == IB_SMINFO_STATE_MASTER)
		for_each_in_qmap(other, &osm->subn.sm_guid_tbl)
			yielding |= is_outranked_by(osm, other);
	cl_plock_release(&osm->lock);
	return yielding;
}

/* The master that a port names, unless that is none or us. Needs OpenSM's lock. */
static uint16_t other_master_in(osm_opensm_t *osm, const ib_port_info_t *info)
{
	const osm_port_t *own = osm_get_port_by_guid(&osm->subn, osm->subn.sm_port_guid);
	uint16_t master = cl_ntoh16(info->master_sm_base_lid), remembered = 0, last;

	if (master > IB_LID_UCAST_END_HO ||
	    (own && info->master_sm_base_lid == own->p_physp->port_info.base_lid))
		return 0;
	/* After a reboot our port has no LID yet, but OpenSM knows the one it had. */
	osm_db_guid2lid_get(osm->sm.lid_mgr.p_g2l, cl_ntoh64(osm->subn.sm_port_guid), &remembered,
			    &last);
	return master == remembered ? 0 : master;
}

/* Returns the LID of another master, 0 for none, or -1 if our port did not answer. */
static int ask_own_port(struct plugin *plugin)
{
	osm_opensm_t *osm = plugin->osm;
	struct smp_target target;
	struct smp packet = { .target = &target,
			      .method = IB_MAD_METHOD_GET,
			      .attribute = IB_MAD_ATTR_PORT_INFO };
	ib_port_info_t info;
	osm_port_t *own;
	int other;

	cl_plock_acquire(&osm->lock);
	own = osm_get_port_by_guid(&osm->subn, osm->subn.sm_port_guid);
	if (own) {
		target = smp_target_of(osm, own->p_physp);
		packet.modifier = own->p_physp->port_num;
	}
	cl_plock_release(&osm->lock);
	if (!own || smp_run(plugin->smp, &packet, 1))
		return -1;

	memcpy(&info, packet.data, sizeof(info));
	cl_plock_acquire(&osm->lock);
	other = info.master_sm_base_lid == info.base_lid ? 0 : other_master_in(osm, &info);
	cl_plock_release(&osm->lock);
	return other;
}

/* What discovery has read of masters, past and present. */
struct traces {
	uint16_t other; /* the LID of another master that some switch names, or 0 */
	bool ours;      /* some switch, or our own port, names us */
	bool partner;   /* another subnet manager is running in management */
};

static struct traces find_traces(const struct plugin *plugin)
{
	osm_opensm_t *osm = plugin->osm;
	struct traces traces = { 0 };
	osm_port_t *port;

	cl_plock_acquire(&osm->lock);
	for_each_in_qmap(port, &osm->subn.port_guid_tbl) {
		const ib_port_info_t *info = &port->p_physp->port_info;
		uint16_t named = cl_ntoh16(info->master_sm_base_lid), other;
		bool own = port->guid == osm->subn.sm_port_guid;

		if (!port->discovery_count)
			continue;
		traces.partner |= !own && info->capability_mask & IB_PORT_CAP_IS_SM &&
				  port_is_management(plugin->policy, port->p_physp);
		/* A host could say anything. */
		if ((!own && !port->p_node->sw) || !named || named > IB_LID_UCAST_END_HO)
			continue;
		other = other_master_in(osm, info);
		traces.ours |= !other;
		if (other && !own)
			traces.other = other;
	}
	cl_plock_release(&osm->lock);
	return traces;
}

/* A power cut wipes out all traces, those of a partner's time as master too. */
static void review_partner(struct plugin *plugin, const struct traces *traces)
{
	struct stored_state *state = &plugin->state;

	if (state->has_partner && !plugin->master && !traces->ours)
		doubt_note_lapse(plugin, LAPSE_OTHER_MASTER);
	plugin->mastership->sees_partner = traces->partner;
	plugin->state_unsaved |= traces->partner && !state->has_partner;
	state->has_partner |= traces->partner;
}

void mastership_note_applied(struct plugin *plugin)
{
	plugin->state_unsaved |= plugin->state.has_partner != plugin->mastership->sees_partner;
	plugin->state.has_partner = plugin->mastership->sees_partner;
}

/* One outside management is not asked, as that would show it the M_Key. Its writes are lapses. */
static struct rival manager_with_lid(const struct plugin *plugin, uint16_t lid)
{
	osm_opensm_t *osm = plugin->osm;
	struct rival found = { 0 };
	osm_port_t *port;

	cl_plock_acquire(&osm->lock);
	for_each_in_qmap(port, &osm->subn.port_guid_tbl) {
		const ib_port_info_t *info = &port->p_physp->port_info;

		if (port->discovery_count && port->guid != osm->subn.sm_port_guid &&
		    info->capability_mask & IB_PORT_CAP_IS_SM && cl_ntoh16(info->base_lid) == lid &&
		    (!plugin->state.in_force || port_is_management(plugin->policy, port->p_physp)))
			found = (struct rival){ cl_ntoh64(port->guid), lid,
						smp_target_of(osm, port->p_physp) };
	}
	cl_plock_release(&osm->lock);
	return found;
}

static bool claims_to_be_master(struct plugin *plugin, const struct rival *rival)
{
	struct smp packet = { .target = &rival->target,
			      .method = IB_MAD_METHOD_GET,
			      .attribute = IB_MAD_ATTR_SM_INFO };
	ib_sm_info_t info;

	if (!rival->guid || smp_run(plugin->smp, &packet, 1))
		return false;
	memcpy(&info, packet.data, sizeof(info));
	return ib_sminfo_get_state(&info) == IB_SMINFO_STATE_MASTER;
}

static void raise_contested(struct plugin *plugin, const struct rival *rival)
{
	struct buf name = { 0 };

	policy_port_name(plugin->policy, rival->guid, &name);
	alarm_raise(plugin, "second_master", "",
		    "stop one of the two, and give both the same sm_key before you start it again",
		    "the subnet manager on %s is master too, so no key is granted",
		    buf_text(&name));
	buf_free(&name);
}

void mastership_examine(struct plugin *plugin)
{
	struct mastership *self = plugin->mastership;
	int named = ask_own_port(plugin);
	struct traces traces = find_traces(plugin);
	uint16_t other = named > 0 ? (uint16_t)named : traces.other;
	bool was_contested = self->rival.guid;
	struct rival rival = { 0 };

	self->predecessor = named > 0 ? (uint16_t)named : 0;
	self->proved_at = named >= 0 ? clock_monotonic() : 0;
	review_partner(plugin, &traces);
	if (other || was_contested)
		rival = manager_with_lid(plugin, other ? other : self->rival.lid);
	if (claims_to_be_master(plugin, &rival)) {
		self->rival = rival;
		raise_contested(plugin, &rival);
	} else {
		mastership_forget(plugin);
	}
	/* While a contest lasts nothing is granted, so the ports are examined again at its end. */
	if (was_contested ? !self->rival.guid : other)
		doubt_note_lapse(plugin, LAPSE_OTHER_MASTER);
}

void mastership_forget(struct plugin *plugin)
{
	plugin->mastership->rival = (struct rival){ 0 };
	alarm_clear(plugin, "second_master", "");
}

bool mastership_prove(struct plugin *plugin)
{
	struct mastership *self = plugin->mastership;
	int named;

	if (plugin->state.lapse)
		return false;
	if (self->proved_at && clock_monotonic() - self->proved_at < PROOF_LASTS)
		return true;
	named = ask_own_port(plugin);
	if (named < 0)
		return false;
	if (!named)
		self->predecessor = 0;
	if (named && named != self->predecessor && named != self->rival.lid) {
		plugin_log(plugin, OSM_LOG_SYS, "the manager at LID %d has been master", named);
		doubt_note_lapse(plugin, LAPSE_OTHER_MASTER);
		plugin_request_sweep(plugin);
		return false;
	}
	self->proved_at = clock_monotonic();
	return true;
}

void mastership_note_subnet_up(struct plugin *plugin)
{
	if (!plugin->osm->subn.subnet_initialization_error)
		plugin->mastership->predecessor = 0;
}

bool mastership_is_contested(const struct plugin *plugin)
{
	return plugin->mastership->rival.guid;
}

void mastership_tick(struct plugin *plugin, int64_t now)
{
	struct mastership *self = plugin->mastership;

	if (!plugin_may_write(plugin) || now < self->next_look)
		return;
	if (mastership_prove(plugin) && self->rival.guid &&
	    !claims_to_be_master(plugin, &self->rival))
		plugin_request_sweep(plugin);
	self->next_look = clock_monotonic() + (self->rival.guid ? ASK_RIVAL_EVERY : LOOK_EVERY);
}
