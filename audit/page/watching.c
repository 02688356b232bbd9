/* SPDX-License-Identifier: BSD-2-Clause */
/* How well the fabric was watched, and what was noticed: gaps, drift, quarantine and alarms. */
#include "audit/page/html.h"

/* With `verify` on a timer, there is a gap every few minutes. */
#define MAX_BRIDGED_IN_SIGHT 20

static const struct column gap_columns[] = {
	{ "When", "{:span}" },
	{ "Why", "{causes:values}" },
	{ "Tables on both sides", "{same_tables?the same}{same_tables!different, or not read}" },
	{ NULL, NULL },
};

/* A tenant is not told the causes. */
static const struct column bare_gap_columns[] = {
	{ "When", "{:span}" },
	{ "Tables on both sides", "{same_tables?the same}{same_tables!different, or not read}" },
	{ NULL, NULL },
};

static json_t *list_bridged(const json_t *report)
{
	json_t *listed = need(json_array()), *gap;
	size_t i;

	json_array_foreach(html_find(report, "gaps.listed"), i, gap)
		if (json_member_true(gap, "bridged"))
			append(listed, json_incref(gap));
	return need(json_pack("{sI so}", "count",
			      json_integer_value(html_find(report, "gaps.count")) -
				      json_integer_value(html_find(report, "unwatched.count")),
			      "listed", listed));
}

static void add_bridged(struct page *page, const struct column *columns)
{
	json_t *bridged = list_bridged(page->report);
	int64_t count = json_member_integer(bridged, "count", 0);

	if (count) {
		html_fill(page, bridged, "<h3>Bridged: {count} short gap{count:s}</h3>\n");
		html_say(page, "<p>Each lasted at most {period.max_gap_us:duration}, and the same "
			       "tables were read before and after it. These do not limit the "
			       "verdict.</p>\n");
	}
	if (count > MAX_BRIDGED_IN_SIGHT)
		buf_puts(page->out, "<details class=\"long\"><summary>The list, which is printed "
				    "only if you open it</summary>");
	html_list(page, bridged, "", columns);
	buf_puts(page->out, count > MAX_BRIDGED_IN_SIGHT ? "</details>\n" : "");
	json_decref(bridged);
}

void html_gaps(struct page *page)
{
	const struct column *columns = page->source ? gap_columns : bare_gap_columns;

	html_say(page, "{gaps.count!<p>No gap was found in the watch on the fabric.</p>\n}"
		       "{period.readings?<p>The log has {period.readings} "
		       "reading{period.readings:s} by <code>ibtenant verify</code> in the period. "
		       "A reading shows the devices at one moment, and the time between two is a "
		       "gap.</p>\n}");
	html_list(
		page, json_object_get(page->report, "unwatched"),
		"<h3>Unwatched: {count} time{count:s}</h3>\n<p>Each was too long to bridge, or the "
		"tables "
		"on its two sides are not known to be the same. The devices keep their keys while "
		"nobody watches, but the log cannot say what happened then.</p>\n",
		columns);
	add_bridged(page, columns);
	html_say(page, "{period.last_read_back?<p>The last recorded reading of all devices before "
		       "the period's end began at {period.last_read_back:time}.</p>\n}");
}

void html_troubles(struct page *page)
{
	static const struct column columns[] = {
		{ "When", "{:span}" },
		{ "Port", "{port}{at? <small>at {at}</small>}" },
		{ "Tenant", "{tenant}" },
		{ "Why", "{what}{found?<br><small>found {found:time}</small>}" },
		{ NULL, NULL },
	};
	static const struct column qos_columns[] = {
		{ "Found", "{found:time}" },
		{ "Where", "{at}" },
		{ "Repaired", "{repaired?at once}{repaired!not at once}" },
		{ NULL, NULL },
	};

	html_say(page, "{drift.count!{qos_drift.count!<p>No drift was found.</p>\n}}");
	html_list(page, json_object_get(page->report, "drift"),
		  "<h3>Drift: tables that someone else changed</h3>\n<p>Each is counted from "
		  "the last good reading to the repair. Drift that joined tenants is the cause "
		  "of an <a href=\"#incidents\">incident</a>, and not a further one.</p>\n",
		  columns);
	html_list(page, json_object_get(page->report, "qos_drift"),
		  "<h3>Drift of QoS tables</h3>\n<p>These tables share out bandwidth, and give no "
		  "port any reach. The log does not show when they were changed.</p>\n",
		  qos_columns);
	html_list(page, json_object_get(page->report, "unconfirmed"),
		  "<h3>Ports that did not read back as decided</h3>\n", columns);
	if (!html_list(page, json_object_get(page->report, "quarantine"),
		       "<h3>Quarantine: ports that were denied every tenant's keys</h3>\n",
		       columns))
		html_say(page, "<p>No port is known to have been in quarantine.</p>\n");
}

void html_alarms(struct page *page)
{
	static const struct column columns[] = {
		{ "When", "{:span}" },
		{ "What it meant", "{meaning}" },
		{ "Name in the log", "<code>{kind}</code>" },
		{ NULL, NULL },
	};
	json_t *warnings = need(json_array()), *severity;
	const char *kind;

	if (!html_list(page, json_object_get(page->report, "alarm_spans"), "", columns))
		html_say(page, "<p>No alarm is recorded.</p>\n");
	json_object_foreach(json_object_get(page->report, "alarms"), kind, severity)
		if (member_is(severity, "", "warning"))
			append(warnings, json_text(kind));
	html_say(page, "<p>Switches enforced keys: {enforcement:enforcement}.</p>\n");
	html_fill(page, warnings,
		  "{?<div class=\"note\">Warnings, which do not limit the verdict, by their names "
		  "in the log: <code>{}</code></div>\n}");
	json_decref(warnings);
}
