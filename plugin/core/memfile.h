/* SPDX-License-Identifier: BSD-2-Clause */
/* A configuration file for OpenSM that lives in memory, where no full disk or rm can reach it. */
#ifndef IBTENANT_PLUGIN_CORE_MEMFILE_H
#define IBTENANT_PLUGIN_CORE_MEMFILE_H

#include <stddef.h>

struct memfile {
	int fd;
	char path[32]; /* stays the same when the content is replaced */
};

/* Both return 0 or -errno. A failed replacement leaves the old content whole. */
int memfile_open(struct memfile *file, const void *data, size_t size);
int memfile_replace(struct memfile *file, const void *data, size_t size);
/* Gives `file` the content of `other`, with no allocation that could fail. */
int memfile_mirror(struct memfile *file, const struct memfile *other);
void memfile_close(struct memfile *file);

#endif
