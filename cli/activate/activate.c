/* SPDX-License-Identifier: BSD-2-Clause */
/* ibtenant activate: checks everything, writes the safety net, then names the plugin to OpenSM. */
#include <stdio.h>
#include <string.h>

#include "cli/activate/activation.h"
#include "cli/activate/keys.h"
#include "cli/common/paths.h"
#include "cli/live/discover.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/ib/opensm_conf.h"
#include "policy/render.h"
#include "policy/store.h"

static const struct cli_option options[] = {
	[OPTION_CONF] = { "opensm-conf", "FILE",
			  "OpenSM's options (default: the file that its service reads)" },
	[OPTION_DRY_RUN] = { "dry-run", NULL, "make every check, show the changes, write nothing" },
	[OPTION_TOPOLOGY] = { "topology", "FILE",
			      "check against this ibnetdiscover output, not the live fabric" },
	[OPTION_OPENSM] = { "opensm", "PROGRAM", "the OpenSM that will run (default: from PATH)" },
	[OPTION_M_KEY] = LIVE_M_KEY_OPTION,
	[OPTION_DEVICE] = LIVE_DEVICE_OPTION,
	[OPTION_NO_KEYS] = { "no-keys", NULL, "make no secret keys" },
	[OPTION_KEYS_FROM] = { "keys-from", "FILE",
			       "take the secret keys from a copy of the master's opensm.conf" },
	[OPTION_NEW_KEYS] = { "new-keys", NULL, "replace the secret keys with new ones" },
	[OPTION_ANY_SPEED] = { "allow-unsupported-speed", NULL,
			       "go on though the links are faster than this OpenSM knows" },
	[OPTION_ROOT] = { "root", "DIR",
			  "find OpenSM's options, cache and systemd units below DIR, not /" },
	[OPTION_STORE] = { "store", "URL[,URL]",
			   "share the state with other managers, in this etcd" },
	[OPTION_STORE_PREFIX] = { "store-prefix", "PREFIX",
				  "this fabric's place in etcd (default: /ibtenant/)" },
	[OPTION_STORE_CA] = { "store-ca", "FILE", "the authority that signed etcd's certificates" },
	[OPTION_STORE_CERT] = { "store-cert", "FILE", "this host's client certificate for etcd" },
	[OPTION_STORE_KEY] = { "store-key", "FILE", "that certificate's private key" },
	[OPTION_STORE_LOGIN] = { "store-login", "FILE", "holds USER:PASSWORD, if etcd has users" },
	[OPTION_NO_STORE] = { "no-store", NULL,
			      "leave the shared store, and go on from the state folder" },
	{ NULL, NULL, NULL },
};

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

static bool read_live_fabric(struct activation *self)
{
	struct live_options live = { self->values[OPTION_M_KEY], NULL };
	struct opensm_files files = self->files;
	char device[UMAD_CA_NAME_LEN + 16];

	/* The other manager's key alone must open the fabric, whatever guid2mkey remembers. */
	if (self->values[OPTION_KEYS_FROM]) {
		snprintf(files.conf, sizeof(files.conf), "%s", self->values[OPTION_KEYS_FROM]);
		files.cache[0] = '\0';
	}
	snprintf(device, sizeof(device), "%s:%d", self->port->ca_name, self->port->number);
	live.device = device;
	self->live = live_open_for(self->cli, &live, &files);
	if (self->live)
		cli_warn_of_blind_ports(self->cli, self->live);
	return self->live;
}

/* A topology file does not show managers or keys, so settling those reads the fabric too. */
static bool load_fabric(struct activation *self)
{
	const char *topology = self->values[OPTION_TOPOLOGY];

	if (self->port && (!topology || !self->values[OPTION_NO_KEYS]) && !read_live_fabric(self))
		return false;
	if (!topology && !self->live) {
		diag_warning(&self->cli->diags, NOWHERE,
			     "no InfiniBand port is up here, so cabling and table sizes are not "
			     "checked; --topology checks them from a file");
		self->checked_against = "inventory";
		return true;
	}
	self->checked_against = topology ? "topology" : "fabric";
	self->fabric = topology ? cli_load_fabric(self->cli, topology) :
				  fabric_ref(live_fabric(self->live));
	return self->fabric;
}

/* The links have the VLs of the last start, and get those of these options at the next. */
static void foresee_lanes(struct activation *self)
{
	uint64_t max_op_vls = UINT8_MAX;

	opensm_conf_number(conf_get(&self->conf, "max_op_vls", ""), &max_op_vls);
	if (self->live)
		live_assume_lanes(self->live, max_op_vls);
}

