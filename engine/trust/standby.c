/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A standby's watch over the fabric. It reads every table and compares it with its own policy,
 * which shows a master that keeps nobody apart, and a policy here that is behind. It never writes.
 */
#include "engine/trust/standby.h"

#include <stdlib.h>

#include "engine/core/alarm.h"
#include "engine/ports/changing.h"
#include "engine/ports/ports.h"
#include "engine/trust/managers.h"
#include "lib/base/backoff.h"

/* A reading goes in slices between requests. For a new policy, the first slice is long. */
#define SLICE (50 * MILLISECOND)
#define FIRST_SLICE (2 * SECOND)
/* A finding may be a change that the master was in the middle of, so it is looked at again soon. */
#define FIRST_RETRY SECOND
#define LAST_RETRY (60 * SECOND)

#define FIX_COPY                                                                           \
	"if the master runs without the plugin, stop it; otherwise copy its policy files " \
	"here and run `ibtenant apply`, and isolate here what is isolated there"
#define FIX_SHARED \
	"if the master runs without the plugin, stop it; otherwise run `ibtenant status` there"

struct standby {
	struct engine *engine;
	bool watching;
	bool has_read; /* a reading has ended since it became a standby */
	uint64_t generation;
	bool differs;         /* at the last reading that could tell */
	int64_t due;          /* monotonic; 0 for never */
	struct backoff retry; /* while the readings have a finding */
	int64_t busy;
	struct walk walk;
};

/* The master's leases are unknown here, so a free host may hold whatever a lease gives. */
static bool lease_could_give(const struct policy *policy, const struct decision *decision,
			     uint16_t pkey)
{
	const struct partition *partition = policy_find_pkey(policy, pkey_base(pkey));

	if (!decision->port || !decision->port->host || decision->port->management ||
	    port_is_quarantined(decision->status) || (decision->tenant && !decision->tenant->lease))
		return false;
	for (size_t i = 0; i < decision->pkeys.count; i++)
		if (decision->rules[i].partition->kind == PARTITION_SERVICE &&
		    pkey_is_full(decision->pkeys.keys[i]))
			return false;
	if (partition && !partition->lease)
		return partition->kind == PARTITION_SERVICE && !pkey_is_full(pkey);
	return pkey_base(pkey) >= policy->lease_pool.first_pkey &&
	       pkey_base(pkey) <= policy->lease_pool.last_pkey;
}

static bool may_hold(const struct policy *policy, const struct decision *decision, uint16_t pkey)
{
	/* A manager makes its own port a full default member. */
	if (pkey == (PKEY_DEFAULT | PKEY_FULL) && decision->seen->is_sm && !decision->tenant)
		return true;
	return pkeys_cover(decision->pkeys, pkey) || lease_could_give(policy, decision, pkey);
}

/* Returns whether the table differs, and appends how to `why`, which may be NULL. */
static bool table_is_wrong(const struct policy *policy, const struct decision *decision,
			   struct pkeys table, const char *subject, struct buf *why)
{
	const char *verb = "holds";
	uint16_t pkey = 0;

	for (size_t i = 0; !pkey && i < table.count; i++)
		if (table.keys[i] && !may_hold(policy, decision, table.keys[i]))
			pkey = table.keys[i];
	for (size_t i = 0; !pkey && i < decision->pkeys.count; i++) {
		uint16_t wanted = decision->pkeys.keys[i];

		verb = "lacks";
		if (!pkeys_cover(table, wanted) && !lease_could_give(policy, decision, wanted))
			pkey = wanted;
	}
	if (pkey && why)
		buf_printf(why, "%s %s 0x%04x", subject, verb, pkey);
	return pkey;
}

static bool port_differs(const struct engine *engine, const struct decisions *decisions,
			 const struct walked_port *port, struct buf *why)
{
	const struct decision *decision = decisions_find(decisions, port->guid);
	const struct policy *policy = decisions->policy;

	if (!decision || !decision->seen)
		return false;
	/* The master has said that it does not follow the policy. */
	if (engine->shared && (port_notes_hold(&engine->state.notes, port->guid) ||
			       changing_includes(engine, port->guid)))
		return false;
	if (table_is_wrong(policy, decision, port->own, "", why) ||
	    (port->has_edge_table &&
	     table_is_wrong(policy, decision, port->edge, "'s switch port", why)))
		return true;
	if (port->unenforced && why)
		buf_puts(why, "'s switch port has enforcement off");
	return port->unenforced;
}

/* A tenant's port says more to an operator than a switch does. */
static bool is_better_example(const struct decisions *decisions, const struct walked_port *port,
			      const struct walked_port *other)
{
	bool in_tenant = decisions_find(decisions, port->guid)->tenant != NULL;
	bool other_in_tenant = decisions_find(decisions, other->guid)->tenant != NULL;

	return in_tenant != other_in_tenant ? in_tenant : port->guid < other->guid;
}

