/* SPDX-License-Identifier: BSD-2-Clause */
/* Runs every fuzz target on its seeds, among which are the inputs that once showed a fault. */
#include <dirent.h>
#include <limits.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "tests/fuzz/target.h"
#include "tests/unit/scratch.h"

#define MAX_SEED_SIZE 65536
/* Targets choose their options by an input's size. */
#define SIZES 4

static char seeds_folder[PATH_MAX];

static void run_seed(const struct target *target, const char *folder, const char *name)
{
	struct buf text = { 0 };
	char path[PATH_MAX];

	print_message("%s/%s\n", target->name, name);
	assert_int_equal(path_join(path, folder, name), 0);
	assert_int_equal(file_read(path, MAX_SEED_SIZE, &text), 0);
	for (int i = 0; i < SIZES; i++) {
		target->run((struct input){ buf_text(&text), text.length });
		buf_putc(&text, '\n');
	}
	buf_free(&text);
}

static void seeds_break_no_promise(void **state)
{
	(void)state;
	for (const struct target *target = targets; target->name; target++) {
		char folder[PATH_MAX];
		struct dirent *entry;
		size_t count = 0;
		DIR *seeds;

		assert_int_equal(path_join(folder, seeds_folder, target->name), 0);
		seeds = opendir(folder);
		assert_non_null(seeds);
		while (seeds && (entry = readdir(seeds)))
			if (entry->d_name[0] != '.') {
				run_seed(target, folder, entry->d_name);
				count++;
			}
		if (seeds)
			closedir(seeds);
		assert_true(count > 0);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = { scratch_test(seeds_break_no_promise) };
	const char *sources = getenv("srcdir"); /* set by `make check` */
	char path[PATH_MAX];

	if (path_join(path, sources ? sources : ".", "tests/fuzz/seeds") ||
	    !realpath(path, seeds_folder)) {
		print_error("no seeds in %s: set srcdir to the top of the sources\n", path);
		return 1;
	}
	return cmocka_run_group_tests(tests, NULL, NULL);
}
