/* SPDX-License-Identifier: BSD-2-Clause */
/* The plugin's life inside OpenSM, and the events that it passes on to the engine. */
#include <errno.h>
#include <malloc.h>
#include <stdlib.h>

#include "engine/engine.h"
#include "engine/service/service.h"
#include "engine/store/store.h"
#include "plugin/backend.h"
#include "plugin/counters.h"
#include "plugin/hangup.h"
#include "plugin/observe.h"
#include "plugin/partitions/file.h"
#include "plugin/posture/conf.h"
#include "plugin/smp/agent.h"

#include <opensm/osm_version.h>

#define MANY_PORTS 512

static void destroy(void *data)
{
	struct plugin *plugin = data;

	service_stop(plugin->service);
	hangup_unwatch();
	counters_close(plugin->counters);
	agent_close(plugin->smp);
	partition_file_destroy(plugin);
	free(plugin);
}

/*
 * OpenSM carries on without a plugin that fails, with whatever partition file it finds. One that
 * never sweeps changes nothing instead: running ports keep their tables, and no new link comes up.
 */
static void *give_up(osm_opensm_t *osm, int error)
{
	osm->subn.sweeping_enabled = FALSE;
	/* Or a healthy master could hand over to it. */
	osm->subn.sm_state = IB_SMINFO_STATE_NOTACTIVE;
	osm_log(&osm->log, OSM_LOG_SYS,
		"osmtenant: ALARM start_up: the plugin could not start (%s), so OpenSM will not "
		"configure the fabric; restart OpenSM\n",
		store_strerror(error));
	return NULL;
}

static void *create(osm_opensm_t *osm)
{
	struct plugin *plugin = calloc(1, sizeof(*plugin));
	int error;

	if (!plugin)
		return give_up(osm, -ENOMEM);
	plugin->osm = osm;
	plugin->engine.backend = &opensm_backend;
	error = partition_file_create(plugin);
	if (!error)
		error = service_start(&plugin->engine, osm->subn.opt.event_plugin_options,
				      &plugin->service);
	if (!error)
		return plugin;
	destroy(plugin);
	return give_up(osm, error);
}

/* What we keep lies among what OpenSM frees, which would then stay resident as free heap. */
static void give_back_memory(const struct plugin *plugin)
{
	if (plugin->engine.ports.count >= MANY_PORTS)
		malloc_trim(0);
}

static void on_sweep_end(struct plugin *plugin)
{
	partition_file_offered(plugin);
	engine_sweep_ended(&plugin->engine);
}

static void on_sweep_start(struct plugin *plugin)
{
	/* Whatever came before has ended, and sweeps in a row must not starve changes. */
	on_sweep_end(plugin);
	service_let_changes_run(plugin->service);
	engine_discovery_began(&plugin->engine);
}

static void on_discovery_done(struct plugin *plugin)
{
	opensm_conf_review(plugin);
	engine_fabric_found(&plugin->engine);
	partition_file_offer(plugin);
	/* Before routing, which is when OpenSM itself needs the most. */
	give_back_memory(plugin);
}

static void on_routed(struct plugin *plugin)
{
	engine_routed(&plugin->engine);
}

static void on_subnet_up(struct plugin *plugin)
{
	partition_file_offered(plugin);
	give_back_memory(plugin);
	engine_fabric_settled(&plugin->engine, !plugin->osm->subn.subnet_initialization_error);
}

/* The sweeper's events. It holds none of OpenSM's locks while it reports them. */
static void (*const handlers[OSM_EVENT_ID_MAX])(struct plugin *plugin) = {
	[OSM_EVENT_ID_HEAVY_SWEEP_START] = on_sweep_start,
	[OSM_EVENT_ID_HEAVY_SWEEP_DONE] = on_discovery_done,
	[OSM_EVENT_ID_UCAST_ROUTING_DONE] = on_routed,
	[OSM_EVENT_ID_SUBNET_UP] = on_subnet_up,
	[OSM_EVENT_ID_STATE_CHANGE] = on_sweep_end,
};

static void report(void *data, osm_epi_event_id_t event, void *event_data)
{
	struct plugin *plugin = data;
	int64_t began;

	if (event >= ARRAY_SIZE(handlers) || !handlers[event]) {
		observe(&plugin->engine, event, event_data);
		return;
	}
	service_lock(plugin->service);
	began = clock_monotonic();
	handlers[event](plugin);
	plugin->sweep_own_time += clock_monotonic() - began;
	if (event == OSM_EVENT_ID_HEAVY_SWEEP_START)
		plugin->sweep_own_time = 0;
	if (event == OSM_EVENT_ID_SUBNET_UP)
		plugin->engine.statistics.last_sweep_own_time = plugin->sweep_own_time;
	service_unlock(plugin->service);
}

__attribute__((visibility("default"))) const osm_event_plugin_t osm_event_plugin = {
	.osm_version = OSM_VERSION,
	.create = create,
	.delete = destroy,
	.report = report,
};
