/* SPDX-License-Identifier: BSD-2-Clause */
/* The ways in which a template can show a value. */
#include <inttypes.h>

#include "audit/page/html.h"

/* Past these, the rest of a list is folded away. */
#define NAMES_IN_SIGHT 16
#define SPANS_IN_SIGHT 4
#define CLOCK_LENGTH 8

static void add_number(struct buf *out, uint64_t number)
{
	char digits[sizeof("18446744073709551615")];
	int length = snprintf(digits, sizeof(digits), "%" PRIu64, number);

	for (int i = 0; i < length; i++) {
		if (i && (length - i) % 3 == 0)
			buf_putc(out, ',');
		buf_putc(out, digits[i]);
	}
}

/* Folds are blocks, so they may not stand in a <p>. */
static void fold_from(struct buf *out, size_t at, size_t in_sight, size_t count)
{
	if (at != in_sight)
		return;
	buf_puts(out, "<details><summary>and ");
	add_number(out, count - in_sight);
	buf_puts(out, " more</summary>");
}

static void add_names(struct page *page, const json_t *names)
{
	size_t count = json_array_size(names);

	for (size_t i = 0; i < count; i++) {
		const char *name = json_string_value(json_array_get(names, i));

		fold_from(page->out, i, NAMES_IN_SIGHT, count);
		buf_puts(page->out, i && i != NAMES_IN_SIGHT ? ", " : "");
		html_text(page->out, name ? name : "?");
	}
	buf_puts(page->out, count > NAMES_IN_SIGHT ? "</details>" : "");
}

static void add_plain(struct page *page, const json_t *value)
{
	if (json_is_integer(value))
		add_number(page->out, (uint64_t)json_integer_value(value));
	else if (json_string_length(value))
		html_text(page->out, json_string_value(value));
	else if (json_array_size(value))
		add_names(page, value);
	else
		buf_puts(page->out, "&ndash;");
}

