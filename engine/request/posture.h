/* SPDX-License-Identifier: BSD-2-Clause */
/* How hardened the fabric is. The back end makes the checks. */
#ifndef IBTENANT_ENGINE_REQUEST_POSTURE_H
#define IBTENANT_ENGINE_REQUEST_POSTURE_H

#include "engine/core/feature.h"
#include "engine/request/request.h"

request_handler handle_posture;
/* For a standby: its own checks, which the master's answer takes in. */
request_handler pack_posture;

/* Keeps the latest posture in the audit log. */
extern const struct feature posture_feature;

#endif
