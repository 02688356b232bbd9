/* SPDX-License-Identifier: BSD-2-Clause */
/* The table of requests. */
#ifndef IBTENANT_ENGINE_REQUEST_TABLE_H
#define IBTENANT_ENGINE_REQUEST_TABLE_H

#include "engine/request/request.h"

/* NULL for a command that the engine does not know. */
const struct request_kind *request_kind_of(const json_t *body);

#endif
