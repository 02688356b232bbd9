/* SPDX-License-Identifier: BSD-2-Clause */
/* ibtenant enroll: prints an inventory of the fabric, or updates the one in the policy folder. */
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/common/paths.h"
#include "cli/enroll/update.h"
#include "cli/live/discover.h"
#include "lib/base/file.h"
#include "lib/base/text.h"

enum {
	OPTION_TOPOLOGY,
	OPTION_NODE_NAME_MAP,
	OPTION_HOSTS_CSV,
	OPTION_UPDATE,
	OPTION_DRY_RUN,
	OPTION_ACCEPT_SWAP,
	OPTION_REPIN,
	OPTION_M_KEY,
	OPTION_DEVICE
};

static const struct cli_option options[] = {
	[OPTION_TOPOLOGY] = { "topology", "FILE",
			      "read ibnetdiscover's output (- for stdin), not the live fabric" },
	[OPTION_NODE_NAME_MAP] = { "node-name-map", "FILE",
				   "take names from lines of 0xGUID \"name\", as ibnetdiscover "
				   "does" },
	[OPTION_HOSTS_CSV] = { "hosts-csv", "FILE",
			       "take names from a CSV file of GUIDs and hosts" },
	[OPTION_UPDATE] = { "update", NULL, "merge new hosts and switches into the policy folder" },
	[OPTION_DRY_RUN] = { "dry-run", NULL, "with --update: show the diff and change nothing" },
	[OPTION_ACCEPT_SWAP] = { "accept-swap", "NAMES",
				 "with --update: accept that these hosts, ports or switches were "
				 "replaced" },
	[OPTION_REPIN] = { "repin", NULL, "with --update: accept that known cards were recabled" },
	[OPTION_M_KEY] = LIVE_M_KEY_OPTION,
	[OPTION_DEVICE] = LIVE_DEVICE_OPTION,
	{ 0 },
};

static int print_inventory(struct cli *cli, const struct fabric *fabric, const struct name_map *map)
{
	struct enrollment enrollment;
	int error = enrollment_of_all(&enrollment, fabric, map, &cli->diags);
	struct buf text = { 0 };
	int code = EXIT_TROUBLE;

	if (!error && cli->json) {
		code = cli_print_json(cli, enrollment_to_json(&enrollment), EXIT_FINE);
	} else if (!error) {
		enrollment_write_file(&enrollment, &text);
		code = cli_print(cli, &text, EXIT_FINE);
	}
	enrollment_free(&enrollment);
	return code;
}

/* Writes through a symbolic link, and keeps the file's owner and mode. Returns 0 or -errno. */
static int replace_file(const char *path, const struct source *source)
{
	char target[PATH_MAX];
	struct stat old;
	int error;

	if (!realpath(path, target) || stat(target, &old))
		return errno == ENOENT ? file_publish(path, source->text, source->size, 0644) :
					 -errno;
	error = file_publish(target, source->text, source->size, old.st_mode & 0777);
	/* Only root can give a file away; anyone else's copy is rightly their own. */
	if (!error && chown(target, old.st_uid, old.st_gid) && errno != EPERM)
		return -errno;
	return error;
}

/* Adds each changed file to `diff`, and writes it unless this is a dry run. */
static bool publish(struct cli *cli, const struct update *update, bool dry_run, struct buf *diff)
{
	struct bundle_diff files = { .before = update->added.known->bundle,
				     .after = update->bundle };

	/* An update removes no file. */
	while (bundle_diff_next(&files) && files.new) {
		const struct source *old = files.old, *new = files.new;
		char path[PATH_MAX];
		int error = path_join(path, cli->policy_dir, new->name);

		if (!error && !dry_run)
			error = replace_file(path, new);
		if (error) {
			cli_fail(cli, "cannot write %s in %s: %s; mend that and update again",
				 new->name, cli->policy_dir, strerror(-error));
			return false;
		}
		update_diff(path, old ? old->text : "", new->text, diff);
	}
	return true;
}

