/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A feature is work beside the PKeys, such as QoS or routing, as a table of optional hooks. The
 * back end adds its own in start(). Hooks run in the order of adding, and not once the back end
 * stops.
 */
#ifndef IBTENANT_ENGINE_CORE_FEATURE_H
#define IBTENANT_ENGINE_CORE_FEATURE_H

#include "engine/core/core.h"

/* One round of bringing the fabric in line with engine->decisions. */
struct change {
	const struct origin *origin;
	const struct decisions *before; /* of the round before; NULL in the first */
	bool in_sweep;       /* the subnet manager goes on to route and to bring links up */
	struct diags *diags; /* an error here makes `apply` exit 1 */
};

struct feature {
	const char *name;
	/* Returns the feature's state. NULL raises an alarm, and no other hook is called. */
	void *(*create)(struct engine *engine);
	/* The subnet manager has stopped its threads and its routing by now. */
	void (*destroy)(void *self);

	/*
	 * Discovery has ended, and links may still be withheld. It is called again if the sweep
	 * takes up a new policy.
	 */
	void (*discovered)(void *self);

	/* First in each round. It may still put another generation in force for that round. */
	void (*prepare)(void *self, const struct change *change);
	/*
	 * A change calls tighten() once keys are revoked and loosen() once they are granted;
	 * loosen() is skipped while the gate is shut, except in a first round that lacks only the
	 * shared store's epoch. A hook that returns false could not confirm its work on the
	 * devices, and the round is run again shortly.
	 */
	bool (*tighten)(void *self, const struct change *change);
	bool (*loosen)(void *self, const struct change *change);

	/* LFTs are set, by a heavy sweep (new links are not Active yet) or by a reroute. */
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
};

/* Returns 0 or -ENOMEM. */
int features_create(struct engine *engine);
/* A feature that cannot start is an alarm. Once one is added, start-up must not fail any more. */
void features_add(struct engine *engine, const struct feature *feature);
/* In the reverse order. */
void features_destroy(struct engine *engine);

/* Each calls every feature's hook of the same name. */
void features_discovered(struct engine *engine);
void features_prepare(struct engine *engine, const struct change *change);
bool features_tighten(struct engine *engine, const struct change *change);
bool features_loosen(struct engine *engine, const struct change *change);
void features_routed(struct engine *engine);
void features_subnet_up(struct engine *engine);
void features_tick(struct engine *engine, int64_t now);
bool features_unfinished(struct engine *engine, uint64_t generation, struct diags *diags);
void features_status(struct engine *engine, json_t *status);

#endif
