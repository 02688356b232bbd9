/* SPDX-License-Identifier: BSD-2-Clause */
/* ibtenant why: whether two sets of ports reach each other, and which lines say so. */
#include <inttypes.h>

#include "cli/common/table.h"
#include "cli/view/holds.h"
#include "cli/view/lookup.h"
#include "cli/view/viewpoint.h"
#include "cli/why/past.h"
#include "lib/base/text.h"
#include "policy/explain.h"

#define MAX_KEYS_SHOWN 20
#define MAX_LIST_SHOWN 200 /* bytes */

enum {
	FROM = VIEWPOINT_OPTION_COUNT,
	TO,
	MAX_GAP
};

static const char *const sides[] = { "from", "to" };

static const char *side_name(const json_t *answer, const char *side)
{
	return json_member_text(json_object_get(answer, side), "name", "");
}

static void format_holder(struct buf *out, const json_t *holder)
{
	const char *membership = json_member_text(holder, "membership", "");
	int64_t others = json_member_integer(holder, membership, 1) - 1;

	buf_printf(out, "    %s is a %s member (%s)", json_member_text(holder, "port", ""),
		   membership,
		   json_member_text(holder, "rule", "no policy line gives it this key"));
	if (others)
		buf_printf(out, ", like %" PRId64 " more port%s", others, plural(others));
	buf_putc(out, '\n');
}

static void format_relation(struct buf *out, const json_t *answer, const json_t *key)
{
	bool from = json_is_object(json_object_get(key, "from"));
	bool to = json_is_object(json_object_get(key, "to"));

	if (json_member_true(key, "reach"))
		buf_puts(out, json_member_true(key, "decided") ?
				      "joins them" :
				      "joins them on the devices, against the policy");
	else if (json_member_true(key, "decided"))
		buf_puts(out, "would join them, but is not on the devices");
	else if (from && to)
		buf_puts(out, "limited members do not reach each other");
	else
		buf_printf(out, "only %s holds it", side_name(answer, from ? "from" : "to"));
}

static void format_key(struct buf *out, const json_t *answer, const json_t *key)
{
	const char *name = json_member_text(key, "partition", NULL);

	buf_printf(out, "  %s, ", json_member_text(key, "pkey", ""));
	if (!name)
		buf_puts(out, "not in the policy: ");
	else if (json_member_is(key, "kind", "default"))
		buf_puts(out, "the default partition: ");
	else
		buf_printf(out, "%s \"%s\": ", json_member_text(key, "kind", ""), name);
	format_relation(out, answer, key);
	buf_putc(out, '\n');
	for (size_t i = 0; i < ARRAY_SIZE(sides); i++)
		if (json_is_object(json_object_get(key, sides[i])))
			format_holder(out, json_object_get(key, sides[i]));
}

/* Keys that join, or are meant to, are the answer. Without any, all the others are. */
static void format_keys(struct buf *out, const json_t *answer)
{
	bool joined = json_member_true(answer, "reach") || json_member_true(answer, "decided");
	size_t count = 0;
	const json_t *key;
	size_t index;

	json_array_foreach(json_object_get(answer, "keys"), index, key) {
		if (joined && !json_member_true(key, "reach") && !json_member_true(key, "decided"))
			continue;
		if (++count <= MAX_KEYS_SHOWN)
			format_key(out, answer, key);
	}
	if (count > MAX_KEYS_SHOWN)
		buf_printf(out, "  and %zu more keys, which --json lists\n",
			   count - MAX_KEYS_SHOWN);
}

/* The values of one member of these objects, as a host list. */
static void format_names(struct buf *out, const char *before, const json_t *objects,
			 const char *member)
{
	json_t *names = json_array();
	struct buf list = { 0 };
	const json_t *object;
	size_t i;

	json_array_foreach(objects, i, object)
		if (json_member_text(object, member, NULL))
			names = json_append(names, json_incref(json_object_get(object, member)));
	if (json_array_size(names)) {
		format_hosts(&list, names);
		buf_printf(out, "%s%.*s%s\n", before, MAX_LIST_SHOWN, buf_text(&list),
			   list.length > MAX_LIST_SHOWN ? "... (--json lists them all)" : "");
	}
	out->failed |= !names || list.failed;
	json_decref(names);
	buf_free(&list);
}

