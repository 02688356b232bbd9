/* SPDX-License-Identifier: BSD-2-Clause */
/* ibtenant audit rotate-key: replaces the key that signs the log. */
#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <syslog.h>
#include <unistd.h>

#include "audit/record.h"
#include "cli/common/logs/failure.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/log/files.h"
#include "lib/log/log.h"
#include "lib/log/seal.h"

static void send_to_syslog(void *context, const char *line)
{
	(void)context;
	syslog(LOG_AUTHPRIV | LOG_NOTICE, "checkpoint %s", line);
}

static int rotate_directly(struct cli *cli)
{
	const struct log_options options = { .publish_checkpoint = send_to_syslog };
	const struct control_peer self = control_self();
	char folder[PATH_MAX];
	struct stat status;
	struct log *log;
	json_t *actor;
	int err = path_join(folder, cli->state_dir, LOG_FOLDER);

	if (!err && stat(folder, &status) < 0)
		err = -errno;
	if (err)
		return audit_fail_to_read(cli, cli->state_dir, err == -ENOENT ? 0 : err);
	if (status.st_uid != geteuid())
		return cli_fail(cli,
				"the audit log in %s belongs to uid %u, which could not read a key "
				"made by you: run this as that user",
				cli->state_dir, status.st_uid);
	log = log_open(cli->state_dir, &options);
	actor = record_actor(&self);
	err = log && actor ? log_rotate_key(log, actor) : -ENOMEM;
	json_decref(actor);
	if (log && log_damage(log))
		diag_warning(&cli->diags, NOWHERE, "%s: run `ibtenant audit verify`",
			     log_damage(log));
	log_close(log);
	if (err == -EBUSY)
		return cli_fail(
			cli,
			"something is writing the audit log in %s but does not answer on the "
			"control socket: try again, or stop OpenSM first",
			cli->state_dir);
	if (err)
		return cli_fail(cli, "cannot rotate the key in %s: %s", cli->state_dir,
				strerror(-err));
	return EXIT_FINE;
}

static void format_result(struct buf *out, const json_t *result)
{
	buf_printf(out,
		   "The audit log is signed with a new key: %s\n"
		   "Keep a copy of %s off this host.\n",
		   json_member_text(result, "key", "(cannot be read)"),
		   json_member_text(result, "public_key_file", ""));
}

static int run(struct cli *cli, const struct arguments *arguments)
{
	struct public_keys keys = { 0 };
	json_t *result = NULL;
	char path[PATH_MAX];
	int code = cli_ask_plugin(cli, json_pack("{ss}", "command", "rotate_key"), &result);

	(void)arguments;
	json_decref(result);
	if (code == CLI_NO_PLUGIN)
		code = rotate_directly(cli);
	if (code != EXIT_FINE || path_join(path, cli->state_dir, LOG_PUBLIC_KEY))
		return code;
	result = json_pack("{ss? so}", "key",
			   public_keys_load(path, &keys) ? NULL : keys.items->text,
			   "public_key_file", json_text(path));
	array_free(&keys);
	return cli_print_result(cli, result, format_result, code);
}

const struct command audit_rotate_key_command = {
	.name = "rotate-key",
	.summary = "sign the log with a new key from now on",
	.description =
		"Makes a new key, records it under the old key's signature, and removes the old "
		"private key. Copies of the old public key still verify the log. The plugin does "
		"this if it is running; otherwise the command does it itself. Only root, or the "
		"user that OpenSM runs as, may do it, and the record says who did.\n"
		"\n"
		"Exit status: 0 when the new key is in use; 2 otherwise.\n"
		"\n"
		"Example:\n"
		"  ibtenant audit rotate-key",
	.run = run,
};
