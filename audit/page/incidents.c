/* SPDX-License-Identifier: BSD-2-Clause */
/* Each breach told once, then the keys behind them, and hosts that were in two tenants. */
#include "audit/page/html.h"

static void add_incident(struct page *page, const json_t *incident, size_t number)
{
	buf_printf(page->out, "<div class=\"card not_apart incident\"><h3>Incident %zu</h3>",
		   number);
	html_fill(page, incident,
		  "<dl><dt>Tenants</dt><dd><b>{tenants}</b></dd>"
		  "{hosts?<dt>Other hosts</dt><dd><b>{hosts}</b></dd>}"
		  "<dt>When</dt><dd>{:span}"
		  "{found?<br><small>It is counted from the last good reading.</small>}</dd>"
		  "<dt>What</dt><dd>{decided?The subnet manager decided keys that joined them"
		  "{seen?, and the ports were read holding them}.}"
		  "{decided!Ports held keys that joined them, against the policy.}</dd>"
		  "<dt>Key{pkeys:s}</dt><dd>{pkeys}</dd><dt>Who</dt><dd>"
		  "{found?Not known: the keys were not set through ibtenant.}"
		  "{found!{change?It followed a change by {change:change}}"
		  "{change!Not known here: it had begun before the period.}}</dd>"
		  "<dt>Found</dt><dd>{found?{found:time}, by reading the devices}"
		  "{found!{decided?In the record of the decision}"
		  "{decided!When the ports did not read back as decided}}</dd>"
		  "<dt>Witnesses</dt><dd>{witnesses}{witnesses? <small>(two ports that shared a "
		  "key)</small>}</dd></dl></div>\n");
}

static void add_keys(struct page *page)
{
	static const struct column columns[] = {
		{ "When", "{:span}" },
		{ "Key", "{pkey}{partition? <small>{partition}</small>}" },
		{ "Full members", "{full}" },
		{ "Limited", "{limited}" },
		{ "Such as", "{witnesses}" },
		{ NULL, NULL },
	};

	html_list(page, json_object_get(page->report, "joined_as_decided"),
		  "<h3>The same incidents key by key, as decided</h3>\n", columns);
	if (html_list(page, json_object_get(page->report, "joined_as_seen"),
		      "<h3>The same incidents key by key, as seen on the ports</h3>\n", columns))
		html_say(page, "<p class=\"note\">This goes by each port's own table. A switch "
			       "port that enforced another table will have dropped the traffic. "
			       "The log does not show whether any was sent.</p>\n");
}

void html_incidents(struct page *page)
{
	static const struct column splits[] = {
		{ "When", "{:span}" },
		{ "Host", "{host}" },
		{ "Tenants", "{tenants}" },
		{ "Set up by", "{change?{change:change}}{change!before the period}" },
		{ NULL, NULL },
	};
	const json_t *incidents = json_object_get(page->report, "incidents"), *incident;
	size_t i;

	if (member_is(page->report, "verdict.result", "unproven"))
		html_say(page, "<p>The log cannot show whether there were any"
			       "{incidents.count? besides these}.</p>\n");
	else
		html_say(page, "{incidents.count!<p>No tenant was found to share a key with "
			       "another, or with a stranger, against the policy.</p>\n}");
	html_mention_assertions(page);
	html_list_limit(page, incidents);
	json_array_foreach(json_object_get(incidents, "listed"), i, incident)
		add_incident(page, incident, i + 1);
	add_keys(page);
	html_list(page, json_object_get(page->report, "split_hosts"),
		  "<h3>Hosts with ports in two tenants</h3>\n<p>The fabric kept the ports apart, "
		  "but such a host can pass traffic from one to the other.</p>\n",
		  splits);
}
