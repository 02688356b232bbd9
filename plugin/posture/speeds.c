/* SPDX-License-Identifier: BSD-2-Clause */
/* Warns while the fabric has links that are faster than this OpenSM knows. */
#include "engine/core/alarm.h"
#include "engine/core/feature.h"
#include "lib/ib/link_speed.h"
#include "plugin/core/plugin.h"

static void *create(struct engine *engine)
{
	return plugin_of(engine);
}

static void subnet_up(void *context)
{
	struct plugin *plugin = context;
	struct buf problem = { 0 }, fix = { 0 };

	if (!plugin->engine.decisions)
		return;
	if (link_speed_support(plugin->engine.decisions->fabric, plugin->osm->osm_version, &problem,
			       &fix) == SPEED_UNSUPPORTED)
		alarm_warn(&plugin->engine, ALARM_LINK_SPEED, "", buf_text(&fix), "%s",
			   buf_text(&problem));
	else
		alarm_clear(&plugin->engine, ALARM_LINK_SPEED, "");
	buf_free(&problem);
	buf_free(&fix);
}

const struct feature speeds_feature = {
	.name = "check of link speeds",
	.create = create,
	.subnet_up = subnet_up,
};
