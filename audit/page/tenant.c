/* SPDX-License-Identifier: BSD-2-Clause */
/* A tenant's own page, for a customer. It sees no more than report_for_tenant() gives. */
#include "audit/page/html.h"

#define MAX_PORT_ROWS_IN_SIGHT 200

static const struct column times[] = {
	{ "When", "{:span}{found?, found {found:time}}" },
	{ NULL, NULL },
};

static void add_incidents(struct page *page)
{
	if (!html_list(page, json_object_get(page->report, "incidents"),
		       "<p>At these times, a port that should not have reached yours shared a key "
		       "with one of them. If that was found later, the time counts from the last "
		       "good reading. The log does not show whether any traffic was sent.</p>\n",
		       times))
		html_say(page, member_is(page->report, "verdict.result", "unproven") ?
				       "<p>The log cannot show whether there were any.</p>\n" :
				       "<p>No other customer or stranger was found to share a key "
				       "with you against the policy.</p>\n");
	html_mention_assertions(page);
	html_list(page, json_object_get(page->report, "split_hosts"),
		  "<h3>A host of yours also had a port in another tenant</h3>\n"
		  "<p>Such a host can pass traffic from one to the other.</p>\n",
		  times);
}

static void add_reach(struct page *page)
{
	static const struct column columns[] = {
		{ "What", "<b>{kind:kind}</b>{hosts? ({hosts})}" },
		{ "Through", "{through?{through}{pkey?, }}{pkey?key {pkey}}"
			     "{through!{pkey!a key that was not meant for you}}" },
		{ "When", "{:when}" },
		{ NULL, NULL },
	};

	html_say(page,
		 "{reach!<p>Nothing outside your own ports is recorded.</p>\n}"
		 "{reach?<p>Everything outside your own ports that could exchange traffic "
		 "with them, by kind. Management hosts run the fabric, and service hosts offer "
		 "such things as storage. Other customers who use a service do not reach you "
		 "through its key, but what its hosts pass on is beyond the fabric's "
		 "control.</p>\n}");
	html_table(page, json_object_get(page->report, "reach"), columns);
}

static void add_assertions(struct page *page)
{
	static const struct column columns[] = {
		{ "Result", "{result:result}" },
		{ "It asserts that", "{rule}" },
		{ "In force", "{in_force.listed:spans}" },
		{ "What happened",
		  "{broken.count?<b>The devices contradicted it:</b>{broken.listed:spans}}"
		  "{lapses.count?<b>It was taken out or weakened:</b>{lapses.listed:spans}}"
		  "{broken_while_lapsed.count?<b>What it forbids then happened:</b>"
		  "{broken_while_lapsed.listed:spans}}"
		  "{broken.count!{lapses.count!No lapse or contradiction was found.}}" },
		{ NULL, NULL },
	};
	json_t *rows = need(json_deep_copy(json_object_get(page->report, "assertions"))), *row;
	size_t i;

	json_array_foreach(rows, i, row)
		put(row, "rule",
		    json_string(member_is(row, "kind", "never") ?
					"certain ports never reach each other" :
					"certain ports always reach each other"));
	html_say(page,
		 "{assertions!<p>The operator had no rule about your ports, beyond the "
		 "isolation that every tenant has.</p>\n}"
		 "{assertions?<p>Assertions are the operator's own rules. These cover your ports. "
		 "Their wording is left out, as it can name other customers.</p>\n}");
	html_table(page, rows, columns);
	json_decref(rows);
}

static void add_drift(struct page *page)
{
	static const struct column found[] = {
		{ "Found", "{found:time}" },
		{ NULL, NULL },
	};

	html_say(page, "{drift.count!{qos_drift.count!{unconfirmed.count!<p>None of your ports was "
		       "found to differ from what was decided for it.</p>\n}}}");
	html_list(page, json_object_get(page->report, "drift"),
		  "<h3>Someone else changed a port of yours, or its switch port</h3>\n", times);
	html_list(
		page, json_object_get(page->report, "qos_drift"),
		"<h3>Someone else changed the QoS tables of a port of yours, or of its switch "
		"port</h3>\n<p>These tables share out bandwidth, and give no port any reach.</p>\n",
		found);
	html_list(page, json_object_get(page->report, "unconfirmed"),
		  "<h3>A port of yours did not read back as decided</h3>\n", times);
}

static void add_defences(struct page *page)
{
	html_say(
		page,
		"<p>Switches enforced keys: <b>{enforcement:enforcement}</b>. Where a switch port "
		"does not, only the card behind it checks keys.</p>\n"
		"<p>These settings of the operator's keep hosts from changing the fabric. One "
		"passes only if it did whenever it was recorded in the period.</p>\n"
		"<table><thead><tr><th>Result<th>Requirement</thead><tbody>"
		"<tr><td>{fabric_keys.m_key:result}<td>A management key (M_Key) is set, which is "
		"needed to change a port's keys."
		"<tr><td>{fabric_keys.m_key_protection_level:result}<td>Hosts cannot read that key "
		"from the devices."
		"<tr><td>{fabric_keys.sm_key:result}<td>A subnet manager key (SM_Key) is set, "
		"which is needed to take over from the subnet manager."
		"<tr><td>{fabric_keys.sa_key:result}<td>A subnet administrator key (SA_Key) is "
		"set, which is needed to look up ports beyond one's own partitions."
		"</tbody></table>\n");
}

