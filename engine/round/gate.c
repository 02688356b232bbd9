/* SPDX-License-Identifier: BSD-2-Clause */
/* Holds grants back until they are safe. */
#include "engine/round/gate.h"

#include "engine/ports/holds.h"
#include "engine/ports/lingering.h"
#include "engine/ports/link.h"
#include "engine/ports/ports.h"
#include "engine/shared/commit.h"

/* A port in the way of a grant, filed under one of its keys or under its host. */
struct blocker {
	uintptr_t under;
	uint64_t guid;
};

struct blockers ARRAY_OF(struct blocker);

struct gate {
	const struct engine *engine;
	enum gate_position position;
	struct decisions_list heads;   /* what the shared store may have instead of our policy */
	bool built;                    /* the blockers below are complete */
	struct blockers passed;        /* keys still held from a former owner's time */
	struct blockers loose;         /* keys still usable by a port that is not to have them */
	struct blockers unknown_hosts; /* with a port that may hold another tenant's key */
	struct blockers hosts;         /* with a revocation that is not confirmed */
	uint64_t unread;               /* a stuck port whose edge port may hold any key, or 0 */
};

static void block(struct blockers *list, uintptr_t under, uint64_t guid)
{
	array_add(list, (struct blocker){ under, guid });
}

static int compare_blockers(const void *left, const void *right)
{
	const struct blocker *a = left, *b = right;

	return a->under != b->under ? COMPARE(a->under, b->under) : COMPARE(a->guid, b->guid);
}

static bool sort_blockers(struct blockers *list)
{
	array_sort(list, compare_blockers);
	return !list->failed;
}

/* Returns a port's GUID, or 0. */
static uint64_t blocker_under(const struct blockers *list, uintptr_t under)
{
	struct blocker key = { under, 0 };
	size_t at = array_position(list, &key, compare_blockers);

	return at < list->count && list->items[at].under == under ? list->items[at].guid : 0;
}

/* A holder that a port with `pkey` would reach, or 0. */
static uint64_t would_reach(const struct blockers *holders, uint16_t pkey)
{
	uint64_t full = blocker_under(holders, pkey | PKEY_FULL);

	return full || !pkey_is_full(pkey) ? full : blocker_under(holders, pkey_base(pkey));
}

void gate_note_exposure(struct job *job)
{
	/* A host can write what it likes into its own table, so its switch port's is believed. */
	struct pkeys keys = table_keys(job->link.edge.size ? &job->link.edge : &job->link.own);

	job->port->edge_read |= job->link.edge.fresh;
	/* One that was running, and cannot be read, has most likely got its keys from the policy.
	 */
	if (job->arrived && job->link.active && job->link.edge.size && !job->port->edge_read)
		for (size_t i = 0; i < job->decision->pkeys.count; i++)
			keyset_add(&job->port->exposed, job->decision->pkeys.keys[i]);
	for (size_t i = 0; i < keys.count; i++)
		keyset_add(&job->port->exposed, keys.keys[i]);
}

/* A port that was held has keys that the policy did not give it, and whose owner is not known. */
static bool had_keys_from(const struct tracked_port *port, const struct decisions *before)
{
	const struct decision *decision = before ? decisions_find(before, port->guid) : NULL;

	return decision && pkeys_cover_all(decision->pkeys, keyset_pkeys(&port->exposed));
}

void gate_note_revocation(struct job *job, const struct decisions *before)
{
	struct tracked_port *port = job->port;

	job->stuck = job->link.active && !link_is_as_wanted(&job->link);
	if (job->stuck && !port->stuck) {
		port->exposed_under = before ? policy_ref(before->policy) : NULL;
		port->exposure_explained = had_keys_from(port, before);
	}
	port->stuck = job->stuck;
	port->edge_read |= !job->link.edge.size || job->link.edge.fresh;
	if (job->stuck)
		return;
	keyset_assign(&port->exposed, keyset_pkeys(&port->authorised));
	/* One table may have a key that the port is to get, and that the gate keeps from it. */
	if (job->link.active)
		gate_note_exposure(job);
	policy_unref(port->exposed_under);
	port->exposed_under = NULL;
}

static bool is_stopped_by_switch(const struct link_tables *link)
{
	return link->edge.size && !link->cut_off && link->edge.fresh &&
	       !table_differs(&link->edge) && (link->enforceable & link->enforced) == ENFORCE_BOTH;
}

static void mark_leftovers(struct gate *gate, const struct job *job, struct pkeys keys)
{
	for (size_t i = 0; i < keys.count; i++)
		if (pkey_base(keys.keys[i]) && !pkeys_cover(job->target, keys.keys[i]))
			block(&gate->loose, keys.keys[i], job->port->guid);
}

