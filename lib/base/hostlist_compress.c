/* SPDX-License-Identifier: BSD-2-Clause */
/* Folds names into a host list, one number at a time from the right. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/arena.h"
#include "lib/base/array.h"
#include "lib/base/hostlist.h"
#include "lib/base/text.h"

/* Longer numbers are serial numbers or GUIDs, which read better whole. */
#define MAX_FOLDED_DIGITS 9
#define MAX_FOLDED_NUMBERS 8

/* A name or pattern, split at the number that is being folded. */
struct pattern {
	const char *text;
	const char *first_name; /* orders the result */
	size_t prefix;          /* the length before the number, which no pass has looked at yet */
	size_t digits;          /* 0 when no number is left */
	unsigned long value;
};

static void find_next_number(struct pattern *pattern)
{
	size_t end = pattern->prefix, start;

	while (end && !is_digit(pattern->text[end - 1]))
		end--;
	for (start = end; start && is_digit(pattern->text[start - 1]);)
		start--;
	if (end - start > MAX_FOLDED_DIGITS)
		start = end = 0;
	pattern->prefix = start;
	pattern->digits = end - start;
	pattern->value = pattern->digits ? strtoul(pattern->text + start, NULL, 10) : 0;
}

static const char *suffix(const struct pattern *pattern)
{
	return pattern->text + pattern->prefix + pattern->digits;
}

/* 0 for patterns that differ only in their number. */
static int compare_frames(const struct pattern *a, const struct pattern *b)
{
	int order = COMPARE(!a->digits, !b->digits);

	if (!order)
		order = COMPARE(a->prefix, b->prefix);
	if (!order)
		order = memcmp(a->text, b->text, a->prefix);
	return order ? order : strcmp(suffix(a), suffix(b));
}

static int compare_patterns(const void *left, const void *right)
{
	const struct pattern *a = left, *b = right;
	int order = compare_frames(a, b);

	if (!order)
		order = COMPARE(a->digits, b->digits);
	return order ? order : COMPARE(a->value, b->value);
}

static int compare_texts(const char *a, const char *b)
{
	int order = name_compare(a, b);

	return order ? order : strcmp(a, b);
}

static bool is_hex(const char *name)
{
	return !strncmp(name, "0x", 2);
}

/* GUIDs and keys come first. They have one width, so their bytes give their order. */
static int compare_whole_names(const char *a, const char *b)
{
	if (is_hex(a) && is_hex(b))
		return strcmp(a, b);
	return is_hex(a) || is_hex(b) ? COMPARE(is_hex(b), is_hex(a)) : compare_texts(a, b);
}

static int compare_names(const void *a, const void *b)
{
	return compare_whole_names(*(const char *const *)a, *(const char *const *)b);
}

static int compare_first_names(const void *a, const void *b)
{
	return compare_whole_names(((const struct pattern *)a)->first_name,
				   ((const struct pattern *)b)->first_name);
}

static bool continues_range(const struct pattern *previous, const struct pattern *next)
{
	return next->value == previous->value + 1 &&
	       (next->digits == previous->digits ||
		(next->text[next->prefix] != '0' && next->digits == previous->digits + 1));
}

static void write_group(const struct pattern *group, size_t count, struct buf *out)
{
	buf_add(out, group->text, group->prefix);
	for (size_t first = 0, last; first < count; first = last + 1) {
		for (last = first;
		     last + 1 < count && continues_range(&group[last], &group[last + 1]);)
			last++;
		buf_putc(out, first ? ',' : '[');
		buf_add(out, group[first].text + group->prefix, group[first].digits);
		if (last == first)
			continue;
		buf_putc(out, '-');
		buf_add(out, group[last].text + group->prefix, group[last].digits);
	}
	buf_putc(out, ']');
	buf_puts(out, suffix(group));
}

/* Merges the patterns that differ only in their next number. False when out of memory. */
static bool fold(struct pattern *patterns, size_t *count, struct arena *arena)
{
	struct buf text = { 0 };
	size_t kept = 0, numbered = 0;
	bool fine = true;

	for (size_t i = 0; i < *count; i++) {
		find_next_number(&patterns[i]);
		numbered += patterns[i].digits > 0;
	}
	if (numbered < 2)
		return true;
	qsort(patterns, *count, sizeof(*patterns), compare_patterns);
	for (size_t first = 0, end; fine && first < *count; first = end) {
		struct pattern merged = patterns[first];

		for (end = first + 1; end < *count && merged.digits; end++)
			if (compare_frames(&merged, &patterns[end]))
				break;
		if (end - first > 1) {
			buf_reset(&text);
			write_group(&patterns[first], end - first, &text);
			merged.text = arena_strdup(arena, buf_text(&text));
			fine = merged.text && !text.failed;
		}
		patterns[kept++] = merged;
	}
	buf_free(&text);
	*count = kept;
	return fine;
}

void hostlist_compress(const char **names, size_t count, const char *separator, struct buf *out)
{
	struct pattern *patterns;
	struct arena *arena;
	size_t distinct = 0;
	bool fine;

	if (!count)
		return;
	qsort(names, count, sizeof(*names), compare_names);
	arena = arena_new();
	patterns = arena ? arena_array(arena, count, sizeof(*patterns)) : NULL;
	fine = patterns;
	for (size_t i = 0; fine && i < count; i++) {
		if (i && !strcmp(names[i], names[i - 1]))
			continue;
		patterns[distinct++] =
			(struct pattern){ .text = names[i],
					  .first_name = names[i],
					  .prefix = is_hex(names[i]) ? 0 : strlen(names[i]) };
	}
	for (int pass = 0; fine && pass < MAX_FOLDED_NUMBERS; pass++)
		fine = fold(patterns, &distinct, arena);
	if (fine) {
		qsort(patterns, distinct, sizeof(*patterns), compare_first_names);
		for (size_t i = 0; i < distinct; i++)
			buf_printf(out, "%s%s", i ? separator : "", patterns[i].text);
	} else {
		out->failed = true;
	}
	arena_free(arena);
}

void hostlist_abridge(const char **names, size_t count, size_t width, struct buf *out)
{
	size_t start = out->length, distinct = 0, shown;

	hostlist_compress(names, count, ",", out);
	for (size_t i = 0; i < count; i++)
		if (!distinct || strcmp(names[i], names[distinct - 1]) != 0)
			names[distinct++] = names[i];
	for (shown = distinct; shown > 1 && !out->failed && out->length - start > width;) {
		shown = shown * 2 / 3;
		buf_truncate(out, start);
		hostlist_compress(names, shown, ",", out);
	}
	if (shown < distinct)
		buf_printf(out, " and %zu more", distinct - shown);
}

void hostlist_of_json(const json_t *names, size_t width, struct buf *out)
{
	struct ARRAY_OF(const char *) texts = { 0 };
	const json_t *name;
	size_t i;

	json_array_foreach(names, i, name)
		array_add(&texts, json_is_string(name) ? json_string_value(name) : "-");
	hostlist_abridge(texts.items, texts.count, width, out);
	out->failed |= texts.failed;
	array_free(&texts);
}
