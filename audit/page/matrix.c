/* SPDX-License-Identifier: BSD-2-Clause */
/* Which tenants reached each other, as a table or, for many, as a picture. */
#include <stdlib.h>
#include <string.h>

#include "audit/page/html.h"

#define MAX_WORDED_MATRIX 8
#define MAX_TABLE_MATRIX 24
#define MATRIX_SIDE 250 /* cells; past that, one stands for several tenants */
#define MATRIX_LABELS 10

enum mark {
	MARK_APART,
	MARK_UNKNOWN,
	MARK_OWN,
	MARK_BRIDGE,
	MARK_SPLIT,
	MARK_BREACH,
};

static const struct {
	const char *class;
	const char *word;
	const char *sign;
	const char *colour;
} marks[] = {
	{ "good", "apart", "&middot;", "#dcf2e3" }, { "plain", "not known", "?", "#e8ebf0" },
	{ "plain", "itself", "=", "#8b95a5" },      { "warn", "bridged", "B", "#d98e00" },
	{ "split", "split host", "H", "#8a5cd6" },  { "bad", "reached", "X", "#b3261e" },
};

struct matrix {
	size_t tenants;
	size_t step; /* tenants in a cell */
	size_t side;
	enum mark blank; /* of a pair that no list names */
	unsigned char *cells;
};

/* Sets, for each cell that holds one of the named tenants, `bit`. */
static void flag(const struct page *page, const struct matrix *matrix, const json_t *names,
		 unsigned char *flags, unsigned char bit)
{
	for (size_t i = 0; i < json_array_size(names); i++) {
		int64_t position =
			roster_position(page, json_string_value(json_array_get(names, i)));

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
	flag(page, matrix, json_object_get(join, "tenants"), flags, FULL);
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

static void mark_joins(const struct page *page, struct matrix *matrix)
{
	static const struct {
		const char *list;
		enum mark mark;
	} kinds[] = { { "bridges", MARK_BRIDGE },
		      { "split_hosts", MARK_SPLIT },
		      { "joined_as_decided", MARK_BREACH },
		      { "joined_as_seen", MARK_BREACH } };
	const json_t *join;
	size_t k;

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (!list_is_whole(json_object_get(page->report, kinds[i].list)))
			matrix->blank = MARK_UNKNOWN;
	memset(matrix->cells, (int)matrix->blank, matrix->side * matrix->side);
	for (size_t i = 0; i < matrix->side; i++)
		matrix->cells[i * matrix->side + i] = MARK_OWN;
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		json_array_foreach(
			html_find(json_object_get(page->report, kinds[i].list), "listed"), k, join)
			mark_join(page, matrix, join, kinds[i].mark);
}

static const char *tenant_at(const struct page *page, size_t position)
{
	return json_member_text(json_array_get(page->roster, position), "label", "");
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
		html_fill(page, json_array_get(page->roster, a), "{label:swatch}</th>");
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
		   margin, scale, matrix->side, matrix->side, marks[matrix->blank].colour);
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

static void add_matrix(struct page *page)
{
	struct matrix matrix = { .tenants = json_array_size(page->roster) };

	matrix.step = (matrix.tenants + MATRIX_SIDE - 1) / MATRIX_SIDE;
	matrix.side = (matrix.tenants + matrix.step - 1) / matrix.step;
	matrix.cells = need(calloc(matrix.side, matrix.side));
	mark_joins(page, &matrix);
	html_say(page,
		 "<p>The worst that was decided or seen for each pair"
		 "{unwatched.count?, <b>while the fabric was watched</b>}."
		 "{leases.count? Leases are here only if they were joined to someone.}</p>\n");
	if (matrix.blank == MARK_UNKNOWN)
		html_say(page, "<p><b>The period holds too much to draw, so this matrix is "
			       "incomplete: report on a shorter one.</b></p>\n");
	if (matrix.tenants <= MAX_TABLE_MATRIX)
		add_matrix_table(page, &matrix);
	else
		add_matrix_picture(page, &matrix);
	if (matrix.tenants > MAX_WORDED_MATRIX)
		add_matrix_legend(page->out, matrix.tenants <= MAX_TABLE_MATRIX);
	free(matrix.cells);
}

void html_matrix(struct page *page)
{
	static const struct column columns[] = {
		{ "When", "{:span}" },
		{ "Partition", "{partition} <small>{pkey}</small>" },
		{ "Full members", "{full}" },
		{ "Limited", "{limited}" },
		{ "Set up by", "{change?{change:change}}{change!before the period}" },
		{ NULL, NULL },
	};

	if (member_is(page->report, "verdict.result", "unproven"))
		html_say(page, "<p>The log gives no safe answer, so no matrix is drawn.</p>\n");
	else if (json_array_size(page->roster))
		add_matrix(page);
	else
		html_say(page, "<p>There is no permanent tenant to draw.</p>\n");
	html_list(page, json_object_get(page->report, "bridges"),
		  "<h3>Joined on purpose, by a bridge or a share</h3>\n", columns);
}
