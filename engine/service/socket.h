/* SPDX-License-Identifier: BSD-2-Clause */
/* Keeps the control socket in the state folder, or raises an alarm. */
#ifndef IBTENANT_ENGINE_SERVICE_SOCKET_H
#define IBTENANT_ENGINE_SERVICE_SOCKET_H

#include "engine/core/core.h"

struct socket_keeper;

/* Sets engine->store_taken. Returns 0 or -errno. Close the keeper either way. */
int socket_open(struct engine *engine, control_handler *handler, void *context,
		struct socket_keeper **made);
/* Accepts NULL. */
void socket_close(struct socket_keeper *keeper);

/* Makes the socket anew within about a second if it is missing. Never waits for the disk. */
void socket_tick(struct socket_keeper *keeper, int64_t now);
/* NULL until there has been a socket. Only the worker thread changes it, so that needs no lock. */
struct control_server *socket_server(const struct socket_keeper *keeper);

#endif
