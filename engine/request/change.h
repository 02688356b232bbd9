/* SPDX-License-Identifier: BSD-2-Clause */
/* The requests about the policy files. */
#ifndef IBTENANT_ENGINE_REQUEST_CHANGE_H
#define IBTENANT_ENGINE_REQUEST_CHANGE_H

#include "engine/request/request.h"

request_handler handle_plan;
request_handler handle_apply;
request_handler handle_confirm;

/* For a change of the files with this digest, whose reply has had to wait until now. */
void conclude_late(struct engine *engine, struct request *request, const char *files_digest);

#endif