static void format_side(struct buf *out, const json_t *side, bool from_devices)
{
	const struct {
		const char *key;
		const char *words;
	} remarks[] = {
		{ "absent", "not on the fabric" },
		{ "quarantined", "in quarantine" },
		{ "unobserved", from_devices ? "not read back" : NULL },
	};
	const char *name = json_member_text(side, "name", "");
	const json_t *absent = json_object_get(side, "absent_ports");
	int64_t ports = json_member_integer(side, "ports", 0);

	if (!ports)
		buf_printf(out, "%s has no ports.\n", name);
	for (size_t i = 0; i < ARRAY_SIZE(remarks); i++) {
		int64_t count = json_member_integer(side, remarks[i].key, 0);

		if (count && remarks[i].words)
			buf_printf(out, "%s: %" PRId64 " of %" PRId64 " port%s %s.\n", name, count,
				   ports, plural(ports), remarks[i].words);
	}
	format_names(out, "  isolated: ", json_object_get(side, "isolated"), "name");
	format_names(out, "  down or absent: ", absent, "name");
	format_names(out, "  missing switch: ", absent, "missing_switch");
	format_holds(out, json_object_get(side, "holds"));
}

/* Ports that can carry no job, whatever the keys of the others say. */
static bool has_unusable_ports(const json_t *answer)
{
	for (size_t i = 0; i < ARRAY_SIZE(sides); i++) {
		const json_t *side = json_object_get(answer, sides[i]);

		if (json_member_integer(side, "absent", 0) ||
		    json_member_integer(side, "quarantined", 0))
			return true;
	}
	return false;
}

static const char *headline_caveat(const json_t *answer)
{
	if (viewpoint_fell_back(json_object_get(answer, "source")))
		return ", by the policy files; the fabric was not read";
	if (json_member_true(answer, "reach") && has_unusable_ports(answer))
		return ", but not on every port";
	return "";
}

/* The keys of one moment do not explain a round that was under way, or drift found later. */
static bool keys_explain(const json_t *answer)
{
	bool joined = false;
	const json_t *key;
	size_t index;

	json_array_foreach(json_object_get(answer, "keys"), index, key)
		joined |= json_member_true(key, "reach");
	return json_equal(json_object_get(answer, "reach"), json_boolean(joined));
}

static void format_answer(struct buf *out, const json_t *answer)
{
	const json_t *source = json_object_get(answer, "source");
	const json_t *seen = json_object_get(answer, "seen");
	bool from_devices = json_member_true(source, "from_devices");
	bool reach = json_member_true(answer, "reach");
	const json_t *doubt;
	size_t i;

	if (!keys_explain(answer)) {
		why_format_headline(out, answer);
		why_format_spans(out, answer);
		json_array_foreach(json_object_get(json_object_get(answer, "doubts"), "listed"), i,
				   doubt)
			buf_printf(out, "At that time, %s.\n", json_member_text(doubt, "why", ""));
		buf_printf(out, "From the audit log at %s.\n", json_member_text(source, "at", ""));
		return;
	}
	cli_paint(out, COLOUR_BOLD, reach ? "yes" : "no");
	buf_printf(out, ": %s %s %s%s\n", side_name(answer, "from"),
		   reach ? "reaches" : "does not reach", side_name(answer, "to"),
		   headline_caveat(answer));
	format_keys(out, answer);
	for (i = 0; i < ARRAY_SIZE(sides); i++)
		format_side(out, json_object_get(answer, sides[i]), from_devices);
	if (from_devices) {
		buf_printf(out, "Decided: %s. Seen on the devices: ",
			   json_member_true(answer, "decided") ? "yes" : "no");
		if (json_is_boolean(seen))
			format_value(out, seen);
		else
			buf_puts(out, "not known");
		buf_puts(out, ".\n");
	}
	viewpoint_format(out, source);
	if (json_member_is(source, "kind", "plugin") && has_unusable_ports(answer))
		buf_printf(out,
			   "This is about keys. For whether a job can work, run: ibtenant diagnose "
			   "'%s' '%s'\n",
			   side_name(answer, "from"), side_name(answer, "to"));
	if (json_member_integer(answer, "bridged_gaps", 0))
		buf_puts(out, "That gap was short and had the same tables read on both sides, so "
			      "it counts as watched.\n");
}