static json_t *swaps_to_json(const struct update *update)
{
	static const char *const verdicts[] = { "accepted", "needs_consent", "claims_other_host" };
	json_t *list = json_array();

	array_for_each(swap, &update->swaps) {
		const struct partition *tenant = swap->old->tenant;

		list = json_append(
			list,
			json_pack("{so so so so so ss}", "name", json_text(swap->subject), "from",
				  json_guid(swap->old->guid), "to", json_guid(swap->hca->guid),
				  "description", json_text(swap->hca->node->description), "tenant",
				  json_text(tenant ? tenant->name : NULL), "verdict",
				  verdicts[swap->verdict]));
	}
	return list;
}

static json_t *switch_swaps_to_json(const struct update *update)
{
	json_t *list = json_array();

	array_for_each(swap, &update->switch_swaps)
		list = json_append(list,
				   json_pack("{so so so so ss}", "name",
					     json_text(swap->old ? swap->old->name : NULL), "from",
					     swap->old ? json_guid(swap->old->guid) : json_null(),
					     "to", json_guid(swap->node->guid), "description",
					     json_text(swap->node->description), "verdict",
					     swap->accepted ? "accepted" : "needs_consent"));
	return list;
}

static json_t *update_to_json(const struct update *update, bool changed, bool dry_run)
{
	static const char *const kinds[] = { "card", "switch", "pin" };

	json_t *changes = json_array();

	array_for_each(amendment, &update->amendments)
		changes = json_append(changes,
				      json_pack("{ss ss ss ss so}", "kind", kinds[amendment->kind],
						"name", amendment->subject, "from", amendment->from,
						"to", amendment->to, "file",
						json_text(amendment->file)));
	return json_pack("{sb sb so so so so sI sI}", "changed", changed, "dry_run", dry_run,
			 "replaced", changes, "swaps", swaps_to_json(update), "switch_swaps",
			 switch_swaps_to_json(update), "added", enrollment_to_json(&update->added),
			 "absent", (json_int_t)update->absent, "unsettled",
			 (json_int_t)update->unsettled);
}

static void summarize(struct cli *cli, const struct update *update, bool changed, bool dry_run)
{
	static const char *const verbs[] = { "has a new card", "is a new switch", "is recabled" };

	array_for_each(amendment, &update->amendments)
		diag_note(&cli->diags, NOWHERE, "%s %s: %s becomes %s", amendment->subject,
			  verbs[amendment->kind], amendment->from, amendment->to);
	array_for_each(hca, &update->added.ports)
		if (hca->joins)
			diag_note(&cli->diags, hca->row->place,
				  "%s gains the port %s, which gets whatever rules give that host",
				  hca->host, hca->name);
	if (update->absent)
		diag_note(&cli->diags, NOWHERE,
			  "the inventory keeps %zu port%s that the fabric lacks", update->absent,
			  plural((int64_t)update->absent));
	if (!changed)
		diag_note(&cli->diags, NOWHERE,
			  update->unsettled ? "the inventory is left as it was" :
					      "nothing to change in the inventory");
	else if (dry_run)
		diag_note(&cli->diags, NOWHERE, "this was a dry run; no file is changed");
	else
		diag_note(&cli->diags, NOWHERE,
			  "the inventory is updated; `ibtenant plan` shows what `ibtenant apply` "
			  "would now change");
}

static int update_inventory(struct cli *cli, const struct fabric *fabric,
			    struct update_consent consent, bool dry_run)
{
	struct policy *policy = cli_load_policy(cli);
	struct diags diags = { 0 };
	struct buf diff = { 0 };
	struct update update;
	int code = EXIT_TROUBLE, error;

