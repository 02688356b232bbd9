/* SPDX-License-Identifier: BSD-2-Clause */
/* Answers `isolate` and `release`. */
#include "engine/request/isolate.h"

#include <string.h>

#include "engine/generation/generation.h"
#include "engine/ports/lingering.h"
#include "engine/ports/ports.h"
#include "engine/request/merge.h"
#include "engine/store/persist.h"
#include "lib/base/hostlist.h"
#include "policy/isolated.h"

static const char *hosts_of(const struct request *request)
{
	return json_member_text(request->body, "hosts", "");
}

static enum request_error check_request(const struct engine *engine, struct request *request)
{
	const char *hosts = hosts_of(request);

	if (!hosts[strspn(hosts, ", ")])
		return request_fail(request, ERROR_BAD_REQUEST, "name the hosts, as in gpu[01-04]");
	if (!engine->state.in_force)
		return request_fail(request, ERROR_NO_POLICY, "there is no policy in force");
	return REQUEST_OK;
}

static enum request_error check_port(const struct engine *engine, struct request *request,
				     uint64_t guid)
{
	const struct tracked_port *port = ports_lookup(&engine->ports, guid);
	const char *problem = NULL;

	if (guid == engine_settings(engine).sm_guid)
		problem = "is the subnet manager's own port, which has to reach every other";
	else if (policy_find_switch(engine->policy, guid) ||
		 (port && port->decision && port->decision->seen->node->type == NODE_SWITCH))
		problem = "is a switch; name the hosts on it";
	/* Only a master knows the unknown HCAs. */
	else if (engine_is_master(engine) && !port && !policy_find_port(engine->policy, guid))
		problem = "is neither in the policy nor on the fabric; see `ibtenant show ports`";
	return problem ? request_fail(request, ERROR_BAD_REQUEST, "nothing was isolated: %s %s",
				      name_of_port(engine->policy, guid).text, problem) :
			 REQUEST_OK;
}

/* Records the change, and carries it out if this manager can. */
static enum request_error finish(struct engine *engine, struct request *request,
				 const struct isolated_hosts *concerned, struct round_wish wish)
{
	const char *command = request->kind->name;
	json_t *names = concerned->failed ? NULL : json_array(), *list = json_array();

	array_for_each(isolated, concerned) {
		names = json_append(names, json_text((*isolated)->name));
		list = json_append(list, isolated_to_json(*isolated));
	}
	record_event(engine->log, command,
		     json_pack("{so sb}", "hosts", names, "repair",
			       json_member_true(request->body, "repair")),
		     &wish.origin);
	request->on_record = true;
	if (engine_is_master(engine)) {
		if (engine->state.has_partner && !engine->shared)
			diag_note(&request->diags, NOWHERE,
				  "a standby has its own list: run `ibtenant %s` on its host too",
				  command);
		wish.more_result = json_pack("{so}", "hosts", list);
		return request_round(request, wish);
	}
	json_decref(list);
	persist(engine, &request->diags);
	if (engine->shared)
		return merge_later(request);
	return request_fail(
		request, ERROR_ONLY_STORED,
		"this subnet manager is %s, so no device was written: it keeps the "
		"change for when it is master; run `ibtenant %s` on the master's host too",
		engine_role_name(engine), command);
}

/* Whether it is one of `ports` (sorted), or is on the cable of one. */
static bool is_concerned(const struct engine *engine, uint64_t guid, const struct guids *ports)
{
	const struct decision *decision = decisions_find(engine->decisions, guid);
	const struct isolated_host *isolated =
		decision ? decision_isolation(engine->policy, decision) : NULL;

	return isolated && isolated_overlap(isolated, ports);
}

/* Returns 0 if there is none. */
static uint64_t find_unconfirmed(const struct engine *engine, const struct guids *ports)
{
	for (size_t i = 0; i < engine->ports.touched_count; i++) {
		const struct tracked_port *port = engine->ports.touched[i];

		if (!port->confirmed && is_concerned(engine, port->guid, ports))
			return port->guid;
	}
	array_for_each(guid, ports)
		if (lingering_is_owing(engine, *guid))
			return *guid;
	return 0;
}

