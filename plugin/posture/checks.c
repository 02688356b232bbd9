/* SPDX-License-Identifier: BSD-2-Clause */
/* The checks behind `posture`. */
#include "plugin/posture/checks.h"

#include "engine/core/alarm.h"
#include "engine/store/store.h"
#include "plugin/posture/conf.h"
#include "plugin/posture/files.h"

#define EXAMPLES 3

enum result {
	PASS,
	FAIL,
	NOT_AVAILABLE
};

/* The offenders of one check: how many, and the first few by name. */
struct offenders {
	struct buf *detail;
	size_t count;
};

/* Returns the buffer to write the offender's name to, or NULL once there are examples enough. */
static struct buf *add_offender(struct offenders *offenders)
{
	if (offenders->count++ >= EXAMPLES)
		return NULL;
	buf_puts(offenders->detail, offenders->count > 1 ? ", " : "");
	return offenders->detail;
}

static enum result conclude(struct offenders *offenders, const char *fault, const char *fine)
{
	if (offenders->count > EXAMPLES)
		buf_printf(offenders->detail, " and %zu more", offenders->count - EXAMPLES);
	buf_printf(offenders->detail, "%s%s", offenders->count ? ": " : "",
		   offenders->count ? fault : fine);
	return offenders->count ? FAIL : PASS;
}

static enum result verdict(struct buf *detail, bool good, const char *fine, const char *fault)
{
	buf_puts(detail, good ? fine : fault);
	return good ? PASS : FAIL;
}

static enum result check_ports(struct plugin *plugin, struct buf *detail,
			       bool (*offends)(const struct tracked_port *port), const char *fault,
			       const char *fine)
{
	struct offenders offenders = { detail, 0 };

	if (!engine_is_master(&plugin->engine)) {
		buf_puts(detail, "only the master sees the ports");
		return NOT_AVAILABLE;
	}
	for (size_t i = 0; i < plugin->engine.ports.count; i++)
		if (offends(plugin->engine.ports.items[i]) && add_offender(&offenders))
			policy_port_name(plugin->engine.policy, plugin->engine.ports.items[i]->guid,
					 detail);
	return conclude(&offenders, fault, fine);
}

static enum result check_m_key(struct plugin *plugin, struct buf *detail)
{
	return verdict(detail, plugin->osm->subn.opt.m_key, "set",
		       "not set, so root on any host can rewrite any table");
}

static enum result check_protection(struct plugin *plugin, struct buf *detail)
{
	const osm_subn_opt_t *options = &plugin->osm->subn.opt;

	if (!options->m_key)
		return verdict(detail, false, NULL, "no level has any effect without an m_key");
	return verdict(detail, options->m_key_protect_bits >= 2, "2 or more",
		       "below 2, so a host can read the m_key or the tables");
}

static enum result check_sm_key(struct plugin *plugin, struct buf *detail)
{
	return verdict(
		detail, !opensm_key_is_default(plugin->osm->subn.opt.sm_key), "set",
		"missing or the default, so any host's subnet manager is taken for a partner");
}

static enum result check_sa_key(struct plugin *plugin, struct buf *detail)
{
	return verdict(detail, !opensm_key_is_default(plugin->osm->subn.opt.sa_key), "set",
		       "missing or the default, so any host can make trusted queries");
}

static enum result check_enforcement_option(struct plugin *plugin, struct buf *detail)
{
	return verdict(detail, plugin->enforcement_configured, "both directions",
		       "off in one or both directions; only the plugin overrides that");
}

static bool is_not_enforced(const struct tracked_port *port)
{
	return !port->enforced;
}

static bool is_unconfirmed(const struct tracked_port *port)
{
	return !port->confirmed;
}

static enum result check_enforcement(struct plugin *plugin, struct buf *detail)
{
	enum result result =
		check_ports(plugin, detail, is_not_enforced,
			    "not enforced by this switch, which does not offer it", "");

	if (result != PASS)
		return NOT_AVAILABLE;
	return check_ports(plugin, detail, is_unconfirmed, "not confirmed on the devices",
			   "on in both directions at every card's switch port");
}

static bool is_stray_full_member(const struct tracked_port *port)
{
	const struct decision *decision = port->decision;

	return pkeys_contain(keyset_pkeys(&port->decided), PKEY_DEFAULT | PKEY_FULL) &&
	       !(decision->port && decision->port->management) && !decision->seen->is_sm;
}

static enum result check_default_partition(struct plugin *plugin, struct buf *detail)
{
	return check_ports(plugin, detail, is_stray_full_member,
			   "full members outside management, which reach every port",
			   "only management and the subnet manager");
}

static enum result check_pins(struct plugin *plugin, struct buf *detail)
{
	const struct policy *policy = plugin->engine.policy;
	struct offenders offenders = { detail, 0 };

	for (size_t i = 0; i < policy->port_count; i++)
		if (!policy->ports[i].at && add_offender(&offenders))
			policy_port_name(policy, policy->ports[i].guid, detail);
	if (!policy->port_count)
		return verdict(detail, false, NULL, "there is no inventory");
	return conclude(&offenders, "not pinned, so a forged GUID gets the keys on any switch port",
			"every port has `at`");
}

static enum result check_policing(struct plugin *plugin, struct buf *detail)
{
	const struct policy *policy = plugin->engine.policy;
	struct offenders offenders = { detail, 0 };

	for (size_t i = 0; i < policy->class_count; i++)
		if (!policy->classes[i].police && add_offender(&offenders))
			buf_puts(detail, policy->classes[i].name);
	return conclude(&offenders, "not policed, so any sender can use the service level",
			policy->class_count ? "every class is policed" : "there are no classes");
}