	if (!policy)
		return cli_fail(cli,
				"--update needs a policy that `ibtenant check` accepts; enroll new "
				"hosts first, and name them in tenants afterwards");
	error = update_plan(&update, policy, fabric, consent, &diags);
	cli_add_diags(cli, &diags, cli->policy_dir);
	if (!error && publish(cli, &update, dry_run, &diff)) {
		code = update.unsettled ? EXIT_FINDING : EXIT_FINE;
		if (cli->json) {
			code = cli_print_json(cli, update_to_json(&update, diff.length, dry_run),
					      code);
		} else {
			summarize(cli, &update, diff.length, dry_run);
			code = cli_print(cli, &diff, code);
		}
	}
	buf_free(&diff);
	diags_free(&diags);
	update_free(&update);
	policy_unref(policy);
	return code;
}

static bool read_map(struct cli *cli, const char *const *values, int option, struct name_map *map)
{
	const char *path = values[option];
	char absolute[PATH_MAX];

	/* An update's messages take a relative path to be one in the policy folder. */
	if (path && values[OPTION_UPDATE] && strcmp(path, "-") != 0 &&
	    path_make_absolute(path, absolute))
		path = absolute;
	return !path || name_map_read(map, path, &cli->diags);
}

static int run(struct cli *cli, const struct arguments *arguments)
{
	const char *const *values = arguments->values;
	const struct live_options live = { values[OPTION_M_KEY], values[OPTION_DEVICE] };
	struct name_map map = { 0 };
	const struct update_consent consent = { values[OPTION_REPIN], values[OPTION_ACCEPT_SWAP],
						&map };
	struct fabric *fabric = NULL;
	int code = EXIT_TROUBLE;

	if (!values[OPTION_UPDATE] && (values[OPTION_DRY_RUN] || consent.repin || consent.swaps))
		return cli_fail(cli, "--dry-run, --accept-swap and --repin go with --update; "
				     "without it, enroll only prints");
	if (read_map(cli, values, OPTION_NODE_NAME_MAP, &map) &&
	    read_map(cli, values, OPTION_HOSTS_CSV, &map))
		fabric = cli_load_fabric_with(cli, values[OPTION_TOPOLOGY], &live);
	if (fabric && name_map_match(&map, fabric, &cli->diags)) {
		cli_check_link_speeds(cli, fabric, NULL, SEVERITY_WARNING);
		if (values[OPTION_UPDATE])
			code = update_inventory(cli, fabric, consent, values[OPTION_DRY_RUN]);
		else
			code = print_inventory(cli, fabric, &map);
	}
	name_map_free(&map);
	fabric_unref(fabric);
	return code;
}

const struct command enroll_command = {
	.name = "enroll",
	.summary = "print an inventory of the fabric, or update the policy's",
	.description =
		"Prints the switches and hosts of the live fabric or of a topology file, with each "
		"port pinned to the switch port that it is cabled to. Names come from "
		"--node-name-map "
		"and --hosts-csv, which take node or port GUIDs, and else from descriptions. A "
		"device "
		"whose description is a factory default, or collides with another's, is named by "
		"its "
		"GUID, with a warning. SHARP aggregation nodes are left out.\n"
		"\n"
		"--update edits the policy folder in place and prints the diff. A new card on the "
		"pin of one that is gone takes its place, and so its keys, only if --accept-swap "
		"names that port or its host, and the card does not describe itself as another "
		"host. A new switch takes a missing one's name and pins only if --accept-swap "
		"names "
		"that switch. Other new devices are added. Your names, comments and layout stay, "
		"nothing is removed, and no description can move a port to another host.\n"
		"\n"
		"Exit status: 0 when done; 1 when --update left a device for you to settle; 2 when "
		"it could not run, or a list of names has a fault.\n"
		"\n"
		"Examples:\n"
		"  ibtenant enroll --hosts-csv hosts.csv > /etc/opensm/ibtenant/inventory.conf\n"
		"  ibtenant enroll --update --dry-run\n"
		"  ibtenant enroll --update --accept-swap gpu003:mlx5_0,leaf07",
	.options = options,
	.run = run,
};
