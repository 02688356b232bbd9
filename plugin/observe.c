/* SPDX-License-Identifier: BSD-2-Clause */
/* From OpenSM's traps and counters to the engine's. */
#include "plugin/observe.h"

#include "engine/watch/traffic.h"
#include "engine/watch/violations.h"

#define FIRST_BAD_KEY_TRAP 256

/* The M_Key or Q_Key that was tried is never read: it may be a secret, or nearly one. */
static void observe_trap(struct engine *engine, const ib_mad_notice_attr_t *notice)
{
	unsigned int kind =
		cl_ntoh16(notice->g_or_v.generic.trap_num) - (unsigned int)FIRST_BAD_KEY_TRAP;
	struct offence offence = { .kind = kind };

	if (!ib_notice_is_generic(notice) || kind > SWITCH_P_KEY)
		return;
	if (kind == BAD_M_KEY) {
		offence.source_lid = cl_ntoh16(notice->data_details.ntc_256.lid);
		offence.target_lid = cl_ntoh16(notice->issuer_lid);
	} else {
		offence.source_lid = cl_ntoh16(notice->data_details.ntc_257_258.lid1);
		offence.target_lid = cl_ntoh16(notice->data_details.ntc_257_258.lid2);
	}
	if (kind == BAD_P_KEY)
		offence.pkey = (uint16_t)cl_ntoh32(notice->data_details.ntc_257_258.key);
	/* A limited member's broadcast, such as ARP, also arrives at the other limited members. */
	if (kind == BAD_P_KEY && offence.target_lid >= IB_LID_MCAST_START_HO &&
	    !pkey_is_full(offence.pkey))
		return;
	if (kind == SWITCH_P_KEY)
		offence.pkey = cl_ntoh16(notice->data_details.ntc_259.pkey);
	violations_count(engine, offence, 1);
}

static void observe_errors(struct engine *engine, const osm_epi_pe_event_t *errors)
{
	uint64_t count = errors->rcv_constraint_err + errors->xmit_constraint_err;
	struct offence offence = { .kind = CONSTRAINT_ERRORS,
				   .node_guid = errors->port_id.node_guid,
				   .port = errors->port_id.port_num };

	if (count)
		violations_count(engine, offence, count);
}

static void observe_traffic(struct engine *engine, const osm_epi_dc_event_t *counters)
{
	traffic_count(engine, (struct counter_reading){ counters->port_id.node_guid,
							counters->port_id.port_num,
							counters->xmit_data, counters->rcv_data });
}

void observe(struct engine *engine, osm_epi_event_id_t event, const void *data)
{
	if (osm_exit_flag)
		return;
	if (event == OSM_EVENT_ID_TRAP)
		observe_trap(engine, data);
	else if (event == OSM_EVENT_ID_PORT_ERRORS)
		observe_errors(engine, data);
	else if (event == OSM_EVENT_ID_PORT_DATA_COUNTERS)
		observe_traffic(engine, data);
}
