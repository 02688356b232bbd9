/* SPDX-License-Identifier: BSD-2-Clause */
/* What the parts of the report's page share. Not for other code. */
#ifndef IBTENANT_AUDIT_PAGE_HTML_H
#define IBTENANT_AUDIT_PAGE_HTML_H

#include "audit/page/page.h"
#include "lib/text.h"

struct page {
	struct buf *out;
	const json_t *report;
	const json_t *tenants;
	json_t *positions; /* name -> position in `tenants` */
	const struct report *source;
};

/* A table's column: a member of each row as text, or whatever `cell` writes. */
struct column {
	const char *title; /* NULL ends the list */
	const char *key;
	void (*cell)(struct page *page, const json_t *row, const char *key);
};

/* html.c. All that comes from the log passes through html_text(). */
void html_text(struct buf *out, const char *text);
/* A string, a number, or the first few names of an array; a dash for anything else. */
void html_value(struct buf *out, const json_t *value);
void html_duration(struct buf *out, int64_t duration);
void html_table(struct page *page, const json_t *rows, const struct column *columns);
void cell_time(struct page *page, const json_t *row, const char *key);
void cell_duration(struct page *page, const json_t *row, const char *key);
/* A result such as "pass" or "broken", marked so that it also shows without colour. */
void cell_result(struct page *page, const json_t *row, const char *key);

/* html_pictures.c */
void html_swatch(struct page *page, const char *tenant);
void html_matrix(struct page *page);
void html_fabric(struct page *page);

/* html_tables.c */
void html_joins(struct page *page);
void html_shared(struct page *page);
void html_timeline(struct page *page);
void html_troubles(struct page *page);
void html_gaps(struct page *page);
void html_assertions(struct page *page);
void html_posture(struct page *page);
void html_chain(struct page *page);
void html_tenants(struct page *page);

#endif
