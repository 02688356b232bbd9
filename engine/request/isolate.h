/* SPDX-License-Identifier: BSD-2-Clause */
/* Cuts hosts off, and takes them back. Neither reads the policy folder. */
#ifndef IBTENANT_ENGINE_REQUEST_ISOLATE_H
#define IBTENANT_ENGINE_REQUEST_ISOLATE_H

#include "engine/request/request.h"

request_handler handle_isolate, handle_release;

#endif
