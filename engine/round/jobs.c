/* SPDX-License-Identifier: BSD-2-Clause */
/* From decisions to jobs, and from jobs to outcomes. */
#include "engine/round/jobs.h"

#include <errno.h>
#include <string.h>

#include "engine/ports/absent.h"
#include "engine/ports/holds.h"
#include "engine/ports/lingering.h"
#include "engine/ports/link.h"
#include "engine/ports/ports.h"
#include "policy/takeover.h"

void port_note_drift(struct engine *engine, struct tracked_port *port,
		     const struct link_tables *link)
{
	struct decision decision = port_decision(engine, port);
	struct reading found = link_reading(link);
	struct buf name = { 0 };

	port->confirmed = false;
	port->problem = link_problem(link);
	/* A snapshot can come before the repair has been read back. */
	if (found.port_read)
		keyset_assign(&port->last_read, found.port);
	engine->statistics.drifts++;
	record_drift(engine->log, engine->policy, &decision, &found, problem_text(port->problem),
		     port->read_at);
	policy_port_name(engine->policy, port->guid, &name);
	engine_log(engine, "drift at %s: %s", buf_text(&name), problem_text(port->problem));
	buf_free(&name);
}

static const char *tenant_name(const struct decision *decision)
{
	return decision->tenant ? decision->tenant->name : NULL;
}

static bool is_news(const struct tracked_port *port, const struct decision *next,
		    struct pkeys target)
{
	const char *before, *after = tenant_name(next);

	if (port->arrived || !pkeys_equivalent(keyset_pkeys(&port->decided), target))
		return true;
	before = tenant_name(port->decision);
	return port->decision->status != next->status ||
	       strcmp(before ? before : "", after ? after : "") != 0;
}

/* Records a new decision and takes it as the port's. From here on nothing else is authorised. */
static void take_decision(struct round *round, struct job *job, struct pkeys before)
{
	struct engine *engine = round->engine;
	struct tracked_port *port = job->port;
	struct origin origin = *round->change.origin;
	const char *previous_tenant = NULL;
	struct decision decision;

	port->changed = is_news(port, job->decision, job->target);
	if (port->changed && port->decision) {
		decision = port_decision(engine, port);
		previous_tenant = tenant_name(&decision);
	} else if (port->changed) {
		previous_tenant = absent_last_tenant(engine, port->guid);
	}
	round->quarantine_changed |=
		!port->decision || port->decision->status != job->decision->status;
	port->decision = job->decision;
	if (!port->changed)
		return;

	if (job->target.keys != port->decided.keys)
		keyset_assign(&port->decided, job->target);
	job->target = keyset_pkeys(&port->decided);
	if (port->arrived)
		port->authorised.count = 0;
	if (port->arrived && round->change.before)
		origin = (struct origin){ .cause = CAUSE_LINK_UP };
	keys_revoke(&port->authorised, job->target);
	port->arrived = false;
	port->confirmed = false;
	decision = port_decision(engine, port);
	record_decision(engine->log, engine->policy, &decision, before, previous_tenant, &origin);
	absent_forget_port(engine, port->guid);
}

static void report_outcome(struct engine *engine, struct tracked_port *port,
			   const struct reading *reading, enum problem problem)
{
	struct decision decision = port_decision(engine, port);
	bool other_keys = reading->port_read && !port->last_read.incomplete &&
			  !pkeys_equivalent(keyset_pkeys(&port->last_read), reading->port);

	if (port->changed || problem != port->problem || other_keys)
		record_outcome(engine->log, engine->policy, &decision, reading,
			       problem_text(problem));
	if (reading->port_read)
		keyset_assign(&port->last_read, reading->port);
	port->silent = !reading->port_read;
	port->problem = problem;
	port->confirmed = !problem;
}

/* For a port that this round cannot work on. Its decision still counts, and is on record. */
static void leave_out(struct round *round, struct job *job, int error)
{
	struct tracked_port *port = job->port;
	enum problem problem = PROBLEM_NO_MEMORY;

	if (error == -ENOENT) {
		lingering_note_lost_port(round->engine, port);
		port->withheld = true;
		problem = port->problem ? port->problem : PROBLEM_LOST;
	} else {
		/* What it holds is not known, so the gate must stay shut. */
		round->gate = GATE_NOT_ON_RECORD;
	}
	take_decision(round, job, keyset_pkeys(&port->last_read));
	report_outcome(round->engine, port, &(struct reading){ 0 }, problem);
}

/* In a sweep, discovery may have read something that we have not. Returns whether there is work. */
static bool look_at_link(struct round *round, struct job *job)
{
	struct tracked_port *port = job->port;
	bool has_link = job->decision->seen->node->type != NODE_SWITCH;

	port->enforced = !port->switch_guid || job->link.enforceable == ENFORCE_BOTH;
	if (has_link && !job->link.active && !port->withheld)
		port->arrived = true;
	port->withheld = false;
	if (port->arrived || !port->confirmed)
		return true;
	link_want_exactly(&job->link, keyset_pkeys(&port->authorised));
	if (link_problem(&job->link))
		port_note_drift(round->engine, port, &job->link);
	return !port->confirmed;
}

