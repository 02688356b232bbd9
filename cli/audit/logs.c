/* SPDX-License-Identifier: BSD-2-Clause */
/* Finds and checks the audit logs that a command reads. */
#include "cli/audit/logs.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/audit/bundle_read.h"
#include "cli/audit/chain.h"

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

static void close_bundles(void *held)
{
	log_bundles_close(held);
}

static bool add_logs(struct cli *cli, const char *path, struct values *logs, struct buf *folders)
{
	struct log_bundle *bundles = logs->held;
	char file[PATH_MAX];
	const char *inside;
	bool ok;

	if (!find_file(path, file)) {
		buf_add(folders, &path, sizeof(path));
		return true;
	}
	inside = path + strlen(file);
	ok = log_bundle_open(cli, file, inside + strspn(inside, "/"), &bundles, folders);
	logs->held = bundles;
	logs->release = close_bundles;
	return ok;
}

bool audit_list_logs(struct cli *cli, const char *also, struct values *logs)
{
	struct buf folders = { 0 };
	bool ok = cli_list_values(cli, cli->state_dir, also, logs);

	for (size_t i = 0; ok && i < logs->count; i++)
		ok = add_logs(cli, logs->items[i], logs, &folders);
	buf_free(&logs->pointers);
	logs->pointers = folders;
	logs->items = BUF_ITEMS(&folders, const char *);
	logs->count = BUF_COUNT(&folders, const char *);
	if (folders.failed)
		diag_no_memory(&cli->diags);
	return ok && !folders.failed;
}

json_t *audit_verify_logs(struct cli *cli, const struct values *logs, const char *keys,
			  const char *checkpoints)
{
	return chain_verify(cli, &(struct chain_request){ .state_dirs = logs->items,
							  .count = logs->count,
							  .keys = keys,
							  .checkpoints = checkpoints });
}
