/* SPDX-License-Identifier: BSD-2-Clause */
/* Asks the model of the past whether A reached B, and words its answer. */
#include "cli/why/past.h"

#include <string.h>

#include "audit/loader/load.h"
#include "audit/report/lists.h"
#include "audit/report/questions.h"
#include "cli/common/table.h"
#include "lib/base/text.h"

#define MAX_SPANS_SHOWN 50

int why_exit_code(const json_t *answer)
{
	const json_t *reach = json_object_get(answer, "reach");

	if (!json_is_boolean(reach))
		return EXIT_TROUBLE;
	return json_is_true(reach) ? EXIT_FINE : EXIT_FINDING;
}

static const json_t *spans_of(const json_t *answer)
{
	return json_object_get(json_object_get(answer, "spans"), "listed");
}

void why_format_headline(struct buf *out, const json_t *answer)
{
	const char *from = json_member_text(json_object_get(answer, "from"), "name", "");
	const char *to = json_member_text(json_object_get(answer, "to"), "name", "");
	bool certain = false;
	const json_t *span;
	size_t i;

	json_array_foreach(spans_of(answer), i, span)
		certain |= json_member_true(span, "certain");
	cli_paint(out, COLOUR_BOLD, json_member_text(answer, "answer", ""));
	if (why_exit_code(answer) == EXIT_TROUBLE)
		buf_printf(out, ": the log does not show whether %s reached %s\n", from, to);
	else if (why_exit_code(answer) == EXIT_FINDING)
		buf_printf(out, ": %s did not reach %s\n", from, to);
	else
		buf_printf(out, ": %s %s %s\n", from, certain ? "reached" : "may have reached", to);
}

static void format_witness(struct buf *out, const json_t *witness)
{
	const char *kind = json_member_text(witness, "kind", "");

	buf_printf(out, "%s (%s", json_member_text(witness, "port", ""), kind);
	if (!strcmp(kind, "tenant") || !strcmp(kind, "lease"))
		buf_printf(out, " %s", json_member_text(witness, "name", ""));
	buf_putc(out, ')');
}

static void format_one_span(struct buf *out, const json_t *span, bool with_times)
{
	const json_t *witnesses = json_object_get(span, "witnesses");
	const json_t *change = json_object_get(span, "change");

	buf_puts(out, "  ");
	if (with_times)
		format_span(out, span);
	buf_puts(out, with_times ? " on " : "on ");
	format_key_use(out, json_object_get(span, "pkey"), span);
	if (json_member_true(span, "breach") || !json_member_true(span, "decided"))
		buf_puts(out, ", against the policy");
	buf_puts(out, "\n    such as ");
	format_witness(out, json_array_get(witnesses, 0));
	buf_puts(out, " and ");
	format_witness(out, json_array_get(witnesses, 1));
	if (json_member_text(span, "found", NULL)) {
		buf_puts(out, "\n    the key was found at ");
		format_time(out, json_object_get(span, "found"));
		buf_puts(out, ", and counts from the port's last good reading");
	} else if (json_is_object(change)) {
		buf_puts(out, "\n    from ");
		format_change(out, change);
	}
	buf_putc(out, '\n');
}

void why_format_spans(struct buf *out, const json_t *answer)
{
	const json_t *spans = spans_of(answer), *item;
	size_t i;

	if (json_array_size(spans) && why_exit_code(answer) == EXIT_TROUBLE)
		buf_puts(out, "By what was read before and after, it may have:\n");
	for (i = 0; i < json_array_size(spans) && i < MAX_SPANS_SHOWN; i++)
		format_one_span(out, json_array_get(spans, i), json_object_get(answer, "period"));
	if (i < json_array_size(spans))
		buf_printf(out, "  and %zu more spans, which --json lists\n",
			   json_array_size(spans) - i);
	json_array_foreach(json_object_get(answer, "split_hosts"), i, item)
		buf_printf(out,
			   "The host %s had ports in both, and could itself pass traffic on.\n",
			   json_member_text(item, "host", ""));
}

static void format_answer(struct buf *out, const json_t *answer)
{
	why_format_headline(out, answer);
	why_format_spans(out, answer);
	if (json_member_true(answer, "decided") && !json_array_size(spans_of(answer)))
		buf_puts(out, "Keys that join them were decided, but were not on the devices.\n");
	format_doubts(out, answer);
}

static json_t *ask(struct cli *cli, const struct past *past, const char *const names[2],
		   struct diags *unknown_names)
{
	diags_merge(&cli->diags, &past->damage);
	return ask_why(past, names, past->damage.errors ? NULL : unknown_names);
}

int why_in_period(struct cli *cli, const char *const names[2], struct question_options options)
{
	struct question question;
	struct past *past = NULL;
	json_t *answer = NULL;

	if (question_parse(cli, options, &question))
		past = past_load(&question.request, &cli->diags);
	if (past)
		answer = ask(cli, past, names, &cli->diags);
	past_free(past);
	question_free(&question);
	return answer ? cli_print_result(cli, answer, format_answer, why_exit_code(answer)) :
			EXIT_TROUBLE;
}

void why_at_moment(struct cli *cli, const struct past *past, const char *const names[2],
		   json_t *answer)
{
	static const char *const members[] = { "answer", "reach",       "spans",
					       "doubts", "split_hosts", "bridged_gaps" };
	json_t *of_period = ask(cli, past, names, NULL);

	for (size_t i = 0; i < ARRAY_SIZE(members); i++)
		put(answer, members[i], json_incref(json_object_get(of_period, members[i])));
	json_decref(of_period);
}
