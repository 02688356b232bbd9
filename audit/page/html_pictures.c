/* SPDX-License-Identifier: BSD-2-Clause */
/* The report's two pictures: the reach matrix, and the switches with their ports. */
#include <stdlib.h>
#include <string.h>

#include "audit/page/html.h"
#include "lib/text.h"

#define MAX_WORDED_MATRIX 8
#define MAX_TABLE_MATRIX 24
#define MATRIX_SIDE 250 /* cells; past that, one stands for several tenants */
#define MATRIX_LABELS 10
#define MAX_LARGE_SWITCHES 48
#define GOLDEN_ANGLE 137

enum mark {
	MARK_APART,
	MARK_OWN,
	MARK_BRIDGE,
	MARK_BREACH,
};

static const struct {
	const char *class;
	const char *word;
	const char *sign;
	const char *colour;
} marks[] = {
	{ "good", "apart", "&middot;", "#dcf2e3" },
	{ "own", "itself", "=", "#8b95a5" },
	{ "bridge", "bridged", "B", "#d98e00" },
	{ "bad", "reached", "X", "#b3261e" },
};

struct matrix {
	size_t tenants;
	size_t step; /* tenants in a cell */
	size_t side;
	unsigned char *cells;
};

static int64_t position_of(const struct page *page, const char *tenant)
{
	return tenant ? json_member_integer(page->positions, tenant, -1) : -1;
}

/* Pastel, so that numbers show on it, and never red, which is for quarantine. */
static void add_colour(struct buf *out, int64_t position)
{
	static const char *const first[] = { "#8ec5f0", "#f5b366", "#8fd68f", "#e9a0dd",
					     "#f2e36b", "#5fd0c8", "#b3a1f0", "#c9a68a" };

	if (position >= 0 && position < (int64_t)ARRAY_SIZE(first))
		buf_puts(out, first[position]);
	else
		buf_printf(out, "hsl(%d,65%%,%d%%)", (int)(position * GOLDEN_ANGLE % 300 + 25),
			   (int)(78 - position % 3 * 7));
}

void html_swatch(struct page *page, const char *tenant)
{
	int64_t position = position_of(page, tenant);

	buf_puts(page->out, "<span class=\"swatch\" style=\"background:");
	add_colour(page->out, position);
	buf_printf(page->out, "\">%d</span>", (int)position + 1);
	html_text(page->out, tenant);
}

/* Sets, for each cell that holds one of the named tenants, `bit`. */
static void flag(const struct page *page, const struct matrix *matrix, const json_t *names,
		 unsigned char *flags, unsigned char bit)
{
	for (size_t i = 0; i < json_array_size(names); i++) {
		int64_t position = position_of(page, json_string_value(json_array_get(names, i)));

		if (position >= 0)
			flags[(size_t)position / matrix->step] |= bit;
	}
}

static void mark_join(const struct page *page, struct matrix *matrix, const json_t *join,
		      enum mark worst)
{
	enum {
		FULL = 1,
		LIMITED = 2,
		BRIDGED = 4
	};
	unsigned char flags[MATRIX_SIDE] = { 0 };

	flag(page, matrix, json_object_get(join, "full"), flags, FULL);
	flag(page, matrix, json_object_get(join, "limited"), flags, LIMITED);
	if (matrix->step == 1)
		flag(page, matrix, json_object_get(join, "bridged"), flags, BRIDGED);
	for (size_t a = 0; a < matrix->side; a++) {
		for (size_t b = 0; flags[a] && b < matrix->side; b++) {
			enum mark mark = flags[a] & flags[b] & BRIDGED ? MARK_BRIDGE : worst;
			unsigned char *cell = &matrix->cells[a * matrix->side + b];
			bool same_tenant = a == b && matrix->step == 1;

			if (flags[b] && (flags[a] | flags[b]) & FULL && !same_tenant &&
			    mark > *cell)
				*cell = (unsigned char)mark;
		}
	}
}

/* Returns whether every span of this kind was listed. */
static bool mark_joins(const struct page *page, struct matrix *matrix, const char *kind,
		       enum mark worst)
{
	const json_t *spans = json_object_get(page->report, kind), *join;
	size_t i;

	json_array_foreach(json_object_get(spans, "listed"), i, join)
		mark_join(page, matrix, join, worst);
	return (int64_t)i == json_member_integer(spans, "count", 0);
}

static const char *tenant_at(const struct page *page, size_t position)
{
	return json_member_text(json_array_get(page->tenants, position), "name", "");
}

