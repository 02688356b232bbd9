/* SPDX-License-Identifier: BSD-2-Clause */
/* Adds, removes and lists generated sources. */
#include "engine/request/edit.h"

#include "engine/core/permission.h"
#include "engine/generation/generation.h"
#include "engine/ports/ports.h"
#include "engine/store/persist.h"
#include "engine/trust/mastership.h"

static const struct partition *named_tenant(const struct policy *policy,
					    const struct request *request)
{
	return policy_find_partition(policy, json_member_text(request->body, "name", ""));
}

/* A held host may be somebody's by now. One that is absent is held when it links up. */
static enum request_error require_no_held_member(struct engine *engine, struct request *request,
						 const struct partition *tenant)
{
	struct buf name = { 0 };

	for (size_t i = 0; i < tenant->member_count; i++) {
		uint64_t guid = tenant->members[i].port->guid;

		if (tenant->members[i].port->isolated)
			return request_fail(request, ERROR_ISOLATED,
					    "%s is isolated: see `ibtenant status`",
					    name_of_port(engine->policy, guid).text);
		if (!port_notes_hold(&engine->state.notes, guid) ||
		    !ports_lookup(&engine->ports, guid))
			continue;
		policy_port_name(engine->policy, guid, &name);
		request_fail(request, ERROR_PORT_HELD,
			     "%s is held, as this host's policy may be stale: run `ibtenant "
			     "plan`, then `ibtenant apply`",
			     buf_text(&name));
		buf_free(&name);
		return ERROR_PORT_HELD;
	}
	return REQUEST_OK;
}

static enum request_error adopt_addition(struct engine *engine, struct request *request,
					 const struct origin *origin)
{
	struct bundle *bundle = request->kind->source->add(
		engine, request->body, request->principal->uid, &request->diags);
	enum request_error error = ERROR_INVALID_POLICY;
	struct candidate candidate = { 0 };

	if (bundle && candidate_prepare(engine, bundle, engine->decisions->fabric, &candidate,
					&request->diags))
		error = require_no_held_member(engine, request,
					       named_tenant(candidate.policy, request));
	if (!error)
		generation_adopt(engine, &candidate, origin);
	candidate_release(&candidate);
	bundle_unref(bundle);
	return error;
}

/* A job must not start on a host whose isolation nobody has read back. */
static enum request_error check_members(struct engine *engine, struct request *request)
{
	const struct partition *tenant = named_tenant(engine->policy, request);
	enum request_error error = REQUEST_OK;
	struct buf name = { 0 };

	for (size_t i = 0; i < tenant->member_count; i++) {
		const struct decision *decision =
			decisions_find(engine->decisions, tenant->members[i].port->guid);

		if (decision->seen && !port_is_quarantined(decision->status))
			continue;
		buf_reset(&name);
		policy_port_name(engine->policy, decision->guid, &name);
		if (decision->seen)
			error = request_fail(request, ERROR_QUARANTINED,
					     "%s is quarantined (%s) and did not get the %s's key",
					     buf_text(&name), port_status_name(decision->status),
					     request->kind->source->name);
		else
			diag_warning(
				&request->diags, NOWHERE,
				"%s is not on the fabric; it gets the key when its link comes up",
				buf_text(&name));
	}
	buf_free(&name);
	return error;
}

enum request_error handle_edit_add(struct engine *engine, struct request *request)
{
	const struct source_kind *kind = request->kind->source;
	struct origin origin = request_origin(request, kind->cause);
	const char *lack = kind->check(request->body);
	const struct partition *tenant;
	enum request_error error;

	if (lack)
		return request_fail(request, ERROR_BAD_REQUEST, "%s", lack);
	if (!require_master(engine, request))
		return ERROR_NOT_MASTER;
	if (mastership_is_contested(engine))
		return request_fail(request, ERROR_CONTESTED,
				    "another subnet manager is master too, so no key is granted: "
				    "see `ibtenant status`");
	if (!engine->state.in_force)
		return request_fail(request, ERROR_NO_POLICY, "there is no policy in force");
	error = adopt_addition(engine, request, &origin);
	if (error)
		return error;

	tenant = named_tenant(engine->policy, request);
	kind->added(engine, tenant);
	source_record(engine, kind, "add", tenant, &origin);
	return request_round(request,
			     (struct round_wish){ .origin = origin,
						  .more_result = json_pack("{so}", kind->name,
									   kind->to_json(tenant)),
						  .conclude = check_members });
}

enum request_error edit_remove(struct engine *engine, struct request *request,
			       const struct source_kind *kind, const struct tenants *tenants,
			       const char *action)
{
	struct origin origin = request_origin(request, kind->cause);
	json_t *first = tenants->count ?
				json_pack("{so}", kind->name, kind->to_json(tenants->items[0])) :
				NULL;

	request->on_record =
		sources_remove(engine, kind, tenants, action, &origin, &request->diags);
	if (request->on_record && engine_is_master(engine))
		return request_round(request,
				     (struct round_wish){ .origin = origin, .more_result = first });
	json_decref(first);
	if (!request->on_record)
		return ERROR_INVALID_POLICY;
	persist(engine, &request->diags);
	return request_fail(request, ERROR_ONLY_STORED,
			    "this standby has dropped its own %s, and written no device: the "
			    "master's `ibtenant status` shows whether the hosts are held",
			    kind->name);
}

static enum request_error require_owner(struct request *request, const struct partition *tenant)
{
	const struct control_peer *principal = request->principal;
	const struct source_kind *kind = request->kind->source;
	uid_t owner;

	if (principal->permissions & MAY_CHANGE)
		return REQUEST_OK;
	if (kind->owner(tenant, &owner))
		return owner == principal->uid ? REQUEST_OK :
						 request_fail(request, ERROR_NOT_OWNER,
							      "permission denied: %s %s belongs to "
							      "uid %u; end it as that user "
							      "or as root%s",
							      kind->name, tenant->name, owner,
							      who_else_has(MAY_CHANGE));
	if (principal->permissions & MAY_END_OWNERLESS_LEASE)
		return REQUEST_OK;
	return request_fail(request, ERROR_NOT_OWNER,
			    "permission denied: lease %s was made before leases had owners; end it "
			    "as root, or as a member of the group that osmtenant.group or "
			    "osmtenant.admin_group names",
			    tenant->name);
}

enum request_error handle_edit_remove(struct engine *engine, struct request *request)
{
	const struct source_kind *kind = request->kind->source;
	const struct partition *tenant = named_tenant(engine->policy, request);
	struct tenants one = { .items = &tenant, .count = 1 };
	enum request_error error;

	/* A former master's lease may be what keeps it from taking up-to-date files. */
	if ((engine_is_master(engine) || !tenant) && !require_master(engine, request))
		return ERROR_NOT_MASTER;
	if (!tenant || !kind->includes(tenant))
		return request_fail(request, ERROR_NOT_FOUND,
				    "there is no %s named \"%s\": see `ibtenant %s list`",
				    kind->name, json_member_text(request->body, "name", ""),
				    kind->name);
	error = require_owner(request, tenant);
	return error ? error : edit_remove(engine, request, kind, &one, "end");
}

enum request_error handle_edit_list(struct engine *engine, struct request *request)
{
	const struct source_kind *kind = request->kind->source;
	json_t *list = json_array();

	for (size_t i = 0; i < engine->policy->partition_count; i++)
		if (kind->includes(&engine->policy->partitions[i]))
			list = json_append(list, kind->to_json(&engine->policy->partitions[i]));
	return request_answer(request, json_pack("{s+o}", kind->name, "s", list));
}
