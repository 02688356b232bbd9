/* SPDX-License-Identifier: BSD-2-Clause */
/* Expands host lists. */
#include "lib/base/hostlist.h"

#include <errno.h>
#include <stdint.h>
#include <string.h>

#define MAX_DIGITS 18
#define MAX_BRACKETS 16

#define TOO_MANY "it stands for more than 262144 names; check the ranges, or split it"
#define TOO_LONG "a name in it is longer than 255 characters"

struct range {
	uint64_t first;
	uint64_t last;
	size_t width;      /* to pad to */
	size_t last_width; /* of the longest number */
};

struct expansion {
	int (*visit)(const char *name, void *context);
	void *context;
	char name[HOSTLIST_MAX_NAME_LENGTH + 1];
};

static const char *skip_blanks(const char *at)
{
	while (*at == ' ' || *at == '\t')
		at++;
	return at;
}

/* The parsing functions advance `*at`, and return NULL or the problem. */

static const char *parse_number(const char **at, uint64_t *value, size_t *digits)
{
	const char *text = skip_blanks(*at);

	*value = 0;
	for (*digits = 0; is_digit(*text); text++) {
		if (++*digits > MAX_DIGITS)
			return "a number in it has more than 18 digits";
		*value = *value * 10 + (uint64_t)(*text - '0');
	}
	*at = skip_blanks(text);
	if (*digits)
		return NULL;
	return *text ? "brackets take numbers and ranges, as in gpu[01-04,07]" :
		       "a '[' is never closed; write it as in gpu[01-04,07]";
}

static const char *parse_range(const char **at, struct range *range)
{
	const char *problem = parse_number(at, &range->first, &range->width);
	bool last_is_padded;

	range->last = range->first;
	range->last_width = range->width;
	if (problem || **at != '-')
		return problem;
	*at = skip_blanks(*at + 1);
	last_is_padded = **at == '0';
	problem = parse_number(at, &range->last, &range->last_width);
	if (problem)
		return problem;
	if (range->last < range->first)
		return "a range runs backwards; put the lower number first, as in gpu[01-04]";
	if (range->last_width < range->width ||
	    (last_is_padded && range->last_width != range->width))
		return "the ends of a range are padded differently; write gpu[01-04] or gpu[1-4]";
	return NULL;
}

/* From just after '[' to just after ']'. */
static const char *check_bracket(const char **at, uint64_t *count, size_t *longest)
{
	*count = 0;
	*longest = 0;
	for (;;) {
		struct range range;
		const char *problem = parse_range(at, &range);

		if (problem)
			return problem;
		*count += range.last - range.first + 1;
		if (*count > HOSTLIST_MAX_NAMES)
			return TOO_MANY;
		if (range.last_width > *longest)
			*longest = range.last_width;
		if (!**at)
			return "a '[' is never closed; write it as in gpu[01-04,07]";
		if (**at != ',' && **at != ']')
			return "brackets take numbers and ranges, as in gpu[01-04,07]";
		if (*(*at)++ == ']')
			return NULL;
	}
}

static bool ends_pattern(char byte)
{
	return !byte || byte == ',' || byte == ' ' || byte == '\t';
}

/* One pattern: what stands between the commas that are outside brackets. */
static const char *check_pattern(const char **at, uint64_t *names)
{
	size_t length = 0, brackets = 0;

	*names = 1;
	while (!ends_pattern(**at)) {
		char byte = *(*at)++;
		uint64_t count = 1;
		size_t longest = 1;

		if (byte == ']')
			return "a ']' has no '[' before it; write it as in gpu[01-04,07]";
		if (byte == '[') {
			const char *problem = check_bracket(at, &count, &longest);

			if (problem)
				return problem;
			if (++brackets > MAX_BRACKETS)
				return "a name in it has more than 16 pairs of brackets";
		}
		*names *= count;
		length += longest;
		if (*names > HOSTLIST_MAX_NAMES)
			return TOO_MANY;
		if (length > HOSTLIST_MAX_NAME_LENGTH)
			return TOO_LONG;
	}
	return length ? NULL : "a name in it is empty; remove the stray comma or give a name";
}

static const char *check_list(const char *at)
{
	uint64_t total = 0;

	for (;;) {
		uint64_t names;
		const char *problem;

		at = skip_blanks(at);
		problem = check_pattern(&at, &names);
		if (problem)
			return problem;
		total += names;
		if (total > HOSTLIST_MAX_NAMES)
			return TOO_MANY;
		at = skip_blanks(at);
		if (!*at)
			return NULL;
		if (*at++ != ',')
			return "it has a space between names; separate them with commas";
	}
}

static size_t put_number(char *out, uint64_t value, size_t width)
{
	size_t digits = 1;

	for (uint64_t rest = value / 10; rest; rest /= 10)
		digits++;
	if (digits < width)
		digits = width;
	for (size_t i = digits; i > 0; i--, value /= 10)
		out[i - 1] = (char)('0' + value % 10);
	return digits;
}

/* Visits every way to continue the name's first `length` bytes with the checked pattern `at`. */
/* NOLINTNEXTLINE(misc-no-recursion): at most MAX_BRACKETS deep */
static int expand_pattern(struct expansion *expansion, const char *at, size_t length)
{
	const char *rest;

	while (!ends_pattern(*at) && *at != '[')
		expansion->name[length++] = *at++;
	if (*at != '[') {
		expansion->name[length] = '\0';
		return expansion->visit(expansion->name, expansion->context);
	}
	rest = strchr(at, ']') + 1;
	while (*at++ != ']') {
		struct range range;

		parse_range(&at, &range);
		for (uint64_t value = range.first; value <= range.last; value++) {
			size_t digits = put_number(expansion->name + length, value, range.width);
			int result = expand_pattern(expansion, rest, length + digits);

			if (result)
				return result;
		}
	}
	return 0;
}

int hostlist_expand(const char *list, int (*visit)(const char *name, void *context), void *context,
		    const char **problem)
{
	struct expansion expansion = { .visit = visit, .context = context };

	*problem = check_list(list);
	if (*problem)
		return -EINVAL;
	for (;;) {
		uint64_t names;
		int result;

		list = skip_blanks(list);
		result = expand_pattern(&expansion, list, 0);
		if (result)
			return result;
		check_pattern(&list, &names);
		list = skip_blanks(list);
		if (!*list++)
			return 0;
	}
}
