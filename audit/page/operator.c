/* SPDX-License-Identifier: BSD-2-Clause */
/* The operator's page, for an auditor: its heading, its small parts, and the order of all. */
#include "audit/page/html.h"

#define USERS_IN_SIGHT 20

static void add_heading(struct page *page)
{
	const json_t *manager;
	size_t i;

	html_say(page,
		 "<h1>Tenant isolation report{about.site?: {about.site}}</h1>\n"
		 "<dl id=\"about\" class=\"note\">{about.site!<dt>Site</dt><dd>not named</dd>}"
		 "<dt>Period</dt><dd>{period.from:time} to {period.to:time}. All times are "
		 "UTC.</dd><dt>Recorded by</dt><dd>{about.managers!not known}");
	json_array_foreach(html_find(page->report, "about.managers"), i, manager) {
		html_fill(page, manager,
			  member_is(manager, "writer", "verify") ? "<div>readings" :
								   "<div>the subnet manager");
		html_fill(page, manager,
			  "{sm_host? on}{sm_host! of} {log:manager}{sm_guid?, port {sm_guid}}, "
			  "ibtenant {version?{version}}{version!of a version not recorded}"
			  "{simulated?, simulated}</div>");
	}
	html_say(page, "</dd><dt>Made with</dt><dd>ibtenant {about.version}: "
		       "<code>{about.command}</code></dd></dl>\n");
}

/* From the worst to the best. */
static const char *const standings[][2] = {
	{ "bad", "does not verify" },
	{ "warn", "no outside checkpoint" },
	{ "good", "intact" },
};

static size_t standing_of(const json_t *log)
{
	return json_member_true(log, "intact") ? 1 + json_member_true(log, "outside_checkpoint") :
						 0;
}

static void add_standing(struct buf *out, size_t standing)
{
	buf_printf(out, "<span class=\"tag %s\">%s</span>", standings[standing][0],
		   standings[standing][1]);
}

static void add_summary(struct page *page)
{
	const json_t *checks = html_find(page->report, "posture.checks"), *item;
	size_t i, failed = 0, tenants = 0, standing = ARRAY_SIZE(standings) - 1;
	struct buf figures = { 0 };

	json_array_foreach(json_object_get(page->report, "tenants"), i, item)
		tenants += !json_member_true(item, "lease");
	json_array_foreach(checks, i, item)
		failed += member_is(item, "result", "fail");
	json_array_foreach(json_object_get(page->report, "chain"), i, item)
		standing = standing_of(item) < standing ? standing_of(item) : standing;
	buf_printf(&figures,
		   "<div><dt>Tenants</dt><dd>%zu{leases.count?, and {leases.count} "
		   "lease{leases.count:s}}</dd></div><div><dt>Posture</dt><dd>"
		   "{posture.checks?%zu of {posture.checks:size} checks failed}"
		   "{posture.checks!not recorded}</dd></div><div><dt>Log</dt><dd>",
		   tenants, failed);
	add_standing(&figures, standing);
	buf_puts(&figures, "</dd></div>");
	html_summary(page, buf_text(&figures));
	page->out->failed |= figures.failed;
	buf_free(&figures);
	html_say(page,
		 "<p class=\"note\">Apart means that no port of a tenant shared a partition "
		 "key with another tenant's port, or with a port assigned to nothing, where "
		 "either held it in full. The devices are read at intervals: a change made and "
		 "undone between two readings would not show.</p>\n");
}

static void add_counts(struct page *page, const char *title, json_t *counts)
{
	json_t *names = sorted_names(json_incref(counts)), *name;
	size_t i;

	buf_printf(page->out, "<dt>%s</dt><dd>", title);
	json_array_foreach(names, i, name) {
		if (i == USERS_IN_SIGHT)
			html_fill(page, names, "<details><summary>the rest of {:size}</summary>");
		html_fill(page, name, i && i != USERS_IN_SIGHT ? ", {}" : "{}");
		html_fill(page, json_object_get(counts, json_string_value(name)),
			  "&nbsp;<small>({})</small>");
	}
	buf_puts(page->out, i > USERS_IN_SIGHT ? "</details></dd>" : "</dd>");
	json_decref(names);
}

