/* SPDX-License-Identifier: BSD-2-Clause */
/* The control socket's address, which holds only 107 bytes of path. */
#include "lib/control/address.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "lib/control/control.h"

int control_address_open(struct control_address *address, const char *state_dir)
{
	char *path = address->socket.sun_path;
	size_t size = sizeof(address->socket.sun_path);

	*address = (struct control_address){ .socket.sun_family = AF_UNIX, .folder_fd = -1 };
	if (!*state_dir)
		return -ENOENT;
	if ((size_t)snprintf(path, size, "%s/" CONTROL_SOCKET_NAME, state_dir) < size)
		return 0;
	address->folder_fd = open(state_dir, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (address->folder_fd < 0)
		return -errno;
	snprintf(path, size, "/proc/self/fd/%d/" CONTROL_SOCKET_NAME, address->folder_fd);
	return 0;
}

void control_address_close(struct control_address *address)
{
	if (address->folder_fd >= 0)
		close(address->folder_fd);
	address->folder_fd = -1;
}

int control_address_connect(const struct control_address *address)
{
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	int error;

	if (fd < 0)
		return -errno;
	if (connect(fd, (const struct sockaddr *)&address->socket, sizeof(address->socket)) == 0)
		return fd;
	error = -errno;
	close(fd);
	return error;
}
