/* SPDX-License-Identifier: BSD-2-Clause */
/* The control protocol's client. */
#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "lib/control/address.h"
#include "lib/control/control.h"

#define MAX_REPLY ((size_t)256 * 1024 * 1024)
#define RECEIVE_SIZE ((size_t)16 * 1024)
#define RETRY_PAUSE_MS 10
#define LONGEST_POLL_MS 60000

static int wait_for(int fd, short events, int64_t deadline)
{
	struct pollfd waiting = { .fd = fd, .events = events };
	int64_t left = (deadline - clock_monotonic() + MILLISECOND - 1) / MILLISECOND;

	if (left <= 0)
		return -ETIMEDOUT;
	if (poll(&waiting, 1, left < LONGEST_POLL_MS ? (int)left : LONGEST_POLL_MS) < 0 &&
	    errno != EINTR)
		return -errno;
	return 0;
}

static int send_line(int fd, const struct buf *line, int64_t deadline)
{
	size_t done = 0;
	int error = 0;

	while (!error && done < line->length) {
		ssize_t sent = send(fd, line->data + done, line->length - done, MSG_NOSIGNAL);

		if (sent >= 0)
			done += (size_t)sent;
		else
			error = errno == EAGAIN ? wait_for(fd, POLLOUT, deadline) : -errno;
	}
	return error;
}

static int receive_line(int fd, struct buf *line, int64_t deadline)
{
	for (;;) {
		size_t before = line->length;
		char *space = buf_extend(line, RECEIVE_SIZE);
		ssize_t got;
		int error = 0;

		if (!space)
			return -ENOMEM;
		got = recv(fd, space, RECEIVE_SIZE, 0);
		if (got < 0)
			error = errno == EAGAIN ? wait_for(fd, POLLIN, deadline) : -errno;
		if (got == 0)
			error = -ECONNRESET;
		buf_truncate(line, before + (got > 0 ? (size_t)got : 0));
		if (error || (got > 0 && memchr(space, '\n', (size_t)got)))
			return error;
		if (line->length > MAX_REPLY)
			return -EMSGSIZE;
	}
}

static int parse_reply(const struct buf *line, json_t **reply)
{
	json_t *parsed = json_loadb(line->data, line->length, 0, NULL);
	int64_t exit_code = json_member_integer(parsed, "exit", -1);
	int error = 0;

	if (json_member_integer(parsed, "v", 0) != CONTROL_VERSION || exit_code < 0 ||
	    exit_code > 2)
		error = -EPROTO;
	else if (json_member_true(parsed, "retry"))
		error = -EAGAIN;
	if (error)
		json_decref(parsed);
	else
		*reply = parsed;
	return error;
}

/* -EAGAIN means that the server has not seen the request, so it is safe to send it again. */
static int exchange(const struct control_address *address, const struct buf *request,
		    int64_t deadline, json_t **reply)
{
	int fd = control_address_connect(address);
	struct buf line = { 0 };
	int error;

	if (fd < 0)
		return fd;
	error = send_line(fd, request, deadline);
	/* A server that turns us away says why before it closes. */
	if (!error || error == -EPIPE || error == -ECONNRESET)
		error = receive_line(fd, &line, deadline);
	if (!error)
		error = parse_reply(&line, reply);
	buf_free(&line);
	close(fd);
	return error;
}

static int encode_request(json_t *request, struct buf *line)
{
	json_t *versioned = json_with(json_copy(request), "v", json_integer(CONTROL_VERSION));

	buf_add_json(line, versioned, JSON_COMPACT);
	buf_putc(line, '\n');
	json_decref(versioned);
	if (line->failed)
		return -ENOMEM;
	return line->length > CONTROL_MAX_REQUEST ? -EMSGSIZE : 0;
}

static int exchange_patiently(const struct control_address *address, const struct buf *request,
			      int64_t deadline, json_t **reply)
{
	int error;

	while ((error = exchange(address, request, deadline, reply)) == -EAGAIN) {
		if (clock_monotonic() >= deadline)
			return -ETIMEDOUT;
		poll(NULL, 0, RETRY_PAUSE_MS);
	}
	return error;
}

int control_call(const char *state_dir, json_t *request, int64_t timeout, json_t **reply)
{
	struct control_address address;
	struct buf line = { 0 };
	int error = control_address_open(&address, state_dir);

	*reply = NULL;
	if (!error)
		error = encode_request(request, &line);
	if (!error)
		error = exchange_patiently(&address, &line, clock_monotonic() + timeout, reply);
	buf_free(&line);
	control_address_close(&address);
	return error;
}
