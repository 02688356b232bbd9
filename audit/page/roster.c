/* SPDX-License-Identifier: BSD-2-Clause */
/* The tenants that the page draws, each with a number and a colour. */
#include "audit/page/html.h"

#define MAX_TENANT_ROWS 60
#define GOLDEN_ANGLE 137

int64_t roster_position(const struct page *page, const char *label)
{
	return label ? json_member_integer(page->positions, label, -1) : -1;
}

static void enrol(struct page *page, json_t *tenant)
{
	put(page->positions, json_member_text(tenant, "label", ""),
	    json_integer((json_int_t)json_array_size(page->roster)));
	append(page->roster, tenant);
}

/* As the keys of an object. */
static json_t *find_joined(const json_t *report)
{
	static const char *const lists[] = { "joined_as_decided.listed", "joined_as_seen.listed",
					     "bridges.listed", "split_hosts.listed" };
	static const char *const members[] = { "full", "limited", "tenants" };
	json_t *joined = need(json_object()), *join, *name;
	size_t i, k;

	for (size_t list = 0; list < ARRAY_SIZE(lists); list++)
		json_array_foreach(html_find(report, lists[list]), i, join)
			for (size_t member = 0; member < ARRAY_SIZE(members); member++)
				json_array_foreach(json_object_get(join, members[member]), k, name)
					put(joined, json_string_value(name), json_true());
	return joined;
}

/* A lease is drawn only if it was joined to someone, and so are the ports in no tenant. */
void roster_make(struct page *page)
{
	json_t *joined = find_joined(page->report), *tenant;
	const char *label;
	size_t i;

	page->roster = need(json_array());
	page->positions = need(json_object());
	json_array_foreach(json_object_get(page->report, "tenants"), i, tenant)
		if (!json_member_true(tenant, "lease") ||
		    json_object_get(joined, json_member_text(tenant, "label", "")))
			enrol(page, json_incref(tenant));
	json_object_foreach(joined, label, tenant)
		if (roster_position(page, label) < 0)
			enrol(page, need(json_pack("{ss}", "label", label)));
	json_decref(joined);
}

/* Pastel, so that numbers show on it, and never red, which is for quarantine. */
void html_colour(struct buf *out, int64_t position)
{
	static const char *const first[] = { "#8ec5f0", "#f5b366", "#8fd68f", "#e9a0dd",
					     "#f2e36b", "#5fd0c8", "#b3a1f0", "#c9a68a" };

	if (position >= 0 && position < (int64_t)ARRAY_SIZE(first))
		buf_puts(out, first[position]);
	else
		buf_printf(out, "hsl(%d,65%%,%d%%)", (int)(position * GOLDEN_ANGLE % 300 + 25),
			   (int)(78 - position % 3 * 7));
}

void html_swatch(struct page *page, const json_t *label)
{
	int64_t position = roster_position(page, json_string_value(label));

	buf_puts(page->out, "<span class=\"swatch\" style=\"background:");
	html_colour(page->out, position);
	buf_printf(page->out, "\">%d</span>", (int)position + 1);
	html_fill(page, label, "{}");
}

void html_tenants(struct page *page)
{
	static const struct column columns[] = {
		{ "Tenant", "{label:swatch}{lease? <small>lease</small>}" },
		{ "Existed", "{name?{from?from {from:time} }{until?until {until:time}}"
			     "{from!{until!the whole period}}}" },
		{ "Key", "{pkey}" },
		{ "Ports at the end", "{ports}" },
		{ "Uses", "{uses}" },
		{ NULL, NULL },
	};

	html_say(page, "<p>A tenant is one continuous life of a name. If the name was given out "
		       "again, the earlier tenant is shown with the time at which it ended."
		       "{leases.count? Leases are <a href=\"#leases\">summed up</a>, and are here "
		       "only if they were joined to someone.}</p>\n");
	if (json_array_size(page->roster) <= MAX_TENANT_ROWS) {
		html_table(page, page->roster, columns);
		return;
	}
	buf_puts(page->out, "<p>Each with its key, and its number of ports at the end.</p>\n"
			    "<div class=\"roster\">\n");
	for (size_t i = 0; i < json_array_size(page->roster); i++)
		html_fill(page, json_array_get(page->roster, i),
			  "<div>{label:swatch} <small>{lease?lease, }{until?ended}"
			  "{pkey?{pkey}, {ports}}</small></div>\n");
	buf_puts(page->out, "</div>\n");
}
