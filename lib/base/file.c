/* SPDX-License-Identifier: BSD-2-Clause */
/* Whole files, read within a limit and published durably. */
#include "lib/base/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define READ_SIZE ((size_t)64 * 1024)
#define MAX_FOLDER_DEPTH 64

/* `expected` sizes the first read, so that a file takes no more memory than it needs. */
static int read_to_end(int fd, size_t limit, size_t expected, struct buf *out)
{
	size_t start = out->length;
	size_t filled = start;
	int error = 0;

	buf_extend(out, expected + 1);
	while (!error) {
		ssize_t got;

		if (filled == out->length)
			buf_extend(out, READ_SIZE);
		if (out->failed) {
			error = -ENOMEM;
			break;
		}
		got = read(fd, out->data + filled, out->length - filled);
		if (got == 0)
			break;
		if (got > 0)
			filled += (size_t)got;
		else if (errno != EINTR)
			error = -errno;
		if (filled - start > limit)
			error = -EFBIG;
	}
	buf_truncate(out, error ? start : filled);
	return error;
}

int file_read_fd(int fd, size_t limit, struct buf *out)
{
	return read_to_end(fd, limit, 0, out);
}

int file_read_input(const char *path, size_t limit, struct buf *out)
{
	int fd = strcmp(path, "-") == 0 ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
	int error;

	if (fd < 0)
		return -errno;
	error = file_read_fd(fd, limit, out);
	close(fd);
	return error;
}

int file_read(const char *path, size_t limit, struct buf *out)
{
	/* Without O_NONBLOCK, opening a FIFO would wait for a writer. */
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	struct stat status;
	int error;

	if (fd < 0)
		return -errno;
	if (fstat(fd, &status) != 0)
		error = -errno;
	else if (!S_ISREG(status.st_mode))
		error = S_ISDIR(status.st_mode) ? -EISDIR : -EINVAL;
	else if ((unsigned long long)status.st_size > limit)
		error = -EFBIG;
	else
		error = read_to_end(fd, limit, (size_t)status.st_size, out);
	close(fd);
	return error;
}

bool file_holds(const char *path, const void *data, size_t size)
{
	struct buf held = { 0 };
	bool same = !file_read(path, size, &held) && held.length == size &&
		    !memcmp(buf_text(&held), data, size);

	buf_free(&held);
	return same;
}

int file_write_all(int fd, const void *data, size_t size)
{
	const char *next = data;

	while (size) {
		ssize_t written = write(fd, next, size);

		if (written < 0 && errno == EINTR)
			continue;
		if (written <= 0)
			return written ? -errno : -EIO;
		next += written;
		size -= (size_t)written;
	}
	return 0;
}

/* The length of "a/b/" in "a/b/c". */
static size_t folder_length(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? (size_t)(slash - path) + 1 : 0;
}

static int sync_parent(const char *path)
{
	size_t length = folder_length(path);
	char *folder = length ? strndup(path, length) : strdup(".");
	int error = folder ? folder_sync(folder) : -ENOMEM;

	free(folder);
	return error;
}

static int sync_and_close(int fd, mode_t mode, int error)
{
	if (!error && (fchmod(fd, mode) != 0 || fsync(fd) != 0))
		error = -errno;
	if (close(fd) != 0 && !error)
		error = -errno;
	return error;
}

int file_publish_with(const char *path, mode_t mode, int (*fill)(int fd, void *context),
		      void *context)
{
	char *temporary;
	int error;
	int fd;

	if (asprintf(&temporary, "%.*s.new-XXXXXX", (int)folder_length(path), path) < 0)
		return -ENOMEM;
	fd = mkostemp(temporary, O_CLOEXEC);
	error = fd < 0 ? -errno : sync_and_close(fd, mode, fill(fd, context));
	if (!error && rename(temporary, path) != 0)
		error = -errno;
	if (error && fd >= 0)
		unlink(temporary);
	free(temporary);
	return error ? error : sync_parent(path);
}

struct content {
	const void *data;
	size_t size;
};

static int write_content(int fd, void *context)
{
	const struct content *content = context;

	return file_write_all(fd, content->data, content->size);
}

int file_publish(const char *path, const void *data, size_t size, mode_t mode)
{
	return file_publish_with(path, mode, write_content, &(struct content){ data, size });
}

static int make_one_folder(const char *path, mode_t mode)
{
	struct stat status;

	if (mkdir(path, mode) == 0) {
		/* Best effort: a parent that may be written but not read cannot be synced. */
		sync_parent(path);
		return 0;
	}
	if (errno != EEXIST || stat(path, &status) != 0)
		return -errno;
	return S_ISDIR(status.st_mode) ? 0 : -ENOTDIR;
}

int folder_make(const char *path, mode_t mode)
{
	int error = make_one_folder(path, mode);
	char *parent;

	if (error != -ENOENT || !*path)
		return error;
	parent = strdup(path);
	if (!parent)
		return -ENOMEM;
	error = 0;
	for (char *slash = strchr(parent + 1, '/'); slash && !error;
	     slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		error = make_one_folder(parent, mode);
		*slash = '/';
	}
	free(parent);
	return error ? error : make_one_folder(path, mode);
}

int folder_sync(const char *path)
{
	int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	int error = 0;

	if (fd < 0)
		return -errno;
	/* EINVAL is a file system that has no such operation. */
	if (fsync(fd) != 0 && errno != EINVAL)
		error = -errno;
	close(fd);
	return error;
}

int file_make_private(const char *path)
{
	struct stat status;

	if (lstat(path, &status) != 0)
		return errno == ENOENT ? 0 : -errno;
	if (S_ISLNK(status.st_mode) || !(status.st_mode & (S_IRWXG | S_IRWXO)))
		return 0;
	return chmod(path, status.st_mode & S_IRWXU) == 0 ? 0 : -errno;
}

static int remove_entry(int parent, const char *name, int depth);

static int remove_contents(int parent, const char *name, int depth)
{
	int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	const struct dirent *entry;
	int error = 0;
	DIR *folder;

	if (fd < 0)
		return -errno;
	folder = fdopendir(fd);
	if (!folder) {
		error = -errno;
		close(fd);
		return error;
	}
	while ((entry = readdir(folder))) {
		int result;

		if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
			continue;
		result = remove_entry(fd, entry->d_name, depth + 1);
		if (!error && result != -ENOENT)
			error = result;
	}
	closedir(folder);
	return error;
}

static int remove_entry(int parent, const char *name, int depth)
{
	struct stat status;
	int error;

	if (fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) != 0)
		return -errno;
	if (!S_ISDIR(status.st_mode))
		return unlinkat(parent, name, 0) == 0 ? 0 : -errno;
	error = depth < MAX_FOLDER_DEPTH ? remove_contents(parent, name, depth) : -ELOOP;
	if (error)
		return error;
	return unlinkat(parent, name, AT_REMOVEDIR) == 0 ? 0 : -errno;
}

int folder_remove(const char *path)
{
	size_t length = strlen(path);
	char *bare;
	int error;

	/* A trailing slash would make the kernel follow a link. */
	while (length && path[length - 1] == '/')
		length--;
	bare = strndup(path, length);
	error = bare ? remove_entry(AT_FDCWD, bare, 0) : -ENOMEM;
	free(bare);
	return error;
}

int path_join(char *out, const char *folder, const char *name)
{
	size_t length = strlen(folder);
	const char *slash = length && folder[length - 1] != '/' ? "/" : "";
	int needed = snprintf(out, PATH_MAX, "%s%s%s", folder, slash, name);

	return needed < 0 || needed >= PATH_MAX ? -ENAMETOOLONG : 0;
}
