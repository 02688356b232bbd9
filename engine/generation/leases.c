/* SPDX-License-Identifier: BSD-2-Clause */
/* Leases as a kind of generated source, and what ends them. */
#include "engine/generation/leases.h"

#include "engine/ports/lingering.h"
#include "engine/ports/ports.h"
#include "policy/lease.h"

/* Whether a port may still have the key, although no partition does. */
static bool is_still_in_use(uint16_t pkey, void *context)
{
	const struct engine *engine = context;
	struct lingering lingering = lingering_all(engine);

	for (size_t i = 0; i < lingering.count; i++)
		if (pkey_base(lingering.keys[i].pkey) == pkey && !lingering.keys[i].waived)
			return true;
	array_for_each(hold, &engine->state.notes.holds) {
		const struct tracked_port *port = ports_lookup(&engine->ports, hold->guid);

		if (port && pkeys_cover(keyset_pkeys(&port->kept), pkey))
			return true;
	}
	for (size_t i = 0; i < engine->ports.touched_count; i++) {
		const struct tracked_port *port = engine->ports.touched[i];

		if (!port->confirmed &&
		    (port->exposed.incomplete || pkeys_cover(keyset_pkeys(&port->exposed), pkey) ||
		     pkeys_cover(keyset_pkeys(&port->last_read), pkey)))
			return true;
	}
	return false;
}

static bool includes(const struct partition *tenant)
{
	return tenant->lease;
}

static bool owner_of(const struct partition *tenant, uid_t *owner)
{
	*owner = tenant->lease->owner;
	return tenant->lease->has_owner;
}

static const char *check(const json_t *body)
{
	if (json_member_text(body, "name", NULL) && json_member_text(body, "hosts", NULL) &&
	    member_duration(body, "duration", 0) >= 0)
		return NULL;
	return "a lease needs a name, hosts and a duration within ten years";
}

static struct lease_request request_of(const struct engine *engine, const json_t *body, uid_t owner)
{
	int64_t duration = member_duration(body, "duration", 0);

	return (struct lease_request){
		.name = json_member_text(body, "name", NULL),
		.hosts = json_member_text(body, "hosts", NULL),
		.uses = json_member_text(body, "uses", NULL),
		.lease = { json_member_text(body, "job", NULL),
			   json_member_text(body, "user", NULL),
			   duration ? engine_wall_time(engine) + duration : 0, true, owner },
		.generation = engine->state.generation,
	};
}

static struct bundle *add(struct engine *engine, const json_t *body, uid_t owner,
			  struct diags *diags)
{
	struct lease_request wanted = request_of(engine, body, owner);

	return lease_add(engine->policy, &wanted, engine->state.last_lease_pkey, is_still_in_use,
			 engine, diags);
}

static struct bundle *extend(struct engine *engine, const struct partition *tenant,
			     const json_t *body, struct diags *diags)
{
	struct lease_request wanted = request_of(engine, body, tenant->lease->owner);

	return lease_extend(engine->policy, tenant, &wanted, diags);
}

static struct bundle *shrink(struct engine *engine, const struct partition *tenant,
			     const char *hosts, struct diags *diags)
{
	return lease_shrink(engine->policy, tenant, hosts, engine->state.generation, diags);
}

static void added(struct engine *engine, const struct partition *tenant)
{
	engine->state.last_lease_pkey = tenant->pkey;
}

const struct source_kind lease_source = {
	.name = "lease",
	.cause = CAUSE_LEASE,
	.includes = includes,
	.owner = owner_of,
	.to_json = lease_to_json,
	.check = check,
	.add = add,
	.added = added,
	.extend = extend,
	.shrink = shrink,
	.remove = lease_remove,
};

static void list_leases_unless(const struct policy *policy, lease_test *stays, const void *context,
			       struct tenants *out)
{
	for (size_t i = 0; i < policy->partition_count; i++) {
		const struct partition *tenant = &policy->partitions[i];

		if (tenant->lease && !stays(context, tenant))
			array_add(out, tenant);
	}
}

static bool is_unexpired(const void *now, const struct partition *tenant)
{
	return !tenant->lease->expires || tenant->lease->expires > *(const int64_t *)now;
}

void leases_list_expired(const struct engine *engine, struct tenants *out)
{
	int64_t now = engine_wall_time(engine);

	list_leases_unless(engine->policy, is_unexpired, &now, out);
}

bool leases_end_unless(struct engine *engine, lease_test *stays, const void *context,
		       const struct origin *origin)
{
	struct origin why = { origin->cause, NULL, "its hosts are not running with its key" };
	struct diags ignored = { 0 };
	struct tenants dead = { 0 };
	bool done;

	list_leases_unless(engine->policy, stays, context, &dead);
	done = (!dead.count && !dead.failed) ||
	       sources_remove(engine, &lease_source, &dead, "end", &why, &ignored);
	array_free(&dead);
	diags_free(&ignored);
	return done;
}

void leases_start_elsewhere(struct engine *engine)
{
	const struct lease_pool *pool = &engine->policy->lease_pool;
	uint64_t seed = engine_settings(engine).sm_guid + (engine->state.generation << 32);
	/* Neighbouring GUIDs must not give neighbouring keys. */
	uint64_t scattered = seed * UINT64_C(0x9e3779b97f4a7c15) >> 40;

	if (pool->last_pkey > pool->first_pkey)
		engine->state.last_lease_pkey =
			(uint16_t)(pool->first_pkey +
				   scattered % (pool->last_pkey - pool->first_pkey));
}
