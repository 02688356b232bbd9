/* SPDX-License-Identifier: BSD-2-Clause */
/* The list of faults. */
#include "engine/faults/fault.h"

static void fault_free(struct fault *fault)
{
	buf_free(&fault->subject);
	buf_free(&fault->message);
	buf_free(&fault->fix);
	array_free(&fault->ports);
	array_free(&fault->switches);
	array_free(&fault->sides);
	free(fault->side_of);
}

void fault_add(struct search *search, struct fault *fault)
{
	search->found.failed |= fault->subject.failed || fault->message.failed ||
				fault->fix.failed || fault->ports.failed ||
				fault->switches.failed || fault->sides.failed;
	if (!array_add(&search->found, *fault))
		fault_free(fault);
}

void fault_list_free(struct fault_list *list)
{
	array_for_each(fault, list)
		fault_free(fault);
	array_free(list);
}