static void add_ports(struct page *page)
{
	static const struct column columns[] = {
		{ "Port", "{port?{port}<br>}<small class=\"whole\">{guid}</small>" },
		{ "When", "{:span}" },
		{ "Keys decided", "{keys}" },
		{ "Read from the port",
		  "{present!not on the fabric}{present?{confirmed?the same}{confirmed!"
		  "<span class=\"tag warn\">{drift_found?drift}{drift_found!not confirmed}</span> "
		  "{seen}{other_keys?, and {other_keys} other key{other_keys:s}}}}" },
		{ NULL, NULL },
	};
	const json_t *ports = json_object_get(page->report, "ports");
	bool folded = json_array_size(ports) > MAX_PORT_ROWS_IN_SIGHT;

	html_say(page, "<p>A row for each time in which a port of yours stayed the same. A key "
		       "from 0x8000 up is a full membership. Two ports reach each other if they "
		       "share a key and at least one holds it in full.</p>\n");
	if (folded)
		html_say(page, "<details class=\"long\"><summary>{ports:size} rows, which are "
			       "printed only if you "
			       "open them</summary>");
	html_table(page, ports, columns);
	buf_puts(page->out, folded ? "</details>\n" : "");
}

/* The ports that it had at the end, by their keys: [{"keys", "ports"}]. */
static json_t *group_last_ports(const json_t *ports)
{
	json_t *groups = need(json_array()), *port, *group;
	size_t i, k;

	json_array_foreach(ports, i, port) {
		json_t *keys = json_object_get(port, "keys");

		if (json_member_text(port, "until", NULL))
			continue;
		json_array_foreach(groups, k, group)
			if (json_equal(json_object_get(group, "keys"), keys))
				break;
		if (k == json_array_size(groups))
			append(groups, json_pack("{sO s[]}", "keys", keys, "ports"));
		append(json_object_get(json_array_get(groups, k), "ports"),
		       json_text(
			       json_member_text(port, "port", json_member_text(port, "guid", ""))));
	}
	return groups;
}

static void add_checks(struct page *page)
{
	static const struct column columns[] = {
		{ "Ports", "{ports}" },
		{ "Should show these keys, and no other", "<code>{keys}</code>" },
		{ NULL, NULL },
	};
	json_t *groups = group_last_ports(json_object_get(page->report, "ports"));

	html_fill(page, groups,
		  "<h3>The keys on your hosts</h3>\n"
		  "{!<p>You had no port at the end of the period.</p>\n}"
		  "{?<p>This lists the keys that a host's ports hold now, and needs no root:</p>\n"
		  "<pre>grep -Hv '^0x[08]000$' /sys/class/infiniband/*/ports/*/pkeys/*</pre>\n"
		  "<p>Unless your setup has changed since the end of the period, expect these, in "
		  "any order:</p>\n}");
	html_table(page, groups, columns);
	html_fill(page, groups,
		  "{?<p>Tell the operator of any other key. Your ports' GUIDs are the last 16 "
		  "digits of these lines:</p>\n"
		  "<pre>grep -H . /sys/class/infiniband/*/ports/*/gids/0</pre>\n"
		  "<p>Your hosts cannot show who else holds your keys. For that you rely on the "
		  "operator's log.</p>\n}");
	html_say(page,
		 "<h3>The signed evidence</h3>\n<p>This page is not signed. Ask the operator for "
		 "your signed export of the same period, and once, by a way that you trust, for "
		 "the public key <code>audit.pub</code>. Then run, on any machine:</p>\n"
		 "<pre>ibtenant audit export --verify evidence.jsonl --key audit.pub</pre>\n"
		 "<p>It should accept the signature, and give the verdict of this page. It exits "
		 "with 0 only if you were kept apart. A signature shows who made the statement and "
		 "that nobody changed it; it does not show that the statement is true.</p>\n");
	json_decref(groups);
}

static const struct part parts[] = {
	{ "incidents", "Incidents", add_incidents },
	{ "reach", "What could reach you", add_reach },
	{ "assertions", "Assertions about you", add_assertions },
	{ "gaps", "Gaps", html_gaps },
	{ "drift", "Drift", add_drift },
	{ "defences", "The fabric's defences", add_defences },
	{ "checks", "What you can check yourself", add_checks },
	{ "ports", "Your ports and keys", add_ports },
	{ NULL, NULL, NULL },
};

void page_for_tenant(struct buf *out, const json_t *report)
{
	struct page page = { .out = out, .formats = html_formats, .report = report };

	html_begin(&page, "Isolation statement");
	html_say(
		&page,
		"<h1>Isolation statement for {tenant}</h1>\n<dl id=\"about\" class=\"note\">"
		"<dt>Period</dt><dd>{period.from:time} to {period.to:time}. All times are UTC.</dd>"
		"<dt>Stated by</dt><dd>The operator of {about.site?<b>{about.site}</b>}"
		"{about.site!the InfiniBand fabric}, from its own log, with ibtenant "
		"{about.version}. It is not an independent audit, and it names no other "
		"customer.</dd></dl>\n");
	html_summary(&page, "");
	html_say(&page,
		 "<p class=\"note\">Apart means that no other customer's port, and no "
		 "unassigned one, held a partition key that let it reach yours. The devices "
		 "are read at intervals: a change made and undone between two readings would "
		 "not show.</p>\n");
	html_parts(&page, parts);
}
