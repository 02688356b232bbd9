/* SPDX-License-Identifier: BSD-2-Clause */
/* Our functions in front of OpenSM's packet handlers. */
#include "plugin/guard/screen.h"

static void dispatch(void *context, void *packet)
{
	const struct screen *screen = context;

	screen->look(screen, packet);
}

void screen_put_up(struct screen *screen, cl_disp_reg_handle_t registration, screen_fn *look,
		   void *self)
{
	cl_disp_reg_info_t *entry = (cl_disp_reg_info_t *)registration;

	/* A single-threaded OpenSM has no dispatcher of its own for the SA's writes. */
	if (!entry)
		return;
	*screen = (struct screen){ look, self, entry->pfn_rcv_callback, (void *)entry->context };
	entry->pfn_rcv_callback = dispatch;
	entry->context = screen;
}

void screen_pass(const struct screen *screen, osm_madw_t *packet)
{
	screen->handler(screen->handler_context, packet);
}

void screen_follow_policy(struct plugin *plugin, struct policy **copy)
{
	struct policy *old = *copy,
		      *current = plugin->engine.state.in_force ? plugin->engine.policy : NULL;

	if (old == current)
		return;
	cl_plock_excl_acquire(&plugin->osm->lock);
	*copy = policy_ref(current);
	cl_plock_release(&plugin->osm->lock);
	policy_unref(old);
}
