/* SPDX-License-Identifier: BSD-2-Clause */
/* Shows an update as a unified diff. Lines are changed or added, and never removed or moved. */
#include <string.h>

#include "cli/enroll/update.h"
#include "policy/limits.h"

#define DIFF_CONTEXT 3

struct line {
	const char *text;
	size_t length; /* with its line end */
	/* Of a new line: */
	const struct line *old; /* the one that it is or replaces; NULL if it is added */
	size_t old_before;      /* how many old lines come before it */
};

struct lines ARRAY_OF(struct line);

static struct lines split_lines(const char *text)
{
	struct lines lines = { 0 };

	while (*text) {
		struct line line = { .text = text, .length = strcspn(text, "\n") };

		line.length += text[line.length] == '\n';
		array_add(&lines, line);
		text += line.length;
	}
	return lines;
}

static bool same_line(const struct line *old, const struct line *new)
{
	return old && old->length == new->length && !memcmp(old->text, new->text, new->length);
}

/* Whether the old line comes back within the ports that one host can gain. */
static bool is_pushed_down(const struct line *old, const struct line *new, size_t surplus)
{
	for (size_t ahead = 0; ahead <= surplus && ahead <= POLICY_MAX_HOST_PORTS; ahead++)
		if (same_line(old, new + ahead))
			return ahead;
	return false;
}

static void pair_lines(const struct lines *old, struct lines *new)
{
	for (size_t i = 0, at = 0; i < new->count; i++) {
		struct line *line = &new->items[i];

		line->old_before = at;
		if (at < old->count &&
		    !is_pushed_down(&old->items[at], line, (new->count - i) - (old->count - at)))
			line->old = &old->items[at++];
	}
}

static bool differs(const struct line *line)
{
	return !same_line(line->old, line);
}

static void put_line(struct buf *out, char mark, const struct line *line)
{
	buf_putc(out, mark);
	buf_add(out, line->text, line->length);
	if (line->text[line->length - 1] != '\n')
		buf_puts(out, "\n\\ No newline at end of file\n");
}

static void put_hunk(struct buf *out, const struct lines *new, size_t first, size_t end)
{
	size_t old_count = 0;

	for (size_t i = first; i < end; i++)
		old_count += new->items[i].old != NULL;
	buf_printf(out, "@@ -%zu,%zu +%zu,%zu @@\n", new->items[first].old_before + (old_count > 0),
		   old_count, first + 1, end - first);
	for (const struct line *line = &new->items[first]; line < &new->items[end]; line++) {
		if (differs(line) && line->old)
			put_line(out, '-', line->old);
		put_line(out, differs(line) ? '+' : ' ', line);
	}
}

void update_diff(const char *path, const char *before, const char *after, struct buf *out)
{
	struct lines old = split_lines(before), new = split_lines(after);

	out->failed |= old.failed || new.failed;
	buf_printf(out, "--- %s\n+++ %s\n", path, path);
	if (!out->failed)
		pair_lines(&old, &new);
	for (size_t i = 0; !out->failed && i < new.count; i++) {
		size_t first = i < DIFF_CONTEXT ? 0 : i - DIFF_CONTEXT, last = i;

		if (!differs(&new.items[i]))
			continue;
		for (; i + 1 < new.count &&i - last <= (size_t)2 * DIFF_CONTEXT; i++)
			if (differs(&new.items[i + 1]))
				last = i + 1;
		put_hunk(out, &new, first,
			 last + DIFF_CONTEXT < new.count ? last + DIFF_CONTEXT + 1 : new.count);
	}
	array_free(&old);
	array_free(&new);
}
