/* SPDX-License-Identifier: BSD-2-Clause */
/* The table of operations. Those here take OpenSM's lock, and leave the work to the folders. */
#include "plugin/backend.h"

#include <errno.h>

#include "engine/core/feature.h"
#include "mad/link_tables.h"
#include "mad/port_info.h"
#include "mad/route_check.h"
#include "plugin/core/features.h"
#include "plugin/counters.h"
#include "plugin/hangup.h"
#include "plugin/manager.h"
#include "plugin/partitions/partitions.h"
#include "plugin/posture/checks.h"
#include "plugin/posture/conf.h"
#include "plugin/smp/agent.h"
#include "plugin/smp/links.h"
#include "plugin/subnet/cable.h"
#include "plugin/subnet/subnet.h"
#include "plugin/subnet/withhold.h"

/* osm_log() formats into a buffer of 4,096 bytes, and does not check that it fits. */
#define MAX_LOG_LINE 3000

static int start(struct engine *engine)
{
	/* Intruders go before anything plans with them, and QoS hooks into what routing picks. */
	static const struct feature *const features[] = {
		&duplicates_feature, &intruders_feature, &node_info_feature, &managers_feature,
		&sa_guard_feature,   &routing_feature,   &qos_feature,       &speeds_feature,
	};
	struct plugin *plugin = plugin_of(engine);

	plugin->smp = agent_open(plugin->osm);
	if (!plugin->smp)
		return -EIO;
	plugin->counters = counters_open(plugin->osm);
	opensm_conf_review(plugin);
	for (size_t i = 0; i < ARRAY_SIZE(features); i++)
		features_add(engine, features[i]);
	return 0;
}

static struct backend_settings settings(const struct engine *engine)
{
	const osm_opensm_t *osm = plugin_of(engine)->osm;

	return (struct backend_settings){
		.version = osm->osm_version,
		.sm_guid = cl_ntoh64(osm->subn.sm_port_guid),
		.former_master_guid = cl_ntoh64(osm->sm.master_sm_guid),
		.allow_both_pkeys = osm->subn.opt.allow_both_pkeys,
		.routing_engines = osm->subn.opt.routing_engine_names,
	};
}

static void write_log(struct engine *engine, const char *line)
{
	osm_log(&plugin_of(engine)->osm->log, OSM_LOG_SYS, "osmtenant: %.*s\n", MAX_LOG_LINE, line);
}

static bool is_stopping(const struct engine *engine)
{
	(void)engine;
	return osm_exit_flag;
}

static bool take_hangup(struct engine *engine, struct control_peer *sender)
{
	(void)engine;
	hangup_watch();
	return hangup_take(sender);
}

static json_t *posture(struct engine *engine)
{
	return posture_checks(plugin_of(engine));
}

static struct fabric *fabric(struct engine *engine)
{
	osm_opensm_t *osm = plugin_of(engine)->osm;
	struct fabric *found;

	cl_plock_acquire(&osm->lock);
	found = subnet_fabric(osm);
	cl_plock_release(&osm->lock);
	return found;
}

static enum link_state link_state(struct engine *engine, uint64_t guid)
{
	osm_opensm_t *osm = plugin_of(engine)->osm;
	enum link_state state = LINK_GONE;
	osm_port_t *port;

	cl_plock_acquire(&osm->lock);
	port = subnet_find_port(osm, guid);
	if (port)
		state = subnet_link_is_active(port->p_physp) ? LINK_ACTIVE : LINK_NOT_ACTIVE;
	cl_plock_release(&osm->lock);
	return state;
}

static bool edge_is_orphaned(struct engine *engine, uint64_t switch_guid, uint8_t number)
{
	osm_opensm_t *osm = plugin_of(engine)->osm;
	const osm_physp_t *edge = NULL, *hca;
	bool orphaned = switch_guid;
	osm_node_t *node;

	cl_plock_acquire(&osm->lock);
	node = osm_get_node_by_guid(&osm->subn, cl_hton64(switch_guid));
	if (node && node->discovery_count && number < osm_node_get_num_physp(node))
		edge = osm_node_get_physp_ptr(node, number);
	hca = edge ? edge->p_remote_physp : NULL;
	if (edge)
		orphaned = osm_physp_get_port_state(edge) >= IB_LINK_ARMED &&
			   !(hca && subnet_find_port(osm, cl_ntoh64(hca->port_guid)));
	cl_plock_release(&osm->lock);
	return orphaned;
}

