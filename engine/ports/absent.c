/* SPDX-License-Identifier: BSD-2-Clause */
/* Decisions about ports that are not on the fabric. */
#include "engine/ports/absent.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

struct absent {
	struct decisions *replaced; /* by a policy that has had no round yet; else NULL */
	struct guids ownerless;     /* the ports that a timer's rollback held at the last round */
	json_t *last_tenants;       /* names, by the GUID's text */
};

static void list_ownerless(const struct engine *engine, struct guids *guids)
{
	array_for_each(hold, &engine->state.notes.holds)
		if (hold->kind == HOLD_ROLLED_BACK)
			array_add(guids, hold->guid);
}

int absent_create(struct engine *engine)
{
	struct absent *absent = calloc(1, sizeof(*absent));

	if (!absent)
		return -ENOMEM;
	engine->absent = absent;
	absent->last_tenants = json_object();
	list_ownerless(engine, &absent->ownerless);
	return absent->last_tenants && !absent->ownerless.failed ? 0 : -ENOMEM;
}

void absent_destroy(struct engine *engine)
{
	if (!engine->absent)
		return;
	decisions_unref(engine->absent->replaced);
	array_free(&engine->absent->ownerless);
	json_decref(engine->absent->last_tenants);
	free(engine->absent);
}

void absent_note_change(struct engine *engine)
{
	if (!engine->absent->replaced)
		engine->absent->replaced = decisions_ref(engine->decisions);
}

/* What `port` would get at link-up. `decided` is NULL under a policy that does not name it. */
static struct decision at_link_up(const struct decision *port, const struct decision *decided,
				  const struct guids *ownerless)
{
	static const uint16_t default_key = PKEY_DEFAULT;

	if (decided && !array_find(ownerless, &port->guid, compare_guids))
		return *decided;
	return (struct decision){ .guid = port->guid,
				  .port = port->port,
				  .status = decided ? decided->status : PORT_UNKNOWN,
				  .pkeys = { &default_key, 1 } };
}

static void record_if_changed(struct engine *engine, const struct decision *old,
			      const struct decision *new, const struct guids *ownerless,
			      const struct origin *origin)
{
	const struct decision *port = new ? new : old;
	struct decision before = at_link_up(port, old, &engine->absent->ownerless);
	struct decision after = at_link_up(port, new, ownerless);
	const char *previous = before.tenant ? before.tenant->name : NULL;

	if (!pkeys_equivalent(before.pkeys, after.pkeys) ||
	    strcmp(previous ? previous : "", after.tenant ? after.tenant->name : "") != 0)
		record_decision(engine->log, engine->policy, &after, before.pkeys, previous,
				origin);
}

static void record_differences(struct engine *engine, const struct decisions *before,
			       const struct guids *ownerless, const struct origin *origin)
{
	const struct decisions *after = engine->decisions;

	for (size_t i = 0; i < after->count; i++)
		if (!after->ports[i].seen)
			record_if_changed(engine, decisions_find(before, after->ports[i].guid),
					  &after->ports[i], ownerless, origin);
	for (size_t i = 0; i < before->count; i++) {
		const struct decision *old = &before->ports[i];

		if (old->seen || decisions_find(after, old->guid))
			continue;
		record_if_changed(engine, old, NULL, ownerless, origin);
		absent_forget_port(engine, old->guid);
	}
}

void absent_record_changes(struct engine *engine, const struct origin *origin)
{
	struct absent *absent = engine->absent;
	struct guids ownerless = { 0 };

	list_ownerless(engine, &ownerless);
	/* Those holds begin with a new policy, but may end without one. */
	if (ownerless.failed)
		log_append(engine->log, "decision", NULL);
	else if (absent->replaced || ownerless.count != absent->ownerless.count)
		record_differences(engine, absent->replaced ? absent->replaced : engine->decisions,
				   &ownerless, origin);
	decisions_unref(absent->replaced);
	absent->replaced = NULL;
	array_free(&absent->ownerless);
	absent->ownerless = ownerless;
}

/* With no memory for it, the tenant is simply not known when the port returns. */
void absent_note_departure(struct engine *engine, uint64_t guid, const char *tenant)
{
	char key[GUID_TEXT_SIZE];

	if (tenant)
		json_object_set_new(engine->absent->last_tenants, guid_format(key, guid),
				    json_text(tenant));
}

const char *absent_last_tenant(const struct engine *engine, uint64_t guid)
{
	char key[GUID_TEXT_SIZE];

	return json_member_text(engine->absent->last_tenants, guid_format(key, guid), NULL);
}

void absent_forget_port(struct engine *engine, uint64_t guid)
{
	char key[GUID_TEXT_SIZE];

	json_object_del(engine->absent->last_tenants, guid_format(key, guid));
}

void absent_forget_all(struct engine *engine)
{
	json_object_clear(engine->absent->last_tenants);
}
