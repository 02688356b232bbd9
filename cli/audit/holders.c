/* SPDX-License-Identifier: BSD-2-Clause */
/* ibtenant audit holders: who had a host, from when to when, by whose change and why. */
#include "audit/report/questions.h"
#include "cli/common/logs/logs.h"
#include "cli/common/logs/question.h"
#include "cli/common/table.h"
#include "lib/base/text.h"

static void format_holder(struct buf *out, const json_t *row)
{
	const char *tenant = json_member_text(row, "tenant", NULL);

	if (json_member_true(row, "isolated")) {
		buf_puts(out, "isolated");
		return;
	}
	if (json_member_true(row, "held") && !tenant) {
		buf_puts(out, "held, with ");
		format_value(out, json_object_get(row, "kept_keys"));
		return;
	}
	buf_puts(out, json_member_true(row, "held") ? "held, as " : "");
	buf_puts(out, json_member_text(row, "kind", ""));
	if (tenant)
		buf_printf(out, " %s", tenant);
	if (json_member_text(row, "user", NULL))
		buf_printf(out, " for %s", json_member_text(row, "user", ""));
}

static void format_cause(struct buf *out, const json_t *change)
{
	if (json_is_object(change))
		format_change(out, change);
	else
		buf_puts(out, "a change before the period");
}

static void format_answer(struct buf *out, const json_t *answer)
{
	static const struct column columns[] = {
		{ "HOST", "host", NULL },
		{ "PORTS", "ports", format_hosts },
		{ "HELD BY", NULL, format_holder },
		{ "FROM", "from", format_time },
		{ "UNTIL", "until", format_time },
		{ "GIVEN BY", "began", format_cause },
		{ NULL, NULL, NULL },
	};

	table_format(out, "", columns, json_object_get(answer, "holders"));
	format_doubts(out, answer);
}

static int run(struct cli *cli, const struct arguments *arguments)
{
	return question_run(cli, arguments, ask_holders, format_answer);
}

static const struct cli_option options[] = {
	FROM_OPTION, TO_OPTION, ALSO_OPTION, MAX_GAP_OPTION, { NULL, NULL, NULL },
};

const struct command audit_holders_command = {
	.name = "holders",
	.usage = "HOSTS",
	.summary = "list who had a host, from when to when, by whose change and why",
	.description =
		"Prints a line for each time in which a host belonged to one tenant or lease, or "
		"was free, held, isolated, in a service, in management or in quarantine. A host "
		"that is switched off has its holder too. HOSTS is a host list, a port or a GUID; "
		"a tenant's name "
		"lists the hosts that it had.\n"
		"\n"
		"Exit status: 0; 1 when a part of the period is in doubt; 2 for an unknown name, a "
		"damaged log, or a period in which nobody watched.\n"
		"\n"
		"Example:\n"
		"  ibtenant audit holders 'gpu[001-002]' --from 2026-01-01",
	.options = options,
	.min_words = 1,
	.max_words = 1,
	.run = run,
};
