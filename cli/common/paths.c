/* SPDX-License-Identifier: BSD-2-Clause */
/* Paths that the operator gives for files that a command will write. */
#include "cli/common/paths.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/file.h"

bool folders_are_one(const char *a, const char *b)
{
	struct stat first;
	struct stat second;

	return !stat(a, &first) && !stat(b, &second) && first.st_dev == second.st_dev &&
	       first.st_ino == second.st_ino;
}

bool path_make_absolute(const char *path, char out[PATH_MAX])
{
	char here[PATH_MAX];
	size_t length;

	if (realpath(path, out))
		return true;
	while (!strncmp(path, "./", 2))
		path += 2;
	if (path[0] == '/' ? snprintf(out, PATH_MAX, "%s", path) >= PATH_MAX :
			     !getcwd(here, sizeof(here)) || path_join(out, here, path))
		return false;
	for (length = strlen(out); length > 1 && out[length - 1] == '/'; length--)
		out[length - 1] = '\0';
	return true;
}

bool folder_is_read_as_policy(const char *folder, const char *policy_dir)
{
	const char *slash = strrchr(folder, '/');
	char parent[PATH_MAX];

	snprintf(parent, sizeof(parent), "%.*s", (int)(slash - folder), folder);
	return folders_are_one(folder, policy_dir) ||
	       (slash[1] != '.' && folders_are_one(parent, policy_dir));
}

bool folder_is_new_or_empty(const char *folder)
{
	DIR *dir = opendir(folder);
	const struct dirent *entry;
	bool empty = true;

	if (!dir)
		return errno == ENOENT;
	while (empty && (entry = readdir(dir)))
		empty = strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0;
	closedir(dir);
	return empty;
}

static int write_source(const char *folder, const struct source *source)
{
	char path[PATH_MAX], *slash;
	int err = path_join(path, folder, source->name);

	if (err)
		return err;
	slash = strrchr(path, '/');
	*slash = '\0';
	err = folder_make(path, 0755);
	*slash = '/';
	return err ? err : file_publish(path, source->text, source->size, 0644);
}

int folder_write_bundle(const char *folder, const struct bundle *bundle)
{
	int err = 0;

	for (size_t i = 0; !err && i < bundle->count; i++)
		err = write_source(folder, bundle->sources[i]);
	return err;
}