/* The round reports only the ports that it changed, and these may have been isolated before. */
static enum request_error require_cut_off(struct engine *engine, struct request *request)
{
	bool listed = json_array_size(json_object_get(request->result, "unconfirmed"));
	struct guids ports = { 0 };
	bool confirmed =
		!listed && !engine->state.lapse &&
		!policy_select_ports(engine->policy, hosts_of(request), &ports, &request->diags);
	uint64_t unconfirmed = confirmed ? find_unconfirmed(engine, &ports) : 0;

	array_free(&ports);
	if (unconfirmed)
		request_fail(request, ERROR_UNCONFIRMED,
			     "%s may still have its keys: see `ibtenant status`",
			     name_of_port(engine->policy, unconfirmed).text);
	confirmed &= !unconfirmed;
	request->result = json_with(request->result, "confirmed", json_boolean(confirmed));
	return confirmed ? REQUEST_OK : ERROR_UNCONFIRMED;
}

/* OpenSM leaves no port without the default key, and a site may have opened that partition. */
static void warn_of_default_key(const struct engine *engine, struct diags *diags)
{
	const struct partition *partition = policy_default_partition(engine->policy);
	const struct decision *example = NULL;
	size_t count = 0;

	for (size_t i = 0; engine_is_master(engine) && i < engine->decisions->count; i++) {
		const struct decision *other = &engine->decisions->ports[i];

		if (!other->seen || other->seen->node->type == NODE_SWITCH ||
		    other->guid == engine->decisions->fabric->sm_guid ||
		    (other->port && other->port->management) ||
		    !pkeys_contain(other->pkeys, PKEY_DEFAULT | PKEY_FULL))
			continue;
		if (!count++)
			example = other;
	}
	if (example)
		diag_warning(diags, partition->place,
			     "an isolated host keeps the default key, and so still reaches %zu "
			     "port%s outside management, such as %s; make them limited members, or "
			     "disable its switch ports",
			     count, plural((int64_t)count),
			     name_of_port(engine->policy, example->guid).text);
}

static enum request_error isolate_ports(struct engine *engine, struct request *request,
					const struct guids *ports)
{
	struct round_wish wish = { .origin = request_origin(request, CAUSE_ISOLATE),
				   .conclude = require_cut_off };
	/* Another master may have released the host, so a repeat must be an edit to merge too. */
	const struct isolated_host how = { .asked_in =
						   engine->shared ? engine->state.generation : 0,
					   .reason = wish.origin.reason,
					   .since = engine_wall_time(engine),
					   .owner = request->principal->uid,
					   .repair = json_member_true(request->body, "repair") };
	struct bundle *bundle = isolated_add(engine->policy, ports, how);
	bool adopted = generation_adopt_regardless(engine, bundle, &wish.origin, &request->diags);
	struct isolated_hosts concerned = { 0 };
	enum request_error error;

	bundle_unref(bundle);
	if (!adopted)
		return request_fail(request, ERROR_NO_MEMORY,
				    "nothing was isolated: out of memory");
	for (size_t i = 0; i < engine->policy->isolated_count; i++)
		if (isolated_overlap(&engine->policy->isolated[i], ports))
			array_add(&concerned, &engine->policy->isolated[i]);
	warn_of_default_key(engine, &request->diags);
	error = finish(engine, request, &concerned, wish);
	array_free(&concerned);
	return error;
}

enum request_error handle_isolate(struct engine *engine, struct request *request)
{
	enum request_error error = check_request(engine, request);
	struct guids ports = { 0 };

