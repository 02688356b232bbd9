/* SPDX-License-Identifier: BSD-2-Clause */
/* Reads the options of a question about a period, and words what its answers have in common. */
#include "cli/common/logs/question.h"

#include <inttypes.h>
#include <string.h>

#include "audit/loader/load.h"
#include "audit/report/report.h"
#include "cli/common/logs/describe.h"
#include "cli/common/logs/logs.h"
#include "cli/common/logs/options.h"
#include "cli/common/table.h"
#include "lib/base/text.h"

#define LONGEST_MAX_GAP (31 * DAY)
#define MAX_DOUBTS_SHOWN 10

bool question_parse(struct cli *cli, struct question_options options, struct question *question)
{
	int64_t max_gap = DEFAULT_MAX_GAP;
	struct period period;

	*question = (struct question){ 0 };
	if (options.max_gap &&
	    (!duration_parse(options.max_gap, &max_gap) || max_gap > LONGEST_MAX_GAP)) {
		cli_fail(cli,
			 "--max-gap takes a duration from 0 to 31d, such as 90s or 15m, not '%s'",
			 options.max_gap);
		return false;
	}
	if (!audit_period(cli, options.from, options.to, &period) ||
	    !audit_list_logs(cli, options.also, &question->logs))
		return false;
	/* The time 0 stands for no time at all. */
	if (options.from && period.from < 1)
		period.from = 1;
	question->request = (struct past_request){ .state_dirs = question->logs.list.items,
						   .count = question->logs.list.count,
						   .from = period.from,
						   .to = period.to,
						   .max_gap = max_gap };
	return true;
}

void question_free(struct question *question)
{
	values_free(&question->logs);
}

struct question_options question_options_of(const struct arguments *arguments)
{
	const char *const *values = arguments->values;

	return (struct question_options){ values[QUESTION_FROM], values[QUESTION_TO],
					  values[QUESTION_ALSO], values[QUESTION_MAX_GAP] };
}

static int exit_code_of(const json_t *answer)
{
	if (!json_member_true(answer, "watched"))
		return EXIT_TROUBLE;
	return json_member_true(answer, "complete") && !json_member_true(answer, "breach") ?
		       EXIT_FINE :
		       EXIT_FINDING;
}

int question_run(struct cli *cli, const struct arguments *arguments,
		 json_t *(*ask)(const struct past *past, const char *name, struct diags *diags),
		 void (*format)(struct buf *out, const json_t *answer))
{
	struct question question;
	struct past *past = NULL;
	json_t *answer = NULL;

	if (question_parse(cli, question_options_of(arguments), &question))
		past = past_load(&question.request, &cli->diags);
	if (past && past->damage.errors)
		diags_merge(&cli->diags, &past->damage);
	else if (past)
		answer = ask(past, arguments->words[0], &cli->diags);
	past_free(past);
	question_free(&question);
	return answer ? cli_print_result(cli, answer, format, exit_code_of(answer)) : EXIT_TROUBLE;
}

void format_span(struct buf *out, const json_t *span)
{
	const json_t *until = json_object_get(span, "until");
	char duration[DURATION_TEXT_SIZE];

	format_time(out, json_object_get(span, "from"));
	buf_puts(out, " to ");
	if (json_is_string(until))
		format_time(out, until);
	else
		buf_puts(out, "the period's end");
	buf_printf(out, " (%s)",
		   report_duration(duration, json_member_integer(span, "duration_us", 0)));
}

void format_key_use(struct buf *out, const json_t *pkey, const json_t *use)
{
	const char *kind = json_member_text(use, "partition_kind", NULL);

	format_value(out, pkey);
	if (!kind)
		buf_puts(out, ", which was not in the policy");
	else if (strcmp(kind, "management") == 0)
		buf_puts(out, ", the default partition");
	else
		buf_printf(out, ", %s \"%s\"", kind, json_member_text(use, "partition", ""));
	if (kind && strchr(json_member_text(use, "rule", ""), ':'))
		buf_printf(out, " (%s)", json_member_text(use, "rule", ""));
}

void format_change(struct buf *out, const json_t *change)
{
	const char *type = json_member_text(change, "type", "");

	buf_printf(out, "%s %" PRId64,
		   !strcmp(type, "drift")   ? "drift, found in record" :
		   !strcmp(type, "reading") ? "the reading in record" :
					      "record",
		   json_member_integer(change, "seq", 0));
	if (json_member_integer(change, "log", 0))
		buf_printf(out, " of log %" PRId64, json_member_integer(change, "log", 0) + 1);
	audit_describe_origin(out, change);
}

void format_doubts(struct buf *out, const json_t *answer)
{
	const json_t *doubts = json_object_get(answer, "doubts"), *doubt;
	const json_t *period = json_object_get(answer, "period");
	int64_t count = json_member_integer(doubts, "count", 0);
	int64_t bridged = json_member_integer(answer, "bridged_gaps", 0);
	size_t i;

	if (count)
		buf_puts(out, "The log cannot tell what happened at these times:\n");
	json_array_foreach(json_object_get(doubts, "listed"), i, doubt) {
		if (i == MAX_DOUBTS_SHOWN) {
			buf_printf(out, "  and %" PRId64 " more\n", count - MAX_DOUBTS_SHOWN);
			break;
		}
		buf_puts(out, "  ");
		format_span(out, doubt);
		buf_printf(out, ": %s\n", json_member_text(doubt, "why", ""));
	}
	if (bridged)
		buf_printf(out, "%" PRId64 " short gap%s had the same tables read on both sides.\n",
			   bridged, plural(bridged));
	buf_puts(out, "From the audit log, for ");
	format_time(out, json_object_get(period, "from"));
	buf_puts(out, " to ");
	format_time(out, json_object_get(period, "to"));
	buf_puts(out, ".\n");
}
