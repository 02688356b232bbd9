/* SPDX-License-Identifier: BSD-2-Clause */
/* Holds grants back until they are safe. */
#include "plugin/gate.h"

#include <stdlib.h>

struct gate {
	uint8_t still_held[(UINT16_MAX + 1) / 8]; /* a bit for each key, limited and full */
	struct buf stuck_hosts;                   /* of uintptr_t, sorted */
};

static void mark_held(struct gate *gate, uint16_t pkey)
{
	gate->still_held[pkey / 8] |= 1U << pkey % 8;
}

static bool is_held(const struct gate *gate, uint16_t pkey)
{
	return gate->still_held[pkey / 8] & 1U << pkey % 8;
}

static void mark_leftovers(struct gate *gate, struct pkeys held, struct pkeys target)
{
	for (size_t i = 0; i < held.count; i++)
		if (pkey_base(held.keys[i]) && !pkeys_cover(target, held.keys[i]))
			mark_held(gate, held.keys[i]);
}

/* Where the inventory names no host, the ports of one card still belong together. */
static uintptr_t host_of(const struct decision *decision)
{
	if (decision->port && decision->port->host)
		return (uintptr_t)decision->port->host;
	return (uintptr_t)decision->seen->node;
}

static int compare_hosts(const void *a, const void *b)
{
	return COMPARE(*(const uintptr_t *)a, *(const uintptr_t *)b);
}

static bool gate_build(struct gate *gate, const struct buf *lingering, struct job *const *jobs,
		       size_t count)
{
	for (size_t i = 0; i < BUF_COUNT(lingering, uint16_t); i++)
		mark_held(gate, BUF_ITEMS(lingering, uint16_t)[i]);
	for (size_t i = 0; i < count; i++) {
		const struct job *job = jobs[i];
		uintptr_t host = host_of(job->decision);

		if (!job->stuck)
			continue;
		mark_leftovers(gate, keyset_pkeys(&job->port->exposed), job->target);
		mark_leftovers(gate, table_held(&job->link.own), job->target);
		mark_leftovers(gate, table_held(&job->link.edge), job->target);
		buf_add(&gate->stuck_hosts, &host, sizeof(host));
	}
	if (gate->stuck_hosts.length)
		qsort(gate->stuck_hosts.data, BUF_COUNT(&gate->stuck_hosts, uintptr_t),
		      sizeof(uintptr_t), compare_hosts);
	return !gate->stuck_hosts.failed && !lingering->failed;
}

static bool may_gain(const struct gate *gate, const struct job *job, uint16_t pkey)
{
	uintptr_t host = host_of(job->decision);

	if (!gate)
		return false;
	/* Management is meant to reach everyone, so no leftover makes the default key unsafe. */
	if (pkey_base(pkey) != PKEY_DEFAULT &&
	    (is_held(gate, pkey | PKEY_FULL) ||
	     (pkey_is_full(pkey) && is_held(gate, pkey_base(pkey)))))
		return false;
	return !gate->stuck_hosts.length ||
	       !bsearch(&host, gate->stuck_hosts.data, BUF_COUNT(&gate->stuck_hosts, uintptr_t),
			sizeof(host), compare_hosts);
}

static bool has_already(const struct job *job, struct pkeys authorised, uint16_t pkey)
{
	return pkeys_cover(authorised, pkey) || job_holds(job, pkey);
}

static void authorise(const struct gate *gate, struct job *job)
{
	struct tracked_port *port = job->port;
	/* The job's `wanted` table is free until the grant, and is as large as the keyset. */
	struct keyset next = { job->link.own.wanted, 0, job->link.own.size };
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
	bool open = on_record && gate && gate_build(gate, &plugin->ports.lingering, jobs, count);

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
