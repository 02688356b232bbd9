/* SPDX-License-Identifier: BSD-2-Clause */
/* Whole files, read within a limit and published durably. Functions return 0 or -errno. */
#ifndef IBTENANT_LIB_BASE_FILE_H
#define IBTENANT_LIB_BASE_FILE_H

#include <sys/types.h>

#include "lib/base/buf.h"

/* Appends a regular file to `out`. -EFBIG past `limit`, -EISDIR or -EINVAL for other kinds. */
int file_read(const char *path, size_t limit, struct buf *out);
/* The same for any open descriptor, pipes included. */
int file_read_fd(int fd, size_t limit, struct buf *out);
/* The same for what a user names: a file, a pipe, or "-" for standard input. */
int file_read_input(const char *path, size_t limit, struct buf *out);
/* Whether `path` is a regular file with exactly this content. False if it cannot be read. */
bool file_holds(const char *path, const void *data, size_t size);
int file_write_all(int fd, const void *data, size_t size);

/* Write, fsync, rename, fsync the folder: after a crash `path` is the old file or the new. */
int file_publish(const char *path, const void *data, size_t size, mode_t mode);
/* The same, with `fill` writing the content to the new file's descriptor. */
int file_publish_with(const char *path, mode_t mode, int (*fill)(int fd, void *context),
		      void *context);

/* Creates the folder and its missing parents. */
int folder_make(const char *path, mode_t mode);
int folder_sync(const char *path);
/* Takes all access from group and others. It follows no link, and a missing file is fine. */
int file_make_private(const char *path);
/* Removes the folder and all below it, following no links. */
int folder_remove(const char *path);

/* Writes "folder/name" into a PATH_MAX buffer; -ENAMETOOLONG if it does not fit. */
int path_join(char *out, const char *folder, const char *name);

#endif