static void add_leases(struct page *page)
{
	const json_t *leases = json_object_get(page->report, "leases");

	if (!json_member_integer(leases, "count", 0)) {
		html_say(page, "<p>No lease is recorded.</p>\n");
		return;
	}
	html_fill(page, leases,
		  "<p>A lease is a tenant for the length of a job, and the verdict covers each. "
		  "<code>ibtenant audit holders HOST</code> lists those that had that host.</p>\n"
		  "<dl><dt>Leases</dt><dd>{count}, with {running} still running at the end</dd>"
		  "<dt>Longest</dt><dd>{longest_us:duration}</dd>");
	add_counts(page, "Made by", json_object_get(leases, "made_by"));
	add_counts(page, "For", json_object_get(leases, "users"));
	buf_puts(page->out, "</dl>\n");
}

static void add_posture(struct page *page)
{
	static const struct column columns[] = {
		{ "Result", "{result:result}" },
		{ "Check", "{title}" },
		{ "Detail", "{detail}{fix?<br><small>Fix: {fix}</small>}" },
		{ NULL, NULL },
	};

	html_say(page, "{posture?<p>How hardened the fabric was, as last recorded at "
		       "{posture.time:time}. This is not part of the verdict.</p>\n}"
		       "{posture!<p>The log has no record of posture for this period.</p>\n}");
	html_table(page, html_find(page->report, "posture.checks"), columns);
}

static void add_logs(struct page *page)
{
	static const struct column columns[] = {
		{ "Record", "{seq?{seq:id}}" },
		{ "File", "{file}" },
		{ "Finding", "{message}" },
		{ NULL, NULL },
	};
	const json_t *log;
	size_t i;

	json_array_foreach(json_object_get(page->report, "chain"), i, log) {
		buf_puts(page->out, "<h3>");
		add_standing(page->out, standing_of(log));
		buf_printf(page->out, " Log %zu", i + 1);
		html_fill(
			page, log,
			" <small>{state}</small></h3>\n<p>It has {records} records, from "
			"{first_time:time} to {last_time:time}, with {checkpoints} signed "
			"checkpoint{checkpoints:s}.{unsigned_records? Records at the end that are "
			"not signed yet: {unsigned_records}.}<br><small>Key <code>{key}</code>"
			"</small></p>\n"
			"{intact?{outside_checkpoint?<p>A checkpoint that was kept elsewhere "
			"vouches for it up to {outside_time:time}.</p>\n}"
			"{outside_checkpoint!<p>It agrees with itself, but root on that host could "
			"have cut or rewritten it unnoticed. Give <code>--checkpoint</code> with a "
			"copy kept elsewhere to rule that out.</p>\n}"
			"{outside_key!<p>The public key came from the log's own folder. Give "
			"<code>--key</code> with a copy kept elsewhere.</p>\n}}");
		html_table(page, json_object_get(log, "findings"), columns);
	}
}

/* The changes come last, as they can fill more paper than all the rest. */
static const struct part parts[] = {
	{ "incidents", "Incidents", html_incidents },
	{ "reach", "Reach between tenants", html_matrix },
	{ "reachers", "What could reach each tenant", html_reach },
	{ "assertions", "Assertions", html_assertions },
	{ "shared", "Shared partitions", html_shared },
	{ "leases", "Leases", add_leases },
	{ "gaps", "Gaps", html_gaps },
	{ "drift", "Drift and quarantine", html_troubles },
	{ "alarms", "Alarms", html_alarms },
	{ "posture", "Posture", add_posture },
	{ "chain", "State of the log", add_logs },
	{ "standards", "Standards", html_standards },
	{ "tenants", "Tenants", html_tenants },
	{ "fabric", "The fabric", html_fabric },
	{ "changes", "Changes", html_changes },
	{ NULL, NULL, NULL },
};

void page_for_operator(struct buf *out, const struct report *report,
		       bool (*drain)(struct buf *out, void *context), void *context)
{
	struct page page = { .out = out,
			     .formats = html_formats,
			     .report = report->findings,
			     .source = report,
			     .drain = drain,
			     .context = context };

	roster_make(&page);
	html_begin(&page, "Tenant isolation report");
	add_heading(&page);
	add_summary(&page);
	html_parts(&page, parts);
	json_decref(page.roster);
	json_decref(page.positions);
}
