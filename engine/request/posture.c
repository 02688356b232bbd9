/* SPDX-License-Identifier: BSD-2-Clause */
/* Answers `posture`, and keeps the latest posture in the audit log. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "engine/core/feature.h"
#include "engine/request/request.h"
#include "lib/base/clock.h"
#include "lib/base/keyed.h"
#include "lib/base/text.h"
#include "plugin/posture/checks.h"

/* File modes change with no event. */
#define LOOK_EVERY (60 * SECOND)

struct posture {
	struct plugin *plugin;
	json_t *recorded;
	uint64_t snapshots;
	uint64_t generation;
	int64_t last_look;
	bool swept;
};

static json_t *tenants_to_json(const struct plugin *plugin)
{
	json_t *tenants = json_array();

	for (size_t i = 0; i < plugin->policy->partition_count; i++) {
		const struct partition *tenant = &plugin->policy->partitions[i];

		if (tenant->kind == PARTITION_TENANT)
			tenants = json_append(tenants, json_pack("{ss so}", "name", tenant->name,
								 "pkey", json_pkey(tenant->pkey)));
	}
	return tenants;
}

/* Lists what tenants' ports were read to hold: by key, full members first, then by tenant. */
static bool list_holdings(const struct view *view, struct keyed_list *holdings)
{
	for (size_t i = 0; i < view->port_count; i++) {
		const struct view_port *port = &view->ports[i];
		const struct partition *tenant =
			port->tenant ? policy_find_partition(view->policy, port->tenant) : NULL;

		for (size_t k = 0; tenant && k < port->seen.count; k++) {
			uint16_t pkey = port->seen.keys[k];
			uint64_t order = (uint64_t)pkey_base(pkey) << 17 |
					 (uint64_t)!pkey_is_full(pkey) << 16 | tenant->pkey;

			if (pkey_base(pkey))
				array_add(holdings, (struct keyed){ order, .item = tenant });
		}
	}
	return keyed_sort(holdings);
}

/*
 * Each key that some tenant holds in full, with every tenant that holds it at all: a limited member
 * reaches the full ones. A key that tenants hold only as limited members joins none of them.
 */
static json_t *reaching_keys_to_json(const struct plugin *plugin)
{
	struct view *view = ports_view(plugin);
	struct keyed_list list = { 0 };
	json_t *keys = view && list_holdings(view, &list) ? json_object() : NULL, *holders = NULL;
	const struct keyed *holdings = list.items;
	uint16_t held_in_full = 0;

	for (size_t i = 0; keys && i < list.count; i++) {
		const struct partition *tenant = holdings[i].item;
		uint16_t pkey = (uint16_t)(holdings[i].key >> 17);
		bool full = !(holdings[i].key >> 16 & 1);
		char name[sizeof("0x0000")];

		if (full && pkey != held_in_full) {
			held_in_full = pkey;
			holders = json_object();
			(void)snprintf(name, sizeof(name), "0x%04x", pkey);
			keys = json_with(keys, name, holders);
		}
		if (!keys || pkey != held_in_full || json_object_get(holders, tenant->name))
			continue;
		if (json_object_set_new(holders, tenant->name,
					json_string(full ? "full" : "limited")) != 0) {
			json_decref(keys);
			keys = NULL;
		}
	}
	array_free(&list);
	view_free(view);
	return keys;
}

/* Any other alarm, including kinds added later, may mean that the tables are not as last read. */
static bool leaves_tables_certain(const struct alarm *alarm)
{
	return alarm->warning || strcmp(alarm->kind, "quarantine") == 0 ||
	       strcmp(alarm->kind, "policy_rejected") == 0;
}

/* Why we cannot vouch for the tables, or JSON null if we can. NULL when out of memory. */
static json_t *doubt_to_json(const struct plugin *plugin)
{
	struct buf alarms = { 0 }, doubt = { 0 };
	size_t unconfirmed = 0;

	if (!plugin->master)
		return json_string("this subnet manager is not master, or has not swept yet, so it "
				   "has not checked the ports; ask the master");
	for (size_t i = 0; i < plugin->ports.count; i++)
		unconfirmed += !plugin->ports.items[i]->confirmed;
	if (unconfirmed)
		return json_sprintf(
			"%zu port%s did not read back as decided; see `ibtenant status`",
			unconfirmed, plural((int64_t)unconfirmed));
	alarms_list(plugin, &alarms);
	doubt.failed = alarms.failed;
	for (size_t i = 0; !doubt.length && i < BUF_COUNT(&alarms, struct alarm); i++) {
		const struct alarm *alarm = &BUF_ITEMS(&alarms, struct alarm)[i];

		if (!leaves_tables_certain(alarm))
			buf_printf(&doubt, "the alarm %s stands: %s; see `ibtenant status`",
				   alarm->kind, alarm->message);
	}
	buf_free(&alarms);
	return doubt.length || doubt.failed ? json_take_text(&doubt) : json_null();
}

enum verdict handle_posture(struct plugin *plugin, struct request *request)
{
	json_t *checks = posture_checks(plugin), *doubt = doubt_to_json(plugin), *check;
	bool confirmed = json_is_null(doubt), failed = !confirmed;
	size_t at;

	json_array_foreach(checks, at, check)
		failed |= strcmp(json_member_text(check, "result", ""), "fail") == 0;
	request->result = json_pack(
		"{so so so sb so so}", "checks", checks, "tenants", tenants_to_json(plugin),
		"holders", reaching_keys_to_json(plugin), "confirmed", confirmed, "doubt", doubt,
		"sm_guid", json_guid(cl_ntoh64(plugin->osm->subn.sm_port_guid)));
	if (!request->result)
		return request_fail(request, VERDICT_TROUBLE, "out of memory");
	return failed ? VERDICT_FINDING : VERDICT_FINE;
}

static void tick(void *context, int64_t now)
{
	struct posture *self = context;
	struct plugin *plugin = self->plugin;
	bool after_snapshot = self->snapshots != plugin->statistics.snapshots;
	bool may_differ = self->swept || self->generation != plugin->state.generation;
	json_t *checks;

	if (!plugin_may_write(plugin) ||
	    (!after_snapshot && now - self->last_look < (may_differ ? SECOND : LOOK_EVERY)))
		return;
	checks = posture_checks(plugin);
	if (checks && (after_snapshot || !json_equal(checks, self->recorded)))
		record_event(plugin->log, "posture", json_pack("{sO}", "checks", checks), NULL);
	json_decref(self->recorded);
	*self = (struct posture){
		plugin, checks, plugin->statistics.snapshots, plugin->state.generation, now, false
	};
}

static void subnet_up(void *context)
{
	((struct posture *)context)->swept = true;
}

static void *create(struct plugin *plugin)
{
	struct posture *self = calloc(1, sizeof(*self));

	if (self)
		self->plugin = plugin;
	return self;
}

static void destroy(void *context)
{
	json_decref(((struct posture *)context)->recorded);
	free(context);
}

const struct feature posture_feature = {
	.name = "record of posture",
	.create = create,
	.destroy = destroy,
	.subnet_up = subnet_up,
	.tick = tick,
};
