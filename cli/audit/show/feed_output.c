/* SPDX-License-Identifier: BSD-2-Clause */
/* Writes a feed's lines past stdio, whose buffer would hide how far they got. */
#include "cli/audit/show/feed_output.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <wchar.h>

#include "lib/base/clock.h"

#define DRAIN_PATIENCE SECOND
#define DRAIN_POLL_MILLISECONDS 2

static volatile sig_atomic_t signalled;

static void on_signal(int number)
{
	signalled = number;
}

void feed_output_begin(void)
{
	static const int numbers[] = { SIGTERM, SIGINT, SIGHUP };
	const struct sigaction action = { .sa_handler = on_signal, .sa_flags = SA_RESETHAND };
	struct sigaction before;

	/* What nohup has us ignore stays ignored. */
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		if (sigaction(numbers[i], &action, &before) == 0 && numbers[i] == SIGHUP &&
		    before.sa_handler == SIG_IGN)
			sigaction(numbers[i], &before, NULL);
	signal(SIGPIPE, SIG_IGN);
	/* Marks stdout as used, so that no error is printed into the feed as JSON. */
	(void)fwide(stdout, -1);
}

bool feed_output_has_ended(const struct feed_output *output)
{
	return signalled || output->closed || output->error;
}

static void watch(struct feed_output *output, short events, int milliseconds)
{
	struct pollfd out = { .fd = STDOUT_FILENO, .events = events };

	if (poll(&out, 1, milliseconds) > 0 && (out.revents & (POLLERR | POLLHUP)))
		output->closed = true;
}

bool feed_output_write(struct feed_output *output, const struct buf *line)
{
	size_t done = 0;

	if (line->failed)
		output->error = -ENOMEM;
	while (done < line->length && !output->closed && !output->error && (done || !signalled)) {
		ssize_t count = write(STDOUT_FILENO, line->data + done, line->length - done);

		if (count >= 0)
			done += (size_t)count;
		else if (errno == EAGAIN)
			watch(output, POLLOUT, -1);
		else if (errno == EPIPE || errno == ECONNRESET)
			output->closed = true;
		else if (errno != EINTR)
			output->error = -errno;
	}
	output->written += done;
	return !line->failed && done == line->length;
}

/* Bytes that are still in the pipe when its reader ends do not count as delivered. */
static uint64_t bytes_left_behind(struct feed_output *output)
{
	int64_t deadline = clock_monotonic() + DRAIN_PATIENCE;
	int unread = 0;

	while (ioctl(STDOUT_FILENO, FIONREAD, &unread) == 0 && unread && !output->closed &&
	       clock_monotonic() < deadline)
		watch(output, 0, DRAIN_POLL_MILLISECONDS);
	return output->closed ? (uint64_t)unread : 0;
}

uint64_t feed_output_settle(struct feed_output *output)
{
	struct stat status;
	uint64_t lost;

	if (fstat(STDOUT_FILENO, &status) < 0 ||
	    (S_ISREG(status.st_mode) && fdatasync(STDOUT_FILENO) < 0)) {
		output->error = -errno;
		return 0;
	}
	lost = S_ISFIFO(status.st_mode) ? bytes_left_behind(output) : 0;
	return lost < output->written ? output->written - lost : 0;
}

void feed_output_wait(struct feed_output *output, int milliseconds)
{
	if (!feed_output_has_ended(output))
		watch(output, 0, milliseconds);
}
