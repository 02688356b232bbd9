/* SPDX-License-Identifier: BSD-2-Clause */
/* ibtenant audit export, without --tenant: the log's records for other tools. */
#include "audit/report/csv.h"
#include "cli/audit/export/export.h"
#include "cli/common/logs/describe.h"

static void add_record(struct buf *out, const struct history_event *event, const char *log,
		       bool csv)
{
	json_t *record = log_line_json(&event->line);
	struct buf words = { 0 };

	if (record && csv) {
		audit_describe(&words, &event->line, record);
		csv_add_record(out, record, log, buf_text(&words));
	} else if (record) {
		buf_add(out, event->line.text, event->line.length);
		buf_putc(out, '\n');
	}
	json_decref(record);
	out->failed |= words.failed;
	buf_free(&words);
}

int export_records(struct cli *cli, const struct past_request *request, bool csv)
{
	json_t *chain;
	int code = export_check_logs(cli, request, SEVERITY_WARNING, &chain), got = 0;
	struct history_event event;
	struct history *history;
	struct buf out = { 0 };

	json_decref(chain);
	if (code == EXIT_TROUBLE)
		return code;
	history = history_open(request->state_dirs, request->count,
			       request->from - (request->from != INT64_MIN), &cli->diags);
	if (!history)
		return EXIT_TROUBLE;
	if (csv)
		csv_add_header(&out);
	while (code != EXIT_TROUBLE &&
	       (got = history_next(history, request->to, &event, &cli->diags)) > 0) {
		add_record(&out, &event, request->state_dirs[event.source], csv);
		code = cli_print_if_full(cli, &out, code);
	}
	history_close(history);
	return cli_print(cli, &out, got < 0 ? EXIT_TROUBLE : code);
}
