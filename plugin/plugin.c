/* SPDX-License-Identifier: BSD-2-Clause */
/* The plugin's entry points: its life inside OpenSM, and the events that it is told of. */
#include "plugin/core/plugin.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <opensm/osm_version.h>

#include "engine/core/features.h"
#include "engine/generation/files.h"
#include "engine/generation/generation.h"
#include "engine/ports/absent.h"
#include "engine/ports/health.h"
#include "engine/request/inbox.h"
#include "engine/round/drift.h"
#include "engine/round/round.h"
#include "engine/service/service.h"
#include "engine/store/folder_store.h"
#include "engine/store/persist.h"
#include "engine/sweep.h"
#include "engine/trust/mastership.h"
#include "lib/base/text.h"
#include "plugin/partitions/file.h"

/* osm_log() formats into a buffer of 4,096 bytes, and does not check that it fits. */
#define MAX_LOG_MESSAGE 3000

void plugin_lock(struct plugin *plugin)
{
	pthread_mutex_lock(&plugin->turnstile);
	pthread_mutex_lock(&plugin->lock);
	pthread_mutex_unlock(&plugin->turnstile);
}

void plugin_unlock(struct plugin *plugin)
{
	pthread_mutex_unlock(&plugin->lock);
}

void plugin_log(struct plugin *plugin, osm_log_level_t level, const char *format, ...)
{
	char message[MAX_LOG_MESSAGE];
	struct buf escaped = { 0 };
	va_list args;

	va_start(args, format);
	(void)vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	text_escape(&escaped, message, strlen(message));
	/* Out of memory, the format is still our own text, and says what happened. */
	osm_log(&plugin->osm->log, level, "osmtenant: %.*s\n", MAX_LOG_MESSAGE,
		escaped.failed ? format : buf_text(&escaped));
	buf_free(&escaped);
}

static void record_start_of(struct plugin *plugin)
{
	const struct options *options = &plugin->options;
	const struct recorder recorder = options_recorder(options);

	record_start(plugin->log, &recorder,
		     json_pack("{so so so ss sI}", "opensm", json_text(plugin->osm->osm_version),
			       "sm_guid", json_guid(cl_ntoh64(plugin->osm->subn.sm_port_guid)),
			       "policy_dir", json_text(options->policy_dir), "reload",
			       options->reload_on_hangup ? "sweep" : "apply", "verify_interval_us",
			       (json_int_t)options->verify_interval));
}

static void report_bad_options(struct plugin *plugin, const struct diags *diags)
{
	for (size_t i = 0; i < diags->list.count; i++) {
		const char *message = diags->list.items[i].message;

		alarm_raise(plugin, "options", message,
			    "correct event_plugin_options in opensm.conf and restart OpenSM; until "
			    "then only `ibtenant apply` changes the policy",
			    "%s", message);
	}
}

static int start(struct plugin *plugin)
{
	struct diags bad_options = { 0 };
	int error;

	options_parse(&plugin->options, plugin->osm->subn.opt.event_plugin_options, &bad_options);
	/* The mistyped word may be the one that forbids it. */
	if (bad_options.errors)
		plugin->options.reload_on_hangup = false;

	error = partition_file_create(plugin);
	error = error ? error : sweep_create(plugin);
	error = error ? error : disk_create(plugin);
	error = error ? error : persist_create(plugin);
	if (!error) {
		record_start_of(plugin);
		report_bad_options(plugin, &bad_options);
	}
	diags_free(&bad_options);
	error = error ? error : generation_create(plugin);
	error = error ? error : absent_create(plugin);
	error = error ? error : files_create(plugin);
	error = error ? error : mastership_create(plugin);
	error = error ? error : reconciler_create(plugin);
	error = error ? error : drift_create(plugin);
	error = error ? error : inbox_create(plugin);
	error = error ? error : worker_create(plugin);
	if (error)
		return error;

	plugin->smp = smp_open(plugin->osm);
	if (!plugin->smp)
		return -EIO;
	health_review_options(plugin);
	error = features_create(plugin);
	if (error)
		return error;
	persist(plugin, NULL);
	worker_start(plugin);
	return 0;
}

static void destroy(void *data)
{
	struct plugin *plugin = data;

	worker_destroy(plugin);
	inbox_destroy(plugin);
	features_destroy(plugin);
	reconciler_save_last(plugin);
	persist_destroy(plugin);
	disk_destroy(plugin);
	smp_close(plugin->smp);
	drift_destroy(plugin);
	reconciler_destroy(plugin);
	mastership_destroy(plugin);
	files_destroy(plugin);
	absent_destroy(plugin);
	generation_destroy(plugin);
	sweep_destroy(plugin);
	partition_file_destroy(plugin);
	alarms_free(plugin);
	pthread_mutex_destroy(&plugin->lock);
	pthread_mutex_destroy(&plugin->turnstile);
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
		disk_strerror(error));
	return NULL;
}

static void *create(osm_opensm_t *osm)
{
	struct plugin *plugin = calloc(1, sizeof(*plugin));
	int error;

	if (!plugin)
		return give_up(osm, -ENOMEM);
	plugin->osm = osm;
	pthread_mutex_init(&plugin->lock, NULL);
	pthread_mutex_init(&plugin->turnstile, NULL);

	plugin_lock(plugin);
	error = start(plugin);
	plugin_unlock(plugin);
	if (!error)
		return plugin;
	destroy(plugin);
	return give_up(osm, error);
}

static void report(void *data, osm_epi_event_id_t event, void *event_data)
{
	struct plugin *plugin = data;

	switch (event) {
	case OSM_EVENT_ID_HEAVY_SWEEP_START:
	case OSM_EVENT_ID_HEAVY_SWEEP_DONE:
	case OSM_EVENT_ID_UCAST_ROUTING_DONE:
	case OSM_EVENT_ID_SUBNET_UP:
	case OSM_EVENT_ID_STATE_CHANGE:
		plugin_lock(plugin);
		sweep_handle(plugin, event);
		plugin_unlock(plugin);
		break;
	default:
		features_observe(plugin, event, event_data);
	}
}

__attribute__((visibility("default"))) const osm_event_plugin_t osm_event_plugin = {
	.osm_version = OSM_VERSION,
	.create = create,
	.delete = destroy,
	.report = report,
};
