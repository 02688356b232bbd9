/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The policy folder. Its files come into force only when someone asks, by `apply` or by SIGHUP, or
 * when there is no policy yet. Otherwise it is read only to say whether it has been applied.
 * Needs the plugin's lock.
 */
#ifndef IBTENANT_ENGINE_GENERATION_FILES_H
#define IBTENANT_ENGINE_GENERATION_FILES_H

#include "plugin/core/plugin.h"

int files_create(struct plugin *plugin);
void files_destroy(struct plugin *plugin);

/* The policy folder with the leases in force. NULL after an error. */
struct bundle *files_read(struct plugin *plugin, struct diags *diags);
/* Records that the files were refused. `bundle` may be NULL. */
void files_reject(struct plugin *plugin, const struct bundle *bundle, const struct diags *diags,
		  const struct origin *origin);
/* An operator has applied the files, which settles what was wrong with them or with the store. */
void files_note_applied(struct plugin *plugin);

/* Reads the files if a SIGHUP has come, so that later edits are no part of what it asked for. */
void files_note_hangup(struct plugin *plugin);
/*
 * For a sweep, once plugin->decisions is for its fabric. Each returns whether new files are now in
 * force: the first if there was no policy, and the second if a SIGHUP asked. The sender of a
 * SIGHUP goes into `origin`.
 */
bool files_take_first(struct plugin *plugin, struct origin *origin);
bool files_take_requested(struct plugin *plugin, struct origin *origin);

/* Whether the folder held anything but the policy in force at the last look. */
bool files_are_unapplied(const struct plugin *plugin);
/* Looks now. If the folder is slow to answer, the last look stands. */
void files_look(struct plugin *plugin);
void files_tick(struct plugin *plugin, int64_t now);

#endif
