/* SPDX-License-Identifier: BSD-2-Clause */
/* A standby's watch over the fabric. */
#ifndef IBTENANT_ENGINE_TRUST_STANDBY_H
#define IBTENANT_ENGINE_TRUST_STANDBY_H

#include "engine/core/feature.h"

extern const struct feature standby_feature;

#endif
