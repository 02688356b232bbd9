/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The two PKey tables that guard a link: the endport's own, and that of its edge port, which is the
 * switch port that it is cabled to.
 */
#ifndef IBTENANT_MAD_LINK_H
#define IBTENANT_MAD_LINK_H

#include <string.h>

#include "lib/ib/pkey.h"
#include "mad/attributes.h"

/* `actual` and `wanted` each have `size` entries, and an empty slot is 0. */
struct table {
	struct smp_target target;
	uint8_t switch_port; /* 0 for an endport's own table */
	uint16_t size;       /* 0 where the device has no table */
	uint16_t room;       /* entries allocated */
	uint16_t *actual;    /* as last read */
	uint16_t *wanted;
	bool fresh;  /* all of `actual` was read just now */
	bool silent; /* the last read or write got no answer */
};

struct link_tables {
	uint64_t guid;
	bool active;          /* the link may be carrying traffic */
	uint64_t switch_guid; /* the switch that the port is on, or is part of; 0 for none */
	struct smp_target to_switch;
	bool cut_off; /* the route to that switch is not to be trusted, so nothing is sent */
	struct table own;
	struct table edge;
	uint8_t enforceable; /* the enforcement bits that the switch advertises */
	uint8_t enforced;    /* those that are on */
};

static inline struct pkeys table_keys(const struct table *table)
{
	return (struct pkeys){ table->actual, table->size };
}

static inline bool table_differs(const struct table *table)
{
	return table->size &&
	       memcmp(table->actual, table->wanted, table->size * sizeof(uint16_t)) != 0;
}

static inline bool link_is_fresh(const struct link_tables *link)
{
	return link->own.fresh && (link->edge.fresh || !link->edge.size);
}

#endif
