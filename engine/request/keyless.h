/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * After a lapse, a port with only the default key may be one that was isolated without our knowing:
 * on another manager, or since the backup. The files do not say so, and `apply` would undo that.
 */
#ifndef IBTENANT_ENGINE_REQUEST_KEYLESS_H
#define IBTENANT_ENGINE_REQUEST_KEYLESS_H

#include "engine/request/request.h"

/* Puts those that `after` gives keys first in the warnings of `plan`, as json_with() would. */
json_t *keyless_warn(const struct engine *engine, const struct decisions *after, json_t *plan);
/* Refuses the request if one of them was found running so, and did not just link up. */
enum request_error keyless_refuse(const struct engine *engine, const struct decisions *after,
				  struct request *request);

#endif
