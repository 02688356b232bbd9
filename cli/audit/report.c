/* SPDX-License-Identifier: BSD-2-Clause */
/* ibtenant audit report: one page that says whether the tenants were apart. */
#include <pthread.h>
#include <string.h>

#include "audit/loader/load.h"
#include "audit/page/page.h"
#include "cli/common/logs/chain.h"
#include "cli/common/logs/logs.h"
#include "cli/common/logs/options.h"
#include "cli/common/logs/question.h"
#include "lib/base/text.h"

enum {
	KEY = QUESTION_MAX_GAP + 1,
	CHECKPOINT,
	TENANT,
	SITE
};

/* The whole of each log is checked on a second thread, while the period is read. */
struct verification {
	struct cli cli;
	const struct values *logs;
	const char *const *values;
	json_t *chain;
};

static void *verify(void *context)
{
	struct verification *job = context;

	job->chain = chain_verify(
		&job->cli, &(struct chain_request){ .state_dirs = job->logs->list.items,
						    .count = job->logs->list.count,
						    .keys = job->values[KEY],
						    .checkpoints = job->values[CHECKPOINT] });
	return NULL;
}

static int exit_code_of(const json_t *findings)
{
	const char *result = json_member_text(json_object_get(findings, "verdict"), "result", "");

	return strcmp(result, "apart") == 0 ? EXIT_FINE : EXIT_FINDING;
}

/* As it could be typed again. */
static void quote_command(char *const *argv, struct buf *out)
{
	static const char plain[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+,-./:=@_";

	buf_puts(out, "ibtenant");
	for (char *const *word = argv + 1; *word; word++) {
		const char *quote = **word && !(*word)[strspn(*word, plain)] ? "" : "'";

		buf_printf(out, " %s", quote);
		for (const char *at = *word; *at; at++)
			buf_add(out, *at == '\'' ? "'\\''" : at, *at == '\'' ? 4 : 1);
		buf_puts(out, quote);
	}
}

/* "timeline" is the last member, and its entries are written one by one. */
static int print_json(struct cli *cli, const struct report *report, int code)
{
	struct buf out = { 0 };

	buf_add_json(&out, report->findings, JSON_INDENT(2));
	buf_truncate(&out, out.failed ? 0 : out.length - strlen("\n  }\n}"));
	buf_puts(&out, ",\n    \"listed\": [");
	for (size_t i = 0; code != EXIT_TROUBLE && i < report_change_count(report); i++) {
		json_t *change = report_change(report, i);

		buf_puts(&out, i ? ",\n      " : "\n      ");
		buf_add_json(&out, change, 0);
		json_decref(change);
		code = cli_print_if_full(cli, &out, code);
	}
	buf_puts(&out, "\n    ]\n  }\n}\n");
	return cli_print(cli, &out, code);
}

struct printer {
	struct cli *cli;
	int code;
};

static bool drain(struct buf *out, void *context)
{
	struct printer *printer = context;

	printer->code = cli_print_if_full(printer->cli, out, printer->code);
	return printer->code != EXIT_TROUBLE;
}

static int print_page(struct cli *cli, const struct report *report, int code)
{
	struct printer printer = { cli, code };
	struct buf out = { 0 };

	page_for_operator(&out, report, drain, &printer);
	if (printer.code == EXIT_TROUBLE)
		buf_reset(&out);
	return cli_print(cli, &out, printer.code);
}

static void name_site(json_t *findings, const char *site)
{
	if (site)
		need(json_with(json_object_get(findings, "about"), "site", json_text(site)));
}

static int print_for_operator(struct cli *cli, const struct past *past, json_t *chain,
			      const char *site)
{
	struct buf text = { 0 };
	struct report report;
	int code;

	quote_command(cli->argv, &text);
	report_make(&report, past, json_incref(chain), buf_text(&text));
	buf_free(&text);
	name_site(report.findings, site);
	code = exit_code_of(report.findings);
	if (cli->json) {
		code = print_json(cli, &report, code);
	} else {
		code = print_page(cli, &report, code);
	}
	report_free(&report);
	return code;
}

static int print_for_tenant(struct cli *cli, const struct past *past, const struct party *tenant,
			    const json_t *chain, const char *site)
{
	json_t *report = report_for_tenant(past, tenant, chain);

	name_site(report, site);
	return cli_print_result(cli, report, page_for_tenant, exit_code_of(report));
}

static int make_report(struct cli *cli, struct question *question, const char *const *values)
{
	struct verification job = { *cli, &question->logs, values, NULL };
	const struct party *tenant = NULL;
	struct diags loading = { 0 };
	int code = EXIT_TROUBLE, err;
	struct past *past;
	pthread_t thread;

	job.cli.diags = (struct diags){ 0 };
	json_object_seed(0);
	err = pthread_create(&thread, NULL, verify, &job);
	if (err)
		return cli_fail(cli, "cannot start a thread: %s", strerror(err));
	question->request.follow_lapses = true;
	past = values[TENANT] ?
		       past_load_tenant(&question->request, values[TENANT], &tenant, &loading) :
		       past_load(&question->request, &loading);
	pthread_join(thread, NULL);
	diags_merge(&cli->diags, &job.cli.diags);
	if (job.chain)
		diags_merge(&cli->diags, &loading);
	if (job.chain && past)
		code = tenant ? print_for_tenant(cli, past, tenant, job.chain, values[SITE]) :
				print_for_operator(cli, past, job.chain, values[SITE]);
	past_free(past);
	json_decref(job.chain);
	diags_free(&job.cli.diags);
	diags_free(&loading);
	return code;
}

static int run(struct cli *cli, const struct arguments *arguments)
{
	struct question question;
	int code = question_parse(cli, question_options_of(arguments), &question) ?
			   make_report(cli, &question, arguments->values) :
			   EXIT_TROUBLE;

	question_free(&question);
	return code;
}

static const struct cli_option options[] = {
	FROM_OPTION,
	TO_OPTION,
	ALSO_OPTION,
	MAX_GAP_OPTION,
	[KEY] = { "key", "FILE...", "trust these public keys, as `audit verify` does" },
	[CHECKPOINT] = { "checkpoint", "FILE...",
			 "each log must contain its own of these checkpoints, as for `audit "
			 "verify`" },
	[TENANT] = { "tenant", "NAME", "write this tenant's own page, which names no other" },
	[SITE] = { "site", "NAME", "the site's name, in place of the one in the log" },
	{ NULL, NULL, NULL },
};

const struct command audit_report_command = {
	.name = "report",
	.summary = "write a page that shows whether the tenants were apart",
	.description =
		"Writes one self-contained HTML page to stdout: the verdict, then all that could "
		"reach each tenant, the fabric, changes, drift and quarantine, gaps, assertions, "
		"posture, the state of the log, and how these bear on PCI DSS, SOC 2 and NIST "
		"800-53. With --json it gives the same findings as data. TIME is RFC 3339 or a "
		"plain date, in UTC.\n"
		"\n"
		"Exit status: 0 when the tenants were apart for the whole period; 1 when they were "
		"not, or when an unwatched time, a lapsed assertion, drift, an alarm or damage to "
		"the log limits the evidence; 2 when there is no log to read, or no such tenant.\n"
		"\n"
		"Example:\n"
		"  ibtenant audit report --from 2026-01-01 --to 2026-03-31 > q1.html",
	.options = options,
	.run = run,
};
