/* SPDX-License-Identifier: BSD-2-Clause */
/* ibtenant audit export: the log for other tools, or one tenant's signed evidence. */
#include <errno.h>
#include <limits.h>
#include <string.h>

#include "audit/export/evidence.h"
#include "audit/report/csv.h"
#include "cli/audit/audit.h"
#include "cli/audit/logs.h"
#include "lib/file.h"
#include "lib/log_files.h"
#include "lib/text.h"

enum {
	FORMAT,
	FROM,
	TO,
	ALSO,
	TENANT,
	VERIFY,
	KEY
};

struct exporter {
	struct cli *cli;
	struct past_request request;
	bool csv;
	struct buf out;
	int code;
};

static void flush_if_full(struct exporter *exporter)
{
	exporter->code = cli_print_if_full(exporter->cli, &exporter->out, exporter->code);
}

/* Returns an exit code, and says with `severity` which logs do not verify. */
static int check_logs(struct exporter *exporter, enum severity severity, const char *consequence)
{
	int code = EXIT_FINE;

	for (size_t i = 0; i < exporter->request.count; i++) {
		const char *folder = exporter->request.state_dirs[i];
		json_t *log = audit_verify_folder(exporter->cli, folder, NULL, NULL);
		const json_t *first = json_array_get(json_object_get(log, "findings"), 0);

		if (!log)
			return EXIT_TROUBLE;
		if (!json_member_true(log, "intact")) {
			code = EXIT_FINDING;
			diag_add(&exporter->cli->diags, severity, NOWHERE,
				 "the audit log in %s does not verify, so %s: %s; run `ibtenant "
				 "audit verify`",
				 folder, consequence, json_member_text(first, "message", ""));
		}
		json_decref(log);
	}
	return code;
}

static void add_record(struct exporter *exporter, const struct history_event *event)
{
	json_t *record = log_line_json(&event->line);
	struct buf words = { 0 };

	if (record && exporter->csv) {
		audit_describe(&words, &event->line, record);
		csv_add_record(&exporter->out, record, exporter->request.state_dirs[event->source],
			       buf_text(&words));
	} else if (record) {
		buf_add(&exporter->out, event->line.text, event->line.length);
		buf_putc(&exporter->out, '\n');
	}
	json_decref(record);
	exporter->out.failed |= words.failed;
	buf_free(&words);
}

static int export_records(struct exporter *exporter)
{
	const struct past_request *request = &exporter->request;
	struct diags *diags = &exporter->cli->diags;
	struct history_event event;
	struct history *history;
	int got = 0;

	exporter->code = check_logs(exporter, SEVERITY_WARNING, "records may be wrong or left out");
	if (exporter->code == EXIT_TROUBLE)
		return EXIT_TROUBLE;
	history = history_open(request->state_dirs, request->count,
			       request->from - (request->from != INT64_MIN), diags);
	if (!history)
		return EXIT_TROUBLE;
	if (exporter->csv)
		csv_add_header(&exporter->out);
	while (exporter->code != EXIT_TROUBLE &&
	       (got = history_next(history, request->to, &event, diags)) > 0) {
		add_record(exporter, &event);
		flush_if_full(exporter);
	}
	history_close(history);
	return cli_print(exporter->cli, &exporter->out, got < 0 ? EXIT_TROUBLE : exporter->code);
}

static void write_line(void *context, const char *line, size_t length)
{
	struct exporter *exporter = context;

	buf_add(&exporter->out, line, length);
	flush_if_full(exporter);
}

static int export_evidence(struct exporter *exporter, const char *name)
{
	const struct party *tenant;
	struct past *past;
	json_t *report;
	struct evidence_output output = { .write = write_line, .context = exporter };
	int code = check_logs(exporter, SEVERITY_ERROR, "nothing is signed on its word");
	struct cli *cli = exporter->cli;
	struct signer *signer = NULL;
	char path[PATH_MAX];
	int err;

	if (code != EXIT_FINE)
		return code;
	err = path_join(path, cli->state_dir, LOG_PRIVATE_KEY);
	if (!err)
		err = signer_load(path, &signer);
	if (err)
		return cli_fail(
			cli,
			"cannot sign with %s/" LOG_PRIVATE_KEY ": %s; run this on the subnet "
			"manager's host, as its user",
			cli->state_dir, err == -EBADMSG ? "it holds no P-256 key" : strerror(-err));
	output.signer = signer;
	past = past_load_tenant(&exporter->request, name, &tenant, &cli->diags);
	report = past ? report_for_tenant(past, tenant, NULL) : NULL;
	if (!report || !evidence_write(report, &output, &cli->diags))
		exporter->code = EXIT_TROUBLE;
	json_decref(report);
	past_free(past);
	signer_free(signer);
	return cli_print(cli, &exporter->out, exporter->code);
}

