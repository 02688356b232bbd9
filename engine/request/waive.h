/* SPDX-License-Identifier: BSD-2-Clause */
/* An operator's word that ports which we cannot reach are down. */
#ifndef IBTENANT_ENGINE_REQUEST_WAIVE_H
#define IBTENANT_ENGINE_REQUEST_WAIVE_H

#include "engine/request/request.h"

request_handler handle_waive;

#endif
