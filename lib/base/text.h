/* SPDX-License-Identifier: BSD-2-Clause */
/* Untrusted text, numbers, names, and JSON made of them. */
#ifndef IBTENANT_LIB_BASE_TEXT_H
#define IBTENANT_LIB_BASE_TEXT_H

#include <jansson.h>
#include <stdint.h>

#include "lib/base/buf.h"

/*
 * Appends `text` so that it stays text on a terminal, in a log and in JSON: control characters
 * (C0, DEL, C1, bidirectional overrides) and bytes that are not UTF-8 become \xNN. Idempotent.
 */
void text_escape(struct buf *out, const char *text, size_t length);
/* The length of the UTF-8 byte order mark that `text` starts with, or 0. */
size_t text_bom_length(const char *text, size_t size);

/* An escaped JSON string; JSON null for NULL. */
json_t *json_text(const char *text);
/* The same of a buffer, which it frees. NULL if the buffer failed. */
json_t *json_take_text(struct buf *text);
/* RFC 3339 text; JSON null for 0, which stands for no time at all. */
json_t *json_time(int64_t time);
/* The string member `key`, or `fallback` when it is missing or not a string. */
const char *json_member_text(const json_t *object, const char *key, const char *fallback);
/* The integer member `key`, or `fallback` likewise. */
int64_t json_member_integer(const json_t *object, const char *key, int64_t fallback);
/* Whether the member `key` is there, and true. */
bool json_member_true(const json_t *object, const char *key);
/* Whether it is there, and this string. */
bool json_member_is(const json_t *object, const char *key, const char *text);

/* Appends `item` (taken). Returns `array`; on failure frees it and returns NULL. Accepts NULLs. */
json_t *json_append(json_t *array, json_t *item);
/* The same for setting a member. */
json_t *json_with(json_t *object, const char *key, json_t *value);
/* The same for appending `item` (borrowed; NULL for null) to the array `groups[key]`. */
json_t *json_group_under(json_t *groups, const char *key, json_t *item);
/* Appends `value` as JSON text, with jansson's `flags`. NULL makes the buffer fail. */
void buf_add_json(struct buf *out, const json_t *value, size_t flags);

/*
 * Parses an object or array with no repeated keys. Returns 0, -EINVAL or -ENOMEM. Use it inside
 * OpenSM, for texts of bounded size: jansson's parser misreads or aborts if an allocation fails.
 */
int json_parse(const char *text, size_t size, json_t **value);

/* Decimal, or hex after 0x, and nothing else around it. A leading 0 does not mean octal. */
bool parse_u64(const char *text, uint64_t *value);

#define GUID_TEXT_SIZE 19
/* Writes "0x" and 16 lower-case digits. Returns `out`. */
char *guid_format(char out[GUID_TEXT_SIZE], uint64_t guid);
/*
 * A GUID as other tools print it: 12 to 16 hex digits with no 0x, groups with colons between, or
 * the end of a link-local GID. Such a text may be a name too, so this is for hints and searches.
 */
bool guid_guess(const char *text, uint64_t *guid);

static inline bool guid_is_valid(uint64_t guid)
{
	return guid && guid != UINT64_MAX;
}

/* GUIDs are strings in JSON, whose integers are too short for them. */
json_t *json_guid(uint64_t guid);
/* The reverse, for an object's member. 0 if it is missing or malformed. */
uint64_t json_member_guid(const json_t *object, const char *name);

/* Orders names as people do, ignoring case: "gpu2" before "gpu10". 0 only if the same name. */
int name_compare(const char *a, const char *b);
/* The same for qsort() on an array of strings. */
int name_compare_items(const void *a, const void *b);

/* "s", unless `count` is 1. */
const char *plural(int64_t count);

/*
 * "Did you mean": set `wanted`, offer every candidate, then read `best` (NULL if none is near).
 * Case, leading zeros and a domain that only one of two names has are no distance at all.
 */
struct suggestion {
	const char *wanted;
	const char *best;
	size_t distance;
};

void suggestion_offer(struct suggestion *suggestion, const char *candidate);

#endif
