/* SPDX-License-Identifier: BSD-2-Clause */
/* ibtenant import: a policy folder from a partition file or UFM's data. */
#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/common/paths.h"
#include "cli/import/import.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/ib/topology.h"

#define NAMES_SHOWN 6

enum {
	OPTION_OUT,
	OPTION_DRY_RUN,
	OPTION_TOPOLOGY,
	OPTION_QOS,
	OPTION_OPTIONS,
	OPTION_SM_PORT,
};

static const struct cli_option options[] = {
	{ "out", "DIR", "the policy folder to create; it must be new or empty" },
	{ "dry-run", NULL, "explain and prove, but write nothing" },
	{ "topology", "FILE", "ibnetdiscover's output, for host names and cable pins" },
	{ "qos", "FILE", "OpenSM's QoS policy file; its rules by key become classes" },
	{ "options", "FILE", "opensm.conf, for allow_both_pkeys, lane weights and routing" },
	{ "sm-port", "GUID", "the subnet manager's port, which SELF stands for" },
	{ NULL, NULL, NULL },
};

struct inputs {
	struct import_request request;
	struct buf file;
	struct buf second;
	struct buf qos;
	struct buf options;
};

static bool read_input(struct cli *cli, const char *path, struct buf *bytes, struct old_text *text)
{
	int error;

	if (!path)
		return true;
	error = -file_read_input(path, IMPORT_MAX_FILE_SIZE, bytes);
	if (error == EFBIG)
		cli_fail(cli, "%s is over %zu MiB, which no subnet manager's file is", path,
			 IMPORT_MAX_FILE_SIZE >> 20);
	else if (error)
		cli_fail(cli, "cannot read %s: %s", path, strerror(error));
	*text = (struct old_text){ path, buf_text(bytes), bytes->length };
	return !error;
}

static bool read_fabric(struct cli *cli, const struct arguments *arguments,
			struct import_request *request)
{
	const char *topology = arguments->values[OPTION_TOPOLOGY];
	const char *sm_port = arguments->values[OPTION_SM_PORT];

	if (sm_port && (!parse_u64(sm_port, &request->sm_guid) || !request->sm_guid)) {
		cli_fail(cli, "--sm-port takes a port GUID such as 0x0002c90300000101, not \"%s\"",
			 sm_port);
		return false;
	}
	if (!topology)
		return true;
	request->fabric = topology_read(topology, &cli->diags);
	if (!request->fabric)
		return false;
	if (sm_port && !fabric_find_endport(request->fabric, request->sm_guid)) {
		cli_fail(cli, "--sm-port %s is no port GUID in %s; `sminfo` shows the right one",
			 sm_port, topology);
		return false;
	}
	if (sm_port)
		request->fabric->sm_guid = request->sm_guid;
	request->sm_guid = request->fabric->sm_guid;
	return true;
}

/* Fills a hidden folder beside `out`. rename() then replaces nothing but an empty folder. */
static int publish(const char *out, const struct bundle *files)
{
	char copy[PATH_MAX], name[48], staging[PATH_MAX];
	const char *parent;
	struct stat empty;
	int error;

	if (snprintf(copy, sizeof(copy), "%s", out) >= (int)sizeof(copy))
		return -ENAMETOOLONG;
	parent = dirname(copy);
	snprintf(name, sizeof(name), ".ibtenant-import-%ld", (long)getpid());
	error = path_join(staging, parent, name);
	if (!error)
		error = folder_make(parent, 0755);
	if (!error && mkdir(staging, stat(out, &empty) == 0 ? empty.st_mode & 07777 : 0755) != 0)
		error = -errno;
	if (error)
		return error;
	error = folder_write_bundle(staging, files);
	if (!error)
		error = folder_sync(staging);
	if (!error && rename(staging, out) != 0)
		error = -errno;
	if (!error)
		return folder_sync(parent);
	folder_remove(staging);
	return error;
}

