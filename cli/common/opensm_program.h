/* SPDX-License-Identifier: BSD-2-Clause */
/* What the opensm program says of itself. No subnet manager is started to find out. */
#ifndef IBTENANT_CLI_COMMON_OPENSM_PROGRAM_H
#define IBTENANT_CLI_COMMON_OPENSM_PROGRAM_H

#include <limits.h>

#include "lib/base/buf.h"

struct opensm_program {
	char path[PATH_MAX];
	char version[128];   /* "OpenSM 3.3.23"; "" if it gives none */
	char conf[PATH_MAX]; /* the options file that it reads unless told otherwise */
};

/*
 * Asks the program `path`, or the opensm in PATH if that is NULL. Returns 0 or -errno. After a
 * failure, `conf` is upstream's default.
 */
int opensm_program_find(const char *path, struct opensm_program *program);
/* Collects what it prints for --help. `environment` ends in NULL; see struct environment. */
int opensm_program_run(const struct opensm_program *program, const char *const *environment,
		       struct buf *output);
/* Copies the first "OpenSM 3.3.23" of a program's output or a library's bytes, or else "". */
void opensm_find_version(const struct buf *bytes, char *out, size_t size);

#endif
