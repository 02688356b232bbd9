/* SPDX-License-Identifier: BSD-2-Clause */
/* The top of both pages: whether the fabric was real, and the verdict with its reasons. */
#include <string.h>

#include "audit/page/html.h"

static void add_origin(struct page *page)
{
	const json_t *simulated = html_find(page->report, "about.simulated");

	if (json_is_true(simulated))
		html_say(page, "<p id=\"origin\"><b>Simulated fabric.</b> These records were not "
			       "made on real hardware, and are no evidence about any.</p>\n");
	else if (!json_is_false(simulated))
		html_say(page, "<p id=\"origin\"><b>The log does not record whether this fabric "
			       "was real or simulated.</b></p>\n");
}

/* Both pages have these parts, but for "chain". NULL if there is none to point to. */
static const char *part_of(const struct page *page, const json_t *reason)
{
	static const char *const parts[][2] = {
		{ "joined_as_decided", "incidents" },
		{ "joined_as_seen", "incidents" },
		{ "split_hosts", "incidents" },
		{ "bridges", "reach" },
		{ "shared", "reach" },
		{ "assertions", "assertions" },
		{ "gaps", "gaps" },
		{ "drift", "drift" },
		{ "qos_drift", "drift" },
		{ "unconfirmed", "drift" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		if (member_is(reason, "kind", parts[i][0]))
			return parts[i][1];
	if (!page->source)
		return NULL;
	return member_is(reason, "kind", "chain") ? "chain" : "alarms";
}

static void add_reason(struct page *page, const json_t *reason)
{
	static const char unenforced[] = "No switch port enforced";
	const char *part = part_of(page, reason);

	if (!strncmp(json_member_text(reason, "message", ""), unenforced, strlen(unenforced)))
		return;
	html_fill(page, reason, "<li>{finding?<b>{message}</b>}{finding!{message}}");
	if (part)
		buf_printf(page->out, " <a href=\"#%s\">Details</a>", part);
	buf_puts(page->out, "</li>\n");
}

static size_t count_assertions(const struct page *page, const char *result)
{
	const json_t *assertion;
	size_t i, count = 0;

	json_array_foreach(json_object_get(page->report, "assertions"), i, assertion)
		count += member_is(assertion, "result", result);
	return count;
}

void html_mention_assertions(struct page *page)
{
	const json_t *assertion;
	size_t i;

	json_array_foreach(json_object_get(page->report, "assertions"), i, assertion) {
		if ((member_is(assertion, "result", "broken") &&
		     !json_integer_value(html_find(page->report, "incidents.count"))) ||
		    json_integer_value(html_find(assertion, "broken_while_lapsed.count"))) {
			html_say(page, "<p><b>Ports did not keep to an assertion: see <a "
				       "href=\"#assertions\">Assertions</a>.</b></p>\n");
			return;
		}
	}
}

static void add_assertion_figure(struct page *page)
{
	size_t broken = count_assertions(page, "broken"), lapsed = count_assertions(page, "lapsed");

	if (!broken && !lapsed)
		return;
	buf_puts(page->out, "<div><dt>Assertions</dt><dd>");
	if (broken)
		buf_printf(page->out, "%zu broken%s", broken, lapsed ? ", " : "");
	if (lapsed)
		buf_printf(page->out, "%zu lapsed", lapsed);
	buf_puts(page->out, "</dd></div>");
}

static void add_figures(struct page *page, bool unproven)
{
	const json_t *period = json_object_get(page->report, "period");
	int64_t duration = json_member_integer(period, "duration_us", 0);
	json_t *figures = need(
		json_pack("{sO? sI sI sb}", "incidents", html_find(page->report, "incidents.count"),
			  "duration", (json_int_t)duration, "unwatched",
			  (json_int_t)(duration - json_member_integer(period, "covered_us", 0)),
			  "unproven", unproven));

	html_fill(page, figures,
		  "<div><dt>Incidents</dt><dd>{incidents?{incidents}}"
		  "{incidents!{unproven?cannot tell}{unproven!none found}}</dd></div>");
	add_assertion_figure(page);
	html_fill(
		page, figures,
		"<div><dt>Unwatched</dt><dd>{unwatched?{unwatched:duration} of {duration:duration}}"
		"{unwatched!{unproven?cannot tell}{unproven!none of "
		"{duration:duration}}}</dd></div>");
	html_say(page, "<div><dt>Switches enforce</dt><dd>{enforcement:enforcement}</dd></div>");
	json_decref(figures);
}

void html_summary(struct page *page, const char *figures)
{
	const json_t *reasons = html_find(page->report, "verdict.reasons");
	bool unproven = member_is(page->report, "verdict.result", "unproven");

	add_origin(page);
	html_say(page, "<section id=\"verdict\" class=\"{verdict.result}\">"
		       "<h2>{verdict.summary}</h2>\n");
	if (member_is(page->report, "enforcement", "none"))
		html_say(page, "<p id=\"unenforced\"><b>No switch port enforced keys.</b> "
			       "Isolation rested on the hosts' own cards, so it does not hold "
			       "against someone who controls a card.</p>\n");
	buf_puts(page->out, "<ul>");
	for (size_t i = 0; i < json_array_size(reasons); i++)
		add_reason(page, json_array_get(reasons, i));
	buf_puts(page->out, "</ul><dl>");
	add_figures(page, unproven);
	html_say(page, figures);
	buf_puts(page->out, "</dl></section>\n");
	if (!unproven)
		html_strip(page);
}
