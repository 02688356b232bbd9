/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What a host may ask of the subnet administrator. OpenSM lets any port write records about others,
 * without limit. Here a port outside management writes only its tenant's, and only its share.
 */
#include <stdatomic.h>
#include <stdlib.h>

#include "engine/core/alarm.h"
#include "engine/core/feature.h"
#include "plugin/guard/managers.h"
#include "plugin/guard/sa_records.h"
#include "plugin/guard/screen.h"
#include "plugin/partitions/groups.h"
#include "plugin/subnet/subnet.h"

#define MAX_SERVICES_PER_PORT 32
/* A port's warning stands this long after its last refusal. */
#define WARN_FOR (600 * SECOND)
#define MAX_WARNED_PORTS 64

struct refusal {
	uint64_t guid;
	const char *what; /* static text */
	int64_t when;     /* monotonic */
};

struct sa_guard {
	struct plugin *plugin;
	struct screen screens[7];
	atomic_bool refused; /* since the warnings were last stated */
	int64_t next_review; /* monotonic; 0 while no warning stands */

	/* Under OpenSM's lock. */
	struct policy *policy;
	struct refusal refusals[MAX_WARNED_PORTS];
	size_t refusal_count;
};

/* A quarantined HCA shares no key with its tenant, and so cannot act for it. */
static bool may_act_for(const struct sa_guard *self, const osm_port_t *sender,
			const osm_port_t *port)
{
	return port &&
	       (port == sender ||
		(subnet_port_owner(self->policy, sender) == subnet_port_owner(self->policy, port) &&
		 osm_physp_share_pkey(&self->plugin->osm->log, sender->p_physp, port->p_physp,
				      self->plugin->osm->subn.opt.allow_both_pkeys)));
}

/* The judges return NULL for a request that may pass, and else what the port tried to do. */
static const char *judge_alias(struct sa_guard *self, const osm_port_t *sender,
			       const ib_sa_mad_t *request)
{
	osm_opensm_t *osm = self->plugin->osm;
	const ib_guidinfo_record_t *record = ib_sa_mad_get_payload_ptr(request);
	const osm_port_t *port = osm_get_port_by_lid(&osm->subn, record->lid);

	if (!may_act_for(self, sender, port))
		return "change the alias GUIDs of a port that is not its tenant's";
	for (int i = 0; request->method == IB_MAD_METHOD_SET && i < GUID_TABLE_MAX_ENTRIES; i++) {
		ib_net64_t guid = record->guid_info.guid[i];

		if (guid && guid != port->guid && guid_is_taken(osm, self->policy, guid))
			return "take another port's GUID as an alias";
	}
	return NULL;
}

static const char *judge_service(struct sa_guard *self, const osm_port_t *sender,
				 const ib_sa_mad_t *request)
{
	osm_opensm_t *osm = self->plugin->osm;
	ib_service_record_t *record = ib_sa_mad_get_payload_ptr(request);
	osm_port_t *port = service_port(osm, record);
	cl_qlist_t *services = &osm->subn.sa_sr_list;
	size_t owned = 0;

	if (!may_act_for(self, sender, port))
		return "change the service records of a port that is not its tenant's";
	if (request->method != IB_MAD_METHOD_SET)
		return NULL;
	if (service_key_is_foreign(osm, record, port))
		return "register a service under a key that it does not hold";
	for (cl_list_item_t *item = cl_qlist_head(services); item != cl_qlist_end(services);
	     item = cl_qlist_next(item))
		owned += service_port(osm, &((osm_svcr_t *)item)->service_record) == port;
	if (owned >= MAX_SERVICES_PER_PORT && !osm_svcr_get_by_rid(&osm->subn, &osm->log, record))
		return "register more services than a port may have";
	return NULL;
}

static const char *judge_membership(struct sa_guard *self, const osm_port_t *sender,
				    const ib_sa_mad_t *request)
{
	osm_opensm_t *osm = self->plugin->osm;
	ib_member_rec_t *record = ib_sa_mad_get_payload_ptr(request);
	const osm_port_t *port =
		osm_get_port_by_alias_guid(&osm->subn, record->port_gid.unicast.interface_id);

	if (!may_act_for(self, sender, port))
		return "change the multicast groups of a port that is not its tenant's";
	if (request->method != IB_MAD_METHOD_SET || osm_get_mgrp_by_mgid(&osm->subn, &record->mgid))
		return NULL;
	if (group_names_another_key(record))
		return "create a multicast group of another partition";
	if (groups_share_is_used(osm, self->policy, port))
		return "create more than its tenant's share of the multicast groups";
	return NULL;
}

static const char *judge(struct sa_guard *self, const osm_port_t *sender,
			 const ib_sa_mad_t *request)
{
	switch (request->attr_id) {
	case IB_MAD_ATTR_GUIDINFO_RECORD:
		return judge_alias(self, sender, request);
	case IB_MAD_ATTR_SERVICE_RECORD:
		return judge_service(self, sender, request);
	default:
		return judge_membership(self, sender, request);
	}
}

static void note_refusal(struct sa_guard *self, const osm_port_t *sender, const char *what)
{
	uint64_t guid = cl_ntoh64(sender->guid);
	size_t at = 0;

	while (at < self->refusal_count && self->refusals[at].guid != guid)
		at++;
	if (at == MAX_WARNED_PORTS)
		return;
	self->refusals[at] = (struct refusal){ guid, what, clock_monotonic() };
	self->refusal_count += at == self->refusal_count;
	self->refused = true;
}

