/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The alarms about the fabric's health: missing switches, and links that are down, are slow or have
 * errors. They concern availability alone, and nothing else in the engine depends on them.
 */
#ifndef IBTENANT_ENGINE_FAULTS_FAULTS_H
#define IBTENANT_ENGINE_FAULTS_FAULTS_H

#include "engine/core/feature.h"

/* Restates the alarms if a round has outdated them. A request gets its reply before this runs. */
void faults_refresh(struct engine *engine);
/*
 * Takes the link on this switch port to be as it should be, or with `number` 0 forgets a missing
 * switch. Returns whether there was anything to waive.
 */
bool faults_waive(struct engine *engine, uint64_t switch_guid, uint8_t number);

extern const struct feature faults_feature;

#endif
