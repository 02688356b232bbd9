/* SPDX-License-Identifier: BSD-2-Clause */
/* ibtenant activate: checks everything, writes the safety net, then names the plugin to OpenSM. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/activate/conf.h"
#include "cli/activate/loadable.h"
#include "cli/discover.h"
#include "cli/paths.h"
#include "cli/smp_port.h"
#include "lib/file.h"
#include "lib/text.h"
#include "policy/render.h"
#include "policy/store.h"

#define DEFAULT_CONF "/etc/opensm/opensm.conf"
#define NAMES_KEY "event_plugin_name"
#define WORDS_KEY "event_plugin_options"
#define PLUGIN_NAME "osmtenant"
#define POLICY_WORD PLUGIN_NAME ".policy="
#define STATE_WORD PLUGIN_NAME ".state="
#define BLANKS " \t"

enum {
	OPTION_CONF,
	OPTION_DRY_RUN,
	OPTION_TOPOLOGY,
	OPTION_OPENSM,
	OPTION_M_KEY,
	OPTION_DEVICE
};

static const struct cli_option options[] = {
	[OPTION_CONF] = { "opensm-conf", "FILE", "OpenSM's options (default: " DEFAULT_CONF ")" },
	[OPTION_DRY_RUN] = { "dry-run", NULL, "make every check, show the changes, write nothing" },
	[OPTION_TOPOLOGY] = { "topology", "FILE",
			      "check against this ibnetdiscover output, not the live fabric" },
	[OPTION_OPENSM] = { "opensm", "PROGRAM", "the OpenSM that will run (default: from PATH)" },
	[OPTION_M_KEY] = LIVE_M_KEY_OPTION,
	[OPTION_DEVICE] = LIVE_DEVICE_OPTION,
	{ NULL, NULL, NULL },
};

struct activation {
	struct cli *cli;
	const char *const *values;
	struct conf conf;
	struct installation installation;
	char policy_dir[PATH_MAX];
	char state_dir[PATH_MAX];
	char net_path[PATH_MAX];
	char backup[PATH_MAX];
	const char *checked_against;
	struct buf net; /* empty if the file that is there stays */
	json_t *changes;
};

/* Records an error and returns false. */
PRINTF_LIKE(2, 3) static bool refuse(struct activation *self, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	diag_vadd(&self->cli->diags, SEVERITY_ERROR, NOWHERE, format, args);
	va_end(args);
	return false;
}

/* The rest of the last word that starts with `prefix`, and its length; NULL if there is none. */
static const char *find_word(const char *words, const char *prefix, size_t *length)
{
	const char *found = NULL;

	for (; *(words += strspn(words, BLANKS)); words += strcspn(words, BLANKS))
		if (!strncmp(words, prefix, strlen(prefix)))
			found = words + strlen(prefix);
	*length = found ? strcspn(found, BLANKS) : 0;
	return found;
}

/* A folder that opensm.conf names already stands, unless the operator gives another. */
static bool choose_folder(struct activation *self, const char *prefix, const char *wanted,
			  bool given, char out[PATH_MAX])
{
	size_t length;
	const char *old = find_word(conf_get(&self->conf, WORDS_KEY, ""), prefix, &length);

	if (length && !given)
		snprintf(out, PATH_MAX, "%.*s", (int)length, old);
	else if (wanted[0] == '/' && strlen(wanted) < PATH_MAX)
		snprintf(out, PATH_MAX, "%s", wanted); /* so that a link stays a link */
	else if (!path_make_absolute(wanted, out))
		return refuse(self, "cannot use the path '%s'; choose a shorter one", wanted);
	if (out[0] != '/')
		return refuse(self, "%s%s in %s is a relative path; give --policy and --state",
			      prefix, out, self->conf.path);
	if (strpbrk(out, BLANKS "\n\v\f\r#\"'"))
		return refuse(
			self,
			"opensm.conf cannot name a path with a space, a quote or '#', as '%s' "
			"has; choose another, or a link to it",
			out);
	return true;
}

