/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Sets of times. A set is a struct buf of struct span. It is *tidy* when its spans are in order and
 * neither touch nor overlap, which all functions but spans_add() and spans_tidy() expect and keep.
 */
#ifndef IBTENANT_AUDIT_PAST_SPANS_H
#define IBTENANT_AUDIT_PAST_SPANS_H

#include "audit/past/pool.h"

#define FOREVER INT64_MAX

struct span {
	int64_t from;
	int64_t until;   /* the first instant that is not in it */
	uint32_t change; /* that began it, as past_change() takes it */
};

static inline bool span_meets(const struct span *span, int64_t from, int64_t until)
{
	return span->from < until && span->until > from;
}

/* Adds a span, in any order. An empty one is left out. */
void spans_add(struct buf *spans, struct span span);
void spans_add_all(struct buf *spans, const struct buf *more);
void spans_tidy(struct buf *spans);

/* Ends the last span at `time` if it goes on FOREVER, and says whether it did. */
bool spans_close(struct buf *spans, int64_t time);

/* These two add their result to `out`. */
void spans_intersect(const struct buf *a, const struct buf *b, struct buf *out);
void spans_subtract(const struct buf *a, const struct buf *b, struct buf *out);

/* The first span that has a time from `from` to before `until`; NULL if there is none. */
const struct span *spans_find(const struct buf *spans, int64_t from, int64_t until);

#endif
