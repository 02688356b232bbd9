/* SPDX-License-Identifier: BSD-2-Clause */
/* Answers `lease`, and ends leases that have run out. */
#include "engine/request/leases.h"

#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "engine/generation/generation.h"
#include "engine/ports/lingering.h"
#include "engine/trust/mastership.h"
#include "engine/store/persist.h"
#include "engine/request/request.h"
#include "policy/lease.h"

/* Whether a port may still have the key, although no partition does. */
static bool is_still_held(uint16_t pkey, void *context)
{
	const struct plugin *plugin = context;
	const struct buf *holds = &plugin->state.notes.holds;
	struct lingering lingering = lingering_all(plugin);

	for (size_t i = 0; i < lingering.count; i++)
		if (pkey_base(lingering.keys[i].pkey) == pkey && !lingering.keys[i].waived)
			return true;
	for (size_t i = 0; i < BUF_COUNT(holds, struct hold); i++) {
		const struct tracked_port *port =
			ports_lookup(&plugin->ports, BUF_ITEMS(holds, struct hold)[i].guid);

		if (port && pkeys_cover(keyset_pkeys(&port->kept), pkey))
			return true;
	}
	for (size_t i = 0; i < plugin->ports.touched_count; i++) {
		const struct tracked_port *port = plugin->ports.touched[i];

		if (!port->confirmed &&
		    (port->exposed.incomplete || pkeys_cover(keyset_pkeys(&port->exposed), pkey) ||
		     pkeys_cover(keyset_pkeys(&port->seen), pkey)))
			return true;
	}
	return false;
}

static void record_lease(struct plugin *plugin, const char *action, const struct partition *tenant,
			 const struct origin *origin)
{
	json_t *fields = lease_to_json(tenant);

	json_object_set_new(fields, "action", json_string(action));
	json_object_set_new(fields, "tenant", json_text(tenant->name));
	record_event(plugin->log, "lease", fields, origin);
}

/* A held host may be somebody's by now. One that is absent is held when it links up. */
static bool has_no_held_member(struct plugin *plugin, struct request *request,
			       const struct partition *tenant)
{
	struct buf name = { 0 };

	for (size_t i = 0; i < tenant->member_count; i++) {
		uint64_t guid = tenant->members[i].port->guid;

		if (!port_notes_hold(&plugin->state.notes, guid) ||
		    !ports_lookup(&plugin->ports, guid))
			continue;
		policy_port_name(plugin->policy, guid, &name);
		request_fail(request, VERDICT_FINDING,
			     "%s is held, as this host's policy may be stale: run `ibtenant "
			     "plan`, then `ibtenant apply`",
			     buf_text(&name));
		buf_free(&name);
		return false;
	}
	return true;
}

/* Takes `bundle`, which is NULL after an error. */
static bool adopt_lease(struct plugin *plugin, struct request *request, const char *name,
			struct bundle *bundle, const struct origin *origin)
{
	struct candidate candidate = { 0 };
	bool good =
		bundle &&
		candidate_prepare(plugin, bundle, plugin->decisions->fabric, &candidate,
				  &request->diags) &&
		has_no_held_member(plugin, request, policy_find_partition(candidate.policy, name));

	if (good)
		generation_adopt(plugin, &candidate, origin);
	candidate_release(&candidate);
	bundle_unref(bundle);
	return good;
}

/* A job must not start on a host whose isolation nobody has read back. */
static bool members_are_in_place(struct plugin *plugin, struct request *request,
				 const struct partition *tenant)
{
	struct buf name = { 0 };
	bool in_place = true;

	for (size_t i = 0; i < tenant->member_count; i++) {
		const struct decision *decision =
			decisions_find(plugin->decisions, tenant->members[i].port->guid);

		if (decision->seen && !port_is_quarantined(decision->status))
			continue;
		buf_reset(&name);
		policy_port_name(plugin->policy, decision->guid, &name);
		if (decision->seen) {
			request_fail(request, VERDICT_FINDING,
				     "%s is quarantined (%s) and did not get the lease's key",
				     buf_text(&name), port_status_name(decision->status));
			in_place = false;
		} else {
			diag_warning(
				&request->diags, NOWHERE,
				"%s is not on the fabric; it gets the key when its link comes up",
				buf_text(&name));
		}
	}
	buf_free(&name);
	return in_place;
}

