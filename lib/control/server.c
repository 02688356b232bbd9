/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The control protocol's server.
 *
 * A connection is accepted only into a free slot, so the process's descriptors stay few and low.
 * That matters in the lab too: ibsim's preloaded library takes 1024 to 2047 for its own.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "lib/control/listener.h"

#define RECEIVE_SIZE ((size_t)4096)
#define REQUEST_TIME (10 * SECOND) /* for the whole request */
#define STALL_TIME (30 * SECOND)   /* for a reply that is not being read */
#define STALL_TIME_WHEN_FULL (500 * MILLISECOND)
#define EXIT_CANNOT_RUN 2

enum client_state {
	CLIENT_FREE,
	CLIENT_READING,
	CLIENT_WAITING, /* for control_reply() */
	CLIENT_WRITING,
};

struct client {
	enum client_state state;
	int fd;
	uint64_t ticket;
	struct control_peer peer;
	int64_t since;   /* it connected, or last took part of its reply */
	struct buf line; /* the request, then the reply */
	size_t sent;
};

struct control_server {
	struct listener listener;
	control_handler *handler;
	void *context;
	uint64_t last_ticket;
	int64_t next_check;
	bool accept_failed; /* the listener is then left alone until next_check, or we would spin */
	struct client clients[CONTROL_MAX_CLIENTS];
};

int control_listen(const char *state_dir, const struct control_access *access,
		   control_handler *handler, void *context, struct control_server **server)
{
	struct control_server *made = calloc(1, sizeof(*made));
	int error = made ? listener_open(&made->listener, state_dir, access) : -ENOMEM;

	*server = NULL;
	if (error) {
		free(made);
		return error;
	}
	made->handler = handler;
	made->context = context;
	*server = made;
	return 0;
}

static void drop(struct client *client)
{
	if (client->state == CLIENT_FREE)
		return;
	close(client->fd);
	buf_free(&client->line);
	*client = (struct client){ .state = CLIENT_FREE };
}

void control_close(struct control_server *server)
{
	if (!server)
		return;
	listener_close(&server->listener);
	for (size_t i = 0; i < CONTROL_MAX_CLIENTS; i++)
		drop(&server->clients[i]);
	free(server);
}

void control_listen_anew(struct control_server *server, struct control_server *fresh)
{
	listener_forget(&server->listener);
	server->listener = fresh->listener;
	free(fresh);
}

static void send_more(struct client *client)
{
	while (client->sent < client->line.length) {
		ssize_t sent = send(client->fd, client->line.data + client->sent,
				    client->line.length - client->sent, MSG_NOSIGNAL);

		if (sent < 0 && errno == EAGAIN)
			return;
		if (sent <= 0)
			break;
		client->sent += (size_t)sent;
		client->since = clock_monotonic();
	}
	drop(client);
}

/* Takes `reply`. With no memory for it, the client sees its connection close. */
static void start_reply(struct client *client, json_t *reply)
{
	buf_reset(&client->line);
	buf_add_json(&client->line, reply, JSON_COMPACT);
	buf_putc(&client->line, '\n');
	json_decref(reply);
	client->state = CLIENT_WRITING;
	client->since = clock_monotonic();
	if (client->line.failed)
		drop(client);
	else
		send_more(client);
}

/* Takes `result`. */
static json_t *build_reply(int exit_code, const char *error, const struct diags *diags,
			   json_t *result)
{
	return json_pack("{si si ss* so so*}", "v", CONTROL_VERSION, "exit", exit_code, "error",
			 error, "diagnostics", diags ? diags_to_json(diags) : json_array(),
			 "result", result);
}

static struct client *waiting_client(struct control_server *server, uint64_t ticket)
{
	for (size_t i = 0; server && i < CONTROL_MAX_CLIENTS; i++)
		if (server->clients[i].state == CLIENT_WAITING &&
		    server->clients[i].ticket == ticket)
			return &server->clients[i];
	return NULL;
}

/* A client that has only shut down its sending side has not hung up. */
bool control_is_waiting(struct control_server *server, uint64_t ticket)
{
	struct client *client = waiting_client(server, ticket);
	struct pollfd hang_up = { .fd = client ? client->fd : -1 };

	if (client && poll(&hang_up, 1, 0) == 1)
		drop(client);
	return client && client->state == CLIENT_WAITING;
}

void control_reply(struct control_server *server, uint64_t ticket, int exit_code, const char *error,
		   const struct diags *diags, json_t *result)
{
	struct client *client = waiting_client(server, ticket);

	if (client)
		start_reply(client, build_reply(exit_code, error, diags, result));
	else
		json_decref(result);
}

static json_t *build_refusal(const char *message)
{
	struct diags diags = { 0 };
	json_t *reply;

	diag_error(&diags, NOWHERE, "%s", message);
	reply = build_reply(EXIT_CANNOT_RUN, NULL, &diags, NULL);
	diags_free(&diags);
	return reply;
}

/* A refusal is short enough for an empty socket, so the connection never lingers. */
static void refuse(struct client *client, json_t *refusal)
{
	start_reply(client, refusal);
	drop(client);
}

static const char *request_problem(const json_t *request)
{
	if (!json_is_object(request))
		return "the request is not a JSON object on one line";
	if (json_member_integer(request, "v", 0) != CONTROL_VERSION)
		return "the request is for another version of the protocol: "
		       "restart OpenSM after upgrading ibtenant";
	if (!json_member_text(request, "command", NULL))
		return "the request names no command";
	return NULL;
}