static bool choose_folders(struct activation *self)
{
	struct cli *cli = self->cli;
	char conf_dir[PATH_MAX];

	if (!choose_folder(self, POLICY_WORD, cli->policy_dir, cli->policy_given,
			   self->policy_dir) ||
	    !choose_folder(self, STATE_WORD, cli->state_dir, cli->state_given, self->state_dir))
		return false;
	cli->policy_dir = self->policy_dir;
	cli->state_dir = self->state_dir;
	if (path_join(self->net_path, self->state_dir, STORE_PARTITION_FILE))
		return refuse(self, "the state folder's path is too long; choose a shorter one");
	memcpy(conf_dir, self->conf.path, sizeof(conf_dir));
	*strrchr(conf_dir, '/') = '\0';
	if (folder_is_read_as_policy(self->state_dir, self->policy_dir) ||
	    (conf_dir[0] && folder_is_read_as_policy(conf_dir, self->policy_dir)))
		return refuse(self,
			      "files in %s are read as policy; keep the state folder and "
			      "opensm.conf outside it",
			      self->policy_dir);
	return true;
}

static bool change(struct activation *self, const char *key, const char *value)
{
	const char *old = conf_get(&self->conf, key, NULL);

	if (!old || strcmp(old, value) != 0)
		self->changes = json_append(self->changes,
					    json_pack("{s:s, s:o, s:o}", "option", key, "from",
						      json_text(old), "to", json_text(value)));
	return conf_set(&self->conf, key, value);
}

/* OpenSM takes a comma for a separator only after the first name. */
static bool name_plugin(struct activation *self)
{
	const char *names = conf_get(&self->conf, NAMES_KEY, "");
	const char *separators = "," BLANKS, *name = names;
	struct buf value = { 0 };
	bool named = false, done;

	while (*(name += strspn(name, separators))) {
		size_t length = strcspn(name, separators);

		named |= length == strlen(PLUGIN_NAME) && !strncmp(name, PLUGIN_NAME, length);
		if (memchr(name, ',', length))
			diag_warning(
				&self->cli->diags, conf_place(&self->conf, NAMES_KEY),
				"OpenSM takes '%.*s' for one plugin's name; use spaces, not commas",
				(int)length, name);
		name += length + (name[length] != '\0');
		separators = BLANKS;
	}
	buf_puts(&value, names);
	if (!named)
		buf_printf(&value, "%s" PLUGIN_NAME, *names ? " " : "");
	done = value.failed ? refuse(self, "out of memory") :
			      change(self, NAMES_KEY, buf_text(&value));
	buf_free(&value);
	return done;
}

static void set_word(struct buf *out, const char *words, const char *prefix, const char *value)
{
	size_t length;
	const char *old = find_word(words, prefix, &length);

	if (old)
		buf_printf(out, "%.*s%s%s", (int)(old - words), words, value, old + length);
	else
		buf_printf(out, "%s%s%s%s", words, *words ? " " : "", prefix, value);
}

static bool name_folders(struct activation *self)
{
	struct buf half = { 0 }, words = { 0 };
	bool done;

	set_word(&half, conf_get(&self->conf, WORDS_KEY, ""), POLICY_WORD, self->policy_dir);
	set_word(&words, buf_text(&half), STATE_WORD, self->state_dir);
	done = half.failed || words.failed ? refuse(self, "out of memory") :
					     change(self, WORDS_KEY, buf_text(&words));
	buf_free(&half);
	buf_free(&words);
	return done;
}

static bool is_true(struct conf *conf, const char *key)
{
	return !strcmp(conf_get(conf, key, ""), "TRUE");
}

/* These would change a running fabric at its next sweep, so they are left to the operator. */
static void advise_on_enforcement(struct activation *self)
{
	struct conf *conf = &self->conf;

	if (is_true(conf, "no_partition_enforcement"))
		diag_warning(
			conf->diags, conf_place(conf, "no_partition_enforcement"),
			"without the plugin, switches would not enforce keys; set this to FALSE");
	if (strcmp(conf_get(conf, "part_enforce", "both"), "both") != 0)
		diag_warning(
			conf->diags, conf_place(conf, "part_enforce"),
			"without the plugin, switches would not enforce keys; set this to both");
}

static bool has_local_port(void)
{
	const struct live_options any = { 0 };
	struct cli quiet = { 0 };
	struct smp_port port;
	bool found = smp_port_find(&quiet, &any, &port);

	diags_free(&quiet.diags);
	return found;
}

