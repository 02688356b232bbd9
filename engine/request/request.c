/* SPDX-License-Identifier: BSD-2-Clause */
/* The table of requests, and what their handlers share. */
#include "engine/request/request.h"

#include <errno.h>
#include <string.h>

#include "audit/files.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "engine/store/folder_store.h"
#include "engine/store/persist.h"

#define MAX_DURATION (SECOND * 86400 * 3660)

static enum verdict handle_rotate_key(struct plugin *plugin, struct request *request)
{
	int error = persist_rotate_key(plugin, request->peer);

	if (error)
		return request_fail(
			request, VERDICT_TROUBLE, "cannot rotate the signing key: %s%s",
			disk_strerror(error),
			error == -ETIME ?
				"; once it does, the audit log shows whether the key was changed" :
				"");
	request->result = json_object();
	return VERDICT_FINE;
}

/* For those who may read, but cannot open the state folder. */
static enum verdict handle_policy(struct plugin *plugin, struct request *request)
{
	const struct stored_state *state = &plugin->state;

	request->result = json_pack(
		"{sI so}", "generation", (json_int_t)(state->in_force ? state->generation : 0),
		"policy", state->in_force ? files_to_json(state->in_force, NULL) : json_null());
	return request->result ? VERDICT_FINE :
				 request_fail(request, VERDICT_TROUBLE, "out of memory");
}

static const struct request_kind kinds[] = {
	{ "status", handle_status, ONLY_ASKS, RIGHT_READ },
	{ "ports", handle_ports, ONLY_ASKS, RIGHT_READ },
	{ "policy", handle_policy, ONLY_ASKS, RIGHT_READ },
	{ "posture", handle_posture, ONLY_ASKS, RIGHT_READ },
	{ "plan", handle_plan, ONLY_ASKS, RIGHT_READ },
	{ "apply", handle_apply, CHANGES_BETWEEN_SWEEPS, RIGHT_CHANGE },
	{ "confirm", handle_confirm, CHANGES_AT_ONCE, RIGHT_CHANGE },
	{ "rollback", handle_rollback, CHANGES_BETWEEN_SWEEPS, RIGHT_CHANGE },
	{ "waive", handle_waive, CHANGES_BETWEEN_SWEEPS, RIGHT_CHANGE },
	{ "lease_add", handle_lease_add, CHANGES_BETWEEN_SWEEPS, RIGHT_LEASE },
	{ "lease_end", handle_lease_end, CHANGES_BETWEEN_SWEEPS, RIGHT_LEASE },
	{ "lease_list", handle_lease_list, ONLY_ASKS, RIGHT_READ | RIGHT_LEASE },
	{ "rotate_key", handle_rotate_key, CHANGES_AT_ONCE, ROOT_ONLY },
};

const struct request_kind *request_kind_of(const json_t *body)
{
	const char *command = json_member_text(body, "command", "");

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (strcmp(command, kinds[i].name) == 0)
			return &kinds[i];
	return NULL;
}

static const char *who_has(unsigned int rights)
{
	if (rights & RIGHT_READ)
		return ", or as a member of the group that osmtenant.read_group names";
	if (rights & RIGHT_LEASE)
		return ", or as a member of the group that osmtenant.lease_group names";
	if (rights & RIGHT_CHANGE)
		return ", or as a member of the group that osmtenant.admin_group names";
	return "";
}

bool require_right(struct request *request, const struct request_kind *kind)
{
	unsigned int held = request->peer->rights;

	request->denied = held != CONTROL_ALL_RIGHTS && !(held & kind->rights);
	if (request->denied)
		request_fail(request, VERDICT_TROUBLE, "permission denied for %s: run as root%s",
			     kind->name, who_has(kind->rights));
	return !request->denied;
}

bool require_lease_owner(struct request *request, const struct partition *tenant)
{
	const struct control_peer *peer = request->peer;
	const struct lease *lease = tenant->lease;

	if (peer->rights & RIGHT_CHANGE ||
	    (lease->has_owner ? lease->owner == peer->uid :
				peer->rights & RIGHT_END_OWNERLESS_LEASE))
		return true;
	request->denied = true;
	if (lease->has_owner)
		request_fail(request, VERDICT_TROUBLE,
			     "permission denied: lease %s belongs to uid %u; end it as that user "
			     "or as root%s",
			     tenant->name, lease->owner, who_has(RIGHT_CHANGE));
	else
		request_fail(request, VERDICT_TROUBLE,
			     "permission denied: lease %s was made before leases had owners; end "
			     "it as root, "
			     "or as a member of the group that osmtenant.group or "
			     "osmtenant.admin_group names",
			     tenant->name);
	return false;
}

enum verdict request_fail(struct request *request, enum verdict verdict, const char *format, ...)
{
	struct buf message = { 0 };
	va_list args;

	va_start(args, format);
	buf_vprintf(&message, format, args);
	va_end(args);
	diag_error(&request->diags, NOWHERE, "%s", message.failed ? "out of memory" : message.data);
	buf_free(&message);
	return verdict;
}

int64_t request_duration(const json_t *body, const char *member, int64_t fallback)
{
	const json_t *value = json_object_get(body, member);

	if (!value || json_is_null(value))
		return fallback;
	if (!json_is_integer(value) || json_integer_value(value) < 0 ||
	    json_integer_value(value) > MAX_DURATION)
		return -1;
	return json_integer_value(value);
}

struct origin request_origin(const struct request *request, enum cause cause)
{
	return (struct origin){ cause, request->peer,
				json_member_text(request->body, "reason", NULL) };
}