enum verdict handle_lease_add(struct plugin *plugin, struct request *request)
{
	int64_t duration = request_duration(request->body, "duration", 0);
	struct origin origin = request_origin(request, CAUSE_LEASE);
	struct lease_request wanted = {
		.name = json_member_text(request->body, "name", NULL),
		.hosts = json_member_text(request->body, "hosts", NULL),
		.uses = json_member_text(request->body, "uses", NULL),
		.lease = { json_member_text(request->body, "job", NULL),
			   json_member_text(request->body, "user", NULL),
			   duration > 0 ? clock_wall() + duration : 0, true, request->peer->uid },
	};
	const struct partition *tenant;
	enum verdict verdict;

	if (!wanted.name || !wanted.hosts || duration < 0)
		return request_fail(request, VERDICT_TROUBLE,
				    "a lease needs a name, hosts and a duration within ten years");
	if (!require_master(plugin, request))
		return VERDICT_TROUBLE;
	if (mastership_is_contested(plugin))
		return request_fail(request, VERDICT_FINDING,
				    "another subnet manager is master too, so no key is granted: "
				    "see `ibtenant status`");
	if (!plugin->state.in_force)
		return request_fail(request, VERDICT_FINDING, "there is no policy in force");
	if (!adopt_lease(plugin, request, wanted.name,
			 lease_add(plugin->policy, &wanted, plugin->state.last_lease_pkey,
				   is_still_held, plugin, &request->diags),
			 &origin))
		return VERDICT_FINDING;

	tenant = policy_find_partition(plugin->policy, wanted.name);
	plugin->state.last_lease_pkey = tenant->pkey;
	record_lease(plugin, "add", tenant, &origin);
	verdict = carry_out(plugin, request, &origin, false);
	json_object_set_new(request->result, "lease", lease_to_json(tenant));
	return members_are_in_place(plugin, request, tenant) ? verdict : VERDICT_FINDING;
}

/* The caller keeps a reference to the policy that `leases` belong to, which this replaces. */
static bool remove_leases(struct plugin *plugin, const struct buf *leases, const char *action,
			  const struct origin *origin, struct diags *diags)
{
	const struct partition **items = BUF_ITEMS(leases, const struct partition *);
	size_t count = BUF_COUNT(leases, const struct partition *);
	struct bundle *bundle = leases->failed ? NULL : lease_remove(plugin->policy, items, count);
	bool removed = generation_adopt_regardless(plugin, bundle, origin, diags);

	if (!bundle)
		diag_no_memory(diags);
	for (size_t i = 0; removed && i < count; i++)
		record_lease(plugin, action, items[i], origin);
	bundle_unref(bundle);
	return removed;
}

static enum verdict end_leases(struct plugin *plugin, struct request *request,
			       const struct buf *leases, const char *action)
{
	struct origin origin = request_origin(request, CAUSE_LEASE);
	struct policy *old = policy_ref(plugin->policy);
	enum verdict verdict = VERDICT_FINDING;
	bool removed = remove_leases(plugin, leases, action, &origin, &request->diags);

	request->on_record = removed;
	if (removed && !plugin->master) {
		persist(plugin, &request->diags);
		request_fail(request, verdict,
			     "this standby has dropped its own lease, and written no device: the "
			     "master's `ibtenant status` shows whether the hosts are held");
	} else if (removed) {
		verdict = carry_out(plugin, request, &origin, false);
		json_object_set_new(request->result, "lease",
				    lease_to_json(BUF_ITEMS(leases, const struct partition *)[0]));
	}
	policy_unref(old);
	return verdict;
}