/* Leaves `fabric` NULL, and succeeds, on a host that is not on a fabric yet. */
static bool load_fabric(struct activation *self, struct fabric **fabric)
{
	struct live_options live = { self->values[OPTION_M_KEY], self->values[OPTION_DEVICE] };
	const char *topology = self->values[OPTION_TOPOLOGY];

	if (!topology && !live.device && !live.m_key_file && !has_local_port()) {
		diag_warning(&self->cli->diags, NOWHERE,
			     "no InfiniBand port is up here, so cabling and table sizes are not "
			     "checked; --topology checks them from a file");
		self->checked_against = "inventory";
		return true;
	}
	if (!live.m_key_file && conf_get(&self->conf, "m_key", NULL))
		live.m_key_file = self->conf.path;
	self->checked_against = topology ? "topology" : "fabric";
	*fabric = cli_load_fabric_with(self->cli, topology, &live);
	return *fabric;
}

/* The plugin's own file has the policy in force, which the folder may be ahead of. */
static bool plugin_keeps_net(const struct activation *self)
{
	struct stat status;

	return store_exists(self->state_dir) && !stat(self->net_path, &status) && status.st_size;
}

static void render_net(struct activation *self, const struct decisions *decisions)
{
	render_partitions(decisions, &self->net);
	if (self->net.failed)
		diag_no_memory(&self->cli->diags);
	else if (file_holds(self->net_path, self->net.data, self->net.length))
		buf_reset(&self->net);
}

static int check_policy(struct activation *self)
{
	const struct evaluate_options settings = {
		.decide.allow_both_pkeys = is_true(&self->conf, "allow_both_pkeys"),
		.configured_engines = conf_get(&self->conf, "routing_engine", NULL),
	};
	struct fabric *fabric = NULL;
	struct decisions *decisions;

	if (!load_fabric(self, &fabric))
		return EXIT_TROUBLE;
	decisions = cli_evaluate_with(self->cli, fabric, &settings);
	if (decisions && !plugin_keeps_net(self))
		render_net(self, decisions);
	decisions_unref(decisions);
	fabric_unref(fabric);
	if (self->cli->diags.out_of_memory || !self->changes)
		return cli_fail(self->cli, "out of memory");
	return self->cli->diags.errors ? EXIT_FINDING : EXIT_FINE;
}

/* The net comes first: an OpenSM whose partition file is missing opens the fabric. */
static int write_files(struct activation *self)
{
	int error = self->net.length ? folder_make(self->state_dir, 0750) : 0;

	if (!error && self->net.length)
		error = file_publish(self->net_path, self->net.data, self->net.length, 0600);
	if (error)
		return cli_fail(self->cli,
				"cannot write the safety net %s: %s; %s is unchanged. Run this as "
				"root, or choose another --state",
				self->net_path, strerror(-error), self->conf.path);
	if (json_array_size(self->changes) && !conf_write(&self->conf, self->backup))
		return EXIT_TROUBLE;
	return EXIT_FINE;
}

static void format_result(struct buf *out, const json_t *result)
{
	const json_t *changes = json_object_get(result, "changes"), *item;
	const char *conf = json_member_text(result, "opensm_conf", "");
	const char *backup = json_member_text(result, "backup", NULL);
	bool dry_run = json_member_true(result, "dry_run");
	const char *verb = dry_run ? "Would write" : "Wrote";
	size_t i;

	if (!json_member_true(result, "ok")) {
		buf_puts(out, "The policy is rejected, so nothing was changed.\n");
		return;
	}
	buf_printf(out, "The policy is valid for the %s, and %s can load %s.\n",
		   json_member_text(result, "checked_against", ""),
		   json_member_text(result, "opensm_version", ""),
		   json_member_text(result, "plugin", ""));
	buf_printf(out, "%s the safety net %s.\n",
		   json_member_true(result, "safety_net_changed") ? verb : "Kept",
		   json_member_text(result, "safety_net", ""));
	if (!json_array_size(changes)) {
		buf_printf(out,
			   "%s names the plugin already. If 'ibtenant status' finds none running, "
			   "restart OpenSM.\n",
			   conf);
		return;
	}
	buf_printf(out, "%s %s:\n", verb, conf);
	json_array_foreach(changes, i, item) {
		const char *key = json_member_text(item, "option", "");

		if (json_member_text(item, "from", NULL))
			buf_printf(out, "  - %s %s\n", key, json_member_text(item, "from", ""));
		buf_printf(out, "  + %s %s\n", key, json_member_text(item, "to", ""));
	}
	if (backup)
		buf_printf(out, "The old file is %s.\n", backup);
	if (!dry_run)
		buf_puts(out, "Nothing changes on the fabric until you restart OpenSM:\n"
			      "  systemctl restart opensm\n"
			      "After its first sweep, check 'ibtenant status'.\n");
}

