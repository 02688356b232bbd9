/* SPDX-License-Identifier: BSD-2-Clause */
/* Reading the clocks, and times and durations as text. */
#include "lib/base/clock.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "lib/base/util.h"

/* The years 0000 to 9999, which is all that RFC 3339 can write. */
#define EARLIEST_TIME (INT64_C(-62167219200) * SECOND)
#define LATEST_TIME (INT64_C(253402300800) * SECOND - 1)
/* Short enough that adding it to any time cannot overflow. */
#define LONGEST_DURATION (36500 * DAY)

static const struct unit {
	const char *name;
	int64_t length;
} units[] = {
	{ "d", DAY },    { "h", HOUR },         { "m", MINUTE },
	{ "s", SECOND }, { "ms", MILLISECOND }, { "us", 1 },
};

static int64_t read_clock(clockid_t clock)
{
	struct timespec now = { 0 };

	clock_gettime(clock, &now);
	return now.tv_sec * SECOND + now.tv_nsec / 1000;
}

int64_t clock_wall(void)
{
	return read_clock(CLOCK_REALTIME);
}

int64_t clock_monotonic(void)
{
	return read_clock(CLOCK_MONOTONIC);
}

static char *put_digits(char *out, int64_t value, int width, char after)
{
	for (int i = width - 1; i >= 0; i--, value /= 10)
		out[i] = (char)('0' + value % 10);
	out[width] = after;
	return out + width + 1;
}

char *time_format(char out[TIME_TEXT_SIZE], int64_t time)
{
	struct tm parts = { 0 };
	int64_t fraction;
	char *next = out;
	time_t seconds;

	if (time < EARLIEST_TIME)
		time = EARLIEST_TIME;
	if (time > LATEST_TIME)
		time = LATEST_TIME;
	fraction = (time - EARLIEST_TIME) % SECOND;
	seconds = (time_t)((time - fraction) / SECOND);
	gmtime_r(&seconds, &parts);
	next = put_digits(next, parts.tm_year + 1900, 4, '-');
	next = put_digits(next, parts.tm_mon + 1, 2, '-');
	next = put_digits(next, parts.tm_mday, 2, 'T');
	next = put_digits(next, parts.tm_hour, 2, ':');
	next = put_digits(next, parts.tm_min, 2, ':');
	next = put_digits(next, parts.tm_sec, 2, '.');
	next = put_digits(next, fraction, 6, 'Z');
	*next = '\0';
	return out;
}

static bool take_one_of(const char **text, const char *choices)
{
	if (!**text || !strchr(choices, **text))
		return false;
	++*text;
	return true;
}

static bool take_number(const char **text, int width, int highest, int *value)
{
	*value = 0;
	for (int i = 0; i < width; i++, ++*text) {
		if (!is_digit(**text))
			return false;
		*value = *value * 10 + (**text - '0');
	}
	return *value <= highest;
}

/* An optional ".25", in millionths. Further digits are dropped. */
static bool take_fraction(const char **text, int64_t *millionths)
{
	*millionths = 0;
	if (!take_one_of(text, "."))
		return true;
	if (!is_digit(**text))
		return false;
	for (int64_t scale = 100000; is_digit(**text); ++*text, scale /= 10)
		*millionths += (**text - '0') * scale;
	return true;
}

static bool take_date(const char **text, int64_t *time)
{
	static const int days_before[] = { 0,   31,  59,  90,  120, 151, 181,
					   212, 243, 273, 304, 334, 365 };
	int year, month, day;
	int64_t days;
	bool leap;

	if (!take_number(text, 4, 9999, &year) || !take_one_of(text, "-") ||
	    !take_number(text, 2, 12, &month) || !take_one_of(text, "-") ||
	    !take_number(text, 2, 31, &day) || month < 1 || day < 1)
		return false;
	leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
	if (day > days_before[month] - days_before[month - 1] + (leap && month == 2))
		return false;
	days = year * 365 + (year + 3) / 4 - (year + 99) / 100 + (year + 399) / 400;
	days += days_before[month - 1] + (leap && month > 2) + day - 1;
	*time = EARLIEST_TIME + days * DAY;
	return true;
}

static bool take_hours_and_minutes(const char **text, int64_t *duration)
{
	int hours, minutes;

	if (!take_number(text, 2, 23, &hours) || !take_one_of(text, ":") ||
	    !take_number(text, 2, 59, &minutes))
		return false;
	*duration = hours * HOUR + minutes * MINUTE;
	return true;
}

static bool take_offset(const char **text, int64_t *offset)
{
	bool west = **text == '-';

	*offset = 0;
	if (take_one_of(text, "Zz"))
		return true;
	if (!take_one_of(text, "+-") || !take_hours_and_minutes(text, offset))
		return false;
	if (west)
		*offset = -*offset;
	return true;
}

bool time_parse(const char *text, int64_t *time)
{
	int64_t date, of_day, fraction, offset;
	int seconds;

	if (!text || !take_date(&text, &date))
		return false;
	if (!*text) {
		*time = date;
		return true;
	}
	if (!take_one_of(&text, "Tt ") || !take_hours_and_minutes(&text, &of_day) ||
	    !take_one_of(&text, ":") || !take_number(&text, 2, 60, &seconds) ||
	    !take_fraction(&text, &fraction) || !take_offset(&text, &offset) || *text)
		return false;
	*time = date + of_day + seconds * SECOND + fraction - offset;
	return true;
}

static const struct unit *take_unit(const char **text)
{
	size_t length = strspn(*text, "dhmsu");

	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		if (strlen(units[i].name) == length && strncmp(*text, units[i].name, length) == 0) {
			*text += length;
			return &units[i];
		}
	}
	return NULL;
}

/* One "90s" or "1.5h". Only the sole term of a duration may leave its unit out. */
static bool take_term(const char **text, bool first, int64_t *duration)
{
	int64_t unit_length = SECOND;
	int64_t whole = 0;
	int64_t fraction;

	if (!is_digit(**text))
		return false;
	for (; is_digit(**text); ++*text) {
		whole = whole * 10 + (**text - '0');
		if (whole > LONGEST_DURATION)
			return false;
	}
	if (!take_fraction(text, &fraction))
		return false;
	if (**text || !first) {
		const struct unit *unit = take_unit(text);

		if (!unit)
			return false;
		unit_length = unit->length;
	}
	if (whole > LONGEST_DURATION / unit_length)
		return false;
	*duration = whole * unit_length + fraction * unit_length / 1000000;
	return true;
}

bool duration_parse(const char *text, int64_t *duration)
{
	const char *next = text;
	int64_t total = 0;

	if (!text)
		return false;
	do {
		int64_t term;

		if (!take_term(&next, next == text, &term))
			return false;
		total += term;
		if (total > LONGEST_DURATION)
			return false;
	} while (*next);
	*duration = total;
	return true;
}

char *duration_format(char out[DURATION_TEXT_SIZE], int64_t duration)
{
	const struct unit *last = &units[ARRAY_SIZE(units) - 1];
	const struct unit *unit = units;
	int64_t rest;
	int length;

	if (duration <= 0) {
		snprintf(out, DURATION_TEXT_SIZE, "0s");
		return out;
	}
	while (unit < last && duration < unit->length)
		unit++;
	length = snprintf(out, DURATION_TEXT_SIZE, "%" PRId64 "%s", duration / unit->length,
			  unit->name);
	rest = unit < last ? duration % unit->length / unit[1].length : 0;
	if (rest)
		snprintf(out + length, DURATION_TEXT_SIZE - (size_t)length, "%" PRId64 "%s", rest,
			 unit[1].name);
	return out;
}
