/* SPDX-License-Identifier: BSD-2-Clause */
/* When to look for faults, and from faults to alarms. */
#include "engine/faults/faults.h"

#include "engine/faults/counters.h"
#include "engine/faults/crossing.h"
#include "engine/faults/links.h"
#include "engine/faults/rates.h"
#include "engine/faults/switches.h"

static const enum alarm_kind kinds[] = { ALARM_SWITCH_MISSING, ALARM_LINK_DOWN, ALARM_PORT_DOWN,
					 ALARM_LINK_DEGRADED, ALARM_LINK_ERRORS };

/* Each includes the work of those before it. */
enum work {
	WORK_NONE,
	WORK_NAME_TENANTS,
	WORK_SEARCH,
};

struct faults {
	struct engine *engine;
	struct policy *inventory; /* of the last search */
	struct fabric *fabric;    /* that the cables follow; NULL while not master */
	struct cables cables;
	struct counter_watch counters;
	struct fault_list found;
	enum work due;
};

static void *create(struct engine *engine)
{
	engine->faults = calloc(1, sizeof(*engine->faults));
	if (engine->faults)
		engine->faults->engine = engine;
	return engine->faults;
}

static void destroy(void *context)
{
	struct faults *self = context;

	self->engine->faults = NULL;
	policy_unref(self->inventory);
	fabric_unref(self->fabric);
	array_free(&self->cables);
	fault_list_free(&self->found);
	free(self);
}

static void want(struct faults *self, enum work work)
{
	if (work > self->due)
		self->due = work;
}

static bool follow_cables(struct faults *self)
{
	struct fabric *fabric = self->engine->decisions->fabric;

	if (!cables_follow(&self->cables, self->engine))
		return false;
	fabric_unref(self->fabric);
	self->fabric = fabric_ref(fabric);
	return true;
}

static bool search_fabric(struct faults *self)
{
	struct engine *engine = self->engine;
	struct search search = { .decisions = engine->decisions, .cables = &self->cables };

	if (self->inventory)
		cables_retire(&self->cables, self->inventory, engine->policy);
	policy_unref(self->inventory);
	self->inventory = policy_ref(engine->policy);
	find_missing_switches(&search);
	find_bad_links(&search);
	array_free(&search.explained);
	if (search.found.failed) {
		fault_list_free(&search.found);
		return false;
	}
	crossing_find_sides(&search.found, self->fabric);
	fault_list_free(&self->found);
	self->found = search.found;
	return true;
}

static void report_fault(struct engine *engine, const struct fault *fault, struct spread *spread)
{
	struct alarm alarm = { .subject = buf_text(&fault->subject),
			       .message = buf_text(&fault->message),
			       .fix = buf_text(&fault->fix) };
	struct names hit = { 0 };

	if (fault->anonymous) {
		alarm_report(engine, fault->kind, alarm, fault->onset);
		return;
	}
	hit_by_ports(engine->decisions, &fault->ports, &hit);
	if (fault->switches.count)
		hit_by_crossing(engine->decisions, fault, spread, &hit);
	/* A free host's port gets its alarm when the host is given to somebody. */
	if (fault->kind != ALARM_PORT_DOWN || hit.count || hit.failed)
		hit_report(engine, fault->kind, alarm, fault->onset, &hit);
	array_free(&hit);
}

static void restate_alarms(struct faults *self)
{
	struct engine *engine = self->engine;
	struct spread spread = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		alarms_review(engine, kinds[i]);
	array_for_each(fault, &self->found) {
		report_fault(engine, fault, &spread);
		if (fault->onset == ONSET_WARNED)
			fault->onset = ONSET_SHOWN;
	}
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		alarms_settle(engine, kinds[i]);
	spread_free(&spread);
}

/* Another master may see to the fabric meanwhile, so what we knew of it is void. */
static void stop_watching(struct faults *self)
{
	if (engine_is_standby(self->engine))
		array_free(&self->cables);
	if (!self->fabric)
		return;
	fabric_unref(self->fabric);
	self->fabric = NULL;
	fault_list_free(&self->found);
	restate_alarms(self);
	alarm_clear(self->engine, ALARM_COUNTERS_UNREAD, "");
	self->counters.due = 0;
}

/* What finds no memory is tried again, and the alarms stay as they are meanwhile. */
void faults_refresh(struct engine *engine)
{
	struct faults *self = engine->faults;

	if (!self || engine_is_stopping(engine))
		return;
	if (!engine_is_master(engine)) {
		stop_watching(self);
		return;
	}
	if (self->fabric != engine->decisions->fabric) {
		if (!follow_cables(self))
			return;
		want(self, WORK_SEARCH);
	}
	if (!self->due || (self->due == WORK_SEARCH && !search_fabric(self)))
		return;
	self->due = WORK_NONE;
	restate_alarms(self);
}

static void prepare(void *context, const struct change *change)
{
	struct faults *self = context;

	if (change->before != self->engine->decisions)
		want(self, change->origin->cause == CAUSE_LEASE ? WORK_NAME_TENANTS : WORK_SEARCH);
}

static void tick(void *context, int64_t now)
{
	struct faults *self = context;
	struct engine *engine = self->engine;

	(void)now;
	if (engine_may_write(engine) && self->fabric == engine->decisions->fabric &&
	    counters_step(&self->counters, &self->cables, engine))
		want(self, WORK_SEARCH);
}

static void subnet_up(void *context)
{
	struct faults *self = context;

	self->counters.new_links = true;
	tick(self, engine_now(self->engine));
}

static bool is_at(const struct cable *cable, uint64_t switch_guid, uint8_t number)
{
	for (size_t i = 0; i < (cable->endport ? 1U : 2U); i++)
		if (cable->ends[i].node_guid == switch_guid &&
		    (!number || cable->ends[i].number == number))
			return true;
	return false;
}

static bool waive_cable(struct faults *self, struct cable *cable)
{
	struct buf how = { 0 };
	bool degraded =
		cable->up && rate_is_degraded(&self->cables, self->engine->decisions, cable, &how);
	bool faulty = cable->faulty;

	buf_free(&how);
	counters_forgive(cable);
	if (degraded) {
		cable->best = cable_rate(cable);
		cable->accepted_mbps = link_mbps(cable->best);
	}
	cable->retiring |= !cable->up && !cable->endport;
	return degraded || faulty || (!cable->up && !cable->endport);
}

bool faults_waive(struct engine *engine, uint64_t switch_guid, uint8_t number)
{
	struct faults *self = engine->faults;
	bool any = false;

	if (!self || (!number && fabric_find_node(engine->decisions->fabric, switch_guid)))
		return false;
	array_for_each(cable, &self->cables) {
		if (!is_at(cable, switch_guid, number))
			continue;
		cable->retiring |= !number;
		any |= !number || waive_cable(self, cable);
	}
	array_keep_if(cable, &self->cables, cable->up || !cable->retiring);
	want(self, WORK_SEARCH);
	return any;
}

const struct feature faults_feature = {
	.name = "watch for faults",
	.create = create,
	.destroy = destroy,
	.prepare = prepare,
	.subnet_up = subnet_up,
	.tick = tick,
};
