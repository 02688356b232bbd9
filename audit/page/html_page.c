/* SPDX-License-Identifier: BSD-2-Clause */
/* The report's page: its style, the verdict, the order of sections and the mapping to standards. */
#include <string.h>

#include "audit/page/html.h"

static const char head[] =
	"<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
	"<meta http-equiv=\"Content-Security-Policy\" "
	"content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
	"<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
	"<title>Tenant isolation report</title>\n";

static const char style[] =
	"<style>\n"
	"*{box-sizing:border-box;-webkit-print-color-adjust:exact;print-color-adjust:exact}\n"
	"body{font:14px/1.45 system-ui,sans-serif;color:#1b2330;background:#fff;"
	"max-width:960px;margin:0 auto;padding:24px;overflow-wrap:break-word}\n"
	"h1{font-size:24px;margin:0}h3{font-size:1em;margin:14px 0 4px}p{margin:6px 0}\n"
	"h2{font-size:18px;margin:26px 0 6px;border-bottom:1px solid #c9d0da}\n"
	"h2,h3,h2+p,h3+p{break-after:avoid}small,.note{color:#525d6e}a{color:#1a56a8}\n"
	"nav{font-size:12px}nav a{margin-right:10px;white-space:nowrap}\n"
	"#verdict{border:1px solid;border-left-width:8px;padding:10px 16px;margin:14px 0}\n"
	"#verdict h2{border:0;margin:0;font-size:20px}#verdict ul{margin:6px 0;padding-left:20px}\n"
	".apart{border-color:#1a7f45!important;background:#eef8f1}\n"
	".qualified{border-color:#a86a00!important;background:#fff7e6}\n"
	".unproven,.not_apart{border-color:#b3261e!important;background:#fdeeed}\n"
	"dl{display:flex;flex-wrap:wrap;gap:4px 28px;margin:8px 0 0}dd{margin:0;font-weight:600}\n"
	"dt{font-size:12px;color:#525d6e}\n"
	"table{border-collapse:collapse;width:100%;font-size:.9em;margin:6px 0}\n"
	"th,td{text-align:left;vertical-align:top;padding:3px 10px 3px 0;"
	"border-bottom:1px solid #e1e5eb}td{max-width:24em;min-width:6em;overflow-wrap:anywhere}\n"
	"th{border-color:#8b95a5}p,tr,figure{break-inside:avoid}time,.whole{white-space:nowrap}\n"
	"#timeline time{display:block;width:6.5em;white-space:normal}\n"
	"#timeline td:nth-child(2){min-width:0}#posture td{max-width:none}\n"
	"small code{word-break:break-all}.note code{white-space:nowrap}\n"
	".tag{padding:0 6px;border-radius:3px;white-space:nowrap;background:#e8ebf0}\n"
	".good{background:#dcf2e3;color:#12592f}.bad{background:#b3261e;color:#fff}\n"
	".bridge{background:#ffd98a}.own{background:#e8ebf0;color:#525d6e}\n"
	".matrix{width:auto}.matrix td{text-align:center;padding:3px 8px;border:1px solid #fff}\n"
	".matrix th{border:0;padding:3px 8px;max-width:14em;overflow-wrap:anywhere}.matrix thead "
	"th{text-align:center}\n"
	".matrix.tight td,.matrix.tight thead th{padding:2px;min-width:2em}\n"
	".swatch{display:inline-block;min-width:20px;height:16px;padding:0 3px;margin-right:5px;"
	"font:10px/16px sans-serif;text-align:center;color:#000;vertical-align:middle}\n"
	".legend>span{display:inline-block;margin-right:14px;font-size:.9em}\n"
	".fabric{display:flex;flex-wrap:wrap;gap:6px 12px;margin-top:8px}figure{margin:0}\n"
	"figcaption{font-size:11px;width:0;min-width:100%}.dense figcaption{font-size:8px}\n"
	"svg{display:block;max-width:100%;height:auto}svg text{font:9px sans-serif}\n"
	".roster{columns:150px;font-size:11px}.roster div{break-inside:avoid;padding:1px 0}\n"
	"@page{margin:15mm}\n"
	"@media print{body{font-size:10pt;padding:0}nav,#verdict a{display:none}"
	"a{color:inherit;text-decoration:none}}\n"
	"</style></head><body>\n";

