/* SPDX-License-Identifier: BSD-2-Clause */
/* Queries to the devices' performance management agents. */
#include "plugin/counters.h"

#include <pthread.h>

#define MAX_FLYING 4
/* Replies are matched by transaction id, and the performance manager counts up from 0xcafe. */
#define OUR_TRANSACTIONS UINT32_C(0x80000000)
#define LOOK_UP_EVERY (100 * MILLISECOND)

struct flight_slot {
	struct counter_query *query; /* NULL if it is free */
	uint32_t transaction;
	int64_t deadline;
};

struct counter_reader {
	osm_opensm_t *osm;
	osm_bind_handle_t binding;
	pthread_t thread;
	bool has_thread;

	/* The thread's own while it runs. */
	struct counter_queries queries;
	uint16_t *lids; /* one for each query; 0 if its port has none */
	uint16_t pkey_index;
	int64_t patience;
	uint32_t sent;

	pthread_mutex_t lock; /* for what follows; taken under OpenSM's callback mutex */
	pthread_cond_t landed;
	struct flight_slot slots[MAX_FLYING];
	bool stopping;
	bool done;
};

static void take_values(struct counter_query *query, const ib_port_counters_t *counters)
{
	for (size_t i = 0; i < ERROR_COUNTERS; i++)
		query->values[i] = port_counter_get((const uint8_t *)counters, i);
	query->answered = true;
}

static ib_port_counters_t *counters_in(osm_madw_t *packet)
{
	return (ib_port_counters_t *)osm_madw_get_perfmgt_mad_ptr(packet)->data;
}

/* `reply` is NULL for a packet that was lost. */
static void land(struct counter_reader *reader, osm_madw_t *request, osm_madw_t *reply)
{
	uint32_t transaction = (uint32_t)cl_ntoh64(osm_madw_get_mad_ptr(request)->trans_id);

	pthread_mutex_lock(&reader->lock);
	for (struct flight_slot *slot = reader->slots; slot < reader->slots + MAX_FLYING; slot++) {
		if (!slot->query || slot->transaction != transaction)
			continue;
		if (reply && !osm_madw_get_mad_ptr(reply)->status)
			take_values(slot->query, counters_in(reply));
		slot->query = NULL;
	}
	pthread_cond_signal(&reader->landed);
	pthread_mutex_unlock(&reader->lock);
	osm_mad_pool_put(&reader->osm->mad_pool, request);
}

static void on_reply(osm_madw_t *reply, void *context, osm_madw_t *request)
{
	struct counter_reader *reader = context;

	if (request)
		land(reader, request, reply);
	osm_mad_pool_put(&reader->osm->mad_pool, reply);
}

static void on_failure(void *context, osm_madw_t *request)
{
	land(context, request, NULL);
}

static ib_net16_t counter_select(unsigned int reset)
{
	uint16_t select = 0;

	for (size_t i = 0; i < ERROR_COUNTERS; i++)
		if (reset >> i & 1)
			select |= counter_fields[i].select;
	return cl_hton16(select);
}

/* A packet that finds no memory counts as lost at its deadline. */
static void send_query(struct counter_reader *reader, const struct counter_query *query,
		       uint16_t lid, uint32_t transaction)
{
	osm_madw_t *request =
		osm_mad_pool_get(&reader->osm->mad_pool, reader->binding, MAD_BLOCK_SIZE, NULL);

	if (!request)
		return;
	memset(osm_madw_get_mad_ptr(request), 0, MAD_BLOCK_SIZE);
	ib_mad_init_new(osm_madw_get_mad_ptr(request), IB_MCLASS_PERF, 1,
			query->reset ? IB_MAD_METHOD_SET : IB_MAD_METHOD_GET,
			cl_hton64(transaction), IB_MAD_ATTR_PORT_CNTRS, 0);
	counters_in(request)->port_select = query->port;
	counters_in(request)->counter_select = counter_select(query->reset);
	request->mad_addr.dest_lid = cl_hton16(lid);
	request->mad_addr.addr_type.gsi.remote_qp = IB_QP1;
	request->mad_addr.addr_type.gsi.remote_qkey = IB_QP1_WELL_KNOWN_Q_KEY;
	request->mad_addr.addr_type.gsi.pkey_ix = reader->pkey_index;
	request->resp_expected = TRUE;
	osm_vendor_send(reader->binding, request, TRUE);
}

/*
 * With the lock. Waits until no more than `most` are in flight, and returns a free slot; NULL if we
 * are stopping. A loss is not always reported: ibsim tells the performance manager's agent instead.
 */
static struct flight_slot *await_room(struct counter_reader *reader, size_t most)
{
	while (!reader->stopping && !osm_exit_flag) {
		int64_t now = clock_monotonic();
		struct timespec wake = clock_timespec(now + LOOK_UP_EVERY);
		struct flight_slot *free_slot = NULL;
		size_t flying = 0;

		for (size_t i = 0; i < MAX_FLYING; i++) {
			if (now >= reader->slots[i].deadline)
				reader->slots[i].query = NULL;
			if (reader->slots[i].query)
				flying++;
			else
				free_slot = &reader->slots[i];
		}
		if (flying <= most)
			return free_slot;
		pthread_cond_clockwait(&reader->landed, &reader->lock, CLOCK_MONOTONIC, &wake);
	}
	return NULL;
}

