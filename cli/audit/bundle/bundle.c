/* SPDX-License-Identifier: BSD-2-Clause */
/* ibtenant audit bundle: one private file with all that an auditor needs. */
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "cli/audit/bundle/write.h"
#include "cli/common/logs/bundle_read.h"
#include "cli/common/logs/chain.h"
#include "cli/common/logs/libarchive.h"
#include "cli/common/logs/logs.h"
#include "cli/common/paths.h"
#include "lib/base/text.h"
#include "lib/log/files.h"

#define MAX_HOST_NAME 64

enum {
	OUT,
	ALSO
};

/* Keeps of `text` what is safe as a folder's name anywhere, if that is anything. */
static void take_name(char name[MANAGER_NAME_SIZE], const char *text)
{
	size_t length = 0;

	for (; *text && length < MAX_HOST_NAME; text++)
		if (isalnum((unsigned char)*text) || (length && strchr("._-", *text)))
			name[length++] = *text;
	if (length)
		name[length] = '\0';
}

static void take_host_name(struct log_copy *copy, uint64_t number)
{
	struct log_file file;
	struct log_line line;
	const char *text;
	size_t length;
	int err = log_file_open(&file, copy->state_dir, number);

	while (!err && log_file_next(&file, &text, &length) > 0) {
		if (log_line_parse(text, length, &line) && log_line_is(&line, "start")) {
			json_t *record = log_line_json(&line);

			take_name(copy->manager, json_member_text(record, "sm_host", ""));
			json_decref(record);
		}
	}
	log_file_close(&file);
}

/* By the host of a start in the log's last file or else its first; failing that, by its folder. */
static void name_manager(struct log_copy *copy)
{
	struct log_file_numbers files = { 0 };
	char folder[PATH_MAX];

	take_name(copy->manager, "manager");
	if (path_make_absolute(copy->state_dir, folder))
		take_name(copy->manager, basename(folder));
	if (!log_files_list(copy->state_dir, &files) && files.count) {
		take_host_name(copy, files.items[0]);
		take_host_name(copy, files.items[files.count - 1]);
	}
	array_free(&files);
}

static bool name_is_taken(const struct log_copy *copies, size_t index)
{
	for (size_t i = 0; i < index; i++)
		if (strcasecmp(copies[i].manager, copies[index].manager) == 0)
			return true;
	return false;
}

static bool take_copy(struct cli *cli, const char *state_dir, struct log_copy *copies, size_t index)
{
	char *name = copies[index].manager;
	size_t length;

	for (size_t i = 0; i < index; i++)
		if (strcmp(copies[i].state_dir, state_dir) == 0 ||
		    folders_are_one(copies[i].state_dir, state_dir))
			return cli_refuse(cli, "%s is given twice: give each log once", state_dir);
	if (!log_copy_take(cli, state_dir, &copies[index]))
		return false;
	name_manager(&copies[index]);
	length = strlen(name);
	for (unsigned int number = 2; name_is_taken(copies, index); number++)
		snprintf(name + length, MANAGER_NAME_SIZE - length, "-%u", number);
	return true;
}

static void warn_of_log(struct cli *cli, const json_t *log)
{
	const json_t *finding = json_array_get(json_object_get(log, "findings"), 0);
	const char *state_dir = json_member_text(log, "state", "");
	int64_t count = json_member_integer(log, "unsigned_records", 0);

	if (finding)
		diag_warning(&cli->diags, NOWHERE,
			     "the audit log in %s does not verify, and is bundled as it is: %s: %s",
			     state_dir, json_member_text(finding, "file", LOG_FOLDER),
			     json_member_text(finding, "message", ""));
	else if (count)
		diag_warning(&cli->diags, NOWHERE,
			     "the audit log in %s ends with %" PRId64 " unsigned record%s: OpenSM "
			     "signs them when it next runs",
			     state_dir, count, plural(count));
}

static void format_result(struct buf *out, const json_t *result)
{
	const char *path = json_member_text(result, "out", "");
	const json_t *log;
	size_t i;

	buf_printf(out, "Wrote %s, which only you can read.\n", path);
	json_array_foreach(json_object_get(result, "logs"), i, log)
		buf_printf(out, "  %s: %" PRId64 " records from %s to %s%s\n",
			   json_member_text(log, "manager", ""),
			   json_member_integer(log, "records", 0),
			   json_member_text(log, "first_time", "-"),
			   json_member_text(log, "last_time", "-"),
			   json_member_true(log, "intact") ? "" : ", NOT VERIFIED");
	buf_puts(out, "Hand over the public keys and checkpoints that you kept elsewhere too.\n");
}

