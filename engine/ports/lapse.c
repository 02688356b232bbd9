/* SPDX-License-Identifier: BSD-2-Clause */
/* Notes a lapse. */
#include "engine/ports/lapse.h"

#include "engine/ports/lingering.h"

void lapse_note(struct engine *engine, enum lapse lapse)
{
	if (lapse <= engine->state.lapse)
		return;
	engine->lapses++;
	engine->state.sole_master = false;
	if (engine_is_master(engine))
		lingering_note_unconfirmed_ports(engine);
	engine->state.lapse = lapse;
}
