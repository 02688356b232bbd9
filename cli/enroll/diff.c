/* SPDX-License-Identifier: BSD-2-Clause */
/* Shows an update as a unified diff. No line is removed or moved, so lines pair up by number. */
#include <string.h>

#include "cli/enroll/update.h"

#define DIFF_CONTEXT 3

struct line {
	const char *text;
	size_t length; /* with its line end */
};

struct lines ARRAY_OF(struct line);

static struct lines split_lines(const char *text)
{
	struct lines lines = { 0 };

	while (*text) {
		struct line line = { text, strcspn(text, "\n") };

		line.length += text[line.length] == '\n';
		array_add(&lines, line);
		text += line.length;
	}
	return lines;
}

static bool line_differs(const struct lines *old, const struct lines *new, size_t i)
{
	const struct line *line = &new->items[i];

	return i >= old->count || old->items[i].length != line->length ||
	       memcmp(old->items[i].text, line->text, line->length) != 0;
}

static void put_line(struct buf *out, char mark, const struct line *line)
{
	buf_putc(out, mark);
	buf_add(out, line->text, line->length);
	if (line->text[line->length - 1] != '\n')
		buf_puts(out, "\n\\ No newline at end of file\n");
}

static void put_hunk(struct buf *out, const struct lines *old, const struct lines *new,
		     size_t first, size_t end)
{
	size_t old_count = (end < old->count ? end : old->count) - first;

	buf_printf(out, "@@ -%zu,%zu +%zu,%zu @@\n", first + (old_count > 0), old_count, first + 1,
		   end - first);
	for (size_t i = first; i < end; i++) {
		bool differs = line_differs(old, new, i);

		if (differs && i < old->count)
			put_line(out, '-', &old->items[i]);
		put_line(out, differs ? '+' : ' ', &new->items[i]);
	}
}

void update_diff(const char *path, const char *before, const char *after, struct buf *out)
{
	struct lines old = split_lines(before), new = split_lines(after);

	out->failed |= old.failed || new.failed;
	buf_printf(out, "--- %s\n+++ %s\n", path, path);
	for (size_t i = 0; !out->failed && i < new.count; i++) {
		size_t first = i < DIFF_CONTEXT ? 0 : i - DIFF_CONTEXT, last = i;

		if (!line_differs(&old, &new, i))
			continue;
		for (; i + 1 < new.count &&i - last <= (size_t)2 * DIFF_CONTEXT; i++)
			if (line_differs(&old, &new, i + 1))
				last = i + 1;
		put_hunk(out, &old, &new, first,
			 last + DIFF_CONTEXT < new.count ? last + DIFF_CONTEXT + 1 : new.count);
	}
	array_free(&old);
	array_free(&new);
}