static void report_differences(struct standby *self, const struct decisions *decisions)
{
	struct engine *engine = self->engine;
	const struct walked_port *example = NULL;
	struct buf text = { 0 }, master = { 0 }, message = { 0 };
	size_t count = 0;

	array_for_each(port, &self->walk.ports) {
		if (!port_differs(engine, decisions, port, NULL))
			continue;
		if (!count++ || is_better_example(decisions, port, example))
			example = port;
	}
	/* What was not read may still differ. */
	self->differs = example || (self->differs && self->walk.unread);
	if (!self->differs)
		alarm_clear(engine, ALARM_FABRIC_DIFFERS, "");
	if (!example)
		return;
	policy_port_name(engine->policy, example->guid, &text);
	port_differs(engine, decisions, example, &text);
	if (decisions->fabric->sm_guid)
		policy_port_name(engine->policy, decisions->fabric->sm_guid, &master);
	else
		buf_puts(&master, "an unknown port");
	buf_printf(&message,
		   "the fabric differs from this standby's policy on %zu port%s: %s; the master is "
		   "on %s",
		   count, count == 1 ? "" : "s", buf_text(&text), buf_text(&master));
	/* With a shared store, a reading often crosses a change that we are about to follow. */
	alarm_report(engine, ALARM_FABRIC_DIFFERS,
		     (struct alarm){ .subject = "",
				     .message = buf_text(&message),
				     .fix = engine->shared ? FIX_SHARED : FIX_COPY },
		     engine->shared ? ONSET_SHOWN : ONSET_RECORDED);
	buf_free(&message);
	buf_free(&text);
	buf_free(&master);
}

static void report_unread(struct standby *self)
{
	struct engine *engine = self->engine;
	const struct walk *walk = &self->walk;
	struct buf at = { 0 };

	if (!walk->unread) {
		alarm_clear(engine, ALARM_FABRIC_UNREAD, "");
		engine->statistics.last_readback_time = self->busy;
		engine->statistics.last_verified = engine_wall_time(engine);
		return;
	}
	if (walk->first_unread.switch_guid)
		switch_port_name(engine->policy, walk->first_unread.switch_guid,
				 walk->first_unread.port, &at);
	else
		buf_puts(&at, "its own cable");
	alarm_raise(
		engine, ALARM_FABRIC_UNREAD, "",
		"check that device and its cable, and that opensm.conf here has the master's m_key",
		"this standby cannot read the fabric in %zu place%s, first at %s", walk->unread,
		walk->unread == 1 ? "" : "s", buf_text(&at));
	buf_free(&at);
}

/* Returns false when out of memory. */
static bool judge(struct standby *self)
{
	struct engine *engine = self->engine;
	struct decide_options options = { engine_settings(engine).allow_both_pkeys, NULL };
	struct decisions *decisions = decide(engine->policy, self->walk.fabric, &options, NULL);

	if (!decisions)
		return false;
	report_differences(self, decisions);
	report_unread(self);
	managers_review(engine, self->walk.fabric);
	decisions_unref(decisions);
	return true;
}

static void end_reading(struct standby *self, bool complete)
{
	struct engine *engine = self->engine;
	int64_t pause = engine->options.verify_interval;
	bool judged = complete && judge(self);

	if (!judged)
		alarm_raise(engine, ALARM_FABRIC_UNREAD, "", "free memory on this host",
			    "this standby ran out of memory while it read the fabric");
	if (!judged || self->differs || self->walk.unread || engine->foreign_managers) {
		backoff_fail(&self->retry, engine_now(engine), FIRST_RETRY, LAST_RETRY);
		pause = pause && pause < self->retry.pause ? pause : self->retry.pause;
	} else {
		backoff_reset(&self->retry);
	}
	self->due = pause ? engine_now(engine) + pause : 0;
	self->generation = engine->state.generation;
	self->has_read = true;
	self->busy = 0;
	walk_free(&self->walk);
}

static bool is_standby(const struct engine *engine)
{
	return !engine_is_master(engine) && engine->state.standby && engine->phase == PHASE_IDLE;
}

/* A shared store brings a generation with every lease, and shows by itself that we are behind. */
static bool has_new_policy(const struct standby *self)
{
	return self->generation != self->engine->state.generation &&
	       (!self->engine->shared || self->differs);
}

static void read_slice(struct standby *self)
{
	struct engine *engine = self->engine;
	bool first =
		!self->watching || (!self->walk.fabric && !engine->shared && has_new_policy(self));
	int64_t began = engine_now(engine), slice = first ? FIRST_SLICE : SLICE;
	int more;

	self->watching = true;
	do
		more = engine->backend->walk(engine, &self->walk);
	while (more > 0 && engine_now(engine) - began < slice && !engine_is_stopping(engine));
	self->busy += engine_now(engine) - began;
	if (engine_is_stopping(engine))
		return;
	if (more <= 0)
		end_reading(self, more == 0);
	else if (!self->has_read)
		alarm_raise(engine, ALARM_FABRIC_UNREAD, "", "wait for the reading to end",
			    "this standby has not read the whole fabric yet");
}

static void tick(void *context, int64_t now)
{
	struct standby *self = context;
	struct engine *engine = self->engine;

	/* With no policy there is nothing to compare with, and an alarm says so. */
	if (!is_standby(engine) || !engine->state.in_force)
		return;
	if (!self->has_read || self->walk.fabric || has_new_policy(self) ||
	    (self->due && now >= self->due))
		read_slice(self);
}

/* The first round as master takes the watch over. */
static bool tighten(void *context, const struct change *change)
{
	struct standby *self = context;

	(void)change;
	if (self->watching) {
		alarm_clear(self->engine, ALARM_FABRIC_DIFFERS, "");
		alarm_clear(self->engine, ALARM_FABRIC_UNREAD, "");
		self->engine->statistics.last_verified = 0;
		walk_free(&self->walk);
		*self = (struct standby){ .engine = self->engine };
	}
	return true;
}

static void *create(struct engine *engine)
{
	struct standby *self = calloc(1, sizeof(*self));

	if (self)
		self->engine = engine;
	return self;
}

static void destroy(void *context)
{
	struct standby *self = context;

	walk_free(&self->walk);
	free(self);
}

const struct feature standby_feature = {
	.name = "standby's watch",
	.create = create,
	.destroy = destroy,
	.tighten = tighten,
	.tick = tick,
};
