/* SPDX-License-Identifier: BSD-2-Clause */
/* The control socket's listening end, and who may use it. */
#ifndef IBTENANT_LIB_CONTROL_LISTENER_H
#define IBTENANT_LIB_CONTROL_LISTENER_H

#include "lib/control/control.h"

struct listener {
	char *state_dir;
	struct control_access access;
	int fd;
	/* Of the socket file, so that a successor's is left alone. */
	dev_t device;
	ino_t inode;
};

/* Results are as for control_listen(). */
int listener_open(struct listener *listener, const char *state_dir,
		  const struct control_access *access);
void listener_close(struct listener *listener);
/* The same, but leaves the socket file alone. */
void listener_forget(struct listener *listener);
/* Finds out who is at the other end of `fd`. Returns whether they have any right. */
bool listener_admits(const struct listener *listener, int fd, struct control_peer *peer);

#endif
