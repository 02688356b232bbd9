/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * With a shared store each manager has a policy folder of its own, and a change may come from any
 * of them. A folder's base is the last files in force that it has seen. If those are no longer in
 * force the folder is stale, and to apply it would undo what another host has applied.
 */
#ifndef IBTENANT_ENGINE_GENERATION_BASE_H
#define IBTENANT_ENGINE_GENERATION_BASE_H

#include "engine/core/core.h"

/* Start from { 0 }. state.folder_base has the digest. */
struct folder_base {
	struct bundle *files;           /* NULL if only the digest has outlasted a restart */
	struct bundle *folder;          /* as last read; NULL if it could not be */
	char offered[DIGEST_TEXT_SIZE]; /* what the master was last asked to apply from here */
};

/* After the stored policy is in force. */
void base_start(struct engine *engine, struct folder_base *base);
void base_free(struct folder_base *base);

/* `folder` is borrowed, and may be NULL. */
void base_note_folder(struct engine *engine, struct folder_base *base, struct bundle *folder);
/* Moves the base on if the folder, as last read, has seen what is in force now. */
void base_review(struct engine *engine, struct folder_base *base);

/* Of any manager's folder, by the digests of its files and of its base. */
bool base_is_stale(const struct engine *engine, const char *files, const char *base);

#endif
