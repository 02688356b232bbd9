/* SPDX-License-Identifier: BSD-2-Clause */
/* The result of `audit diff` in words. */
#include <string.h>

#include "cli/audit/diff/diff.h"
#include "cli/cli.h"
#include "cli/common/logs/describe.h"
#include "lib/base/text.h"
#include "policy/plan.h"

static void add_generation(struct buf *out, const json_t *item, bool with_log)
{
	int64_t generation = json_member_integer(item, "generation", 0);

	if (generation)
		buf_printf(out, "generation %lld", (long long)generation);
	else
		buf_puts(out, "no policy");
	if (with_log)
		buf_printf(out, " of %s", json_member_text(item, "log", ""));
}

static void add_change(struct buf *out, const json_t *change, bool with_log)
{
	buf_printf(out, "  %s #%lld ", json_member_text(change, "time", ""),
		   (long long)json_member_integer(change, "seq", 0));
	add_generation(out, change, with_log);
	audit_describe_origin(out, change);
	if (!json_member_text(change, "cause", NULL))
		buf_puts(out, " (found in force; who made it is not on record)");
	buf_putc(out, '\n');
}

static void add_not_listed(struct buf *out, const json_t *result, const char *key, const char *what)
{
	int64_t count = json_member_integer(result, key, 0);

	if (count)
		buf_printf(out, "  and %lld more %s%s: see `ibtenant audit show --type %s`\n",
			   (long long)count, what, plural(count), "policy_accepted");
}

void diff_format(struct buf *out, const json_t *result)
{
	bool with_log = json_array_size(json_object_get(result, "logs")) > 1;
	const json_t *changes = json_object_get(result, "changes"), *item;
	size_t i;

	buf_puts(out, "From ");
	add_generation(out, json_object_get(result, "from"), with_log);
	buf_puts(out, " to ");
	add_generation(out, json_object_get(result, "to"), with_log);
	buf_puts(out, json_array_size(changes) ? ".\nChanges:\n" : ".\n");
	json_array_foreach(changes, i, item)
		add_change(out, item, with_log);
	add_not_listed(out, result, "changes_not_listed", "change");
	add_not_listed(out, result, "lease_changes_not_listed", "lease change");
	plan_format_comparison(result, out);
	if (!json_member_true(result, "changed"))
		buf_puts(out,
			 json_array_size(changes) ?
				 "The policy is the same at both ends. Ask for each generation "
				 "to see what happened between them.\n" :
				 "The policy is the same at both ends.\n");
	json_array_foreach(json_object_get(result, "files"), i, item)
		buf_printf(out, "%s%s", i ? "" : "\n", json_member_text(item, "diff", ""));
}
