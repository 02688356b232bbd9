/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A thread for file work, so that a disk that hangs does not hang its owner. A system call cannot
 * be cancelled, so a job that is overdue is left running, and is collected whenever it does end.
 *
 * One job runs at a time. From io_thread_start() until `done` is called, whatever `work` uses of
 * `data` belongs to the thread. `work` must use nothing else of the owner's, since the owner may be
 * gone before it returns. The owner makes one call at a time, and `done` runs inside that call.
 */
#ifndef IBTENANT_LIB_BASE_IO_THREAD_H
#define IBTENANT_LIB_BASE_IO_THREAD_H

#include <stdbool.h>
#include <stdint.h>

struct io_thread;

/* A job is overdue after `timeout` microseconds. `done` may be NULL. Returns NULL on failure. */
struct io_thread *io_thread_new(void (*work)(void *data), void (*done)(void *data), void *data,
				int64_t timeout);
/*
 * Waits as io_thread_wait() does, and ends the thread. Accepts NULL. Returns false if a job is
 * still running: `data` then stays the thread's, and must never be freed.
 */
bool io_thread_free(struct io_thread *thread);

/* Call only after io_thread_poll() or io_thread_wait() has returned 0. */
void io_thread_start(struct io_thread *thread);
/* Collects a job that has ended. Returns 0 if none runs, else -EINPROGRESS or, if overdue, -ETIME.
 */
int io_thread_poll(struct io_thread *thread);
/* The same, but waits until the job has ended or is overdue. */
int io_thread_wait(struct io_thread *thread);
/* The same, for no longer than `patience` microseconds. */
int io_thread_wait_up_to(struct io_thread *thread, int64_t patience);
/* Starts a job and waits for it. */
int io_thread_run(struct io_thread *thread);

#endif