static void add_matrix_table(struct page *page, const struct matrix *matrix)
{
	bool worded = matrix->side <= MAX_WORDED_MATRIX;
	struct buf *out = page->out;

	buf_printf(out, "<table class=\"matrix%s\"><thead><tr><td></td>", worded ? "" : " tight");
	for (size_t b = 0; b < matrix->side; b++) {
		buf_puts(out, "<th scope=\"col\">");
		if (worded && strlen(tenant_at(page, b)) <= MAX_WORDED_MATRIX)
			html_text(out, tenant_at(page, b));
		else
			buf_printf(out, "%zu", b + 1);
		buf_puts(out, "</th>");
	}
	buf_puts(out, "</tr></thead><tbody>\n");
	for (size_t a = 0; a < matrix->side; a++) {
		buf_puts(out, "<tr><th scope=\"row\">");
		html_swatch(page, tenant_at(page, a));
		buf_puts(out, "</th>");
		for (size_t b = 0; b < matrix->side; b++) {
			enum mark mark = matrix->cells[a * matrix->side + b];

			buf_printf(out, "<td class=\"%s\">%s</td>", marks[mark].class,
				   worded ? marks[mark].word : marks[mark].sign);
		}
		buf_puts(out, "</tr>\n");
	}
	buf_puts(out, "</tbody></table>\n");
}

static void add_matrix_row(struct buf *out, const struct matrix *matrix, size_t row, enum mark mark)
{
	const unsigned char *cells = &matrix->cells[row * matrix->side];

	for (size_t first = 0, end; first < matrix->side; first = end) {
		for (end = first + 1; end < matrix->side && cells[end] == cells[first];)
			end++;
		if (cells[first] == mark)
			buf_printf(out, "M%zu %zuh%zuv1H%zuz", first, row, end - first, first);
	}
}

static void add_matrix_picture(struct page *page, const struct matrix *matrix)
{
	const double size = 440, margin = 32, scale = size / (double)matrix->side;
	size_t every = (matrix->tenants + MATRIX_LABELS - 1) / MATRIX_LABELS;
	struct buf *out = page->out;

	buf_printf(out,
		   "<figure><svg role=\"img\" aria-label=\"Reach matrix\" width=\"490\" "
		   "viewBox=\"0 0 490 464\"><g transform=\"translate(%g 18) scale(%g)\">"
		   "<rect width=\"%zu\" height=\"%zu\" fill=\"%s\"/>\n",
		   margin, scale, matrix->side, matrix->side, marks[MARK_APART].colour);
	for (enum mark mark = MARK_OWN; mark <= MARK_BREACH; mark++) {
		/* The outline keeps one pair among thousands visible. */
		buf_printf(out, "<path fill=\"%s\" stroke=\"%s\" stroke-width=\"%g\" d=\"",
			   marks[mark].colour, marks[mark].colour,
			   mark == MARK_OWN ? 0 : 3 / scale);
		for (size_t row = 0; row < matrix->side; row++)
			add_matrix_row(out, matrix, row, mark);
		buf_puts(out, "\"/>\n");
	}
	buf_puts(out, "</g>");
	for (size_t i = 0; i < matrix->tenants; i += every) {
		double at = (double)i * size / (double)(matrix->side * matrix->step);

		buf_printf(out, "<text x=\"%g\" y=\"13\">%zu</text>", margin + at, i + 1);
		buf_printf(out, "<text x=\"28\" y=\"%g\" text-anchor=\"end\">%zu</text>", 26 + at,
			   i + 1);
	}
	buf_puts(out, "</svg></figure>\n<p class=\"note\">Tenants go by their numbers in the "
		      "<a href=\"#tenants\">list of tenants</a>.");
	if (matrix->step > 1)
		buf_printf(out, " Each row and column shows the worst of %zu of them.",
			   matrix->step);
	buf_puts(out, "</p>\n");
}

static void add_matrix_legend(struct buf *out, bool with_signs)
{
	buf_puts(out, "<p class=\"legend\">");
	for (size_t i = 0; i < ARRAY_SIZE(marks); i++)
		if (with_signs)
			buf_printf(out, "<span><span class=\"tag %s\">%s</span> %s</span>",
				   marks[i].class, marks[i].sign, marks[i].word);
		else
			buf_printf(out,
				   "<span><span class=\"swatch\" style=\"background:%s\"></span>"
				   "%s</span>",
				   marks[i].colour, marks[i].word);
	buf_puts(out, "</p>\n");
}

