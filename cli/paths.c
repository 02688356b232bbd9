/* SPDX-License-Identifier: BSD-2-Clause */
/* Paths that the operator gives for files that a command will write. */
#include "cli/paths.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/file.h"

static bool same_folder(const char *a, const char *b)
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
	return same_folder(folder, policy_dir) ||
	       (slash[1] != '.' && same_folder(parent, policy_dir));
}
