/* SPDX-License-Identifier: BSD-2-Clause */
/* Starts the jobs, hands them the plugin's messages, and signs off. */
#include "etcd/serve.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>

#include "etcd/format/memory.h"
#include "etcd/jobs/helper.h"

#define TIME_FOR_LAST_STEPS SECOND
#define SECONDS_TO_EXIT 3

static void *run_job(void *context)
{
	struct job *job = context;
	struct helper *helper = job->helper;
	struct etcd etcd;

	pthread_mutex_lock(&helper->cluster.lock);
	etcd_open(&etcd, &helper->cluster);
	for (;;) {
		struct timespec until;
		int64_t pause;

		job->woken = false;
		job->working = true;
		pause = job->step(helper, &etcd);
		job->working = false;
		pthread_cond_signal(&helper->step_ended);
		until = clock_timespec(clock_monotonic() + pause);
		while (!job->woken && pthread_cond_clockwait(&job->bell, &helper->cluster.lock,
							     CLOCK_MONOTONIC, &until) != ETIMEDOUT)
			continue;
	}
	return NULL;
}

static void start_jobs(struct helper *helper)
{
	static int64_t (*const steps[JOB_COUNT])(struct helper * helper, struct etcd * etcd) = {
		[JOB_HEAD] = head_step,       [JOB_PRESENCE] = presence_step,
		[JOB_FORWARD] = forward_step, [JOB_ANSWER] = answer_step,
		[JOB_MIRROR] = mirror_step,   [JOB_PRUNE] = prune_step,
		[JOB_WATCH] = watch_step,
	};
	pthread_t thread;

	pthread_cond_init(&helper->step_ended, NULL);
	for (size_t i = 0; i < JOB_COUNT; i++) {
		struct job *job = &helper->jobs[i];

		*job = (struct job){ .helper = helper, .step = steps[i] };
		pthread_cond_init(&job->bell, NULL);
		need_memory(!pthread_create(&thread, NULL, run_job, job));
	}
}

static void on_ping(struct helper *helper, const struct message *message)
{
	(void)message;
	helper_tell(helper, json_pack("{ss}", "is", "pong"), NULL);
}

static void dispatch(struct helper *helper, const struct message *message)
{
	static const struct {
		const char *kind;
		void (*handle)(struct helper *helper, const struct message *message);
	} handlers[] = {
		{ "ping", on_ping },
		{ "write", head_on_write },
		{ "announce", presence_on_announce },
		{ "forget", presence_on_forget },
		{ "forward", forward_on_forward },
		{ "withdraw", forward_on_withdraw },
		{ "answer", answer_on_answer },
	};

	for (size_t i = 0; i < ARRAY_SIZE(handlers); i++)
		if (json_member_is(message->fields, "is", handlers[i].kind))
			handlers[i].handle(helper, message);
}

/* Returns false at the end of the channel. */
static bool take_messages(struct helper *helper)
{
	struct pollfd input = { .fd = helper->channel.fd, .events = POLLIN };
	struct message message;
	int error;

	pthread_mutex_unlock(&helper->cluster.lock);
	poll(&input, 1, -1);
	pthread_mutex_lock(&helper->cluster.lock);
	error = channel_fill(&helper->channel);
	while (!error && (error = channel_next(&helper->channel, &message)) > 0) {
		dispatch(helper, &message);
		json_decref(message.fields);
		error = 0;
	}
	return !error;
}

/* A write, the last answers and the last checkpoint get a moment. Then we show as not alive. */
static void sign_off(struct helper *helper)
{
	static const enum job_name last[] = { JOB_HEAD, JOB_ANSWER, JOB_MIRROR, JOB_PRESENCE };
	struct timespec until = clock_timespec(clock_monotonic() + TIME_FOR_LAST_STEPS);
	struct etcd etcd;

	helper->stopping = true;
	for (size_t i = 0; i < ARRAY_SIZE(last); i++)
		helper_wake(helper, last[i]);
	for (size_t i = 0; i < ARRAY_SIZE(last); i++) {
		const struct job *job = &helper->jobs[last[i]];

		while ((job->woken || job->working) && !helper->trouble[0] &&
		       pthread_cond_clockwait(&helper->step_ended, &helper->cluster.lock,
					      CLOCK_MONOTONIC, &until) != ETIMEDOUT)
			continue;
	}
	if (!helper->lease || helper->trouble[0])
		return;
	etcd_open(&etcd, &helper->cluster);
	json_decref(etcd_call(&etcd, "lease/revoke",
			      json_pack("{so}", "ID", kv_integer(helper->lease))));
}

void serve_plugin(const struct store_options *options, const char *state_dir)
{
	/* Systemd and terminals signal the whole group, but the plugin needs us as it stops. */
	static const int ignored[] = { SIGTERM, SIGINT, SIGHUP, SIGUSR1 };
	static struct helper helper;

	for (size_t i = 0; i < ARRAY_SIZE(ignored); i++)
		signal(ignored[i], SIG_IGN);
	helper.channel.fd = STDIN_FILENO;
	helper.state_dir = state_dir;
	cluster_open(&helper.cluster, options);
	start_jobs(&helper);
	while (take_messages(&helper))
		continue;
	alarm(SECONDS_TO_EXIT);
	sign_off(&helper);
	/* The other threads may be inside libcurl, so nothing is cleaned up. */
	_exit(0);
}
