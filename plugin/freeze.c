/* SPDX-License-Identifier: BSD-2-Clause */
/* Decides whether to freeze, and what frozen ports keep. */
#include "plugin/freeze.h"

#include "policy/takeover.h"

#define FIX "bring this host's policy up to date, check `ibtenant plan`, then run `ibtenant apply`"

static const uint16_t default_key = PKEY_DEFAULT;
static const struct pkeys default_only = { &default_key, 1 };

static bool follows_policy(const struct plugin *plugin, const struct decision *decision)
{
	return decision->seen->node->type == NODE_SWITCH ||
	       decision->guid == cl_ntoh64(plugin->osm->subn.sm_port_guid);
}

static bool disagrees(const struct plugin *plugin, const struct job *job)
{
	static const uint16_t full_default = PKEY_DEFAULT | PKEY_FULL;
	struct pkeys held = table_held(&job->link.own);

	if (!job->arrived || !job->link.active || follows_policy(plugin, job->decision))
		return false;
	/* The former master's port was a full member by its office alone. */
	if (job->port->guid == cl_ntoh64(plugin->osm->sm.master_sm_guid) &&
	    pkeys_equivalent(held, (struct pkeys){ &full_default, 1 }) &&
	    pkeys_equivalent(job->decision->pkeys, default_only))
		return false;
	return !pkeys_equivalent(held, job->decision->pkeys);
}

void freeze_on_disagreement(struct plugin *plugin, struct job *const *jobs, size_t count)
{
	struct buf example = { 0 };
	size_t differing = 0;

	for (size_t i = 0; i < count; i++)
		if (disagrees(plugin, jobs[i]) && !differing++)
			policy_port_name(plugin->policy, jobs[i]->port->guid, &example);
	if (differing) {
		plugin->state.frozen = true;
		plugin->state_unsaved = true;
		alarm_raise(plugin, "frozen", "", FIX,
			    "frozen at takeover: this host's policy may be stale, as it disagrees "
			    "with %zu running port%s, such as %s",
			    differing, differing == 1 ? "" : "s", buf_text(&example));
	}
	buf_free(&example);
}

void freeze_resume(struct plugin *plugin)
{
	if (plugin->state.frozen)
		alarm_raise(
			plugin, "frozen", "", FIX,
			"frozen since a takeover at which this host's policy may have been stale");
}

void freeze_end(struct plugin *plugin)
{
	plugin->state_unsaved |= plugin->state.frozen;
	plugin->state.frozen = false;
	alarm_clear(plugin, "frozen", "");
}

bool freeze_holds(const struct plugin *plugin, const struct decision *decision)
{
	return plugin->state.frozen && !follows_policy(plugin, decision);
}

static bool is_running_arrival(const struct plugin *plugin, const struct job *job)
{
	return job->arrived && job->link.active && freeze_holds(plugin, job->decision);
}

/* A host can write its own table, so a key counts only if its switch port has it too. */
static bool read_running(struct arena *arena, const struct job *job, struct running_port *running)
{
	const struct table *own = &job->link.own;
	struct keyset keys =
		keyset_in(arena_array(arena, own->size + 1U, sizeof(uint16_t)), own->size);

	for (size_t i = 0; keys.keys && i < own->size; i++) {
		uint16_t pkey = own->held[i];

		if (job_holds(job, pkey))
			keyset_add(&keys, pkey);
		else if (job_holds(job, pkey_base(pkey)))
			keyset_add(&keys, pkey_base(pkey));
	}
	*running = (struct running_port){ job->decision, keys.keys, keys.count };
	return keys.keys;
}

static struct pkeys tidied(const struct job *job, const struct running_port *running)
{
	struct keyset keys = keyset_in(running->keys, job->port->decided.limit);

	keyset_assign(&keys, (struct pkeys){ running->keys, running->count });
	keyset_settle(&keys, job->link.own.held[0]);
	return keyset_pkeys(&keys);
}

void freeze_arrivals(struct plugin *plugin, struct arena *arena, struct job *const *jobs,
		     size_t count)
{
	struct running_port *running = arena_array(arena, count, sizeof(*running));
	bool complete = running;
	size_t found = 0;

	for (size_t i = 0; i < count; i++) {
		if (jobs[i]->arrived && freeze_holds(plugin, jobs[i]->decision))
			jobs[i]->target = default_only;
		if (complete && is_running_arrival(plugin, jobs[i]))
			complete = read_running(arena, jobs[i], &running[found++]);
	}
	if (!complete || !found || takeover_separate(plugin->policy, running, found))
		return;
	for (size_t i = 0; i < count; i++)
		if (is_running_arrival(plugin, jobs[i]))
			jobs[i]->target = tidied(jobs[i], running++);
}