static int answer_question(struct cli *cli, const struct viewpoint *viewpoint,
			   const struct selection *a, const struct selection *b)
{
	struct port_set from = { a->name, a->guids.items, a->guids.count };
	struct port_set to = { b->name, b->guids.items, b->guids.count };
	const char *const names[] = { from.name, to.name };
	bool by_devices = viewpoint_knows_devices(viewpoint);
	struct explainer explainer;
	json_t *answer = NULL;

	if (explainer_open(&explainer, viewpoint->view) == 0)
		answer = explain_reach(&explainer, &from, &to, by_devices);
	explainer_close(&explainer);
	/* What was read before a gap says nothing of the devices during it. */
	if (viewpoint->kind == FROM_LOG && !viewpoint->observation.observed)
		answer = json_with(answer, "seen", json_null());
	answer = json_with(answer, "source", viewpoint_to_json(viewpoint));
	if (answer && viewpoint->past)
		why_at_moment(cli, viewpoint->past, names, answer);
	return cli_print_result(cli, answer, format_answer, why_exit_code(answer));
}

static int answer_for_period(struct cli *cli, const struct arguments *arguments,
			     struct question_options options)
{
	const char *const names[] = { arguments->words[0], arguments->words[1] };
	const char *const *values = arguments->values;
	int exit_code;

	if (values[VIEWPOINT_AT] || values[VIEWPOINT_FILES] || values[VIEWPOINT_TOPOLOGY])
		return cli_fail(cli, "--from and --to ask the audit log about a period: leave out "
				     "--at, --files and --topology");
	exit_code = why_in_period(cli, names, options);
	for (size_t i = 0; cli->diags.errors && i < ARRAY_SIZE(names); i++)
		if (word_kind(NULL, names[i]) != WORD_NAME)
			diag_note(&cli->diags, NOWHERE,
				  "a LID or key can change hands within a period, so give a name "
				  "in place of '%s'",
				  names[i]);
	return exit_code;
}

static int run(struct cli *cli, const struct arguments *arguments)
{
	const char *const *values = arguments->values;
	struct question_options options = { values[FROM], values[TO], values[VIEWPOINT_ALSO],
					    values[MAX_GAP] };
	char *const *names = arguments->words;
	int exit_code = EXIT_TROUBLE;
	struct viewpoint viewpoint;
	struct selection from = { 0 };
	struct selection to = { 0 };
	bool known;

	if (options.from || options.to)
		return answer_for_period(cli, arguments, options);
	if (options.max_gap && !values[VIEWPOINT_AT])
		return cli_fail(cli, "--max-gap is about the audit log: add --at or --from");
	if (!viewpoint_load(cli, values, &options, &viewpoint))
		return EXIT_TROUBLE;
	known = lookup_selection(cli, viewpoint.view, names[0], &from);
	known &= lookup_selection(cli, viewpoint.view, names[1], &to);
	if (known)
		exit_code = answer_question(cli, &viewpoint, &from, &to);
	array_free(&from.guids);
	array_free(&to.guids);
	viewpoint_free(&viewpoint);
	return exit_code;
}

static const struct cli_option options[] = {
	VIEWPOINT_OPTIONS,
	{ "from", "TIME", "answer for any time from then on, from the audit log, with the spans" },
	TO_OPTION,
	MAX_GAP_OPTION,
	{ NULL, NULL, NULL },
};

const struct command why_command = {
	.name = "why",
	.usage = "A B",
	.summary = "say whether A reaches B, with the keys and policy lines",
	.description =
		"A and B are each a host, host:port, a host list, a port GUID, a tenant, a service "
		"or \"management\". Two ports reach each other when they share a key that at least "
		"one holds as a full member. Where a device was read, what it holds counts, even "
		"against the policy; a port that is not on the fabric reaches nothing. The answer "
		"is about keys: 'ibtenant diagnose' says whether a job can work.\n"
		"\n" LOOKUP_HELP "\n"
		"\n" VIEWPOINT_HELP "\n"
		"Exit status: 0 if any port of A reaches one of B; 1 if none does; 2 for an "
		"unknown name or a policy with errors, and when the log cannot tell: nobody "
		"watched then, a port did not answer, or the log is damaged.\n"
		"\n"
		"Examples:\n"
		"  ibtenant why dgx01 stor01\n"
		"  ibtenant why acme bank --at 2026-03-03T14:00:00Z\n"
		"  ibtenant why acme bank --from 2026-01-01 --to 2026-03-31",
	.options = options,
	.min_words = 2,
	.max_words = 2,
	.run = run,
};