static enum result check_managers(struct plugin *plugin, struct buf *detail)
{
	return verdict(detail, !plugin->engine.foreign_managers, "none found",
		       alarm_message(&plugin->engine, ALARM_FOREIGN_SM, "one is running"));
}

static enum result check_safety_net(struct plugin *plugin, struct buf *detail)
{
	return verdict(detail, plugin->safety_net_configured,
		       "opensm.conf names the generated file",
		       alarm_message(&plugin->engine, ALARM_SAFETY_NET, "opensm.conf lacks it"));
}

/* Takes `found`, an object from each offender to the reason. */
static enum result conclude_from(json_t *found, struct buf *detail, const char *fault,
				 const char *fine)
{
	struct offenders offenders = { detail, 0 };
	const char *name;
	json_t *reason;

	if (!found)
		return verdict(detail, false, NULL, "not checked: out of memory");
	json_object_foreach(found, name, reason)
		if (add_offender(&offenders))
			buf_printf(detail, "%s (%s)", name, json_string_value(reason));
	json_decref(found);
	return conclude(&offenders, fault, fine);
}

static enum result check_permissions(struct plugin *plugin, struct buf *detail)
{
	json_t *found;
	int error = posture_open_files(plugin, &found);

	if (error)
		return verdict(detail, false, NULL, store_strerror(error));
	return conclude_from(found, detail, "open to other users", "closed to other users");
}

static enum result check_key_output(struct plugin *plugin, struct buf *detail)
{
	return conclude_from(posture_key_outputs(plugin), detail,
			     "OpenSM prints its keys there when it reads opensm.conf",
			     "no secret key goes to syslog or to an open standard output");
}

static enum result check_other_keys(struct plugin *plugin, struct buf *detail)
{
	(void)plugin;
	buf_puts(detail,
		 "this OpenSM cannot set the aggregation, vendor-specific or node-to-node keys");
	return NOT_AVAILABLE;
}

static enum result check_store(struct plugin *plugin, struct buf *detail)
{
	const struct store_options *store = &plugin->engine.options.store;

	if (store->problem[0])
		return verdict(detail, false, NULL, store->problem);
	if (strstr(store->urls, "http://"))
		return verdict(detail, false, NULL,
			       "no TLS, so every user of this host can write the policy");
	return verdict(detail, store->cert[0], "TLS, with a client certificate",
		       "no client certificate, so whoever can reach etcd can write the policy");
}

static enum result check_cc_key(struct plugin *plugin, struct buf *detail)
{
	const osm_subn_opt_t *options = &plugin->osm->subn.opt;

	if (options->congestion_control)
		return verdict(detail, options->cc_key, "set", "not set");
	buf_puts(detail, "OpenSM sets it only when it manages congestion control");
	return NOT_AVAILABLE;
}

static const struct {
	const char *id;
	const char *title;
	enum result (*run)(struct plugin *plugin, struct buf *detail);
	const char *fix;
} checks[] = {
	{ "m_key", "Management key", check_m_key, "set a random 64-bit m_key in opensm.conf" },
	{ "m_key_protection_level", "Protection level", check_protection,
	  "set an m_key and `m_key_protection_level 2` in opensm.conf" },
	{ "sm_key", "Subnet manager key", check_sm_key,
	  "set the same random sm_key on every subnet manager" },
	{ "sa_key", "Subnet administrator key", check_sa_key,
	  "set a random sa_key in opensm.conf" },
	{ "key_output", "Keys in OpenSM's output", check_key_output,
	  "run `ibtenant activate`, restart OpenSM, and then change the keys" },
	{ "cc_key", "Congestion control key", check_cc_key,
	  "set a random cc_key together with congestion_control" },
	{ "vendor_keys", "Vendor management keys", check_other_keys,
	  "they need the vendor's subnet manager" },
	{ "enforcement_option", "Enforcement in opensm.conf", check_enforcement_option,
	  "set `part_enforce both` and `no_partition_enforcement FALSE`" },
	{ "enforcement", "Enforcement on the switches", check_enforcement,
	  "use switches that enforce partitions; see `ibtenant status` for unconfirmed ports" },
	{ "default_partition", "Full members of the default partition", check_default_partition,
	  "name them in `management`, or make them limited members" },
	{ "pinned_ports", "Ports pinned to switch ports", check_pins,
	  "give each port an `at`, as `ibtenant enroll` does" },
	{ "policed_classes", "Policed QoS classes", check_policing,
	  "remove their `police = false`" },
	{ "foreign_sm", "Foreign subnet managers", check_managers,
	  "stop it, or add its host to `management`" },
	{ "safety_net", "Safety net", check_safety_net,
	  "set partition_config_file to partitions.conf in the state folder" },
	{ "permissions", "File permissions", check_permissions,
	  "make root their owner and take others' access away with chmod; for a file that OpenSM "
	  "writes, do that to its folder" },
	{ "store_tls", "Access to the shared store", check_store,
	  "run etcd with --client-cert-auth, and give `ibtenant activate` https URLs, --store-ca, "
	  "--store-cert and --store-key" },
};

json_t *posture_checks(struct plugin *plugin)
{
	static const char *const result_names[] = { "pass", "fail", "not available" };
	json_t *array = json_array();
	struct buf detail = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(checks); i++) {
		enum result result;

		if (checks[i].run == check_store && !plugin->engine.shared)
			continue;
		result = checks[i].run(plugin, &detail);
		array = json_append(array,
				    json_pack("{ss ss ss so ss?}", "id", checks[i].id, "title",
					      checks[i].title, "result", result_names[result],
					      "detail", json_text(buf_text(&detail)), "fix",
					      result == PASS ? NULL : checks[i].fix));
		buf_reset(&detail);
	}
	buf_free(&detail);
	return array;
}
