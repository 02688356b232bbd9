/* SPDX-License-Identifier: BSD-2-Clause */
/* Bad-key traps and constraint errors, counted, named and recorded at a bounded rate. */
#include "engine/watch/violations.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>

/* Offences of one kind between the same ports make one record per interval, with their count. */
#define TRACKED 64
#define INTERVAL (10 * SECOND)

static const char *const kind_names[OFFENCE_KINDS] = {
	"bad_m_key", "bad_p_key", "bad_q_key", "switch_bad_p_key", "constraint_errors",
};

struct tally {
	struct offence offence;
	uint64_t count;      /* not yet recorded */
	int64_t quiet_until; /* monotonic */
};

struct violations {
	struct engine *engine;
	pthread_mutex_t lock; /* a leaf, for what follows */
	struct tally tallies[TRACKED];
	size_t tracked;
	struct tally others[OFFENCE_KINDS]; /* what found no room above */
	uint64_t totals[OFFENCE_KINDS];
};

static bool same_offence(const struct offence *a, const struct offence *b)
{
	return a->kind == b->kind && a->source_lid == b->source_lid &&
	       a->target_lid == b->target_lid && a->pkey == b->pkey &&
	       a->node_guid == b->node_guid && a->port == b->port;
}

void violations_count(struct engine *engine, struct offence offence, uint64_t count)
{
	struct violations *self = engine->violations;
	size_t at = 0;

	if (!self)
		return;

	pthread_mutex_lock(&self->lock);
	self->totals[offence.kind] += count;
	while (at < self->tracked && !same_offence(&self->tallies[at].offence, &offence))
		at++;
	if (at == self->tracked && at < TRACKED)
		self->tallies[self->tracked++] = (struct tally){ .offence = offence };
	if (at < TRACKED)
		self->tallies[at].count += count;
	else
		self->others[offence.kind].count += count;
	pthread_mutex_unlock(&self->lock);
}

static const struct decision *decision_by_lid(struct engine *engine, uint16_t lid)
{
	uint64_t guid = lid ? engine->backend->port_with_lid(engine, lid) : 0;

	return guid && engine_is_master(engine) ? decisions_find(engine->decisions, guid) : NULL;
}

/* A switch port's errors are about the HCA behind it. */
static const struct decision *decision_by_counters(struct engine *engine,
						   const struct offence *offence)
{
	const struct fabric_node *node =
		engine_is_master(engine) ?
			fabric_find_node(engine->decisions->fabric, offence->node_guid) :
			NULL;
	const struct fabric_port *port =
		node && offence->port <= node->port_count ? &node->ports[offence->port] : NULL;

	if (port && !port->guid)
		port = port->peer;
	return port ? decisions_find(engine->decisions, port->guid) : NULL;
}

static json_t *party_to_json(const struct decision *decision)
{
	const struct inventory_port *port = decision ? decision->port : NULL;

	return json_pack("{so so so so}", "guid",
			 decision ? json_guid(decision->guid) : json_null(), "host",
			 json_text(port && port->host ? port->host->name : NULL), "port",
			 json_text(port ? port->name : NULL), "tenant",
			 json_text(decision && decision->tenant ? decision->tenant->name : NULL));
}

static void describe_party(const struct engine *engine, const struct decision *decision,
			   struct buf *out)
{
	if (decision)
		policy_port_name(engine->policy, decision->guid, out);
	else
		buf_puts(out, "an unidentified port");
	if (decision && decision->tenant)
		buf_printf(out, " of tenant %s", decision->tenant->name);
}

static void describe_rule(const struct engine *engine, const struct offence *offence,
			  const struct decision *source, struct buf *out)
{
	const struct partition *partition =
		offence->pkey ? policy_find_pkey(engine->policy, pkey_base(offence->pkey)) : NULL;

	if (offence->kind == BAD_M_KEY) {
		buf_puts(out, "only the subnet manager may manage ports");
		return;
	}
	if (offence->kind == BAD_Q_KEY) {
		buf_puts(out, "a datagram must carry its receiver's Q_Key");
		return;
	}
	if (!offence->pkey && source)
		partition = source->tenant;
	if (!partition) {
		buf_puts(out, "a port may use only the keys that the policy gives it");
		return;
	}
	buf_printf(out, "key 0x%04x is for the members of %s", partition->pkey, partition->name);
	if (partition->place.file)
		buf_printf(out, " (%s:%u)", partition->place.file, partition->place.line);
}

