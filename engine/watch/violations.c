/* SPDX-License-Identifier: BSD-2-Clause */
/* Bad-key traps and constraint errors, counted, named and recorded at a bounded rate. */
#include <stdlib.h>
#include <string.h>

#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "engine/core/feature.h"

/* Offences of one kind between the same ports make one record per interval, with their count. */
#define TRACKED 64
#define INTERVAL (10 * SECOND)
#define FIRST_BAD_KEY_TRAP 256

enum kind {
	BAD_M_KEY,
	BAD_P_KEY,
	BAD_Q_KEY,
	SWITCH_P_KEY,
	CONSTRAINT_ERRORS,
	KIND_COUNT
};

static const char *const kind_names[KIND_COUNT] = {
	"bad_m_key", "bad_p_key", "bad_q_key", "switch_bad_p_key", "constraint_errors",
};

struct offence {
	enum kind kind;
	uint16_t source_lid;
	uint16_t target_lid;
	uint16_t pkey;
	uint64_t node_guid; /* with `port`, whose counters rose */
	uint8_t port;
};

struct tally {
	struct offence offence;
	uint64_t count;      /* not yet recorded */
	int64_t quiet_until; /* monotonic */
};

struct violations {
	struct plugin *plugin;
	pthread_mutex_t lock; /* a leaf, for what follows */
	struct tally tallies[TRACKED];
	size_t tracked;
	struct tally others[KIND_COUNT]; /* what found no room above */
	uint64_t totals[KIND_COUNT];
};

static bool same_offence(const struct offence *a, const struct offence *b)
{
	return a->kind == b->kind && a->source_lid == b->source_lid &&
	       a->target_lid == b->target_lid && a->pkey == b->pkey &&
	       a->node_guid == b->node_guid && a->port == b->port;
}

