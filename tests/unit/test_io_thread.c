/* SPDX-License-Identifier: BSD-2-Clause */
/* Jobs that end, jobs that hang, and an owner that was stopped. */
#include <errno.h>
#include <poll.h>
#include <semaphore.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "lib/base/clock.h"
#include "lib/base/io_thread.h"

struct job {
	sem_t may_end;
	int runs;
	int collected;
};

static void work(void *data)
{
	struct job *job = data;

	sem_wait(&job->may_end);
	job->runs++;
}

static void done(void *data)
{
	((struct job *)data)->collected++;
}

static struct io_thread *make_thread(struct job *job, unsigned int may_end, int64_t timeout)
{
	struct io_thread *thread = io_thread_new(work, done, job, timeout);

	assert_non_null(thread);
	sem_init(&job->may_end, 0, may_end);
	return thread;
}

static void release(struct job *job, struct io_thread *thread)
{
	sem_post(&job->may_end);
	while (io_thread_poll(thread))
		poll(NULL, 0, 1);
}

static void each_job_is_collected_once(void **state)
{
	struct job job = { 0 };
	struct io_thread *thread = make_thread(&job, 101, HOUR);

	(void)state;
	for (int i = 0; i < 100; i++)
		assert_int_equal(io_thread_run(thread), 0);
	assert_int_equal(io_thread_poll(thread), 0);
	io_thread_start(thread);
	assert_true(io_thread_free(thread));
	assert_int_equal(job.runs, 101);
	assert_int_equal(job.collected, 101);
}

static void an_overdue_job_is_collected_when_it_ends(void **state)
{
	struct job job = { 0 };
	struct io_thread *thread = make_thread(&job, 0, MILLISECOND);

	(void)state;
	assert_int_equal(io_thread_run(thread), -ETIME);
	assert_int_equal(io_thread_poll(thread), -ETIME);
	assert_int_equal(job.collected, 0);
	release(&job, thread);
	assert_int_equal(job.collected, 1);
	assert_true(io_thread_free(thread));
}

static void time_that_the_owner_missed_is_not_held_against_a_job(void **state)
{
	struct job job = { 0 };
	struct io_thread *thread = make_thread(&job, 0, MILLISECOND);

	(void)state;
	io_thread_start(thread);
	poll(NULL, 0, 5);
	assert_int_equal(io_thread_poll(thread), -EINPROGRESS);
	release(&job, thread);
	assert_true(io_thread_free(thread));
}

static void a_job_that_never_ends_is_left_behind(void **state)
{
	static struct job job;
	struct io_thread *thread = make_thread(&job, 0, MILLISECOND);

	(void)state;
	io_thread_start(thread);
	assert_false(io_thread_free(thread));
	assert_int_equal(job.collected, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_job_is_collected_once),
		cmocka_unit_test(an_overdue_job_is_collected_when_it_ends),
		cmocka_unit_test(time_that_the_owner_missed_is_not_held_against_a_job),
		cmocka_unit_test(a_job_that_never_ends_is_left_behind),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
