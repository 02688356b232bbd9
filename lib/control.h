/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The control protocol: one JSON request and one JSON reply on a Unix stream socket, each a line.
 *
 *   request  {"v": 1, "command": NAME, ...}
 *   reply    {"v": 1, "exit": 0|1|2, "diagnostics": [...], "result": {...}}
 *
 * "exit" is the command line's exit code. A reply with "retry": true says that the request was not
 * looked at and may be sent again.
 *
 * The server is driven by its owner's poll loop, never
 * blocks, and is not thread-safe. A bad, slow or vanished client costs only its own connection.
 */
#ifndef IBTENANT_LIB_CONTROL_H
#define IBTENANT_LIB_CONTROL_H

#include <jansson.h>
#include <poll.h>
#include <stdint.h>
#include <sys/types.h>

#include "lib/diag.h"

#define CONTROL_VERSION 1
#define CONTROL_SOCKET_NAME "control.sock"
#define CONTROL_MAX_REQUEST (256 * 1024)
/* Far below any descriptor limit: OpenSM opens the fabric if it cannot open its partition file. */
#define CONTROL_MAX_CLIENTS 32
#define CONTROL_MAX_POLLFDS (CONTROL_MAX_CLIENTS + 1)

/* Who is calling, as the kernel tells it. */
struct control_peer {
	pid_t pid;
	uid_t uid;
	gid_t gid;
	uid_t login_uid; /* (uid_t)-1 if unset */
};

/* (uid_t)-1 if it is unset, or the process has gone. */
uid_t control_login_uid(pid_t pid);

struct control_server;

/* Called once per well-formed request, which is borrowed. Answer, now or later, by `ticket`. */
typedef void control_handler(void *context, uint64_t ticket, const struct control_peer *peer,
			     json_t *request);

/*
 * Listens in the state folder, whatever the length of its path. Root, the server's own user and
 * members of `group` ((gid_t)-1 for none) may connect. Returns 0 or -errno; -EADDRINUSE if another
 * server is alive there.
 */
int control_listen(const char *state_dir, gid_t group, control_handler *handler, void *context,
		   struct control_server **server);
void control_close(struct control_server *server);

/* Fills `fds` and returns their number. Call control_serve() after poll(), at least each second. */
size_t control_pollfds(struct control_server *server, struct pollfd fds[CONTROL_MAX_POLLFDS]);
void control_serve(struct control_server *server, const struct pollfd *fds, size_t count);

/* Takes `result`, which may be NULL. A ticket whose client has gone is ignored. */
void control_reply(struct control_server *server, uint64_t ticket, int exit_code,
		   const struct diags *diags, json_t *result);

/*
 * Sends `request` (borrowed; "v" is added) and waits up to `timeout` microseconds for the reply.
 * Returns 0 or -errno: -ENOENT and -ECONNREFUSED mean that no plugin is running.
 */
int control_call(const char *state_dir, json_t *request, int64_t timeout, json_t **reply);

#endif
