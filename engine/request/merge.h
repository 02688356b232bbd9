/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What a standby has changed while it had no shared store, or as a master before that, goes to the
 * master in a request. policy/merge.h says what is kept.
 */
#ifndef IBTENANT_ENGINE_REQUEST_MERGE_H
#define IBTENANT_ENGINE_REQUEST_MERGE_H

#include "engine/request/request.h"

request_handler handle_merge;

/* The body of that request. NULL if there is nothing to merge, or no memory. */
json_t *merge_request(const struct engine *engine);
/* For a standby that has stored a change which only takes away. */
enum request_error merge_later(struct request *request);

#endif
