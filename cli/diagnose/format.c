/* SPDX-License-Identifier: BSD-2-Clause */
/* A diagnosis for people: the verdict, the causes with their fixes, and then the rails. */
#include <inttypes.h>

#include "cli/common/table.h"
#include "cli/diagnose/diagnosis.h"
#include "lib/base/text.h"

#define CAUSES_SHOWN 5
#define RAILS_SHOWN 16

static void format_verdict(struct buf *out, const json_t *result)
{
	const json_t *works = json_object_get(result, "works"), *rail;
	const json_t *rails = json_object_get(result, "rails");
	size_t count = json_array_size(rails), alike = 0, i;
	size_t causes = json_array_size(json_object_get(result, "causes"));
	const char *from = json_member_text(result, "from", ""),
		   *to = json_member_text(result, "to", NULL);

	json_array_foreach(rails, i, rail)
		alike += json_equal(json_object_get(rail, "works"), works);
	if (json_is_null(works))
		cli_paint(out, COLOUR_YELLOW, "cannot tell");
	else
		cli_paint(out, json_is_true(works) ? COLOUR_GREEN : COLOUR_RED,
			  json_is_true(works) ? "yes" : "no");
	if (to)
		buf_printf(out, ": a job between %s and %s ", from, to);
	else
		buf_printf(out, ": a job within %s ", from);
	buf_puts(out, json_is_null(works) ? "could not be checked" :
		      json_is_true(works) ? "can work" :
					    "would fail or suffer");
	buf_printf(out, " on %zu of %zu rail%s", alike, count, plural((int64_t)count));
	if (json_is_true(works) && causes)
		buf_printf(out, ", with %zu warning%s", causes, plural((int64_t)causes));
	buf_putc(out, '\n');
}

static void format_causes(struct buf *out, const json_t *causes)
{
	size_t count = json_array_size(causes);
	const char *last_fix = "";

	for (size_t i = 0; i < count && i < CAUSES_SHOWN; i++) {
		const json_t *cause = json_array_get(causes, i);
		int64_t rails = json_member_integer(cause, "rails", 0);
		const char *fix = json_member_text(cause, "fix", "");

		cli_paint(out, COLOUR_BOLD,
			  json_member_is(cause, "effect", "warning") ? "Warning" :
			  i                                          ? "Also" :
								       "Cause");
		buf_printf(out, ": %s", json_member_text(cause, "message", ""));
		if (rails > 1)
			buf_printf(out, " (%" PRId64 " rails)", rails);
		buf_putc(out, '\n');
		if (strcmp(fix, last_fix) != 0)
			buf_printf(out, "  Fix: %s\n", fix);
		last_fix = fix;
	}
	if (count > CAUSES_SHOWN)
		buf_printf(out, "And %zu more, which --json lists.\n", count - CAUSES_SHOWN);
}

/* The job's own setting cannot be seen from here, so this says what it has to be. */
static void format_sl(struct buf *out, const json_t *sl)
{
	const json_t *blocked = json_object_get(sl, "blocked");
	const char *class = json_member_text(sl, "class", NULL);
	int64_t right = json_member_integer(sl, "right", 0);

	if (!json_is_object(sl))
		return;
	if (right)
		buf_printf(out,
			   "Jobs must set NCCL_IB_SL=%" PRId64 "%s%s; without it they use SL 0.",
			   right, class ? " for the class " : "", class ? class : "");
	else
		buf_puts(out, "Jobs need no NCCL_IB_SL, as the policy gives these ports SL 0.");
	if (json_array_size(blocked)) {
		buf_puts(out, " SL ");
		format_value(out, blocked);
		buf_puts(out, " would not get through.");
	}
	buf_putc(out, '\n');
}

static void format_rate(struct buf *out, const json_t *rate)
{
	if (json_is_integer(rate))
		buf_printf(out, "%g", (double)json_integer_value(rate) / 1000);
	else
		format_value(out, rate);
}

static void format_outcome(struct buf *out, const json_t *rail)
{
	const json_t *works = json_object_get(rail, "works");
	const char *cause = json_member_text(rail, "cause", NULL);

	buf_puts(out, json_is_null(works) ? "unknown" : json_is_true(works) ? "ok" : "FAULT");
	if (cause)
		buf_printf(out, " (%s)", cause);
}

/* Of many rails, only those that do not work are worth a line. */
static void format_rails(struct buf *out, const json_t *rails)
{
	static const struct column columns[] = {
		{ "FROM", "from", NULL },
		{ "TO", "to", NULL },
		{ "RESULT", NULL, format_outcome },
		{ "Gb/s", "rate_mbps", format_rate },
		{ "INDEX 0", "pkey", NULL },
		{ "SL", "sl", NULL },
		{ "MTU", "mtu", NULL },
		{ "ROUTE", "route", NULL },
		{ NULL, NULL, NULL },
	};
	size_t count = json_array_size(rails), i;
	json_t *shown = json_array(), *rail;

	json_array_foreach(rails, i, rail)
		if (json_array_size(shown) < RAILS_SHOWN &&
		    (count <= RAILS_SHOWN || !json_member_true(rail, "works")))
			shown = json_append(shown, json_incref(rail));
	if (json_array_size(shown)) {
		buf_putc(out, '\n');
		table_format(out, "", columns, shown);
	}
	if (json_array_size(shown) < count)
		buf_printf(out, "--json lists all %zu rails.\n", count);
	out->failed |= !shown;
	json_decref(shown);
}

void format_diagnosis(struct buf *out, const json_t *result)
{
	int64_t neighbours = json_member_integer(result, "neighbours", 0);

	format_verdict(out, result);
	format_causes(out, json_object_get(result, "causes"));
	format_sl(out, json_object_get(result, "sl"));
	if (neighbours)
		buf_printf(out,
			   "There are too many pairs, so each host was checked against the next "
			   "%" PRId64 " by name.\n",
			   neighbours);
	format_rails(out, json_object_get(result, "rails"));
}