static const struct control {
	const char *name;
	const char *topic;
	const char *evidence;
	const char *remainder;
} controls[] = {
	{ "PCI DSS 4.0, 10.2", "Audit logs record events and who caused them",
	  "Changes; Drift and quarantine", "Logs of hosts, applications and logins" },
	{ "PCI DSS 4.0, 10.3", "Audit logs are protected from change", "State of the log",
	  "Limiting who can read the log, and keeping copies elsewhere" },
	{ "PCI DSS 4.0, 11.4.5", "Segmentation is tested",
	  "Reach between tenants; Assertions: the scope and the expected results",
	  "The penetration test itself" },
	{ "PCI DSS 4.0, A1", "A provider keeps its customers apart",
	  "Verdict; Reach between tenants; a tenant's own signed export",
	  "Separation inside shared hosts, and on other networks" },
	{ "NIST 800-53, AC-4", "Information flow is enforced",
	  "Reach between tenants; Shared services; Assertions", "Approving the flows" },
	{ "NIST 800-53, SC-7", "Boundaries are protected",
	  "The fabric; Drift and quarantine; Posture", "Gateways, routers and physical access" },
	{ "NIST 800-53, AU-9", "Audit information is protected", "State of the log; Gaps",
	  "Custody of the signing key and of checkpoints" },
};

static void add_standards(struct page *page)
{
	buf_puts(page->out,
		 "<p>This report can support an assessment of these controls. It is not a "
		 "certification, and does not show that any of them is met.</p>\n"
		 "<table><thead><tr><th>Control</th><th>Concerns</th><th>Evidence here</th>"
		 "<th>Not covered</th></tr></thead><tbody>\n");
	for (size_t i = 0; i < ARRAY_SIZE(controls); i++)
		buf_printf(
			page->out,
			"<tr><td class=\"whole\">%s</td><td>%s</td><td>%s</td><td>%s</td></tr>\n",
			controls[i].name, controls[i].topic, controls[i].evidence,
			controls[i].remainder);
	buf_puts(page->out, "</tbody></table>\n");
}

static void add_reach(struct page *page)
{
	html_matrix(page);
	html_joins(page);
}

static const struct section {
	const char *id;
	const char *title;
	void (*add)(struct page *page);
} sections[] = {
	{ "reach", "Reach between tenants", add_reach },
	{ "shared", "Shared services and management", html_shared },
	{ "fabric", "The fabric", html_fabric },
	{ "timeline", "Changes", html_timeline },
	{ "drift", "Drift and quarantine", html_troubles },
	{ "gaps", "Gaps", html_gaps },
	{ "assertions", "Assertions", html_assertions },
	{ "posture", "Posture", html_posture },
	{ "chain", "State of the log", html_chain },
	{ "standards", "Standards", add_standards },
	{ "tenants", "Tenants", html_tenants },
};

static const char *section_of(const char *reason)
{
	if (!strcmp(reason, "gaps") || !strcmp(reason, "chain") || !strcmp(reason, "assertions"))
		return reason;
	if (!strcmp(reason, "drift") || !strcmp(reason, "unconfirmed"))
		return "drift";
	return strcmp(reason, "alarms") ? "reach" : "posture";
}

static void add_basis(struct page *page, const char *title, const char *key, bool proven)
{
	bool joined = json_member_integer(json_object_get(page->report, key), "count", 0);

	buf_printf(page->out, "<div><dt>%s</dt><dd>%s</dd></div>", title,
		   joined ? "not apart" :
		   proven ? "no breach found" :
			    "not known");
}

