/* SPDX-License-Identifier: BSD-2-Clause */
/* Finds the audit logs that a command reads, and the period that it asks about. */
#include "cli/common/logs/logs.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <syslog.h>

#include "audit/history/history.h"
#include "cli/common/logs/bundle_read.h"
#include "lib/base/clock.h"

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

int audit_fail_to_read(struct cli *cli, const char *state_dir, int err)
{
	if (!err) {
		history_report_no_log(state_dir, &cli->diags);
		return EXIT_TROUBLE;
	}
	return cli_fail(cli, "cannot read the audit log in %s: %s%s", state_dir, strerror(-err),
			err == -EACCES ? "; run as the subnet manager's user, or on a copy" :
			err == -ENOENT ? "; a file went away meanwhile, so try again" :
					 "");
}

bool audit_period(struct cli *cli, const char *from, const char *to, struct period *period)
{
	*period = (struct period){ INT64_MIN, INT64_MAX };
	if ((from && !cli_parse_time(cli, "from", from, &period->from)) ||
	    (to && !cli_parse_time(cli, "to", to, &period->to)))
		return false;
	if (to && strlen(to) == strlen("2026-01-31"))
		period->to += DAY - 1;
	if (period->from <= period->to)
		return true;
	return cli_refuse(cli, "--from %s is after --to %s: swap them", from, to);
}

static void send_to_syslog(void *context, const char *line)
{
	(void)context;
	syslog(LOG_AUTHPRIV | LOG_NOTICE, "checkpoint %s", line);
}

struct log *audit_open_to_write(const struct cli *cli)
{
	const struct log_options options = { .publish_checkpoint = send_to_syslog };

	return log_open(cli->state_dir, &options);
}
