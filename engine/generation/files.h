/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The policy folder. Its files come into force only when someone asks, by `apply` or by SIGHUP, or
 * when there is no policy yet. Otherwise it is read only to say whether it has been applied.
 */
#ifndef IBTENANT_ENGINE_GENERATION_FILES_H
#define IBTENANT_ENGINE_GENERATION_FILES_H

#include "engine/core/core.h"

int files_create(struct engine *engine);
void files_destroy(struct engine *engine);

/* The policy folder with the leases in force. NULL after an error. */
struct bundle *files_read(struct engine *engine, struct diags *diags);
/* Records that the files were refused. `bundle` may be NULL. */
void files_reject(struct engine *engine, const struct bundle *bundle, const struct diags *diags,
		  const struct origin *origin);
/* An operator has applied the files, which settles what was wrong with them or with the store. */
void files_note_applied(struct engine *engine);
/* These files of ours have gone to the master, to be applied. */
void files_note_offered(struct engine *engine, const struct bundle *bundle);
/* The last files in force that the folder has seen (base.h). Borrowed; NULL if not known. */
const struct bundle *files_base(const struct engine *engine);

/* Reads the files if a SIGHUP has come, so that later edits are no part of what it asked for. */
void files_note_hangup(struct engine *engine);
/*
 * For a sweep, once engine->decisions is for its fabric. Each returns whether new files are now in
 * force: the first if there was no policy, and the second if a SIGHUP asked. The sender of a
 * SIGHUP goes into `origin`.
 */
bool files_take_first(struct engine *engine, struct origin *origin);
bool files_take_requested(struct engine *engine, struct origin *origin);

/* Whether the folder held anything but the policy in force at the last look. */
bool files_are_unapplied(const struct engine *engine);
/* Whether it had not seen the files in force either. */
bool files_are_stale(const struct engine *engine);
/* Looks now. If the folder is slow to answer, the last look stands. */
void files_look(struct engine *engine);
void files_tick(struct engine *engine, int64_t now);

#endif
