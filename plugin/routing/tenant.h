/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The `tenant` routing engine. OpenSM calls it under OpenSM's lock, where the lock of our own
 * engine may not be taken. So requests go in and outcomes come out under a small lock of their own.
 */
#ifndef IBTENANT_PLUGIN_ROUTING_TENANT_H
#define IBTENANT_PLUGIN_ROUTING_TENANT_H

#include "plugin/core/opensm.h"
#include "policy/decide.h"

struct tenant_engine;

/* Registers the routing engine with OpenSM. NULL on failure. */
struct tenant_engine *tenant_engine_new(osm_opensm_t *osm);
void tenant_engine_free(struct tenant_engine *self);
/* Fills in OpenSM's table of callbacks, whose context must be a struct tenant_engine. */
int tenant_engine_setup(struct osm_routing_engine *callbacks, osm_opensm_t *osm);

/* The decisions for the next routing; it takes a reference. */
void tenant_engine_request(struct tenant_engine *self, struct decisions *decisions);
/* Has the next routing start from scratch, as the LFTs may be another routing engine's. */
void tenant_engine_forget(struct tenant_engine *self);

struct routing_outcome {
	int error; /* 0, -ENOMEM or -ENOTCONN */
	int64_t time;
	uint64_t entries_changed;
	json_t *breaches; /* [{"tenant", "message"}], the caller's; NULL after an error */
};

/* Of the last routing. */
struct routing_outcome tenant_engine_outcome(struct tenant_engine *self);

#endif
