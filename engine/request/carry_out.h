/* SPDX-License-Identifier: BSD-2-Clause */
/* The round that a request has asked for, and what its reply says of it. */
#ifndef IBTENANT_ENGINE_REQUEST_CARRY_OUT_H
#define IBTENANT_ENGINE_REQUEST_CARRY_OUT_H

#include "engine/core/error.h"
#include "engine/request/request.h"

/* The request must stay where it is until the round has ended. */
void carry_out_begin(struct engine *engine, struct request *request);
/* Once it has: sets the result. It is an error if a port that it concerns is not confirmed. */
enum request_error carry_out_end(struct engine *engine, struct request *request);
/* For the ports that were left `awaiting`: lists those that are not confirmed, or returns true. */
bool carry_out_late(struct engine *engine, struct request *request);

#endif
