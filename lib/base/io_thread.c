/* SPDX-License-Identifier: BSD-2-Clause */
/* File work on a thread of its own, with a deadline. */
#include "lib/base/io_thread.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

#include "lib/base/clock.h"

/*
 * The last fifth of the timeout begins only once the owner has seen the rest run out. So when the
 * whole process was stopped or starved, the job has time to go on before its disk is blamed.
 */
#define GRACE_DIVISOR 5

enum job_state {
	JOB_NONE,
	JOB_RUNNING,
	JOB_ENDED,
};

struct io_thread {
	void (*work)(void *data);
	void (*done)(void *data);
	void *data;
	int64_t timeout;
	pthread_t thread;

	/* The owner's. */
	int64_t deadline;
	bool in_grace;

	pthread_mutex_t lock;
	pthread_cond_t changed;
	enum job_state state;
	bool stopping;
};

static void set_state(struct io_thread *thread, enum job_state state, bool stopping)
{
	pthread_mutex_lock(&thread->lock);
	thread->state = state;
	thread->stopping |= stopping;
	pthread_mutex_unlock(&thread->lock);
	pthread_cond_broadcast(&thread->changed);
}

static bool await_job(struct io_thread *thread)
{
	bool stopping;

	pthread_mutex_lock(&thread->lock);
	while (thread->state != JOB_RUNNING && !thread->stopping)
		pthread_cond_wait(&thread->changed, &thread->lock);
	stopping = thread->stopping;
	pthread_mutex_unlock(&thread->lock);
	return !stopping;
}

static void *thread_main(void *context)
{
	struct io_thread *thread = context;

	while (await_job(thread)) {
		thread->work(thread->data);
		set_state(thread, JOB_ENDED, false);
	}
	return NULL;
}

static void release(struct io_thread *thread)
{
	pthread_cond_destroy(&thread->changed);
	pthread_mutex_destroy(&thread->lock);
	free(thread);
}

struct io_thread *io_thread_new(void (*work)(void *data), void (*done)(void *data), void *data,
				int64_t timeout)
{
	struct io_thread *thread = malloc(sizeof(*thread));

	if (!thread)
		return NULL;
	*thread =
		(struct io_thread){ .work = work, .done = done, .data = data, .timeout = timeout };
	pthread_mutex_init(&thread->lock, NULL);
	pthread_cond_init(&thread->changed, NULL);
	if (pthread_create(&thread->thread, NULL, thread_main, thread) == 0)
		return thread;
	release(thread);
	return NULL;
}

bool io_thread_free(struct io_thread *thread)
{
	if (!thread)
		return true;
	if (io_thread_wait(thread)) {
		pthread_detach(thread->thread);
		return false;
	}
	set_state(thread, JOB_NONE, true);
	pthread_join(thread->thread, NULL);
	release(thread);
	return true;
}

void io_thread_start(struct io_thread *thread)
{
	thread->deadline = clock_monotonic() + thread->timeout - thread->timeout / GRACE_DIVISOR;
	thread->in_grace = false;
	set_state(thread, JOB_RUNNING, false);
}

static bool is_overdue(struct io_thread *thread)
{
	int64_t now = clock_monotonic();

	if (now >= thread->deadline && !thread->in_grace) {
		thread->in_grace = true;
		thread->deadline = now + thread->timeout / GRACE_DIVISOR;
	}
	return now >= thread->deadline;
}

static int collect(struct io_thread *thread, int64_t until)
{
	enum job_state state;
	bool overdue = false;

	pthread_mutex_lock(&thread->lock);
	while (thread->state == JOB_RUNNING && !(overdue = is_overdue(thread)) &&
	       clock_monotonic() < until) {
		struct timespec deadline =
			clock_timespec(until < thread->deadline ? until : thread->deadline);

		pthread_cond_clockwait(&thread->changed, &thread->lock, CLOCK_MONOTONIC, &deadline);
	}
	state = thread->state;
	if (state == JOB_ENDED)
		thread->state = JOB_NONE;
	pthread_mutex_unlock(&thread->lock);

	if (state == JOB_RUNNING)
		return overdue ? -ETIME : -EINPROGRESS;
	if (state == JOB_ENDED && thread->done)
		thread->done(thread->data);
	return 0;
}

int io_thread_poll(struct io_thread *thread)
{
	return collect(thread, 0);
}

int io_thread_wait(struct io_thread *thread)
{
	return collect(thread, INT64_MAX);
}

int io_thread_wait_up_to(struct io_thread *thread, int64_t patience)
{
	return collect(thread, clock_monotonic() + patience);
}

int io_thread_run(struct io_thread *thread)
{
	io_thread_start(thread);
	return io_thread_wait(thread);
}
