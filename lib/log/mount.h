/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Lets parts of open files stand in for a state folder, so that the log's readers take the members
 * of an archive in place, or a live log as it was at one moment. A mount hides whatever really has
 * its name, for the whole process, and never changes. Any thread may call these.
 */
#ifndef IBTENANT_LIB_LOG_MOUNT_H
#define IBTENANT_LIB_LOG_MOUNT_H

#include "lib/log/names.h"

struct log_member {
	char name[LOG_NAME_SIZE]; /* within the state folder */
	int fd;
	uint64_t offset;
	uint64_t size;
	int64_t time; /* when it was copied, or last written before that */
};

struct log_mount;

/* Sorts `members`. They, their descriptors and `state_dir` must outlive it. NULL for no memory. */
struct log_mount *log_mount(const char *state_dir, struct log_member *members, size_t count);
/* Accepts NULL. Files that were opened through it stay readable. */
void log_unmount(struct log_mount *mount);

/* 1 with a member whose `fd` the caller closes, 0 if `path` is in no mount, or -errno. */
int log_mount_open(const char *path, struct log_member *member);
/* Appends the numbers that `parse` finds in the names. False if `state_dir` is no mount. */
bool log_mount_list(const char *state_dir, bool (*parse)(const char *name, uint64_t *number),
		    struct log_file_numbers *numbers);
/* The latest time of any member; INT64_MAX if `state_dir` is no mount. */
int64_t log_mount_time(const char *state_dir);

#endif
