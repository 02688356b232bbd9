/* SPDX-License-Identifier: BSD-2-Clause */
/* Calls the features' hooks. */
#include "engine/core/feature.h"

#include <errno.h>
#include <stdlib.h>

#include "engine/core/alarm.h"

struct instance {
	const struct feature *hooks;
	void *self;
};

struct features ARRAY_OF(struct instance);

/* Once the subnet manager is stopping, the objects that features work on are being destroyed. */
#define FOR_EACH_WITH(hook, feature)              \
	array_for_each(feature, engine->features) \
		if ((feature)->hooks->hook && !engine_is_stopping(engine))

int features_create(struct engine *engine)
{
	engine->features = calloc(1, sizeof(*engine->features));
	return engine->features ? 0 : -ENOMEM;
}

void features_add(struct engine *engine, const struct feature *feature)
{
	/* A feature may hook itself into the subnet manager for good, so its room comes first. */
	void *self = array_reserve(engine->features, 1) ? feature->create(engine) : NULL;

	engine->features->failed = false;
	if (self)
		array_add(engine->features, (struct instance){ feature, self });
	else
		alarm_raise(engine, ALARM_START_UP, feature->name, "restart OpenSM",
			    "the plugin's %s could not start", feature->name);
}

void features_destroy(struct engine *engine)
{
	struct features *features = engine->features;

	if (!features)
		return;
	for (size_t i = features->count; i--;)
		if (features->items[i].hooks->destroy)
			features->items[i].hooks->destroy(features->items[i].self);
	array_free(features);
	free(features);
}

void features_discovered(struct engine *engine)
{
	FOR_EACH_WITH(discovered, feature)
		feature->hooks->discovered(feature->self);
}

void features_prepare(struct engine *engine, const struct change *change)
{
	FOR_EACH_WITH(prepare, feature)
		feature->hooks->prepare(feature->self, change);
}

bool features_tighten(struct engine *engine, const struct change *change)
{
	bool confirmed = true;

	FOR_EACH_WITH(tighten, feature)
		confirmed &= feature->hooks->tighten(feature->self, change);
	return confirmed;
}

bool features_loosen(struct engine *engine, const struct change *change)
{
	bool confirmed = true;

	FOR_EACH_WITH(loosen, feature)
		confirmed &= feature->hooks->loosen(feature->self, change);
	return confirmed;
}

void features_routed(struct engine *engine)
{
	FOR_EACH_WITH(routed, feature)
		feature->hooks->routed(feature->self);
}

void features_subnet_up(struct engine *engine)
{
	FOR_EACH_WITH(subnet_up, feature)
		feature->hooks->subnet_up(feature->self);
}

void features_tick(struct engine *engine, int64_t now)
{
	FOR_EACH_WITH(tick, feature)
		feature->hooks->tick(feature->self, now);
}

bool features_unfinished(struct engine *engine, uint64_t generation, struct diags *diags)
{
	bool unfinished = false;

	FOR_EACH_WITH(unfinished, feature) {
		unfinished |= feature->hooks->unfinished(feature->self, generation, diags);
	}
	return unfinished;
}

void features_status(struct engine *engine, json_t *status)
{
	FOR_EACH_WITH(status, feature)
		feature->hooks->status(feature->self, status);
}