static void print_names(struct buf *out, const char *label, const json_t *names)
{
	size_t count = json_array_size(names);

	if (!count)
		return;
	buf_printf(out, "        %-9s", label);
	for (size_t i = 0; i < count && i < NAMES_SHOWN; i++)
		buf_printf(out, "%s%s", i ? ", " : "", json_string_value(json_array_get(names, i)));
	if (count > NAMES_SHOWN)
		buf_printf(out, " and %zu more", count - NAMES_SHOWN);
	buf_putc(out, '\n');
}

static const char *reach_in_words(const char *reach)
{
	if (strcmp(reach, "everyone") == 0)
		return "everyone reaches everyone";
	if (strcmp(reach, "members") == 0)
		return "its members reach each other";
	return strcmp(reach, "nobody") == 0 ? "nobody reaches anybody" :
					      "limited members reach only the full ones";
}

static void print_partitions(struct buf *out, const json_t *partitions)
{
	const json_t *partition;
	size_t i;

	json_array_foreach(partitions, i, partition) {
		const char *section = json_member_text(partition, "section", "");

		buf_printf(out, "%s  %s", json_member_text(partition, "pkey", ""), section);
		if (strcmp(section, "default") != 0)
			buf_printf(out, " \"%s\"", json_member_text(partition, "name", ""));
		buf_printf(out, ": %s\n", reach_in_words(json_member_text(partition, "reach", "")));
		print_names(out, "full:", json_object_get(partition, "full"));
		print_names(out, "limited:", json_object_get(partition, "limited"));
	}
}

static void print_joins(struct buf *out, const json_t *partitions)
{
	const json_t *partition;
	bool any = false;
	size_t i;

	json_array_foreach(partitions, i, partition) {
		const json_t *joins = json_object_get(partition, "joins");

		if (!json_array_size(joins))
			continue;
		if (!any)
			buf_puts(out, "These keys join tenants to each other or to unknown cards, "
				      "and the policy keeps them:\n\n");
		any = true;
		print_names(out, json_member_text(partition, "pkey", ""), joins);
	}
	if (any)
		buf_putc(out, '\n');
}

static int print_text(struct cli *cli, const struct import_result *result, const char *written,
		      int exit_code)
{
	struct buf out = { 0 };

	if (!result->files)
		return exit_code;
	print_joins(&out, result->partitions);
	buf_puts(&out, "What the old file allows, and what each key becomes:\n\n");
	print_partitions(&out, result->partitions);
	buf_printf(&out, "\nThe policy gives every %s the same keys and the same index 0.\n",
		   result->narrowed ? "card" : "port");
	if (written) {
		buf_printf(&out, "Wrote %zu file%s to ", result->files->count,
			   plural((int64_t)result->files->count));
		text_escape(&out, written, strlen(written));
		buf_puts(&out,
			 ". Review them, then compare with the devices:\n  ibtenant --policy ");
		text_escape(&out, written, strlen(written));
		buf_puts(&out, " verify\n");
	} else {
		buf_puts(&out, "Nothing was written.\n");
	}
	return cli_print(cli, &out, exit_code);
}

static int print_json(struct cli *cli, const struct import_result *result, const char *written,
		      int exit_code)
{
	json_t *files = json_array();

	for (size_t i = 0; result->files && i < result->files->count; i++)
		files = json_append(files, json_text(result->files->sources[i]->name));

	return cli_print_json(
		cli,
		json_pack("{ss sb so so so so}", "kind", import_kind_name(result->kind),
			  "equivalent", result->files != NULL, "out", json_text(written), "files",
			  files, "partitions",
			  result->partitions ? json_incref(result->partitions) : json_array(),
			  "diagnostics", diags_to_json(&cli->diags)),
		exit_code);
}

