/* SPDX-License-Identifier: BSD-2-Clause */
/* The pieces of a plan's text. Each appends `before` as it is, and then a value, escaped. */
#ifndef IBTENANT_POLICY_PLAN_PHRASES_H
#define IBTENANT_POLICY_PLAN_PHRASES_H

#include <jansson.h>

#include "lib/base/buf.h"

/* `text` may be NULL. */
void add_text(struct buf *out, const char *before, const char *text);
/* A string member, or "none". */
void add_member(struct buf *out, const char *before, const json_t *object, const char *key);
/* An array of names, as a host list. A reviewer must see them all, so it is never cut short. */
void add_names(struct buf *out, const char *before, const json_t *names);
/* The heading of an array or object that has items. NULL items make the buffer fail. */
void add_heading(struct buf *out, const char *heading, const json_t *items);

#endif
