/* SPDX-License-Identifier: BSD-2-Clause */
/* In-memory files for OpenSM to read. */
#include "plugin/core/memfile.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "lib/base/file.h"

static int create_filled(const void *data, size_t size)
{
	int fd = memfd_create("osmtenant", MFD_CLOEXEC);
	int error;

	if (fd < 0)
		return -errno;
	error = file_write_all(fd, data, size);
	if (error) {
		close(fd);
		return error;
	}
	return fd;
}

int memfile_open(struct memfile *file, const void *data, size_t size)
{
	int fd = create_filled(data, size);

	file->fd = -1;
	if (fd < 0)
		return fd;
	(void)snprintf(file->path, sizeof(file->path), "/proc/self/fd/%d", fd);
	/* With no /proc the path leads nowhere, and OpenSM would take the file for missing. */
	if (access(file->path, R_OK)) {
		int error = -errno;

		close(fd);
		return error;
	}
	file->fd = fd;
	return 0;
}

int memfile_mirror(struct memfile *file, const struct memfile *other)
{
	return dup3(other->fd, file->fd, O_CLOEXEC) < 0 ? -errno : 0;
}

int memfile_replace(struct memfile *file, const void *data, size_t size)
{
	struct memfile fresh = { .fd = create_filled(data, size) };
	int error;

	if (fresh.fd < 0)
		return fresh.fd;
	error = memfile_mirror(file, &fresh);
	memfile_close(&fresh);
	return error;
}

void memfile_close(struct memfile *file)
{
	if (file->fd >= 0)
		close(file->fd);
	file->fd = -1;
}
