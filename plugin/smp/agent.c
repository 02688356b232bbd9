/* SPDX-License-Identifier: BSD-2-Clause */
/* SMPs through OpenSM's vendor layer, whose receiver thread queues the replies for ours. */
#include "plugin/smp/agent.h"

#include <pthread.h>

#include <opensm/osm_msgdef.h>

/* As OpenSM's default max_wire_smps. */
#define WINDOW_WIDTH 4
#define BUSY_TRIES 5
#define FIRST_BUSY_PAUSE (5 * MILLISECOND)
/* Enough for a batch, and for the late replies to one that was abandoned. */
#define QUEUE_SIZE ((size_t)2 * SMP_MAX_FLYING)

/* A dispatcher message of our own, clear of OpenSM's. */
#define MISDELIVERED_MESSAGE (OSM_MSG_MAX + 16)

struct agent {
	struct smp_channel channel;
	osm_opensm_t *osm;
	osm_bind_handle_t binding;
	cl_disp_reg_handle_t misdelivery;

	pthread_mutex_t lock; /* for what follows; taken under OpenSM's callback mutex */
	pthread_cond_t arrived;
	struct smp_reply queue[QUEUE_SIZE];
	size_t posted;
	size_t taken;
};

/* The vendor layer keeps a packet's context for us; any member of it will do. */
static ib_net64_t *tag_of(osm_madw_t *request)
{
	return &request->context.pkey_context.node_guid;
}

/* `answer` is NULL for a packet that was lost. A full queue loses its oldest reply. */
static void post(struct agent *agent, osm_madw_t *request, const ib_smp_t *answer)
{
	struct smp_reply *reply;

	pthread_mutex_lock(&agent->lock);
	if (agent->posted - agent->taken == QUEUE_SIZE)
		agent->taken++;
	reply = &agent->queue[agent->posted++ % QUEUE_SIZE];
	reply->tag = (uint32_t)*tag_of(request);
	reply->answered = answer;
	if (answer)
		memcpy(reply->wire, answer, sizeof(reply->wire));
	pthread_cond_signal(&agent->arrived);
	pthread_mutex_unlock(&agent->lock);
}

static void on_reply(osm_madw_t *reply, void *context, osm_madw_t *request)
{
	struct agent *agent = context;

	if (request) {
		post(agent, request, osm_madw_get_smp_ptr(reply));
		osm_mad_pool_put(&agent->osm->mad_pool, request);
	}
	osm_mad_pool_put(&agent->osm->mad_pool, reply);
}

static void on_failure(void *context, osm_madw_t *request)
{
	struct agent *agent = context;

	post(agent, request, NULL);
	osm_mad_pool_put(&agent->osm->mad_pool, request);
}

/*
 * ibsim reports a lost packet to the last agent of its class, which is OpenSM's. OpenSM passes it
 * on to us, but counts it off its own packets, and its sweeper would then wait for ever.
 */
static void on_misdelivered_failure(void *context, void *request)
{
	struct agent *agent = context;

	cl_atomic_inc(&agent->osm->stats.qp0_mads_outstanding_on_wire);
	osm_stats_inc_qp0_outstanding(&agent->osm->stats);
	post(agent, request, NULL);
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

static bool send_packet(struct smp_channel *channel, const uint8_t wire[SMP_WIRE_SIZE],
			uint32_t tag)
{
	struct agent *agent = (struct agent *)channel;
	osm_madw_t *request =
		osm_mad_pool_get(&agent->osm->mad_pool, agent->binding, MAD_BLOCK_SIZE, NULL);
	ib_smp_t *smp;

	if (!request)
		return false;
	smp = osm_madw_get_smp_ptr(request);
	memcpy(smp, wire, SMP_WIRE_SIZE);
	smp->trans_id = next_transaction(agent->osm);
	request->mad_addr.dest_lid = IB_LID_PERMISSIVE;
	request->mad_addr.addr_type.smi.source_lid = IB_LID_PERMISSIVE;
	request->resp_expected = TRUE;
	request->fail_msg = MISDELIVERED_MESSAGE;
	*tag_of(request) = tag;
	/* A failure is reported through on_failure(). */
	osm_vendor_send(agent->binding, request, TRUE);
	return true;
}

static bool receive_reply(struct smp_channel *channel, struct smp_reply *reply, int64_t wait)
{
	struct agent *agent = (struct agent *)channel;
	struct timespec deadline = clock_timespec(clock_monotonic() + wait);
	bool any;
	int error = 0;

	pthread_mutex_lock(&agent->lock);
	while (agent->taken == agent->posted && !error)
		error = pthread_cond_clockwait(&agent->arrived, &agent->lock, CLOCK_MONOTONIC,
					       &deadline);
	any = agent->taken != agent->posted;
	if (any)
		*reply = agent->queue[agent->taken++ % QUEUE_SIZE];
	pthread_mutex_unlock(&agent->lock);
	return any;
}

static bool is_stopping(void)
{
	return osm_exit_flag;
}

static struct smp_channel channel_for(const osm_subn_opt_t *options)
{
	static const struct smp_transport transport = { send_packet, receive_reply, clock_monotonic,
							is_stopping };
	int64_t timeout = MILLISECOND * options->transaction_timeout;

	return (struct smp_channel){
		.transport = &transport,
		.limits = { .width = WINDOW_WIDTH,
			    .most_flying = SMP_MAX_FLYING,
			    .dead_after = timeout },
		/* OpenSM says nothing if our port is gone, or when it drops a malformed reply. */
		.patience = 2 * SECOND + 2 * timeout * (options->transaction_retries + 1),
		.busy_tries = BUSY_TRIES,
		.first_busy_pause = FIRST_BUSY_PAUSE,
	};
}

struct smp_channel *agent_open(osm_opensm_t *osm)
{
	struct agent *agent = calloc(1, sizeof(*agent));
	osm_bind_info_t binding = {
		.port_guid = osm->subn.sm_port_guid,
		.mad_class = IB_MCLASS_SUBN_DIR,
		.class_version = 1,
		.timeout = osm->subn.opt.transaction_timeout,
		.retries = osm->subn.opt.transaction_retries,
	};

	if (!agent)
		return NULL;
	agent->channel = channel_for(&osm->subn.opt);
	agent->osm = osm;
	pthread_mutex_init(&agent->lock, NULL);
	pthread_cond_init(&agent->arrived, NULL);
	agent->binding = osm_vendor_bind(osm->p_vendor, &binding, &osm->mad_pool, on_reply,
					 on_failure, agent);
	agent->misdelivery =
		cl_disp_register(&osm->disp, MISDELIVERED_MESSAGE, on_misdelivered_failure, agent);
	if (agent->binding == OSM_BIND_INVALID_HANDLE || !agent->misdelivery) {
		agent_close(&agent->channel);
		return NULL;
	}
	return &agent->channel;
}

void agent_close(struct smp_channel *channel)
{
	struct agent *agent = (struct agent *)channel;

	if (!agent)
		return;
	if (agent->binding != OSM_BIND_INVALID_HANDLE)
		osm_vendor_unbind(agent->binding);
	/* At shutdown, OpenSM's dispatcher has dropped its registrations already. */
	if (agent->misdelivery && !osm_exit_flag)
		cl_disp_unregister(agent->misdelivery);
	pthread_cond_destroy(&agent->arrived);
	pthread_mutex_destroy(&agent->lock);
	free(agent);
}
