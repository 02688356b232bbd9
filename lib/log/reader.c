/* SPDX-License-Identifier: BSD-2-Clause */
/* Streams a sealed log's files through its checks. */
#include "lib/log/check.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "lib/log/files.h"

struct log_reader {
	char *state_dir;
	struct log_trust own_trust;
	struct log_check check;
	struct log_file_numbers files;
	size_t next_file;
	uint64_t number; /* of the open file */
	struct log_file file;
	bool ended;
};

static bool has_next_file(const struct log_reader *reader)
{
	return reader->next_file < reader->files.count;
}

static size_t find_first_file(const struct log_reader *reader, int64_t time)
{
	const uint64_t *files = reader->files.items;
	size_t at = time == INT64_MIN ? 0 : reader->files.count;
	int64_t start;

	while (at--)
		if (!log_file_start_time(reader->state_dir, files[at], &start) && start <= time)
			return at;
	return 0;
}

int log_reader_open(const char *state_dir, const struct log_trust *trust, int64_t time,
		    size_t files_back, struct log_reader **out)
{
	struct log_reader *reader = calloc(1, sizeof(*reader));
	int err;

	if (!reader)
		return -ENOMEM;
	reader->file.fd = -1;
	reader->state_dir = strdup(state_dir);
	reader->check.hasher = hasher_new();
	reader->check.trust = trust ? trust : &reader->own_trust;
	err = reader->state_dir && reader->check.hasher ? 0 : -ENOMEM;
	if (!err && !trust)
		err = log_trust_add_folder(&reader->own_trust, state_dir);
	if (!err)
		err = log_files_list(state_dir, &reader->files);
	reader->check.disowned = calloc(reader->check.trust->anchors.count + 1, sizeof(bool));
	if (!err && !reader->check.disowned)
		err = -ENOMEM;
	if (err) {
		log_reader_close(reader);
		return err;
	}
	reader->next_file = find_first_file(reader, time);
	reader->next_file -= files_back < reader->next_file ? files_back : reader->next_file;
	reader->check.whole = reader->next_file == 0;
	*out = reader;
	return 0;
}

int log_reader_resume(const char *state_dir, const struct log_trust *trust,
		      const struct log_mark *mark, struct log_reader **out)
{
	struct log_reader *reader;
	int err = log_reader_open(state_dir, trust, INT64_MIN, 0, &reader);

	if (err)
		return err;
	while (has_next_file(reader) && reader->files.items[reader->next_file] <= mark->file)
		reader->next_file++;
	reader->number = mark->file;
	reader->check.whole = false;
	check_resumes(&reader->check, mark);
	err = log_file_open(&reader->file, state_dir, mark->file);
	if (!err)
		err = log_file_seek(&reader->file, mark->end,
				    mark->seq < mark->file ? 0 : mark->seq + 1 - mark->file);
	if (err)
		log_reader_close(reader);
	else
		*out = reader;
	return err;
}

void log_reader_close(struct log_reader *reader)
{
	if (!reader)
		return;
	log_file_close(&reader->file);
	log_trust_free(&reader->own_trust);
	hasher_free(reader->check.hasher);
	buf_free(&reader->check.waiting);
	array_free(&reader->check.signers);
	free(reader->check.disowned);
	array_free(&reader->files);
	free(reader->state_dir);
	free(reader);
}

static int open_next_file(struct log_reader *reader)
{
	int err;

	if (!has_next_file(reader)) {
		check_log_ends(&reader->check);
		reader->ended = true;
		return 0;
	}
	reader->number = reader->files.items[reader->next_file++];
	check_file_begins(&reader->check, reader->number);
	err = log_file_open(&reader->file, reader->state_dir, reader->number);
	if (err)
		log_file_close(&reader->file);
	return err;
}

static int read_line(struct log_reader *reader, struct log_line *line)
{
	struct log_file *file = &reader->file;
	const char *text;
	size_t length;
	int got = log_file_next(file, &text, &length);

	if (got > 0)
		return check_line(&reader->check, text, length,
				  (struct spot){ 0, reader->number, file->lines }, line);
	if (got < 0 && got != -EFBIG)
		return got;
	check_file_ends(&reader->check, reader->number, file->lines, log_file_torn(file),
			!got && !has_next_file(reader));
	log_file_close(file);
	return 0;
}

int log_reader_next(struct log_reader *reader, struct log_line *line)
{
	int got = 0;

	while (!got && !reader->ended)
		got = reader->file.fd < 0 ? open_next_file(reader) : read_line(reader, line);
	return got;
}

const struct log_verdict *log_reader_verdict(struct log_reader *reader)
{
	check_waiting_seals(&reader->check);
	return &reader->check.verdict;
}

void log_reader_stop(struct log_reader *reader)
{
	check_reading_ends(&reader->check);
}

uint64_t log_reader_breaks(const struct log_reader *reader)
{
	return reader->check.verdict.breaks;
}

bool log_reader_is_whole(const struct log_reader *reader)
{
	return reader->check.whole;
}

uint64_t log_reader_file(const struct log_reader *reader)
{
	return reader->number;
}

struct log_mark log_reader_mark(const struct log_reader *reader, const struct log_line *line)
{
	struct log_mark mark = { .seq = line->seq,
				 .time = line->time,
				 .file = reader->number,
				 .offset = reader->file.size - line->length - 1,
				 .end = reader->file.size };

	memcpy(mark.hash, reader->check.last.hash, sizeof(mark.hash));
	return mark;
}

bool log_reader_owns(const struct log_reader *reader, size_t index)
{
	return check_owns_anchor(&reader->check, index);
}
