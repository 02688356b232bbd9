/* SPDX-License-Identifier: BSD-2-Clause */
/* Holds grants back until they are safe. */
#include "plugin/gate.h"

#include <stdlib.h>
#include <string.h>

#include "plugin/port_info.h"

/* A bit for each key, limited and full. */
struct key_bits {
	uint8_t bytes[(UINT16_MAX + 1) / 8];
};

struct gate {
	struct key_bits passed; /* still held from a former owner's time */
	struct key_bits loose;  /* still usable by a port that is not to have them */
	struct buf stuck_hosts; /* of uintptr_t, sorted */
};

static void mark(struct key_bits *bits, uint16_t pkey)
{
	bits->bytes[pkey / 8] |= 1U << pkey % 8;
}

static bool is_marked(const struct key_bits *bits, uint16_t pkey)
{
	return bits->bytes[pkey / 8] & 1U << pkey % 8;
}

static bool would_reach(const struct key_bits *holders, uint16_t pkey)
{
	return is_marked(holders, pkey | PKEY_FULL) ||
	       (pkey_is_full(pkey) && is_marked(holders, pkey_base(pkey)));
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

static bool has_same_owner(const struct policy *then, const struct policy *now, uint16_t pkey)
{
	const struct partition *old = then ? policy_find_pkey(then, pkey_base(pkey)) : NULL;
	const struct partition *new = policy_find_pkey(now, pkey_base(pkey));

	return old && new &&strcmp(old->name, new->name) == 0;
}

static bool is_stopped_by_switch(const struct link_tables *link)
{
	return link->edge.size && !link->cut_off && link->edge.fresh &&
	       !table_differs(&link->edge) && (link->enforceable & link->enforced) == ENFORCE_BOTH;
}

static void mark_leftovers(struct key_bits *bits, struct pkeys held, struct pkeys target)
{
	for (size_t i = 0; i < held.count; i++)
		if (pkey_base(held.keys[i]) && !pkeys_cover(target, held.keys[i]))
			mark(bits, held.keys[i]);
}

static void mark_stuck_port(struct gate *gate, const struct policy *policy, const struct job *job)
{
	struct pkeys exposed = keyset_pkeys(&job->port->exposed);

	for (size_t i = 0; i < exposed.count; i++)
		if (!pkeys_cover(job->target, exposed.keys[i]) &&
		    !has_same_owner(job->port->exposed_under, policy, exposed.keys[i]))
			mark(&gate->passed, exposed.keys[i]);
	/*
	 * If it was stuck when first seen, what only its card holds may be a former owner's, or the
	 * host's own writing. So that holds up new members, but locks no present member out.
	 */
	if (is_stopped_by_switch(&job->link) && job->port->exposed_under)
		return;
	mark_leftovers(&gate->loose, exposed, job->target);
	mark_leftovers(&gate->loose, table_held(&job->link.own), job->target);
	mark_leftovers(&gate->loose, table_held(&job->link.edge), job->target);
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
	const struct buf *lingering = &plugin->ports.lingering;

	for (size_t i = 0; i < BUF_COUNT(lingering, struct lingering_key); i++) {
		const struct lingering_key *key = &BUF_ITEMS(lingering, struct lingering_key)[i];
		const struct decision *decision = decisions_find(plugin->decisions, key->guid);
		uintptr_t host;

		if (decision && pkeys_cover(decision->pkeys, key->pkey))
			continue;
		mark(&gate->passed, key->pkey);
		host = decision ? host_of(decision) : 0;
		if (host)
			buf_add(&gate->stuck_hosts, &host, sizeof(host));
	}
}

static int compare_hosts(const void *a, const void *b)
{
	return COMPARE(*(const uintptr_t *)a, *(const uintptr_t *)b);
}

static bool gate_build(struct gate *gate, const struct plugin *plugin, struct job *const *jobs,
		       size_t count)
{
	mark_lingering(gate, plugin);
	for (size_t i = 0; i < count; i++) {
		uintptr_t host = host_of(jobs[i]->decision);

		if (!jobs[i]->stuck)
			continue;
		if (jobs[i]->port->exposed.incomplete)
			return false;
		mark_stuck_port(gate, plugin->policy, jobs[i]);
		buf_add(&gate->stuck_hosts, &host, sizeof(host));
	}
	if (gate->stuck_hosts.length)
		qsort(gate->stuck_hosts.data, BUF_COUNT(&gate->stuck_hosts, uintptr_t),
		      sizeof(uintptr_t), compare_hosts);
	return !gate->stuck_hosts.failed && !plugin->ports.lingering.failed;
}

static bool may_gain(const struct gate *gate, const struct job *job, uint16_t pkey)
{
	uintptr_t host = host_of(job->decision);
	/* A reboot empties a card's table, but not its switch port's. */
	bool was_member = pkeys_cover(table_held(&job->link.edge), pkey);

	if (!gate || job->port->unpoliced)
		return false;
	/* Management is meant to reach everyone, so no leftover makes the default key unsafe. */
	if (pkey_base(pkey) != PKEY_DEFAULT &&
	    (would_reach(&gate->passed, pkey) || (!was_member && would_reach(&gate->loose, pkey))))
		return false;
	return !gate->stuck_hosts.length ||
	       !bsearch(&host, gate->stuck_hosts.data, BUF_COUNT(&gate->stuck_hosts, uintptr_t),
			sizeof(host), compare_hosts);
}

static bool has_already(const struct job *job, struct pkeys authorised, uint16_t pkey)
{
	bool known = job->arrived || !job->stuck;

	return pkeys_cover(authorised, pkey) || (known && job_holds(job, pkey));
}

static void authorise(const struct gate *gate, struct job *job)
{
	struct tracked_port *port = job->port;
	/* The job's `wanted` table is free until the grant, and is as large as the keyset. */
	struct keyset next = keyset_in(job->link.own.wanted, job->link.own.size);
	struct pkeys before = keyset_pkeys(&port->authorised);

	for (size_t i = 0; i < job->target.count; i++) {
		uint16_t pkey = job->target.keys[i];

		if (has_already(job, before, pkey) || may_gain(gate, job, pkey))
			keyset_add(&next, pkey);
		else if (has_already(job, before, pkey_base(pkey)))
			keyset_add(&next, pkey_base(pkey));
	}
	keyset_assign(&port->authorised, keyset_pkeys(&next));
	keyset_settle(&port->authorised, job->target.keys[0]);
	for (size_t i = 0; i < port->authorised.count; i++)
		keyset_add(&port->exposed, port->authorised.keys[i]);
}

void gate_authorise(struct plugin *plugin, struct job *const *jobs, size_t count, bool on_record)
{
	struct gate *gate = count ? calloc(1, sizeof(*gate)) : NULL;
	bool open = on_record && gate && gate_build(gate, plugin, jobs, count);

	for (size_t i = 0; i < count; i++)
		authorise(open ? gate : NULL, jobs[i]);
	if (gate)
		buf_free(&gate->stuck_hosts);
	free(gate);
}

void gate_revoke(struct tracked_port *port, struct pkeys target)
{
	struct pkeys before = keyset_pkeys(&port->authorised);

	/* In place: the set never grows past the key being read. */
	port->authorised.count = 0;
	for (size_t i = 0; i < before.count; i++) {
		uint16_t pkey = before.keys[i];

		if (pkeys_cover(target, pkey))
			keyset_add(&port->authorised, pkey);
		else if (pkeys_cover(target, pkey_base(pkey)))
			keyset_add(&port->authorised, pkey_base(pkey));
	}
	keyset_settle(&port->authorised, target.keys[0]);
}
