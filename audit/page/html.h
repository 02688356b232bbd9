/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What the parts of the pages share. Not for other code.
 *
 * Pages are written from templates, which are HTML and always literals of ours. What comes from the
 * log gets in through these forms alone, and is escaped there:
 *
 *     {path}          a string, a number or a list of names; a dash if there is none
 *     {path:format}   the value in one of the formats of formats.c
 *     {path?text}     `text`, itself a template, unless the value is missing, false, 0 or empty
 *     {path!text}     the opposite
 *
 * A path is members with dots between, as in "change.actor". An empty one is the object itself.
 */
#ifndef IBTENANT_AUDIT_PAGE_HTML_H
#define IBTENANT_AUDIT_PAGE_HTML_H

#include "audit/page/page.h"
#include "audit/report/lists.h"

#define DATE_LENGTH 10

struct page {
	struct buf *out;
	const json_t *report;
	const struct format *formats; /* that templates may name */
	/* The rest is for the operator's page alone. */
	const struct report *source;
	json_t *roster;    /* the tenants that are drawn */
	json_t *positions; /* label -> position in `roster` */
	bool (*drain)(struct buf *out, void *context);
	void *context;
	bool abandoned;
};

struct format {
	const char *name; /* NULL ends the list */
	void (*add)(struct page *page, const json_t *value);
};

struct column {
	const char *title; /* NULL ends the list */
	const char *cell;  /* a template, filled from the row */
};

struct part {
	const char *id; /* NULL ends the list */
	const char *title;
	void (*add)(struct page *page);
};

/* html.c */
void html_text(struct buf *out, const char *text);
json_t *html_find(const json_t *object, const char *path);
void html_fill(struct page *page, const json_t *object, const char *template);
/* The same from the whole report. */
void html_say(struct page *page, const char *template);
void html_drain(struct page *page);
void html_table_begin(struct page *page, const struct column *columns);
void html_row(struct page *page, const json_t *row, const struct column *columns);
void html_table_end(struct page *page);
/* Nothing if there are no rows. */
void html_table(struct page *page, const json_t *rows, const struct column *columns);
/* A {"count", "listed"} as a table, after the template `lead`. False, and nothing, if empty. */
bool html_list(struct page *page, const json_t *list, const char *lead,
	       const struct column *columns);
/* Says so if such a list has more than is listed. */
void html_list_limit(struct page *page, const json_t *list);
bool list_is_whole(const json_t *list);
bool member_is(const json_t *object, const char *path, const char *text);

/* formats.c */
extern const struct format html_formats[];
/* Whether the spans are one that covers the period. */
bool spans_are_whole(const struct page *page, const json_t *spans);

/* document.c */
void html_begin(struct page *page, const char *title);
void html_parts(struct page *page, const struct part *parts);

/* summary.c. `figures` is a template of the <div>s in the verdict's list of figures. */
void html_summary(struct page *page, const char *figures);
/* Points to the assertions, if something happened that one forbids. */
void html_mention_assertions(struct page *page);
/* strip.c */
void html_strip(struct page *page);

/* roster.c */
void roster_make(struct page *page);
/* -1 for one that is not drawn. Accepts NULL. */
int64_t roster_position(const struct page *page, const char *label);
void html_colour(struct buf *out, int64_t position);
void html_swatch(struct page *page, const json_t *label);
void html_tenants(struct page *page);

/* The other parts of the operator's page. */
void html_incidents(struct page *page);
void html_matrix(struct page *page);
void html_reach(struct page *page);
void html_shared(struct page *page);
void html_assertions(struct page *page);
void html_gaps(struct page *page);
void html_troubles(struct page *page);
void html_alarms(struct page *page);
void html_fabric(struct page *page);
void html_standards(struct page *page);
void html_changes(struct page *page);

#endif
