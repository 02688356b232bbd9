/* SPDX-License-Identifier: BSD-2-Clause */
/* Watches the other managers' announcements. */
#include "engine/shared/roster.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

#include "engine/core/alarm.h"
#include "engine/shared/commit.h"
#include "engine/shared/view.h"

/* Longer than an election in etcd, after which every manager has to announce itself again. */
#define GRACE (5 * SECOND)

#define FIX_GONE                                                                            \
	"start OpenSM there, or check that host's way to etcd; if the manager is retired, " \
	"run `ibtenant waive %s --reason TEXT`"
#define FIX_BEHIND "run `ibtenant status` on that host, and see OpenSM's log there"

struct watch {
	uint64_t guid;
	int64_t last_alive;   /* monotonic */
	struct head_mark due; /* a head that it has yet to follow, */
	int64_t due_since;    /* and since when */
};

struct roster ARRAY_OF(struct watch);

int roster_create(struct engine *engine)
{
	engine->roster = calloc(1, sizeof(*engine->roster));
	return engine->roster ? 0 : -ENOMEM;
}

void roster_destroy(struct engine *engine)
{
	if (engine->roster)
		array_free(engine->roster);
	free(engine->roster);
}

static uint64_t number_in(const json_t *manager, const char *member)
{
	return (uint64_t)json_member_integer(manager, member, 0);
}

static struct watch *find_watch(const struct engine *engine, uint64_t guid)
{
	array_for_each(watch, engine->roster)
		if (watch->guid == guid)
			return watch;
	return NULL;
}

static bool has_followed(const json_t *manager, const struct head_mark *mark)
{
	uint64_t history = number_in(manager, "history");

	return history == mark->history ? number_in(manager, "sequence") >= mark->sequence :
					  history > mark->history;
}

/* A master announces a generation a moment after it has committed it. */
static uint64_t generation_of(const struct engine *engine, const json_t *manager)
{
	const struct head *head = &engine->shared->head;
	uint64_t guid = json_member_guid(manager, "guid");

	if (guid == engine_settings(engine).sm_guid)
		return engine->state.generation;
	if (guid == head->mark.master && engine->shared->verdict != VERDICT_WENT_BACK)
		return head->state.generation;
	return number_in(manager, "generation");
}

static uint64_t lag_of(const struct engine *engine, const json_t *manager)
{
	uint64_t latest = engine->shared->head.state.generation;
	uint64_t generation = generation_of(engine, manager);

	return latest > generation ? latest - generation : 0;
}

static void report(struct engine *engine, const json_t *manager, enum alarm_kind kind)
{
	const struct short_name name =
		name_of_port(engine->policy, json_member_guid(manager, "guid"));
	bool gone = kind == ALARM_MANAGER_GONE;
	struct buf message = { 0 }, fix = { 0 };

	buf_printf(&fix, FIX_GONE, name.text);
	buf_printf(&message, "the manager on %s (host %s) %s, and was last at generation %" PRIu64,
		   name.text, json_member_text(manager, "host", "unknown"),
		   gone ? "has stopped or cannot reach the shared store" :
			  "is not following the shared store",
		   generation_of(engine, manager));
	alarm_report(engine, kind,
		     (struct alarm){ .subject = name.text,
				     .message = buf_text(&message),
				     .fix = gone ? buf_text(&fix) : FIX_BEHIND },
		     ONSET_SHOWN);
	buf_free(&message);
	buf_free(&fix);
}

static void review_manager(struct engine *engine, const json_t *manager, int64_t now)
{
	const struct head_mark *latest = &engine->shared->head.mark;
	uint64_t guid = json_member_guid(manager, "guid");
	bool alive = json_member_true(manager, "alive");
	struct watch *watch;

	if (!find_watch(engine, guid))
		array_add(engine->roster, (struct watch){ guid, now, *latest, now });
	engine->roster->failed = false;
	watch = find_watch(engine, guid);
	if (!watch)
		return;
	if (alive)
		watch->last_alive = now;
	if (!alive || guid == latest->master || has_followed(manager, &watch->due))
		*watch = (struct watch){ guid, watch->last_alive, *latest, now };
	if (now - watch->last_alive > GRACE)
		report(engine, manager, ALARM_MANAGER_GONE);
	else if (now - watch->due_since > GRACE)
		report(engine, manager, ALARM_MANAGER_BEHIND);
}

void roster_review(struct engine *engine, int64_t now)
{
	const struct shared *self = engine->shared;
	/* Otherwise the list is old or another's, and the store's own alarm stands. */
	bool known = view_is_current(engine) && self->verdict == VERDICT_TRUSTED;
	const json_t *manager;
	size_t at;

	array_keep_if(watch, engine->roster, known && view_manager(self, watch->guid));
	alarms_review(engine, ALARM_MANAGER_GONE);
	alarms_review(engine, ALARM_MANAGER_BEHIND);
	json_array_foreach(self->managers, at, manager)
		if (known && json_member_guid(manager, "guid") != engine_settings(engine).sm_guid)
			review_manager(engine, manager, now);
	alarms_settle(engine, ALARM_MANAGER_GONE);
	alarms_settle(engine, ALARM_MANAGER_BEHIND);
}

