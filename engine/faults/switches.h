/* SPDX-License-Identifier: BSD-2-Clause */
/* Switches that the inventory has, or that were in use, and that the fabric lacks. */
#ifndef IBTENANT_ENGINE_FAULTS_SWITCHES_H
#define IBTENANT_ENGINE_FAULTS_SWITCHES_H

#include "engine/faults/fault.h"

/* Also adds the ports behind them to `explained`, which it leaves sorted. */
void find_missing_switches(struct search *search);

#endif
