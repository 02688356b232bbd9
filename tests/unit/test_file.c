/* SPDX-License-Identifier: BSD-2-Clause */
/* Reading, publishing and removing files. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "tests/unit/scratch.h"

static void test_read_appends_within_its_limit(void **state)
{
	struct buf text = { 0 };
	struct stat status;

	(void)state;
	assert_int_equal(file_publish("a", "12345", 5, 0640), 0);
	assert_int_equal(stat("a", &status), 0);
	assert_int_equal(status.st_mode & 0777, 0640);
	buf_puts(&text, ">");
	assert_int_equal(file_read("a", 4, &text), -EFBIG);
	assert_int_equal(file_read("a", 5, &text), 0);
	assert_string_equal(text.data, ">12345");
	buf_free(&text);
}

static void test_read_refuses_what_is_not_a_file_without_blocking(void **state)
{
	struct buf text = { 0 };

	(void)state;
	assert_int_equal(mkfifo("fifo", 0600), 0);
	assert_int_equal(file_read("fifo", 10, &text), -EINVAL);
	assert_int_equal(file_read(".", 10, &text), -EISDIR);
	assert_int_equal(file_read("missing", 10, &text), -ENOENT);
	assert_int_equal(text.length, 0);
}

static void test_a_pipe_is_held_to_the_limit_too(void **state)
{
	struct buf text = { 0 };
	int ends[2];

	(void)state;
	assert_int_equal(pipe(ends), 0);
	assert_int_equal(file_write_all(ends[1], "123456", 6), 0);
	assert_int_equal(file_read_fd(ends[0], 5, &text), -EFBIG);
	assert_string_equal(buf_text(&text), "");
	close(ends[0]);
	close(ends[1]);
	buf_free(&text);
}

static void test_a_failed_publish_leaves_the_old_file_and_nothing_else(void **state)
{
	struct buf text = { 0 };
	struct rlimit usual;
	int error;

	(void)state;
	assert_int_equal(folder_make("x/y/", 0700), 0);
	assert_int_equal(file_publish("x/y/a", "old", 3, 0600), 0);
	signal(SIGXFSZ, SIG_IGN);
	getrlimit(RLIMIT_FSIZE, &usual);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 4, usual.rlim_max });
	error = file_publish("x/y/a", "too long", 8, 0600);
	setrlimit(RLIMIT_FSIZE, &usual);
	assert_int_equal(error, -EFBIG);
	assert_int_equal(file_read("x/y/a", 10, &text), 0);
	assert_string_equal(text.data, "old");
	assert_int_equal(folder_make("x/y/a", 0700), -ENOTDIR);
	assert_int_equal(unlink("x/y/a"), 0);
	assert_int_equal(rmdir("x/y"), 0);
	buf_free(&text);
}

static void test_remove_follows_no_links(void **state)
{
	(void)state;
	assert_int_equal(folder_make("kept", 0700), 0);
	assert_int_equal(file_publish("kept/a", "", 0, 0600), 0);
	assert_int_equal(folder_make("gone/deep", 0700), 0);
	assert_int_equal(symlink("../../kept", "gone/deep/link"), 0);
	assert_int_equal(symlink("kept", "link"), 0);
	assert_int_equal(folder_remove("gone"), 0);
	assert_int_equal(folder_remove("link/"), 0);
	assert_int_equal(folder_remove("gone"), -ENOENT);
	assert_int_equal(access("kept/a", F_OK), 0);
}

static void test_paths_are_joined_with_one_slash(void **state)
{
	char name[PATH_MAX] = { 0 };
	char path[PATH_MAX];

	(void)state;
	assert_int_equal(path_join(path, "a/", "b"), 0);
	assert_string_equal(path, "a/b");
	memset(name, 'n', PATH_MAX - 2);
	assert_int_equal(path_join(path, "a", name), -ENAMETOOLONG);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(test_read_appends_within_its_limit),
		scratch_test(test_read_refuses_what_is_not_a_file_without_blocking),
		scratch_test(test_a_pipe_is_held_to_the_limit_too),
		scratch_test(test_a_failed_publish_leaves_the_old_file_and_nothing_else),
		scratch_test(test_remove_follows_no_links),
		scratch_test(test_paths_are_joined_with_one_slash),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