static void record_tally(struct engine *engine, const struct tally *tally)
{
	const struct offence *offence = &tally->offence;
	const struct decision *source = offence->node_guid ?
						decision_by_counters(engine, offence) :
						decision_by_lid(engine, offence->source_lid);
	const struct decision *target = decision_by_lid(engine, offence->target_lid);
	struct buf rule = { 0 }, message = { 0 };
	json_t *fields = party_to_json(source);

	describe_rule(engine, offence, source, &rule);
	buf_printf(&message, "%s, %" PRIu64 " times, %s ", kind_names[offence->kind], tally->count,
		   offence->node_guid ? "at" : "from");
	describe_party(engine, source, &message);
	if (offence->target_lid) {
		buf_puts(&message, " to ");
		describe_party(engine, target, &message);
	}
	buf_printf(&message, ": %s", buf_text(&rule));

	fields = json_with(fields, "kind", json_string(kind_names[offence->kind]));
	fields = json_with(fields, "count", json_integer((json_int_t)(tally->count & INT64_MAX)));
	fields = json_with(fields, "target",
			   offence->target_lid ? party_to_json(target) : json_null());
	fields = json_with(fields, "pkey",
			   offence->pkey ? json_sprintf("0x%04x", offence->pkey) : json_null());
	fields = json_with(fields, "rule", json_text(buf_text(&rule)));
	fields = json_with(fields, "message", json_text(buf_text(&message)));
	record_event(engine->log, "violation", fields, NULL);
	engine_log(engine, "violation: %s", buf_text(&message));
	buf_free(&rule);
	buf_free(&message);
}

static size_t take_if_due(struct tally *tally, int64_t now, struct tally *due)
{
	if (!tally->count || now < tally->quiet_until)
		return 0;
	*due = *tally;
	tally->count = 0;
	tally->quiet_until = now + INTERVAL;
	return 1;
}

static void tick(void *context, int64_t now)
{
	struct violations *self = context;
	struct tally due[TRACKED + OFFENCE_KINDS];
	size_t count = 0, kept = 0;

	pthread_mutex_lock(&self->lock);
	for (size_t i = 0; i < self->tracked; i++) {
		count += take_if_due(&self->tallies[i], now, &due[count]);
		if (now < self->tallies[i].quiet_until)
			self->tallies[kept++] = self->tallies[i];
	}
	self->tracked = kept;
	for (size_t kind = 0; kind < OFFENCE_KINDS; kind++)
		count += take_if_due(&self->others[kind], now, &due[count]);
	pthread_mutex_unlock(&self->lock);

	for (size_t i = 0; i < count; i++)
		record_tally(self->engine, &due[i]);
}

static void status(void *context, json_t *out)
{
	struct violations *self = context;
	json_t *totals = json_object();

	pthread_mutex_lock(&self->lock);
	for (size_t kind = 0; kind < OFFENCE_KINDS; kind++)
		totals = json_with(totals, kind_names[kind],
				   json_integer((json_int_t)(self->totals[kind] & INT64_MAX)));
	pthread_mutex_unlock(&self->lock);
	json_object_set_new(out, "violations", totals);
}

static void *create(struct engine *engine)
{
	struct violations *self = calloc(1, sizeof(*self));

	if (!self)
		return NULL;
	self->engine = engine;
	engine->violations = self;
	pthread_mutex_init(&self->lock, NULL);
	for (size_t kind = 0; kind < OFFENCE_KINDS; kind++)
		self->others[kind].offence.kind = kind;
	return self;
}

static void destroy(void *context)
{
	struct violations *self = context;

	/* No count is lost to a shutdown. */
	tick(self, engine_now(self->engine) + INTERVAL);
	pthread_mutex_destroy(&self->lock);
	free(self);
}

const struct feature violations_feature = {
	.name = "record of violations",
	.create = create,
	.destroy = destroy,
	.tick = tick,
	.status = status,
};
