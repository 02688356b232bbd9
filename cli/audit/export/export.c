/* SPDX-License-Identifier: BSD-2-Clause */
/* ibtenant audit export: the log for other tools, or one tenant's signed evidence. */
#include "cli/audit/export/export.h"

#include <string.h>

#include "cli/common/logs/options.h"
#include "lib/base/text.h"

static bool has_any(const char *const *values, int first, int last)
{
	while (first <= last && !values[first])
		first++;
	return first <= last;
}

/* NULL if the options go together. */
static const char *find_misuse(const struct cli *cli, const char *const *values, bool csv)
{
	if (values[EXPORT_VERIFY] && has_any(values, QUESTION_FROM, EXPORT_FORMAT))
		return "--verify checks files as they are: give no other option but --key and "
		       "--checkpoint";
	if (!values[EXPORT_VERIFY] && values[EXPORT_KEY])
		return "--key goes with --verify FILE";
	if (!values[EXPORT_VERIFY] && values[EXPORT_CHECKPOINT])
		return "--checkpoint goes with --verify FILE";
	if (!values[EXPORT_TENANT] && has_any(values, QUESTION_MAX_GAP, EXPORT_CONTINUE))
		return "--max-gap, --site, --after and --continue go with --tenant NAME";
	if (values[EXPORT_CONTINUE] && (values[QUESTION_FROM] || values[EXPORT_AFTER]))
		return "--continue starts where the ledger's last export ended: leave out --from "
		       "and "
		       "--after";
	if (values[EXPORT_FORMAT] && !csv && strcmp(values[EXPORT_FORMAT], "jsonl") != 0)
		return "--format takes jsonl or csv";
	if (csv && values[EXPORT_TENANT])
		return "a tenant's evidence is signed JSON Lines: leave out --format csv";
	return csv && cli->json ? "--json asks for JSON Lines: leave out it or --format csv" : NULL;
}

static int run(struct cli *cli, const struct arguments *arguments)
{
	const char *const *values = arguments->values;
	bool csv = values[EXPORT_FORMAT] && strcmp(values[EXPORT_FORMAT], "csv") == 0;
	const char *misuse = find_misuse(cli, values, csv);
	struct question question;
	int code = EXIT_TROUBLE;

	if (misuse)
		return cli_fail(cli, "%s", misuse);
	if (values[EXPORT_VERIFY])
		return export_verify(cli, arguments);
	if (arguments->word_count)
		return cli_fail(cli, "unexpected argument '%s': to check evidence, give --verify",
				arguments->words[0]);
	if (question_parse(cli, question_options_of(arguments), &question))
		code = values[EXPORT_TENANT] ? export_tenant(cli, &question.request, values) :
					       export_records(cli, &question.request, csv);
	question_free(&question);
	return code;
}

static const struct cli_option options[] = {
	[QUESTION_FROM] = { "from", "TIME", "nothing earlier than this" },
	[QUESTION_TO] = { "to", "TIME", "nothing later than this; a plain date includes that day" },
	[QUESTION_ALSO] = ALSO_OPTION,
	[QUESTION_MAX_GAP] = MAX_GAP_OPTION,
	[EXPORT_SITE] = { "site", "NAME", "the site's name, in place of the one in the log" },
	[EXPORT_AFTER] = { "after", "FILE",
			   "chain the evidence to this earlier export, and without --from start "
			   "where that ended" },
	[EXPORT_CONTINUE] = { "continue", NULL,
			      "start where the tenant's last export from this state folder ended" },
	[EXPORT_TENANT] = { "tenant", "NAME",
			    "write this tenant's signed evidence, safe to hand to it; this takes "
			    "the "
			    "state folder's private key" },
	[EXPORT_FORMAT] = { "format", "FORMAT", "jsonl (the default, also with --json) or csv" },
	[EXPORT_VERIFY] = { "verify", "FILE...",
			    "check such evidence, and the links between several files; this takes "
			    "no "
			    "state folder" },
	[EXPORT_KEY] = { "key", "PEM...",
			 "with --verify: the public key that must have signed it, or an earlier "
			 "one" },
	[EXPORT_CHECKPOINT] = { "checkpoint", "FILE...",
				"with --verify: a file of the log, or checkpoints from syslog, "
				"that must "
				"hold the evidence's checkpoints" },
	{ NULL, NULL, NULL },
};

const struct command audit_export_command = {
	.name = "export",
	.usage = "[FILE...]",
	.summary = "write the log as JSON Lines or CSV, or a tenant's signed evidence",
	.description =
		"Writes the records of a period to stdout, oldest first: as JSON Lines exactly as "
		"they stand in the log, or as CSV that a spreadsheet shows as text. These name "
		"every tenant. With --tenant it writes evidence that names no other tenant, host "
		"or port, is chained to the export before, and verifies offline. With --verify, "
		"each FILE is more evidence to check.\n"
		"\n"
		"Exit status: 0 when it was written, whatever its verdict; 1 when the log does not "
		"verify; 2 when there is no log, no such tenant, no key to sign with or no ledger "
		"to write. With --verify: 0 when the evidence is genuine, says apart and leaves no "
		"hole; 1 otherwise; 2 when a file cannot be read.\n"
		"\n"
		"Examples:\n"
		"  ibtenant audit export --format csv --from 2026-03-01 > march.csv\n"
		"  ibtenant audit export --tenant acme --continue --to 2026-06-30 > q2.jsonl\n"
		"  ibtenant audit export --verify q1.jsonl q2.jsonl --key audit.pub",
	.options = options,
	.max_words = -1,
	.run = run,
};
