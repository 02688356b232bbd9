/* SPDX-License-Identifier: BSD-2-Clause */
/* ibtenant render: the policy as files for a subnet manager without the plugin. */
#include "policy/render.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/common/paths.h"
#include "cli/common/table.h"
#include "cli/import/import.h"
#include "cli/live/discover.h"
#include "cli/ufm/render.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "policy/limits.h"
#include "policy/qos/qos.h"
#include "policy/routing/routing.h"
#include "policy/store.h"
#include "policy/tenancy.h"

enum {
	OPTION_OUT,
	OPTION_TOPOLOGY,
	OPTION_PREFIX,
	OPTION_ALLOW_BOTH,
	OPTION_UFM,
	OPTION_AGAINST
};

static const struct cli_option options[] = {
	[OPTION_OUT] = { "out", "DIR", "write the files here; it is created if need be" },
	[OPTION_TOPOLOGY] = { "topology", "FILE",
			      "decide for the fabric in this ibnetdiscover output" },
	[OPTION_PREFIX] = { "prefix", "DIR",
			    "where the subnet manager will find the files, if not in --out" },
	[OPTION_ALLOW_BOTH] = { "allow-both-pkeys", NULL,
				"render for an opensm.conf with allow_both_pkeys" },
	[OPTION_UFM] = { "ufm", NULL, "also write requests for UFM's PKey REST API" },
	[OPTION_AGAINST] = { "against", "FILE...",
			     "with --ufm: start from UFM's list of keys, not from the last "
			     "requests" },
	{ NULL, NULL, NULL },
};

/* In the order in which they are put in place: the options name the others. */
enum {
	FILE_PARTITIONS,
	FILE_QOS,
	FILE_ROOTS,
	FILE_UFM,
	FILE_OPTIONS,
	FILE_TENANCY,
	FILE_COUNT
};

static const char *const file_names[FILE_COUNT] = {
	STORE_PARTITION_FILE, QOS_POLICY_FILE,       ROUTING_ROOTS_FILE,
	UFM_REQUESTS_FILE,    "opensm-options.conf", TENANCY_FILE,
};

struct output {
	struct buf text; /* empty for a file that is not needed */
	char path[PATH_MAX];
	char staged[PATH_MAX]; /* "" while there is no such file */
	bool changed;
};

/* UFM lists its keys once with their members and once with their QoS. */
#define MAX_REPLIES 2

/* What UFM's requests start from. */
struct ufm_input {
	bool wanted;
	struct ufm_baseline *baseline; /* NULL if nothing is known */
	struct values replies;         /* these two hold the names that the baseline borrows */
	char last_path[PATH_MAX];
};

static bool read_replies(struct cli *cli, struct ufm_input *ufm)
{
	struct buf bytes[MAX_REPLIES] = { 0 };
	struct old_text texts[MAX_REPLIES];
	size_t count = ufm->replies.list.count;
	bool good = count && count <= MAX_REPLIES;

	if (!good)
		cli_fail(cli, "--against takes UFM's replies to " UFM_MEMBERS_QUERY
			      " and, if given again, to " UFM_QOS_QUERY);
	for (size_t i = 0; good && i < count; i++) {
		const char *path = ufm->replies.list.items[i];
		int error = file_read(path, IMPORT_MAX_FILE_SIZE, &bytes[i]);

		if (error)
			cli_fail(cli, "cannot read %s: %s", path, strerror(-error));
		good = !error;
		texts[i] = (struct old_text){ path, buf_text(&bytes[i]), bytes[i].length };
	}
	if (good)
		ufm->baseline = ufm_baseline_from_replies(texts, count, &cli->diags);
	for (size_t i = 0; i < MAX_REPLIES; i++)
		buf_free(&bytes[i]);
	return ufm->baseline;
}

/* What stands in a new file's way is reported when that is written. */
static bool is_absent(int error)
{
	return error == -ENOENT || error == -ENOTDIR || error == -EISDIR;
}

static bool read_last_requests(struct cli *cli, const char *folder, struct ufm_input *ufm)
{
	struct buf bytes = { 0 };
	int error = path_join(ufm->last_path, folder, UFM_REQUESTS_FILE);

	if (!error)
		error = file_read(ufm->last_path, IMPORT_MAX_FILE_SIZE, &bytes);
	if (!error)
		ufm->baseline = ufm_baseline_from_requests(
			(struct old_text){ ufm->last_path, buf_text(&bytes), bytes.length },
			&cli->diags);
	else if (!is_absent(error))
		cli_fail(cli,
			 "cannot read %s/" UFM_REQUESTS_FILE ": %s; mend that, or give --against",
			 folder, strerror(-error));
	buf_free(&bytes);
	return is_absent(error) || ufm->baseline;
}

