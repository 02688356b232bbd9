/* SPDX-License-Identifier: BSD-2-Clause */
/* The modes of the state folder and its files. */
#include "engine/store/modes.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/file.h"
#include "lib/log/files.h"
#include "policy/store.h"

#define LOCK_TRIES 40
#define LOCK_PAUSE_US 50000
#define PASSABLE (S_IXGRP | S_IXOTH)

int state_folder_make(const struct options *options)
{
	return folder_make(options->state_dir, 0750);
}

static int protect(const char *folder, const char *name)
{
	char path[PATH_MAX];
	int error = path_join(path, folder, name);

	return error ? error : file_make_private(path);
}

/* The files too, so that a copy of one is private. */
static int protect_folder(const char *state_dir, const char *name)
{
	char path[PATH_MAX];
	int error = path_join(path, state_dir, name);
	const struct dirent *entry;
	DIR *folder;

	if (error)
		return error;
	folder = opendir(path);
	if (!folder)
		return errno == ENOENT || errno == ENOTDIR ? 0 : -errno;
	/* The entry "." is the folder itself, also where `name` is a link to it. */
	error = protect(path, ".");
	while (!error && (entry = readdir(folder)))
		/* The folder's mode is enough for a file that was made immutable. */
		if (entry->d_name[0] != '.')
			(void)protect(path, entry->d_name);
	closedir(folder);
	return error;
}

int state_folder_lock(const struct options *options)
{
	int error = state_folder_make(options);
	int fd = open(options->state_dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd < 0)
		return error ? error : -errno;
	/* A command that edits the folder locks it too, but only for a moment. */
	for (int try = 0; try < LOCK_TRIES; try++) {
		/* Without file locks, the control socket still shows a second user. */
		if (flock(fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
			return fd;
		usleep(LOCK_PAUSE_US);
	}
	close(fd);
	return -EBUSY;
}

int state_folder_protect(const struct options *options)
{
	static const char *const files[] = { STORE_PARTITION_FILE, LOG_PRIVATE_KEY, LOG_KEY_HISTORY,
					     LOG_LOCK };
	int error = protect_folder(options->state_dir, STORE_FOLDER);

	if (!error)
		error = protect_folder(options->state_dir, LOG_FOLDER);
	for (size_t i = 0; !error && i < ARRAY_SIZE(files); i++)
		error = protect(options->state_dir, files[i]);
	return error;
}

int state_folder_share(const struct options *options)
{
	int error = state_folder_make(options);
	struct stat found;

	if (error || !control_access_is_shared(&options->access))
		return error;
	error = state_folder_protect(options);
	if (error)
		return error;
	/* A folder has one group and we may have several, so anyone may pass, but not list it. */
	if (stat(options->state_dir, &found) ||
	    ((found.st_mode & PASSABLE) != PASSABLE &&
	     chmod(options->state_dir, (found.st_mode & ALLPERMS) | PASSABLE)))
		return -errno;
	return 0;
}
