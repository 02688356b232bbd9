/* SPDX-License-Identifier: BSD-2-Clause */
/* Tests lanes and arbitration weights, by example and on seeded random classes. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "policy/qos/running.h"
#include "tests/unit/seeded.h"

static const struct qos_capacity usual = { 8, 8, 8 };

static unsigned int weight_of(const struct qos_weight *table, size_t entries, unsigned int lane)
{
	unsigned int weight = 0;

	for (size_t i = 0; i < entries && i < QOS_MAX_LANES; i++)
		weight += table[i].lane == lane ? table[i].weight : 0;
	return weight;
}

static void test_a_class_keeps_its_lane(void **state)
{
	const struct qos_class classes[] = { { .sl = 5, .share = 30 },
					     { .sl = 9, .share = 30 },
					     { .sl = 1, .share = 10 } };
	struct qos_tables tables;

	(void)state;
	for (size_t count = 2; count <= 3; count++) {
		qos_tables_build(classes, count, usual, &tables);
		assert_int_equal(tables.lane_of[5], 5);
		assert_int_equal(tables.lane_of[9], 2);
	}
	assert_int_equal(tables.lane_of[9], 2);
}

static void test_level_0_is_never_starved(void **state)
{
	const struct qos_class all = { .sl = 1, .share = 100 };
	struct qos_tables tables;

	(void)state;
	qos_tables_build(&all, 1, usual, &tables);
	assert_int_equal(weight_of(tables.low, 8, 0), 2);
	assert_int_equal(weight_of(tables.low, 8, 1), 200);
}

static void check_tables(const struct qos_class *classes, size_t count, struct qos_capacity room)
{
	unsigned int total = 0, used = 1;
	struct qos_tables tables;

	qos_tables_build(classes, count, room, &tables);
	for (unsigned int lane = 0; lane < room.lanes; lane++)
		total += weight_of(tables.low, room.low_entries, lane);
	assert_true(weight_of(tables.low, room.low_entries, 0) > 0);
	for (size_t i = 0; i < count; i++) {
		unsigned int lane = tables.lane_of[classes[i].sl];
		unsigned int low = weight_of(tables.low, room.low_entries, lane);

		assert_true(lane < room.lanes);
		assert_int_equal(lane == 0, tables.without_lane >> classes[i].sl & 1);
		if (!lane)
			continue;
		assert_false(used >> lane & 1);
		used |= 1u << lane;
		assert_int_equal(weight_of(tables.high, room.high_entries, lane) > 0,
				 classes[i].high_priority);
		assert_in_range(100 * low + 2 * total, classes[i].share * total,
				(classes[i].share + 4) * total);
	}
}

static void check_reading_back(const struct qos_class *classes, size_t count,
			       struct qos_capacity room)
{
	struct qos_running running = { 0 };
	struct qos_tables tables;
	uint16_t levels = 0;

	qos_tables_build(classes, count, room, &tables);
	assert_true(qos_running_from_tables(&running, &tables));
	for (size_t i = 0; i < count; i++) {
		if (tables.without_lane >> classes[i].sl & 1)
			continue;
		levels |= 1u << classes[i].sl;
		assert_int_equal(running.by_sl[classes[i].sl].share, classes[i].share);
		assert_int_equal(running.by_sl[classes[i].sl].high_priority,
				 classes[i].high_priority);
	}
	assert_int_equal(running.levels, levels);
}

static void test_opensms_own_tables_are_no_classes(void **state)
{
	struct qos_running running = { 0 };
	struct qos_tables tables = { .high = { { 0, 4 } } };

	(void)state;
	for (uint8_t lane = 1; lane < 8; lane++) {
		tables.lane_of[lane] = lane;
		tables.low[lane] = (struct qos_weight){ lane, 4 };
	}
	assert_false(qos_running_from_tables(&running, &tables));
}

static void test_classes_find_the_levels_that_they_run_on(void **state)
{
	const struct qos_running running = {
		.by_sl = { [4] = { .sl = 4, .share = 20 }, [5] = { .sl = 5, .share = 20 } },
		.levels = 1 << 4 | 1 << 5,
		.policed = 1 << 4 | 1 << 5,
	};
	/* The first is a tenant's, and its ports also use a service in the second. */
	const struct qos_evidence evidence[3] = { { true, 0 }, { true, 1 << 5 } };
	struct qos_class classes[] = { { .sl = 4, .share = 20, .police = true },
				       { .sl = 6, .share = 20, .police = true },
				       { .sl = 5, .share = 20, .police = true } };

	(void)state;
	assert_true(qos_match_levels(&running, evidence, classes, 3));
	assert_int_equal(classes[0].sl, 5);
	assert_int_equal(classes[1].sl, 4);
	assert_int_equal(classes[2].sl, 0);

	classes[0].sl = 7;
	classes[2] = (struct qos_class){ .sl = 5, .share = 1, .sl_stated = true };
	assert_false(qos_match_levels(&running, evidence, classes, 3));
}

static void test_random_classes_on_random_ports(void **state)
{
	static const uint8_t lanes[] = { 1, 2, 4, 8, 15 };
	uint64_t seed = 4;

	(void)state;
	for (int round = 0; round < 20000; round++) {
		struct qos_class classes[QOS_MAX_LANES] = { 0 };
		struct qos_capacity room = { .lanes = lanes[below(&seed, 5)] };
		unsigned int left = 100;
		size_t count = 0;

		room.low_entries = 1 + below(&seed, 16);
		room.high_entries = below(&seed, 9);
		for (uint8_t sl = 1; sl < QOS_LEVELS && left; sl++) {
			if (below(&seed, 2))
				continue;
			classes[count].sl = sl;
			classes[count].high_priority = !below(&seed, 4);
			if (!classes[count].high_priority)
				classes[count].share = 1 + below(&seed, left);
			left -= classes[count++].share;
		}
		check_tables(classes, count, room);
		check_reading_back(classes, count, room);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_class_keeps_its_lane),
		cmocka_unit_test(test_level_0_is_never_starved),
		cmocka_unit_test(test_opensms_own_tables_are_no_classes),
		cmocka_unit_test(test_classes_find_the_levels_that_they_run_on),
		cmocka_unit_test(test_random_classes_on_random_ports),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
