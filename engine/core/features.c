/* SPDX-License-Identifier: BSD-2-Clause */
/* The table of features. */
#include "engine/core/features.h"

#include <errno.h>
#include <stdlib.h>

/* Intruders go before anything plans with them, and QoS hooks into the engines that routing picks.
 */
static const struct feature *const table[] = {
	&duplicates_feature, &intruders_feature, &node_info_feature, &managers_feature,
	&sa_guard_feature,   &standby_feature,   &routing_feature,   &qos_feature,
	&violations_feature, &traffic_feature,   &posture_feature,   &metrics_feature,
	&speeds_feature,
};

struct features {
	void *self[ARRAY_SIZE(table)];
};

/* Once OpenSM is shutting down, the objects that features work on are being destroyed. */
#define FOR_EACH_WITH(hook, i)                             \
	for (size_t i = 0; (i) < ARRAY_SIZE(table); (i)++) \
		if (plugin->features->self[i] && table[i]->hook && !osm_exit_flag)

int features_create(struct plugin *plugin)
{
	plugin->features = calloc(1, sizeof(*plugin->features));
	if (!plugin->features)
		return -ENOMEM;
	for (size_t i = 0; i < ARRAY_SIZE(table); i++) {
		plugin->features->self[i] = table[i]->create(plugin);
		if (!plugin->features->self[i])
			alarm_raise(plugin, "start_up", table[i]->name, "restart OpenSM",
				    "the plugin's %s could not start", table[i]->name);
	}
	return 0;
}

void features_destroy(struct plugin *plugin)
{
	for (size_t i = ARRAY_SIZE(table); plugin->features && i--;)
		if (plugin->features->self[i] && table[i]->destroy)
			table[i]->destroy(plugin->features->self[i]);
	free(plugin->features);
}

void features_discovered(struct plugin *plugin)
{
	FOR_EACH_WITH(discovered, i)
		table[i]->discovered(plugin->features->self[i]);
}

void features_prepare(struct plugin *plugin, const struct change *change)
{
	FOR_EACH_WITH(prepare, i)
		table[i]->prepare(plugin->features->self[i], change);
}

bool features_tighten(struct plugin *plugin, const struct change *change)
{
	bool confirmed = true;

	FOR_EACH_WITH(tighten, i)
		confirmed &= table[i]->tighten(plugin->features->self[i], change);
	return confirmed;
}

bool features_loosen(struct plugin *plugin, const struct change *change)
{
	bool confirmed = true;

	FOR_EACH_WITH(loosen, i)
		confirmed &= table[i]->loosen(plugin->features->self[i], change);
	return confirmed;
}

void features_routed(struct plugin *plugin)
{
	FOR_EACH_WITH(routed, i)
		table[i]->routed(plugin->features->self[i]);
}

void features_subnet_up(struct plugin *plugin)
{
	FOR_EACH_WITH(subnet_up, i)
		table[i]->subnet_up(plugin->features->self[i]);
}

void features_tick(struct plugin *plugin, int64_t now)
{
	FOR_EACH_WITH(tick, i)
		table[i]->tick(plugin->features->self[i], now);
}

bool features_unfinished(struct plugin *plugin, uint64_t generation, struct diags *diags)
{
	bool unfinished = false;

	FOR_EACH_WITH(unfinished, i) {
		unfinished |= table[i]->unfinished(plugin->features->self[i], generation, diags);
	}
	return unfinished;
}

void features_status(struct plugin *plugin, json_t *status)
{
	FOR_EACH_WITH(status, i)
		table[i]->status(plugin->features->self[i], status);
}

void features_observe(struct plugin *plugin, osm_epi_event_id_t event, void *data)
{
	FOR_EACH_WITH(observe, i)
		table[i]->observe(plugin->features->self[i], event, data);
}
