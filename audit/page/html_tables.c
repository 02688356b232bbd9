/* SPDX-License-Identifier: BSD-2-Clause */
/* The sections of the report that are tables. */
#include <inttypes.h>
#include <string.h>

#include "audit/page/html.h"
#include "lib/text.h"

#define MAX_TENANT_ROWS 60

static void add_member(struct page *page, const char *before, const json_t *object, const char *key,
		       const char *after)
{
	buf_puts(page->out, before);
	html_value(page->out, json_object_get(object, key));
	buf_puts(page->out, after);
}

static void add_if_text(struct page *page, const char *before, const json_t *object,
			const char *key, const char *after)
{
	if (*json_member_text(object, key, ""))
		add_member(page, before, object, key, after);
}

/* Says `none` if there are none, or leaves the heading out too if that is NULL. */
static void add_spans(struct page *page, const char *key, const char *heading, const char *none,
		      const struct column *columns)
{
	const json_t *spans = json_object_get(page->report, key);
	const json_t *listed = json_object_get(spans, "listed");
	int64_t count = json_member_integer(spans, "count", 0);

	if (!count) {
		if (none)
			buf_printf(page->out, "<p>%s</p>\n", none);
		return;
	}
	if (heading)
		buf_printf(page->out, "<h3>%s</h3>\n", heading);
	if (count > (int64_t)json_array_size(listed)) {
		buf_printf(page->out, "<p>The first %zu of %" PRId64 ". The longest of all lasted ",
			   json_array_size(listed), count);
		html_duration(page->out, json_member_integer(spans, "longest_us", 0));
		buf_puts(page->out, ".</p>\n");
	}
	html_table(page, listed, columns);
}

static void cell_key(struct page *page, const json_t *row, const char *key)
{
	add_member(page, "", row, "pkey", "");
	add_if_text(page, " <small>", row, key, "</small>");
}

void html_joins(struct page *page)
{
	static const struct column columns[] = {
		{ "From", "from", cell_time },
		{ "For up to", "duration_us", cell_duration },
		{ "Key", "partition", cell_key },
		{ "Full members", "full", NULL },
		{ "Limited", "limited", NULL },
		{ "Such as", "witnesses", NULL },
		{ NULL, NULL, NULL },
	};

	add_spans(page, "joined_as_decided", "Joined by what was decided", NULL, columns);
	add_spans(page, "joined_as_seen", "Joined by what was seen on the ports", NULL, columns);
	if (json_member_integer(json_object_get(page->report, "joined_as_seen"), "count", 0))
		buf_puts(page->out,
			 "<p class=\"note\">This goes by each port's own table. A switch "
			 "port that enforced another table will have dropped the "
			 "traffic.</p>\n");
	add_spans(page, "bridges", "Joined on purpose", NULL, columns);
}

static void cell_users(struct page *page, const json_t *row, const char *key)
{
	size_t count = json_array_size(json_object_get(row, key));

	if (count > 1 && count == json_array_size(page->tenants))
		buf_printf(page->out, "all %zu tenants", count);
	else
		add_member(page, "", row, key, "");
	if (json_array_size(json_object_get(row, "full_tenants")))
		add_member(page, "<br><b>in full: ", row, "full_tenants", "</b>");
}

void html_shared(struct page *page)
{
	static const struct column columns[] = {
		{ "Partition", "name", NULL },
		{ "Kind", "kind", NULL },
		{ "Key", "pkey", NULL },
		{ "Hosts", "hosts", NULL },
		{ "Tenants that reach them", "tenants", cell_users },
		{ NULL, NULL, NULL },
	};

	buf_puts(page->out,
		 "<p>As decided at the end of the period. Tenants reach these hosts, and "
		 "as limited members not each other. What the hosts pass on is beyond "
		 "the fabric's control.</p>\n");
	html_table(page, json_object_get(page->report, "shared"), columns);
}

static void cell_actor(struct page *page, const json_t *row, const char *key)
{
	const json_t *actor = json_object_get(row, key),
		     *login = json_object_get(actor, "login_uid");

	if (!json_is_object(actor)) {
		buf_puts(page->out, "<small class=\"whole\">subnet manager</small>");
		return;
	}
	add_if_text(page, "", actor, "user", " ");
	add_member(page, "<small class=\"whole\">uid ", actor, "uid", "</small>");
	if (!json_is_integer(login) || json_equal(login, json_object_get(actor, "uid")))
		return;
	buf_puts(page->out, "<br>logged in as ");
	add_if_text(page, "", actor, "login", " ");
	add_member(page, "<small class=\"whole\">uid ", actor, "login_uid", "</small>");
}