static void dispatch(struct control_server *server, struct client *client, size_t length)
{
	json_t *request;
	bool no_memory = json_parse(client->line.data, length, &request) == -ENOMEM;
	const char *problem = no_memory ? "OpenSM is out of memory" : request_problem(request);
	struct control_peer peer = client->peer; /* the handler may answer, which frees the slot */

	if (problem) {
		refuse(client, build_refusal(problem));
	} else {
		buf_free(&client->line);
		client->state = CLIENT_WAITING;
		peer.sudo = sudo_from_json(json_object_get(request, "sudo"), peer.uid);
		server->handler(server->context, client->ticket, &peer, request);
	}
	json_decref(request);
}

static void receive_more(struct control_server *server, struct client *client)
{
	while (client->state == CLIENT_READING) {
		size_t before = client->line.length;
		char *space = buf_extend(&client->line, RECEIVE_SIZE);
		ssize_t got = space ? recv(client->fd, space, RECEIVE_SIZE, 0) : -1;
		const char *end = got > 0 ? memchr(space, '\n', (size_t)got) : NULL;

		buf_truncate(&client->line, before + (got > 0 ? (size_t)got : 0));
		if (space && got < 0 && errno == EAGAIN)
			return;
		if (got < 0 || client->line.length == 0)
			drop(client);
		else if (client->line.length > (size_t)CONTROL_MAX_REQUEST)
			refuse(client, build_refusal("the request is too large"));
		else if (end)
			dispatch(server, client, (size_t)(end - client->line.data));
		else if (got == 0)
			dispatch(server, client, before);
	}
}

/* A free slot, else the longest idler's. Whoever waits for an answer keeps theirs. */
static struct client *slot_to_take(struct control_server *server)
{
	int64_t stalled_before = clock_monotonic() - STALL_TIME_WHEN_FULL;
	struct client *oldest = NULL;

	for (size_t i = 0; i < CONTROL_MAX_CLIENTS; i++) {
		struct client *client = &server->clients[i];
		bool idle = client->state == CLIENT_READING ||
			    (client->state == CLIENT_WRITING && client->since < stalled_before);

		if (client->state == CLIENT_FREE)
			return client;
		if (idle && (!oldest || client->since < oldest->since))
			oldest = client;
	}
	return oldest;
}

/* An honest client that was merely late is told that it may send its request again. */
static void evict(struct client *client)
{
	if (client->state == CLIENT_READING)
		refuse(client, json_with(build_refusal("too many connections: try again"), "retry",
					 json_true()));
	else
		drop(client);
}

static void turn_away(struct control_server *server, struct client *client)
{
	server->handler(server->context, client->ticket, &client->peer, NULL);
	refuse(client, build_refusal("permission denied: " CONTROL_HOW_TO_GET_ACCESS));
}

static bool accept_one(struct control_server *server)
{
	struct pollfd pending = { .fd = server->listener.fd, .events = POLLIN };
	struct client *client = slot_to_take(server);
	int fd;

	if (!client || poll(&pending, 1, 0) != 1)
		return false;
	evict(client);
	fd = accept4(server->listener.fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
	if (fd < 0) {
		server->accept_failed = errno != EAGAIN && errno != ECONNABORTED;
		return false;
	}
	*client = (struct client){
		.state = CLIENT_READING,
		.fd = fd,
		.ticket = ++server->last_ticket,
		.since = clock_monotonic(),
	};
	if (listener_admits(&server->listener, fd, &client->peer))
		receive_more(server, client);
	else
		turn_away(server, client);
	return true;
}

size_t control_pollfds(struct control_server *server, struct pollfd fds[CONTROL_MAX_POLLFDS])
{
	static const short events[] = { [CLIENT_READING] = POLLIN, [CLIENT_WRITING] = POLLOUT };
	size_t count = 0;

	for (size_t i = 0; i < CONTROL_MAX_CLIENTS; i++) {
		const struct client *client = &server->clients[i];

		if (client->state != CLIENT_FREE)
			fds[count++] = (struct pollfd){ client->fd, events[client->state], 0 };
	}
	if (!server->accept_failed && slot_to_take(server))
		fds[count++] = (struct pollfd){ server->listener.fd, POLLIN, 0 };
	return count;
}

static short events_of(int fd, const struct pollfd *fds, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (fds[i].fd == fd)
			return fds[i].revents;
	return 0;
}

/* An overdue client gets one more try, since it may be our owner who was busy. */
static void serve_client(struct control_server *server, struct client *client, short events)
{
	int64_t limit = client->state == CLIENT_READING ? REQUEST_TIME : STALL_TIME;
	int64_t since = client->since;
	bool overdue = clock_monotonic() - since > limit;

	if (client->state == CLIENT_READING && (events || overdue)) {
		receive_more(server, client);
		if (overdue && client->state == CLIENT_READING)
			refuse(client, build_refusal("the request took too long to arrive"));
	} else if (client->state == CLIENT_WRITING && (events || overdue)) {
		send_more(client);
		if (overdue && client->since == since)
			drop(client);
	} else if (client->state == CLIENT_WAITING && (events & (POLLHUP | POLLERR))) {
		drop(client);
	}
}

void control_serve(struct control_server *server, const struct pollfd *fds, size_t count)
{
	for (size_t i = 0; i < CONTROL_MAX_CLIENTS; i++) {
		struct client *client = &server->clients[i];

		if (client->state != CLIENT_FREE)
			serve_client(server, client, events_of(client->fd, fds, count));
	}
	/* Half a table a round, so that a newcomer is polled before its turn to be evicted. */
	if (events_of(server->listener.fd, fds, count))
		for (size_t i = 0; i < CONTROL_MAX_CLIENTS / 2; i++)
			if (!accept_one(server))
				break;
	if (clock_monotonic() >= server->next_check) {
		server->next_check = clock_monotonic() + SECOND;
		server->accept_failed = false;
	}
}
