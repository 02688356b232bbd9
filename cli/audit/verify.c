/* SPDX-License-Identifier: BSD-2-Clause */
/* ibtenant audit verify: checks the whole log against its key and checkpoints. */
#include <inttypes.h>

#include "cli/common/logs/chain.h"
#include "cli/common/logs/logs.h"
#include "lib/base/text.h"
#include "lib/log/files.h"

enum {
	KEY,
	CHECKPOINT,
	STRICT,
	ALSO
};

static void format_findings(struct buf *out, const json_t *result)
{
	const json_t *findings = json_object_get(result, "findings"), *finding;
	int64_t first_bad = json_member_integer(result, "first_bad", 0);
	int64_t more =
		json_member_integer(result, "problems", 0) - (int64_t)json_array_size(findings);
	size_t i;

	cli_paint(out, COLOUR_RED, "NOT VERIFIED");
	if (first_bad)
		buf_printf(out, ": the first bad record is %" PRId64, first_bad);
	buf_putc(out, '\n');
	json_array_foreach(findings, i, finding) {
		int64_t line = json_member_integer(finding, "line", 0);

		buf_printf(out, "  %s", json_member_text(finding, "file", LOG_FOLDER));
		if (line)
			buf_printf(out, ":%" PRId64, line);
		buf_printf(out, ": %s\n", json_member_text(finding, "message", ""));
	}
	if (more)
		buf_printf(out, "  and %" PRId64 " more\n", more);
}

static void add_count(struct buf *out, const char *before, const json_t *result, const char *key,
		      const char *noun)
{
	int64_t count = json_member_integer(result, key, 0);

	buf_printf(out, "%s%" PRId64 " %s%s", before, count, noun, plural(count));
}

static void format_verdict(struct buf *out, const json_t *result)
{
	const char *outside = json_member_text(result, "outside_time", NULL);
	bool intact = json_member_true(result, "intact");

	if (intact) {
		cli_paint(out, COLOUR_GREEN, "verified");
		buf_printf(out, ": %sthe audit log is intact",
			   outside ? "" : "by its own checkpoint, ");
		if (json_member_integer(result, "unsigned_records", 0))
			buf_printf(out, " up to %s; what follows is not signed, and proves nothing",
				   json_member_text(result, "signed_time", "its start"));
		buf_putc(out, '\n');
	} else {
		format_findings(out, result);
	}
	add_count(out, "read:     ", result, "records", "record");
	add_count(out, " in ", result, "files", "file");
	if (json_member_integer(result, "records", 0))
		buf_printf(out, ", from %s to %s", json_member_text(result, "first_time", ""),
			   json_member_text(result, "last_time", ""));
	if (intact && json_member_integer(result, "first_seq", 0) > 1)
		buf_printf(out, "\nexpired:  retention removed the records before %" PRId64,
			   json_member_integer(result, "first_seq", 0));
	add_count(out, "\nsigned:   ", result, "checkpoints", "checkpoint");
	buf_printf(out, ", %" PRId64 " of them matched with a copy",
		   json_member_integer(result, "checkpoints_matched", 0));
	if (!outside)
		buf_puts(out, "\noutside:  no checkpoint kept elsewhere vouches for it, so it may "
			      "have been cut");
	else if (intact)
		buf_printf(out, "\noutside:  checkpoints kept elsewhere vouch for it up to %s",
			   outside);
	buf_printf(out, "\nkey:      %s", json_member_text(result, "key", "none"));
	add_count(out, "\nunsigned: ", result, "unsigned_records", "record");
	buf_puts(out, " at the tail that no signature covers yet\n");
	if (json_member_integer(result, "torn_bytes", 0)) {
		add_count(out, "torn:     ", result, "torn_bytes", "byte");
		buf_puts(out,
			 " of an unfinished last line, as a crash or a write in progress leaves\n");
	}
}

static void format_logs(struct buf *out, const json_t *result)
{
	const json_t *log;
	size_t i;

	json_array_foreach(json_object_get(result, "logs"), i, log) {
		buf_printf(out, "%s%s\n", i ? "\n" : "", json_member_text(log, "state", ""));
		format_verdict(out, log);
	}
}

/* Takes `chain`. A single log is the result itself, without what only tells logs apart. */
static int print_chain(struct cli *cli, json_t *chain)
{
	static const char *const among_several[] = { "state", "outside_key", "outside_checkpoint",
						     "outside_time" };
	bool intact = chain_all(chain, "intact"), vouched = chain_all(chain, "outside_checkpoint");
	int code = intact ? EXIT_FINE : EXIT_FINDING;
	json_t *log;

	if (json_array_size(chain) > 1)
		return cli_print_result(cli,
					json_pack("{sb sb so}", "intact", intact,
						  "outside_checkpoint", vouched, "logs", chain),
					format_logs, code);
	log = json_incref(json_array_get(chain, 0));
	json_decref(chain);
	for (size_t i = 0; cli->json && i < ARRAY_SIZE(among_several); i++)
		json_object_del(log, among_several[i]);
	return cli_print_result(cli, log, format_verdict, code);
}

static int run(struct cli *cli, const struct arguments *arguments)
{
	const char *const *values = arguments->values;
	struct values logs = { 0 };
	json_t *chain = NULL;

	if (audit_list_logs(cli, values[ALSO], &logs))
		chain = chain_verify(cli, &(struct chain_request){ logs.list.items, logs.list.count,
								   values[KEY], values[CHECKPOINT],
								   .strict = values[STRICT],
								   .shows_progress = true });
	values_free(&logs);
	return chain ? print_chain(cli, chain) : EXIT_TROUBLE;
}

static const struct cli_option options[] = {
	[KEY] = { "key", "FILE...",
		  "trust this copy of " LOG_PUBLIC_KEY ", however many rotations ago it was taken, "
		  "and not the state folder's" },
	[CHECKPOINT] = { "checkpoint", "FILE...",
			 "every checkpoint in this file must be in its log: a copy "
			 "of " LOG_CHECKPOINT ", or lines as they went to syslog" },
	[STRICT] = { "strict", NULL, "exit 1 if any record at the end is not signed yet" },
	[ALSO] = ALSO_OPTION,
	{ NULL, NULL, NULL },
};

const struct command audit_verify_command = {
	.name = "verify",
	.summary = "check that no record was changed, moved or removed",
	.description =
		"Follows the hash chain through every file, checks the signatures, and names the "
		"first bad record. The log may be in use meanwhile. By default it relies on the "
		"public key and latest checkpoint in the state folder; only copies kept elsewhere "
		"can show what root on that host has done. The checkpoints that a shared store has "
		"brought to any of the given folders count as such copies. With several logs, give "
		"the keys and "
		"checkpoints of all, in any order: each log is checked against its own.\n"
		"\n"
		"Exit status: 0 when the log is intact; 1 when it is not, when its key or "
		"checkpoint is gone, or when it goes on unsigned for over 15 minutes; 2 when there "
		"is no log to read.\n"
		"\n"
		"Example:\n"
		"  ibtenant --state copy audit verify --key sm1.pub --checkpoint "
		"sm1-checkpoints.txt",
	.options = options,
	.run = run,
};
