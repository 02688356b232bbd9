/* SPDX-License-Identifier: BSD-2-Clause */
/* One round: from decisions to confirmed tables. */
#include "engine/round/round.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/clock.h"
#include "engine/ports/absent.h"
#include "engine/ports/changing.h"
#include "engine/core/features.h"
#include "engine/round/gate.h"
#include "engine/ports/health.h"
#include "engine/ports/holds.h"
#include "engine/ports/lingering.h"
#include "engine/trust/mastership.h"
#include "plugin/partitions/file.h"
#include "plugin/partitions/partitions.h"
#include "engine/store/persist.h"
#include "plugin/smp/port_info.h"
#include "plugin/smp/route_check.h"
#include "plugin/subnet/subnet.h"
#include "plugin/subnet/withhold.h"

#define OUT_OF_MEMORY "the subnet manager ran out of memory"

#define FIRST_RETRY (200 * MILLISECOND)
#define LAST_RETRY (5 * SECOND)
#define FIRST_RESWEEP SECOND
#define LAST_RESWEEP (60 * SECOND)

struct backoff {
	int64_t due; /* monotonic; 0 when nothing is owed */
	int64_t pause;
};

struct reconciler {
	struct decisions *done; /* of the last round: the tracked ports point into it */
	struct backoff retry;
	struct backoff resweep; /* withheld links come back only through discovery */
};

struct round {
	struct plugin *plugin;
	struct change change;
	struct arena *arena;
	struct job **jobs;
	struct link_tables **links; /* scratch, with room for every job */
	size_t count;
	enum gate_position gate;
	bool quarantine_changed;
};

int reconciler_create(struct plugin *plugin)
{
	plugin->reconciler = calloc(1, sizeof(*plugin->reconciler));
	return plugin->reconciler ? 0 : -ENOMEM;
}

void reconciler_destroy(struct plugin *plugin)
{
	ports_forget(&plugin->ports);
	if (plugin->reconciler)
		decisions_unref(plugin->reconciler->done);
	free(plugin->reconciler);
}

void reconciler_forget(struct plugin *plugin)
{
	ports_forget(&plugin->ports);
	decisions_unref(plugin->reconciler->done);
	*plugin->reconciler = (struct reconciler){ 0 };
	absent_forget_all(plugin);
	plugin->snapshot_due = true;
	partition_file_withdraw(plugin);
}

void reconcile_note_drift(struct plugin *plugin, struct tracked_port *port,
			  const struct link_tables *link)
{
	struct decision decision = port_decision(plugin, port);
	struct reading found = link_reading(link);
	struct buf name = { 0 };

	port->confirmed = false;
	port->problem = link_problem(link);
	/* A snapshot can come before the repair has been read back. */
	if (found.port_read)
		keyset_assign(&port->seen, found.port);
	plugin->statistics.drifts++;
	record_drift(plugin->log, plugin->policy, &decision, &found, port->problem, port->read_at);
	policy_port_name(plugin->policy, port->guid, &name);
	plugin_log(plugin, OSM_LOG_SYS, "drift at %s: %s", buf_text(&name), port->problem);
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
	struct plugin *plugin = round->plugin;
	struct tracked_port *port = job->port;
	struct origin origin = *round->change.origin;
	const char *previous_tenant = NULL;
	struct decision decision;

	port->changed = is_news(port, job->decision, job->target);
	if (port->changed && port->decision) {
		decision = port_decision(plugin, port);
		previous_tenant = tenant_name(&decision);
	} else if (port->changed) {
		previous_tenant = absent_last_tenant(plugin, port->guid);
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
	gate_revoke(&port->authorised, job->target);
	port->arrived = false;
	port->confirmed = false;
	decision = port_decision(plugin, port);
	record_decision(plugin->log, plugin->policy, &decision, before, previous_tenant, &origin);
	absent_forget_port(plugin, port->guid);
}

static void report_outcome(struct plugin *plugin, struct tracked_port *port,
			   const struct reading *reading, const char *problem)
{
	struct decision decision = port_decision(plugin, port);
	bool other_keys = reading->port_read && !port->seen.incomplete &&
			  !pkeys_equivalent(keyset_pkeys(&port->seen), reading->port);

	if (port->changed || problem != port->problem || other_keys)
		record_outcome(plugin->log, plugin->policy, &decision, reading, problem);
	if (reading->port_read)
		keyset_assign(&port->seen, reading->port);
	port->silent = !reading->port_read;
	port->problem = problem;
	port->confirmed = !problem;
}

/* For a port that this round cannot work on. Its decision still counts, and OpenSM is told it. */
static void leave_out(struct round *round, struct job *job, int error)
{
	struct tracked_port *port = job->port;
	const char *problem = OUT_OF_MEMORY;

	if (error == -ENOENT) {
		lingering_note_lost_port(round->plugin, port);
		port->withheld = true;
		problem = port->problem ? port->problem : "the port has stopped answering";
	} else {
		/* What it holds is not known, so the gate must stay shut. */
		round->gate = GATE_NOT_ON_RECORD;
	}
	take_decision(round, job, keyset_pkeys(&port->seen));
	report_outcome(round->plugin, port, &(struct reading){ 0 }, problem);
}

/* In a sweep, OpenSM may have read something that we have not. Returns whether there is work. */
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
		reconcile_note_drift(round->plugin, port, &job->link);
	return !port->confirmed;
}