/* Leaves `*record` NULL if the folder has none. */
static bool read_last_tenancy(struct cli *cli, const char *folder, json_t **record)
{
	struct buf bytes = { 0 };
	char path[PATH_MAX];
	int error = path_join(path, folder, TENANCY_FILE);

	if (!error)
		error = file_read(path, POLICY_MAX_TOTAL_SIZE, &bytes);
	if (!error)
		*record = tenancy_parse(buf_text(&bytes), bytes.length);
	buf_free(&bytes);
	if (*record || is_absent(error))
		return true;
	return cli_refuse(
		cli,
		"cannot read %s/" TENANCY_FILE ": %s; restore it, or remove it and render the "
		"unchanged policy first",
		folder, error ? strerror(-error) : "it is not the file that render wrote");
}

static bool read_ufm_input(struct cli *cli, const char *const *values, struct ufm_input *ufm)
{
	ufm->wanted = values[OPTION_UFM];
	if (!values[OPTION_AGAINST])
		return !ufm->wanted || read_last_requests(cli, values[OPTION_OUT], ufm);
	if (!ufm->wanted)
		return cli_refuse(cli, "--against is for UFM's requests: add --ufm");
	return cli_list_values(cli, NULL, values[OPTION_AGAINST], &ufm->replies) &&
	       read_replies(cli, ufm);
}

static bool render_files(struct cli *cli, const struct decisions *decisions, const char *prefix,
			 const struct ufm_input *ufm, struct output *files)
{
	struct buf *settings = &files[FILE_OPTIONS].text;
	struct diags diags = { 0 };

	render_with_virtual_ports(decisions, &files[FILE_PARTITIONS].text, &diags);
	buf_printf(settings,
		   "# Generated by ibtenant, format 1. Put these lines in opensm.conf.\n"
		   "partition_config_file %s/" STORE_PARTITION_FILE "\n"
		   "no_partition_enforcement FALSE\npart_enforce both\nallow_both_pkeys %s\n",
		   prefix, decisions->allow_both_pkeys ? "TRUE" : "FALSE");
	qos_render(decisions, prefix, &files[FILE_QOS].text, settings, &diags);
	if (!files[FILE_QOS].text.length)
		buf_puts(&files[FILE_QOS].text,
			 "# Generated by ibtenant. The policy has no QoS.\n");
	routing_render(decisions, prefix, &files[FILE_ROOTS].text, settings, &diags);
	tenancy_render(decisions->policy, &files[FILE_TENANCY].text);
	if (ufm->wanted)
		render_ufm(decisions, ufm->baseline, &files[FILE_UFM].text, &diags);
	for (size_t i = 0; i < FILE_COUNT; i++)
		if (files[i].text.failed)
			diag_no_memory(&diags);
	cli_add_diags(cli, &diags, cli->policy_dir);
	diags_free(&diags);
	return !cli->diags.errors;
}

static int stage(const char *folder, const char *name, struct output *file)
{
	char hidden[NAME_MAX];
	struct stat status;
	int result = path_join(file->path, folder, name);

	if (result)
		return result;
	if (!stat(file->path, &status) && S_ISDIR(status.st_mode))
		return -EISDIR;
	file->changed = !file_holds(file->path, file->text.data, file->text.length);
	if (!file->changed)
		return 0;
	(void)snprintf(hidden, sizeof(hidden), ".%s.%ld", name, (long)getpid());
	result = path_join(file->staged, folder, hidden);
	return result ? result :
			file_publish(file->staged, file->text.data, file->text.length, 0644);
}

/* All files are written before any takes its place, so a full disk leaves the old set whole. */
static int publish(struct cli *cli, const char *folder, struct output *files)
{
	const char *name = "";
	int result = folder_make(folder, 0755);

	for (size_t i = 0; !result && i < FILE_COUNT; i++) {
		name = file_names[i];
		if (files[i].text.length)
			result = stage(folder, name, &files[i]);
	}
	for (size_t i = 0; i < FILE_COUNT; i++) {
		if (!files[i].staged[0])
			continue;
		if (!result && rename(files[i].staged, files[i].path)) {
			name = file_names[i];
			result = -errno;
		}
		if (result)
			unlink(files[i].staged);
	}
	if (!result)
		result = folder_sync(folder);
	if (result)
		return cli_fail(cli, "cannot write %s/%s: %s; mend that, or choose another --out",
				folder, name, strerror(-result));
	return EXIT_FINE;
}

static void format_result(struct buf *out, const json_t *result)
{
	const json_t *files = json_object_get(result, "files"), *lease;
	size_t at;

	for (size_t i = 0; i < json_array_size(files); i++) {
		const json_t *file = json_array_get(files, i);

		buf_printf(out, "%s %s\n",
			   json_member_true(file, "changed") ? "wrote" : "unchanged",
			   json_member_text(file, "path", ""));
	}
	json_array_foreach(json_object_get(result, "leases"), at, lease) {
		if (!at)
			buf_puts(out, "The files include these leases from the state folder, which "
				      "only\n'ibtenant lease end' and another render take out:\n");
		buf_printf(out, "  %s, key %s, on ", json_member_text(lease, "name", ""),
			   json_member_text(lease, "pkey", ""));
		format_hosts(out, json_object_get(lease, "hosts"));
		buf_putc(out, '\n');
	}
}

