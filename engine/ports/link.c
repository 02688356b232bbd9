/* SPDX-License-Identifier: BSD-2-Clause */
/* Compares a link's tables with what is wanted. */
#include "engine/ports/link.h"

#include "policy/layout.h"

void link_want_at_most(struct link_tables *link, struct pkeys allowed)
{
	layout_strip(link->own.actual, allowed, link->own.wanted, link->own.size);
	layout_strip(link->edge.actual, allowed, link->edge.wanted, link->edge.size);
}

void link_want_exactly(struct link_tables *link, struct pkeys pkeys)
{
	layout_port(link->own.actual, pkeys, link->own.wanted, link->own.size);
	if (link->edge.size)
		layout_switch_port((struct pkeys){ link->own.wanted, link->own.size },
				   link->edge.wanted, link->edge.size);
}

bool link_is_as_wanted(const struct link_tables *link)
{
	return !link->cut_off && !link->own.silent && !link->edge.silent &&
	       !table_differs(&link->own) && !table_differs(&link->edge);
}

enum problem link_problem(const struct link_tables *link)
{
	if (link->cut_off)
		return PROBLEM_SWITCH_MOVED;
	if (link->edge.silent)
		return PROBLEM_EDGE_SILENT;
	if (link->own.silent)
		return PROBLEM_SILENT;
	if (table_differs(&link->own))
		return PROBLEM_OTHER_KEYS;
	if (table_differs(&link->edge))
		return PROBLEM_EDGE_OTHER_KEYS;
	return link->enforceable & ~link->enforced ? PROBLEM_NOT_ENFORCING : PROBLEM_NONE;
}

struct reading link_reading(const struct link_tables *link)
{
	return (struct reading){
		.port_read = !link->cut_off && !link->own.silent,
		.port = table_keys(&link->own),
		.switch_read = !link->cut_off && link->edge.size && !link->edge.silent,
		.switch_port = table_keys(&link->edge),
	};
}

const char *problem_text(enum problem problem)
{
	static const char *const texts[] = {
		[PROBLEM_SWITCH_MOVED] = "its switch is not where the last sweep found it",
		[PROBLEM_EDGE_SILENT] = "its switch port does not answer",
		[PROBLEM_SILENT] = "the port does not answer",
		[PROBLEM_OTHER_KEYS] = "the port's table holds other keys",
		[PROBLEM_EDGE_OTHER_KEYS] = "its switch port's table holds other keys",
		[PROBLEM_NOT_ENFORCING] = "enforcement is off on its switch port",
		[PROBLEM_LOST] = "the port has stopped answering",
		[PROBLEM_UNPOLICED] = "its switch port has not confirmed its QoS policing",
		[PROBLEM_WAITS_FOR_MASTERSHIP] = ("its new keys wait until this subnet manager is "
						  "known to be the only master"),
		[PROBLEM_WAITS_FOR_STORE] =
			"its new keys wait until the state folder can be written",
		[PROBLEM_WAITS_FOR_COMMIT] =
			"its new keys wait until this manager can write to the shared store",
		[PROBLEM_WAITS_FOR_PORT] =
			"its new keys wait until they are confirmed gone elsewhere",
		[PROBLEM_NO_MEMORY] = "the subnet manager ran out of memory",
	};

	return texts[problem];
}
