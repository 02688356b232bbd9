/* SPDX-License-Identifier: BSD-2-Clause */
/* The sealed log's writer, through crashes, full disks, lost files and lost keys. */
#include "tests/unit/log_fixture.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "lib/base/text.h"

/* The last record of a type, valid until the next call. NULL if there is none. */
static json_t *last_record(const char *type)
{
	static json_t *record;
	struct log_reader *reader;
	struct log_line line;

	json_decref(record);
	record = NULL;
	assert_int_equal(log_reader_open(STATE, NULL, INT64_MIN, 0, &reader), 0);
	while (log_reader_next(reader, &line) > 0) {
		if (!log_line_is(&line, type))
			continue;
		json_decref(record);
		record = log_line_json(&line);
		assert_non_null(record);
	}
	log_reader_close(reader);
	return record;
}

/* Records 1 to 3 open the log, 4 to 8 are notes, and 9 is the closing checkpoint. */
static void write_short_log(void)
{
	struct log *log = open_log(STATE, 0, 0);

	log_set_generation(log, 7);
	add_notes(log, 5);
	log_close(log);
}

static void reopen_and_add(void)
{
	struct log *log = open_log(STATE, 0, 0);

	add_notes(log, 1);
	log_close(log);
}

static off_t size_of(const char *path)
{
	struct stat status;

	assert_int_equal(stat(path, &status), 0);
	return status.st_size;
}

static void limit_file_size(rlim_t size)
{
	struct rlimit limit;

	signal(SIGXFSZ, SIG_IGN);
	assert_int_equal(getrlimit(RLIMIT_FSIZE, &limit), 0);
	limit.rlim_cur = size ? size : limit.rlim_max;
	assert_int_equal(setrlimit(RLIMIT_FSIZE, &limit), 0);
}

static void chain_goes_on_across_restarts(void **state)
{
	struct stat status;
	struct log *log;

	(void)state;
	write_short_log();
	assert_int_equal(stat(STATE "/audit.key", &status), 0);
	assert_int_equal(status.st_mode & 0777, 0600);
	log = open_log(STATE, 0, 0);
	assert_int_equal(log_last_generation(log), 7);
	assert_true(log_wants_snapshot(log));
	assert_true(log_is_current(STATE));
	add_notes(log, 2);
	assert_int_equal(log_commit(log), 0);
	assert_intact(verify());
	assert_int_equal(verify()->signed_seq, 9);
	log_tick(log);
	log_tick(log);
	assert_int_equal(verify()->signed_seq, 13);
	test_time += 10 * MINUTE;
	log_tick(log);
	assert_int_equal(verify()->signed_seq, 14);
	log_close(log);
	assert_false(log_is_current(STATE));
	assert_intact(verify());
}

static void second_writer_waits_its_turn(void **state)
{
	struct log *first = open_log(STATE, 0, 0), *second = open_log(STATE, 0, 0);

	(void)state;
	add_notes(second, 1);
	assert_int_equal(log_commit(second), -EBUSY);
	add_notes(first, 3);
	log_close(first);
	assert_int_equal(log_commit(second), 0);
	log_close(second);
	assert_intact(verify());
}

static void lent_log_keeps_order_and_times(void **state)
{
	struct log *log = open_log(STATE, 0, 0), *writer;
	struct buf text = { 0 };

	(void)state;
	log_append(log, "before", json_object());
	writer = log_lend(log);
	log_append(log, "meanwhile", json_object());
	assert_int_equal(log_commit(log), -EINPROGRESS);
	log_fall_behind(log_note_overdue(log));
	assert_false(log_is_current(STATE));
	test_time += 5 * MINUTE;
	log_tick(writer);
	log_take_back(log, writer);
	assert_int_equal(log_commit(log), 0);
	assert_true(log_is_current(STATE));
	log_close(log);
	assert_intact(verify());

	assert_int_equal(file_read(FIRST_FILE, SIZE_MAX / 2, &text), 0);
	assert_non_null(strstr(text.data, "\"before\""));
	assert_non_null(strstr(strstr(text.data, "\"before\""), "\"gap\""));
	assert_non_null(strstr(strstr(text.data, "\"gap\""), "\"meanwhile\""));
	assert_null(strstr(text.data, "\"clock\""));
	buf_free(&text);
}

static void full_disk_leaves_no_half_line(void **state)
{
	struct log *log = open_log(STATE, 0, 0);
	off_t size = size_of(FIRST_FILE);
	int err;

	(void)state;
	add_notes(log, 4);
	limit_file_size((rlim_t)size + 200);
	err = log_commit(log);
	log_tick(log);
	limit_file_size(0);
	assert_int_equal(err, -EFBIG);
	assert_int_equal(size_of(FIRST_FILE), size);
	assert_false(log_is_current(STATE));
	assert_int_equal(log_commit(log), 0);
	assert_false(log_wants_snapshot(log));
	log_close(log);
	assert_intact(verify());
	assert_int_equal(json_member_integer(last_record("gap"), "lost", -1), 0);
	assert_int_equal(json_member_integer(last_record("note"), "number", -1), 3);
}

