/* SPDX-License-Identifier: BSD-2-Clause */
/* The control protocol, with clients that behave and clients that do not. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <errno.h>
#include <grp.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "lib/control/address.h"
#include "lib/control/control.h"
#include "tests/unit/scratch.h"

#define NO_GROUP ((gid_t)-1)
#define ECHO "{\"v\":1,\"command\":\"echo\"}\n"
#define HOLD "{\"v\":1,\"command\":\"hold\"}\n"
#define LARGE "{\"v\":1,\"command\":\"large\"}\n"
#define LARGE_SIZE 2000000

struct owner {
	struct control_server *server;
	struct control_peer peer;
	uint64_t held;
	int requests;
	int turned_away;
};

static void handle(void *context, uint64_t ticket, const struct control_peer *peer, json_t *request)
{
	const char *command = json_member_text(request, "command", "");
	struct owner *owner = context;

	if (!request) {
		owner->turned_away++;
		return;
	}
	owner->requests++;
	if (strcmp(command, "hold") == 0)
		owner->held = ticket;
	else if (strcmp(command, "large") == 0)
		control_reply(owner->server, ticket, 0, NULL, NULL,
			      json_sprintf("%*s", LARGE_SIZE, ""));
	else
		control_reply(owner->server, ticket, 1, NULL, NULL, json_incref(request));
	owner->peer = *peer;
}

static void start(struct owner *owner, const char *folder, gid_t group)
{
	struct control_access access = { { { group, 1 }, { group + 1, 2 } } };

	*owner = (struct owner){ 0 };
	assert_int_equal(control_listen(folder, group == NO_GROUP ? NULL : &access, handle, owner,
					&owner->server),
			 0);
}

static size_t serve(struct owner *owner)
{
	struct pollfd fds[CONTROL_MAX_POLLFDS];
	size_t count = control_pollfds(owner->server, fds);

	poll(fds, count, 1);
	control_serve(owner->server, fds, count);
	return count;
}

static int connect_and_send(const char *text)
{
	struct control_address address;
	int fd = control_address_open(&address, ".") == 0 ? control_address_connect(&address) : -1;

	if (fd >= 0)
		send(fd, text, strlen(text), MSG_NOSIGNAL);
	return fd;
}

static void assert_reply(struct owner *owner, int fd, const char *expected)
{
	struct pollfd answer = { .fd = fd, .events = POLLIN };
	char reply[512] = "";

	for (int i = 0; i < 10000 && poll(&answer, 1, 0) == 0; i++)
		serve(owner);
	assert_true(recv(fd, reply, sizeof(reply) - 1, 0) > 0);
	if (!strstr(reply, expected))
		fail_msg("no '%s' in %s", expected, reply);
	close(fd);
}

struct call {
	const char *folder;
	const char *command;
	int64_t timeout;
	json_t *reply;
	int error;
	atomic_bool done;
};

static void *make_call(void *context)
{
	struct call *call = context;
	json_t *request = json_pack("{s:s}", "command", call->command);

	call->error = control_call(call->folder, request, call->timeout, &call->reply);
	json_decref(request);
	call->done = true;
	return NULL;
}

static void call_and_serve(struct owner *owner, struct call *call)
{
	pthread_t thread;

	assert_int_equal(pthread_create(&thread, NULL, make_call, call), 0);
	while (!call->done)
		serve(owner);
	pthread_join(thread, NULL);
}

static void test_a_large_reply_through_a_long_path(void **state)
{
	char folder[200] = { 0 };
	struct call call = { .folder = folder, .command = "large", .timeout = 60 * SECOND };
	struct owner owner;

	(void)state;
	memset(folder, 'f', sizeof(folder) - 1);
	assert_int_equal(folder_make(folder, 0700), 0);
	start(&owner, folder, NO_GROUP);
	call_and_serve(&owner, &call);
	assert_int_equal(call.error, 0);
	assert_int_equal(json_string_length(json_object_get(call.reply, "result")), LARGE_SIZE);
	assert_int_equal(owner.peer.pid, getpid());
	assert_int_equal(owner.peer.uid, geteuid());
	json_decref(call.reply);
	control_close(owner.server);
	make_call(&call);
	assert_int_equal(call.error, -ENOENT);
}

static void test_a_call_times_out(void **state)
{
	struct call call = { .folder = ".", .command = "hold", .timeout = 20 * MILLISECOND };
	struct owner owner;

	(void)state;
	start(&owner, ".", NO_GROUP);
	call_and_serve(&owner, &call);
	assert_int_equal(call.error, -ETIMEDOUT);
	control_close(owner.server);
}

static void test_junk_is_answered_and_never_handled(void **state)
{
	static const char *const cases[][2] = {
		{ "GET / HTTP/1.0\n", "not a JSON object" },
		{ "\xff\xfe\n", "not a JSON object" },
		{ "{\"v\":1,\"command\":\"a\",\"command\":\"b\"}\n", "not a JSON object" },
		{ "{\"v\":2,\"command\":\"echo\"}\n", "another version" },
		{ "{\"v\":1,\"command\":7}\n", "names no command" },
	};
	char filler[4096];
	struct owner owner;
	int fd;

	(void)state;
	start(&owner, ".", NO_GROUP);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_reply(&owner, connect_and_send(cases[i][0]), cases[i][1]);
	memset(filler, '[', sizeof(filler));
	fd = connect_and_send("");
	while (send(fd, filler, sizeof(filler), MSG_NOSIGNAL) > 0 || errno == EAGAIN)
		serve(&owner);
	assert_reply(&owner, fd, "too large");
	assert_int_equal(owner.requests, 0);
	control_close(owner.server);
}

static void test_idle_clients_lock_nobody_out(void **state)
{
	int idle[3 * CONTROL_MAX_CLIENTS];
	struct owner owner;
	int waiting;

	(void)state;
	start(&owner, ".", NO_GROUP);
	waiting = connect_and_send(HOLD);
	for (size_t i = 0; i < ARRAY_SIZE(idle); i++)
		idle[i] = connect_and_send(i % 2 ? "{\"v\":" : "");
	assert_reply(&owner, connect_and_send(ECHO), "\"exit\":1");
	control_reply(owner.server, owner.held, 0, NULL, NULL, json_string("at last"));
	assert_reply(&owner, waiting, "at last");
	assert_reply(&owner, idle[0], "\"retry\":true");
	for (size_t i = 1; i < ARRAY_SIZE(idle); i++)
		close(idle[i]);
	control_close(owner.server);
}

static void test_clients_that_never_read_lock_nobody_out(void **state)
{
	int deaf[CONTROL_MAX_CLIENTS];
	struct owner owner;

	(void)state;
	start(&owner, ".", NO_GROUP);
	for (size_t i = 0; i < ARRAY_SIZE(deaf); i++)
		deaf[i] = connect_and_send(LARGE);
	assert_reply(&owner, connect_and_send(ECHO), "\"exit\":1");
	for (size_t i = 0; i < ARRAY_SIZE(deaf); i++)
		close(deaf[i]);
	control_close(owner.server);
}

static void test_a_vanished_client_frees_its_slot_and_its_ticket(void **state)
{
	struct owner owner;
	int fd;

	(void)state;
	start(&owner, ".", NO_GROUP);
	close(connect_and_send(LARGE));
	close(connect_and_send(HOLD));
	while (owner.requests < 2 || serve(&owner) > 1)
		serve(&owner);
	fd = connect_and_send("{\"v\":1,");
	serve(&owner);
	control_reply(owner.server, owner.held, 0, NULL, NULL, json_string("not for you"));
	assert_int_equal(file_write_all(fd, "\"command\":\"echo\"}", 17), 0);
	shutdown(fd, SHUT_WR);
	assert_reply(&owner, fd, "\"command\":\"echo\"");
	control_close(owner.server);
}

static void test_a_client_waits_until_it_closes_both_ways(void **state)
{
	struct owner owner;
	int fd;

	(void)state;
	start(&owner, ".", NO_GROUP);
	fd = connect_and_send(HOLD);
	while (!owner.requests)
		serve(&owner);
	shutdown(fd, SHUT_WR);
	assert_true(control_is_waiting(owner.server, owner.held));
	close(fd);
	assert_false(control_is_waiting(owner.server, owner.held));
	control_close(owner.server);
}

static void test_one_server_at_a_time_and_a_dead_one_is_replaced(void **state)
{
	struct control_server *second;
	struct control_address address;
	int dead = socket(AF_UNIX, SOCK_STREAM, 0);
	struct stat status;
	struct owner owner;

	(void)state;
	assert_int_equal(control_address_open(&address, "."), 0);
	assert_int_equal(bind(dead, (struct sockaddr *)&address.socket, sizeof(address.socket)), 0);
	close(dead);
	start(&owner, ".", NO_GROUP);
	assert_int_equal(control_listen(".", NULL, handle, NULL, &second), -EADDRINUSE);
	assert_int_equal(unlink(CONTROL_SOCKET_NAME), 0);
	assert_int_equal(control_listen(".", NULL, handle, &owner, &second), 0);
	control_listen_anew(owner.server, second);
	assert_int_equal(stat(CONTROL_SOCKET_NAME, &status), 0);
	assert_int_equal(status.st_mode & 0777, 0600);
	assert_reply(&owner, connect_and_send(ECHO), "\"exit\":1");
	control_close(owner.server);
}

/* The exit code that a child gets as an ordinary user who is also in `group`. */
static int exit_code_as_member_of(struct owner *owner, gid_t group)
{
	struct call call = { .folder = ".", .command = "echo", .timeout = 60 * SECOND };
	pid_t child = fork();
	int status;

	if (child == 0) {
		if (setgroups(1, &group) != 0 || setgid(60001) != 0 || setuid(60001) != 0)
			_exit(9);
		make_call(&call);
		_exit((int)json_member_integer(call.reply, "exit", 8));
	}
	while (waitpid(child, &status, WNOHANG) == 0)
		serve(owner);
	return WEXITSTATUS(status);
}

