/* SPDX-License-Identifier: BSD-2-Clause */
/* Overrides the options that would undo isolation, and warns of those that weaken it. */
#include "plugin/posture/conf.h"

#include <limits.h>
#include <string.h>

#include "engine/core/alarm.h"
#include "engine/store/store.h"
#include "lib/base/file.h"

#define DEFAULT_SM_KEY 1

static void review_enforcement(struct plugin *plugin)
{
	osm_subn_opt_t *options = &plugin->osm->subn.opt;

	plugin->enforcement_configured = !options->no_partition_enforcement &&
					 options->part_enforce &&
					 !strcmp(options->part_enforce, OSM_PARTITION_ENFORCE_BOTH);
	if (plugin->enforcement_configured)
		alarm_clear(&plugin->engine, ALARM_ENFORCEMENT_OPTION, "");
	else
		alarm_warn(&plugin->engine, ALARM_ENFORCEMENT_OPTION, "",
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

bool opensm_key_is_default(ib_net64_t key)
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
	add_if(&weak, opensm_key_is_default(options->sm_key), "sm_key");
	add_if(&weak, opensm_key_is_default(options->sa_key), "sa_key");
	if (weak.length)
		alarm_warn(
			&plugin->engine, ALARM_KEYS_DEFAULT, "",
			"stop OpenSM, and run `ibtenant activate` to make secret keys",
			"left at the default: %s, so root on any host could take over the fabric",
			buf_text(&weak));
	else
		alarm_clear(&plugin->engine, ALARM_KEYS_DEFAULT, "");
	buf_free(&weak);
}

static void review_safety_net(struct plugin *plugin)
{
	const char *configured = plugin->configured_partition_file;
	struct engine *engine = &plugin->engine;
	char net[PATH_MAX];

	plugin->safety_net_configured =
		path_join(net, engine->options.state_dir, STORE_PARTITION_FILE) ||
		(configured && engine->store->class->same_file(engine->store, configured, net) > 0);
	if (plugin->safety_net_configured)
		alarm_clear(engine, ALARM_SAFETY_NET, "");
	else
		alarm_warn(engine, ALARM_SAFETY_NET, "", "set partition_config_file to that file",
			   "opensm.conf lacks the safety net %s: an OpenSM that failed to load the "
			   "plugin would not enforce the policy",
			   net);
}

void opensm_conf_review(struct plugin *plugin)
{
	review_enforcement(plugin);
	if (plugin->osm->subn.opt.allow_both_pkeys)
		alarm_warn(&plugin->engine, ALARM_BOTH_PKEYS, "",
			   "turn it off, or make those ports `both` members",
			   "with allow_both_pkeys, OpenSM lets no port that is only a full member "
			   "join a multicast group, so IPoIB is down for tenants");
	review_keys(plugin);
	review_safety_net(plugin);
}