static uint64_t port_with_lid(struct engine *engine, uint16_t lid)
{
	osm_opensm_t *osm = plugin_of(engine)->osm;
	const osm_port_t *port;
	uint64_t guid;

	cl_plock_acquire(&osm->lock);
	port = osm_get_port_by_lid_ho(&osm->subn, lid);
	guid = port ? cl_ntoh64(port->guid) : 0;
	cl_plock_release(&osm->lock);
	return guid;
}

static int load_link(struct engine *engine, struct arena *arena, uint64_t guid,
		     struct link_tables *link)
{
	struct plugin *plugin = plugin_of(engine);
	int error;

	cl_plock_acquire(&plugin->osm->lock);
	error = link_load(plugin, arena, guid, link);
	cl_plock_release(&plugin->osm->lock);
	return error;
}

static bool describe_cable(struct engine *engine, uint64_t switch_guid, uint8_t number,
			   struct link_end ends[2])
{
	osm_opensm_t *osm = plugin_of(engine)->osm;
	bool known;

	cl_plock_acquire(&osm->lock);
	known = subnet_describe_cable(osm, switch_guid, number, ends);
	cl_plock_release(&osm->lock);
	return known;
}

static void check_routes(struct engine *engine, struct link_tables *const *links, size_t count)
{
	struct link_access access = link_access_of(plugin_of(engine));

	links_check_routes(&access, links, count);
}

static void read_links(struct engine *engine, struct link_tables *const *links, size_t count)
{
	struct link_access access = link_access_of(plugin_of(engine));

	links_read(&access, links, count);
}

static void read_enforcement(struct engine *engine, struct link_tables *const *links, size_t count)
{
	struct link_access access = link_access_of(plugin_of(engine));

	links_read_enforcement(&access, links, count);
}

static void enforce(struct engine *engine, struct link_tables *const *links, size_t count)
{
	struct link_access access = link_access_of(plugin_of(engine));

	links_enforce(&access, links, count);
}

static enum program_result program(struct engine *engine, enum program_step step,
				   struct link_tables *const *links, size_t count)
{
	struct link_access access = link_access_of(plugin_of(engine));

	links_program(&access, links, count);
	if (step == PROGRAM_GRANT)
		links_enforce(&access, links, count);
	return PROGRAM_DONE;
}

static bool withhold(struct engine *engine, uint64_t guid)
{
	osm_opensm_t *osm = plugin_of(engine)->osm;
	osm_port_t *port;
	bool withheld;

	cl_plock_excl_acquire(&osm->lock);
	port = subnet_find_port(osm, guid);
	withheld = port && !port->p_node->sw && port->guid != osm->subn.sm_port_guid;
	if (withheld)
		withhold_endport(port);
	cl_plock_release(&osm->lock);
	return withheld;
}

static void withhold_all_new(struct engine *engine)
{
	osm_opensm_t *osm = plugin_of(engine)->osm;

	cl_plock_excl_acquire(&osm->lock);
	withhold_new_links(osm);
	cl_plock_release(&osm->lock);
	/* This has OpenSM sweep again. */
	osm->subn.subnet_initialization_error = TRUE;
}

/* The master has given the configured M_Key to all ports. */
static int walk(struct engine *engine, struct walk *progress)
{
	struct plugin *plugin = plugin_of(engine);

	return walk_step(progress, plugin->smp, cl_ntoh64(plugin->osm->subn.opt.m_key));
}

static uint64_t packets_sent(const struct engine *engine)
{
	const struct smp_channel *channel = plugin_of(engine)->smp;

	return channel ? channel->sent : 0;
}

const struct backend opensm_backend = {
	.synchronous = true,

	.start = start,
	.settings = settings,
	.log = write_log,
	.is_stopping = is_stopping,
	.take_hangup = take_hangup,
	.posture = posture,

	.request_sweep = manager_request_sweep,
	.sweep_has_ended = manager_sweep_has_ended,
	.sm_state = manager_state,
	.is_yielding = manager_is_yielding,
	.read_own_lids = manager_read_own_lids,
	.claims_mastership = manager_claims_mastership,
	.set_rank = manager_set_rank,

	.fabric = fabric,
	.link_state = link_state,
	.edge_is_orphaned = edge_is_orphaned,
	.port_with_lid = port_with_lid,
	.load_link = load_link,
	.describe_cable = describe_cable,

	.check_routes = check_routes,
	.read_links = read_links,
	.read_enforcement = read_enforcement,
	.enforce = enforce,
	.program = program,
	.authorised = partitions_update,
	.withhold = withhold,
	.withhold_new_links = withhold_all_new,
	.walk = walk,
	.packets_sent = packets_sent,

	.ask_counters = counters_ask,
	.take_counters = counters_take,
};
