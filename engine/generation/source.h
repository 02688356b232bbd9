/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Generated sources are policy that programs make, each with an owner. They are files in the bundle
 * like any other, so they are compiled, asserted, stored and recorded as the operator's are. Those
 * of a struct source_kind each define one tenant, and engine/request/edit.h adds and removes them.
 * An isolated host defines none, and has engine/request/isolate.h instead.
 */
#ifndef IBTENANT_ENGINE_GENERATION_SOURCE_H
#define IBTENANT_ENGINE_GENERATION_SOURCE_H

#include "engine/core/core.h"

struct tenants ARRAY_OF(const struct partition *);

struct source_kind {
	const char *name; /* in messages, as the type of its records, and in replies */
	enum cause cause;
	bool (*includes)(const struct partition *tenant);
	/* False if the tenant has no owner. */
	bool (*owner)(const struct partition *tenant, uid_t *owner);
	json_t *(*to_json)(const struct partition *tenant);

	/* NULL for a request that add() can work with, and else what it lacks. */
	const char *(*check)(const json_t *body);
	/* The bundle in force with the new source. NULL after an error, which is in `diags`. */
	struct bundle *(*add)(struct engine *engine, const json_t *body, uid_t owner,
			      struct diags *diags);
	/* That bundle has been put in force. */
	void (*added)(struct engine *engine, const struct partition *tenant);
	/* Optional. Like add(), for a source that is there: with more hosts, and with fewer. */
	struct bundle *(*extend)(struct engine *engine, const struct partition *tenant,
				 const json_t *body, struct diags *diags);
	struct bundle *(*shrink)(struct engine *engine, const struct partition *tenant,
				 const char *hosts, struct diags *diags);
	/* The policy's bundle without them. NULL when out of memory. */
	struct bundle *(*remove)(const struct policy *policy, const struct partition **tenants,
				 size_t count);
};

void source_record(struct engine *engine, const struct source_kind *kind, const char *action,
		   const struct partition *tenant, const struct origin *origin);
/*
 * Puts a generation without these tenants in force, whatever the fabric has come to violate, and
 * records `action` for each. It runs no round. Returns false after an error.
 */
bool sources_remove(struct engine *engine, const struct source_kind *kind,
		    const struct tenants *tenants, const char *action, const struct origin *origin,
		    struct diags *diags);

#endif
