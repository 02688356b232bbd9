/* SPDX-License-Identifier: BSD-2-Clause */
/* Holds grants back until they are safe. */
#include "engine/round/gate.h"

#include <stdlib.h>
#include <string.h>

#include "engine/ports/lingering.h"
#include "plugin/smp/port_info.h"

/* A port in the way of a grant, filed under one of its keys or under its host. */
struct blocker {
	uintptr_t under;
	uint64_t guid;
};

/* Each of struct blocker. */
struct gate {
	struct buf passed;        /* keys still held from a former owner's time */
	struct buf loose;         /* keys still usable by a port that is not to have them */
	struct buf unknown_hosts; /* with a port that may hold any key */
	struct buf hosts;         /* with a revocation that is not confirmed */
};

static void block(struct buf *list, uintptr_t under, uint64_t guid)
{
	buf_add(list, &(struct blocker){ under, guid }, sizeof(struct blocker));
}

static int compare_blockers(const void *left, const void *right)
{
	const struct blocker *a = left, *b = right;

	return a->under != b->under ? COMPARE(a->under, b->under) : COMPARE(a->guid, b->guid);
}

static bool sort_blockers(struct buf *list)
{
	if (list->length)
		qsort(list->data, BUF_COUNT(list, struct blocker), sizeof(struct blocker),
		      compare_blockers);
	return !list->failed;
}

/* Returns a port's GUID, or 0. */
static uint64_t blocker_under(const struct buf *list, uintptr_t under)
{
	const struct blocker *all = BUF_ITEMS(list, struct blocker);
	size_t count = BUF_COUNT(list, struct blocker);
	size_t at = lower_bound(&(struct blocker){ under, 0 }, all, count, sizeof(*all),
				compare_blockers);

	return at < count && all[at].under == under ? all[at].guid : 0;
}

/* A holder that a port with `pkey` would reach, or 0. */
static uint64_t would_reach(const struct buf *holders, uint16_t pkey)
{
	uint64_t full = blocker_under(holders, pkey | PKEY_FULL);

	return full || !pkey_is_full(pkey) ? full : blocker_under(holders, pkey_base(pkey));
}

void gate_note_exposure(struct job *job)
{
	/* A host can write what it likes into its own table, so its switch port's is believed. */
	struct pkeys held = table_held(job->link.edge.size ? &job->link.edge : &job->link.own);

	for (size_t i = 0; i < held.count; i++)
		keyset_add(&job->port->exposed, held.keys[i]);
}

void gate_note_revocation(struct job *job, const struct decisions *before)
{
	struct tracked_port *port = job->port;

	job->stuck = job->link.active && !link_holds_wanted(&job->link);
	if (job->stuck && !port->stuck && before)
		port->exposed_under = policy_ref(before->policy);
	port->stuck = job->stuck;
	if (job->stuck)
		return;
	keyset_assign(&port->exposed, keyset_pkeys(&port->authorised));
	policy_unref(port->exposed_under);
	port->exposed_under = NULL;
}

bool gate_has_same_owner(const struct policy *then, const struct policy *now, uint16_t pkey)
{
	const struct partition *old = then ? policy_find_pkey(then, pkey_base(pkey)) : NULL;
	const struct partition *current = policy_find_pkey(now, pkey_base(pkey));

	return old && current && strcmp(old->name, current->name) == 0;
}

static bool is_stopped_by_switch(const struct link_tables *link)
{
	return link->edge.size && !link->cut_off && link->edge.fresh &&
	       !table_differs(&link->edge) && (link->enforceable & link->enforced) == ENFORCE_BOTH;
}

static void mark_leftovers(struct gate *gate, const struct job *job, struct pkeys held)
{
	for (size_t i = 0; i < held.count; i++)
		if (pkey_base(held.keys[i]) && !pkeys_cover(job->target, held.keys[i]))
			block(&gate->loose, held.keys[i], job->port->guid);
}

static void mark_stuck_port(struct gate *gate, const struct policy *policy, const struct job *job)
{
	struct pkeys exposed = keyset_pkeys(&job->port->exposed);

	for (size_t i = 0; i < exposed.count; i++)
		if (!pkeys_cover(job->target, exposed.keys[i]) &&
		    !gate_has_same_owner(job->port->exposed_under, policy, exposed.keys[i]))
			block(&gate->passed, exposed.keys[i], job->port->guid);
	/*
	 * If it was stuck when first seen, what only its card holds may be a former owner's, or the
	 * host's own writing. So that holds up new members, but locks no present member out.
	 */
	if (is_stopped_by_switch(&job->link) && job->port->exposed_under)
		return;
	mark_leftovers(gate, job, exposed);
	mark_leftovers(gate, job, table_held(&job->link.own));
	mark_leftovers(gate, job, table_held(&job->link.edge));
}

/* Where the inventory names no host, the ports of one card still belong together. */
static uintptr_t host_of(const struct decision *decision)
{
	if (decision->port && decision->port->host)
		return (uintptr_t)decision->port->host;
	return decision->seen ? (uintptr_t)decision->seen->node : 0;
}

static void mark_lingering(struct gate *gate, const struct plugin *plugin)
{
	struct lingering all = lingering_all(plugin);

	for (size_t i = 0; i < all.count; i++) {
		const struct lingering_key *key = &all.keys[i];
		const struct decision *decision =
			key->owed ? decisions_find(plugin->decisions, key->guid) : NULL;

		if (key->owed && key->pkey != PKEY_UNKNOWN)
			block(key->passed ? &gate->passed : &gate->loose, key->pkey, key->guid);
		if (decision && host_of(decision))
			block(key->pkey == PKEY_UNKNOWN ? &gate->unknown_hosts : &gate->hosts,
			      host_of(decision), key->guid);
	}
}

