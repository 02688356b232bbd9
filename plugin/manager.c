/* SPDX-License-Identifier: BSD-2-Clause */
/* Asks OpenSM, and the devices, who is sweeping and who is master. */
#include "plugin/manager.h"

#include "plugin/partitions/file.h"
#include "plugin/subnet/subnet.h"

#include <opensm/osm_db_pack.h>

/* With no alias GUID to assign, OpenSM's sweeper does nothing for this signal. */
#define PROBE_SIGNAL OSM_SIGNAL_GUID_PROCESS_REQUEST
#define PROBE_AFTER (200 * MILLISECOND)
#define HIGHEST_PRIORITY 15

void manager_request_sweep(struct engine *engine)
{
	osm_opensm_t *osm = plugin_of(engine)->osm;

	osm->subn.force_heavy_sweep = TRUE;
	osm_sm_signal(&osm->sm, OSM_SIGNAL_SWEEP);
}

/* The sweeper takes its signals only between sweeps, so a probe that is gone means it has ended. */
bool manager_sweep_has_ended(struct engine *engine)
{
	struct plugin *plugin = plugin_of(engine);
	osm_sm_t *sm = &plugin->osm->sm;
	bool taken;

	if (engine_now(engine) - engine->phase_since <= PROBE_AFTER)
		return false;
	if (plugin->probed_phase != engine->phase_since) {
		plugin->probed_phase = engine->phase_since;
		osm_sm_signal(sm, PROBE_SIGNAL);
		return false;
	}
	cl_spinlock_acquire(&sm->signal_lock);
	taken = !(sm->signal_mask & 1U << PROBE_SIGNAL);
	cl_spinlock_release(&sm->signal_lock);
	if (taken)
		partition_file_offered(plugin);
	return taken;
}

enum sm_state manager_state(struct engine *engine)
{
	osm_opensm_t *osm = plugin_of(engine)->osm;
	uint8_t state;

	cl_spinlock_acquire(&osm->sm.state_lock);
	state = osm->subn.sm_state;
	cl_spinlock_release(&osm->sm.state_lock);
	if (state == IB_SMINFO_STATE_MASTER)
		return SM_MASTER;
	return state == IB_SMINFO_STATE_DISCOVERING ? SM_DISCOVERING : SM_STANDBY;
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

bool manager_is_yielding(struct engine *engine)
{
	osm_opensm_t *osm = plugin_of(engine)->osm;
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

/*
 * A heavy sweep sets the priority from opensm.conf only if the file's value has changed, so ours
 * stays. osm_set_sm_priority() would add nothing but a trap, and a standby that outranks the master
 * sends that at each poll anyway.
 */
void manager_set_rank(struct engine *engine, enum rank rank)
{
	struct plugin *plugin = plugin_of(engine);
	osm_subn_opt_t *options = &plugin->osm->subn.opt;
	uint8_t in_file = options->file_opts ? options->file_opts->sm_priority : 0;
	uint8_t current = options->sm_priority, wanted;

	if (current != plugin->priority_set || in_file != plugin->priority_in_file)
		plugin->priority_configured = current;
	wanted = rank == RANK_FIRST ? HIGHEST_PRIORITY : plugin->priority_configured;
	if (rank == RANK_BELOW_FIRST && wanted == HIGHEST_PRIORITY)
		wanted--;
	plugin->priority_in_file = in_file;
	plugin->priority_set = wanted;
	if (wanted == current)
		return;
	options->sm_priority = wanted;
	engine_log(engine, "sm_priority %d gives way to %d, as `ibtenant handover` has chosen %s",
		   current, wanted, rank == RANK_FIRST ? "this manager" : "another manager");
}

bool manager_read_own_lids(struct engine *engine, struct own_lids *lids)
{
	struct plugin *plugin = plugin_of(engine);
	osm_opensm_t *osm = plugin->osm;
	struct smp_target target;
	struct smp packet = smp_get(&target, SMP_PORT_INFO, 0);
	osm_port_t *own;
	uint16_t last;

	cl_plock_acquire(&osm->lock);
	own = osm_get_port_by_guid(&osm->subn, osm->subn.sm_port_guid);
	if (own) {
		target = smp_target_of(osm, own->p_physp);
		packet.modifier = own->p_physp->port_num;
		lids->lid = cl_ntoh16(own->p_physp->port_info.base_lid);
	}
	osm_db_guid2lid_get(osm->sm.lid_mgr.p_g2l, cl_ntoh64(osm->subn.sm_port_guid),
			    &lids->former_lid, &last);
	cl_plock_release(&osm->lock);
	if (!own || smp_run(plugin->smp, &packet, 1))
		return false;
	lids->lid = port_info_decode(packet.data).lid;
	lids->master_lid = port_info_decode(packet.data).master_lid;
	return true;
}

bool manager_claims_mastership(struct engine *engine, uint64_t guid)
{
	struct plugin *plugin = plugin_of(engine);
	osm_opensm_t *osm = plugin->osm;
	struct smp_target target;
	struct smp packet = smp_get(&target, SMP_SM_INFO, 0);
	osm_port_t *port;

	cl_plock_acquire(&osm->lock);
	port = osm_get_port_by_guid(&osm->subn, cl_hton64(guid));
	if (port)
		target = smp_target_of(osm, port->p_physp);
	cl_plock_release(&osm->lock);
	return port && !smp_run(plugin->smp, &packet, 1) && sm_info_decode(packet.data).is_master;
}