static void long_outage_counts_what_it_loses(void **state)
{
	struct log *log = open_log(STATE, 0, 0);
	int err;

	(void)state;
	add_notes(log, 1);
	limit_file_size(1);
	err = log_commit(log);
	limit_file_size(0);
	assert_int_equal(err, -EFBIG);
	for (int i = 0; i < 20; i++)
		log_append(log, "large", json_pack("{so}", "text", json_sprintf("%1048576d", i)));
	assert_false(log_wants_snapshot(log));
	assert_int_equal(log_commit(log), 0);
	assert_true(log_wants_snapshot(log));
	log_close(log);
	assert_int_equal(json_member_integer(last_record("gap"), "lost", -1), 4);
}

static void removed_folder_is_noticed(void **state)
{
	struct log *log = open_log(STATE, 0, 0);

	(void)state;
	add_notes(log, 2);
	assert_int_equal(log_commit(log), 0);
	assert_int_equal(folder_remove(STATE), 0);
	log_tick(log);
	assert_true(log_wants_snapshot(log));
	assert_non_null(log_damage(log));
	log_close(log);
	assert_first_finding(verify(), "cut_head", 1);
	assert_int_equal(verify()->problems, 1);
	assert_string_equal(json_member_text(last_record("damage"), "kind", ""), "removed");
}

static void folder_that_comes_back_is_no_damage(void **state)
{
	struct log *log = open_log(STATE, 0, 0);

	(void)state;
	assert_int_equal(rename(STATE "/audit", "away"), 0);
	assert_int_equal(file_publish(STATE "/audit", "", 0, 0644), 0);
	add_notes(log, 2);
	assert_true(log_commit(log) < 0);
	assert_int_equal(unlink(STATE "/audit"), 0);
	assert_int_equal(rename("away", STATE "/audit"), 0);
	assert_int_equal(log_commit(log), 0);
	assert_null(log_damage(log));
	log_close(log);
	assert_intact(verify());
}

static void torn_tail_is_dropped_and_recorded(void **state)
{
	FILE *file;

	(void)state;
	write_short_log();
	file = fopen(FIRST_FILE, "a");
	assert_non_null(file);
	fputs("{\"v\":1,\"se", file);
	fclose(file);
	assert_intact(verify());
	assert_int_equal(verify()->torn_bytes, 10);
	reopen_and_add();
	assert_intact(verify());
	assert_int_equal(json_member_integer(last_record("opened"), "torn_bytes", 0), 10);
}

static void crash_after_making_a_file_is_no_damage(void **state)
{
	(void)state;
	write_short_log();
	assert_int_equal(file_publish(STATE "/audit/000000000000000010.jsonl", "{\"v", 3, 0640), 0);
	assert_intact(verify());
	reopen_and_add();
	assert_intact(verify());
	assert_int_equal(verify()->last_seq, 12);
}

static void cut_log_is_not_healed(void **state)
{
	off_t size;

	(void)state;
	write_short_log();
	size = size_of(FIRST_FILE) - 10;
	assert_int_equal(truncate(FIRST_FILE, size), 0);
	assert_first_finding(verify(), "cut_tail", 9);
	reopen_and_add();
	reopen_and_add();
	assert_int_equal(size_of(FIRST_FILE), size);
	assert_first_finding(verify(), "malformed", 9);
	assert_string_equal(json_member_text(last_record("damage"), "kind", ""), "cut");
}

static void emptied_log_is_not_healed(void **state)
{
	(void)state;
	write_short_log();
	assert_int_equal(truncate(FIRST_FILE, 0), 0);
	assert_first_finding(verify(), "cut_tail", 1);
	reopen_and_add();
	assert_first_finding(verify(), "missing", 1);
}

static void log_removed_with_its_checkpoint_is_not_healed(void **state)
{
	(void)state;
	write_short_log();
	assert_int_equal(unlink(FIRST_FILE) | unlink(STATE "/audit.checkpoint"), 0);
	reopen_and_add();
	assert_first_finding(verify(), "unanchored", 2);
}

static void damaged_key_is_replaced_in_the_open(void **state)
{
	struct buf both = { 0 };

	(void)state;
	write_short_log();
	assert_int_equal(file_read(STATE "/audit.pub", 4096, &both), 0);
	assert_int_equal(truncate(STATE "/audit.key", 50), 0);
	reopen_and_add();
	assert_int_equal(size_of(STATE "/audit.key.damaged"), 50);
	assert_first_finding(verify(), "key_lost", 12);
	assert_int_equal(verify()->breaks, 0);
	assert_int_equal(file_read(STATE "/audit.pub", 4096, &both), 0);
	assert_int_equal(file_publish("both.pub", both.data, both.length, 0644), 0);
	assert_intact(verify_with("both.pub", NULL));
	buf_free(&both);
}

