/* SPDX-License-Identifier: BSD-2-Clause */
/* Puts names in order, and finds the nearest. Nothing here depends on the locale. */
#include <string.h>

#include "lib/base/text.h"

#define MAX_SUGGESTED_LENGTH 64

static int lower(char byte)
{
	return byte >= 'A' && byte <= 'Z' ? byte - 'A' + 'a' : (unsigned char)byte;
}

/* Compares two runs of digits, of any length, by value, and steps past them if they are equal. */
static int compare_numbers(const char **a, const char **b)
{
	int order = 0;

	while (**a == '0')
		++*a;
	while (**b == '0')
		++*b;
	for (; is_digit(**a) && is_digit(**b); ++*a, ++*b)
		if (!order)
			order = COMPARE(**a, **b);
	if (is_digit(**a) != is_digit(**b))
		return is_digit(**a) ? 1 : -1;
	return order;
}

int name_compare(const char *a, const char *b)
{
	int padding = 0; /* "gpu01" and "gpu1" are two names */

	while (*a || *b) {
		if (is_digit(*a) && is_digit(*b)) {
			const char *a_start = a;
			const char *b_start = b;
			int order = compare_numbers(&a, &b);

			if (order)
				return order;
			if (!padding)
				padding = COMPARE(a - a_start, b - b_start);
		} else if (lower(*a) == lower(*b)) {
			a++;
			b++;
		} else {
			return COMPARE(lower(*a), lower(*b));
		}
	}
	return padding;
}

int name_compare_items(const void *a, const void *b)
{
	return name_compare(*(const char *const *)a, *(const char *const *)b);
}

static size_t smaller(size_t a, size_t b)
{
	return a < b ? a : b;
}

/* Insertions, deletions, replacements and swaps of neighbours, ignoring case. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
	uint8_t rows[3][MAX_SUGGESTED_LENGTH + 1] = { { 0 } };

	for (size_t j = 0; j <= b_length; j++)
		rows[0][j] = (uint8_t)j;
	for (size_t i = 1; i <= a_length; i++) {
		const uint8_t *two_above = rows[(i + 1) % 3];
		const uint8_t *above = rows[(i + 2) % 3];
		uint8_t *row = rows[i % 3];

		row[0] = (uint8_t)i;
		for (size_t j = 1; j <= b_length; j++) {
			size_t best = above[j - 1] + (size_t)(lower(a[i - 1]) != lower(b[j - 1]));

			best = smaller(best, smaller(above[j], row[j - 1]) + 1);
			if (i > 1 && j > 1 && lower(a[i - 1]) == lower(b[j - 2]) &&
			    lower(a[i - 2]) == lower(b[j - 1]))
				best = smaller(best, two_above[j - 2] + 1U);
			row[j] = (uint8_t)best;
		}
	}
	return rows[a_length % 3][b_length];
}

static bool same_but_for_zeros(const char *a, size_t a_length, const char *b, size_t b_length)
{
	const char *a_end = a + a_length, *b_end = b + b_length;

	while (a < a_end && b < b_end) {
		if (is_digit(*a) && is_digit(*b)) {
			if (compare_numbers(&a, &b))
				return false;
		} else if (lower(*a++) != lower(*b++)) {
			return false;
		}
	}
	return a == a_end && b == b_end;
}

/* SIZE_MAX if the two are not near. */
static size_t name_distance(const char *wanted, const char *candidate)
{
	const char *end = strchr(wanted, '.') && strchr(candidate, '.') ? "" : ".";
	size_t wanted_length = strcspn(wanted, end), length = strcspn(candidate, end);
	size_t limit = smaller(3, 1 + wanted_length / 5);
	size_t distance;

	if (!wanted_length || wanted_length > MAX_SUGGESTED_LENGTH || length > MAX_SUGGESTED_LENGTH)
		return SIZE_MAX;
	if (same_but_for_zeros(wanted, wanted_length, candidate, length))
		return 0;
	if (length > wanted_length + limit || wanted_length > length + limit)
		return SIZE_MAX;
	distance = edit_distance(wanted, wanted_length, candidate, length);
	return distance > limit || distance >= wanted_length ? SIZE_MAX : distance;
}

void suggestion_offer(struct suggestion *suggestion, const char *candidate)
{
	size_t distance = name_distance(suggestion->wanted, candidate);

	if (distance == SIZE_MAX || (suggestion->best && distance > suggestion->distance))
		return;
	/* Ties go by name, so that the order of offers does not show. */
	if (suggestion->best && distance == suggestion->distance &&
	    name_compare(candidate, suggestion->best) >= 0)
		return;
	suggestion->best = candidate;
	suggestion->distance = distance;
}
