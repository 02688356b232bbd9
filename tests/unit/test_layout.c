/* SPDX-License-Identifier: BSD-2-Clause */
/* Table layouts. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "policy/layout.h"

#define SIZE 6
#define TABLE(...) ((const uint16_t[SIZE]){ __VA_ARGS__ })
#define KEYS(...)                                           \
	((struct pkeys){ (const uint16_t[]){ __VA_ARGS__ }, \
			 sizeof((const uint16_t[]){ __VA_ARGS__ }) / sizeof(uint16_t) })

static void assert_table(const uint16_t *found, const uint16_t *expected)
{
	assert_memory_equal(found, expected, SIZE * sizeof(uint16_t));
}

static void stripping_gains_and_moves_nothing(void **state)
{
	uint16_t out[SIZE];

	(void)state;
	layout_strip(TABLE(0x8010, 0xffff, 0x0100, 0x0030), KEYS(0x8020, 0x8100, 0x7fff), out,
		     SIZE);
	assert_table(out, TABLE(0, 0x7fff, 0x0100));
}

static void keys_keep_their_indexes(void **state)
{
	uint16_t out[SIZE];

	(void)state;
	layout_port(TABLE(0x8010, 0x0200, 0x7fff, 0, 0x0100), KEYS(0x8020, 0x0001, 0x8100, 0x7fff),
		    out, SIZE);
	assert_table(out, TABLE(0x8020, 0x0001, 0x7fff, 0, 0x8100));
}

static void index_0_is_given_up_and_repeats_are_dropped(void **state)
{
	uint16_t out[SIZE];

	(void)state;
	layout_port(TABLE(0x7fff, 0x8010, 0x0100, 0x0100), KEYS(0x8010, 0x0100, 0x7fff), out, SIZE);
	assert_table(out, TABLE(0x8010, 0x7fff, 0x0100));
}

static void both_memberships_get_a_slot_each(void **state)
{
	uint16_t out[SIZE];

	(void)state;
	layout_port(TABLE(0x7fff, 0, 0x8055), KEYS(0x7fff, 0x0055, 0x8055), out, SIZE);
	assert_table(out, TABLE(0x7fff, 0x0055, 0x8055));
}

static void a_switch_port_is_packed(void **state)
{
	uint16_t out[SIZE];

	(void)state;
	layout_switch_port(KEYS(0x8010, 0, 0x0055, 0x7fff, 0x8055), out, SIZE);
	assert_table(out, TABLE(0x8010, 0x7fff, 0x8055));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(stripping_gains_and_moves_nothing),
		cmocka_unit_test(keys_keep_their_indexes),
		cmocka_unit_test(index_0_is_given_up_and_repeats_are_dropped),
		cmocka_unit_test(both_memberships_get_a_slot_each),
		cmocka_unit_test(a_switch_port_is_packed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
