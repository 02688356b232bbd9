/* SPDX-License-Identifier: BSD-2-Clause */
/* The switches with their ports, each in the colour of its tenant. */
#include "audit/page/html.h"

#define MAX_LARGE_SWITCHES 48
#define MAX_LEGEND 24

static const struct role {
	const char *name;
	const char *label;
	const char *sign;
	const char *colour;
	const char *ink;
} roles[] = {
	{ "tenant", "lease", "L", "#cfe0b4", "#000" },
	{ "shared", "service or management", "S", "#3d4757", "#fff" },
	{ "unassigned", "unassigned", "&ndash;", "#c9d0da", "#000" },
	{ "quarantined", "quarantined", "!", "#b3261e", "#fff" },
};

static void add_port(struct page *page, const json_t *port, int cell, int columns, bool large)
{
	int index = (int)json_member_integer(port, "number", 1) - 1;
	int x = 2 + index % columns * cell, y = 2 + index / columns * cell;
	int64_t position = roster_position(page, json_member_text(port, "tenant", NULL));
	const struct role *role = NULL;
	struct buf *out = page->out;

	for (size_t i = 0; position < 0 && i < ARRAY_SIZE(roles); i++)
		if (member_is(port, "role", roles[i].name))
			role = &roles[i];
	buf_printf(out, "<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" fill=\"", x, y,
		   cell - 1, cell - 1);
	if (role)
		buf_puts(out, role->colour);
	else
		html_colour(out, position);
	html_fill(page, port,
		  "\"><title>{number}: {port}, {tenant?{tenant}}{tenant!{role}}</title></rect>");
	if (!large)
		return;
	buf_printf(out, "<text x=\"%d\" y=\"%d\" text-anchor=\"middle\" fill=\"%s\">", x + cell / 2,
		   y + cell / 2 + 3, role ? role->ink : "#000");
	if (role)
		buf_printf(out, "%s</text>", role->sign);
	else
		buf_printf(out, "%d</text>", (int)position + 1);
}

static void add_switch(struct page *page, const json_t *entry, int columns, bool large)
{
	const json_t *ports = json_object_get(entry, "ports"), *port;
	int64_t last =
		json_member_integer(json_array_get(ports, json_array_size(ports) - 1), "number", 1);
	int cell = large ? 20 : 6;
	int width = columns * cell + 3, height = (int)(last + columns - 1) / columns * cell + 3;
	size_t i;

	html_fill(page, entry, "<figure><figcaption>{name}");
	buf_printf(page->out,
		   "</figcaption><svg width=\"%d\" viewBox=\"0 0 %d %d\"><rect width=\"%d\" "
		   "height=\"%d\" fill=\"#f6f7f9\" stroke=\"#8b95a5\"/>",
		   width, width, height, width, height);
	json_array_foreach(ports, i, port)
		add_port(page, port, cell, columns, large);
	buf_puts(page->out, "</svg></figure>\n");
	html_drain(page);
}

static void add_fabric_legend(struct page *page)
{
	size_t count = json_array_size(page->roster);

	buf_puts(page->out, "<p class=\"legend\">");
	for (size_t i = 0; count <= MAX_LEGEND && i < count; i++)
		html_fill(page, json_array_get(page->roster, i),
			  "{ports?<span>{label:swatch}</span>}");
	for (size_t i = 0; i < ARRAY_SIZE(roles); i++)
		buf_printf(page->out,
			   "<span><span class=\"swatch\" style=\"background:%s;color:%s\">%s</span>"
			   "%s</span>",
			   roles[i].colour, roles[i].ink, roles[i].sign, roles[i].label);
	if (count > MAX_LEGEND)
		buf_puts(page->out, "<span>Other colours: see the <a href=\"#tenants\">list of "
				    "tenants</a>. With so many, some look alike.</span>");
	buf_puts(page->out, "</p>\n");
}

void html_fabric(struct page *page)
{
	const json_t *switches = json_object_get(page->report, "switches"), *entry;
	bool large = json_array_size(switches) <= MAX_LARGE_SWITCHES;
	size_t i;

	if (!json_array_size(switches)) {
		buf_puts(page->out, "<p>No port is known to be cabled to a switch.</p>\n");
		return;
	}
	buf_puts(page->out, "<p>Each switch that has hosts, with its ports in order, at the end of "
			    "the period. The log does not hold the links between switches.</p>\n");
	add_fabric_legend(page);
	buf_printf(page->out, "<div class=\"fabric%s\">\n", large ? "" : " dense");
	json_array_foreach(switches, i, entry)
		add_switch(page, entry, large ? 10 : 16, large);
	buf_puts(page->out, "</div>\n");
}
