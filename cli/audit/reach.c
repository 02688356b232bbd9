/* SPDX-License-Identifier: BSD-2-Clause */
/* ibtenant audit reach: all that could reach a tenant, a service or a host in a period. */
#include <string.h>

#include "audit/report/questions.h"
#include "cli/common/logs/options.h"
#include "cli/common/logs/question.h"
#include "cli/common/table.h"
#include "lib/base/text.h"

static const char *noun_of(const char *kind)
{
	static const char *const nouns[][2] = {
		{ "management", "management host" },
		{ "service", "service host" },
		{ "host", "outside host" },
		{ "free", "free host" },
		{ "quarantined", "quarantined host" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(nouns); i++)
		if (strcmp(kind, nouns[i][0]) == 0)
			return nouns[i][1];
	return kind;
}

static void format_piece(struct buf *out, const json_t *entry, const json_t *span)
{
	const json_t *change = json_object_get(span, "change");

	buf_puts(out, "    ");
	format_span(out, span);
	if (json_member_true(span, "breach")) {
		buf_putc(out, ' ');
		cli_paint(out, COLOUR_RED, "BREACH");
	}
	if (!json_member_true(span, "seen"))
		buf_puts(out, ", decided but not on the devices");
	else if (!json_member_true(span, "decided"))
		buf_puts(out, ", on the devices but not decided");
	if (!json_equal(json_object_get(span, "partition"), json_object_get(entry, "partition")))
		buf_printf(out, ", as \"%s\"", json_member_text(span, "partition", "no partition"));
	if (json_is_object(change)) {
		buf_puts(out, "; from ");
		format_change(out, change);
	}
	buf_putc(out, '\n');
}

static void format_entry(struct buf *out, const json_t *entry)
{
	const json_t *names = json_object_get(entry, "names"), *span;
	const char *kind = json_member_text(entry, "kind", "");
	size_t i;

	buf_puts(out, "  ");
	if (strcmp(kind, "switch") != 0)
		buf_printf(out, "%s%s ", noun_of(kind), plural((int64_t)json_array_size(names)));
	if (strcmp(kind, "tenant") == 0)
		format_value(out, names);
	else
		format_hosts(out, names);
	if (json_member_text(entry, "split_host", NULL)) {
		buf_printf(out, ", through the host %s, which had ports in both",
			   json_member_text(entry, "split_host", ""));
	} else {
		buf_puts(out, ", on ");
		format_key_use(out, json_object_get(entry, "pkey"), entry);
	}
	buf_putc(out, '\n');
	json_array_foreach(json_object_get(entry, "spans"), i, span)
		format_piece(out, entry, span);
}

static void format_answer(struct buf *out, const json_t *answer)
{
	const char *name = json_member_text(answer, "name", ""), *last = NULL;
	const json_t *entries = json_object_get(answer, "reach"), *entry;
	size_t i;

	if (!json_member_true(answer, "watched")) {
		cli_paint(out, COLOUR_BOLD, "cannot tell");
		buf_puts(out, ": nobody watched the fabric in this period\n");
	} else if (!json_array_size(entries)) {
		buf_printf(out, "Nothing was seen to reach %s from outside it.\n", name);
	}
	json_array_foreach(entries, i, entry) {
		const char *subject = json_member_text(entry, "tenant", name);

		if (!last || strcmp(last, subject) != 0)
			buf_printf(out, "These could reach %s:\n", subject);
		last = subject;
		format_entry(out, entry);
	}
	format_doubts(out, answer);
}

static int run(struct cli *cli, const struct arguments *arguments)
{
	return question_run(cli, arguments, ask_reach, format_answer);
}

static const struct cli_option options[] = {
	FROM_OPTION, TO_OPTION, ALSO_OPTION, MAX_GAP_OPTION, { NULL, NULL, NULL },
};

const struct command audit_reach_command = {
	.name = "reach",
	.usage = "NAME",
	.summary = "list all that could reach a tenant, service or host, and when",
	.description =
		"Lists other tenants, leases, services, management, outside hosts and hosts with "
		"ports in two tenants, each with its key, its spans and the change that began "
		"them. NAME is anything that `ibtenant why` takes. Tenants that had the name one "
		"after the other are listed apart.\n"
		"\n"
		"Exit status: 0; 1 when the list has a breach, or a part of the period is in "
		"doubt; "
		"2 for an unknown name, a damaged log, or a period in which nobody watched.\n"
		"\n"
		"Example:\n"
		"  ibtenant audit reach bank --from 2026-01-01 --to 2026-03-31",
	.options = options,
	.min_words = 1,
	.max_words = 1,
	.run = run,
};
