/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The two PKey tables that guard a link, a port's own and its switch port's, on the devices.
 * Whatever is read goes into OpenSM's cache too, which keeps its path records true and its PKey
 * manager idle. Call with the plugin's lock held and OpenSM's not, unless noted.
 */
#ifndef IBTENANT_PLUGIN_SMP_TABLES_H
#define IBTENANT_PLUGIN_SMP_TABLES_H

#include "plugin/core/plugin.h"

struct table {
	struct smp_target target;
	uint8_t switch_port; /* 0 for a port's own table */
	uint16_t size;       /* 0 where the device has no table */
	uint16_t room;       /* entries allocated */
	uint16_t *held;      /* as last read */
	uint16_t *wanted;
	bool fresh;  /* all of `held` was read just now */
	bool silent; /* the last read or write got no answer */
};

struct link_tables {
	uint64_t guid;
	bool active; /* the link may be carrying traffic */
	uint64_t
		switch_guid; /* the switch that the port is on, or is part of; 0 if there is none */
	struct smp_target to_switch;
	bool cut_off; /* the route to that switch is not to be trusted */
	struct table own;
	struct table edge;
	uint8_t enforceable; /* the enforcement bits that the switch advertises */
	uint8_t enforced;    /* those that are on */
};

/*
 * Fills `link` from OpenSM's cache, with `wanted` equal to `held`. Needs OpenSM's lock. Returns 0,
 * -ENOENT for a port that OpenSM no longer has, or -ENOMEM. `link` starts zeroed, or is one that
 * was loaded before and whose memory is then used again.
 */
int link_load(struct plugin *plugin, struct arena *arena, uint64_t guid, struct link_tables *link);

static inline struct pkeys table_held(const struct table *table)
{
	return (struct pkeys){ table->held, table->size };
}

static inline bool link_is_fresh(const struct link_tables *link)
{
	return link->own.fresh && (link->edge.fresh || !link->edge.size);
}

/* Wants no more than `allowed`, and nothing new. */
void link_want_at_most(struct link_tables *link, struct pkeys allowed);
void link_want_exactly(struct link_tables *link, struct pkeys pkeys);

bool table_differs(const struct table *table);
bool link_holds_wanted(const struct link_tables *link);
/* NULL if both tables are as wanted and enforced, else static text that says what is wrong. */
const char *link_problem(const struct link_tables *link);
struct reading link_reading(const struct link_tables *link);

/* Reads both tables whole. */
void links_read(struct plugin *plugin, struct link_tables *const *links, size_t count);
/* Writes the blocks that differ and reads them back, with a few tries; reads all that is not fresh.
 */
void links_program(struct plugin *plugin, struct link_tables *const *links, size_t count);

#endif
