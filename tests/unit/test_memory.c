/* SPDX-License-Identifier: BSD-2-Clause */
/* Arenas, buffers and diagnostics. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <errno.h>
#include <string.h>

#include "lib/base/arena.h"
#include "lib/base/diag.h"

static void test_arena_gives_zeroed_aligned_separate_memory(void **state)
{
	struct arena *arena = arena_new();
	unsigned char *blocks[300];

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(blocks); i++) {
		assert_string_equal(arena_strndup(arena, "odd length", 3), "odd");
		blocks[i] = arena_alloc(arena, i * 37 + 1);
		assert_int_equal((uintptr_t)blocks[i] % _Alignof(max_align_t), 0);
		assert_int_equal(blocks[i][0] | blocks[i][i * 37], 0);
		memset(blocks[i], (int)(i % 255) + 1, i * 37 + 1);
	}
	for (size_t i = 0; i < ARRAY_SIZE(blocks); i++) {
		assert_int_equal(blocks[i][0], i % 255 + 1);
		assert_int_equal(blocks[i][i * 37], i % 255 + 1);
	}
	assert_string_equal(arena_printf(arena, "%s/%d", "leaf", 7), "leaf/7");
	assert_int_equal((uintptr_t)arena_array(arena, 3, sizeof(uint64_t)) % 8, 0);
	arena_free(arena);
}

static void test_arena_refuses_sizes_that_overflow(void **state)
{
	struct arena *arena = arena_new();

	(void)state;
	assert_null(arena_array(arena, SIZE_MAX / 2 + 2, 2));
	assert_null(arena_alloc(arena, SIZE_MAX));
	assert_non_null(arena_array(arena, 0, 8));
	arena_free(arena);
}

static void test_buffer_formats_across_every_growth(void **state)
{
	(void)state;
	for (int width = 1; width < 300; width++) {
		struct buf buf = { 0 };

		buf_putc(&buf, '<');
		buf_printf(&buf, "%*d", width, 7);
		assert_int_equal(buf.length, width + 1);
		assert_string_equal(buf_text(&buf) + width, "7");
		buf_free(&buf);
	}
}

static void test_failed_buffer_keeps_its_content_until_reset(void **state)
{
	struct buf buf = { 0 };

	(void)state;
	assert_string_equal(buf_text(&buf), "");
	buf_puts(&buf, "kept");
	assert_null(buf_extend(&buf, SIZE_MAX));
	buf_printf(&buf, "%s", "lost");
	assert_true(buf.failed);
	assert_string_equal(buf_text(&buf), "kept");
	buf_reset(&buf);
	buf_puts(&buf, "again");
	assert_string_equal(buf_text(&buf), "again");
	buf_free(&buf);
}

static void test_diagnostics_are_escaped_and_survive_json(void **state)
{
	struct diags diags = { 0 };
	struct diags copy = { 0 };
	struct buf text = { 0 };
	json_t *array;

	(void)state;
	diag_error(&diags, (struct place){ "a\n.conf", 3 }, "bad %s", "\033[2J\xff");
	diag_warning(&diags, WHOLE_FILE("b.conf"), "odd");
	assert_int_equal(diag_no_memory(&diags), -ENOMEM);
	array = diags_to_json(&diags);
	diags_from_json(&copy, array);
	diags_format(&copy, &text);
	assert_string_equal(buf_text(&text), "a\\x0a.conf:3: error: bad \\x1b[2J\\xff\n"
					     "b.conf: warning: odd\n"
					     "error: out of memory\n");
	assert_int_equal(copy.errors, 2);
	assert_int_equal(copy.warnings, 1);
	json_decref(array);
	buf_free(&text);
	diags_free(&copy);
	diags_free(&diags);
}

static void test_a_flood_of_warnings_does_not_hide_an_error(void **state)
{
	struct diags diags = { 0 };
	struct diags merged = { 0 };
	struct buf text = { 0 };

	(void)state;
	for (int i = 0; i < DIAG_MAX + 5; i++)
		diag_warning(&diags, NOWHERE, "warning %d", i);
	diag_error(&diags, NOWHERE, "the cause");
	diags_merge(&merged, &diags);
	diags_format(&merged, &text);
	assert_non_null(
		strstr(text.data, "error: the cause\nnote: 6 more messages are not shown\n"));
	assert_int_equal(merged.warnings, DIAG_MAX + 5);
	assert_int_equal(merged.errors, 1);
	buf_free(&text);
	diags_free(&merged);
	diags_free(&diags);
}

static void test_a_flood_of_one_kind_does_not_hide_another(void **state)
{
	struct diags diags = { 0 };
	struct buf text = { 0 };

	(void)state;
	for (int i = 0; i < DIAG_MAX + 5; i++)
		diag_warning(&diags, NOWHERE, "gpu%d is absent", i);
	diag_warning(&diags, NOWHERE, "leaf1 cannot enforce");
	diag_warning(&diags, NOWHERE, "leaf2 cannot enforce");
	diags_format(&diags, &text);
	assert_non_null(
		strstr(text.data, "leaf1 cannot enforce\nnote: 6 more messages are not shown\n"));
	buf_free(&text);
	diags_free(&diags);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_arena_gives_zeroed_aligned_separate_memory),
		cmocka_unit_test(test_arena_refuses_sizes_that_overflow),
		cmocka_unit_test(test_buffer_formats_across_every_growth),
		cmocka_unit_test(test_failed_buffer_keeps_its_content_until_reset),
		cmocka_unit_test(test_diagnostics_are_escaped_and_survive_json),
		cmocka_unit_test(test_a_flood_of_warnings_does_not_hide_an_error),
		cmocka_unit_test(test_a_flood_of_one_kind_does_not_hide_another),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
