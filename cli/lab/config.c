/* SPDX-License-Identifier: BSD-2-Clause */
/* A lab manager's opensm.conf. Relative paths in it start from the manager's own folder. */
#include "cli/lab/lab.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/ib/opensm_conf.h"
#include "policy/store.h"

#define BLANKS " \t\r"
#define PLUGIN_PREFIX "osmtenant."
#define MAX_PLAIN_PATH 300
#define STAND_IN_KEY "0x1ab01ab01ab01ab0"

struct opensm_option {
	const char *key;
	const char *value;
};

/* The operator may change these. */
static const struct opensm_option defaults[] = {
	{ "sminfo_polling_timeout", "1000" },
	{ "polling_retry_number", "3" },
	{ "fsync_high_avail_files", "FALSE" },
};

/* The lab depends on these, or they would reach outside it. A NULL value is set elsewhere. */
static const struct opensm_option fixed[] = {
	{ "log_file", "opensm.log" },
	{ "log_max_size", "0" },
	{ "accum_log_file", "TRUE" },
	{ "force_log_flush", "TRUE" },
	{ "per_module_logging_file", "log-levels.conf" },
	{ "dump_files_dir", "." },
	{ "event_db_dump_file", "perfmgr.dump" },
	{ "daemon", "FALSE" },
	{ "console", "off" },
	{ "guid", NULL },
	{ "event_plugin_name", NULL },
	{ "event_plugin_options", NULL },
};

/* Has OpenSM log the start of a heavy sweep, and not only its end. */
static const char log_levels[] = "osm_state_mgr.c 0x04\n";

static bool is_fixed(const char *key)
{
	for (size_t i = 0; i < ARRAY_SIZE(fixed); i++)
		if (!strcmp(fixed[i].key, key))
			return true;
	return false;
}

static int set(struct lab *lab, json_t *options, const char *key, const char *value)
{
	if (json_object_set_new(options, key, json_string(value)))
		return lab_fail(lab, "the option %s is not UTF-8 text", key);
	return 0;
}

static int fail_too_long(struct lab *lab, const char *key)
{
	return lab_fail(lab, "the option %s is longer than OpenSM's %d bytes", key,
			OPENSM_CONF_MAX_LINE);
}

static int take_opensm_option(struct lab *lab, struct manager *manager, char *line)
{
	struct opensm_conf option = { .text = line, .size = strlen(line) };
	bool found = opensm_conf_next(&option);

	if (!found || !*option.value)
		return lab_fail(lab,
				"--opensm-option \"%s\" has no value; write it as in opensm.conf, "
				"in quotes: 'sweep_interval 5'",
				found ? option.key : line);
	if (is_fixed(option.key))
		return lab_fail(lab, "the lab sets %s itself; leave that --opensm-option out",
				option.key);
	if (option.cut)
		return fail_too_long(lab, option.key);
	return set(lab, manager->opensm_options, option.key, option.value);
}

static int take_plugin_option(struct lab *lab, struct manager *manager, char *word)
{
	char *value = word, *key = strsep(&value, "=");

	if (!strncmp(key, PLUGIN_PREFIX, strlen(PLUGIN_PREFIX)))
		key += strlen(PLUGIN_PREFIX);
	if (!value || strchr(key, '#') || strchr(value, '#'))
		return lab_fail(
			lab,
			"--plugin-option \"%s\" must be KEY=VALUE, with no '#': verify_interval=5",
			key);
	if (!strcmp(key, "state") || !strcmp(key, "policy"))
		return lab_fail(lab, "the lab sets " PLUGIN_PREFIX "%s itself; use --%s", key, key);
	return set(lab, manager->plugin_options, key, value);
}

static int take_each(struct lab *lab, struct manager *manager, const char *text,
		     const char *separators, int (*take)(struct lab *, struct manager *, char *))
{
	char *rest = text ? arena_strdup(lab->arena, text) : NULL, *item;
	int error = text && !rest ? lab_fail(lab, "out of memory") : 0;

	while ((item = strsep(&rest, separators)))
		if (*item && take(lab, manager, item))
			error = -1;
	return error;
}

/* A site's own file names the real manager's port, log, plugin state, store and generated files. */
static bool is_for_the_site_only(const struct manager *manager, const char *key)
{
	return is_fixed(key) || (manager->plugin && !strcmp(key, "partition_config_file"));
}

/* The lab's OpenSM prints its keys to the host's syslog, so it never gets the site's own. */
static const char *without_secret(const char *key, const char *value)
{
	uint64_t number;

	if (!opensm_conf_is_key(key) ||
	    (opensm_conf_number(value, &number) && !opensm_conf_key_is_secret(key, number)))
		return value;
	return STAND_IN_KEY;
}

static int take_config(struct lab *lab, struct manager *manager, const char *path,
		       const struct buf *text)
{
	size_t mark = text_bom_length(text->data, text->length);
	struct opensm_conf conf = { .text = text->data + mark, .size = text->length - mark };
	int error = 0;

	while (opensm_conf_next(&conf)) {
		if (conf.cut)
			return lab_fail(
				lab, "line %u of %s is longer than OpenSM's %d bytes; shorten it",
				conf.line, path, OPENSM_CONF_MAX_LINE);
		if (*conf.value && !is_for_the_site_only(manager, conf.key))
			error |= set(lab, manager->opensm_options, conf.key,
				     without_secret(conf.key, conf.value));
	}
	return error;
}

