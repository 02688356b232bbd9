/* SPDX-License-Identifier: BSD-2-Clause */
/* The table of state folders that are made of parts of open files. */
#include "lib/log/mount.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

struct log_mount {
	struct log_mount *next;
	const char *state_dir;
	const struct log_member *members; /* by name */
	size_t count;
};

static pthread_mutex_t guard = PTHREAD_MUTEX_INITIALIZER;
static struct log_mount *mounts; /* the newest first */

/* A member starts with its name, so either may be just a name. */
static int compare_names(const void *a, const void *b)
{
	return strcmp(a, b);
}

struct log_mount *log_mount(const char *state_dir, struct log_member *members, size_t count)
{
	struct log_mount *mount = malloc(sizeof(*mount));

	if (!mount)
		return NULL;
	if (count)
		qsort(members, count, sizeof(*members), compare_names);
	pthread_mutex_lock(&guard);
	*mount = (struct log_mount){ mounts, state_dir, members, count };
	mounts = mount;
	pthread_mutex_unlock(&guard);
	return mount;
}

void log_unmount(struct log_mount *mount)
{
	struct log_mount **link = &mounts;

	if (!mount)
		return;
	pthread_mutex_lock(&guard);
	while (*link != mount)
		link = &(*link)->next;
	*link = mount->next;
	pthread_mutex_unlock(&guard);
	free(mount);
}

/* What `path` is called in the mount; NULL if it is no file of that log's. */
static const char *name_within(const struct log_mount *mount, const char *path)
{
	size_t length = strlen(mount->state_dir);

	if (!length || strncmp(path, mount->state_dir, length) != 0 ||
	    (path[length - 1] != '/' && path[length++] != '/'))
		return NULL;
	return log_name_is_public(path + length) ? path + length : NULL;
}

static int open_member(const struct log_mount *mount, const char *name, struct log_member *member)
{
	const struct log_member *found = mount->count ? bsearch(name, mount->members, mount->count,
								sizeof(*found), compare_names) :
							NULL;

	if (!found)
		return -ENOENT;
	*member = *found;
	member->fd = fcntl(found->fd, F_DUPFD_CLOEXEC, 0);
	return member->fd < 0 ? -errno : 1;
}

int log_mount_open(const char *path, struct log_member *member)
{
	int result = 0;

	pthread_mutex_lock(&guard);
	for (const struct log_mount *mount = mounts; mount && !result; mount = mount->next) {
		const char *name = name_within(mount, path);

		if (name)
			result = open_member(mount, name, member);
	}
	pthread_mutex_unlock(&guard);
	return result;
}

/* The caller holds the guard. */
static const struct log_mount *find_mount(const char *state_dir)
{
	const struct log_mount *mount = mounts;

	while (mount && strcmp(mount->state_dir, state_dir) != 0)
		mount = mount->next;
	return mount;
}

bool log_mount_list(const char *state_dir, bool (*parse)(const char *name, uint64_t *number),
		    struct log_file_numbers *numbers)
{
	const struct log_mount *mount;
	uint64_t number;

	pthread_mutex_lock(&guard);
	mount = find_mount(state_dir);
	for (size_t i = 0; mount && i < mount->count; i++)
		if (parse(mount->members[i].name, &number))
			array_add(numbers, number);
	pthread_mutex_unlock(&guard);
	return mount != NULL;
}

int64_t log_mount_time(const char *state_dir)
{
	const struct log_mount *mount;
	int64_t time;

	pthread_mutex_lock(&guard);
	mount = find_mount(state_dir);
	time = mount ? 0 : INT64_MAX;
	for (size_t i = 0; mount && i < mount->count; i++)
		if (mount->members[i].time > time)
			time = mount->members[i].time;
	pthread_mutex_unlock(&guard);
	return time;
}
