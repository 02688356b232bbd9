/* SPDX-License-Identifier: BSD-2-Clause */
/* The control socket's listening end, and who may use it. */
#include "lib/control/listener.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/control/address.h"

#define NO_USER ((uid_t)-1)

bool control_access_is_shared(const struct control_access *access)
{
	for (size_t i = 0; i < CONTROL_MAX_GROUPS; i++)
		if (access->groups[i].permissions)
			return true;
	return false;
}

/* Removes the socket that a dead server left behind. */
static int clear_the_way(const struct control_address *address)
{
	int fd = control_address_connect(address);

	if (fd >= 0)
		close(fd);
	if (fd >= 0 || fd == -EAGAIN)
		return -EADDRINUSE;
	if (fd == -ECONNREFUSED)
		return unlink(address->socket.sun_path) == 0 ? 0 : -errno;
	return fd == -ENOENT ? 0 : fd;
}

/*
 * Nobody can connect before listen(), so the umask, which is not ours to set, does not matter.
 * A file has one group and we may have several, so listener_admits() is what keeps others out.
 */
static int bind_and_listen(struct listener *listener, int fd, const struct control_address *address)
{
	const char *path = address->socket.sun_path;
	bool shared = control_access_is_shared(&listener->access);
	struct stat status;
	int error;

	if (bind(fd, (const struct sockaddr *)&address->socket, sizeof(address->socket)) != 0)
		return -errno;
	if (chmod(path, shared ? 0666 : 0600) != 0 || lstat(path, &status) != 0 ||
	    listen(fd, SOMAXCONN) != 0) {
		error = -errno;
		unlink(path);
		return error;
	}
	listener->device = status.st_dev;
	listener->inode = status.st_ino;
	return 0;
}

static int start_listening(struct listener *listener, const struct control_address *address)
{
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	int error;

	if (fd < 0)
		return -errno;
	error = bind_and_listen(listener, fd, address);
	if (error) {
		close(fd);
		return error;
	}
	listener->fd = fd;
	return 0;
}

int listener_open(struct listener *listener, const char *state_dir,
		  const struct control_access *access)
{
	struct control_address address;
	int error = control_address_open(&address, state_dir);

	*listener = (struct listener){ .state_dir = strdup(state_dir), .fd = -1 };
	if (access)
		listener->access = *access;
	if (!error && !listener->state_dir)
		error = -ENOMEM;
	if (!error)
		error = clear_the_way(&address);
	if (!error)
		error = start_listening(listener, &address);
	control_address_close(&address);
	if (error) {
		free(listener->state_dir);
		listener->state_dir = NULL;
	}
	return error;
}

void listener_forget(struct listener *listener)
{
	close(listener->fd);
	free(listener->state_dir);
}

void listener_close(struct listener *listener)
{
	struct control_address address;
	struct stat status;

	if (control_address_open(&address, listener->state_dir) == 0 &&
	    lstat(address.socket.sun_path, &status) == 0 && status.st_dev == listener->device &&
	    status.st_ino == listener->inode)
		unlink(address.socket.sun_path);
	control_address_close(&address);
	listener_forget(listener);
}

uid_t control_login_uid(pid_t pid)
{
	struct buf text = { 0 };
	uint64_t uid = NO_USER;
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/loginuid", (int)pid);
	if (file_read(path, sizeof(path), &text) == 0) {
		buf_truncate(&text, strcspn(buf_text(&text), "\n"));
		if (!parse_u64(buf_text(&text), &uid))
			uid = NO_USER;
	}
	buf_free(&text);
	return (uid_t)uid;
}

struct control_peer control_self(void)
{
	return (struct control_peer){ .pid = getpid(),
				      .uid = geteuid(),
				      .gid = getegid(),
				      .login_uid = control_login_uid(getpid()),
				      .sudo = sudo_of_self() };
}

static unsigned int permissions_of_group(const struct control_access *access, gid_t group)
{
	unsigned int permissions = 0;

	for (size_t i = 0; i < CONTROL_MAX_GROUPS; i++)
		if (access->groups[i].id == group)
			permissions |= access->groups[i].permissions;
	return permissions;
}

/* Asks the kernel, never the name service, which may block. */
static unsigned int permissions_of_supplementary_groups(const struct control_access *access, int fd)
{
	unsigned int permissions = 0;
	socklen_t size = 0;
	gid_t *groups;

	if (getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, NULL, &size) == 0 || errno != ERANGE || !size)
		return 0;
	groups = malloc(size);
	if (groups && getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, groups, &size) == 0)
		for (size_t i = 0; i < size / sizeof(*groups); i++)
			permissions |= permissions_of_group(access, groups[i]);
	free(groups);
	return permissions;
}

bool listener_admits(const struct listener *listener, int fd, struct control_peer *peer)
{
	struct ucred credentials;
	socklen_t size = sizeof(credentials);

	*peer = (struct control_peer){ .uid = NO_USER, .login_uid = NO_USER };
	if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &credentials, &size) != 0)
		return false;
	*peer = (struct control_peer){
		.pid = credentials.pid,
		.uid = credentials.uid,
		.gid = credentials.gid,
		.login_uid = control_login_uid(credentials.pid),
	};
	if (peer->uid == 0 || peer->uid == geteuid())
		peer->permissions = CONTROL_ALL_PERMISSIONS;
	else
		peer->permissions = permissions_of_group(&listener->access, peer->gid) |
				    permissions_of_supplementary_groups(&listener->access, fd);
	return peer->permissions;
}