static int take_config_file(struct lab *lab, struct manager *manager, const char *path)
{
	struct buf text = { 0 };
	int error = file_read(path, OPENSM_CONF_MAX_SIZE, &text);

	if (error)
		error = lab_fail(lab, "cannot read %s: %s", path, strerror(-error));
	else if (!text.length)
		error = lab_fail(lab, "%s is empty; leave --opensm-config out for the defaults",
				 path);
	else if (!opensm_conf_is_readable(text.data, text.length))
		error = lab_fail(
			lab, "%s is not plain text; save it as ASCII or UTF-8, with LF line ends",
			path);
	else
		error = take_config(lab, manager, path, &text);
	buf_free(&text);
	return error;
}

int config_take(struct lab *lab, struct manager *manager, const char *const *values)
{
	int error = 0;

	if (values[CONFIG_NO_PLUGIN])
		manager->plugin = false;
	if (values[CONFIG_FILE])
		error |= take_config_file(lab, manager, values[CONFIG_FILE]);
	error |= take_each(lab, manager, values[CONFIG_OPENSM_OPTIONS], "\n", take_opensm_option);
	error |= take_each(lab, manager, values[CONFIG_PLUGIN_OPTIONS], BLANKS "\n",
			   take_plugin_option);
	return error;
}

/* `path`, or a link to it where opensm.conf, which has no quoting, could not hold it. */
static const char *plain_path(struct lab *lab, const struct manager *manager, const char *path,
			      const char *link_name)
{
	const char *link = manager_path(lab, manager, link_name);

	if (!strpbrk(path, BLANKS "\n#\"'") && strlen(path) <= MAX_PLAIN_PATH)
		return path;
	unlink(link);
	return symlink(path, link) ? NULL : lab_text(lab, "/proc/self/cwd/%s", link_name);
}

static const char *plugin_words(struct lab *lab, const struct manager *manager, const char *policy,
				const char *state)
{
	const char *words =
		lab_text(lab, PLUGIN_PREFIX "policy=%s " PLUGIN_PREFIX "state=%s", policy, state);
	const char *key;
	json_t *value;

	if (lab->etcd_count && !json_object_get(manager->plugin_options, "store"))
		words = lab_text(lab, "%s " PLUGIN_PREFIX "store=%s", words, etcd_urls(lab));
	json_object_foreach(manager->plugin_options, key, value)
		words = lab_text(lab, "%s " PLUGIN_PREFIX "%s=%s", words, key,
				 json_string_value(value));
	return words;
}

/* One value for each key: OpenSM would switch between two at every sweep. */
static int collect(struct lab *lab, const struct manager *manager, json_t *options)
{
	const char *policy = plain_path(lab, manager, manager->policy_dir, "policy.link");
	const char *state = plain_path(lab, manager, manager->state_dir, "state.link");
	int error = 0;

	if (!policy || !state)
		return lab_fail(lab, "cannot make a link in %s: %s", lab->dir, strerror(errno));
	for (size_t i = 0; i < ARRAY_SIZE(defaults); i++)
		error |= set(lab, options, defaults[i].key, defaults[i].value);
	error |= set(lab, options, "partition_config_file",
		     lab_text(lab, "%s/" STORE_PARTITION_FILE, state));
	error |= set(lab, options, "qos_policy_file", lab_text(lab, "%s/qos-policy.conf", state));
	if (json_object_update(options, manager->opensm_options))
		return lab_fail(lab, "out of memory");
	for (size_t i = 0; i < ARRAY_SIZE(fixed); i++)
		if (fixed[i].value)
			error |= set(lab, options, fixed[i].key, fixed[i].value);
	/* Whatever was asked for: with many more, ibsim and its library wait for each other. */
	error |= set(lab, options, "perfmgr_max_outstanding_queries", "4");
	if (manager->plugin) {
		error |= set(lab, options, "event_plugin_name", "osmtenant");
		error |= set(lab, options, "event_plugin_options",
			     plugin_words(lab, manager, policy, state));
	}
	return error;
}

int config_write(struct lab *lab, const struct manager *manager)
{
	json_t *options = json_object(), *value;
	int error = collect(lab, manager, options);
	struct buf text = { 0 };
	const char *key;

	buf_puts(&text, "# Written by `ibtenant lab` whenever this manager starts.\n");
	json_object_foreach(options, key, value) {
		if (strlen(key) + 1 + json_string_length(value) > OPENSM_CONF_MAX_LINE)
			error = fail_too_long(lab, key);
		buf_printf(&text, "%s %s\n", key, json_string_value(value));
	}
	if (text.failed)
		error = lab_fail(lab, "out of memory");
	if (!error)
		error = lab_write_file(lab, manager_path(lab, manager, "opensm.conf"),
				       buf_text(&text));
	if (!error)
		error = lab_write_file(lab, manager_path(lab, manager, "log-levels.conf"),
				       log_levels);
	buf_free(&text);
	json_decref(options);
	return error;
}
