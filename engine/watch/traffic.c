/* SPDX-License-Identifier: BSD-2-Clause */
/* Bytes per tenant, from the counters that OpenSM's performance manager reads from the cards. */
#include <stdlib.h>

#include "lib/base/text.h"
#include "engine/core/feature.h"

#define BYTES_PER_COUNT 4
/* Above what one sweep of the performance manager brings between two ticks. */
#define MAX_READINGS 262144

struct counter_reading {
	uint64_t node_guid;
	uint8_t port;
	uint64_t sent;
	uint64_t received;
};

struct traffic {
	struct plugin *plugin;
	json_t *by_tenant;

	pthread_mutex_t lock; /* a leaf, for `readings` */
	struct buf readings;
};

static void *create(struct plugin *plugin)
{
	struct traffic *self = calloc(1, sizeof(*self));

	if (self)
		self->by_tenant = json_object();
	if (!self || !self->by_tenant) {
		free(self);
		return NULL;
	}
	self->plugin = plugin;
	pthread_mutex_init(&self->lock, NULL);
	return self;
}

static void destroy(void *context)
{
	struct traffic *self = context;

	json_decref(self->by_tenant);
	buf_free(&self->readings);
	pthread_mutex_destroy(&self->lock);
	free(self);
}

static void observe(void *context, osm_epi_event_id_t event, void *data)
{
	const osm_epi_dc_event_t *counters = data;
	struct traffic *self = context;
	struct counter_reading reading;

	if (event != OSM_EVENT_ID_PORT_DATA_COUNTERS)
		return;
	reading = (struct counter_reading){ counters->port_id.node_guid, counters->port_id.port_num,
					    counters->xmit_data, counters->rcv_data };
	pthread_mutex_lock(&self->lock);
	if (BUF_COUNT(&self->readings, struct counter_reading) < MAX_READINGS)
		buf_add(&self->readings, &reading, sizeof(reading));
	pthread_mutex_unlock(&self->lock);
}

static void add_bytes(json_t *totals, const char *direction, uint64_t counts)
{
	uint64_t bytes =
		(uint64_t)json_member_integer(totals, direction, 0) + counts * BYTES_PER_COUNT;

	json_object_set_new(totals, direction, json_integer((json_int_t)(bytes & INT64_MAX)));
}

static void account(struct traffic *self, const struct counter_reading *reading)
{
	const struct decisions *decisions = self->plugin->decisions;
	const struct fabric_node *node = fabric_find_node(decisions->fabric, reading->node_guid);
	const struct decision *decision =
		node && reading->port <= node->port_count ?
			decisions_find(decisions, node->ports[reading->port].guid) :
			NULL;
	json_t *totals;

	if (!decision || !decision->tenant)
		return;
	if (!json_object_get(self->by_tenant, decision->tenant->name))
		json_object_set_new(self->by_tenant, decision->tenant->name, json_object());
	totals = json_object_get(self->by_tenant, decision->tenant->name);
	add_bytes(totals, "sent_bytes", reading->sent);
	add_bytes(totals, "received_bytes", reading->received);
}

static void tick(void *context, int64_t now)
{
	struct traffic *self = context;
	struct buf readings;
	const char *name;
	json_t *totals;
	void *next;

	(void)now;
	pthread_mutex_lock(&self->lock);
	readings = self->readings;
	self->readings = (struct buf){ 0 };
	pthread_mutex_unlock(&self->lock);
	if (!readings.data)
		return;

	for (size_t i = 0; self->plugin->master && i < BUF_COUNT(&readings, struct counter_reading);
	     i++)
		account(self, &BUF_ITEMS(&readings, struct counter_reading)[i]);
	buf_free(&readings);
	/* Leases come and go without end. */
	json_object_foreach_safe(self->by_tenant, next, name, totals) {
		if (!policy_find_partition(self->plugin->policy, name))
			json_object_del(self->by_tenant, name);
	}
}

static void status(void *context, json_t *out)
{
	json_object_set_new(out, "traffic", json_deep_copy(((struct traffic *)context)->by_tenant));
}

const struct feature traffic_feature = {
	.name = "traffic accounting",
	.create = create,
	.destroy = destroy,
	.tick = tick,
	.status = status,
	.observe = observe,
};
