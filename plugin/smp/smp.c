/* SPDX-License-Identifier: BSD-2-Clause */
/* The plugin's own management packets. */
#include "plugin/smp/smp.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "plugin/smp/window.h"

#include <opensm/osm_msgdef.h>

/* The kernel sends a lost packet again, but not one that its device was too busy for. */
#define BUSY_TRIES 5
#define FIRST_BUSY_PAUSE_US 5000

/* A dispatcher message of our own, clear of OpenSM's. */
#define MISDELIVERED_MESSAGE (OSM_MSG_MAX + 16)

struct smp_channel {
	osm_opensm_t *osm;
	osm_bind_handle_t agent;
	cl_disp_reg_handle_t misdelivery;
	uint64_t sent;

	pthread_mutex_t lock; /* for what follows; taken under OpenSM's callback mutex */
	pthread_cond_t progress;
	uint32_t batch;           /* tells a late reply to an abandoned batch from a current one */
	struct smp_window window; /* its `packets` are NULL between batches */
};

/* The vendor layer keeps a packet's context for us; any 64-bit member of it will do. */
static ib_net64_t *tag_of(osm_madw_t *request)
{
	return &request->context.pkey_context.node_guid;
}

static bool answers(const ib_smp_t *reply, const struct smp *packet)
{
	return reply->method == IB_MAD_METHOD_GET_RESP && reply->attr_id == packet->attribute &&
	       cl_ntoh32(reply->attr_mod) == packet->modifier;
}

static void finish(struct smp_channel *channel, uint64_t tag, const ib_smp_t *reply)
{
	pthread_mutex_lock(&channel->lock);
	if (channel->window.packets && tag >> 32 == channel->batch) {
		struct smp *packet = &channel->window.packets[(uint32_t)tag];

		packet->ok = reply && answers(reply, packet) && ib_smp_get_status(reply) == 0;
		packet->busy = reply && ib_smp_get_status(reply) & IB_MAD_STATUS_BUSY;
		if (packet->ok)
			memcpy(packet->data, reply->data, sizeof(packet->data));
		window_land(&channel->window, packet, reply != NULL, clock_monotonic());
		pthread_cond_signal(&channel->progress);
	}
	pthread_mutex_unlock(&channel->lock);
}

static void on_reply(osm_madw_t *reply, void *context, osm_madw_t *request)
{
	struct smp_channel *channel = context;

	if (request) {
		finish(channel, *tag_of(request), osm_madw_get_smp_ptr(reply));
		osm_mad_pool_put(&channel->osm->mad_pool, request);
	}
	osm_mad_pool_put(&channel->osm->mad_pool, reply);
}

static void on_failure(void *context, osm_madw_t *request)
{
	struct smp_channel *channel = context;

	finish(channel, *tag_of(request), NULL);
	osm_mad_pool_put(&channel->osm->mad_pool, request);
}

/*
 * ibsim reports a lost packet to the last agent of its class, which is OpenSM's. OpenSM passes it
 * on to us, but counts it off its own packets, and its sweeper would then wait for ever.
 */
static void on_misdelivered_failure(void *context, void *request)
{
	struct smp_channel *channel = context;

	cl_atomic_inc(&channel->osm->stats.qp0_mads_outstanding_on_wire);
	osm_stats_inc_qp0_outstanding(&channel->osm->stats);
	finish(channel, *tag_of(request), NULL);
}

struct smp_channel *smp_open(osm_opensm_t *osm)
{
	struct smp_channel *channel = calloc(1, sizeof(*channel));
	osm_bind_info_t binding = {
		.port_guid = osm->subn.sm_port_guid,
		.mad_class = IB_MCLASS_SUBN_DIR,
		.class_version = 1,
		.timeout = osm->subn.opt.transaction_timeout,
		.retries = osm->subn.opt.transaction_retries,
	};

	if (!channel)
		return NULL;
	channel->osm = osm;
	pthread_mutex_init(&channel->lock, NULL);
	pthread_cond_init(&channel->progress, NULL);
	channel->agent = osm_vendor_bind(osm->p_vendor, &binding, &osm->mad_pool, on_reply,
					 on_failure, channel);
	channel->misdelivery = cl_disp_register(&osm->disp, MISDELIVERED_MESSAGE,
						on_misdelivered_failure, channel);
	if (channel->agent == OSM_BIND_INVALID_HANDLE || !channel->misdelivery) {
		smp_close(channel);
		return NULL;
	}
	return channel;
}

void smp_close(struct smp_channel *channel)
{
	if (!channel)
		return;
	if (channel->agent != OSM_BIND_INVALID_HANDLE)
		osm_vendor_unbind(channel->agent);
	/* At shutdown, OpenSM's dispatcher has dropped its registrations already. */
	if (channel->misdelivery && !osm_exit_flag)
		cl_disp_unregister(channel->misdelivery);
	pthread_cond_destroy(&channel->progress);
	pthread_mutex_destroy(&channel->lock);
	free(channel);
}

