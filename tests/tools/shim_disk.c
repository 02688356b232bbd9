/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The shim: a full, read-only or hung disk below one folder, for OpenSM and its plugins. The lab's
 * own files there are spared. Calls that libc makes by itself, as for fprintf(), pass by unseen.
 */
#undef _FORTIFY_SOURCE /* its inline open() would clash with ours */
#include <dirent.h>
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

/* Values of `disk_error` that are no errno: calls wait until it changes, and then go on. */
#define HANG_ALL (-1)    /* as a file server that has died */
#define HANG_WRITES (-2) /* as a frozen file system */
#define HANG_SYNCS (-3)  /* as a dead disk behind the page cache */
#define HANG_PAUSE_US 10000

/* On a full disk, files can still be created empty, renamed, shortened and removed. */
enum need {
	NEEDS_SPACE,
	NEEDS_WRITING,
	NEEDS_SYNCING,
	NEEDS_READING,
};

static int disk_error(void)
{
	return shim && shim_in_manager ?
		       __atomic_load_n(&shim->settings.disk_error, __ATOMIC_RELAXED) :
		       0;
}

static bool concerns(int error, enum need need)
{
	switch (error) {
	case 0:
		return false;
	case HANG_ALL:
		return true;
	case HANG_WRITES:
		return need != NEEDS_READING;
	case HANG_SYNCS:
		return need == NEEDS_SYNCING;
	case ENOSPC:
		return need == NEEDS_SPACE;
	default:
		return need == NEEDS_SPACE || need == NEEDS_WRITING;
	}
}

static bool is_on_the_disk(int fd, const char *path)
{
	char link[32] = "/proc/self/cwd", base[PATH_MAX] = "", full[2 * PATH_MAX];
	size_t length = strlen(shim->settings.disk_folder);

	if (fd != AT_FDCWD)
		snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	if (path[0] != '/' && readlink(link, base, sizeof(base) - 1) < 0)
		return false;
	snprintf(full, sizeof(full), "%s%s%s", base, base[0] ? "/" : "", path);
	return !strncmp(full, shim->settings.disk_folder, length) &&
	       (!full[length] || full[length] == '/') && !strstr(full + length, "/lab/");
}

/* Waits, or sets errno, if the operation on `path` below `fd`, or on `fd` itself, is to. */
static bool fails(enum need need, int fd, const char *path)
{
	int error = disk_error();

	if (!concerns(error, need) || !is_on_the_disk(fd, path))
		return false;
	while (error < 0 && disk_error() == error)
		usleep(HANG_PAUSE_US);
	if (error > 0)
		errno = error;
	return error > 0;
}

static bool open_fails(int folder, const char *path, int flags)
{
	return fails(flags & (O_WRONLY | O_RDWR | O_CREAT) ? NEEDS_WRITING : NEEDS_READING, folder,
		     path);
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

EXPORT int fsync(int fd)
{
	return fails(NEEDS_SYNCING, fd, "") ? -1 : NEXT(fsync)(fd);
}

EXPORT int fdatasync(int fd)
{
	return fails(NEEDS_SYNCING, fd, "") ? -1 : NEXT(fdatasync)(fd);
}

EXPORT ssize_t read(int fd, void *data, size_t size)
{
	return fails(NEEDS_READING, fd, "") ? -1 : NEXT(read)(fd, data, size);
}

EXPORT DIR *opendir(const char *path)
{
	return fails(NEEDS_READING, AT_FDCWD, path) ? NULL : NEXT(opendir)(path);
}

EXPORT int access(const char *path, int mode)
{
	return fails(NEEDS_READING, AT_FDCWD, path) ? -1 : NEXT(access)(path, mode);
}

EXPORT int stat(const char *path, struct stat *status)
{
	return fails(NEEDS_READING, AT_FDCWD, path) ? -1 : NEXT(stat)(path, status);
}

EXPORT int lstat(const char *path, struct stat *status)
{
	return fails(NEEDS_READING, AT_FDCWD, path) ? -1 : NEXT(lstat)(path, status);
}

EXPORT int fstat(int fd, struct stat *status)
{
	return fails(NEEDS_READING, fd, "") ? -1 : NEXT(fstat)(fd, status);
}

EXPORT int fstatat(int folder, const char *path, struct stat *status, int flags)
{
	return fails(NEEDS_READING, folder, path) ? -1 : NEXT(fstatat)(folder, path, status, flags);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