static const char *title_of(const char *type)
{
	static const char *const titles[][2] = {
		{ "policy_accepted", "Policy accepted" },
		{ "policy_rejected", "Policy rejected" },
		{ "decision", "Keys decided" },
		{ "lease", "Lease" },
		{ "confirm", "Policy confirmed" },
		{ "doubt", "Ports put in doubt" },
		{ "unfrozen", "Holds ended" },
		{ "waive", "Revocation waived" },
		{ "start", "Subnet manager started" },
		{ "stop", "Subnet manager stopped" },
		{ "role", "New role" },
		{ "key", "Signing key" },
		{ "retention", "Expired records removed" },
		{ "damage", "Log found damaged" },
		{ "alarm", "Alarm" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(titles); i++)
		if (strcmp(type, titles[i][0]) == 0)
			return titles[i][1];
	return "Event";
}

static void cell_change(struct page *page, const json_t *row, const char *key)
{
	const char *type = json_member_text(row, key, "");
	int64_t ports = json_member_integer(row, "ports", 0);
	const json_t *move;
	size_t i;

	buf_printf(page->out, "<b>%s</b>", title_of(type));
	if (strcmp(type, "key") != 0 && strcmp(type, "lease") != 0)
		add_if_text(page, " (", row, "cause", ")");
	add_if_text(page, ": ", row, "detail", "");
	if (!ports)
		return;
	buf_printf(page->out, "<br><small>%" PRId64 " port%s", ports, plural(ports));
	json_array_foreach(json_object_get(row, "moves"), i, move) {
		add_member(page, i ? "; " : ", among them ", move, "host", "");
		add_if_text(page, " from ", move, "from", "");
		add_if_text(page, " to ", move, "to", "");
	}
	buf_puts(page->out, "</small>");
}

void html_timeline(struct page *page)
{
	static const struct column columns[] = {
		{ "Time", "time", cell_time },     { "Policy", "generation", NULL },
		{ "Change", "type", cell_change }, { "By", "actor", cell_actor },
		{ "Reason", "reason", NULL },      { NULL, NULL, NULL },
	};
	const json_t *timeline = json_object_get(page->report, "timeline");
	json_t *listed = json_array();
	int64_t count = json_member_integer(timeline, "count", 0);

	for (size_t i = 0; i < report_change_count(page->source) && i < 200; i++)
		json_array_append_new(listed, report_change(page->source, i));
	if (count > (int64_t)json_array_size(listed))
		buf_printf(page->out,
			   "<p>The latest %zu of %" PRId64 ". <code>ibtenant audit export</code> "
			   "gives them all.</p>\n",
			   json_array_size(listed), count);
	if (count)
		html_table(page, listed, columns);
	else
		buf_puts(page->out, "<p>No change is recorded.</p>\n");
	json_decref(listed);
}

static void cell_port(struct page *page, const json_t *row, const char *key)
{
	add_member(page, "", row, key, "");
	add_if_text(page, " <small>at ", row, "at", "</small>");
}

static void cell_trouble(struct page *page, const json_t *row, const char *key)
{
	add_member(page, "", row, key, "");
	if (!json_object_get(row, "found"))
		return;
	buf_puts(page->out, "<br><small>found ");
	cell_time(page, row, "found");
	buf_puts(page->out, "</small>");
}

void html_troubles(struct page *page)
{
	static const struct column columns[] = {
		{ "From", "from", cell_time },   { "For", "duration_us", cell_duration },
		{ "Port", "port", cell_port },   { "Tenant", "tenant", NULL },
		{ "Why", "what", cell_trouble }, { NULL, NULL, NULL },
	};

	add_spans(page, "drift", "Drift, counted from the last good reading to the repair",
		  "No drift was found.", columns);
	add_spans(page, "unconfirmed", "Ports that did not read back as decided", NULL, columns);
	add_spans(page, "quarantine", "Quarantine: ports that were denied every tenant's keys",
		  "No port was in quarantine.", columns);
}

static void cell_causes(struct page *page, const json_t *row, const char *key)
{
	const char *kind, *separator = "";
	json_t *text;

	json_object_foreach(json_object_get(row, key), kind, text) {
		buf_puts(page->out, separator);
		html_value(page->out, text);
		separator = "; ";
	}
}

void html_gaps(struct page *page)
{
	static const struct column columns[] = {
		{ "From", "from", cell_time },
		{ "Until", "until", cell_time },
		{ "For", "duration_us", cell_duration },
		{ "Why", "causes", cell_causes },
		{ NULL, NULL, NULL },
	};
	const json_t *period = json_object_get(page->report, "period");

	add_spans(page, "gaps", NULL, "No gap was found in the observation of the fabric.",
		  columns);
	if (!json_member_text(period, "last_read_back", NULL)) {
		buf_puts(page->out, "<p>No read-back of all devices is recorded for the last run: "
				    "each port was read when its keys were set.</p>\n");
		return;
	}
	buf_puts(page->out, "<p>The last recorded read-back of all devices began at ");
	cell_time(page, period, "last_read_back");
	buf_puts(page->out, ".</p>\n");
}

static void cell_witnesses(struct page *page, const json_t *row, const char *key)
{
	if (json_member_text(row, "time", NULL)) {
		add_member(page, "", row, key, " at ");
		cell_time(page, row, "time");
	} else if (strcmp(json_member_text(row, "result", ""), "holds") != 0) {
		buf_puts(page->out, "some of its ports were absent or not read");
	}
}

void html_assertions(struct page *page)
{
	static const struct column columns[] = {
		{ "Result", "result", cell_result },
		{ "Kind", "kind", NULL },
		{ "Name", "name", NULL },
		{ "Stated in", "place", NULL },
		{ "Detail", "witnesses", cell_witnesses },
		{ NULL, NULL, NULL },
	};
	const json_t *assertions = json_object_get(page->report, "assertions");

	if (!json_array_size(assertions)) {
		buf_puts(page->out, "<p>No assertion of the operator's own is known.</p>\n");
		return;
	}
	buf_puts(page->out, "<p>A policy is accepted only if its assertions hold. Here they are "
			    "checked against the devices at the end of the period, and each "
			    "<i>never</i> also whenever a port held a key too many.</p>\n");
	html_table(page, assertions, columns);
}

static void cell_check(struct page *page, const json_t *row, const char *key)
{
	add_member(page, "", row, key, "");
	if (strcmp(json_member_text(row, "result", ""), "pass") != 0)
		add_if_text(page, "<br><small>Fix: ", row, "fix", "</small>");
}

void html_posture(struct page *page)
{
	static const struct column columns[] = {
		{ "Result", "result", cell_result },
		{ "Check", "title", NULL },
		{ "Detail", "detail", cell_check },
		{ NULL, NULL, NULL },
	};
	const json_t *posture = json_object_get(page->report, "posture");
	json_t *alarms = json_object_get(page->report, "alarms"), *severity;
	const char *kind, *separator = "<p>Alarms and warnings that stood in the period: ";

	if (json_is_object(posture)) {
		buf_puts(page->out, "<p>How hardened the fabric was, as last recorded at ");
		cell_time(page, posture, "time");
		buf_puts(page->out, ". This is not part of the verdict.</p>\n");
		html_table(page, json_object_get(posture, "checks"), columns);
	} else {
		buf_puts(page->out, "<p>The log has no record of posture for this period.</p>\n");
	}
	json_object_foreach(alarms, kind, severity) {
		buf_puts(page->out, separator);
		html_text(page->out, kind);
		add_member(page, " (", alarms, kind, ")");
		separator = ", ";
	}
	buf_puts(page->out, json_object_size(alarms) ? ".</p>\n" : "");
}

static void add_log(struct page *page, const json_t *log)
{
	static const struct column columns[] = {
		{ "Record", "seq", NULL },
		{ "File", "file", NULL },
		{ "Finding", "message", NULL },
		{ NULL, NULL, NULL },
	};
	bool intact = json_member_true(log, "intact");

	buf_puts(page->out, intact ? "<p><span class=\"tag good\">intact</span> " :
				     "<p><span class=\"tag bad\">not verified</span> ");
	add_member(page, "The log in <b>", log, "state", "</b> has ");
	add_member(page, "", log, "records", " records from ");
	cell_time(page, log, "first_time");
	buf_puts(page->out, " to ");
	cell_time(page, log, "last_time");
	add_member(page, ". Signed checkpoints: ", log, "checkpoints", ".");
	add_member(page, " Records at the end that are not signed yet: ", log, "unsigned_records",
		   ".<br>");
	add_member(page, "<small>Key <code>", log, "key", "</code></small></p>\n");
	if (!intact)
		html_table(page, json_object_get(log, "findings"), columns);
	if (!json_member_true(log, "outside_key") || !json_member_true(log, "outside_checkpoint"))
		buf_puts(page->out,
			 "<p class=\"note\">This relies on a key or checkpoint from the log's own "
			 "folder, where root could have replaced it. Give <code>--key</code> and "
			 "<code>--checkpoint</code> with copies kept elsewhere to check "
			 "that.</p>\n");
}

void html_chain(struct page *page)
{
	const json_t *log;
	size_t i;

	json_array_foreach(json_object_get(page->report, "chain"), i, log)
		add_log(page, log);
}

static void cell_tenant(struct page *page, const json_t *row, const char *key)
{
	html_swatch(page, json_member_text(row, key, ""));
	if (json_member_true(row, "lease"))
		buf_puts(page->out, " <small>lease</small>");
	if (!json_member_text(row, "pkey", NULL))
		buf_puts(page->out, " <small>ended</small>");
}

void html_tenants(struct page *page)
{
	static const struct column columns[] = {
		{ "Tenant", "name", cell_tenant },
		{ "Key", "pkey", NULL },
		{ "Ports at the end", "ports", NULL },
		{ "Uses", "uses", NULL },
		{ NULL, NULL, NULL },
	};
	const json_t *tenant;
	size_t i;

	if (json_array_size(page->tenants) <= MAX_TENANT_ROWS) {
		html_table(page, page->tenants, columns);
		return;
	}
	buf_puts(page->out, "<p>Each with its key, and its number of ports at the end.</p>\n"
			    "<div class=\"roster\">\n");
	json_array_foreach(page->tenants, i, tenant) {
		buf_puts(page->out, "<div>");
		cell_tenant(page, tenant, "name");
		add_member(page, " <small>", tenant, "pkey", ", ");
		add_member(page, "", tenant, "ports", "</small></div>\n");
	}
	buf_puts(page->out, "</div>\n");
}
