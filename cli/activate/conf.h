/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * An opensm.conf, read as OpenSM reads it and changed one value at a time, so that every other
 * byte stays. The file may hold the fabric's secret keys: show only the values that you set.
 */
#ifndef IBTENANT_CLI_ACTIVATE_CONF_H
#define IBTENANT_CLI_ACTIVATE_CONF_H

#include <limits.h>
#include <sys/stat.h>

#include "lib/base/arena.h"
#include "lib/base/diag.h"

/* Start from { 0 }. Errors go to `diags`. */
struct conf {
	char path[PATH_MAX]; /* with links followed */
	bool exists;
	bool holds_secrets; /* set it to have a file that all can read made private */
	struct stat status;
	struct buf original;
	struct buf text;
	struct arena *arena;
	struct diags *diags;
};

/* A file that is absent reads as empty. */
bool conf_read(struct conf *conf, const char *path, struct diags *diags);
void conf_free(struct conf *conf);

/* The value in effect, valid until conf_free(); `fallback` if there is none. */
const char *conf_get(struct conf *conf, const char *key, const char *fallback);
/* The line that sets `key`, or else the whole file. */
struct place conf_place(const struct conf *conf, const char *key);
/* Changes the line in effect, or appends one. Fails if OpenSM would not read it whole. */
bool conf_set(struct conf *conf, const char *key, const char *value);
/* Comments out all lines but the last that set `key`, which OpenSM would go through at each sweep.
 */
bool conf_drop_earlier(struct conf *conf, const char *key);

/* If it has changed, copies the old file to a new name, written to `backup`, then replaces it. */
bool conf_write(const struct conf *conf, char backup[PATH_MAX]);

#endif
