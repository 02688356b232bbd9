/* SPDX-License-Identifier: BSD-2-Clause */
/* Finds the audit logs that a command reads. */
#include "cli/common/logs/logs.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/common/logs/bundle_read.h"

/* Whether `path` is a file, or leads into one as "BUNDLE/MANAGER" does. */
static bool find_file(const char *path, char file[PATH_MAX])
{
	struct stat status;
	char *slash;

	if (snprintf(file, PATH_MAX, "%s", path) >= PATH_MAX)
		return false;
	while (stat(file, &status) < 0) {
		if (errno != ENOTDIR || !(slash = strrchr(file, '/')))
			return false;
		*slash = '\0';
	}
	return !S_ISDIR(status.st_mode);
}

static void close_bundles(void *backing)
{
	log_bundles_close(backing);
}

static bool add_logs(struct cli *cli, const char *path, struct values *logs,
		     struct value_list *folders)
{
	struct log_bundle *bundles = logs->backing;
	char file[PATH_MAX];
	const char *inside;
	bool ok;

	if (!find_file(path, file)) {
		array_add(folders, path);
		return true;
	}
	inside = path + strlen(file);
	ok = log_bundle_open(cli, file, inside + strspn(inside, "/"), &bundles, folders);
	logs->backing = bundles;
	logs->release = close_bundles;
	return ok;
}

bool audit_list_logs(struct cli *cli, const char *also, struct values *logs)
{
	struct value_list folders = { 0 };
	bool ok = cli_list_values(cli, cli->state_dir, also, logs);

	for (size_t i = 0; ok && i < logs->list.count; i++)
		ok = add_logs(cli, logs->list.items[i], logs, &folders);
	array_free(&logs->list);
	logs->list = folders;
	if (folders.failed)
		diag_no_memory(&cli->diags);
	return ok && !folders.failed;
}