/* Takes `chain`. */
static int report(struct cli *cli, const char *path, const struct log_copy *copies, json_t *chain)
{
	bool intact = chain_all(chain, "intact");
	int code = intact ? EXIT_FINE : EXIT_FINDING;
	json_t *log;
	size_t i;

	json_array_foreach(chain, i, log) {
		warn_of_log(cli, log);
		json_object_set_new(log, "manager", json_text(copies[i].manager));
	}
	if (path)
		return cli_print_result(cli,
					json_pack("{so sb so}", "out", json_text(path), "intact",
						  intact, "logs", chain),
					format_result, code);
	json_decref(chain);
	return code;
}

/* Every file of every log is kept open. */
static void allow_many_files(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
		limit.rlim_cur = limit.rlim_max;
		(void)setrlimit(RLIMIT_NOFILE, &limit);
	}
}

/* The check reads the very bytes that are then written, so it serves for a pipe too. */
static int make_bundle(struct cli *cli, const char *path, const struct values *logs)
{
	struct log_copy copies[BUNDLE_MAX_LOGS] = { 0 };
	struct bundle_output output;
	int code = EXIT_TROUBLE;
	json_t *chain = NULL;
	bool ok = bundle_output_open(cli, path, &output);

	allow_many_files();
	for (size_t i = 0; ok && i < logs->list.count; i++)
		ok = take_copy(cli, logs->list.items[i], copies, i);
	if (ok)
		chain = chain_verify(cli, &(struct chain_request){ .state_dirs = logs->list.items,
								   .count = logs->list.count,
								   .shows_progress = true });
	if (chain && bundle_output_write(cli, &output, copies, logs->list.count))
		code = report(cli, path, copies, json_incref(chain));
	json_decref(chain);
	bundle_output_close(&output);
	for (size_t i = 0; i < logs->list.count; i++)
		log_copy_release(&copies[i]);
	return code;
}

static int run(struct cli *cli, const struct arguments *arguments)
{
	const char *path = arguments->words[0] ? arguments->words[0] : arguments->values[OUT];
	struct values logs = { 0 };
	int code = EXIT_TROUBLE;

	if (arguments->words[0] && arguments->values[OUT])
		return cli_fail(cli, "both --out and '%s' name the bundle: give one", path);
	if (path && !*path)
		return cli_fail(cli, "the bundle's name is empty: name a file");
	if (path && strcmp(path, "-") == 0)
		path = NULL;
	if (!path && (cli->json || isatty(STDOUT_FILENO)))
		return cli_fail(cli, "a bundle is a tar file, and not for %s: add --out FILE",
				cli->json ? "--json to print" : "a terminal");
	if (libarchive_load(cli) && audit_list_logs(cli, arguments->values[ALSO], &logs))
		code = logs.list.count > BUNDLE_MAX_LOGS ?
			       cli_fail(cli, "a bundle holds at most %d logs", BUNDLE_MAX_LOGS) :
			       make_bundle(cli, path, &logs);
	values_free(&logs);
	return code;
}

static const struct cli_option options[] = {
	[OUT] = { "out", "FILE", "the file to make, which must not exist (default: stdout)" },
	[ALSO] = ALSO_OPTION,
	{ NULL, NULL, NULL },
};

const struct command audit_bundle_command = {
	.name = "bundle",
	.usage = "[FILE]",
	.summary = "pack the log for an auditor, without any secret",
	.description =
		"Writes a tar file that only you can read, with a folder for each subnet manager: "
		"its log, public key, latest checkpoint and key rotations, and any checkpoints "
		"from a shared store. The log may be in use "
		"meanwhile. Every command that reads the log takes the file as --state or --also.\n"
		"\n"
		"Exit status: 0 when the bundle was made and every log in it verifies; 1 when it "
		"was made, and one does not; 2 when it was not made.\n"
		"\n"
		"Example:\n"
		"  ibtenant audit bundle --also sm2.tar --out evidence.tar",
	.options = options,
	.max_words = 1,
	.run = run,
};
