/* SPDX-License-Identifier: BSD-2-Clause */
/* The questions about the state of the engine. */
#ifndef IBTENANT_ENGINE_REQUEST_QUERY_H
#define IBTENANT_ENGINE_REQUEST_QUERY_H

#include "engine/request/request.h"

request_handler handle_status;
request_handler handle_ports;
request_handler handle_switches;
request_handler handle_policy;

/* The reply to `status`, as ibtenant(8) describes it. NULL when out of memory. */
json_t *engine_status(struct engine *engine);

#endif
