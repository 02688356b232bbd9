/* SPDX-License-Identifier: BSD-2-Clause */
/* Tells a first start from a state folder that was lost or damaged. */
#include "engine/store/found_state.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/file.h"
#include "lib/log/reader.h"
#include "policy/render.h"

/* With no policy, the plugin itself writes only the closed file. */
static bool has_net_from_activate(const char *state_dir)
{
	char path[PATH_MAX];

	return !path_join(path, state_dir, STORE_PARTITION_FILE) && !access(path, F_OK) &&
	       !file_holds(path, closed_partition_file, strlen(closed_partition_file));
}

/* `verify --record` numbers generations too, but writes none of these records. */
static bool log_shows_policy_in_force(const char *state_dir)
{
	struct log_reader *reader = NULL;
	struct log_line line;
	int result = log_reader_open(state_dir, NULL, INT64_MAX, 0, &reader);
	bool found = false;

	while (result >= 0 && !found && (result = log_reader_next(reader, &line)) > 0)
		found = line.generation &&
			(log_line_is(&line, "decision") || log_line_is(&line, "role") ||
			 log_line_is(&line, "posture"));
	log_reader_close(reader);
	return found;
}

int found_state_read(const char *state_dir, struct found_state *found, struct diags *diags)
{
	int error = store_load(state_dir, &found->state, diags);

	if (error == -EBADMSG)
		return store_set_aside(state_dir, found->set_aside);
	if (error && error != -ENOENT)
		return error;
	found->blank = error && !has_net_from_activate(state_dir);
	found->lost = !found->state.in_force && log_shows_policy_in_force(state_dir);
	return 0;
}
