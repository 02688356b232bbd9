/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Keeps the lab out of a real subnet manager's state folder.
 *
 * A lab there would write simulated events into real evidence, and replace the policy that the
 * real fabric falls back on. A folder with such things in it is taken only if a lab left them and
 * the log has not grown since; a note beside the log says how far it went.
 */
#include "cli/lab/state_guard.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/control/control.h"
#include "policy/store.h"

#define NOTE_NAME "audit/SIMULATED"

/* The note that fits the log as it is now; NULL if there is no log. */
static const char *note_for(struct lab *lab, const char *state_dir)
{
	DIR *folder = opendir(lab_text(lab, "%s/audit", state_dir));
	const char *last = "";
	struct dirent *entry;
	struct stat status;

	if (!folder)
		return NULL;
	while ((entry = readdir(folder))) {
		const char *suffix = strrchr(entry->d_name, '.');

		if (suffix && !strcmp(suffix, ".jsonl") && strcmp(entry->d_name, last) > 0)
			last = lab_text(lab, "%s", entry->d_name);
	}
	if (fstatat(dirfd(folder), last, &status, 0))
		status.st_size = 0;
	closedir(folder);
	return lab_text(lab,
			"ibtenant lab note, version 1\nThis log is of a simulated fabric, up to "
			"byte %lld of \"%s\".\n",
			(long long)status.st_size, last);
}

static bool left_by_a_lab(struct lab *lab, const char *state_dir)
{
	const char *expected = note_for(lab, state_dir);
	struct buf note = { 0 };
	bool same;

	same = expected && !file_read(lab_text(lab, "%s/" NOTE_NAME, state_dir), 4096, &note) &&
	       !strcmp(buf_text(&note), expected);
	buf_free(&note);
	return same;
}

static bool has(struct lab *lab, const char *state_dir, const char *name)
{
	return !access(lab_text(lab, "%s/%s", state_dir, name), F_OK);
}

static bool plugin_listens(const char *state_dir)
{
	json_t *request = json_pack("{ss}", "command", "status"), *reply = NULL;
	int error = control_call(state_dir, request, SECOND, &reply);

	json_decref(request);
	json_decref(reply);
	return error != -ENOENT && error != -ECONNREFUSED && error != -ENOTDIR;
}

int state_check_free(struct lab *lab, const char *state_dir)
{
	const char *reason = NULL;

	if (!strcmp(lab_absolute(lab, state_dir), lab_absolute(lab, IBTENANT_STATE_DIR)))
		reason = "it is the real subnet manager's default state folder";
	else if (has(lab, state_dir, CONTROL_SOCKET_NAME) && plugin_listens(state_dir))
		reason = "a subnet manager is using it";
	else if ((has(lab, state_dir, "audit") || store_exists(state_dir) ||
		  has(lab, state_dir, STORE_PARTITION_FILE)) &&
		 !left_by_a_lab(lab, state_dir))
		reason = "a subnet manager outside a lab has used it";
	if (!reason)
		return 0;
	return lab_fail(lab, "the lab will not use %s: %s; name an empty folder instead", state_dir,
			reason);
}

void state_release(struct lab *lab, const char *state_dir)
{
	const char *note = note_for(lab, state_dir);

	if (plugin_listens(state_dir))
		return;
	unlink(lab_text(lab, "%s/" CONTROL_SOCKET_NAME, state_dir));
	/* If this fails, the next lab refuses the folder, which is the safe side. */
	if (note)
		file_publish(lab_text(lab, "%s/" NOTE_NAME, state_dir), note, strlen(note), 0640);
}
