/* SPDX-License-Identifier: BSD-2-Clause */
/* Alarms about ports and options. */
#include "engine/ports/health.h"

#include <string.h>

#include "lib/base/file.h"
#include "lib/base/text.h"
#include "engine/store/folder_store.h"
#include "engine/ports/holds.h"
#include "engine/ports/lingering.h"
#include "plugin/subnet/subnet.h"

#define DEFAULT_SM_KEY 1
#define RECURRING_DRIFTS 3

/* A port's name and cabling, for messages. */
struct whereabouts {
	struct buf name;
	struct buf at;
};

static void locate(const struct plugin *plugin, const struct decision *decision,
		   struct whereabouts *where)
{
	const struct fabric_port *edge = fabric_edge_port(decision->seen);

	buf_reset(&where->name);
	buf_reset(&where->at);
	policy_port_name(plugin->policy, decision->guid, &where->name);
	if (edge)
		cabling_name(plugin->policy, edge, &where->at);
	else
		buf_puts(&where->at, "no switch port");
}

static void raise_quarantine(struct plugin *plugin, const struct decision *decision,
			     const struct whereabouts *where)
{
	const char *name = buf_text(&where->name), *at = buf_text(&where->at);

	switch (decision->status) {
	case PORT_UNKNOWN:
		alarm_raise(plugin, "quarantine", name,
			    "if it belongs here, run `ibtenant enroll --update`, review, and apply",
			    "unknown card %s (\"%s\") at %s gets no tenant's keys", name,
			    decision->seen->node->description, at);
		break;
	case PORT_MISPLACED:
		alarm_raise(plugin, "quarantine", name,
			    "move the cable back, or correct `at` in the inventory and apply",
			    "%s is misplaced: it is pinned to %s/%u but cabled to %s, and gets no "
			    "tenant's keys",
			    name, decision->port->at->name, decision->port->at_port, at);
		break;
	case PORT_DUPLICATE:
		alarm_raise(plugin, "quarantine", name, "unplug the card that is not the real one",
			    "%s at %s has a duplicate GUID and gets no tenant's keys", name, at);
		break;
	default:
		alarm_raise(plugin, "quarantine", name, "run `ibtenant plan` for the reason",
			    "%s at %s is refused: its keys do not fit its tables, or would join "
			    "tenants",
			    name, at);
	}
}

static void review_quarantine(struct plugin *plugin, struct whereabouts *where)
{
	size_t unlisted = 0, not_enforced = 0;

	alarms_review(plugin, "quarantine");
	for (size_t i = 0; i < plugin->ports.count; i++) {
		const struct decision *decision = plugin->ports.items[i]->decision;

		not_enforced += !plugin->ports.items[i]->enforced;
		if (!port_is_quarantined(decision->status))
			continue;
		/* With no inventory, being unknown is the rule and not an event. */
		if (decision->status == PORT_UNKNOWN && !plugin->policy->host_count) {
			unlisted++;
			continue;
		}
		locate(plugin, decision, where);
		raise_quarantine(plugin, decision, where);
	}
	if (unlisted && plugin->state.in_force)
		alarm_warn(plugin, "quarantine", "", "write an inventory with `ibtenant enroll`",
			   "%zu cards are not named in the policy and get no tenant's keys",
			   unlisted);
	alarms_settle(plugin, "quarantine");

	if (not_enforced)
		alarm_warn(
			plugin, "not_enforced", "",
			"use switches that enforce partitions if tenants have root on their hosts",
			"%zu ports are not enforced by this switch: only their own cards check "
			"keys",
			not_enforced);
	else
		alarm_clear(plugin, "not_enforced", "");
}

void health_describe_problem(const struct plugin *plugin, const struct tracked_port *port,
			     struct buf *out)
{
	const struct hold *hold = port_notes_hold(&plugin->state.notes, port->waits_for);
	const struct tracked_port *other = ports_lookup(&plugin->ports, port->waits_for);

	buf_puts(out, port->problem ? port->problem : "");
	if (!port->waits_for || port->waits_for == port->guid)
		return;
	buf_puts(out, "; ");
	policy_port_name(plugin->policy, port->waits_for, out);
	if (hold && other && other->confirmed) {
		buf_puts(out, " is held with them: run `ibtenant apply`");
	} else if (other && !other->withheld) {
		buf_puts(out, " has not given up its old keys: reboot its host, pull its cable, or "
			      "disable ");
		switch_port_name(plugin->policy, other->switch_guid, other->switch_port, out);
		buf_puts(out, " with `ibportstate`");
	} else {
		buf_puts(out, " is out of reach with its old keys: reconnect its switch, or make "
			      "sure that its link is down and run `ibtenant waive`");
	}
}