static osm_port_t *sender_of(osm_opensm_t *osm, osm_madw_t *packet)
{
	return osm_get_port_by_mad_addr(&osm->log, &osm->subn, osm_madw_get_mad_addr_ptr(packet));
}

static bool is_trusted(const struct sa_guard *self, osm_port_t *sender)
{
	return sender && (sender->guid == self->plugin->osm->subn.sm_port_guid ||
			  (self->policy && port_is_management(self->policy, sender->p_physp)));
}

static void screen_write(const struct screen *screen, osm_madw_t *packet)
{
	struct sa_guard *self = screen->self;
	osm_opensm_t *osm = self->plugin->osm;
	const ib_sa_mad_t *request = osm_madw_get_sa_mad_ptr(packet);
	bool refuse = false;

	if (request->method == IB_MAD_METHOD_SET || request->method == IB_MAD_METHOD_DELETE) {
		osm_port_t *sender;
		const char *what;

		cl_plock_excl_acquire(&osm->lock);
		sender = sender_of(osm, packet);
		what = sender && !is_trusted(self, sender) ? judge(self, sender, request) : NULL;
		if (what)
			note_refusal(self, sender, what);
		refuse = what || !sender;
		cl_plock_release(&osm->lock);
	}
	if (refuse)
		osm_sa_send_error(&osm->sa, packet, IB_SA_MAD_STATUS_DENIED);
	else
		screen_pass(screen, packet);
}

/* OpenSM shows the M_Key to whoever gives the sa_key, which may be the default. */
static void screen_port_query(const struct screen *screen, osm_madw_t *packet)
{
	struct sa_guard *self = screen->self;
	osm_opensm_t *osm = self->plugin->osm;

	cl_plock_acquire(&osm->lock);
	if (!is_trusted(self, sender_of(osm, packet)))
		osm_madw_get_sa_mad_ptr(packet)->sm_key = 0;
	cl_plock_release(&osm->lock);
	screen_pass(screen, packet);
}

static void *create(struct engine *engine)
{
	struct plugin *plugin = plugin_of(engine);
	const osm_sa_t *sa = &plugin->osm->sa;
	const cl_disp_reg_handle_t writes[] = {
		sa->gir_disp_h,     sa->sr_disp_h,     sa->mcmr_disp_h,
		sa->gir_set_disp_h, sa->sr_set_disp_h, sa->mcmr_set_disp_h,
	};
	struct sa_guard *self = calloc(1, sizeof(*self));

	_Static_assert(ARRAY_SIZE(self->screens) == ARRAY_SIZE(writes) + 1, "one for each handler");
	if (!self)
		return NULL;
	self->plugin = plugin;
	screen_follow_policy(plugin, &self->policy);
	screen_put_up(&self->screens[0], sa->pir_disp_h, screen_port_query, self);
	for (size_t i = 0; i < ARRAY_SIZE(writes); i++)
		screen_put_up(&self->screens[i + 1], writes[i], screen_write, self);
	return self;
}

static void destroy(void *context)
{
	struct sa_guard *self = context;

	policy_unref(self->policy);
	free(self);
}

static void discovered(void *context)
{
	struct sa_guard *self = context;

	cl_plock_excl_acquire(&self->plugin->osm->lock);
	aliases_prune(self->plugin);
	cl_plock_release(&self->plugin->osm->lock);
}

static bool tighten(void *context, const struct change *change)
{
	struct sa_guard *self = context;

	(void)change;
	screen_follow_policy(self->plugin, &self->policy);
	cl_plock_excl_acquire(&self->plugin->osm->lock);
	services_prune(self->plugin);
	cl_plock_release(&self->plugin->osm->lock);
	return true;
}

static void warn_of(struct plugin *plugin, const struct refusal *refusal)
{
	struct buf name = { 0 };

	policy_port_name(plugin->engine.policy, refusal->guid, &name);
	alarm_warn(&plugin->engine, ALARM_SA_REFUSED, buf_text(&name),
		   "find the program on that host, or add the host to `management` if it must do "
		   "this",
		   "%s tried to %s, and was refused", buf_text(&name), refusal->what);
	buf_free(&name);
}

static void tick(void *context, int64_t now)
{
	struct sa_guard *self = context;
	struct plugin *plugin = self->plugin;
	size_t kept = 0;

	/* A sweep can hold OpenSM's lock for long. */
	if (plugin->engine.phase != PHASE_IDLE || now < self->next_review ||
	    (!atomic_exchange(&self->refused, false) && !self->next_review))
		return;
	alarms_review(&plugin->engine, ALARM_SA_REFUSED);
	cl_plock_excl_acquire(&plugin->osm->lock);
	for (size_t i = 0; i < self->refusal_count; i++) {
		if (now - self->refusals[i].when > WARN_FOR)
			continue;
		warn_of(plugin, &self->refusals[i]);
		self->refusals[kept++] = self->refusals[i];
	}
	self->refusal_count = kept;
	cl_plock_release(&plugin->osm->lock);
	alarms_settle(&plugin->engine, ALARM_SA_REFUSED);
	self->next_review = kept ? now + SECOND : 0;
}

const struct feature sa_guard_feature = {
	.name = "guard of the subnet administrator",
	.create = create,
	.destroy = destroy,
	.discovered = discovered,
	.tighten = tighten,
	.tick = tick,
};