static int print_result(struct cli *cli, const struct decisions *decisions,
			const struct output *files, int exit_code)
{
	json_t *leases =
		exit_code == EXIT_FINE ? cli_leases_to_json(decisions->policy) : json_array();
	json_t *list = json_array();

	for (size_t i = 0; exit_code == EXIT_FINE && i < FILE_COUNT; i++)
		if (files[i].text.length)
			list = json_append(list, json_pack("{ss so sb}", "name", file_names[i],
							   "path", json_text(files[i].path),
							   "changed", files[i].changed));
	return cli_print_result(cli,
				json_pack("{sb so so so}", "ok", exit_code == EXIT_FINE, "files",
					  list, "leases", leases, "diagnostics",
					  diags_to_json(&cli->diags)),
				format_result, exit_code);
}

static int check_folders(struct cli *cli, const char *out, const char *given, char prefix[PATH_MAX])
{
	if (!out || !*out)
		return cli_fail(cli, "render needs --out DIR, the folder to write to");
	if (!path_make_absolute(out, prefix))
		return cli_fail(cli, "cannot use the path '%s'; choose a shorter --out", out);
	if (folder_is_read_as_policy(prefix, cli->policy_dir))
		return cli_fail(cli,
				"files in %s would be read as policy; choose an --out outside %s",
				out, cli->policy_dir);
	if (given && (given[0] != '/' || snprintf(prefix, PATH_MAX, "%s", given) >= PATH_MAX))
		return cli_fail(cli, "--prefix takes an absolute path, such as /etc/opensm");
	if (strpbrk(prefix, "#\n\r"))
		return cli_fail(cli,
				"opensm.conf cannot name a path with '#' or a line break, as '%s' "
				"has; choose another",
				prefix);
	return EXIT_FINE;
}

static int render(struct cli *cli, const struct arguments *arguments, struct fabric *fabric,
		  const struct ufm_input *ufm, const json_t *last, const char *prefix)
{
	struct output *files = calloc(FILE_COUNT, sizeof(*files));
	struct decisions *decisions;
	int exit_code = EXIT_FINDING;

	if (!files)
		return cli_fail(cli, "out of memory");
	decisions = cli_evaluate(cli, fabric, arguments->values[OPTION_ALLOW_BOTH]);
	if (decisions && cli_check_change(cli, decisions->policy, last) &&
	    render_files(cli, decisions, prefix, ufm, files))
		exit_code = publish(cli, arguments->values[OPTION_OUT], files);
	if (cli->diags.out_of_memory)
		exit_code = EXIT_TROUBLE;
	if (exit_code != EXIT_TROUBLE)
		exit_code = print_result(cli, decisions, files, exit_code);
	for (size_t i = 0; i < FILE_COUNT; i++)
		buf_free(&files[i].text);
	free(files);
	decisions_unref(decisions);
	return exit_code;
}

static int run(struct cli *cli, const struct arguments *arguments)
{
	const char *topology = arguments->values[OPTION_TOPOLOGY];
	struct ufm_input ufm = { 0 };
	struct fabric *fabric = NULL;
	json_t *last = NULL;
	char prefix[PATH_MAX];
	int exit_code = check_folders(cli, arguments->values[OPTION_OUT],
				      arguments->values[OPTION_PREFIX], prefix);

	if (exit_code != EXIT_FINE)
		return exit_code;
	if (topology) {
		fabric = cli_load_fabric(cli, topology);
		if (!fabric)
			return EXIT_TROUBLE;
	}
	exit_code = read_ufm_input(cli, arguments->values, &ufm) &&
				    read_last_tenancy(cli, arguments->values[OPTION_OUT], &last) ?
			    render(cli, arguments, fabric, &ufm, last, prefix) :
			    EXIT_TROUBLE;
	ufm_baseline_free(ufm.baseline);
	values_free(&ufm.replies);
	json_decref(last);
	fabric_unref(fabric);
	return exit_code;
}

const struct command render_command = {
	.name = "render",
	.summary = "write the policy as files for any OpenSM, or for UFM",
	.description =
		"Writes partitions.conf, qos-policy.conf, roots.conf where the policy names roots, "
		"and opensm-options.conf, whose lines belong in opensm.conf. Each file is replaced "
		"in one step, and none is touched if the policy is rejected. The same meaning "
		"gives the same bytes. Leases in the state folder are included and listed, unless "
		"they have expired. " TENANCY_FILE " lets the next run refuse a change in which a "
		"port leaves its tenant but keeps that tenant's access.\n"
		"\n"
		"UFM's requests revoke first. They start from its replies to " UFM_MEMBERS_QUERY
		" and " UFM_QOS_QUERY ", each given with --against, or else from the last requests "
		"in --out.\n"
		"\n"
		"Without the plugin nothing watches the cabling: a card keeps its keys wherever it "
		"is plugged in, unless --topology shows it misplaced. Follow up with 'verify'.\n"
		"\n"
		"Exit status: 0 when the files are in place; 1 when the policy is rejected; 2 when "
		"a file cannot be read or written.\n"
		"\n"
		"Example:\n"
		"  ibtenant render --out /etc/opensm/generated --topology fabric.topo",
	.options = options,
	.run = run,
};
