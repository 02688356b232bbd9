/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Finds earlier policies in this manager's own audit log, for `rollback`. The log lies in the state
 * folder with the stored policy and the signing key, and is trusted as far as they are: the records
 * that are used must follow each other's hashes up to the next signature, which must hold and be by
 * one of this folder's keys. The full checks of lib/log/reader.h are kept out of OpenSM.
 * With a shared store, the generations of kept.h come on top.
 *
 * Both functions block for as long as the disk takes, and read a few of the log's files. They
 * return NULL when out of memory. An answer has "error", an errno, if the log cannot be read, and
 * "oldest", the first generation on record or 0.
 */
#ifndef IBTENANT_ENGINE_STORE_LOOK_BACK_H
#define IBTENANT_ENGINE_STORE_LOOK_BACK_H

#include <jansson.h>
#include <stdint.h>

/*
 * If the generation is on record, the answer has "policy" for files_from_json() and "origin":
 * {generation, time, cause, actor, reason}. If damage is in the way, it has "damaged".
 */
json_t *look_back_for_policy(const char *state_dir, uint64_t generation);

/*
 * One page of the generations that changed the operator's files, as "generations": each an origin
 * with "files" and "restored", oldest first. Page 0 is the newest, and "next" is the one before.
 * Unless "withdrawn_from" is 0, what earlier pages have from that number on no longer counts.
 */
json_t *look_back_for_changes(const char *state_dir, uint64_t page);

#endif
