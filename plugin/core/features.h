/* SPDX-License-Identifier: BSD-2-Clause */
/* The features that need OpenSM itself. */
#ifndef IBTENANT_PLUGIN_CORE_FEATURES_H
#define IBTENANT_PLUGIN_CORE_FEATURES_H

#include "engine/core/feature.h"

extern const struct feature duplicates_feature;
extern const struct feature intruders_feature;
extern const struct feature managers_feature;
extern const struct feature node_info_feature;
extern const struct feature qos_feature;
extern const struct feature routing_feature;
extern const struct feature sa_guard_feature;
extern const struct feature speeds_feature;

#endif