	if (!error &&
	    policy_select_ports(engine->policy, hosts_of(request), &ports, &request->diags))
		error = ERROR_BAD_REQUEST;
	for (size_t i = 0; !error && i < ports.count; i++)
		error = check_port(engine, request, ports.items[i]);
	if (!error)
		error = isolate_ports(engine, request, &ports);
	array_free(&ports);
	return error;
}

/* What the names of a `release` stand for. */
struct selection {
	const struct policy *policy;
	struct diags *diags;
	struct guids ports;
};

/* A host that has left the inventory is still known by the name that it was isolated under. */
static int select_name(const char *name, void *context)
{
	struct selection *selection = context;
	const struct isolated_host *isolated = isolated_find(selection->policy, name);
	struct guids ports = { 0 };
	int error = 0;

	for (size_t i = 0; isolated && i < isolated->port_count; i++)
		array_add(&selection->ports, isolated->ports[i]->guid);
	if (!isolated)
		error = policy_select_ports(selection->policy, name, &ports, selection->diags);
	array_add_all(&selection->ports, ports.items, ports.count);
	array_free(&ports);
	return error != 0;
}

static enum request_error select_isolated(const struct policy *policy, struct request *request,
					  struct isolated_hosts *out)
{
	struct selection selection = { policy, &request->diags, { 0 } };
	enum request_error error = REQUEST_OK;
	const char *problem = NULL;

	if (hostlist_expand(hosts_of(request), select_name, &selection, &problem))
		error = ERROR_BAD_REQUEST;
	if (problem)
		request_fail(request, error, "cannot expand '%.80s': %s", hosts_of(request),
			     problem);
	array_sort(&selection.ports, compare_guids);
	for (size_t i = 0; !error && i < policy->isolated_count; i++) {
		const struct isolated_host *isolated = &policy->isolated[i];
		size_t selected = isolated_overlap(isolated, &selection.ports);

		if (selected && selected == isolated->port_count)
			array_add(out, isolated);
		else if (selected)
			error = request_fail(
				request, ERROR_BAD_REQUEST,
				"nothing was released: '%s' was isolated as a whole, so "
				"release it by that name",
				isolated->name);
	}
	out->failed |= selection.ports.failed;
	array_free(&selection.ports);
	if (!error && out->failed)
		return request_fail(request, ERROR_NO_MEMORY, "out of memory");
	if (!error && !out->count)
		return request_fail(request, ERROR_NOT_FOUND,
				    "none of these is isolated: `ibtenant status` lists what is");
	return error;
}

/* This grants keys, so it passes every check that `apply` does. */
static enum request_error release(struct engine *engine, struct request *request,
				  const struct isolated_hosts *ended)
{
	struct round_wish wish = { .origin = request_origin(request, CAUSE_RELEASE) };
	struct fabric *fabric = engine_is_master(engine) ? engine->decisions->fabric : NULL;
	struct bundle *bundle = isolated_remove(engine->policy, ended);
	struct candidate candidate;
	bool good =
		bundle && candidate_prepare(engine, bundle, fabric, &candidate, &request->diags);

	bundle_unref(bundle);
	if (!good)
		return request_fail(request, bundle ? ERROR_INVALID_POLICY : ERROR_NO_MEMORY,
				    "nothing was released%s", bundle ? "" : ": out of memory");
	generation_adopt(engine, &candidate, &wish.origin);
	candidate_release(&candidate);
	return finish(engine, request, ended, wish);
}

enum request_error handle_release(struct engine *engine, struct request *request)
{
	enum request_error error = check_request(engine, request);
	struct isolated_hosts ended = { 0 };
	struct policy *old;

	if (error)
		return error;
	if (engine_is_master(engine) && !require_master(engine, request))
		return ERROR_NOT_MASTER;
	error = require_grants(engine, request);
	if (error)
		return error;
	/* The list points into the policy that is about to be replaced. */
	old = policy_ref(engine->policy);
	error = select_isolated(old, request, &ended);
	if (!error)
		error = release(engine, request, &ended);
	array_free(&ended);
	policy_unref(old);
	return error;
}
