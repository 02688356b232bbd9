/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The shared store's generations that changed the operator's files, as its helper keeps them in the
 * state folder. They are what the managers agreed on, so where this manager's log has another
 * policy under the same number, they win. A file that is damaged counts as missing.
 */
#ifndef IBTENANT_ENGINE_STORE_KEPT_H
#define IBTENANT_ENGINE_STORE_KEPT_H

#include <jansson.h>

#include "lib/base/array.h"

struct kept_numbers ARRAY_OF(uint64_t);

/* These return 0 or -ENOMEM. */

/* Appends their numbers in order. */
int kept_list(const char *state_dir, struct kept_numbers *numbers);
/* Replaces `*answer` by {"origin", "policy"} if that generation is kept, and it has another. */
int kept_amend_policy(const char *state_dir, uint64_t generation, json_t **answer);
/*
 * Does the same for the generations above `after` and up to `last`, in an array of changes as
 * look_back_for_changes() gives them. `logged` has what the log knows of those generations: each
 * `generation`, with the `sums` of the operator's files by name.
 */
int kept_amend_changes(const char *state_dir, const struct kept_numbers *numbers, uint64_t after,
		       uint64_t last, const json_t *logged, json_t *changes);

#endif