static void list_leases_unless(const struct policy *policy, lease_test *stays, const void *context,
			       struct buf *out)
{
	for (size_t i = 0; i < policy->partition_count; i++) {
		const struct partition *tenant = &policy->partitions[i];

		if (tenant->lease && !stays(context, tenant))
			buf_add(out, &tenant, sizeof(const struct partition *));
	}
}

bool leases_end_unless(struct plugin *plugin, lease_test *stays, const void *context,
		       const struct origin *origin)
{
	struct origin why = { origin->cause, NULL, "its hosts are not running with its key" };
	struct policy *old = policy_ref(plugin->policy);
	struct diags ignored = { 0 };
	struct buf dead = { 0 };
	bool done;

	list_leases_unless(old, stays, context, &dead);
	done = (!dead.length && !dead.failed) ||
	       remove_leases(plugin, &dead, "end", &why, &ignored);
	buf_free(&dead);
	diags_free(&ignored);
	policy_unref(old);
	return done;
}

void leases_start_elsewhere(struct plugin *plugin)
{
	const struct lease_pool *pool = &plugin->policy->lease_pool;
	uint64_t seed =
		cl_ntoh64(plugin->osm->subn.sm_port_guid) + (plugin->state.generation << 32);
	/* Neighbouring GUIDs must not give neighbouring keys. */
	uint64_t scattered = seed * UINT64_C(0x9e3779b97f4a7c15) >> 40;

	if (pool->last_pkey > pool->first_pkey)
		plugin->state.last_lease_pkey =
			(uint16_t)(pool->first_pkey +
				   scattered % (pool->last_pkey - pool->first_pkey));
}

enum verdict handle_lease_end(struct plugin *plugin, struct request *request)
{
	const char *name = json_member_text(request->body, "name", "");
	const struct partition *tenant = policy_find_partition(plugin->policy, name);
	struct buf leases = { 0 };
	enum verdict verdict;

	/* A former master's lease may be what keeps it from taking up-to-date files. */
	if ((plugin->master || !tenant) && !require_master(plugin, request))
		return VERDICT_TROUBLE;
	if (!tenant || !tenant->lease)
		return request_fail(request, VERDICT_FINDING,
				    "there is no lease named \"%s\": see `ibtenant lease list`",
				    name);
	if (!require_lease_owner(request, tenant))
		return VERDICT_TROUBLE;
	buf_add(&leases, &tenant, sizeof(const struct partition *));
	verdict = end_leases(plugin, request, &leases, "end");
	buf_free(&leases);
	return verdict;
}

enum verdict handle_lease_list(struct plugin *plugin, struct request *request)
{
	json_t *leases = json_array();
	bool failed = false;

	for (size_t i = 0; i < plugin->policy->partition_count; i++) {
		const struct partition *tenant = &plugin->policy->partitions[i];

		if (tenant->lease)
			failed |= json_array_append_new(leases, lease_to_json(tenant)) != 0;
	}
	request->result = json_pack("{so}", "leases", leases);
	if (failed || !request->result)
		return request_fail(request, VERDICT_TROUBLE, "out of memory");
	return VERDICT_FINE;
}

static bool is_unexpired(const void *now, const struct partition *tenant)
{
	return !tenant->lease->expires || tenant->lease->expires > *(const int64_t *)now;
}

void end_expired_leases(struct plugin *plugin)
{
	struct request request = { .began = clock_monotonic() };
	int64_t now = clock_wall();
	struct buf expired = { 0 };

	if (!plugin_may_write(plugin))
		return;
	list_leases_unless(plugin->policy, is_unexpired, &now, &expired);
	if (expired.length)
		end_leases(plugin, &request, &expired, "expire");
	buf_free(&expired);
	json_decref(request.result);
	diags_free(&request.diags);
}