static void count_offence(struct violations *self, struct offence offence, uint64_t count)
{
	size_t at = 0;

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

/* The M_Key or Q_Key that was tried is never read: it may be a secret, or nearly one. */
static void observe_trap(struct violations *self, const ib_mad_notice_attr_t *notice)
{
	unsigned int kind =
		cl_ntoh16(notice->g_or_v.generic.trap_num) - (unsigned int)FIRST_BAD_KEY_TRAP;
	struct offence offence = { .kind = kind };

	if (!ib_notice_is_generic(notice) || kind > SWITCH_P_KEY)
		return;
	if (kind == BAD_M_KEY) {
		offence.source_lid = cl_ntoh16(notice->data_details.ntc_256.lid);
		offence.target_lid = cl_ntoh16(notice->issuer_lid);
	} else {
		offence.source_lid = cl_ntoh16(notice->data_details.ntc_257_258.lid1);
		offence.target_lid = cl_ntoh16(notice->data_details.ntc_257_258.lid2);
	}
	if (kind == BAD_P_KEY)
		offence.pkey = (uint16_t)cl_ntoh32(notice->data_details.ntc_257_258.key);
	/* A limited member's broadcast, such as ARP, also arrives at the other limited members. */
	if (kind == BAD_P_KEY && offence.target_lid >= IB_LID_MCAST_START_HO &&
	    !pkey_is_full(offence.pkey))
		return;
	if (kind == SWITCH_P_KEY)
		offence.pkey = cl_ntoh16(notice->data_details.ntc_259.pkey);
	count_offence(self, offence, 1);
}

static void observe(void *context, osm_epi_event_id_t event, void *data)
{
	const osm_epi_pe_event_t *errors = data;

	if (event == OSM_EVENT_ID_TRAP)
		observe_trap(context, data);
	if (event == OSM_EVENT_ID_PORT_ERRORS &&
	    errors->rcv_constraint_err + errors->xmit_constraint_err)
		count_offence(context,
			      (struct offence){ .kind = CONSTRAINT_ERRORS,
						.node_guid = errors->port_id.node_guid,
						.port = errors->port_id.port_num },
			      errors->rcv_constraint_err + errors->xmit_constraint_err);
}

static const struct decision *decision_by_lid(struct plugin *plugin, uint16_t lid)
{
	const osm_port_t *port;
	uint64_t guid;

	cl_plock_acquire(&plugin->osm->lock);
	port = lid ? osm_get_port_by_lid_ho(&plugin->osm->subn, lid) : NULL;
	guid = port ? cl_ntoh64(port->guid) : 0;
	cl_plock_release(&plugin->osm->lock);
	return guid && plugin->master ? decisions_find(plugin->decisions, guid) : NULL;
}

/* A switch port's errors are about the card behind it. */
static const struct decision *decision_by_counters(struct plugin *plugin,
						   const struct offence *offence)
{
	const struct fabric_node *node =
		plugin->master ? fabric_find_node(plugin->decisions->fabric, offence->node_guid) :
				 NULL;
	const struct fabric_port *port =
		node && offence->port <= node->port_count ? &node->ports[offence->port] : NULL;

	if (port && !port->guid)
		port = port->peer;
	return port ? decisions_find(plugin->decisions, port->guid) : NULL;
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

static void describe_party(const struct plugin *plugin, const struct decision *decision,
			   struct buf *out)
{
	if (decision)
		policy_port_name(plugin->policy, decision->guid, out);
	else
		buf_puts(out, "an unidentified port");
	if (decision && decision->tenant)
		buf_printf(out, " of tenant %s", decision->tenant->name);
}

static void describe_rule(const struct plugin *plugin, const struct offence *offence,
			  const struct decision *source, struct buf *out)
{
	const struct partition *partition =
		offence->pkey ? policy_find_pkey(plugin->policy, pkey_base(offence->pkey)) : NULL;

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

static void record_tally(struct plugin *plugin, const struct tally *tally)
{
	const struct offence *offence = &tally->offence;
	const struct decision *source = offence->node_guid ?
						decision_by_counters(plugin, offence) :
						decision_by_lid(plugin, offence->source_lid);
	const struct decision *target = decision_by_lid(plugin, offence->target_lid);
	struct buf rule = { 0 }, message = { 0 };
	json_t *fields = party_to_json(source);

	describe_rule(plugin, offence, source, &rule);
	buf_printf(&message, "%s, %" PRIu64 " times, %s ", kind_names[offence->kind], tally->count,
		   offence->node_guid ? "at" : "from");
	describe_party(plugin, source, &message);
	if (offence->target_lid) {
		buf_puts(&message, " to ");
		describe_party(plugin, target, &message);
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
	record_event(plugin->log, "violation", fields, NULL);
	plugin_log(plugin, OSM_LOG_SYS, "violation: %s", buf_text(&message));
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
	struct tally due[TRACKED + KIND_COUNT];
	size_t count = 0, kept = 0;

	pthread_mutex_lock(&self->lock);
	for (size_t i = 0; i < self->tracked; i++) {
		count += take_if_due(&self->tallies[i], now, &due[count]);
		if (now < self->tallies[i].quiet_until)
			self->tallies[kept++] = self->tallies[i];
	}
	self->tracked = kept;
	for (size_t kind = 0; kind < KIND_COUNT; kind++)
		count += take_if_due(&self->others[kind], now, &due[count]);
	pthread_mutex_unlock(&self->lock);

	for (size_t i = 0; i < count; i++)
		record_tally(self->plugin, &due[i]);
}

static void status(void *context, json_t *out)
{
	struct violations *self = context;
	json_t *totals = json_object();

	pthread_mutex_lock(&self->lock);
	for (size_t kind = 0; kind < KIND_COUNT; kind++)
		totals = json_with(totals, kind_names[kind],
				   json_integer((json_int_t)(self->totals[kind] & INT64_MAX)));
	pthread_mutex_unlock(&self->lock);
	json_object_set_new(out, "violations", totals);
}

static void *create(struct plugin *plugin)
{
	struct violations *self = calloc(1, sizeof(*self));

	if (!self)
		return NULL;
	self->plugin = plugin;
	pthread_mutex_init(&self->lock, NULL);
	for (size_t kind = 0; kind < KIND_COUNT; kind++)
		self->others[kind].offence.kind = kind;
	return self;
}

static void destroy(void *context)
{
	struct violations *self = context;

	/* No count is lost to a shutdown. */
	tick(self, clock_monotonic() + INTERVAL);
	pthread_mutex_destroy(&self->lock);
	free(self);
}

const struct feature violations_feature = {
	.name = "record of violations",
	.create = create,
	.destroy = destroy,
	.tick = tick,
	.status = status,
	.observe = observe,
};
