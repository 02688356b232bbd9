/* SPDX-License-Identifier: BSD-2-Clause */
/* Untrusted text, numbers, names, digests and key tables. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <errno.h>
#include <string.h>

#include "lib/base/digest.h"
#include "lib/base/text.h"
#include "lib/ib/pkey.h"

#define KEYS(...)                                           \
	((struct pkeys){ (const uint16_t[]){ __VA_ARGS__ }, \
			 sizeof((const uint16_t[]){ __VA_ARGS__ }) / sizeof(uint16_t) })

static void test_escape_keeps_text_and_defuses_the_rest(void **state)
{
	static const char override[] = { '\xe2', '\x80', '\xae', 0 };
	static const char *const cases[][2] = {
		{ "caf\xc3\xa9 \xf0\x9f\x99\x82 a\\b", "caf\xc3\xa9 \xf0\x9f\x99\x82 a\\b" },
		{ "\t\n\033\x7f", "\\x09\\x0a\\x1b\\x7f" },
		{ "\xc2\x9b", "\\xc2\\x9b" },
		{ override, "\\xe2\\x80\\xae" },
		{ "\xc0\xaf", "\\xc0\\xaf" },
		{ "\xed\xa0\x80", "\\xed\\xa0\\x80" },
		{ "\xf4\x90\x80\x80", "\\xf4\\x90\\x80\\x80" },
		{ "cut\xe2\x82", "cut\\xe2\\x82" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		json_t *text = json_text(cases[i][0]);

		assert_string_equal(json_string_value(text), cases[i][1]);
		json_decref(text);
	}
}

static void test_escape_of_any_two_bytes_is_utf8_and_stable(void **state)
{
	struct buf once = { 0 };
	struct buf twice = { 0 };

	(void)state;
	for (unsigned int bytes = 0; bytes <= 0xffff; bytes++) {
		const char text[] = { (char)(bytes >> 8), (char)bytes, '\x80', '\xbf' };
		json_t *checked;

		buf_reset(&once);
		buf_reset(&twice);
		text_escape(&once, text, sizeof(text));
		text_escape(&twice, once.data, once.length);
		assert_string_equal(once.data, twice.data);
		checked = json_string(once.data);
		assert_non_null(checked);
		json_decref(checked);
	}
	buf_free(&once);
	buf_free(&twice);
}

static void test_numbers(void **state)
{
	static const char *const bad[] = { "",
					   "0x",
					   "-1",
					   "+1",
					   " 1",
					   "1 ",
					   "1f",
					   "0x1g",
					   "18446744073709551616",
					   "0x10000000000000000" };
	char text[GUID_TEXT_SIZE];
	uint64_t value;

	(void)state;
	assert_true(parse_u64("010", &value) && value == 10);
	assert_true(parse_u64("18446744073709551615", &value) && value == UINT64_MAX);
	assert_true(parse_u64("0XFfff00000000000A", &value));
	assert_string_equal(guid_format(text, value), "0xffff00000000000a");
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_false(parse_u64(bad[i], &value));
}

static void test_names_are_in_one_natural_order(void **state)
{
	static const char *const names[] = {
		"",
		"7",
		"gpu",
		"gpu-1",
		"gpu0",
		"gpu1",
		"GPU01",
		"gpu1a",
		"gpu2",
		"gpu10",
		"gpu10:2",
		"gpu10:10",
		"gpu99999999999999999999999",
		"gpua",
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		for (size_t j = 0; j < ARRAY_SIZE(names); j++)
			assert_int_equal(COMPARE(name_compare(names[i], names[j]), 0),
					 COMPARE(i, j));
	assert_int_equal(name_compare("DGX01", "dgx01"), 0);
}

static const char *suggest(const char *wanted)
{
	static const char *const candidates[] = { "dgx03", "dgx02", "storage",
						  "acme",  "b",     "login1.example.com" };
	struct suggestion suggestion = { .wanted = wanted };

	for (size_t i = 0; i < ARRAY_SIZE(candidates); i++)
		suggestion_offer(&suggestion, candidates[i]);
	return suggestion.best;
}

static void test_suggestions(void **state)
{
	(void)state;
	assert_string_equal(suggest("amce"), "acme");
	assert_string_equal(suggest("Storge"), "storage");
	assert_string_equal(suggest("dgx04"), "dgx02");
	assert_null(suggest("zebra"));
	assert_null(suggest("x"));
	assert_string_equal(suggest("dgx3"), "dgx03");
	assert_string_equal(suggest("DGX00003.ib.example.com"), "dgx03");
	assert_string_equal(suggest("dxg03.example.com"), "dgx03");
	assert_string_equal(suggest("login1"), "login1.example.com");
	assert_null(suggest(".b"));
}

static void test_guids_as_other_tools_print_them(void **state)
{
	static const char *const spellings[] = {
		"0002c90300a1b2c3",
		"2C90300A1B2C3",
		"0002:c903:00a1:b2c3",
		"00:02:c9:03:00:a1:b2:c3",
		"fe80:0000:0000:0000:0002:c903:00a1:b2c3",
		"fe80::2:c903:a1:b2c3",
	};
	static const char *const others[] = {
		"",
		"dead:beef",
		"00:02:c9:a1:b2:c3",
		"0002c90300a1b2c3f",
		"0002c90300a1b2cg",
		"0000000000000000",
		"fe80::",
		"ff12:401b::1",
	};
	uint64_t guid;

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++) {
		assert_true(guid_guess(spellings[i], &guid));
		assert_int_equal(guid, 0x0002c90300a1b2c3);
	}
	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		assert_false(guid_guess(others[i], &guid));
}

static void test_digest_matches_the_standard_vector(void **state)
{
	char digest[DIGEST_TEXT_SIZE];

	(void)state;
	assert_int_equal(digest_hex("abc", 3, digest), 0);
	assert_string_equal(digest,
			    "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
}

static void test_reach_needs_a_shared_key_and_one_full_member(void **state)
{
	(void)state;
	assert_int_equal(pkeys_reach(KEYS(0x10, 0x7fff), KEYS(0x10, 0x7fff)), 0);
	assert_int_equal(pkeys_reach(KEYS(0x8010), KEYS(0x8020)), 0);
	assert_int_equal(pkeys_reach(KEYS(0x8000, 0), KEYS(0x8000, 0)), 0);
	assert_int_equal(pkeys_reach(KEYS(0xffff, 0x10), KEYS(0x7fff, 0x8010)), 0x10);
	assert_int_equal(pkeys_reach(KEYS(0x7fff, 0x8010), KEYS(0xffff, 0x10)), 0x10);
}

static void test_equivalence_minds_index_0_only(void **state)
{
	(void)state;
	assert_true(pkeys_equivalent(KEYS(0x8010, 1, 2), KEYS(0x8010, 0, 2, 0x8000, 1)));
	assert_false(pkeys_equivalent(KEYS(0x8010, 1), KEYS(1, 0x8010)));
	assert_false(pkeys_equivalent(KEYS(0x8010, 1), KEYS(0x8010, 0x8001)));
	assert_false(pkeys_equivalent(KEYS(0x8010), KEYS(0, 0x8010)));
	assert_true(pkeys_cover(KEYS(0x8010), 0x10));
	assert_false(pkeys_cover(KEYS(0x10), 0x8010));
}

static void test_keys_as_json(void **state)
{
	json_t *array = pkeys_to_json(KEYS(0x8000, 0x8010, 0, 0x7fff));
	struct arena *arena = arena_new();
	struct buf text = { 0 };
	struct pkeys table;

	(void)state;
	buf_add_json(&text, array, JSON_COMPACT);
	assert_string_equal(text.data, "[\"0x0000\",\"0x8010\",\"0x7fff\"]");
	assert_int_equal(pkeys_from_json(array, arena, &table), 0);
	assert_true(pkeys_equivalent(table, KEYS(0, 0x8010, 0x7fff)));
	array = json_append(array, json_string("0x10000"));
	assert_int_equal(pkeys_from_json(array, arena, &table), -EINVAL);
	assert_null(json_append(array, NULL));
	buf_free(&text);
	arena_free(arena);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_escape_keeps_text_and_defuses_the_rest),
		cmocka_unit_test(test_escape_of_any_two_bytes_is_utf8_and_stable),
		cmocka_unit_test(test_numbers),
		cmocka_unit_test(test_names_are_in_one_natural_order),
		cmocka_unit_test(test_suggestions),
		cmocka_unit_test(test_guids_as_other_tools_print_them),
		cmocka_unit_test(test_digest_matches_the_standard_vector),
		cmocka_unit_test(test_reach_needs_a_shared_key_and_one_full_member),
		cmocka_unit_test(test_equivalence_minds_index_0_only),
		cmocka_unit_test(test_keys_as_json),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
