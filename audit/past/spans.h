/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Sets of times. A set is *tidy* when its spans are in order and
 * neither touch nor overlap, which all functions but spans_add() and spans_tidy() expect and keep.
 */
#ifndef IBTENANT_AUDIT_PAST_SPANS_H
#define IBTENANT_AUDIT_PAST_SPANS_H

#include "audit/pool/pool.h"

#define FOREVER INT64_MAX

struct span {
	int64_t from;
	int64_t until;   /* the first instant that is not in it */
	uint32_t change; /* that began it, as past_change() takes it */
};

struct spans ARRAY_OF(struct span);

static inline bool span_meets(const struct span *span, int64_t from, int64_t until)
{
	return span->from < until && span->until > from;
}

/* Adds a span, in any order. An empty one is left out. */
void spans_add(struct spans *spans, struct span span);
void spans_add_all(struct spans *spans, const struct spans *more);
void spans_tidy(struct spans *spans);

/* Ends the last span at `time` if it goes on FOREVER, and says whether it did. */
bool spans_close(struct spans *spans, int64_t time);

/* These two add their result to `out`. */
void spans_intersect(const struct spans *a, const struct spans *b, struct spans *out);
void spans_subtract(const struct spans *a, const struct spans *b, struct spans *out);

/* The first span that has a time from `from` to before `until`; NULL if there is none. */
const struct span *spans_find(const struct spans *spans, int64_t from, int64_t until);

#endif
