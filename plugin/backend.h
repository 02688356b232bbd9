/* SPDX-License-Identifier: BSD-2-Clause */
/* OpenSM, as the engine sees it. */
#ifndef IBTENANT_PLUGIN_BACKEND_H
#define IBTENANT_PLUGIN_BACKEND_H

#include "engine/core/backend.h"

extern const struct backend opensm_backend;

#endif
