/* SPDX-License-Identifier: BSD-2-Clause */
/* ibtenant audit report: one page that says whether the tenants were apart. */
#include "audit/report/report.h"

#include <string.h>

#include "cli/audit/audit.h"
#include "cli/audit/logs.h"
#include "lib/text.h"

enum {
	FROM,
	TO,
	ALSO,
	KEY,
	CHECKPOINT
};

static int print_report(struct cli *cli, const struct report_request *request, json_t *chain)
{
	json_t *report = chain ? report_survey(request, &cli->diags) : NULL;
	const char *result;

	if (!report) {
		json_decref(chain);
		return EXIT_TROUBLE;
	}
	report = report_conclude(report, chain);
	result = json_member_text(json_object_get(report, "verdict"), "result", "");
	return cli_print_result(cli, report, report_html,
				strcmp(result, "apart") == 0 ? EXIT_FINE : EXIT_FINDING);
}

static int run(struct cli *cli, const struct arguments *arguments)
{
	const char *const *values = arguments->values;
	struct values folders = { 0 };
	int code = EXIT_TROUBLE;
	struct period period;

	if (audit_period(cli, values[FROM], values[TO], &period) &&
	    audit_list_logs(cli, values[ALSO], &folders)) {
		struct report_request request = { .state_dirs = folders.items,
						  .count = folders.count,
						  .from = period.from,
						  .to = period.to };

		code = print_report(
			cli, &request,
			audit_verify_logs(cli, &folders, values[KEY], values[CHECKPOINT]));
	}
	values_free(&folders);
	return code;
}

static const struct cli_option options[] = {
	[FROM] = { "from", "TIME", "the period's start (default: when the fabric was first read)" },
	[TO] = { "to", "TIME",
		 "its end; a plain date includes that day (default: the end of the log)" },
	[ALSO] = ALSO_OPTION,
	[KEY] = { "key", "FILE...", "trust these public keys, as `audit verify` does" },
	[CHECKPOINT] = { "checkpoint", "FILE...",
			 "the log of --state must contain these checkpoints, as for `audit "
			 "verify`" },
	{ NULL, NULL, NULL },
};

const struct command audit_report_command = {
	.name = "report",
	.summary = "write a page that shows whether the tenants were apart",
	.description =
		"Writes one self-contained HTML page to stdout: the verdict, then reach between "
		"tenants, what they share, the fabric, changes, drift and quarantine, gaps, "
		"assertions, posture, the state of the log, and how these bear on PCI DSS and NIST "
		"800-53. With --json it gives the same findings as data. TIME is RFC 3339 or a "
		"plain date, in UTC.\n"
		"\n"
		"Exit status: 0 when the tenants were apart for the whole period; 1 when they were "
		"not, or when a gap, drift, an alarm or damage to the log limits the evidence; 2 "
		"when there is no log to read.\n"
		"\n"
		"Example:\n"
		"  ibtenant audit report --from 2026-01-01 --to 2026-03-31 > q1.html",
	.options = options,
	.run = run,
};
