/* SPDX-License-Identifier: BSD-2-Clause */
/* A sealed log in the current folder, on a clock that the test sets. */
#ifndef IBTENANT_TESTS_UNIT_LOG_FIXTURE_H
#define IBTENANT_TESTS_UNIT_LOG_FIXTURE_H

#include <limits.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "lib/log/files.h"
#include "lib/log/log.h"
#include "lib/log/reader.h"
#include "tests/unit/scratch.h"

#define STATE "state"
#define FIRST_FILE STATE "/audit/000000000000000001.jsonl"

static int64_t test_time = INT64_C(1600000000) * SECOND;

/* Each reading takes a millisecond. */
static inline int64_t test_clock(void *context)
{
	(void)context;
	return test_time += MILLISECOND;
}

static inline struct log *open_log(const char *state_dir, uint64_t rotate_bytes, int64_t retention)
{
	struct log_options options = { .rotate_bytes = rotate_bytes,
				       .retention = retention,
				       .clock = test_clock };
	struct log *log = log_open(state_dir, &options);

	assert_non_null(log);
	return log;
}

static inline void add_notes(struct log *log, int count)
{
	if (log_wants_snapshot(log))
		log_begin_snapshot(log);
	for (int i = 0; i < count; i++)
		log_append(log, "note", json_pack("{sisi}", "number", i, "of", count));
}

/* Reads the whole log. `key` and `checkpoint` are files; NULL stands for the folder's own. */
static inline const struct log_verdict *verify_with(const char *key, const char *checkpoint)
{
	static struct log_verdict verdict;
	struct log_trust trust = { 0 };
	struct log_reader *reader;
	struct log_line line;
	int got;

	assert_int_equal(log_trust_add_keys(&trust, key ? key : STATE "/audit.pub", STATE), 0);
	assert_int_equal(log_trust_add_checkpoints(&trust, checkpoint ? checkpoint :
									STATE "/audit.checkpoint"),
			 0);
	assert_int_equal(log_reader_open(STATE, &trust, INT64_MIN, 0, &reader), 0);
	while ((got = log_reader_next(reader, &line)) > 0)
		continue;
	assert_int_equal(got, 0);
	verdict = *log_reader_verdict(reader);
	log_reader_close(reader);
	log_trust_free(&trust);
	return &verdict;
}

static inline const struct log_verdict *verify(void)
{
	return verify_with(NULL, NULL);
}

static inline void assert_intact(const struct log_verdict *verdict)
{
	assert_string_equal(verdict->findings[0].message, "");
	assert_int_equal(verdict->problems, 0);
}

static inline void assert_first_finding(const struct log_verdict *verdict, const char *kind,
					uint64_t seq)
{
	assert_true(verdict->finding_count);
	assert_string_equal(verdict->findings[0].kind, kind);
	assert_int_equal(verdict->findings[0].seq, seq);
}

static inline void copy_file(const char *from, const char *to)
{
	struct buf text = { 0 };

	assert_int_equal(file_read(from, SIZE_MAX / 2, &text), 0);
	assert_int_equal(file_publish(to, text.data, text.length, 0600), 0);
	buf_free(&text);
}

#endif
