/* SPDX-License-Identifier: BSD-2-Clause */
/* Keeps the control socket in the state folder, or raises an alarm. Needs the plugin's lock. */
#ifndef IBTENANT_ENGINE_SERVICE_SOCKET_H
#define IBTENANT_ENGINE_SERVICE_SOCKET_H

#include "plugin/core/plugin.h"

struct socket_keeper;

/*
 * Sets plugin->state_taken. The handler's context is the plugin. Returns 0, or -errno if the plugin
 * cannot start. Close the keeper either way.
 */
int socket_open(struct plugin *plugin, control_handler *handler, struct socket_keeper **made);
/* Accepts NULL. */
void socket_close(struct socket_keeper *keeper);

/* Makes the socket anew within about a second if it is missing. Never waits for the disk. */
void socket_tick(struct socket_keeper *keeper, int64_t now);
/* NULL until there has been a socket. Only the worker thread changes it, so that needs no lock. */
struct control_server *socket_server(const struct socket_keeper *keeper);

#endif
