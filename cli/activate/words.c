/* SPDX-License-Identifier: BSD-2-Clause */
/* Finds and changes words, and leaves the others as they are. */
#include "cli/activate/words.h"

#include <string.h>

const char *words_find(const char *words, const char *prefix, size_t *length)
{
	const char *found = NULL;

	for (; *(words += strspn(words, BLANKS)); words += strcspn(words, BLANKS))
		if (!strncmp(words, prefix, strlen(prefix)))
			found = words + strlen(prefix);
	*length = found ? strcspn(found, BLANKS) : 0;
	return found;
}

static void replace(struct buf *words, const char *start, const char *end, const char *text)
{
	struct buf changed = { 0 };

	buf_printf(&changed, "%.*s%s%s", (int)(start - words->data), words->data, text, end);
	buf_free(words);
	*words = changed;
}

static void take_out(struct buf *words, const char *prefix)
{
	const char *value;
	size_t length;

	while (!words->failed && (value = words_find(buf_text(words), prefix, &length))) {
		const char *start = value - strlen(prefix), *end = value + length;

		if (start > words->data)
			start--;
		else
			end += strspn(end, BLANKS);
		replace(words, start, end, "");
	}
}

void words_set(struct buf *words, const char *prefix, const char *value)
{
	size_t length;
	const char *old = words_find(buf_text(words), prefix, &length);

	if (!*value || words->failed)
		take_out(words, prefix);
	else if (old)
		replace(words, old, old + length, value);
	else
		buf_printf(words, "%s%s%s", words->length ? " " : "", prefix, value);
}
