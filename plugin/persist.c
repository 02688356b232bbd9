/* SPDX-License-Identifier: BSD-2-Clause */
/* The plugin's writes to the state folder. */
#include "plugin/persist.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/file.h"
#include "plugin/partition_file.h"

#define STATE_DIR_MODE 0750
#define FIX "free space in the state folder or make it writable; until then nothing is granted"

int persist_make_folder(const struct plugin *plugin)
{
	const struct options *options = &plugin->options;
	int error = folder_make(options->state_dir, STATE_DIR_MODE);
	struct stat found;

	if (error || options->group == (gid_t)-1 || stat(options->state_dir, &found))
		return error;
	/* The group has to get through the folder to reach the control socket. */
	if (found.st_gid != options->group && chown(options->state_dir, (uid_t)-1, options->group))
		return -errno;
	if (!(found.st_mode & S_IXGRP) &&
	    chmod(options->state_dir, (found.st_mode & ALLPERMS) | S_IXGRP))
		return -errno;
	return 0;
}

static int take_snapshot(struct plugin *plugin)
{
	struct view *view = ports_view(plugin);
	struct buf alarms = { 0 };
	int error = -ENOMEM;

	alarms_list(plugin, &alarms);
	if (view && !alarms.failed) {
		record_snapshot(plugin->log, view, plugin_role(plugin),
				BUF_ITEMS(&alarms, struct alarm), BUF_COUNT(&alarms, struct alarm));
		plugin->snapshot_due = false;
		plugin->statistics.snapshots++;
		error = 0;
	}
	buf_free(&alarms);
	view_free(view);
	return error;
}

static int commit_log(struct plugin *plugin)
{
	/* A commit may itself find that the log has to start afresh. */
	for (int try = 0; try < 2; try++) {
		bool wanted = plugin->snapshot_due || log_wants_snapshot(plugin->log);
		int error = wanted ? take_snapshot(plugin) : 0;

		if (!error)
			error = log_commit(plugin->log);
		if (error || !log_wants_snapshot(plugin->log))
			return error;
	}
	return -EIO;
}

static int save_state(struct plugin *plugin)
{
	int error = 0;

	if (plugin->state_taken)
		return -EBUSY;
	if (plugin->state_unsaved) {
		error = persist_make_folder(plugin);
		if (!error)
			error = store_save(plugin->options.state_dir, &plugin->state);
		plugin->state_unsaved = error;
		plugin->state_unpruned = true;
	}
	return error;
}

static void report(struct plugin *plugin, const char *kind, const char *what, int error,
		   struct diags *diags)
{
	const char *folder = plugin->options.state_dir;

	if (!error) {
		alarm_clear(plugin, kind, "");
		return;
	}
	alarm_raise(plugin, kind, "", FIX, "cannot write %s in %s: %s", what, folder,
		    strerror(-error));
	if (diags)
		diag_error(diags, NOWHERE, "cannot write %s in %s: %s; " FIX, what, folder,
			   strerror(-error));
}

int persist(struct plugin *plugin, struct diags *diags)
{
	int log_error = commit_log(plugin);
	int state_error = save_state(plugin);
	const char *unsaved = state_error ? "the last good policy" : STORE_PARTITION_FILE;

	if (!state_error)
		state_error = safety_net_save(plugin);
	report(plugin, "log_unwritable", "the audit log", log_error, diags);
	report(plugin, "state_unwritable", unsaved, state_error, diags);
	return log_error ? log_error : state_error;
}

static void review_seal(struct plugin *plugin)
{
	int error = log_signing_error(plugin->log);

	if (error)
		alarm_raise(plugin, "log_unsigned", "", "check the signing key in the state folder",
			    "the audit log's checkpoints cannot be signed: %s", strerror(-error));
	else
		alarm_clear(plugin, "log_unsigned", "");
	if (log_damage(plugin->log))
		alarm_raise(
			plugin, "log_damaged", "",
			"run `ibtenant audit verify` and keep a copy; a restart clears this alarm",
			"the audit log is damaged: %s", log_damage(plugin->log));
}

void persist_tick(struct plugin *plugin)
{
	log_tick(plugin->log);
	review_seal(plugin);
	if (plugin->state.in_force && !store_exists(plugin->options.state_dir))
		plugin->state_unsaved = true;
	if (persist(plugin, NULL) == 0 && plugin->state_unpruned) {
		store_prune(plugin->options.state_dir, &plugin->state);
		plugin->state_unpruned = false;
	}
}
