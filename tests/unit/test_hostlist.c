/* SPDX-License-Identifier: BSD-2-Clause */
/* Host lists: expansion, its errors, folding, and agreement with ClusterShell's nodeset. */
#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

#include "lib/base/file.h"
#include "lib/base/hostlist.h"
#include "tests/unit/seeded.h"

#define NODESET "/usr/bin/nodeset"
#define MAX_WORDS 8192

static int collect(const char *name, void *out)
{
	buf_printf(out, "%s ", name);
	return 0;
}

static struct buf expand(const char *list)
{
	struct buf names = { 0 };
	const char *problem;

	assert_int_equal(hostlist_expand(list, collect, &names, &problem), 0);
	return names;
}

static int compare_words(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* Cuts `text` into its distinct words, sorted. */
static size_t split(char *text, const char **words)
{
	size_t count = 0, distinct = 0;

	for (char *word = strtok(text, " \n"); word; word = strtok(NULL, " \n")) {
		assert_true(count < MAX_WORDS);
		words[count++] = word;
	}
	qsort(words, count, sizeof(*words), compare_words);
	for (size_t i = 0; i < count; i++)
		if (!distinct || strcmp(words[distinct - 1], words[i]) != 0)
			words[distinct++] = words[i];
	return distinct;
}

/* Frees both. */
static void assert_same_words(struct buf a, struct buf b)
{
	static const char *in_a[MAX_WORDS], *in_b[MAX_WORDS];
	size_t count = split(a.data, in_a);

	assert_int_equal(count, split(b.data, in_b));
	for (size_t i = 0; i < count; i++)
		assert_string_equal(in_a[i], in_b[i]);
	buf_free(&a);
	buf_free(&b);
}

static struct buf fold(const char *list)
{
	static const char *words[MAX_WORDS];
	struct buf names = expand(list), folded = { 0 };

	hostlist_compress(words, split(names.data, words), ",", &folded);
	buf_free(&names);
	return folded;
}

static void expands_in_order(void **state)
{
	static const char *const cases[][2] = {
		{ "a", "a " },
		{ "gpu[08-10,07]", "gpu08 gpu09 gpu10 gpu07 " },
		{ "n[9-10]x", "n9x n10x " },
		{ "gpu[099-100],gpu[999-1000]", "gpu099 gpu100 gpu999 gpu1000 " },
		{ "r[1-2]:mlx5_[0-1]", "r1:mlx5_0 r1:mlx5_1 r2:mlx5_0 r2:mlx5_1 " },
		{ " a , b[0, 2 - 3] ", "a b0 b2 b3 " },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct buf names = expand(cases[i][0]);

		assert_string_equal(names.data, cases[i][1]);
		buf_free(&names);
	}
}

static void refuses_before_visiting(void **state)
{
	static const char *const cases[][2] = {
		{ "", "empty" },
		{ "a,,b", "empty" },
		{ "a b", "commas" },
		{ "a,b[1-2", "never closed" },
		{ "a,b[1-", "never closed" },
		{ "b1]", "no '['" },
		{ "b[]", "numbers and ranges" },
		{ "b[a-c]", "numbers and ranges" },
		{ "b[1-8/2]", "numbers and ranges" },
		{ "b[[1]]", "numbers and ranges" },
		{ "b[4-1]", "backwards" },
		{ "b[1-04]", "padded" },
		{ "b[001-04]", "padded" },
		{ "b[0-262144]", "more than 262144" },
		{ "b[1-512]c[1-513]", "more than 262144" },
		{ "b[1-262144],c", "more than 262144" },
		{ "b[1-99999999999999999999]", "18 digits" },
	};
	struct buf names = { 0 };
	const char *problem;
	char too_long[260] = { 0 };

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_int_equal(hostlist_expand(cases[i][0], collect, &names, &problem), -EINVAL);
		assert_non_null(strstr(problem, cases[i][1]));
	}
	snprintf(too_long, sizeof(too_long), "%0253d[100]", 0);
	assert_int_equal(hostlist_expand(too_long, collect, &names, &problem), -EINVAL);
	assert_non_null(strstr(problem, "longer than 255"));
	assert_int_equal(names.length, 0);
}

static void folds_as_people_do(void **state)
{
	static const char *const cases[][2] = {
		{ "gpu03,gpu01,gpu02,gpu07", "gpu[01-03,07]" },
		{ "n10,n9,login,m1", "login,m1,n[9-10]" },
		{ "gpu[01-04]:mlx5_[0-7]", "gpu[01-04]:mlx5_[0-7]" },
		{ "n9,n010", "n[9,010]" },
		{ "0x01,0x02", "0x01,0x02" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct buf folded = fold(cases[i][0]);

		assert_string_equal(folded.data, cases[i][1]);
		buf_free(&folded);
	}
}

static struct buf random_list(uint64_t seed)
{
	struct buf list = { 0 };

	for (int pattern = 0; pattern < 60; pattern++) {
		buf_printf(&list, "%s%c", pattern ? "," : "", 'a' + (int)below(&seed, 6));
		for (int brackets = 1 + (int)below(&seed, 2); brackets; brackets--) {
			int width = (int)below(&seed, 4), first = (int)below(&seed, 110);

			buf_printf(&list, "[%0*d-%0*d,%0*d]x", width, first, width,
				   first + (int)below(&seed, 6), width, (int)below(&seed, 200));
		}
	}
	return list;
}

static void folding_loses_nothing(void **state)
{
	(void)state;
	for (unsigned int seed = 1; seed <= 20; seed++) {
		struct buf list = random_list(seed), folded = fold(list.data);

		assert_same_words(expand(list.data), expand(folded.data));
		buf_free(&list);
		buf_free(&folded);
	}
}

static struct buf nodeset(const char *list)
{
	struct buf command = { 0 }, names = { 0 };
	FILE *pipe;

	buf_printf(&command, NODESET " -e '%s'", list);
	pipe = popen(command.data, "r"); /* NOLINT(cert-env33-c): the text is this test's own */
	assert_non_null(pipe);
	assert_int_equal(file_read_fd(fileno(pipe), 1U << 20, &names), 0);
	assert_int_equal(pclose(pipe), 0);
	buf_free(&command);
	return names;
}

static void agrees_with_nodeset(void **state)
{
	struct buf list, folded;

	(void)state;
	if (access(NODESET, X_OK))
		skip();
	list = random_list(1);
	folded = fold(list.data);
	assert_same_words(expand(list.data), nodeset(list.data));
	assert_same_words(expand(list.data), nodeset(folded.data));
	buf_free(&list);
	buf_free(&folded);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(expands_in_order),    cmocka_unit_test(refuses_before_visiting),
		cmocka_unit_test(folds_as_people_do),  cmocka_unit_test(folding_loses_nothing),
		cmocka_unit_test(agrees_with_nodeset),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
