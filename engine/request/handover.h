/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A planned change of master. The request only commits which manager is preferred. Each manager
 * then ranks itself (engine/shared/peers.h), InfiniBand elects, and the status shows the outcome.
 */
#ifndef IBTENANT_ENGINE_REQUEST_HANDOVER_H
#define IBTENANT_ENGINE_REQUEST_HANDOVER_H

#include "engine/request/request.h"

request_handler handle_handover;
/* For a standby, which is the one meant if the request names none. */
request_handler pack_handover;

#endif