static void mark_stuck_port(struct gate *gate, const struct policy *policy, const struct job *job)
{
	struct pkeys exposed = keyset_pkeys(&job->port->exposed);

	for (size_t i = 0; i < exposed.count; i++)
		if (!pkeys_cover(job->target, exposed.keys[i]) &&
		    !pkey_has_same_owner(job->port->exposed_under, policy, exposed.keys[i]))
			block(&gate->passed, exposed.keys[i], job->port->guid);
	if (!job->port->edge_read)
		gate->unread = job->port->guid;
	/*
	 * If it was held, or stuck when first seen, its keys may be a former owner's or the host's
	 * own writing. So they hold up new members, but lock no present member out.
	 */
	if (is_stopped_by_switch(&job->link) && job->port->exposure_explained)
		return;
	mark_leftovers(gate, job, exposed);
	mark_leftovers(gate, job, table_keys(&job->link.own));
	mark_leftovers(gate, job, table_keys(&job->link.edge));
}

/* Where the inventory names no host, the ports of one HCA still belong together. */
static uintptr_t host_of(const struct decision *decision)
{
	if (decision->port && decision->port->host)
		return (uintptr_t)decision->port->host;
	return decision->seen ? (uintptr_t)decision->seen->node : 0;
}

static void mark_lingering(struct gate *gate, const struct engine *engine)
{
	struct lingering all = lingering_all(engine);

	for (size_t i = 0; i < all.count; i++) {
		const struct lingering_key *key = &all.keys[i];
		const struct decision *decision =
			key->owed ? decisions_find(engine->decisions, key->guid) : NULL;

		/* A port that is only pinned elsewhere still belongs with its key's members. */
		if (key->owed && key->pkey != PKEY_UNKNOWN &&
		    (key->passed || !decision || !pkeys_cover(decision->pkeys, key->pkey)))
			block(key->passed ? &gate->passed : &gate->loose, key->pkey, key->guid);
		if (decision && host_of(decision))
			block(key->pkey == PKEY_UNKNOWN ? &gate->unknown_hosts : &gate->hosts,
			      host_of(decision), key->guid);
	}
}

/*
 * If a held port has a key against our policy, that key may be somebody else's now. If it is a
 * tenant's, so may the port's host.
 */
static void mark_held_ports(struct gate *gate, const struct engine *engine)
{
	array_for_each(hold, &engine->state.notes.holds) {
		const struct tracked_port *port = ports_lookup(&engine->ports, hold->guid);

		for (size_t k = 0; port && port->decision && k < port->kept.count; k++) {
			uint16_t pkey = port->kept.keys[k];
			const struct partition *partition =
				policy_find_pkey(engine->policy, pkey_base(pkey));

			if (!pkey_is_full(pkey) || pkeys_cover(port->decision->pkeys, pkey))
				continue;
			block(&gate->loose, pkey, port->guid);
			if (!partition || partition->kind == PARTITION_TENANT)
				block(&gate->unknown_hosts, host_of(port->decision), port->guid);
		}
	}
}

static bool is_committed(const struct gate *gate, uint64_t guid, uint16_t pkey)
{
	array_for_each(head, &gate->heads) {
		const struct decision *decision = decisions_find(*head, guid);

		if (!decision || !pkeys_cover(decision->pkeys, pkey) ||
		    !pkey_has_same_owner((*head)->policy, gate->engine->policy, pkey))
			return false;
	}
	return !gate->heads.failed;
}

static void mark_if_uncommitted(struct gate *gate, uint64_t guid, uint16_t pkey)
{
	const struct decision *decision = decisions_find(gate->engine->decisions, guid);

	if (decision && pkeys_cover(decision->pkeys, pkey) && !is_committed(gate, guid, pkey))
		block(&gate->passed, pkey, guid);
}

/* An uncommitted policy cannot make a key's former holder one of its members. */
static void mark_uncommitted_holders(struct gate *gate, const struct engine *engine)
{
	struct lingering all = lingering_all(engine);

	for (size_t i = 0; i < all.count; i++)
		if (!all.keys[i].waived)
			mark_if_uncommitted(gate, all.keys[i].guid, all.keys[i].pkey);
	for (size_t i = 0; i < engine->ports.count; i++) {
		const struct tracked_port *port = engine->ports.items[i];

		for (size_t k = 0; k < port->exposed.count; k++)
			mark_if_uncommitted(gate, port->guid, port->exposed.keys[k]);
		for (size_t k = 0; k < port->last_read.count; k++)
			mark_if_uncommitted(gate, port->guid, port->last_read.keys[k]);
	}
}

static bool gate_build(struct gate *gate, const struct engine *engine, struct job *const *jobs,
		       size_t count)
{
	mark_lingering(gate, engine);
	mark_held_ports(gate, engine);
	if (gate->heads.count)
		mark_uncommitted_holders(gate, engine);
	for (size_t i = 0; i < count; i++) {
		if (!jobs[i]->stuck)
			continue;
		if (jobs[i]->port->exposed.incomplete)
			return false;
		mark_stuck_port(gate, engine->policy, jobs[i]);
		block(&gate->hosts, host_of(jobs[i]->decision), jobs[i]->port->guid);
	}
	return sort_blockers(&gate->passed) && sort_blockers(&gate->loose) &&
	       sort_blockers(&gate->hosts) && sort_blockers(&gate->unknown_hosts) &&
	       !engine->state.notes.lingering.failed;
}