void html_matrix(struct page *page)
{
	const json_t *verdict = json_object_get(page->report, "verdict");
	struct matrix matrix = { .tenants = json_array_size(page->tenants) };
	bool whole = json_member_true(page->report, "all_tenants_listed");

	if (!matrix.tenants || !strcmp(json_member_text(verdict, "result", ""), "unproven")) {
		buf_puts(page->out, matrix.tenants ? "<p>The log gives no safe answer.</p>\n" :
						     "<p>No tenant is known in the period.</p>\n");
		return;
	}
	matrix.step = (matrix.tenants + MATRIX_SIDE - 1) / MATRIX_SIDE;
	matrix.side = (matrix.tenants + matrix.step - 1) / matrix.step;
	matrix.cells = calloc(matrix.side, matrix.side);
	if (!matrix.cells) {
		page->out->failed = true;
		return;
	}
	for (size_t i = 0; i < matrix.side; i++)
		matrix.cells[i * matrix.side + i] = MARK_OWN;
	whole &= mark_joins(page, &matrix, "bridges", MARK_BRIDGE);
	whole &= mark_joins(page, &matrix, "joined_as_decided", MARK_BREACH);
	whole &= mark_joins(page, &matrix, "joined_as_seen", MARK_BREACH);
	buf_puts(page->out, "<p>The worst that was decided or seen for each pair, at any observed "
			    "time in the period.</p>\n");
	if (!whole)
		buf_puts(page->out, "<p><b>The period holds too much to draw, so this matrix is "
				    "incomplete: report on a shorter one.</b></p>\n");
	if (matrix.tenants <= MAX_TABLE_MATRIX)
		add_matrix_table(page, &matrix);
	else
		add_matrix_picture(page, &matrix);
	if (matrix.tenants > MAX_WORDED_MATRIX)
		add_matrix_legend(page->out, matrix.tenants <= MAX_TABLE_MATRIX);
	free(matrix.cells);
}

static const struct role {
	const char *name;
	const char *label;
	const char *sign;
	const char *colour;
	const char *ink;
} roles[] = {
	{ "shared", "service or management", "S", "#3d4757", "#fff" },
	{ "unassigned", "unassigned", "&ndash;", "#c9d0da", "#000" },
	{ "quarantined", "quarantined", "!", "#b3261e", "#fff" },
};

static void add_port(struct page *page, const json_t *port, int cell, int columns, bool large)
{
	int index = (int)json_member_integer(port, "number", 1) - 1;
	int x = 2 + index % columns * cell, y = 2 + index / columns * cell;
	const char *tenant = json_member_text(port, "tenant", NULL);
	const struct role *role = NULL;
	struct buf *out = page->out;

	for (size_t i = 0; i < ARRAY_SIZE(roles); i++)
		if (!strcmp(roles[i].name, json_member_text(port, "role", "")))
			role = &roles[i];
	buf_printf(out, "<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" fill=\"", x, y,
		   cell - 1, cell - 1);
	if (role)
		buf_puts(out, role->colour);
	else
		add_colour(out, position_of(page, tenant));
	buf_printf(out, "\"><title>%d: ", index + 1);
	html_value(out, json_object_get(port, "port"));
	buf_puts(out, ", ");
	html_value(out, json_object_get(port, role ? "role" : "tenant"));
	buf_puts(out, "</title></rect>");
	if (!large)
		return;
	buf_printf(out, "<text x=\"%d\" y=\"%d\" text-anchor=\"middle\" fill=\"%s\">", x + cell / 2,
		   y + cell / 2 + 3, role ? role->ink : "#000");
	if (role)
		buf_printf(out, "%s</text>", role->sign);
	else
		buf_printf(out, "%d</text>", (int)position_of(page, tenant) + 1);
}

static void add_switch(struct page *page, const json_t *entry, int columns, bool large)
{
	const json_t *ports = json_object_get(entry, "ports"), *port;
	int64_t last =
		json_member_integer(json_array_get(ports, json_array_size(ports) - 1), "number", 1);
	int cell = large ? 20 : 6;
	int width = columns * cell + 3, height = (int)(last + columns - 1) / columns * cell + 3;
	size_t i;

	buf_puts(page->out, "<figure><figcaption>");
	html_value(page->out, json_object_get(entry, "name"));
	buf_printf(page->out,
		   "</figcaption><svg width=\"%d\" viewBox=\"0 0 %d %d\"><rect width=\"%d\" "
		   "height=\"%d\" fill=\"#f6f7f9\" stroke=\"#8b95a5\"/>",
		   width, width, height, width, height);
	json_array_foreach(ports, i, port)
		add_port(page, port, cell, columns, large);
	buf_puts(page->out, "</svg></figure>\n");
}

static void add_fabric_legend(struct page *page)
{
	size_t count = json_array_size(page->tenants);

	buf_puts(page->out, "<p class=\"legend\">");
	for (size_t i = 0; count <= MAX_TABLE_MATRIX && i < count; i++) {
		buf_puts(page->out, "<span>");
		html_swatch(page, tenant_at(page, i));
		buf_puts(page->out, "</span>");
	}
	for (size_t i = 0; i < ARRAY_SIZE(roles); i++)
		buf_printf(page->out,
			   "<span><span class=\"swatch\" style=\"background:%s;color:%s\">%s</span>"
			   "%s</span>",
			   roles[i].colour, roles[i].ink, roles[i].sign, roles[i].label);
	if (count > MAX_TABLE_MATRIX)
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