/* Returns whether the port has work in this round, and with that keeps `job`. */
static bool prepare_job(struct round *round, struct job *job, bool can_keep)
{
	struct plugin *plugin = round->plugin;
	struct tracked_port *port = job->port;
	bool work;
	int error;

	job->target = holds_target(plugin, port, job->decision);
	work = !port->confirmed || is_news(port, job->decision, job->target);
	port->changed = false;
	if (work || round->change.in_sweep) {
		error = can_keep ? link_load(plugin, round->arena, port->guid, &job->link) :
				   -ENOMEM;
		/* OpenSM has forgotten the cable, so the switch port is out of reach. */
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

static void collect_jobs(struct round *round)
{
	struct plugin *plugin = round->plugin;
	const struct decision *decision = plugin->decisions->ports;
	struct job fallback = { 0 }, *job = NULL;

	round->arena = arena_new();
	if (round->arena) {
		round->jobs = arena_array(round->arena, plugin->ports.count, sizeof(struct job *));
		round->links = arena_array(round->arena, plugin->ports.count,
					   sizeof(struct link_tables *));
	}
	plugin->ports.touched_count = 0;
	cl_plock_acquire(&plugin->osm->lock);
	for (size_t i = 0; i < plugin->ports.count; i++) {
		struct job *slot;

		if (!job && round->jobs && round->links)
			job = arena_alloc(round->arena, sizeof(*job));
		slot = job ? job : &fallback;
		slot->port = plugin->ports.items[i];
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
		plugin->ports.touched[plugin->ports.touched_count++] = slot->port;
	}
	cl_plock_release(&plugin->osm->lock);
}

/* After a restart the policy is the same as before, so a running port that differs has drifted. */
static bool was_found_drifted(const struct round *round, struct job *job)
{
	bool after_restart = round->change.origin->cause == CAUSE_START;

	if (!(after_restart || job->port->trespassed) || !job->link.active ||
	    job->decision->seen->node->type == NODE_SWITCH)
		return false;
	link_want_exactly(&job->link, job->target);
	return link_problem(&job->link);
}

/* Writes start from OpenSM's cache, which another master's writes have left behind. */
static void read_if_contested(struct round *round)
{
	if (mastership_is_contested(round->plugin))
		links_read(round->plugin, round->links, round->count);
}

static void take_decisions(struct round *round)
{
	struct plugin *plugin = round->plugin;

	for (size_t i = 0; i < round->count; i++) {
		struct job *job = round->jobs[i];

		take_decision(round, job, table_held(&job->link.own));
		if (was_found_drifted(round, job))
			reconcile_note_drift(plugin, job->port, &job->link);
		job->port->trespassed = false;
	}
}

static bool loses_a_partition(const struct table *table)
{
	for (size_t i = 0; i < table->size; i++)
		if (pkey_base(table->held[i]) != pkey_base(table->wanted[i]))
			return true;
	return false;
}

static void revoke_keys(struct round *round)
{
	size_t count = 0;

	for (size_t i = 0; i < round->count; i++) {
		const struct tracked_port *port = round->jobs[i]->port;
		struct link_tables *link = &round->jobs[i]->link;

		gate_note_exposure(round->jobs[i]);
		/* A stuck port's tables may be older than our last write, which must not be undone.
		 */
		link_want_at_most(link, port->stuck ? keyset_pkeys(&port->authorised) :
						      round->jobs[i]->target);
		/* A fresh port's 0xffff can go in the same write as its grant: its link is still
		 * dark. */
		if (link->active || loses_a_partition(&link->own) || loses_a_partition(&link->edge))
			round->links[count++] = link;
	}
	links_program(round->plugin, round->links, count);
	for (size_t i = 0; i < round->count; i++)
		gate_note_revocation(round->jobs[i], round->change.before);
}

/* Only its switch stops a stuck port. And the periodic read-back leaves out all that are retried.
 */
static void enforce_unconfirmed(struct round *round)
{
	size_t count = 0;

	for (size_t i = 0; i < round->count; i++)
		if (round->jobs[i]->stuck || !round->jobs[i]->port->changed)
			round->links[count++] = &round->jobs[i]->link;
	enforcement_read(round->plugin, round->links, count);
	enforcement_turn_on(round->plugin, round->links, count);
}

void reconciler_save_last(struct plugin *plugin)
{
	if (!plugin->reconciler || !plugin->reconciler->done)
		return;
	changing_drop_confirmed(plugin);
	plugin->state.running = false;
	plugin->state_unsaved = true;
	persist(plugin, NULL);
}

/* Saving may have taken long enough for another manager to take over. */
static void set_gate(struct round *round)
{
	struct plugin *plugin = round->plugin;

	/* An error here comes up again at the round's end, if it lasts. */
	if (persist(plugin, NULL))
		round->gate = GATE_NOT_ON_RECORD;
	if (!mastership_prove(plugin) || mastership_is_contested(plugin))
		round->gate = GATE_NOT_SOLE_MASTER;
	for (size_t i = 0; plugin->state.lapse && i < round->count; i++)
		round->jobs[i]->link.cut_off = true;
}

static void grant_keys(struct round *round)
{
	size_t count = 0;

	for (size_t i = 0; i < round->count; i++) {
		struct job *job = round->jobs[i];

		link_want_exactly(&job->link, keyset_pkeys(&job->port->authorised));
		if (!job->stuck)
			round->links[count++] = &job->link;
	}
	links_program(round->plugin, round->links, count);
	enforcement_turn_on(round->plugin, round->links, count);
}

static void withhold_link(struct plugin *plugin, struct job *job)
{
	osm_opensm_t *osm = plugin->osm;
	osm_port_t *port;

	cl_plock_excl_acquire(&osm->lock);
	port = subnet_find_port(osm, job->port->guid);
	if (port && !port->p_node->sw && port->guid != osm->subn.sm_port_guid) {
		withhold_endport(port);
		job->port->withheld = true;
	}
	cl_plock_release(&osm->lock);
}

static const char *why_keys_wait(const struct round *round, const struct tracked_port *port)
{
	if (round->gate == GATE_NOT_SOLE_MASTER)
		return "its new keys wait until this subnet manager is known to be the only master";
	if (round->gate == GATE_NOT_ON_RECORD)
		return "its new keys wait until the state folder can be written";
	return port->waits_for ? "its new keys wait until they are confirmed gone elsewhere" :
				 OUT_OF_MEMORY;
}

static void report_outcomes(struct round *round)
{
	int64_t now = clock_wall();

	for (size_t i = 0; i < round->count; i++) {
		struct job *job = round->jobs[i];
		struct tracked_port *port = job->port;
		struct reading reading = link_reading(&job->link);
		const char *problem = link_problem(&job->link);

		/* Behind a leaf that has just come back, a link is Active and yet new to the
		 * fabric. */
		if (problem && round->change.in_sweep &&
		    (!job->link.active || (job->arrived && job->stuck && round->change.before)))
			withhold_link(round->plugin, job);
		if (!problem && (port->decided.incomplete || port->authorised.incomplete))
			problem = OUT_OF_MEMORY;
		if (!problem && port->unpoliced)
			problem = "its switch port has not confirmed its QoS policing";
		if (!problem && !pkeys_equivalent(keyset_pkeys(&port->authorised), job->target))
			problem = why_keys_wait(round, port);
		if (!problem)
			port->read_at = now;
		report_outcome(round->plugin, port, &reading, problem);
	}
}

static void back_off(struct backoff *backoff, bool owed, int64_t first, int64_t last)
{
	if (!owed) {
		*backoff = (struct backoff){ 0 };
		return;
	}
	backoff->pause = backoff->pause ? 2 * backoff->pause : first;
	if (backoff->pause > last)
		backoff->pause = last;
	backoff->due = clock_monotonic() + backoff->pause;
}

static void plan_retries(struct plugin *plugin, bool in_sweep, bool rest_done)
{
	struct reconciler *reconciler = plugin->reconciler;
	bool unconfirmed = false, withheld = false;

	for (size_t i = 0; i < plugin->ports.touched_count; i++) {
		const struct tracked_port *port = plugin->ports.touched[i];

		withheld |= port->withheld;
		unconfirmed |= !port->confirmed && !port->withheld;
	}
	back_off(&reconciler->retry, unconfirmed || !rest_done, FIRST_RETRY, LAST_RETRY);
	if (in_sweep || !reconciler->resweep.due)
		back_off(&reconciler->resweep, withheld, FIRST_RESWEEP, LAST_RESWEEP);
}

void reconcile(struct plugin *plugin, const struct origin *origin, struct diags *diags)
{
	struct reconciler *reconciler = plugin->reconciler;
	struct diags unread = { 0 };
	struct round round = {
		.plugin = plugin,
		.change = { origin, reconciler->done, plugin->phase == PHASE_CONFIGURING,
			    diags ? diags : &unread },
	};
	bool rest_done;

	/* A sweep has only just asked, and its new ports need their round whatever the answer. */
	if (!round.change.in_sweep && !mastership_prove(plugin) && plugin->state.lapse) {
		if (diags)
			diag_error(diags, NOWHERE,
				   "another subnet manager has been master, so no device was "
				   "written: see `ibtenant status`");
		return;
	}
	features_prepare(plugin, &round.change);
	holds_follow_change(plugin);
	absent_record_changes(plugin, origin);
	collect_jobs(&round);
	if (!round.change.in_sweep)
		check_routes(plugin, round.links, round.count);
	read_if_contested(&round);
	take_decisions(&round);
	revoke_keys(&round);
	enforce_unconfirmed(&round);
	rest_done = features_tighten(plugin, &round.change);

	lingering_review(plugin, round.change.before);
	changing_note(plugin, round.jobs, round.count);
	set_gate(&round);
	gate_authorise(plugin, round.jobs, round.count, round.gate);
	partitions_update(plugin, round.jobs, round.count);
	grant_keys(&round);
	rest_done &= round.gate == GATE_OPEN && features_loosen(plugin, &round.change);

	report_outcomes(&round);
	decisions_unref(reconciler->done);
	reconciler->done = decisions_ref(plugin->decisions);
	health_review_ports(plugin, round.quarantine_changed || round.change.in_sweep);
	partition_file_note_round(plugin, round.count > 0);
	persist(plugin, round.change.diags);
	plan_retries(plugin, round.change.in_sweep, rest_done);

	arena_free(round.arena);
	diags_free(&unread);
}

void reconcile_tick(struct plugin *plugin, int64_t now)
{
	struct reconciler *reconciler = plugin->reconciler;

	if (!plugin_may_write(plugin))
		return;
	changing_drop_confirmed(plugin);
	if (reconciler->resweep.due && now >= reconciler->resweep.due) {
		reconciler->resweep.due = 0;
		plugin_request_sweep(plugin);
	}
	if (reconciler->retry.due && now >= reconciler->retry.due)
		reconcile(plugin, &(struct origin){ .cause = CAUSE_SWEEP }, NULL);
}