static void rotation_cut_short_by_a_crash_is_finished(void **state)
{
	struct log *log;

	(void)state;
	write_short_log();
	copy_file(STATE "/audit.key", "old.key");
	log = open_log(STATE, 0, 0);
	assert_int_equal(log_rotate_key(log, NULL), 0);
	log_close(log);
	assert_int_equal(rename(STATE "/audit.key", STATE "/audit.key.next"), 0);
	copy_file("old.key", STATE "/audit.key");
	reopen_and_add();
	assert_int_equal(access(STATE "/audit.key.next", F_OK), -1);
	reopen_and_add();
	assert_intact(verify());
}

static void first_key_outlives_rotations_and_retention(void **state)
{
	struct log *log = open_log(STATE, 1000, 10 * MINUTE);
	char path[PATH_MAX];
	uint64_t first;

	(void)state;
	copy_file(STATE "/audit.pub", "first.pub");
	for (int minute = 0; minute < 30; minute++) {
		add_notes(log, 4);
		log_tick(log);
		if (minute == 2 || minute == 4 || minute == 25)
			assert_int_equal(log_rotate_key(log, NULL), 0);
		test_time += MINUTE;
	}
	log_close(log);
	assert_intact(verify());
	assert_intact(verify_with("first.pub", NULL));
	first = verify()->first_seq;
	assert_in_range(test_time - verify()->first_time, 10 * MINUTE, 15 * MINUTE);
	assert_int_equal(log_file_path(path, STATE, first), 0);
	assert_int_equal(unlink(path), 0);
	assert_first_finding(verify(), "cut_head", first);
}

static void log_rewritten_under_another_key_is_caught(void **state)
{
	(void)state;
	write_short_log();
	copy_file(STATE "/audit.pub", "real.pub");
	copy_file(STATE "/audit.checkpoint", "real.checkpoint");
	assert_int_equal(folder_remove(STATE), 0);
	write_short_log();
	assert_intact(verify());
	assert_first_finding(verify_with("real.pub", NULL), "wrong_key", 1);
	assert_first_finding(verify_with(NULL, "real.checkpoint"), "foreign_checkpoint", 9);
}

static void log_rewritten_under_its_own_key_is_caught(void **state)
{
	(void)state;
	write_short_log();
	copy_file(STATE "/audit.key", "real.key");
	copy_file(STATE "/audit.checkpoint", "real.checkpoint");
	assert_int_equal(folder_remove(STATE), 0);
	assert_int_equal(mkdir(STATE, 0700), 0);
	copy_file("real.key", STATE "/audit.key");
	write_short_log();
	assert_intact(verify());
	assert_first_finding(verify_with(NULL, "real.checkpoint"), "rewritten", 9);
}

static void time_rises_when_the_clock_steps_back(void **state)
{
	struct log *log = open_log(STATE, 0, 0);
	int64_t before = test_time, time, clock;

	(void)state;
	test_time -= 60 * MINUTE;
	add_notes(log, 1);
	log_close(log);
	assert_true(time_parse(json_member_text(last_record("note"), "time", ""), &time));
	assert_true(time_parse(json_member_text(last_record("note"), "clock", ""), &clock));
	assert_in_range(time, before - SECOND, before + SECOND);
	assert_in_range(before - clock, 59 * MINUTE, 61 * MINUTE);
	assert_intact(verify());
}

static void fields_cannot_pose_as_the_prefix(void **state)
{
	struct log *log = open_log(STATE, 0, 0);

	(void)state;
	log_append(log, "note", json_pack("{sssi}", "type", "stop", "seq", 1));
	log_close(log);
	assert_string_equal(json_member_text(last_record("note"), "event_type", ""), "stop");
	assert_int_equal(json_member_integer(last_record("note"), "seq", 0), 4);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(chain_goes_on_across_restarts),
		scratch_test(second_writer_waits_its_turn),
		scratch_test(lent_log_keeps_order_and_times),
		scratch_test(full_disk_leaves_no_half_line),
		scratch_test(long_outage_counts_what_it_loses),
		scratch_test(removed_folder_is_noticed),
		scratch_test(folder_that_comes_back_is_no_damage),
		scratch_test(torn_tail_is_dropped_and_recorded),
		scratch_test(crash_after_making_a_file_is_no_damage),
		scratch_test(cut_log_is_not_healed),
		scratch_test(emptied_log_is_not_healed),
		scratch_test(log_removed_with_its_checkpoint_is_not_healed),
		scratch_test(damaged_key_is_replaced_in_the_open),
		scratch_test(rotation_cut_short_by_a_crash_is_finished),
		scratch_test(first_key_outlives_rotations_and_retention),
		scratch_test(log_rewritten_under_another_key_is_caught),
		scratch_test(log_rewritten_under_its_own_key_is_caught),
		scratch_test(time_rises_when_the_clock_steps_back),
		scratch_test(fields_cannot_pose_as_the_prefix),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