static int print_result(struct activation *self, int exit_code)
{
	const struct json_field fields[] = {
		{ "ok", json_boolean(exit_code == EXIT_FINE) },
		{ "dry_run", json_boolean(self->values[OPTION_DRY_RUN]) },
		{ "checked_against", json_text(self->checked_against) },
		{ "opensm_version", json_text(self->installation.version) },
		{ "plugin", json_text(self->installation.plugin) },
		{ "safety_net", json_text(self->net_path) },
		{ "safety_net_changed", json_boolean(self->net.length) },
		{ "opensm_conf", json_text(self->conf.path) },
		{ "changes", exit_code == EXIT_FINE ? json_incref(self->changes) : json_array() },
		{ "backup", json_text(self->backup[0] ? self->backup : NULL) },
		{ "diagnostics", diags_to_json(&self->cli->diags) },
	};

	return cli_print_result(self->cli, json_from_fields(fields, ARRAY_SIZE(fields)),
				format_result, exit_code);
}

static int activate(struct activation *self)
{
	const char *path = self->values[OPTION_CONF] ? self->values[OPTION_CONF] : DEFAULT_CONF;
	int exit_code;

	if (!conf_read(&self->conf, path, &self->cli->diags) || !choose_folders(self) ||
	    !name_plugin(self) || !name_folders(self) ||
	    !change(self, "partition_config_file", self->net_path) ||
	    !plugin_is_loadable(self->cli, self->values[OPTION_OPENSM], &self->installation))
		return EXIT_TROUBLE;
	advise_on_enforcement(self);
	exit_code = check_policy(self);
	if (exit_code == EXIT_FINE && !self->values[OPTION_DRY_RUN])
		exit_code = write_files(self);
	return exit_code == EXIT_TROUBLE ? exit_code : print_result(self, exit_code);
}

static int run(struct cli *cli, const struct arguments *arguments)
{
	const char *policy_dir = cli->policy_dir, *state_dir = cli->state_dir;
	struct activation self = { .cli = cli,
				   .values = arguments->values,
				   .changes = json_array() };
	int exit_code = activate(&self);

	cli->policy_dir = policy_dir;
	cli->state_dir = state_dir;
	conf_free(&self.conf);
	buf_free(&self.net);
	json_decref(self.changes);
	return exit_code;
}

const struct command activate_command = {
	.name = "activate",
	.summary = "write the safety net, then turn the plugin on in opensm.conf",
	.description =
		"Checks that OpenSM can load the plugin, and that the policy holds on the fabric. "
		"Then writes STATE/partitions.conf, which an OpenSM without the plugin would "
		"enforce, and only then sets event_plugin_name, event_plugin_options and "
		"partition_config_file in opensm.conf. The rest of that file stays as it is, and "
		"the old one is kept as FILE.backup-N. Nothing changes on the fabric until you "
		"restart OpenSM.\n"
		"\n"
		"It is safe to repeat. Folders that opensm.conf names already are kept, unless you "
		"give --policy or --state, and so is a safety net that the plugin wrote. The M_Key "
		"is opensm.conf's by default.\n"
		"\n"
		"Exit status: 0 when OpenSM is set to load the plugin; 1 when the policy is "
		"rejected; 2 when the plugin would not load, or a file cannot be read or written.\n"
		"\n"
		"Example:\n"
		"  ibtenant activate && systemctl restart opensm",
	.options = options,
	.run = run,
};