static void *read_all(void *context)
{
	struct counter_reader *reader = context;

	pthread_mutex_lock(&reader->lock);
	for (size_t i = 0; i < reader->queries.count; i++) {
		struct counter_query *query = &reader->queries.items[i];
		struct flight_slot *slot = await_room(reader, MAX_FLYING - 1);
		uint32_t transaction = OUR_TRANSACTIONS | ++reader->sent;

		if (!slot || !reader->lids[i])
			continue;
		*slot = (struct flight_slot){ query, transaction,
					      clock_monotonic() + reader->patience };
		pthread_mutex_unlock(&reader->lock);
		send_query(reader, query, reader->lids[i], transaction);
		pthread_mutex_lock(&reader->lock);
	}
	await_room(reader, 0);
	memset(reader->slots, 0, sizeof(reader->slots));
	reader->done = true;
	pthread_mutex_unlock(&reader->lock);
	return NULL;
}

/* Every port has the default key, but a service may have taken index 0 on ours. */
static uint16_t index_of_default_key(osm_opensm_t *osm)
{
	osm_port_t *own = osm_get_port_by_guid(&osm->subn, osm->subn.sm_port_guid);
	const ib_pkey_table_t *block;

	for (uint16_t at = 0; own; at++) {
		block = osm_pkey_tbl_block_get(&own->p_physp->pkeys,
					       at / IB_NUM_PKEY_ELEMENTS_IN_BLOCK);
		if (!block)
			break;
		if (block->pkey_entry[at % IB_NUM_PKEY_ELEMENTS_IN_BLOCK] == IB_DEFAULT_PKEY)
			return at;
	}
	return 0;
}

static void find_addresses(struct counter_reader *reader)
{
	osm_opensm_t *osm = reader->osm;

	cl_plock_acquire(&osm->lock);
	for (size_t i = 0; i < reader->queries.count; i++) {
		const osm_port_t *port = osm_get_port_by_guid(
			&osm->subn, cl_hton64(reader->queries.items[i].port_guid));

		if (port && cl_ntoh16(osm_port_get_base_lid(port)) <= MAX_UNICAST_LID)
			reader->lids[i] = cl_ntoh16(osm_port_get_base_lid(port));
	}
	reader->pkey_index = index_of_default_key(osm);
	reader->patience = SECOND + MILLISECOND * osm->subn.opt.transaction_timeout *
					    (osm->subn.opt.transaction_retries + 1);
	cl_plock_release(&osm->lock);
}

static void give_back(struct counter_reader *reader, struct counter_queries *queries)
{
	if (reader->has_thread)
		pthread_join(reader->thread, NULL);
	reader->has_thread = reader->done = false;
	*queries = reader->queries;
	reader->queries = (struct counter_queries){ 0 };
	free(reader->lids);
	reader->lids = NULL;
}

bool counters_ask(struct engine *engine, struct counter_queries *queries)
{
	struct counter_reader *reader = plugin_of(engine)->counters;

	if (!reader)
		return false;
	reader->queries = *queries;
	*queries = (struct counter_queries){ 0 };
	reader->lids = calloc(reader->queries.count + 1, sizeof(*reader->lids));
	if (reader->lids) {
		find_addresses(reader);
		reader->has_thread = !pthread_create(&reader->thread, NULL, read_all, reader);
	}
	if (!reader->has_thread)
		give_back(reader, queries);
	return reader->has_thread;
}

bool counters_take(struct engine *engine, struct counter_queries *queries)
{
	struct counter_reader *reader = plugin_of(engine)->counters;
	bool done;

	pthread_mutex_lock(&reader->lock);
	done = reader->done;
	pthread_mutex_unlock(&reader->lock);
	if (done)
		give_back(reader, queries);
	return done;
}

struct counter_reader *counters_open(osm_opensm_t *osm)
{
	struct counter_reader *reader = calloc(1, sizeof(*reader));
	osm_bind_info_t binding = {
		.port_guid = osm->subn.sm_port_guid,
		.mad_class = IB_MCLASS_PERF,
		.class_version = 1,
		.timeout = osm->subn.opt.transaction_timeout,
		.retries = osm->subn.opt.transaction_retries,
	};

	if (!reader)
		return NULL;
	reader->osm = osm;
	pthread_mutex_init(&reader->lock, NULL);
	pthread_cond_init(&reader->landed, NULL);
	reader->binding = osm_vendor_bind(osm->p_vendor, &binding, &osm->mad_pool, on_reply,
					  on_failure, reader);
	if (reader->binding != OSM_BIND_INVALID_HANDLE)
		return reader;
	counters_close(reader);
	return NULL;
}

void counters_close(struct counter_reader *reader)
{
	struct counter_queries queries;

	if (!reader)
		return;
	pthread_mutex_lock(&reader->lock);
	reader->stopping = true;
	pthread_cond_signal(&reader->landed);
	pthread_mutex_unlock(&reader->lock);
	give_back(reader, &queries);
	array_free(&queries);
	if (reader->binding != OSM_BIND_INVALID_HANDLE)
		osm_vendor_unbind(reader->binding);
	pthread_cond_destroy(&reader->landed);
	pthread_mutex_destroy(&reader->lock);
	free(reader);
}
