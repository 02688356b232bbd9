/* SPDX-License-Identifier: BSD-2-Clause */
/* Answers `posture`, and keeps the latest posture in the audit log. */
#include <stdlib.h>
#include <string.h>

#include "lib/clock.h"
#include "lib/text.h"
#include "plugin/feature.h"
#include "plugin/holds.h"
#include "plugin/posture_checks.h"
#include "plugin/request.h"

/* File modes change with no event. */
#define LOOK_EVERY (60 * SECOND)

struct posture {
	struct plugin *plugin;
	json_t *recorded;
	uint64_t snapshots;
	uint64_t generation;
	int64_t last_look;
	bool swept;
};

static json_t *tenants_to_json(const struct plugin *plugin)
{
	json_t *tenants = json_array();

	for (size_t i = 0; i < plugin->policy->partition_count; i++) {
		const struct partition *tenant = &plugin->policy->partitions[i];

		if (tenant->kind == PARTITION_TENANT)
			tenants = json_append(tenants,
					      json_pack("{ss so}", "name", tenant->name, "pkey",
							json_sprintf("0x%04x", tenant->pkey)));
	}
	return tenants;
}

enum verdict handle_posture(struct plugin *plugin, struct request *request)
{
	json_t *checks = posture_checks(plugin), *check;
	bool confirmed = plugin->master && !holds_any(plugin) && !alarm_find(plugin, "unconfirmed");
	bool failed = false;
	size_t at;

	json_array_foreach(checks, at, check)
		failed |= strcmp(json_member_text(check, "result", ""), "fail") == 0;
	request->result = json_pack("{so so sb so}", "checks", checks, "tenants",
				    tenants_to_json(plugin), "confirmed", confirmed, "sm_guid",
				    json_guid(cl_ntoh64(plugin->osm->subn.sm_port_guid)));
	if (!request->result)
		return request_fail(request, VERDICT_TROUBLE, "out of memory");
	return failed ? VERDICT_FINDING : VERDICT_FINE;
}

static void tick(void *context, int64_t now)
{
	struct posture *self = context;
	struct plugin *plugin = self->plugin;
	bool after_snapshot = self->snapshots != plugin->statistics.snapshots;
	bool may_differ = self->swept || self->generation != plugin->state.generation;
	json_t *checks;

	if (!plugin_may_write(plugin) ||
	    (!after_snapshot && now - self->last_look < (may_differ ? SECOND : LOOK_EVERY)))
		return;
	checks = posture_checks(plugin);
	if (checks && (after_snapshot || !json_equal(checks, self->recorded)))
		record_event(plugin->log, "posture", json_pack("{sO}", "checks", checks), NULL);
	json_decref(self->recorded);
	*self = (struct posture){
		plugin, checks, plugin->statistics.snapshots, plugin->state.generation, now, false
	};
}

static void subnet_up(void *context)
{
	((struct posture *)context)->swept = true;
}

static void *create(struct plugin *plugin)
{
	struct posture *self = calloc(1, sizeof(*self));

	if (self)
		self->plugin = plugin;
	return self;
}

static void destroy(void *context)
{
	json_decref(((struct posture *)context)->recorded);
	free(context);
}

const struct feature posture_feature = {
	.name = "record of posture",
	.create = create,
	.destroy = destroy,
	.subnet_up = subnet_up,
	.tick = tick,
};