json_t *roster_store_to_json(const struct engine *engine)
{
	const struct store_options *options = &engine->options.store;
	const struct shared *self = engine->shared;
	struct buf problem = { 0 };

	if (!self)
		return json_null();
	return json_pack("{so so sb so sI sI so sb}", "urls", json_text(options->urls), "prefix",
			 json_text(options->prefix), "reachable",
			 self->has_head && !self->trouble[0], "problem",
			 commit_obstacle(engine, &problem) ? json_take_text(&problem) : json_null(),
			 "history", (json_int_t)self->head.mark.history, "epoch",
			 (json_int_t)self->head.mark.epoch, "master",
			 self->head.mark.master ? json_guid(self->head.mark.master) : json_null(),
			 "committed", bundle_equal(engine->state.in_force, engine->state.agreed));
}

static json_t *alarms_of(const struct engine *engine, const json_t *manager)
{
	if (json_member_guid(manager, "guid") == engine_settings(engine).sm_guid)
		return json_integer((json_int_t)alarms_count(engine));
	return view_is_current(engine) && json_member_true(manager, "alive") ?
		       json_integer(json_member_integer(manager, "alarms", 0)) :
		       json_null();
}

static json_t *manager_to_json(const struct engine *engine, const json_t *manager)
{
	uint64_t guid = json_member_guid(manager, "guid");
	const struct short_name name = name_of_port(engine->policy, guid);
	bool is_self = guid == engine_settings(engine).sm_guid;
	bool alive = is_self || json_member_true(manager, "alive");

	return json_pack("{so so so so sI sI so sb sb sb so}", "guid", json_guid(guid), "name",
			 json_text(name.text), "host",
			 json_text(json_member_text(manager, "host", NULL)), "role",
			 json_text(is_self ? engine_role_name(engine) :
					     json_member_text(manager, "role", NULL)),
			 "generation", (json_int_t)generation_of(engine, manager), "lag",
			 (json_int_t)lag_of(engine, manager), "alive",
			 is_self || view_is_current(engine) ? json_boolean(alive) : json_null(),
			 "serves",
			 alive && view_is_current(engine) && json_member_true(manager, "serves"),
			 "preferred", guid == engine->shared->head.state.preferred, "self", is_self,
			 "alarms", alarms_of(engine, manager));
}

json_t *roster_to_json(const struct engine *engine)
{
	struct guids guids = { 0 };
	json_t *list;

	if (engine->shared && engine->shared->verdict != VERDICT_FOREIGN)
		roster_select(engine, NULL, &guids);
	list = guids.failed ? NULL : json_array();
	array_for_each(guid, &guids)
		list = json_append(list,
				   manager_to_json(engine, view_manager(engine->shared, *guid)));
	array_free(&guids);
	return list;
}

enum presence roster_presence(const struct engine *engine, uint64_t guid)
{
	const json_t *manager = view_manager(engine->shared, guid);
	const struct watch *watch = find_watch(engine, guid);

	if (!manager)
		return MANAGER_UNLISTED;
	if (!json_member_true(manager, "alive"))
		return MANAGER_GONE;
	if (watch && !has_followed(manager, &watch->due) &&
	    engine_now(engine) - watch->due_since > GRACE)
		return MANAGER_BEHIND;
	return json_member_is(manager, "role", "standby") ? MANAGER_STANDS_BY : MANAGER_BUSY;
}

/* With or without its domain. */
static bool is_host(const json_t *manager, const char *name)
{
	const char *host = json_member_text(manager, "host", "");
	size_t length = strlen(name);

	return length && !strncasecmp(host, name, length) && (!host[length] || host[length] == '.');
}

void roster_select(const struct engine *engine, const char *name, struct guids *guids)
{
	struct diags ignored = { 0 };
	struct guids ports = { 0 };
	const json_t *manager;
	uint64_t named = 0;
	size_t at;

	if (name && !parse_u64(name, &named))
		policy_select_ports(engine->policy, name, &ports, &ignored);
	array_sort(&ports, compare_guids);
	json_array_foreach(engine->shared->managers, at, manager) {
		uint64_t guid = json_member_guid(manager, "guid");

		if (!name || guid == named || array_find(&ports, &guid, compare_guids) ||
		    (!ports.count && is_host(manager, name)))
			array_add(guids, guid);
	}
	array_sort(guids, compare_guids);
	array_free(&ports);
	diags_free(&ignored);
}

void roster_forget(struct engine *engine, uint64_t guid)
{
	engine->shared_store->class->forget(engine->shared_store, guid);
	/* If the store keeps it after all, the alarm is back after the grace. */
	array_keep_if(watch, engine->roster, watch->guid != guid);
}
