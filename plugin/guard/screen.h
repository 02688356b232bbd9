/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A screen sees packets before OpenSM does. Events cannot veto, so a screen takes the place of
 * OpenSM's handler in its dispatcher, and passes on what it accepts.
 *
 * A screen's function runs on a dispatcher thread with no lock held. It may take OpenSM's lock, and
 * never the engine's. OpenSM stops its dispatchers before it destroys plugins, so a screen is never
 * taken down.
 */
#ifndef IBTENANT_PLUGIN_GUARD_SCREEN_H
#define IBTENANT_PLUGIN_GUARD_SCREEN_H

#include "plugin/core/plugin.h"

struct screen;
typedef void screen_fn(const struct screen *screen, osm_madw_t *packet);

struct screen {
	screen_fn *look;
	void *self;
	cl_pfn_msgrcv_cb_t handler; /* OpenSM's own */
	void *handler_context;
};

/* Only in a feature's create(), when no packet can arrive yet, and once nothing else can fail. */
void screen_put_up(struct screen *screen, cl_disp_reg_handle_t registration, screen_fn *look,
		   void *self);
/* Hands the packet to OpenSM. Call it without OpenSM's lock. */
void screen_pass(const struct screen *screen, osm_madw_t *packet);

/*
 * Makes `*copy` a reference to the policy in force, or NULL while there has never been one. A
 * screen reads it under OpenSM's lock. Call it without OpenSM's lock.
 */
void screen_follow_policy(struct plugin *plugin, struct policy **copy);

#endif