void health_review_drift(struct plugin *plugin)
{
	struct whereabouts where = { 0 };

	alarms_review(plugin, "recurring_drift");
	for (size_t i = 0; i < plugin->ports.count; i++) {
		const struct tracked_port *port = plugin->ports.items[i];

		if (port->drifts < RECURRING_DRIFTS)
			continue;
		locate(plugin, port->decision, &where);
		alarm_raise(plugin, "recurring_drift", buf_text(&where.name),
			    "look for another subnet manager, and set a secret m_key; `ibtenant "
			    "apply` clears this alarm",
			    "someone keeps changing the keys of %s at %s", buf_text(&where.name),
			    buf_text(&where.at));
	}
	alarms_settle(plugin, "recurring_drift");
	buf_free(&where.name);
	buf_free(&where.at);
}

void health_forget_drift(struct plugin *plugin)
{
	if (!alarm_find(plugin, "recurring_drift"))
		return;
	for (size_t i = 0; i < plugin->ports.count; i++)
		plugin->ports.items[i]->drifts = 0;
	health_review_drift(plugin);
}

void health_review_ports(struct plugin *plugin, bool quarantine_too)
{
	struct whereabouts where = { 0 };
	struct buf problem = { 0 };

	holds_review_alarms(plugin);
	lingering_review_alarms(plugin);
	alarms_review(plugin, "unconfirmed");
	for (size_t i = 0; i < plugin->ports.touched_count; i++) {
		const struct tracked_port *port = plugin->ports.touched[i];

		if (port->confirmed)
			continue;
		locate(plugin, port->decision, &where);
		buf_reset(&problem);
		health_describe_problem(plugin, port, &problem);
		alarm_raise(plugin, "unconfirmed", buf_text(&where.name),
			    "the plugin keeps trying; if this lasts, check the card, its cable and "
			    "M_Key",
			    "%s at %s is not confirmed%s: %s", buf_text(&where.name),
			    buf_text(&where.at), port->withheld ? " and its link is kept down" : "",
			    buf_text(&problem));
	}
	buf_free(&problem);
	alarms_settle(plugin, "unconfirmed");
	if (quarantine_too)
		review_quarantine(plugin, &where);
	buf_free(&where.name);
	buf_free(&where.at);
}

static void review_enforcement(struct plugin *plugin)
{
	osm_subn_opt_t *options = &plugin->osm->subn.opt;

	plugin->enforcement_configured = !options->no_partition_enforcement &&
					 options->part_enforce &&
					 !strcmp(options->part_enforce, OSM_PARTITION_ENFORCE_BOTH);
	if (plugin->enforcement_configured)
		alarm_clear(plugin, "enforcement_option", "");
	else
		alarm_warn(plugin, "enforcement_option", "",
			   "set `part_enforce both` and `no_partition_enforcement FALSE`",
			   "opensm.conf turns partition enforcement off in one or both directions; "
			   "the plugin overrides that, but an OpenSM without it would not");
	options->part_enforce_enum = OSM_PARTITION_ENFORCE_TYPE_BOTH;
	/* Otherwise OpenSM would move keys to other indexes under running jobs. */
	options->keep_pkey_indexes = TRUE;
}

static void add_if(struct buf *list, bool condition, const char *item)
{
	if (condition)
		buf_printf(list, "%s%s", list->length ? ", " : "", item);
}

bool health_is_default_key(ib_net64_t key)
{
	/* Older releases kept the default in host byte order. */
	return !key || key == DEFAULT_SM_KEY || cl_ntoh64(key) == DEFAULT_SM_KEY;
}

static void review_keys(struct plugin *plugin)
{
	const osm_subn_opt_t *options = &plugin->osm->subn.opt;
	struct buf weak = { 0 };

	add_if(&weak, !options->m_key, "m_key");
	add_if(&weak, options->m_key_protect_bits < 2, "m_key_protection_level");
	add_if(&weak, health_is_default_key(options->sm_key), "sm_key");
	add_if(&weak, health_is_default_key(options->sa_key), "sa_key");
	if (weak.length)
		alarm_warn(
			plugin, "keys_default", "",
			"stop OpenSM, and run `ibtenant activate` to make secret keys",
			"left at the default: %s, so root on any host could take over the fabric",
			buf_text(&weak));
	else
		alarm_clear(plugin, "keys_default", "");
	buf_free(&weak);
}

static void review_safety_net(struct plugin *plugin)
{
	const char *configured = plugin->configured_partition_file;
	char net[PATH_MAX];

	if (path_join(net, plugin->options.state_dir, STORE_PARTITION_FILE) == 0 &&
	    (!configured || disk_same_file(plugin, configured, net) <= 0))
		alarm_warn(plugin, "safety_net", "", "set partition_config_file to that file",
			   "opensm.conf lacks the safety net %s: an OpenSM that failed to load the "
			   "plugin would not enforce the policy",
			   net);
	else
		alarm_clear(plugin, "safety_net", "");
}

void health_review_options(struct plugin *plugin)
{
	review_enforcement(plugin);
	if (plugin->osm->subn.opt.allow_both_pkeys)
		alarm_warn(plugin, "both_pkeys", "",
			   "turn it off, or make those ports `both` members",
			   "with allow_both_pkeys, OpenSM lets no port that is only a full member "
			   "join a "
			   "multicast group, so IPoIB is down for tenants");
	review_keys(plugin);
	review_safety_net(plugin);
}
