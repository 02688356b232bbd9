/* SPDX-License-Identifier: BSD-2-Clause */
/* Any part of the engine may find a lapse. engine/trust/doubt.h says what follows from one. */
#ifndef IBTENANT_ENGINE_PORTS_LAPSE_H
#define IBTENANT_ENGINE_PORTS_LAPSE_H

#include "engine/core/core.h"

/* Nothing is written to the fabric from here until the next sweep has examined the ports. */
void lapse_note(struct engine *engine, enum lapse lapse);

#endif