/* If a held port has a service's key against our policy, that key may be somebody else's now. */
static void mark_held_ports(struct gate *gate, const struct plugin *plugin)
{
	const struct buf *holds = &plugin->state.notes.holds;

	for (size_t i = 0; i < BUF_COUNT(holds, struct hold); i++) {
		const struct tracked_port *port =
			ports_lookup(&plugin->ports, BUF_ITEMS(holds, struct hold)[i].guid);

		for (size_t k = 0; port && port->decision && k < port->kept.count; k++) {
			uint16_t pkey = port->kept.keys[k];
			const struct partition *partition =
				policy_find_pkey(plugin->policy, pkey_base(pkey));

			if (partition && partition->kind != PARTITION_TENANT &&
			    pkey_is_full(pkey) && !pkeys_cover(port->decision->pkeys, pkey))
				block(&gate->loose, pkey, port->guid);
		}
	}
}

static bool gate_build(struct gate *gate, const struct plugin *plugin, struct job *const *jobs,
		       size_t count)
{
	mark_lingering(gate, plugin);
	mark_held_ports(gate, plugin);
	for (size_t i = 0; i < count; i++) {
		if (!jobs[i]->stuck)
			continue;
		if (jobs[i]->port->exposed.incomplete)
			return false;
		mark_stuck_port(gate, plugin->policy, jobs[i]);
		block(&gate->hosts, host_of(jobs[i]->decision), jobs[i]->port->guid);
	}
	return sort_blockers(&gate->passed) && sort_blockers(&gate->loose) &&
	       sort_blockers(&gate->hosts) && sort_blockers(&gate->unknown_hosts) &&
	       !plugin->state.notes.lingering.failed;
}

static uint64_t blocker_of(const struct gate *gate, const struct job *job, uint16_t pkey)
{
	uint64_t blocker = blocker_under(&gate->hosts, host_of(job->decision));
	/* A reboot empties a card's table, but not its switch port's. */
	bool was_member = pkeys_cover(table_held(&job->link.edge), pkey);

	/* Management is meant to reach everyone, so no leftover makes the default key unsafe. */
	if (blocker || pkey_base(pkey) == PKEY_DEFAULT)
		return blocker;
	blocker = would_reach(&gate->passed, pkey);
	if (blocker || was_member)
		return blocker;
	blocker = blocker_under(&gate->unknown_hosts, host_of(job->decision));
	return blocker ? blocker : would_reach(&gate->loose, pkey);
}

static bool may_gain(const struct gate *gate, const struct job *job, uint16_t pkey)
{
	uint64_t blocker;

	if (!gate || job->port->unpoliced)
		return false;
	blocker = blocker_of(gate, job, pkey);
	if (blocker)
		job->port->waits_for = blocker;
	return !blocker;
}

static bool has_already(const struct job *job, bool sole_master, uint16_t pkey)
{
	bool authorised = pkeys_cover(keyset_pkeys(&job->port->authorised), pkey);
	bool known = job->arrived || !job->stuck;

	/* A flap leaves the tables as they were, so to bring such a link up is to grant. */
	if (!sole_master)
		return job->link.active && job_holds(job, pkey) && (known || authorised);
	return authorised || (known && job_holds(job, pkey));
}

static void authorise(const struct gate *gate, struct job *job, bool sole_master)
{
	struct tracked_port *port = job->port;
	/* The job's `wanted` table is free until the grant, and is as large as the keyset. */
	struct keyset next = keyset_in(job->link.own.wanted, job->link.own.size);

	port->waits_for = 0;
	for (size_t i = 0; i < job->target.count; i++) {
		uint16_t pkey = job->target.keys[i];

		if (has_already(job, sole_master, pkey) || may_gain(gate, job, pkey))
			keyset_add(&next, pkey);
		else if (has_already(job, sole_master, pkey_base(pkey)))
			keyset_add(&next, pkey_base(pkey));
	}
	keyset_assign(&port->authorised, keyset_pkeys(&next));
	keyset_settle(&port->authorised, job->target.keys[0]);
	for (size_t i = 0; i < port->authorised.count; i++)
		keyset_add(&port->exposed, port->authorised.keys[i]);
}

void gate_authorise(struct plugin *plugin, struct job *const *jobs, size_t count,
		    enum gate_position position)
{
	struct gate gate = { 0 };
	bool open = count && position == GATE_OPEN && gate_build(&gate, plugin, jobs, count);

	for (size_t i = 0; i < count; i++)
		authorise(open ? &gate : NULL, jobs[i], position != GATE_NOT_SOLE_MASTER);
	buf_free(&gate.passed);
	buf_free(&gate.loose);
	buf_free(&gate.hosts);
	buf_free(&gate.unknown_hosts);
}

void gate_revoke(struct keyset *keys, struct pkeys target)
{
	struct pkeys before = keyset_pkeys(keys);

	/* In place: the set never grows past the key being read. */
	keys->count = 0;
	for (size_t i = 0; i < before.count; i++) {
		uint16_t pkey = before.keys[i];

		if (pkeys_cover(target, pkey))
			keyset_add(keys, pkey);
		else if (pkeys_cover(target, pkey_base(pkey)))
			keyset_add(keys, pkey_base(pkey));
	}
	keyset_settle(keys, target.keys[0]);
}
