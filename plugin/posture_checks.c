/* SPDX-License-Identifier: BSD-2-Clause */
/* The checks behind `posture`. */
#include "plugin/posture_checks.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/file.h"
#include "lib/text.h"
#include "plugin/disk.h"
#include "plugin/health.h"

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

	if (!plugin->master) {
		buf_puts(detail, "only the master sees the ports");
		return NOT_AVAILABLE;
	}
	for (size_t i = 0; i < plugin->ports.count; i++)
		if (offends(plugin->ports.items[i]) && add_offender(&offenders))
			policy_port_name(plugin->policy, plugin->ports.items[i]->guid, detail);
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
		detail, !health_is_default_key(plugin->osm->subn.opt.sm_key), "set",
		"missing or the default, so any host's subnet manager is taken for a partner");
}

static enum result check_sa_key(struct plugin *plugin, struct buf *detail)
{
	return verdict(detail, !health_is_default_key(plugin->osm->subn.opt.sa_key), "set",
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
	const struct policy *policy = plugin->policy;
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
	const struct policy *policy = plugin->policy;
	struct offenders offenders = { detail, 0 };

	for (size_t i = 0; i < policy->class_count; i++)
		if (!policy->classes[i].police && add_offender(&offenders))
			buf_puts(detail, policy->classes[i].name);
	return conclude(&offenders, "not policed, so any sender can use the service level",
			policy->class_count ? "every class is policed" : "there are no classes");
}

static enum result check_alarm(struct plugin *plugin, struct buf *detail, const char *kind,
			       const char *fine)
{
	const struct alarm *alarm = alarm_find(plugin, kind);

	return verdict(detail, !alarm, fine, alarm ? alarm->message : NULL);
}

static enum result check_managers(struct plugin *plugin, struct buf *detail)
{
	return check_alarm(plugin, detail, "foreign_sm", "none found");
}

static enum result check_safety_net(struct plugin *plugin, struct buf *detail)
{
	return check_alarm(plugin, detail, "safety_net", "opensm.conf names the generated file");
}

static void check_mode(json_t **files, const char *folder, const char *name, mode_t forbidden)
{
	char path[PATH_MAX];

	if (!name || path_join(path, folder, name) == 0)
		*files = json_append(*files, json_pack("{so si sb}", "path",
						       json_string_nocheck(name ? path : folder),
						       "forbidden", (int)forbidden, "ours", !name));
}

static json_t *find_open_files(const json_t *files)
{
	json_t *open_files = json_array(), *file;
	struct stat found;
	size_t at;

	json_array_foreach(files, at, file) {
		const char *path = json_member_text(file, "path", "");
		struct buf text = { 0 };

		if (stat(path, &found) != 0 ||
		    !(found.st_mode & json_member_integer(file, "forbidden", 0) ||
		      (found.st_uid && found.st_uid != geteuid() &&
		       json_member_true(file, "ours"))))
			continue;
		buf_printf(&text, "%s (mode %o, owner %u)", path, found.st_mode & 0777,
			   found.st_uid);
		open_files = json_append(open_files, json_take_text(&text));
	}
	return open_files;
}

static enum result judge_files(struct plugin *plugin, json_t *files, struct buf *detail)
{
	struct offenders offenders = { detail, 0 };
	json_t *open_files, *file;
	int error = disk_look(plugin, find_open_files, files, &open_files);
	size_t at;

	if (error)
		return verdict(detail, false, NULL, disk_strerror(error));
	json_array_foreach(open_files, at, file)
		if (add_offender(&offenders))
			buf_puts(detail, json_string_value(file));
	json_decref(open_files);
	return conclude(&offenders, "open to other users", "closed to other users");
}

static enum result check_permissions(struct plugin *plugin, struct buf *detail)
{
	const osm_subn_opt_t *opensm = &plugin->osm->subn.opt;
	const struct bundle *bundle = plugin->state.in_force;
	const char *cache_dir = getenv("OSM_CACHE_DIR");
	const struct options *options = &plugin->options;
	bool has_secrets = opensm->m_key || !health_is_default_key(opensm->sm_key) ||
			   !health_is_default_key(opensm->sa_key);
	json_t *files = json_array();

	check_mode(&files, options->policy_dir, NULL, S_IWOTH);
	for (size_t i = 0; bundle && i < bundle->count; i++)
		check_mode(&files, options->policy_dir, bundle->sources[i]->name, S_IWOTH);
	check_mode(&files, options->state_dir, NULL, S_IWGRP | S_IWOTH);
	check_mode(&files, options->state_dir, "audit", S_IWGRP | S_IWOTH);
	check_mode(&files, options->state_dir, "audit.key", S_IRWXG | S_IRWXO);
	if (opensm->config_file)
		check_mode(&files, opensm->config_file, NULL,
			   has_secrets ? S_IROTH | S_IWOTH : S_IWOTH);
	/* OpenSM writes the keys to both of these. */
	if (has_secrets && opensm->log_file)
		check_mode(&files, opensm->log_file, NULL, S_IROTH);
	if (opensm->m_key)
		check_mode(&files, cache_dir ? cache_dir : OSM_DEFAULT_CACHE_DIR, "guid2mkey",
			   S_IROTH);
	return judge_files(plugin, files, detail);
}

static enum result check_other_keys(struct plugin *plugin, struct buf *detail)
{
	(void)plugin;
	buf_puts(detail,
		 "this OpenSM cannot set the aggregation, vendor-specific or node-to-node keys");
	return NOT_AVAILABLE;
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
	{ "policed_classes", "Policed QoS classes", check_policing, "set `police = true` on them" },
	{ "foreign_sm", "Foreign subnet managers", check_managers,
	  "stop it, or add its host to `management`" },
	{ "safety_net", "Safety net", check_safety_net,
	  "set partition_config_file to partitions.conf in the state folder" },
	{ "permissions", "File permissions", check_permissions,
	  "make root their owner and take others' access away with chmod" },
};

json_t *posture_checks(struct plugin *plugin)
{
	static const char *const result_names[] = { "pass", "fail", "not available" };
	json_t *array = json_array();
	struct buf detail = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(checks); i++) {
		enum result result = checks[i].run(plugin, &detail);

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