static void format_verification(struct buf *out, const json_t *result)
{
	if (!json_member_true(result, "valid")) {
		cli_paint(out, COLOUR_RED, "NOT VERIFIED");
		buf_printf(out, ": %s\n", json_member_text(result, "problem", ""));
		return;
	}
	if (json_member_true(result, "key_trusted"))
		cli_paint(out, COLOUR_GREEN, "verified");
	else
		cli_paint(out, COLOUR_YELLOW, "intact, signer not checked");
	buf_printf(out, ": evidence for tenant %s\nperiod: %s to %s\nkey:    %s\n",
		   json_member_text(result, "tenant", ""), json_member_text(result, "from", ""),
		   json_member_text(result, "to", ""), json_member_text(result, "key", ""));
}

static int verify_evidence(struct cli *cli, const char *path, const char *key_path)
{
	struct buf keys = { 0 };
	int err = key_path ? public_keys_load(key_path, &keys) : 0;
	json_t *result = NULL;
	bool valid;

	if (err)
		cli_fail(cli, "cannot use --key %s: %s; give the operator's " LOG_PUBLIC_KEY,
			 key_path,
			 err == -EBADMSG ? "it holds no P-256 public key" : strerror(-err));
	else if ((err = evidence_verify(path, key_path ? &keys : NULL, &result)) != 0)
		cli_fail(cli, "cannot read %s: %s", path, strerror(-err));
	buf_free(&keys);
	if (err)
		return EXIT_TROUBLE;
	valid = json_member_true(result, "valid");
	if (valid && !key_path)
		diag_warning(&cli->diags, NOWHERE,
			     "anyone can sign such a file: give the operator's " LOG_PUBLIC_KEY
			     " with --key to check who did");
	return cli_print_result(cli, result, format_verification, valid ? EXIT_FINE : EXIT_FINDING);
}

/* NULL if the options go together. */
static const char *find_misuse(const struct cli *cli, const char *const *values, bool csv)
{
	for (int option = FORMAT; values[VERIFY] && option <= TENANT; option++)
		if (values[option])
			return "--verify checks a file as it is: give no other option but --key";
	if (values[KEY] && !values[VERIFY])
		return "--key goes with --verify FILE";
	if (values[FORMAT] && !csv && strcmp(values[FORMAT], "jsonl") != 0)
		return "--format takes jsonl or csv";
	if (csv && values[TENANT])
		return "a tenant's evidence is signed JSON Lines: leave out --format csv";
	return csv && cli->json ? "--json asks for JSON Lines: leave out it or --format csv" : NULL;
}

static int run(struct cli *cli, const struct arguments *arguments)
{
	const char *const *values = arguments->values;
	struct exporter exporter = { .cli = cli,
				     .csv = values[FORMAT] && strcmp(values[FORMAT], "csv") == 0 };
	const char *misuse = find_misuse(cli, values, exporter.csv);
	struct values folders = { 0 };
	int code = EXIT_TROUBLE;
	struct period period;

	if (misuse)
		return cli_fail(cli, "%s", misuse);
	if (values[VERIFY])
		return verify_evidence(cli, values[VERIFY], values[KEY]);
	if (audit_period(cli, values[FROM], values[TO], &period) &&
	    audit_list_logs(cli, values[ALSO], &folders)) {
		exporter.request = (struct past_request){ .state_dirs = folders.items,
							  .count = folders.count,
							  .from = period.from,
							  .to = period.to,
							  .max_gap = DEFAULT_MAX_GAP,
							  .follow_lapses = true };
		code = values[TENANT] ? export_evidence(&exporter, values[TENANT]) :
					export_records(&exporter);
	}
	values_free(&folders);
	return code;
}

static const struct cli_option options[] = {
	[FORMAT] = { "format", "FORMAT", "jsonl (the default, also with --json) or csv" },
	[FROM] = { "from", "TIME", "nothing earlier than this" },
	[TO] = { "to", "TIME", "nothing later than this; a plain date includes that day" },
	[ALSO] = ALSO_OPTION,
	[TENANT] = { "tenant", "NAME",
		     "write signed evidence about this tenant's ports, safe to hand to it; this "
		     "takes the state folder's private key" },
	[VERIFY] = { "verify", "FILE", "check such evidence; this takes no state folder" },
	[KEY] = { "key", "PEM", "with --verify: the public key that must have signed it" },
	{ NULL, NULL, NULL },
};

const struct command audit_export_command = {
	.name = "export",
	.summary = "write the log as JSON Lines or CSV, or a tenant's signed evidence",
	.description =
		"Writes the records of a period to stdout, oldest first: as JSON Lines exactly as "
		"they stand in the log, or as CSV that a spreadsheet shows as text. These name "
		"every tenant. With --tenant it writes evidence that names no other tenant, host "
		"or port, and that verifies offline.\n"
		"\n"
		"Exit status: 0; 1 when the log or the evidence does not verify; 2 when there is "
		"no log, no such tenant or no key to sign with.\n"
		"\n"
		"Examples:\n"
		"  ibtenant audit export --format csv --from 2026-03-01 > march.csv\n"
		"  ibtenant audit export --tenant acme --from 2026-01-01 > acme.jsonl\n"
		"  ibtenant audit export --verify acme.jsonl --key audit.pub",
	.options = options,
	.run = run,
};
