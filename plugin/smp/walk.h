/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Finds the running ports and reads their key tables, by Gets alone and a switch at a time. It uses
 * nothing of OpenSM's subnet, which a standby does not keep up to date. Links that are not Active
 * carry no traffic and are not followed. Needs the plugin's lock and not OpenSM's.
 */
#ifndef IBTENANT_PLUGIN_SMP_WALK_H
#define IBTENANT_PLUGIN_SMP_WALK_H

#include "plugin/core/plugin.h"

struct walked_port {
	uint64_t guid;
	struct reading reading; /* without the empty slots at the end of each table */
	bool unenforced;        /* its switch port could enforce, and does not */
};

/* Start from { 0 }. */
struct walk {
	struct fabric *fabric; /* without the cables between switches; finished when the walk is */
	struct buf ports;      /* of struct walked_port: the endports that were read whole */
	size_t unread;         /* switches and ports that were not */
	struct {
		uint64_t switch_guid; /* 0 for our own port */
		uint8_t port;
	} first_unread;

	/* Private. */
	struct arena *arena;
	cl_qmap_t switches; /* by GUID */
	struct buf queue;   /* of struct walked_switch * */
	size_t visited;
	uint16_t master_lid;
	bool failed;
};

/* Returns 1 while there is more to do, 0 at the end, or -ENOMEM. */
int walk_step(struct plugin *plugin, struct walk *walk);
/* Leaves it ready to start again. */
void walk_free(struct walk *walk);

#endif
