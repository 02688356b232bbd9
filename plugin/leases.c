/* SPDX-License-Identifier: BSD-2-Clause */
/* Answers `lease`, and ends leases that have run out. */
#include "lib/clock.h"
#include "lib/text.h"
#include "plugin/generation.h"
#include "plugin/request.h"
#include "policy/lease.h"

/* Whether a port may still have the key, although no partition does. */
static bool is_still_held(uint16_t pkey, void *context)
{
	const struct plugin *plugin = context;
	const struct buf *lingering = &plugin->ports.lingering;

	for (size_t i = 0; i < BUF_COUNT(lingering, struct lingering_key); i++)
		if (pkey_base(BUF_ITEMS(lingering, struct lingering_key)[i].pkey) == pkey)
			return true;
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

/* Takes `bundle`, which is NULL after an error. */
static bool adopt_bundle(struct plugin *plugin, struct request *request, struct bundle *bundle,
			 const struct origin *origin)
{
	struct candidate candidate;
	bool good = bundle && candidate_prepare(plugin, bundle, plugin->decisions->fabric,
						&candidate, &request->diags);

	if (good) {
		generation_adopt(plugin, &candidate, origin);
		candidate_release(&candidate);
	}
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
	struct origin origin = request_origin(request, "lease");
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
	if (!require_running_master(plugin, request))
		return plugin->master ? VERDICT_FINDING : VERDICT_TROUBLE;
	if (!plugin->state.in_force)
		return request_fail(request, VERDICT_FINDING, "there is no policy in force");
	if (!adopt_bundle(plugin, request,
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

static enum verdict end_leases(struct plugin *plugin, struct request *request,
			       const struct partition **leases, size_t count, const char *action)
{
	struct origin origin = request_origin(request, "lease");
	/* The leases belong to the policy that is about to be replaced. */
	struct policy *old = policy_ref(plugin->policy);
	struct bundle *bundle = lease_remove(old, leases, count);
	enum verdict verdict = VERDICT_FINDING;

	if (!bundle)
		diag_no_memory(&request->diags);
	if (generation_adopt_regardless(plugin, bundle, &origin, &request->diags)) {
		for (size_t i = 0; i < count; i++)
			record_lease(plugin, action, leases[i], &origin);
		verdict = carry_out(plugin, request, &origin, false);
		json_object_set_new(request->result, "lease", lease_to_json(leases[0]));
		if (plugin->state.frozen)
			verdict = request_fail(request, VERDICT_FINDING,
					       "the lease has ended, but the fabric is frozen: its "
					       "hosts keep their keys until `ibtenant apply`");
	}
	bundle_unref(bundle);
	policy_unref(old);
	return verdict;
}

enum verdict handle_lease_end(struct plugin *plugin, struct request *request)
{
	const char *name = json_member_text(request->body, "name", "");
	const struct partition *tenant = policy_find_partition(plugin->policy, name);

	/* Also when frozen: a stale lease may be what keeps the up-to-date files from being
	 * applied. */
	if (!require_master(plugin, request))
		return VERDICT_TROUBLE;
	if (!tenant || !tenant->lease)
		return request_fail(request, VERDICT_FINDING,
				    "there is no lease named \"%s\": see `ibtenant lease list`",
				    name);
	if (!require_lease_owner(request, tenant))
		return VERDICT_TROUBLE;
	return end_leases(plugin, request, &tenant, 1, "end");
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

void end_expired_leases(struct plugin *plugin)
{
	struct request request = { .began = clock_monotonic() };
	int64_t now = clock_wall();
	struct buf expired = { 0 };

	if (!plugin_may_write(plugin))
		return;
	for (size_t i = 0; i < plugin->policy->partition_count; i++) {
		const struct partition *tenant = &plugin->policy->partitions[i];

		if (tenant->lease && tenant->lease->expires && tenant->lease->expires <= now)
			buf_add(&expired, &tenant, sizeof(const struct partition *));
	}
	if (expired.length)
		end_leases(plugin, &request, BUF_ITEMS(&expired, const struct partition *),
			   BUF_COUNT(&expired, const struct partition *), "expire");
	buf_free(&expired);
	json_decref(request.result);
	diags_free(&request.diags);
}
