/* SPDX-License-Identifier: BSD-2-Clause */
/* Words the check of a tenant's evidence. "verified" is said only where nothing else is to say. */
#include <inttypes.h>
#include <string.h>

#include "audit/export/stated_verdict.h"
#include "audit/report/report.h"
#include "cli/audit/export/export.h"
#include "lib/base/text.h"

static const char *text(const json_t *object, const char *member)
{
	return json_member_text(object, member, "");
}

static void format_headline(struct buf *out, const json_t *result)
{
	static const char *const findings[] = { "", "QUALIFIED", "UNPROVEN", "NOT APART" };
	int rank = verdict_rank(json_object_get(result, "verdict"));
	bool trusted = json_member_true(result, "key_trusted");

	if (json_member_true(result, "passed"))
		cli_paint(out, trusted ? COLOUR_GREEN : COLOUR_YELLOW,
			  trusted ? "verified" : "intact, signer not checked");
	else if (rank > 0)
		cli_paint(out, COLOUR_RED, findings[rank]);
	else
		cli_paint(out, COLOUR_RED,
			  json_array_size(json_object_get(result, "holes")) ?
				  "INCOMPLETE" :
				  "NOT TIED TO THE LOG");
	buf_printf(out, ": evidence for tenant %s", text(result, "tenant"));
	if (!json_member_true(result, "passed"))
		buf_puts(out, trusted ? " (the signature holds)" : " (intact, signer not checked)");
	buf_printf(out, "\nperiod:  %s to %s\n", text(result, "from"), text(result, "to"));
}

static void format_export(struct buf *out, const json_t *id)
{
	buf_printf(out, "export %.*s, of %s to %s", DIGEST_SHORT_LENGTH, text(id, "sha256"),
		   text(id, "from"), text(id, "to"));
}

static void format_holes(struct buf *out, const json_t *holes)
{
	char duration[DURATION_TEXT_SIZE];
	const json_t *hole;
	size_t i;

	json_array_foreach(holes, i, hole) {
		const json_t *missing = json_object_get(hole, "missing");

		buf_printf(out, "hole:    %s from %s to %s ",
			   report_duration(duration, json_member_integer(hole, "duration_us", 0)),
			   text(hole, "from"), text(hole, "until"));
		if (json_is_object(missing)) {
			buf_puts(out, "is in no file given. Missing is ");
			format_export(out, missing);
		} else {
			buf_puts(out, "is not covered: ask the operator for that time");
		}
		buf_putc(out, '\n');
	}
}

static void format_verdict(struct buf *out, const json_t *verdict)
{
	const json_t *item;
	size_t i;

	buf_printf(out, "verdict: %s. %s.\n", text(verdict, "result"), text(verdict, "summary"));
	json_array_foreach(json_object_get(verdict, "reasons"), i, item)
		buf_printf(out, "         - %s\n", text(item, "message"));
	json_array_foreach(json_object_get(verdict, "not_covered"), i, item)
		buf_printf(
			out, "%s         - %s\n",
			i ? "" :
			    "limits:  The first release wrote this file, with no verdict. It does "
			    "not cover:\n",
			json_string_value(item));
}

static void format_checkpoints(struct buf *out, const json_t *file)
{
	const json_t *checkpoint;
	size_t i;

	json_array_foreach(json_object_get(file, "checkpoints"), i, checkpoint) {
		const json_t *matched = json_object_get(checkpoint, "matched");

		buf_printf(out, "log:     checkpoint %" PRId64 " of %s",
			   json_member_integer(checkpoint, "seq", 0), text(checkpoint, "time"));
		if (strcmp(text(checkpoint, "time"), text(file, "to")) < 0)
			buf_puts(out, ", which is before the period's end");
		if (json_member_true(checkpoint, "conflict"))
			buf_puts(out, "; it DIFFERS from the copy given, so the log was rewritten");
		else if (json_is_boolean(matched))
			buf_puts(out, json_is_true(matched) ? "; it matches the copy given" :
							      "; it is NOT among the copies given");
		buf_putc(out, '\n');
	}
}

static void format_file(struct buf *out, const json_t *file)
{
	const json_t *previous = json_object_get(file, "previous");
	int64_t rotations = json_member_integer(file, "rotations", 0);

	format_verdict(out, json_object_get(file, "verdict"));
	if (*text(file, "site"))
		buf_printf(out, "site:    %s\n", text(file, "site"));
	if (json_member_true(file, "simulated"))
		buf_puts(out, "fabric:  SIMULATED. This says nothing about a real one.\n");
	else if (!json_is_false(json_object_get(file, "simulated")))
		buf_puts(out, "fabric:  It is not recorded whether it was real or simulated.\n");
	buf_printf(out, "export:  %.*s\nfollows: ", DIGEST_SHORT_LENGTH, text(file, "sha256"));
	if (json_is_object(previous))
		format_export(out, previous);
	else
		buf_puts(out, "no earlier export");
	buf_puts(out, strcmp(text(file, "link"), "not_given") ? "\n" : ", which was not given\n");
	format_checkpoints(out, file);
	buf_printf(out, "key:     %s", text(file, "key"));
	if (rotations)
		buf_printf(out, ", %" PRId64 " rotation%s after the one given", rotations,
			   plural(rotations));
	buf_putc(out, '\n');
}

static void format_problems(struct buf *out, const json_t *result)
{
	const json_t *file;
	size_t i;

	cli_paint(out, COLOUR_RED, "NOT VERIFIED");
	buf_printf(out, ": %s\n", text(result, "problem"));
	json_array_foreach(json_object_get(result, "files"), i, file)
		if (json_member_true(file, "valid"))
			buf_printf(out, "%s: intact, about tenant %s, with the verdict %s\n",
				   text(file, "file"), text(file, "tenant"),
				   text(json_object_get(file, "verdict"), "result"));
		else
			buf_printf(out, "%s: %s\n", text(file, "file"), text(file, "problem"));
}

void export_format_verification(struct buf *out, const json_t *result)
{
	const json_t *files = json_object_get(result, "files"), *file;
	size_t i;

	if (!json_member_true(result, "valid")) {
		format_problems(out, result);
		return;
	}
	format_headline(out, result);
	format_holes(out, json_object_get(result, "holes"));
	if (!files)
		format_file(out, result);
	json_array_foreach(files, i, file) {
		buf_printf(out, "\nfile:    %s\nperiod:  %s to %s\n", text(file, "file"),
			   text(file, "from"), text(file, "to"));
		format_file(out, file);
	}
	buf_puts(out,
		 json_member_true(result, "key_trusted") ?
			 "\nThis is the operator's own statement, made from its audit log. The "
			 "signature shows\nwho made it, and is no independent check of the "
			 "fabric.\n" :
			 "\nThis is the statement of whoever holds that key, who may not be the "
			 "operator.\n");
}