/* A number that is looked up or typed, and not read as an amount. */
static void add_id(struct page *page, const json_t *value)
{
	buf_printf(page->out, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
}

static void add_size(struct page *page, const json_t *value)
{
	add_number(page->out, json_array_size(value));
}

static void add_plural(struct page *page, const json_t *value)
{
	buf_puts(page->out, plural(json_is_array(value) ? (int64_t)json_array_size(value) :
							  json_integer_value(value)));
}

static void add_time(struct page *page, const json_t *value)
{
	char text[TIME_TEXT_SIZE];
	int64_t time;

	if (!json_is_string(value) || !time_parse(json_string_value(value), &time)) {
		buf_puts(page->out, "&ndash;");
		return;
	}
	time_format(text, time);
	buf_printf(page->out, "<time>%.*s %.*s</time>", DATE_LENGTH, text, CLOCK_LENGTH,
		   text + DATE_LENGTH + 1);
}

static void add_duration(struct page *page, const json_t *value)
{
	char text[DURATION_TEXT_SIZE];
	int64_t duration = json_integer_value(value);

	/* A period of whole days ends a microsecond before midnight. */
	if (duration % DAY == DAY - 1)
		duration++;
	buf_puts(page->out, report_duration(text, duration));
}

static bool is_whole(const struct page *page, const json_t *span)
{
	return json_equal(json_object_get(span, "duration_us"),
			  html_find(page->report, "period.duration_us"));
}

static void add_span(struct page *page, const json_t *span)
{
	html_fill(page, span,
		  is_whole(page, span) ?
			  "the whole period" :
			  "{from:time} to {until?{until:time}}{until!the period's end} "
			  "<small class=\"whole\">({duration_us:duration})</small>");
}

bool spans_are_whole(const struct page *page, const json_t *spans)
{
	return json_array_size(spans) == 1 && is_whole(page, json_array_get(spans, 0));
}

static void add_spans(struct page *page, const json_t *spans)
{
	size_t count = json_array_size(spans);

	for (size_t i = 0; i < count; i++) {
		const json_t *span = json_array_get(spans, i);

		fold_from(page->out, i, SPANS_IN_SIGHT, count);
		html_fill(page, span,
			  "<div>{:span}{breach? <span class=\"tag bad\">breach</span>}"
			  "{seen?{decided! <small>against the policy</small>}}"
			  "{decided?{seen! <small>decided, not seen on the ports</small>}}</div>");
	}
	buf_puts(page->out, count > SPANS_IN_SIGHT ? "</details>" : "");
}

/* Of an object with "spans", which may be fewer than its "span_count". */
static void add_when(struct page *page, const json_t *object)
{
	const json_t *spans = json_object_get(object, "spans");

	if (json_member_integer(object, "span_count", 0) > (int64_t)json_array_size(spans))
		html_fill(page, object, "<b>{span_count} times.</b> The first {spans:size}:");
	add_spans(page, spans);
}

static void add_actor(struct page *page, const json_t *actor)
{
	const json_t *login = json_object_get(actor, "login_uid");

	html_fill(page, actor,
		  "{sudo_user?{sudo_user}, through sudo as }"
		  "{user?{user} <small>(uid {uid:id})</small>}{user!uid {uid:id}}");
	if (json_is_integer(login) && !json_equal(login, json_object_get(actor, "uid")) &&
	    !json_equal(login, json_object_get(actor, "sudo_uid")))
		html_fill(page, actor,
			  ", logged in as {login?{login} <small>(uid {login_uid:id})</small>}"
			  "{login!uid {login_uid:id}}");
	html_fill(page, actor, "{via?, on {via}}");
}

/* Logs are numbered as well if there are several, as two can come from hosts of one name. */
static void add_manager(struct page *page, const json_t *log)
{
	const json_t *managers = html_find(page->report, "about.managers");
	const char *host = NULL;

	for (size_t i = 0; i < json_array_size(managers); i++)
		if (json_equal(json_object_get(json_array_get(managers, i), "log"), log))
			host = json_member_text(json_array_get(managers, i), "sm_host", host);
	host = host && *host ? host : NULL;
	if (host)
		html_text(page->out, host);
	if (!host || json_array_size(json_object_get(page->report, "chain")) > 1)
		buf_printf(page->out, "%slog&nbsp;%" JSON_INTEGER_FORMAT, host ? ", " : "",
			   json_integer_value(log) + 1);
}

static void add_change(struct page *page, const json_t *change)
{
	html_fill(page, change,
		  "{actor?{actor:actor}}{actor!the subnet manager}"
		  "{reason?: &ldquo;{reason}&rdquo;} "
		  "<small>({log:manager}, record&nbsp;{seq:id})</small>");
}

/* Marked so that it also shows without colour. */
static void add_result(struct page *page, const json_t *result)
{
	static const char *const tones[][2] = {
		{ "pass", "good" },  { "holds", "good" },  { "fail", "bad" },
		{ "broken", "bad" }, { "lapsed", "warn" }, { "holds in part", "warn" },
	};
	const char *tone = "plain";

	if (member_is(page->report, "verdict.result", "unproven") &&
	    (member_is(result, "", "holds") || member_is(result, "", "holds in part"))) {
		buf_puts(page->out, "<span class=\"tag plain\">cannot tell</span>");
		return;
	}
	for (size_t i = 0; i < ARRAY_SIZE(tones); i++)
		if (member_is(result, "", tones[i][0]))
			tone = tones[i][1];
	buf_printf(page->out, "<span class=\"tag %s\">", tone);
	html_fill(page, result, "{}</span>");
}

/* The members of an object whose values are texts. */
static void add_values(struct page *page, const json_t *object)
{
	const char *key, *separator = "";
	json_t *value;

	json_object_foreach((json_t *)object, key, value) {
		buf_puts(page->out, separator);
		add_plain(page, value);
		separator = "; ";
	}
}

static void add_word(struct page *page, const json_t *value, const char *const (*words)[2])
{
	while ((*words)[0] && !member_is(value, "", (*words)[0]))
		words++;
	html_fill(page, value, (*words)[0] ? (*words)[1] : "{}");
}

static void add_kind(struct page *page, const json_t *kind)
{
	static const char *const words[][2] = {
		{ "tenant", "Another tenant" },
		{ "lease", "A lease" },
		{ "management", "Management hosts" },
		{ "service", "Service hosts" },
		{ "host", "Hosts in no tenant" },
		{ "switch", "Switches' own ports" },
		{ "free", "Unassigned hosts" },
		{ "quarantined", "Quarantined cards" },
		{ NULL, NULL },
	};

	add_word(page, kind, words);
}

static void add_enforcement(struct page *page, const json_t *extent)
{
	static const char *const words[][2] = {
		{ "all", "on every port" },         { "some", "on some ports only" },
		{ "not all", "not on every port" }, { "none", "on no port" },
		{ "unknown", "not known" },         { NULL, NULL },
	};

	if (member_is(extent, "", "all") && member_is(page->report, "verdict.result", "unproven"))
		buf_puts(page->out, "not known");
	else
		add_word(page, extent, words);
}

static void add_event(struct page *page, const json_t *type)
{
	static const char *const words[][2] = {
		{ "policy_accepted", "Policy accepted" },
		{ "policy_rejected", "Policy rejected" },
		{ "refused", "Request refused" },
		{ "decision", "Keys decided" },
		{ "reading", "Reading of the devices" },
		{ "lease", "Lease" },
		{ "confirm", "Policy confirmed" },
		{ "doubt", "Ports put in doubt" },
		{ "unfrozen", "Holds ended" },
		{ "waive", "Revocation waived" },
		{ "waive_link", "Link alarm waived" },
		{ "waive_manager", "Manager retired" },
		{ "isolate", "Isolated" },
		{ "release", "Released from isolation" },
		{ "start", "Subnet manager started" },
		{ "stop", "Subnet manager stopped" },
		{ "crash", "Subnet manager had crashed or been killed" },
		{ "role", "New role" },
		{ "epoch", "Shared store claimed" },
		{ "merge", "Changes merged into the shared store" },
		{ "handover", "Mastership handed over" },
		{ "key", "Signing key" },
		{ "retention", "Expired records removed" },
		{ "damage", "Log found damaged" },
		{ "alarm", "Alarm" },
		{ NULL, NULL },
	};

	add_word(page, type, words);
}

static void add_moves(struct page *page, const json_t *change)
{
	const json_t *moves = json_object_get(change, "moves");
	size_t count = json_array_size(moves);

	for (size_t i = 0; i < count; i++) {
		fold_from(page->out, i, SPANS_IN_SIGHT, count);
		html_fill(page, json_array_get(moves, i),
			  "<div>{host}{from? from {from}}{to? to {to}}{to! to no tenant}</div>");
	}
	buf_puts(page->out, count > SPANS_IN_SIGHT ? "</details>" : "");
	if (json_member_integer(change, "move_count", 0) > (int64_t)count)
		html_fill(page, change, "<div>{move_count} hosts moved in all</div>");
}

const struct format html_formats[] = {
	{ "", add_plain },          { "id", add_id },
	{ "size", add_size },       { "s", add_plural },
	{ "time", add_time },       { "duration", add_duration },
	{ "span", add_span },       { "spans", add_spans },
	{ "when", add_when },       { "actor", add_actor },
	{ "manager", add_manager }, { "change", add_change },
	{ "event", add_event },     { "moves", add_moves },
	{ "result", add_result },   { "values", add_values },
	{ "kind", add_kind },       { "enforcement", add_enforcement },
	{ "swatch", html_swatch },  { NULL, NULL },
};
