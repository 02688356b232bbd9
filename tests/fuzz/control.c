/* SPDX-License-Identifier: BSD-2-Clause */
/* Fuzzes the control protocol through its socket, and the leases that requests ask for. */
#include "lib/control/control.h"

#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "lib/base/text.h"
#include "policy/lease.h"
#include "policy/plan.h"
#include "tests/fuzz/target.h"

#define MAX_ROUNDS 1000

static bool is_never_held(uint16_t pkey, void *context)
{
	(void)pkey;
	(void)context;
	return false;
}

/* A request's text becomes policy text, where it must never amount to more than one lease. */
static json_t *add_lease(const json_t *request, struct diags *diags)
{
	struct lease_request wanted = {
		.name = json_member_text(request, "name", "job"),
		.hosts = json_member_text(request, "hosts", "h1"),
		.uses = json_member_text(request, "uses", NULL),
		.lease = { json_member_text(request, "job", NULL),
			   json_member_text(request, "user", NULL), 0, true, 0 },
	};
	const struct policy *site = site_policy();
	struct bundle *bundle = lease_add(site, &wanted, 0, is_never_held, NULL, diags);
	struct policy *policy = bundle ? policy_compile(bundle, diags) : NULL;
	json_t *lease = NULL;

	REQUIRE(policy || diags->errors);
	if (policy) {
		const struct partition *tenant = policy_find_partition(policy, wanted.name);

		REQUIRE(tenant && tenant->lease && tenant->pkey == site->lease_pool.first_pkey);
		REQUIRE(policy->partition_count == site->partition_count + 1);
		REQUIRE(policy->host_count == site->host_count);
		lease = lease_to_json(tenant);
		REQUIRE(lease);
	}
	policy_unref(policy);
	bundle_unref(bundle);
	return lease;
}

/* Other requests are read as the command line reads a reply. */
static void handle(void *context, uint64_t ticket, const struct control_peer *peer, json_t *request)
{
	struct control_server **server = context;
	struct diags diags = { 0 };
	struct buf text = { 0 };
	json_t *result = NULL;

	REQUIRE(peer->pid == getpid());
	if (strcmp(json_member_text(request, "command", NULL), "lease_add") == 0) {
		result = add_lease(request, &diags);
	} else {
		diags_from_json(&diags, json_object_get(request, "diagnostics"));
		plan_format(json_object_get(request, "result"), &text);
	}
	control_reply(*server, ticket, diags.errors > 0, NULL, &diags, result);
	diags_free(&diags);
	buf_free(&text);
}

static void serve(struct control_server *server)
{
	struct pollfd fds[CONTROL_MAX_POLLFDS];
	size_t count = control_pollfds(server, fds);

	REQUIRE(poll(fds, count, 0) >= 0);
	control_serve(server, fds, count);
}

/* In two pieces, as a slow client would. */
static void send_request(struct control_server *server, int fd, struct input input)
{
	size_t half = input.size / 2;

	send(fd, input.data, half, MSG_NOSIGNAL);
	serve(server);
	send(fd, input.data + half, input.size - half, MSG_NOSIGNAL);
	shutdown(fd, SHUT_WR);
}

static void receive_reply(struct control_server *server, int fd, struct buf *reply)
{
	for (int round = 0; !reply->length || reply->data[reply->length - 1] != '\n'; round++) {
		char bytes[4096];
		ssize_t got;

		REQUIRE(round < MAX_ROUNDS);
		serve(server);
		got = recv(fd, bytes, sizeof(bytes), 0);
		if (got > 0)
			buf_add(reply, bytes, (size_t)got);
	}
}

/* Whatever is sent, the answer is one well-formed reply. */
void fuzz_control(struct input input)
{
	struct sockaddr_un address = { AF_UNIX, CONTROL_SOCKET_NAME };
	struct control_server *server;
	struct buf text = { 0 };
	json_t *reply;
	int fd;

	if (!input.size)
		return;
	REQUIRE(control_listen(".", NULL, handle, &server, &server) == 0);
	fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);
	REQUIRE(connect(fd, (struct sockaddr *)&address, sizeof(address)) == 0);
	send_request(server, fd, input);
	receive_reply(server, fd, &text);
	reply = json_loadb(text.data, text.length, 0, NULL);
	REQUIRE(json_member_integer(reply, "exit", -1) >= 0);
	json_decref(reply);
	buf_free(&text);
	close(fd);
	control_close(server);
}
