/* SPDX-License-Identifier: BSD-2-Clause */
/* The fake back end's table of operations. */
#ifndef IBTENANT_TESTS_SIM_BACKEND_H
#define IBTENANT_TESTS_SIM_BACKEND_H

#include "tests/sim/server.h"

/* The synchronous one, or the resumable one, as the server is configured. */
const struct backend *backend_for(const struct server *server);

#endif
