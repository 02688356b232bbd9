/* SPDX-License-Identifier: BSD-2-Clause */
/* Answers `posture`, and keeps the latest posture in the audit log. */
#include "engine/request/posture.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "engine/core/alarm.h"
#include "engine/ports/ports.h"
#include "lib/base/keyed.h"
#include "policy/holders.h"

/* File modes change with no event. */
#define LOOK_EVERY (60 * SECOND)

struct posture {
	struct engine *engine;
	json_t *recorded;
	uint64_t snapshots;
	uint64_t generation;
	int64_t last_look;
	bool swept;
};

static json_t *tenants_to_json(const struct engine *engine)
{
	json_t *tenants = json_array();

	for (size_t i = 0; i < engine->policy->partition_count; i++) {
		const struct partition *tenant = &engine->policy->partitions[i];

		if (tenant->kind == PARTITION_TENANT)
			tenants = json_append(tenants, json_pack("{ss so}", "name", tenant->name,
								 "pkey", json_pkey(tenant->pkey)));
	}
	return tenants;
}

/* Files what tenants' ports were read to hold under their tenants. */
static void index_tenants(const struct view *view, struct key_index *index)
{
	for (size_t i = 0; i < view->port_count; i++) {
		const struct view_port *port = &view->ports[i];
		const struct partition *tenant =
			port->tenant ? policy_find_partition(view->policy, port->tenant) : NULL;

		if (tenant)
			key_index_add_table(index, port->seen, port, tenant);
	}
}

/* Each tenant once, as a full member if any of its ports is: those first, then by their own keys.
 */
static json_t *holders_to_json(const struct key_holders *key)
{
	struct keyed_list order = { 0 };
	json_t *holders;

	array_for_each(holder, &key->list) {
		const struct partition *tenant = holder->party;

		array_add(&order, (struct keyed){ (holder->full ? 0 : 1U << 16) | tenant->pkey,
						  .item = holder });
	}
	holders = keyed_sort(&order) ? json_object() : NULL;
	array_for_each(entry, &order) {
		const struct holder *holder = entry->item;
		const struct partition *tenant = holder->party;

		if (!json_object_get(holders, tenant->name))
			holders = json_with(holders, tenant->name,
					    json_string(holder->full ? "full" : "limited"));
	}
	array_free(&order);
	return holders;
}

/*
 * Each key that some tenant holds in full, with every tenant that holds it at all: a limited member
 * reaches the full ones. A key that tenants hold only as limited members joins none of them.
 */
static json_t *reaching_keys_to_json(const struct engine *engine)
{
	struct view *view = ports_view(engine);
	struct key_index index = { .keeps_lists = true };
	char name[sizeof("0x0000")];
	json_t *keys;

	if (!view)
		return NULL;
	index_tenants(view, &index);
	keys = index.failed ? NULL : json_object();
	key_index_for_each(key, &index) {
		(void)snprintf(name, sizeof(name), "0x%04x", key->pkey);
		if (key->full_entries)
			keys = json_with(keys, name, holders_to_json(key));
	}
	key_index_free(&index);
	view_free(view);
	return keys;
}

/* Why we cannot vouch for the tables, or JSON null if we can. NULL when out of memory. */
static json_t *doubt_to_json(const struct engine *engine)
{
	const struct alarm *alarm = alarm_about_tables(engine);
	struct buf doubt = { 0 };
	size_t unconfirmed = 0;

	if (!engine_is_master(engine))
		return json_string("this subnet manager is not master, or has not swept yet, so it "
				   "has not checked the ports; ask the master");
	for (size_t i = 0; i < engine->ports.count; i++)
		unconfirmed += !engine->ports.items[i]->confirmed;
	if (unconfirmed)
		return json_sprintf(
			"%zu port%s did not read back as decided; see `ibtenant status`",
			unconfirmed, plural((int64_t)unconfirmed));
	if (!alarm)
		return json_null();
	buf_printf(&doubt, "the alarm %s stands: %s; see `ibtenant status`", alarm->kind,
		   alarm->message);
	return json_take_text(&doubt);
}

enum request_error pack_posture(struct engine *engine, struct request *request)
{
	return request_answer(
		request, json_pack("{so}", "standby_checks", engine->backend->posture(engine)));
}

/* Returns false when out of memory. */
static bool add_failure(json_t *check, const json_t *theirs, const char *host)
{
	struct buf detail = { 0 };

	buf_printf(&detail, "on the standby %s: %s", host, json_member_text(theirs, "detail", ""));
	if (json_member_is(check, "result", "fail"))
		buf_printf(&detail, "; on the master: %s", json_member_text(check, "detail", ""));
	return !json_object_update_new(check, json_pack("{ss so sO?}", "result", "fail", "detail",
							json_take_text(&detail), "fix",
							json_object_get(theirs, "fix")));
}

/* A standby's opensm.conf and files count too, as it can become master at any time. */
static json_t *checks_for(struct engine *engine, const struct request *request)
{
	const json_t *sent = request_was_forwarded(request) ?
				     json_object_get(request->body, "standby_checks") :
				     NULL;
	json_t *checks = engine->backend->posture(engine), *check, *theirs;
	bool whole = true;
	size_t at, their_at;

	json_array_foreach(checks, at, check)
		json_array_foreach(sent, their_at, theirs)
			if (json_member_is(theirs, "id", json_member_text(check, "id", "")) &&
			    json_member_is(theirs, "result", "fail") && !json_equal(check, theirs))
				whole &= add_failure(check, theirs, request->principal->via);
	if (whole)
		return checks;
	json_decref(checks);
	return NULL;
}

enum request_error handle_posture(struct engine *engine, struct request *request)
{
	json_t *checks = checks_for(engine, request), *doubt = doubt_to_json(engine), *check;
	bool confirmed = json_is_null(doubt), failed = !confirmed;
	size_t at;

	json_array_foreach(checks, at, check)
		failed |= strcmp(json_member_text(check, "result", ""), "fail") == 0;
	request->result = json_pack("{so so so sb so so}", "checks", checks, "tenants",
				    tenants_to_json(engine), "holders",
				    reaching_keys_to_json(engine), "confirmed", confirmed, "doubt",
				    doubt, "sm_guid", json_guid(engine_settings(engine).sm_guid));
	if (!request->result)
		return request_fail(request, ERROR_NO_MEMORY, "out of memory");
	return failed ? ERROR_UNHEALTHY : REQUEST_OK;
}

static void tick(void *context, int64_t now)
{
	struct posture *self = context;
	struct engine *engine = self->engine;
	bool after_snapshot = self->snapshots != engine->statistics.snapshots;
	bool may_differ = self->swept || self->generation != engine->state.generation;
	json_t *checks;

	if (!engine_may_start_round(engine) ||
	    (!after_snapshot && now - self->last_look < (may_differ ? SECOND : LOOK_EVERY)))
		return;
	checks = engine->backend->posture(engine);
	if (checks && (after_snapshot || !json_equal(checks, self->recorded)))
		record_event(engine->log, "posture", json_pack("{sO}", "checks", checks), NULL);
	json_decref(self->recorded);
	*self = (struct posture){
		engine, checks, engine->statistics.snapshots, engine->state.generation, now, false
	};
}

static void subnet_up(void *context)
{
	((struct posture *)context)->swept = true;
}

static void *create(struct engine *engine)
{
	struct posture *self = calloc(1, sizeof(*self));

	if (self)
		self->engine = engine;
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