static void add_figures(struct page *page, bool proven)
{
	const json_t *period = json_object_get(page->report, "period"), *check;
	const json_t *checks = json_object_get(json_object_get(page->report, "posture"), "checks");
	struct buf *out = page->out;
	size_t i, failed = 0;

	buf_puts(out, "<dl>");
	add_basis(page, "As decided", "joined_as_decided", proven);
	add_basis(page, "As seen on the devices", "joined_as_seen", proven);
	buf_puts(out, "<div><dt>Observed</dt><dd>");
	html_duration(out, json_member_integer(period, "observed_us", 0));
	buf_puts(out, " of ");
	html_duration(out, json_member_integer(period, "duration_us", 0));
	buf_printf(out, "</dd></div><div><dt>Tenants</dt><dd>%zu</dd></div>",
		   json_array_size(page->tenants));
	json_array_foreach(checks, i, check)
		failed += strcmp(json_member_text(check, "result", ""), "fail") == 0;
	buf_puts(out, "<div><dt>Posture</dt><dd>");
	if (json_array_size(checks))
		buf_printf(out, "%zu of %zu checks failed", failed, json_array_size(checks));
	else
		buf_puts(out, "not recorded");
	buf_puts(out, "</dd></div></dl>\n");
}

static void add_verdict(struct page *page)
{
	const json_t *verdict = json_object_get(page->report, "verdict"), *reason;
	const json_t *period = json_object_get(page->report, "period");
	const char *result = json_member_text(verdict, "result", "");
	struct buf *out = page->out;
	size_t i;

	buf_puts(out,
		 "<h1>Tenant isolation report</h1>\n<p class=\"note\">InfiniBand fabric, from ");
	cell_time(page, period, "from");
	buf_puts(out, " to ");
	cell_time(page, period, "to");
	buf_printf(out, ". All times are UTC.</p>\n<section id=\"verdict\" class=\"%s\"><h2>",
		   result);
	html_text(out, json_member_text(verdict, "summary", ""));
	buf_puts(out, "</h2>\n<ul>");
	json_array_foreach(json_object_get(verdict, "reasons"), i, reason) {
		buf_puts(out, "<li>");
		html_text(out, json_member_text(reason, "message", ""));
		buf_printf(out, " <a href=\"#%s\">Details</a></li>\n",
			   section_of(json_member_text(reason, "kind", "")));
	}
	buf_puts(out, "</ul>");
	add_figures(page, strcmp(result, "unproven") != 0);
	buf_puts(out, "</section>\n<p class=\"note\">Apart means that no port of a tenant shared a "
		      "partition key with another tenant's port, or with a port assigned to "
		      "nothing, where either held it in full. The devices are read at intervals: a "
		      "change made and undone between two readings would not show.</p>\n");
}

void page_for_tenant(struct buf *out, const json_t *report)
{
	buf_add_json(out, report, JSON_INDENT(2));
}

void page_for_operator(struct buf *out, const struct report *report)
{
	struct page page = { out, report->findings, json_object_get(report->findings, "tenants"),
			     json_object(), report };
	const json_t *tenant;
	size_t i;

	json_array_foreach(page.tenants, i, tenant)
		page.positions = json_with(page.positions, json_member_text(tenant, "name", ""),
					   json_integer((json_int_t)i));
	out->failed |= !page.positions;
	buf_puts(out, head);
	buf_puts(out, style);
	add_verdict(&page);
	buf_puts(out, "<nav>");
	for (i = 0; i < ARRAY_SIZE(sections); i++)
		buf_printf(out, "<a href=\"#%s\">%s</a> ", sections[i].id, sections[i].title);
	buf_puts(out, "</nav>\n");
	for (i = 0; i < ARRAY_SIZE(sections); i++) {
		buf_printf(out, "<section id=\"%s\"><h2>%s</h2>\n", sections[i].id,
			   sections[i].title);
		sections[i].add(&page);
		buf_puts(out, "</section>\n");
	}
	buf_puts(out, "</body></html>\n");
	json_decref(page.positions);
}
