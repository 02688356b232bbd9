/* SPDX-License-Identifier: BSD-2-Clause */
/* Property: whatever is flipped, dropped or swapped in a log, the first record touched is named. */
#include "tests/unit/log_fixture.h"

#include <fcntl.h>
#include <inttypes.h>

#include "tests/unit/seeded.h"

#define ROUNDS 120

/* One file of the log, as it was and as a round leaves it. */
struct victim {
	uint64_t first_seq;
	struct buf good;
	struct buf bad;
};

static uint64_t seed = 235;

static size_t line_start(const struct buf *text, size_t at)
{
	const char *newline = memrchr(text->data, '\n', at);

	return newline ? (size_t)(newline + 1 - text->data) : 0;
}

static size_t line_end(const struct buf *text, size_t at)
{
	return at + strcspn(text->data + at, "\n") + 1;
}

static void keep(struct victim *victim, size_t from, size_t to)
{
	buf_add(&victim->bad, victim->good.data + from, to - from);
}

static void flip_bit(struct victim *victim, size_t at)
{
	keep(victim, 0, victim->good.length);
	((unsigned char *)victim->bad.data)[at] ^= 1U << below(&seed, 8);
}

static void drop_byte(struct victim *victim, size_t at)
{
	keep(victim, 0, at);
	keep(victim, at + 1, victim->good.length);
}

static void swap_bytes(struct victim *victim, size_t at)
{
	size_t other = below(&seed, victim->good.length);

	keep(victim, 0, victim->good.length);
	victim->bad.data[at] = victim->good.data[other];
	victim->bad.data[other] = victim->good.data[at];
}

static void drop_record(struct victim *victim, size_t at)
{
	keep(victim, 0, line_start(&victim->good, at));
	keep(victim, line_end(&victim->good, at), victim->good.length);
}

static void repeat_record(struct victim *victim, size_t at)
{
	keep(victim, 0, line_end(&victim->good, at));
	keep(victim, line_start(&victim->good, at), victim->good.length);
}

static void swap_records(struct victim *victim, size_t at)
{
	const struct buf *good = &victim->good;
	size_t end = line_end(good, at), other;

	if (end == good->length) {
		keep(victim, 0, end);
		return;
	}
	other = end + below(&seed, good->length - end);
	keep(victim, 0, line_start(good, at));
	keep(victim, line_start(good, other), line_end(good, other));
	keep(victim, end, line_start(good, other));
	keep(victim, line_start(good, at), end);
	keep(victim, line_end(good, other), good->length);
}

static void cut_end(struct victim *victim, size_t at)
{
	keep(victim, 0, at);
}

static void cut_start(struct victim *victim, size_t at)
{
	keep(victim, line_end(&victim->good, at), victim->good.length);
}

/* 0 if nothing differs. */
static uint64_t first_record_touched(const struct victim *victim)
{
	const struct buf *good = &victim->good, *bad = &victim->bad;
	uint64_t seq = victim->first_seq;
	size_t at;

	for (at = 0; at < good->length && at < bad->length && good->data[at] == bad->data[at]; at++)
		seq += good->data[at] == '\n';
	return at == good->length && at == bad->length ? 0 : seq;
}

static void overwrite(const char *path, const struct buf *text)
{
	int fd = open(path, O_WRONLY);

	assert_int_equal(file_write_all(fd, buf_text(text), text->length), 0);
	assert_int_equal(ftruncate(fd, (off_t)text->length), 0);
	close(fd);
}

static void try_change(uint64_t file, void (*change)(struct victim *victim, size_t at), size_t kind)
{
	struct victim victim = { .first_seq = file };
	const struct log_finding *finding;
	char path[PATH_MAX];
	uint64_t touched;

	assert_int_equal(log_file_path(path, STATE, file), 0);
	assert_int_equal(file_read(path, SIZE_MAX / 2, &victim.good), 0);
	change(&victim, below(&seed, victim.good.length));
	touched = first_record_touched(&victim);
	overwrite(path, &victim.bad);
	finding = &verify()->findings[0];
	/* With two edits in neighbouring lines, no chain can tell which of them holds the fault. */
	if (!finding->seq != !touched ||
	    llabs((long long)(finding->seq - touched)) > (change == swap_bytes))
		fail_msg("change %zu touched record %" PRIu64 ", but verify said \"%s\"", kind,
			 touched, finding->message);
	overwrite(path, &victim.good);
	buf_free(&victim.good);
	buf_free(&victim.bad);
}

static void every_change_is_caught(void **state)
{
	static void (*const changes[])(struct victim * victim, size_t at) = {
		flip_bit,    flip_bit,      flip_bit,     drop_byte, swap_bytes,
		drop_record, repeat_record, swap_records, cut_end,   cut_start,
	};
	struct log *log = open_log(STATE, 2000, 0);
	struct log_file_numbers files = { 0 };

	(void)state;
	for (int i = 0; i < 8; i++) {
		add_notes(log, 4);
		log_tick(log);
		if (i == 3)
			assert_int_equal(log_rotate_key(log, NULL), 0);
	}
	log_close(log);
	assert_intact(verify());
	assert_int_equal(log_files_list(STATE, &files), 0);
	assert_true(files.count >= 3);
	for (size_t i = 0; i < ROUNDS * ARRAY_SIZE(changes); i++)
		try_change(files.items[below(&seed, files.count)], changes[i % ARRAY_SIZE(changes)],
			   i);
	assert_intact(verify());
	array_free(&files);
}

int main(void)
{
	const struct CMUnitTest tests[] = { scratch_test(every_change_is_caught) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
