/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The control protocol: one JSON request and one JSON reply on a Unix stream socket, each a line.
 *
 *   request  {"v": 1, "command": NAME, "sudo": {"sudo_user", "sudo_uid"}, ...}
 *   reply    {"v": 1, "exit": 0|1|2, "error": CODE, "diagnostics": [...], "result": {...}}
 *
 * "exit" is the command line's exit code. "error" is the handler's name for a failure. A reply with
 * "retry": true says that the request was not looked at and may be sent again.
 *
 * The server is driven by its owner's poll loop and is not thread-safe. Only control_listen() and
 * control_close() touch the disk, and nothing else blocks. A bad, slow or vanished client costs
 * only its own connection.
 */
#ifndef IBTENANT_LIB_CONTROL_CONTROL_H
#define IBTENANT_LIB_CONTROL_CONTROL_H

#include <jansson.h>
#include <limits.h>
#include <poll.h>
#include <stdint.h>
#include <sys/types.h>

#include "lib/base/diag.h"
#include "lib/base/sudo.h"

#define CONTROL_VERSION 1
#define CONTROL_SOCKET_NAME "control.sock"
#define CONTROL_MAX_REQUEST (256 * 1024)
/* Far below any descriptor limit: OpenSM opens the fabric if it cannot open its partition file. */
#define CONTROL_MAX_CLIENTS 32
#define CONTROL_MAX_POLLFDS (CONTROL_MAX_CLIENTS + 1)

#define CONTROL_HOW_TO_GET_ACCESS                                                             \
	"run as root, or as a member of a group that osmtenant.group, osmtenant.read_group, " \
	"osmtenant.lease_group or osmtenant.admin_group names"
#define CONTROL_MAX_GROUPS 4
/* The permissions of root and of the server's own user. What each bit means is the handler's
 * affair. */
#define CONTROL_ALL_PERMISSIONS (~0U)

/* The groups that may use the socket. A caller has the permissions of every group that it is in. */
struct control_access {
	struct control_group {
		gid_t id;
		unsigned int permissions; /* 0 in an unused entry */
	} groups[CONTROL_MAX_GROUPS];
};

bool control_access_is_shared(const struct control_access *access);

/* Who is calling. All but `sudo` is as the kernel tells it. */
struct control_peer {
	pid_t pid;
	uid_t uid;
	gid_t gid;
	uid_t login_uid; /* (uid_t)-1 if unset */
	unsigned int permissions;
	struct sudo_caller sudo;     /* empty unless the caller is root or our own user */
	char via[HOST_NAME_MAX + 1]; /* the manager's host that passed the request on, or "" */
};

/* (uid_t)-1 if the process has none, or is gone. */
uid_t control_login_uid(pid_t pid);
/* This process, as the actor of what it writes to the audit log itself. */
struct control_peer control_self(void);

struct control_server;

/*
 * Called once per well-formed request, which is borrowed. Answer, now or later, by `ticket`.
 * A caller with no permissions is turned away unheard, which the handler is told with a NULL
 * request.
 */
typedef void control_handler(void *context, uint64_t ticket, const struct control_peer *peer,
			     json_t *request);

/*
 * Listens in the state folder, whatever the length of its path. `access` may be NULL. Returns 0 or
 * -errno; -EADDRINUSE if another server is alive there.
 */
int control_listen(const char *state_dir, const struct control_access *access,
		   control_handler *handler, void *context, struct control_server **server);
void control_close(struct control_server *server);
/* For a server whose socket was removed: it keeps its clients, and takes `fresh` for its socket. */
void control_listen_anew(struct control_server *server, struct control_server *fresh);

/* Fills `fds` and returns their number. Call control_serve() after poll(), at least each second. */
size_t control_pollfds(struct control_server *server, struct pollfd fds[CONTROL_MAX_POLLFDS]);
void control_serve(struct control_server *server, const struct pollfd *fds, size_t count);

/* Whether the client still waits for its answer. It asks the kernel, so it is never out of date. */
bool control_is_waiting(struct control_server *server, uint64_t ticket);
/* Takes `result`. It and `error` may be NULL. A ticket whose client has gone is ignored. */
void control_reply(struct control_server *server, uint64_t ticket, int exit_code, const char *error,
		   const struct diags *diags, json_t *result);

/*
 * Sends `request` (borrowed; "v" is added) and waits up to `timeout` microseconds for the reply.
 * Returns 0 or -errno: -ENOENT and -ECONNREFUSED mean that no plugin is running.
 */
int control_call(const char *state_dir, json_t *request, int64_t timeout, json_t **reply);

#endif
