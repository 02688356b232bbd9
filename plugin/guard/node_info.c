/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Keeps impossible NodeInfo out of discovery. OpenSM indexes its arrays by the port number that a
 * device states, and reads as many keys as it claims. Without its answer, the link stays down.
 */
#include <stdlib.h>

#include "engine/core/alarm.h"
#include "engine/core/feature.h"
#include "engine/ports/ports.h"
#include "plugin/guard/screen.h"
#include "plugin/subnet/subnet.h"

/* The cable down which a bad answer came. */
struct rejection {
	uint64_t switch_guid;
	uint8_t switch_port;
	const char *fault;
};

struct rejections ARRAY_OF(struct rejection);

struct node_screen {
	struct plugin *plugin;
	struct screen screen;
	struct rejections rejections; /* since the last discovery ended; under OpenSM's lock */
	int64_t last_sweep;
};

static const char *fault_in_subnet(osm_opensm_t *osm, const uint8_t *data)
{
	struct node_info info = node_info_decode(data);
	osm_node_t *known = osm_get_node_by_guid(&osm->subn, cl_hton64(info.guid));

	if (known && info.local_port >= osm_node_get_num_physp(known))
		return "claims a port that the node with its GUID does not have";
	return node_info_fault(&info);
}

/* Discovery may be repeated without end, so each cable is noted once. */
static void note_rejection(struct node_screen *self, struct rejection rejection)
{
	array_for_each(noted, &self->rejections)
		if (noted->switch_guid == rejection.switch_guid &&
		    noted->switch_port == rejection.switch_port)
			return;
	array_add(&self->rejections, rejection);
}

static void screen_node_info(const struct screen *screen, osm_madw_t *packet)
{
	struct node_screen *self = screen->self;
	osm_opensm_t *osm = self->plugin->osm;
	const ib_smp_t *reply = osm_madw_get_smp_ptr(packet);
	const osm_ni_context_t *request = osm_madw_get_ni_context_ptr(packet);
	const char *fault = NULL;

	/* The first question goes to our own node, down no cable. */
	if (request->node_guid && !ib_smp_get_status(reply)) {
		cl_plock_excl_acquire(&osm->lock);
		fault = fault_in_subnet(osm, ib_smp_get_payload_ptr(reply));
		if (fault)
			note_rejection(self, (struct rejection){ cl_ntoh64(request->node_guid),
								 request->port_num, fault });
		cl_plock_release(&osm->lock);
	}
	if (!fault)
		screen_pass(screen, packet);
}

static void *create(struct engine *engine)
{
	struct plugin *plugin = plugin_of(engine);
	struct node_screen *self = calloc(1, sizeof(*self));

	if (self) {
		self->plugin = plugin;
		screen_put_up(&self->screen, plugin->osm->sm.ni_disp_h, screen_node_info, self);
	}
	return self;
}

static void destroy(void *context)
{
	struct node_screen *self = context;

	array_free(&self->rejections);
	free(self);
}

static void raise_rejection(struct plugin *plugin, const struct rejection *rejection)
{
	struct buf at = { 0 };

	switch_port_name(plugin->engine.policy, rejection->switch_guid, rejection->switch_port,
			 &at);
	alarm_raise(&plugin->engine, ALARM_BAD_DEVICE, buf_text(&at),
		    "unplug it, and check its firmware",
		    "the device on %s %s, so discovery ignores it", buf_text(&at),
		    rejection->fault);
	buf_free(&at);
}

static void discovered(void *context)
{
	struct node_screen *self = context;
	struct plugin *plugin = self->plugin;
	struct rejections rejections;

	if (self->last_sweep == plugin->engine.phase_since)
		return;
	self->last_sweep = plugin->engine.phase_since;
	cl_plock_excl_acquire(&plugin->osm->lock);
	rejections = self->rejections;
	self->rejections = (struct rejections){ 0 };
	cl_plock_release(&plugin->osm->lock);

	alarms_review(&plugin->engine, ALARM_BAD_DEVICE);
	array_for_each(rejection, &rejections)
		raise_rejection(plugin, rejection);
	alarms_settle(&plugin->engine, ALARM_BAD_DEVICE);
	array_free(&rejections);
}

const struct feature node_info_feature = {
	.name = "guard against impossible devices",
	.create = create,
	.destroy = destroy,
	.discovered = discovered,
};
