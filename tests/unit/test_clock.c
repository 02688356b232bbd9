/* SPDX-License-Identifier: BSD-2-Clause */
/* Times and durations as text. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "lib/base/clock.h"
#include "lib/base/util.h"

static void test_times_in_every_accepted_form(void **state)
{
	static const char *const cases[][2] = {
		{ "2024-02-29", "2024-02-29T00:00:00.000000Z" },
		{ "2026-01-01t00:30:00.5+01:00", "2025-12-31T23:30:00.500000Z" },
		{ "2026-01-31 12:00:00.123456789-05:30", "2026-01-31T17:30:00.123456Z" },
		{ "2016-12-31T23:59:60z", "2017-01-01T00:00:00.000000Z" },
		{ "1969-12-31T23:59:59.25Z", "1969-12-31T23:59:59.250000Z" },
	};
	char text[TIME_TEXT_SIZE];
	int64_t time;

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_true(time_parse(cases[i][0], &time));
		assert_string_equal(time_format(text, time), cases[i][1]);
	}
	assert_string_equal(time_format(text, INT64_MAX), "9999-12-31T23:59:59.999999Z");
	assert_string_equal(time_format(text, INT64_MIN), "0000-01-01T00:00:00.000000Z");
}

/* Formatting goes through libc's calendar and parsing through ours. */
static void test_the_two_calendars_agree(void **state)
{
	char text[TIME_TEXT_SIZE];
	int64_t parsed;

	(void)state;
	for (int64_t time = 0; time < 15000000000 * SECOND; time += 500000 * SECOND + 7) {
		assert_true(time_parse(time_format(text, time), &parsed));
		assert_int_equal(parsed, time);
	}
}

static void test_bad_times(void **state)
{
	static const char *const bad[] = {
		"",
		"2026",
		"2026-1-1",
		"2026-13-01",
		"2026-00-01",
		"2026-04-31",
		"2100-02-29",
		"2026-01-01T",
		"2026-01-01T12:00:00",
		"2026-01-01T24:00:00Z",
		"2026-01-01T12:00:00.Z",
		"2026-01-01T12:00:00+1",
		"2026-01-01T12:00:00Zx",
	};
	int64_t time;

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_false(time_parse(bad[i], &time));
}

static void test_durations(void **state)
{
	static const char *const good[][2] = {
		{ "500ms", "500ms" }, { "90", "1m30s" },       { "1.5h", "1h30m" }, { "0", "0s" },
		{ "7d", "7d" },       { "3h12m59s", "3h12m" }, { "0.25", "250ms" },
	};
	static const char *const bad[] = { "",    "s",  "-1s",    "1h30",
					   "5 m", "1w", "36501d", "99999999999999999999s" };
	char text[DURATION_TEXT_SIZE];
	int64_t duration;

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(good); i++) {
		assert_true(duration_parse(good[i][0], &duration));
		assert_string_equal(duration_format(text, duration), good[i][1]);
	}
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_false(duration_parse(bad[i], &duration));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_times_in_every_accepted_form),
		cmocka_unit_test(test_the_two_calendars_agree),
		cmocka_unit_test(test_bad_times),
		cmocka_unit_test(test_durations),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
