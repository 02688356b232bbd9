/* SPDX-License-Identifier: BSD-2-Clause */
/* Bytes per tenant, from the counters that the performance manager reads from the HCAs. */
#include "engine/watch/traffic.h"

#include <pthread.h>
#include <stdlib.h>

#define BYTES_PER_COUNT 4
/* Above what one sweep of the performance manager brings between two ticks. */
#define MAX_READINGS 262144

struct counter_readings ARRAY_OF(struct counter_reading);

struct traffic {
	struct engine *engine;
	json_t *by_tenant;

	pthread_mutex_t lock; /* a leaf, for `readings` */
	struct counter_readings readings;
};

static void *create(struct engine *engine)
{
	struct traffic *self = calloc(1, sizeof(*self));

	if (self)
		self->by_tenant = json_object();
	if (!self || !self->by_tenant) {
		free(self);
		return NULL;
	}
	self->engine = engine;
	engine->traffic = self;
	pthread_mutex_init(&self->lock, NULL);
	return self;
}

static void destroy(void *context)
{
	struct traffic *self = context;

	json_decref(self->by_tenant);
	array_free(&self->readings);
	pthread_mutex_destroy(&self->lock);
	free(self);
}

void traffic_count(struct engine *engine, struct counter_reading reading)
{
	struct traffic *self = engine->traffic;

	if (!self)
		return;
	pthread_mutex_lock(&self->lock);
	if (self->readings.count < MAX_READINGS)
		array_add(&self->readings, reading);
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
	const struct decisions *decisions = self->engine->decisions;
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
	struct counter_readings readings;
	const char *name;
	json_t *totals;
	void *next;

	(void)now;
	pthread_mutex_lock(&self->lock);
	readings = self->readings;
	self->readings = (struct counter_readings){ 0 };
	pthread_mutex_unlock(&self->lock);
	if (!readings.count)
		return;

	for (size_t i = 0; engine_is_master(self->engine) && i < readings.count; i++)
		account(self, &readings.items[i]);
	array_free(&readings);
	/* Leases come and go without end. */
	json_object_foreach_safe(self->by_tenant, next, name, totals) {
		if (!policy_find_partition(self->engine->policy, name))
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
};