struct smp_target smp_target_of(const osm_opensm_t *osm, osm_physp_t *port)
{
	osm_physp_t *port0 = port->p_node->sw ? osm_node_get_physp_ptr(port->p_node, 0) : NULL;
	const osm_physp_t *agent = port0 ? port0 : port;
	struct smp_target target = {
		.path.hop_count = agent->dr_path.hop_count,
		.m_key = cl_ntoh64(osm->subn.opt.m_key_lookup ? agent->port_info.m_key :
								osm->subn.opt.m_key),
	};

	memcpy(target.path.path, agent->dr_path.path, sizeof(target.path.path));
	return target;
}

uint64_t smp_packets_sent(const struct smp_channel *channel)
{
	return channel ? channel->sent : 0;
}

/* OpenSM matches replies by transaction id across all agents, so the ids come from its counter. */
static ib_net64_t next_transaction(osm_opensm_t *osm)
{
	uint32_t id;

	do
		id = (uint32_t)cl_atomic_inc(&osm->sm.sm_trans_id);
	while (!id);
	return cl_hton64(id);
}

static void send_packet(struct smp_channel *channel, const struct smp *packet, uint64_t tag)
{
	osm_opensm_t *osm = channel->osm;
	const struct smp_target *target = packet->target;
	osm_madw_t *request =
		osm_mad_pool_get(&osm->mad_pool, channel->agent, MAD_BLOCK_SIZE, NULL);
	ib_smp_t *smp;

	if (!request) {
		finish(channel, tag, NULL);
		return;
	}
	smp = osm_madw_get_smp_ptr(request);
	ib_smp_init_new(smp, packet->method, next_transaction(osm), packet->attribute,
			cl_hton32(packet->modifier), target->path.hop_count,
			cl_hton64(target->m_key), target->path.path, IB_LID_PERMISSIVE,
			IB_LID_PERMISSIVE);
	if (packet->method == IB_MAD_METHOD_SET)
		memcpy(smp->data, packet->data, sizeof(packet->data));
	request->mad_addr.dest_lid = IB_LID_PERMISSIVE;
	request->mad_addr.addr_type.smi.source_lid = IB_LID_PERMISSIVE;
	request->resp_expected = TRUE;
	request->fail_msg = MISDELIVERED_MESSAGE;
	*tag_of(request) = tag;
	channel->sent++;
	/* A failure is reported through on_failure(). */
	osm_vendor_send(channel->agent, request, TRUE);
}

/* Returns false after a silence. */
static bool await_progress(struct smp_channel *channel)
{
	struct timespec deadline = clock_timespec(clock_monotonic() + SMP_SILENCE);

	return pthread_cond_clockwait(&channel->progress, &channel->lock, CLOCK_MONOTONIC,
				      &deadline) != ETIMEDOUT;
}

/* Sends the packets that are due. Returns false if it gave up waiting. */
static bool run_batch(struct smp_channel *channel, struct smp *packets, size_t count)
{
	const osm_subn_opt_t *options = &channel->osm->subn.opt;
	/* For a port that is gone, and for a malformed reply, which OpenSM drops without a word. */
	int64_t patience = 2 * SECOND + 2 * MILLISECOND * options->transaction_timeout *
						(options->transaction_retries + 1);
	struct smp_window *window = &channel->window;
	int64_t silent_for = 0;
	bool ended = false;

	pthread_mutex_lock(&channel->lock);
	channel->batch++;
	window_start(window, packets, count, MILLISECOND * options->transaction_timeout);
	while (!ended && silent_for < patience && !osm_exit_flag) {
		const struct smp *next = window_take(window, clock_monotonic());

		if (next) {
			uint64_t tag = (uint64_t)channel->batch << 32 | (size_t)(next - packets);

			pthread_mutex_unlock(&channel->lock);
			send_packet(channel, next, tag);
			pthread_mutex_lock(&channel->lock);
		} else if (!window->flying) {
			ended = true;
		} else {
			silent_for = await_progress(channel) ? 0 : silent_for + SMP_SILENCE;
		}
	}
	window->packets = NULL;
	pthread_mutex_unlock(&channel->lock);
	return ended;
}

/* Returns whether there were any. */
static bool make_busy_due(struct smp *packets, size_t count)
{
	bool any = false;

	for (size_t i = 0; i < count; i++) {
		packets[i].due = packets[i].busy;
		packets[i].busy = false;
		any |= packets[i].due;
	}
	return any;
}

size_t smp_run(struct smp_channel *channel, struct smp *packets, size_t count)
{
	size_t failed = 0;

	for (size_t i = 0; i < count; i++) {
		packets[i].ok = packets[i].busy = false;
		packets[i].due = true;
	}
	for (int try = 0; channel && try < BUSY_TRIES; try++) {
		if (try)
			usleep(FIRST_BUSY_PAUSE_US << (try - 1));
		if (!run_batch(channel, packets, count) || !make_busy_due(packets, count))
			break;
	}
	for (size_t i = 0; i < count; i++)
		failed += !packets[i].ok;
	return failed;
}
