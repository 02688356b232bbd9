/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The shim: a full or read-only disk below one folder, for OpenSM and its plugins. The lab's own
 * files there are spared. Writes that libc makes by itself, as for fprintf(), pass by unseen.
 */
#undef _FORTIFY_SOURCE /* its inline open() would clash with ours */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "tests/tools/shim.h"

/* On a full disk, files can still be created empty, renamed, shortened and removed. */
enum need {
	NEEDS_SPACE,
	NEEDS_WRITING
};

/* Sets errno if the operation on `path` below `fd`, or on `fd` itself, must fail. */
static bool fails(enum need need, int fd, const char *path)
{
	int error = shim && shim_in_manager ? shim->settings.disk_error : 0;
	char link[32] = "/proc/self/cwd", base[PATH_MAX] = "", full[2 * PATH_MAX];
	size_t length;

	if (!error || (error == ENOSPC && need != NEEDS_SPACE))
		return false;
	if (fd != AT_FDCWD)
		snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	if (path[0] != '/' && readlink(link, base, sizeof(base) - 1) < 0)
		return false;
	snprintf(full, sizeof(full), "%s%s%s", base, base[0] ? "/" : "", path);
	length = strlen(shim->settings.disk_folder);
	if (strncmp(full, shim->settings.disk_folder, length) != 0 ||
	    (full[length] && full[length] != '/') || !strncmp(full + length, "/lab/", 5))
		return false;
	errno = error;
	return true;
}

static bool open_fails(int folder, const char *path, int flags)
{
	return (flags & (O_WRONLY | O_RDWR | O_CREAT)) && fails(NEEDS_WRITING, folder, path);
}

static mode_t mode_argument(int flags, va_list args)
{
	return (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(args, mode_t) : 0;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved names */

EXPORT int open(const char *path, int flags, ...)
{
	va_list args;
	mode_t mode;

	va_start(args, flags);
	mode = mode_argument(flags, args);
	va_end(args);
	return open_fails(AT_FDCWD, path, flags) ? -1 : NEXT(open)(path, flags, mode);
}

EXPORT int openat(int folder, const char *path, int flags, ...)
{
	va_list args;
	mode_t mode;

	va_start(args, flags);
	mode = mode_argument(flags, args);
	va_end(args);
	return open_fails(folder, path, flags) ? -1 : NEXT(openat)(folder, path, flags, mode);
}

EXPORT int mkostemp(char *pattern, int flags)
{
	return fails(NEEDS_WRITING, AT_FDCWD, pattern) ? -1 : NEXT(mkostemp)(pattern, flags);
}

EXPORT ssize_t write(int fd, const void *data, size_t size)
{
	return fails(NEEDS_SPACE, fd, "") ? -1 : NEXT(write)(fd, data, size);
}

EXPORT ssize_t pwrite(int fd, const void *data, size_t size, off_t offset)
{
	return fails(NEEDS_SPACE, fd, "") ? -1 : NEXT(pwrite)(fd, data, size, offset);
}

EXPORT ssize_t writev(int fd, const struct iovec *parts, int count)
{
	return fails(NEEDS_SPACE, fd, "") ? -1 : NEXT(writev)(fd, parts, count);
}

EXPORT int ftruncate(int fd, off_t size)
{
	return fails(NEEDS_WRITING, fd, "") ? -1 : NEXT(ftruncate)(fd, size);
}

EXPORT int mkdir(const char *path, mode_t mode)
{
	return access(path, F_OK) && fails(NEEDS_SPACE, AT_FDCWD, path) ? -1 :
									  NEXT(mkdir)(path, mode);
}

EXPORT int rename(const char *from, const char *to)
{
	return fails(NEEDS_WRITING, AT_FDCWD, to) ? -1 : NEXT(rename)(from, to);
}

EXPORT int renameat(int from_folder, const char *from, int to_folder, const char *to)
{
	return fails(NEEDS_WRITING, to_folder, to) ?
		       -1 :
		       NEXT(renameat)(from_folder, from, to_folder, to);
}

EXPORT int unlink(const char *path)
{
	return fails(NEEDS_WRITING, AT_FDCWD, path) ? -1 : NEXT(unlink)(path);
}

EXPORT int unlinkat(int folder, const char *path, int flags)
{
	return fails(NEEDS_WRITING, folder, path) ? -1 : NEXT(unlinkat)(folder, path, flags);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
