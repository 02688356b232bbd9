/* SPDX-License-Identifier: BSD-2-Clause */
/* The control socket's address, for its server and its client. */
#ifndef IBTENANT_LIB_CONTROL_ADDRESS_H
#define IBTENANT_LIB_CONTROL_ADDRESS_H

#include <sys/un.h>

struct control_address {
	struct sockaddr_un socket;
	int folder_fd; /* keeps a path that goes through /proc valid; -1 if there is no need */
};

/* Returns 0 or -errno. */
int control_address_open(struct control_address *address, const char *state_dir);
void control_address_close(struct control_address *address);
/* A connected, non-blocking socket, or -errno: -EAGAIN when the server's queue is full. */
int control_address_connect(const struct control_address *address);

#endif
