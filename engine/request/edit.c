/* SPDX-License-Identifier: BSD-2-Clause */
/* Adds, changes, removes and lists generated sources. */
#include "engine/request/edit.h"

#include "engine/core/permission.h"
#include "engine/generation/generation.h"
#include "engine/ports/ports.h"
#include "engine/request/merge.h"
#include "engine/store/persist.h"

static const struct partition *named_tenant(const struct policy *policy,
					    const struct request *request)
{
	return policy_find_partition(policy, json_member_text(request->body, "name", ""));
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
							      "uid %u; run this as that user "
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

/* The example prolog reads these messages, and drains each host. */
static enum request_error require_no_isolated_member(struct engine *engine, struct request *request,
						     const struct partition *tenant)
{
	const struct isolated_host *last = NULL;

	for (size_t i = 0; i < tenant->member_count; i++) {
		const struct inventory_port *port = tenant->members[i].port;

		if (!port->isolated || port->isolated == last)
			continue;
		last = port->isolated;
		request_fail(request, ERROR_ISOLATED,
			     "%s is isolated: leave it out of the %s, or see `ibtenant status`",
			     name_of_port(engine->policy, port->guid).text,
			     request->kind->source->name);
	}
	return last ? ERROR_ISOLATED : REQUEST_OK;
}

/* A held host may be somebody's by now. One that is absent is held when it links up. */
static enum request_error require_no_held_member(struct engine *engine, struct request *request,
						 const struct partition *tenant)
{
	for (size_t i = 0; i < tenant->member_count; i++) {
		uint64_t guid = tenant->members[i].port->guid;

		if (port_notes_hold(&engine->state.notes, guid) &&
		    ports_lookup(&engine->ports, guid))
			return request_fail(request, ERROR_PORT_HELD,
					    "%s is held, as this host's policy may be stale: run "
					    "`ibtenant plan`, then `ibtenant apply`",
					    name_of_port(engine->policy, guid).text);
	}
	return REQUEST_OK;
}

/* `extended` is NULL for a new source. */
static enum request_error adopt_addition(struct engine *engine, struct request *request,
					 const struct partition *extended,
					 const struct origin *origin)
{
	const struct source_kind *kind = request->kind->source;
	struct bundle *bundle =
		extended ?
			kind->extend(engine, extended, request->body, &request->diags) :
			kind->add(engine, request->body, request->principal->uid, &request->diags);
	enum request_error error = ERROR_INVALID_POLICY;
	struct candidate candidate = { 0 };

	if (bundle && candidate_prepare(engine, bundle, engine->decisions->fabric, &candidate,
					&request->diags))
		error = require_no_isolated_member(engine, request,
						   named_tenant(candidate.policy, request));
	if (!error)
		error = require_no_held_member(engine, request,
					       named_tenant(candidate.policy, request));
	if (!error)
		generation_adopt(engine, &candidate, origin);
	candidate_release(&candidate);
	bundle_unref(bundle);
	return error;
}

static bool host_is_absent(const struct engine *engine, const struct inventory_port *port)
{
	for (size_t i = 0; port->host && i < port->host->port_count; i++) {
		const struct inventory_port *other = port->host->ports[i];

		if (other->tenant == port->tenant &&
		    decisions_find(engine->decisions, other->guid)->seen)
			return false;
	}
	return true;
}

/* A host is reported once, at its first port in the tenant. */
static bool is_first_of_host(const struct inventory_port *port)
{
	for (size_t i = 0; port->host && port->host->ports[i] != port; i++)
		if (port->host->ports[i]->tenant == port->tenant)
			return false;
	return true;
}

static enum request_error check_absent(struct engine *engine, struct request *request,
				       const struct inventory_port *port)
{
	struct short_name name = name_of_port(engine->policy, port->guid);

	if (json_member_true(request->body, "allow_absent") || !host_is_absent(engine, port)) {
		diag_warning(&request->diags, NOWHERE,
			     "%s is not on the fabric; it gets the key when its link comes up",
			     name.text);
		return REQUEST_OK;
	}
	if (!is_first_of_host(port))
		return ERROR_UNCONFIRMED;
	return request_fail(request, ERROR_UNCONFIRMED,
			    "%s has no port on the fabric, so it did not get the key: end the %s. "
			    "To lease hosts that are still powering up, give --allow-absent",
			    port->host ? port->host->name : name.text, request->kind->source->name);
}

static enum request_error check_member(struct engine *engine, struct request *request,
				       const struct inventory_port *port)
{
	const struct decision *decision = decisions_find(engine->decisions, port->guid);
	const struct tracked_port *tracked = ports_lookup(&engine->ports, port->guid);
	const char *noun = request->kind->source->name;

	if (!decision->seen)
		return check_absent(engine, request, port);
	if (port_is_quarantined(decision->status))
		return request_fail(request, ERROR_QUARANTINED,
				    "%s is quarantined (%s) and did not get the %s's key",
				    name_of_port(engine->policy, port->guid).text,
				    port_status_name(decision->status), noun);
	/* The reply lists only ports that this round changed. An extension has older ones too. */
	if (tracked && !tracked->confirmed && !tracked->changed)
		return request_fail(request, ERROR_UNCONFIRMED,
				    "%s has not been read back with the %s's key: see `ibtenant "
				    "status`",
				    name_of_port(engine->policy, port->guid).text, noun);
	return REQUEST_OK;
}

/* A job must not start on a host whose isolation nobody has read back. */
static enum request_error check_members(struct engine *engine, struct request *request)
{
	const struct partition *tenant = named_tenant(engine->policy, request);
	enum request_error error = REQUEST_OK;

	for (size_t i = 0; i < tenant->member_count; i++) {
		enum request_error found = check_member(engine, request, tenant->members[i].port);

		if (found && error != ERROR_QUARANTINED)
			error = found;
	}
	return error;
}

/* The tenant that the request adds hosts to, or NULL if it makes a new one. */
static const struct partition *to_extend(const struct engine *engine, const struct request *request)
{
	const struct source_kind *kind = request->kind->source;
	const struct partition *tenant = named_tenant(engine->policy, request);

	if (!tenant || !kind->extend || !kind->includes(tenant))
		return NULL;
	return json_member_true(request->body, "extend") ? tenant : NULL;
}

enum request_error handle_edit_add(struct engine *engine, struct request *request)
{
	const struct source_kind *kind = request->kind->source;
	struct origin origin = request_origin(request, kind->cause);
	const char *lack = kind->check(request->body);
	const struct partition *tenant;
	enum request_error error;
	bool extends;

	if (lack)
		return request_fail(request, ERROR_BAD_REQUEST, "%s", lack);
	if (!require_master(engine, request))
		return ERROR_NOT_MASTER;
	error = require_grants(engine, request);
	if (error)
		return error;
	if (!engine->state.in_force)
		return request_fail(request, ERROR_NO_POLICY, "there is no policy in force");
	tenant = to_extend(engine, request);
	extends = tenant;
	error = extends ? require_owner(request, tenant) : REQUEST_OK;
	if (!error)
		error = adopt_addition(engine, request, tenant, &origin);
	if (error)
		return error;

	tenant = named_tenant(engine->policy, request);
	if (!extends)
		kind->added(engine, tenant);
	source_record(engine, kind, extends ? "extend" : "add", tenant, &origin);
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
	if (engine->shared)
		return merge_later(request);
	return request_fail(request, ERROR_ONLY_STORED,
			    "this standby has dropped its own %s, and written no device: the "
			    "master's `ibtenant status` shows whether the hosts are held",
			    kind->name);
}

/* Like a removal, this only takes away, so nothing that the fabric violates stands in its way. */
static enum request_error shrink(struct engine *engine, struct request *request,
				 const struct partition *tenant, const char *hosts)
{
	const struct source_kind *kind = request->kind->source;
	struct origin origin = request_origin(request, kind->cause);
	struct bundle *bundle = kind->shrink(engine, tenant, hosts, &request->diags);
	struct tenants one = { .items = &tenant, .count = 1 };
	bool emptied = bundle && !bundle_find(bundle, tenant->place.file);

	request->on_record = bundle && !emptied &&
			     generation_adopt_regardless(engine, bundle, &origin, &request->diags);
	bundle_unref(bundle);
	if (emptied)
		return edit_remove(engine, request, kind, &one, "end");
	if (!request->on_record)
		return ERROR_INVALID_POLICY;

	tenant = named_tenant(engine->policy, request);
	source_record(engine, kind, "shrink", tenant, &origin);
	return request_round(request, (struct round_wish){
					      .origin = origin,
					      .more_result = json_pack("{so}", kind->name,
								       kind->to_json(tenant)),
				      });
}

static const char *revision_of(const struct engine *engine, const struct partition *tenant)
{
	return bundle_find(engine->policy->bundle, tenant->place.file)->digest;
}

/* Whether somebody else got there first, in a way that the caller has allowed for. */
static bool is_overtaken(const struct engine *engine, const struct request *request,
			 const struct partition *tenant)
{
	const char *revision = json_member_text(request->body, "revision", NULL);

	if (!tenant)
		return revision || json_member_true(request->body, "if_exists");
	return revision && strcmp(revision, revision_of(engine, tenant)) != 0;
}

enum request_error handle_edit_remove(struct engine *engine, struct request *request)
{
	const struct source_kind *kind = request->kind->source;
	const struct partition *tenant = named_tenant(engine->policy, request);
	const char *hosts = json_member_text(request->body, "hosts", NULL);
	struct tenants one = { .items = &tenant, .count = 1 };
	enum request_error error;

	if (json_object_get(request->body, "hosts") && !(hosts && kind->shrink))
		return request_fail(request, ERROR_BAD_REQUEST, "the hosts must be a host list");
	/* A former master's lease may be what keeps it from taking up-to-date files. */
	if ((engine_is_master(engine) || !tenant || hosts) && !require_master(engine, request))
		return ERROR_NOT_MASTER;
	if (tenant && !kind->includes(tenant))
		tenant = NULL;
	if (is_overtaken(engine, request, tenant))
		return request_answer(request, json_pack("{sb}", "changed", false));
	if (!tenant)
		return request_fail(request, ERROR_NOT_FOUND,
				    "there is no %s named \"%s\": see `ibtenant %s list`",
				    kind->name, json_member_text(request->body, "name", ""),
				    kind->name);
	error = require_owner(request, tenant);
	if (error)
		return error;
	return hosts ? shrink(engine, request, tenant, hosts) :
		       edit_remove(engine, request, kind, &one, "end");
}

enum request_error handle_edit_list(struct engine *engine, struct request *request)
{
	const struct source_kind *kind = request->kind->source;
	json_t *list = json_array(), *revisions = json_object();

	for (size_t i = 0; i < engine->policy->partition_count; i++) {
		const struct partition *tenant = &engine->policy->partitions[i];

		if (!kind->includes(tenant))
			continue;
		list = json_append(list, kind->to_json(tenant));
		revisions =
			json_with(revisions, tenant->name, json_text(revision_of(engine, tenant)));
	}
	return request_answer(request,
			      json_pack("{s+o so}", kind->name, "s", list, "revisions", revisions));
}
