/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A feature is a part of the plugin beside the keys, such as QoS or routing. It is a table of
 * optional hooks. All but observe() run with the plugin's lock held and OpenSM's lock not held.
 * The plugin's lock comes first: code that OpenSM calls under its own lock must not take it.
 */
#ifndef IBTENANT_ENGINE_CORE_FEATURE_H
#define IBTENANT_ENGINE_CORE_FEATURE_H

#include "plugin/core/plugin.h"

/* One round of bringing the fabric in line with plugin->decisions. */
struct change {
	const struct origin *origin;
	const struct decisions *before; /* of the round before; NULL in the first */
	bool in_sweep;                  /* OpenSM goes on to route and to bring links up */
	struct diags *diags;            /* an error here makes `apply` exit 1 */
};

struct feature {
	const char *name;
	/* Returns the feature's state. NULL raises an alarm, and its other hooks are never called.
	 */
	void *(*create)(struct plugin *plugin);
	/* OpenSM has stopped its threads and destroyed its routing engines by now. */
	void (*destroy)(void *self);

	/* Discovery has ended; called again if the sweep takes up a new policy. Ports may still be
	 * withheld (withhold.h).
	 */
	void (*discovered)(void *self);

	/* First in each round. It may still put another generation in force for that round. */
	void (*prepare)(void *self, const struct change *change);
	/*
	 * A change calls tighten() once keys are revoked and loosen() once they are granted;
	 * loosen() is skipped while the log cannot be written. A hook that returns false could not
	 * confirm its work on the devices, and the round is run again shortly.
	 */
	bool (*tighten)(void *self, const struct change *change);
	bool (*loosen)(void *self, const struct change *change);

	/* Forwarding tables are set, by a heavy sweep (new links are not Active yet) or a reroute.
	 */
	void (*routed)(void *self);
	void (*subnet_up)(void *self);

	/* About ten times a second, also during sweeps and on a standby. `now` is monotonic. */
	void (*tick)(void *self, int64_t now);
	/*
	 * Whether the round of `generation` left work that the ticks are still doing; its request
	 * is answered when that ends. If not, and the work failed, adds an error to any `diags`.
	 */
	bool (*unfinished)(void *self, uint64_t generation, struct diags *diags);
	/* Adds members to the reply to `status`. */
	void (*status)(void *self, json_t *status);

	/* Traps and counters, on OpenSM's threads and under its locks: note them and return. */
	void (*observe)(void *self, osm_epi_event_id_t event, void *data);
};

extern const struct feature duplicates_feature;
extern const struct feature intruders_feature;
extern const struct feature managers_feature;
extern const struct feature metrics_feature;
extern const struct feature node_info_feature;
extern const struct feature posture_feature;
extern const struct feature qos_feature;
extern const struct feature routing_feature;
extern const struct feature speeds_feature;
extern const struct feature sa_guard_feature;
extern const struct feature standby_feature;
extern const struct feature traffic_feature;
extern const struct feature violations_feature;

#endif