static void explain_kind(struct cli *cli, const char *file, enum import_kind kind, bool dry_run)
{
	static const char *const kinds[] = {
		[IMPORT_OPTIONS] = "an opensm.conf",
		[IMPORT_QOS] = "a QoS policy file",
		[IMPORT_TOPOLOGY] = "a topology file",
	};

	if (kinds[kind])
		diag_add(&cli->diags, dry_run ? SEVERITY_NOTE : SEVERITY_ERROR, WHOLE_FILE(file),
			 "this is %s, which holds no partitions; import partitions.conf or UFM's "
			 "JSON, and give this file with --%s",
			 kinds[kind], import_kind_name(kind));
}

static int import_to(struct cli *cli, const struct import_request *request, const char *out)
{
	struct import_result result;
	const char *written = NULL;
	int exit_code, error;

	import_run(request, &result, &cli->diags);
	explain_kind(cli, request->file.name, result.kind, !out);
	exit_code = cli->diags.errors ? EXIT_FINDING : EXIT_FINE;
	error = result.files && out ? publish(out, result.files) : 0;
	if (result.files)
		written = out;
	if (error)
		exit_code = cli_fail(cli, "cannot create %s: %s", out, strerror(-error));
	else if (cli->diags.out_of_memory)
		exit_code = EXIT_TROUBLE;
	else if (cli->json)
		exit_code = print_json(cli, &result, written, exit_code);
	else
		exit_code = print_text(cli, &result, written, exit_code);
	import_result_free(&result);
	return exit_code;
}

static int run(struct cli *cli, const struct arguments *arguments)
{
	const char *const *values = arguments->values;
	const char *out = values[OPTION_DRY_RUN] ? NULL : values[OPTION_OUT];
	struct inputs inputs = { 0 };
	int exit_code = EXIT_TROUBLE;

	if (!values[OPTION_DRY_RUN] && (!out || !*out))
		return cli_fail(cli, "say where the policy goes with --out DIR, or use --dry-run");
	if (out && !folder_is_new_or_empty(out))
		return cli_fail(cli,
				"%s already exists, and import never overwrites; give --out a new "
				"or empty folder",
				out);
	if (read_input(cli, arguments->words[0], &inputs.file, &inputs.request.file) &&
	    read_input(cli, arguments->words[1], &inputs.second, &inputs.request.second) &&
	    read_input(cli, values[OPTION_QOS], &inputs.qos, &inputs.request.qos) &&
	    read_input(cli, values[OPTION_OPTIONS], &inputs.options, &inputs.request.options) &&
	    read_fabric(cli, arguments, &inputs.request))
		exit_code = import_to(cli, &inputs.request, out);
	fabric_unref(inputs.request.fabric);
	buf_free(&inputs.file);
	buf_free(&inputs.second);
	buf_free(&inputs.qos);
	buf_free(&inputs.options);
	return exit_code;
}

const struct command import_command = {
	.name = "import",
	.usage = "FILE [FILE] --out DIR",
	.summary = "make a policy from partitions.conf or UFM's PKey data",
	.description =
		"Reads FILE as OpenSM really reads it, says what it allows and where OpenSM "
		"misreads it, and writes a policy that gives every port the same keys and the same "
		"index 0. The policy is compiled and compared with the original before anything is "
		"written. The fabric is not touched.\n\n"
		"FILE is a partition file, or UFM's reply to GET "
		"/ufmRest/resources/pkeys?guids_data=true, followed by its reply to GET "
		"/ufmRest/resources/pkeys?qos_conf=true; \"-\" is standard input. "
		"An opensm.conf or a QoS policy file is explained, but gives no policy.\n\n"
		"Exit status: 0 when imported, perhaps with warnings; 1 when the file cannot be "
		"imported, and nothing was written; 2 when a file cannot be read or written.\n"
		"\n"
		"Example:\n"
		"  ibnetdiscover > fabric.topo\n"
		"  ibtenant import /etc/opensm/partitions.conf --topology fabric.topo --out policy",
	.options = options,
	.min_words = 1,
	.max_words = 2,
	.run = run,
};
