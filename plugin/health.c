/* SPDX-License-Identifier: BSD-2-Clause */
/* Alarms about ports and options. */
#include "plugin/health.h"

#include <string.h>
#include <sys/stat.h>

#include "lib/file.h"
#include "lib/text.h"

#define DEFAULT_SM_KEY 1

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

void health_review_ports(struct plugin *plugin, bool quarantine_too)
{
	struct whereabouts where = { 0 };

	alarms_review(plugin, "unconfirmed");
	for (size_t i = 0; i < plugin->ports.touched_count; i++) {
		const struct tracked_port *port = plugin->ports.touched[i];

		if (port->confirmed)
			continue;
		locate(plugin, port->decision, &where);
		alarm_raise(plugin, "unconfirmed", buf_text(&where.name),
			    "the plugin keeps trying; if this lasts, check the card, its cable and "
			    "M_Key",
			    "%s at %s is not confirmed%s: %s", buf_text(&where.name),
			    buf_text(&where.at), port->withheld ? " and its link is kept down" : "",
			    port->problem);
	}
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

static bool names_safety_net(const char *configured, const char *net)
{
	struct stat a, b;

	return configured &&
	       (strcmp(configured, net) == 0 || (stat(configured, &a) == 0 && stat(net, &b) == 0 &&
						 a.st_dev == b.st_dev && a.st_ino == b.st_ino));
}

static void review_safety_net(struct plugin *plugin)
{
	char net[PATH_MAX];

	if (path_join(net, plugin->options.state_dir, STORE_PARTITION_FILE) == 0 &&
	    !names_safety_net(plugin->configured_partition_file, net))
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
