/* SPDX-License-Identifier: BSD-2-Clause */
/* The metrics file. */
#ifndef IBTENANT_ENGINE_SERVICE_METRICS_H
#define IBTENANT_ENGINE_SERVICE_METRICS_H

#include "engine/core/feature.h"

extern const struct feature metrics_feature;

#endif