/* Returns whether the port has work in this round, and with that keeps `job`. */
static bool prepare_job(struct round *round, struct job *job, bool can_keep)
{
	struct engine *engine = round->engine;
	struct tracked_port *port = job->port;
	bool work;
	int error;

	job->target = holds_target(engine, port, job->decision);
	work = !port->confirmed || is_news(port, job->decision, job->target);
	port->changed = false;
	if (work || round->change.in_sweep) {
		error = can_keep ? engine->backend->load_link(engine, round->arena, port->guid,
							      &job->link) :
				   -ENOMEM;
		/* The back end has forgotten the cable, so the switch port is out of reach. */
		if (!error && port->switch_guid && !job->link.switch_guid)
			error = -ENOENT;
		if (error) {
			leave_out(round, job, error);
			return false;
		}
		work |= round->change.in_sweep && look_at_link(round, job);
	}
	if (!work)
		port->decision = job->decision;
	return work;
}

void jobs_collect(struct round *round)
{
	struct engine *engine = round->engine;
	const struct decision *decision = engine->decisions->ports;
	struct job fallback = { 0 }, *job = NULL;

	round->arena = arena_new();
	if (round->arena) {
		round->jobs = arena_array(round->arena, engine->ports.count, sizeof(struct job *));
		round->links = arena_array(round->arena, engine->ports.count,
					   sizeof(struct link_tables *));
	}
	engine->ports.touched_count = 0;
	for (size_t i = 0; i < engine->ports.count; i++) {
		struct job *slot;

		if (!job && round->jobs && round->links)
			job = arena_alloc(round->arena, sizeof(*job));
		slot = job ? job : &fallback;
		slot->port = engine->ports.items[i];
		while (decision->guid != slot->port->guid)
			decision++;
		slot->decision = decision;
		if (prepare_job(round, slot, job)) {
			job->arrived = job->port->arrived;
			round->links[round->count] = &job->link;
			round->jobs[round->count++] = job;
			job = NULL;
		} else if (slot->port->confirmed) {
			continue;
		}
		engine->ports.touched[engine->ports.touched_count++] = slot->port;
	}
}

/* After a restart the policy is the same as before, so a running port that differs has drifted. */
static bool was_found_drifted(const struct round *round, struct job *job)
{
	bool after_restart = round->change.origin->cause == CAUSE_START;

	if (!(after_restart || job->port->trespassed) || !job->link.active ||
	    job->decision->seen->node->type == NODE_SWITCH)
		return false;
	if (round->engine->state.from_first_release &&
	    takeover_predates_idle(table_keys(&job->link.own), job->decision))
		return false;
	link_want_exactly(&job->link, job->target);
	return link_problem(&job->link);
}

void jobs_take_decisions(struct round *round)
{
	struct engine *engine = round->engine;

	for (size_t i = 0; i < round->count; i++) {
		struct job *job = round->jobs[i];

		take_decision(round, job, table_keys(&job->link.own));
		if (was_found_drifted(round, job))
			port_note_drift(engine, job->port, &job->link);
		job->port->trespassed = false;
	}
	engine->state.from_first_release = false;
}

static void withhold_link(struct engine *engine, struct tracked_port *port)
{
	if (engine->backend->withhold && engine->backend->withhold(engine, port->guid))
		port->withheld = true;
}

static enum problem why_keys_wait(const struct round *round, const struct tracked_port *port)
{
	if (round->gate == GATE_NOT_SOLE_MASTER)
		return PROBLEM_WAITS_FOR_MASTERSHIP;
	if (round->gate == GATE_NOT_ON_RECORD)
		return PROBLEM_WAITS_FOR_STORE;
	if (round->gate != GATE_OPEN)
		return PROBLEM_WAITS_FOR_COMMIT;
	return port->waits_for ? PROBLEM_WAITS_FOR_PORT : PROBLEM_NO_MEMORY;
}

void jobs_report_outcomes(struct round *round)
{
	int64_t now = engine_wall_time(round->engine);

	for (size_t i = 0; i < round->count; i++) {
		struct job *job = round->jobs[i];
		struct tracked_port *port = job->port;
		struct reading reading = link_reading(&job->link);
		enum problem problem = link_problem(&job->link);

		/* Behind a leaf that has just come back, a link is Active, and yet it is new. */
		if (problem && round->change.in_sweep &&
		    (!job->link.active || (job->arrived && job->stuck && round->change.before)))
			withhold_link(round->engine, port);
		if (!problem && (port->decided.incomplete || port->authorised.incomplete))
			problem = PROBLEM_NO_MEMORY;
		if (!problem && port->unpoliced)
			problem = PROBLEM_UNPOLICED;
		if (!problem && !pkeys_equivalent(keyset_pkeys(&port->authorised), job->target))
			problem = why_keys_wait(round, port);
		if (!problem)
			port->read_at = now;
		report_outcome(round->engine, port, &reading, problem);
	}
}
