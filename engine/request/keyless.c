/* SPDX-License-Identifier: BSD-2-Clause */
/* Finds the ports that an `apply` may take out of an isolation that we do not know of. */
#include "engine/request/keyless.h"

#include "engine/ports/hit.h"
#include "engine/ports/ports.h"

#define FOUND_RUNNING "found running with only the default key"
#define ISOLATE_AGAIN \
	"if it was isolated on another manager or since the backup, isolate it again first"

/* A host that this policy takes to be free is not held, but may have been isolated all the same. */
static bool is_keyless(const struct engine *engine, uint64_t guid, const struct hold *hold)
{
	const struct tracked_port *port = ports_lookup(&engine->ports, guid);

	if (hold && hold->kind == HOLD_ROLLED_BACK)
		return false;
	return port ? pkeys_are_only_default(keyset_pkeys(&port->decided)) : hold != NULL;
}

/* Appends their hosts to `out`, which is empty. Returns whether there are any, or may be. */
static bool name_keyless(const struct engine *engine, const struct decisions *after,
			 bool found_running, struct buf *out)
{
	struct guids ports = { 0 };

	for (size_t i = 0; engine_is_master(engine) && engine->state.doubt && i < after->count;
	     i++) {
		const struct decision *next = &after->ports[i];
		const struct hold *hold = port_notes_hold(&engine->state.notes, next->guid);

		if (next->port && !pkeys_are_only_default(next->pkeys) &&
		    (hold && hold->found_keyless) == found_running &&
		    is_keyless(engine, next->guid, hold))
			array_add(&ports, next->guid);
	}
	out->failed |= ports.failed;
	if (ports.count)
		name_hosts(after->policy, &ports, out);
	array_free(&ports);
	return out->length || out->failed;
}

static json_t *warn_first(json_t *plan, struct buf *hosts, const char *state)
{
	buf_printf(hosts, ": %s, and this change gives it more; " ISOLATE_AGAIN, state);
	if (!json_array_insert_new(json_object_get(plan, "warnings"), 0, json_take_text(hosts)))
		return plan;
	json_decref(plan);
	return NULL;
}

json_t *keyless_warn(const struct engine *engine, const struct decisions *after, json_t *plan)
{
	struct buf running = { 0 }, others = { 0 };

	if (name_keyless(engine, after, false, &others))
		plan = warn_first(plan, &others, "has only the default key");
	if (name_keyless(engine, after, true, &running))
		plan = warn_first(plan, &running, FOUND_RUNNING);
	return plan;
}

enum request_error keyless_refuse(const struct engine *engine, const struct decisions *after,
				  struct request *request)
{
	enum request_error error = REQUEST_OK;
	struct buf hosts = { 0 };

	if (name_keyless(engine, after, true, &hosts))
		error = hosts.failed ?
				request_fail(request, ERROR_NO_MEMORY, "out of memory") :
				request_fail(
					request, ERROR_NEEDS_PLAN,
					"nothing was applied, as these files give keys to %s, "
					"which was " FOUND_RUNNING ": " ISOLATE_AGAIN
					"; if not, run `ibtenant plan` and give its ID to --plan",
					buf_text(&hosts));
	buf_free(&hosts);
	return error;
}