static uint64_t blocker_of(const struct gate *gate, const struct job *job, uint16_t pkey)
{
	uint64_t blocker = blocker_under(&gate->hosts, host_of(job->decision));
	/* A reboot empties an HCA's table, but not its switch port's. */
	bool was_member = pkeys_cover(table_keys(&job->link.edge), pkey);

	/* Management is meant to reach everyone, so no leftover makes the default key unsafe. */
	if (blocker || pkey_base(pkey) == PKEY_DEFAULT)
		return blocker;
	blocker = would_reach(&gate->passed, pkey);
	if (blocker || was_member)
		return blocker;
	blocker = gate->unread ? gate->unread :
				 blocker_under(&gate->unknown_hosts, host_of(job->decision));
	return blocker ? blocker : would_reach(&gate->loose, pkey);
}

/* Notes who is in the way, if anyone is. Without the list of blockers, anyone may be. */
static bool is_blocked(const struct gate *gate, const struct job *job, uint16_t pkey)
{
	uint64_t blocker;

	if (!gate->built)
		return true;
	blocker = blocker_of(gate, job, pkey);
	if (blocker)
		job->port->waits_for = blocker;
	return blocker;
}

static enum gate_position position_for(const struct gate *gate, const struct job *job)
{
	if (gate->position != GATE_NO_EPOCH)
		return gate->position;
	return port_is_beyond_doubt(gate->engine, job->decision) ? GATE_OPEN : GATE_NOT_SOLE_MASTER;
}

static bool is_open_for(const struct gate *gate, const struct job *job, uint16_t pkey)
{
	enum gate_position position = position_for(gate, job);

	return (position == GATE_OPEN || position == GATE_NOT_COMMITTED) &&
	       is_committed(gate, job->port->guid, pkey);
}

static bool may_gain(const struct gate *gate, const struct job *job, uint16_t pkey)
{
	return is_open_for(gate, job, pkey) && !job->port->unpoliced &&
	       !is_blocked(gate, job, pkey);
}

static bool has_already(const struct gate *gate, const struct job *job, uint16_t pkey)
{
	/* A key that it was only found with is not written again before it is on record. */
	bool authorised = (job->port->recorded || job_has(job, pkey)) &&
			  pkeys_cover(keyset_pkeys(&job->port->authorised), pkey);
	bool known = job->arrived || !job->stuck;

	/* A flap leaves the tables as they were, so to bring such a link up is to grant. */
	if (position_for(gate, job) == GATE_NOT_SOLE_MASTER)
		return job->link.active && job_has(job, pkey) && (known || authorised);
	return authorised || (known && job_has(job, pkey) &&
			      (job->link.active || (is_committed(gate, job->port->guid, pkey) &&
						    !is_blocked(gate, job, pkey))));
}

static void authorise(const struct gate *gate, struct job *job)
{
	struct tracked_port *port = job->port;
	/* The job's `wanted` table is free until the grant, and is as large as the keyset. */
	struct keyset next = keyset_in(job->link.own.wanted, job->link.own.size);

	port->waits_for = 0;
	for (size_t i = 0; i < job->target.count; i++) {
		uint16_t pkey = job->target.keys[i];

		if (has_already(gate, job, pkey) || may_gain(gate, job, pkey))
			keyset_add(&next, pkey);
		else if (has_already(gate, job, pkey_base(pkey)))
			keyset_add(&next, pkey_base(pkey));
	}
	keyset_assign(&port->authorised, keyset_pkeys(&next));
	keyset_settle(&port->authorised, job->target.keys[0]);
	for (size_t i = 0; i < port->authorised.count; i++)
		keyset_add(&port->exposed, port->authorised.keys[i]);
}

void gate_authorise(struct engine *engine, struct job *const *jobs, size_t count,
		    enum gate_position position)
{
	struct gate gate = { .engine = engine, .position = position };

	if (count && commit_standing(engine) == STANDING_UNCOMMITTED)
		commit_list_possible_heads(engine, &gate.heads);
	gate.built =
		count && position != GATE_NOT_SOLE_MASTER && gate_build(&gate, engine, jobs, count);
	for (size_t i = 0; i < count; i++)
		authorise(&gate, jobs[i]);
	array_for_each(head, &gate.heads)
		decisions_unref(*head);
	array_free(&gate.heads);
	array_free(&gate.passed);
	array_free(&gate.loose);
	array_free(&gate.hosts);
	array_free(&gate.unknown_hosts);
}