static void test_the_peer_is_checked_whatever_the_mode(void **state)
{
	struct stat status;
	struct owner owner;

	(void)state;
	if (geteuid() != 0)
		skip();
	assert_int_equal(chmod(".", 0755), 0);
	start(&owner, ".", 60002);
	assert_int_equal(stat(CONTROL_SOCKET_NAME, &status), 0);
	assert_int_equal(status.st_mode & 0777, 0666);
	assert_int_equal(exit_code_as_member_of(&owner, 60002), 1);
	assert_int_equal(owner.peer.uid, 60001);
	assert_int_equal(owner.peer.permissions, 1);
	assert_int_equal(exit_code_as_member_of(&owner, 60003), 1);
	assert_int_equal(owner.peer.permissions, 2);
	assert_int_equal(exit_code_as_member_of(&owner, 60004), 2);
	assert_int_equal(owner.requests, 2);
	assert_int_equal(owner.turned_away, 1);
	control_close(owner.server);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(test_a_large_reply_through_a_long_path),
		scratch_test(test_a_call_times_out),
		scratch_test(test_junk_is_answered_and_never_handled),
		scratch_test(test_idle_clients_lock_nobody_out),
		scratch_test(test_clients_that_never_read_lock_nobody_out),
		scratch_test(test_a_vanished_client_frees_its_slot_and_its_ticket),
		scratch_test(test_a_client_waits_until_it_closes_both_ways),
		scratch_test(test_one_server_at_a_time_and_a_dead_one_is_replaced),
		scratch_test(test_the_peer_is_checked_whatever_the_mode),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
