/* SPDX-License-Identifier: BSD-2-Clause */
/* Splits messages into words, and compares them. */
#include "lib/base/wording.h"

#include <string.h>

/* In a shorter message, the first word is more likely what is wrong than what it is about. */
#define WORDS_WITH_SUBJECT 6
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define CLOSERS ",;:.?)"

/* An apostrophe within the text does not end it. NULL if `start` opens no quotation. */
static const char *closing_quote(const char *start)
{
	const char *end = *start == '\'' || *start == '"' ? strchr(start + 1, *start) : NULL;

	while (end && end[1] && !strchr(" " CLOSERS, end[1]))
		end = strchr(end + 1, *start);
	return end;
}

bool wording_next(const char **next, struct word *word)
{
	const char *start = *next + strspn(*next, " (");
	const char *quote = closing_quote(start);
	size_t length = strcspn(start, " ");

	if (quote) {
		*word = (struct word){ start + 1, (size_t)(quote - start - 1), true };
		*next = quote + strcspn(quote, " ");
		return true;
	}
	*next = start + length;
	while (length && strchr(CLOSERS, start[length - 1]))
		length--;
	*word = (struct word){ start, length, strspn(start, LETTERS) < length };
	return *start;
}

bool wording_is_alike(const char *a, const char *b)
{
	struct word left, right;
	bool other_subject = false;
	size_t count = 0;

	for (; wording_next(&a, &left); count++) {
		if (!wording_next(&b, &right))
			return false;
		if ((left.is_value && right.is_value) ||
		    (left.length == right.length && !memcmp(left.text, right.text, left.length)))
			continue;
		if (count)
			return false;
		other_subject = true;
	}
	return !wording_next(&b, &right) && (!other_subject || count >= WORDS_WITH_SUBJECT);
}