static bool check_speeds(struct activation *self)
{
	bool allowed = self->values[OPTION_ANY_SPEED];

	if (!self->fabric ||
	    cli_check_link_speeds(self->cli, self->fabric, self->installation.opensm.version,
				  allowed ? SEVERITY_WARNING : SEVERITY_ERROR) ||
	    allowed)
		return true;
	diag_note(&self->cli->diags, NOWHERE,
		  "to use this OpenSM all the same, give --allow-unsupported-speed");
	return false;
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

static int settle_policy_and_keys(struct activation *self)
{
	const struct evaluate_options settings = {
		.decide.allow_both_pkeys = is_true(&self->conf, "allow_both_pkeys"),
		.configured_engines = conf_get(&self->conf, "routing_engine", NULL),
	};
	struct decisions *decisions = cli_evaluate_with(self->cli, self->fabric, &settings);
	int exit_code = EXIT_FINDING;

	if (decisions && !plugin_keeps_net(self))
		render_net(self, decisions);
	if (decisions && !self->cli->diags.errors)
		exit_code = store_is_ours(self, decisions->policy) &&
					    keys_settle(self, decisions->policy) ?
				    EXIT_FINE :
				    EXIT_TROUBLE;
	decisions_unref(decisions);
	if (self->cli->diags.out_of_memory || !self->changes)
		return cli_fail(self->cli, "out of memory");
	return exit_code;
}

/* The safety net comes first: an OpenSM whose partition file is missing opens the fabric. */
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
	if (!service_write_before_conf(self) || !conf_write(&self->conf, self->backup) ||
	    !keys_forget_stale(self) || !service_write_after_conf(self))
		return EXIT_TROUBLE;
	return EXIT_FINE;
}

static bool check_arguments(struct activation *self)
{
	const char *const *values = self->values;
	const char *root = values[OPTION_ROOT], *keys = values[OPTION_KEYS_FROM];
	struct stat status;

	if (!!values[OPTION_NO_KEYS] + !!keys + !!values[OPTION_NEW_KEYS] > 1)
		return activation_refuse(self,
					 "give only one of --no-keys, --keys-from and --new-keys");
	if (keys && (stat(keys, &status) || !S_ISREG(status.st_mode)))
		return activation_refuse(
			self,
			"%s is not a file; give --keys-from a copy of the master's opensm.conf",
			keys);
	if (root && (stat(root, &status) || !S_ISDIR(status.st_mode) ||
		     !path_make_absolute(root, self->root)))
		return activation_refuse(self, "--root takes a folder, and %s is none", root);
	if (!strcmp(self->root, "/"))
		self->root[0] = '\0';
	return true;
}

static int activate(struct activation *self)
{
	int exit_code;

	if (!check_arguments(self) ||
	    !opensm_is_installed(self->cli, self->values[OPTION_OPENSM], &self->installation) ||
	    !plugin_is_loadable(self->cli, &self->installation) || !service_find(self) ||
	    !load_fabric(self) || !check_speeds(self) || !service_settle_ports(self) ||
	    !service_settle_unit(self) || !plugin_options_settle(self))
		return EXIT_TROUBLE;
	advise_on_enforcement(self);
	foresee_lanes(self);
	exit_code = settle_policy_and_keys(self);
	if (exit_code == EXIT_FINE && !self->values[OPTION_DRY_RUN])
		exit_code = write_files(self);
	return exit_code == EXIT_TROUBLE ? exit_code : activation_print(self, exit_code);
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
	array_free(&self.local_ports);
	for (size_t i = 0; i < SERVICE_FILES; i++)
		buf_free(&self.service[i].text);
	live_close(self.live);
	fabric_unref(self.fabric);
	json_decref(self.store);
	json_decref(self.changes);
	return exit_code;
}

const struct command activate_command = {
	.name = "activate",
	.summary = "set OpenSM up to load the plugin, with secret keys",
	.description =
		"Checks that OpenSM can load the plugin and knows the links' speed, and that the "
		"policy holds on the fabric. Then writes STATE/partitions.conf, which an OpenSM "
		"without the plugin would enforce, and sets the plugin, a priority and secret keys "
		"in opensm.conf. The rest of that file stays as it is, and the old one is kept as "
		"FILE.backup-N. If systemd's OpenSM reads that file, it is set to run once on this "
		"fabric, to restart, and to keep its keys out of syslog.\n"
		"\n"
		"Keys that are set stay. None are made while another subnet manager runs: take the "
		"master's with --keys-from. Keys change only while OpenSM on this host is stopped. "
		"It is safe to repeat. Folders that opensm.conf names already are kept, unless you "
		"give --policy or --state, and so is a safety net that the plugin wrote.\n"
		"\n"
		"With --store, the next start moves the state into an empty store, or joins the "
		"managers that use it. "
		"Restart the master first. The store's options are kept until you give others, or "
		"--no-store.\n"
		"\n"
		"Exit status: 0 when OpenSM is set to load the plugin; 1 when the policy is "
		"rejected; 2 when the plugin would not load, the keys or the links' speed do not "
		"suit, the store cannot be used, or a file cannot be read or written.\n"
		"\n"
		"Example:\n"
		"  systemctl stop opensm; ibtenant activate; systemctl start opensm",
	.options = options,
	.run = run,
};
