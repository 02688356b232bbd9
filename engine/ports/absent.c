/* SPDX-License-Identifier: BSD-2-Clause */
/* Decisions about ports that are not on the fabric. */
#include "engine/ports/absent.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/text.h"

struct absent {
	struct decisions *replaced; /* by a policy that has had no round yet; else NULL */
	struct buf ownerless; /* sorted GUIDs that a timer's rollback held at the last round */
	json_t *last_tenants; /* names, by the GUID's text */
};

static void list_ownerless(const struct plugin *plugin, struct buf *guids)
{
	const struct buf *list = &plugin->state.notes.holds;
	const struct hold *holds = BUF_ITEMS(list, struct hold);

	for (size_t i = 0; i < BUF_COUNT(list, struct hold); i++)
		if (holds[i].kind == HOLD_ROLLED_BACK)
			buf_add(guids, &holds[i].guid, sizeof(holds[i].guid));
}

int absent_create(struct plugin *plugin)
{
	struct absent *absent = calloc(1, sizeof(*absent));

	if (!absent)
		return -ENOMEM;
	plugin->absent = absent;
	absent->last_tenants = json_object();
	list_ownerless(plugin, &absent->ownerless);
	return absent->last_tenants && !absent->ownerless.failed ? 0 : -ENOMEM;
}

void absent_destroy(struct plugin *plugin)
{
	if (!plugin->absent)
		return;
	decisions_unref(plugin->absent->replaced);
	buf_free(&plugin->absent->ownerless);
	json_decref(plugin->absent->last_tenants);
	free(plugin->absent);
}

void absent_note_change(struct plugin *plugin)
{
	if (!plugin->absent->replaced)
		plugin->absent->replaced = decisions_ref(plugin->decisions);
}

/* What `port` would get at link-up. `decided` is NULL under a policy that does not name it. */
static struct decision at_link_up(const struct decision *port, const struct decision *decided,
				  const struct buf *ownerless)
{
	static const uint16_t default_key = PKEY_DEFAULT;

	if (decided && !(ownerless->length &&
			 bsearch(&port->guid, ownerless->data, BUF_COUNT(ownerless, uint64_t),
				 sizeof(port->guid), port_notes_compare)))
		return *decided;
	return (struct decision){ .guid = port->guid,
				  .port = port->port,
				  .status = decided ? decided->status : PORT_UNKNOWN,
				  .pkeys = { &default_key, 1 } };
}

static void record_if_changed(struct plugin *plugin, const struct decision *old,
			      const struct decision *new, const struct buf *ownerless,
			      const struct origin *origin)
{
	const struct decision *port = new ? new : old;
	struct decision before = at_link_up(port, old, &plugin->absent->ownerless);
	struct decision after = at_link_up(port, new, ownerless);
	const char *previous = before.tenant ? before.tenant->name : NULL;

	if (!pkeys_equivalent(before.pkeys, after.pkeys) ||
	    strcmp(previous ? previous : "", after.tenant ? after.tenant->name : "") != 0)
		record_decision(plugin->log, plugin->policy, &after, before.pkeys, previous,
				origin);
}

static void record_differences(struct plugin *plugin, const struct decisions *before,
			       const struct buf *ownerless, const struct origin *origin)
{
	const struct decisions *after = plugin->decisions;

	for (size_t i = 0; i < after->count; i++)
		if (!after->ports[i].seen)
			record_if_changed(plugin, decisions_find(before, after->ports[i].guid),
					  &after->ports[i], ownerless, origin);
	for (size_t i = 0; i < before->count; i++) {
		const struct decision *old = &before->ports[i];

		if (old->seen || decisions_find(after, old->guid))
			continue;
		record_if_changed(plugin, old, NULL, ownerless, origin);
		absent_forget_port(plugin, old->guid);
	}
}

void absent_record_changes(struct plugin *plugin, const struct origin *origin)
{
	struct absent *absent = plugin->absent;
	struct buf ownerless = { 0 };

	list_ownerless(plugin, &ownerless);
	/* Those holds begin with a new policy, but may end without one. */
	if (ownerless.failed)
		log_append(plugin->log, "decision", NULL);
	else if (absent->replaced || ownerless.length != absent->ownerless.length)
		record_differences(plugin, absent->replaced ? absent->replaced : plugin->decisions,
				   &ownerless, origin);
	decisions_unref(absent->replaced);
	absent->replaced = NULL;
	buf_free(&absent->ownerless);
	absent->ownerless = ownerless;
}

/* With no memory for it, the tenant is simply not known when the port returns. */
void absent_note_departure(struct plugin *plugin, uint64_t guid, const char *tenant)
{
	char key[GUID_TEXT_SIZE];

	if (tenant)
		json_object_set_new(plugin->absent->last_tenants, guid_format(key, guid),
				    json_text(tenant));
}

const char *absent_last_tenant(const struct plugin *plugin, uint64_t guid)
{
	char key[GUID_TEXT_SIZE];

	return json_member_text(plugin->absent->last_tenants, guid_format(key, guid), NULL);
}

void absent_forget_port(struct plugin *plugin, uint64_t guid)
{
	char key[GUID_TEXT_SIZE];

	json_object_del(plugin->absent->last_tenants, guid_format(key, guid));
}

void absent_forget_all(struct plugin *plugin)
{
	json_object_clear(plugin->absent->last_tenants);
}
