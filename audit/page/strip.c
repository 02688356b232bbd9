/* SPDX-License-Identifier: BSD-2-Clause */
/* The period as one bar, with its gaps, lapses and breaches in their places. */
#include "audit/page/html.h"

#define WIDTH 950.0
#define HEIGHT 18
#define THINNEST 3.0
#define DATES 5

enum shade {
	WATCHED,
	BRIDGED,
	UNWATCHED,
	LAPSED,
	SPLIT,
	BREACH,
	SHADES
};

/* Each is drawn over those before it. Their heights differ, so that none hides another. */
static const struct {
	const char *label;
	const char *colour;
	int height;
} shades[SHADES] = {
	{ "watched", "#c5dcf2", HEIGHT },
	{ "short gap, same tables on both sides", "#4f83b8", HEIGHT / 2 },
	{ "unwatched", "#525d6e", HEIGHT },
	{ "an assertion had lapsed", "#e09a00", HEIGHT - 3 },
	{ "a host in two tenants", "#8a5cd6", HEIGHT - 6 },
	{ "breach", "#b3261e", HEIGHT - 9 },
};

struct strip {
	struct buf shapes;
	int64_t from;
	int64_t duration;
	bool used[SHADES];
	bool partial;
};

static void draw(struct strip *strip, enum shade shade, int64_t from, int64_t duration)
{
	double x = (double)(from - strip->from) / (double)strip->duration * WIDTH;
	double width = (double)duration / (double)strip->duration * WIDTH;

	width = width < THINNEST ? THINNEST : width;
	buf_printf(&strip->shapes,
		   "<rect x=\"%.1f\" y=\"%d\" width=\"%.1f\" height=\"%d\" fill=\"%s\"/>",
		   x + width > WIDTH ? WIDTH - width : x, HEIGHT - shades[shade].height, width,
		   shades[shade].height, shades[shade].colour);
	strip->used[shade] = true;
}

static void draw_list(struct strip *strip, enum shade shade, const json_t *list)
{
	const json_t *span;
	int64_t from;
	size_t i;

	strip->partial |= !list_is_whole(list);
	json_array_foreach(json_object_get(list, "listed"), i, span)
		if (time_parse(json_member_text(span, "from", ""), &from))
			draw(strip, shade, from, json_member_integer(span, "duration_us", 0));
}

static void add_dates(struct buf *out, const struct strip *strip)
{
	char text[TIME_TEXT_SIZE];

	for (int i = 0; i < DATES; i++) {
		const char *anchor = i == DATES - 1 ? "end" : "middle";

		time_format(text, strip->from + strip->duration / (DATES - 1) * i);
		buf_printf(out, "<text x=\"%g\" y=\"%d\" text-anchor=\"%s\">%.*s",
			   WIDTH * i / (DATES - 1), HEIGHT + 13, i ? anchor : "start", DATE_LENGTH,
			   text);
		if (strip->duration < DATES * DAY)
			buf_printf(out, " %.8s", text + DATE_LENGTH + 1);
		buf_puts(out, "</text>");
	}
}

static void add_strip(struct buf *out, const struct strip *strip)
{
	buf_printf(out,
		   "<figure id=\"strip\"><svg role=\"img\" aria-label=\"The period\" "
		   "viewBox=\"0 0 %g %d\">%s",
		   WIDTH, HEIGHT + 17, buf_text(&strip->shapes));
	add_dates(out, strip);
	buf_puts(out, "</svg><p class=\"legend note\">");
	for (size_t i = 0; i < SHADES; i++)
		if (strip->used[i])
			buf_printf(out,
				   "<span><span class=\"swatch\" style=\"background:%s\"></span>"
				   "%s</span>",
				   shades[i].colour, shades[i].label);
	buf_puts(out, "</p></figure>\n");
}

void html_strip(struct page *page)
{
	const json_t *period = json_object_get(page->report, "period"), *assertion;
	const json_t *gaps = json_object_get(page->report, "gaps");
	struct strip strip = { .duration = json_member_integer(period, "duration_us", 0) };
	size_t i;

	/* The bar would call the time between a timer's readings watched. */
	if (strip.duration <= 0 || !list_is_whole(gaps) ||
	    !time_parse(json_member_text(period, "from", ""), &strip.from))
		return;
	draw(&strip, WATCHED, strip.from, strip.duration);
	if (!json_equal(json_object_get(gaps, "count"), html_find(page->report, "unwatched.count")))
		draw_list(&strip, BRIDGED, gaps);
	draw_list(&strip, UNWATCHED, json_object_get(page->report, "unwatched"));
	json_array_foreach(json_object_get(page->report, "assertions"), i, assertion)
		draw_list(&strip, LAPSED, json_object_get(assertion, "lapses"));
	draw_list(&strip, SPLIT, json_object_get(page->report, "split_hosts"));
	draw_list(&strip, BREACH, json_object_get(page->report, "incidents"));
	json_array_foreach(json_object_get(page->report, "assertions"), i, assertion)
		if (member_is(assertion, "kind", "never"))
			draw_list(&strip, BREACH, json_object_get(assertion, "broken"));
	if (!strip.partial)
		add_strip(page->out, &strip);
	page->out->failed |= strip.shapes.failed;
	buf_free(&strip.shapes);
}
