/* SPDX-License-Identifier: BSD-2-Clause */
/* Finds a record of the sealed log by its hash, without checking the chain. */
#include "lib/log/mark.h"

#include <errno.h>
#include <string.h>

#include "lib/log/files.h"

static bool is_marked(const struct log_mark *mark, const char *text, size_t length)
{
	char hash[DIGEST_TEXT_SIZE];
	struct log_line line;

	return log_line_parse(text, length, &line) && line.seq == mark->seq &&
	       !digest_hex(text, length, hash) && strcmp(hash, mark->hash) == 0;
}

static int search_file(const char *state_dir, uint64_t number, uint64_t from, struct log_mark *mark)
{
	struct log_file file;
	const char *text;
	size_t length;
	int got = log_file_open(&file, state_dir, number);

	if (!got)
		got = log_file_seek(&file, from, 0);
	while (got >= 0 && (got = log_file_next(&file, &text, &length)) > 0) {
		if (is_marked(mark, text, length)) {
			mark->file = number;
			mark->offset = file.size - length - 1;
			mark->end = file.size;
			break;
		}
	}
	log_file_close(&file);
	return got == -ENOENT || got == -EFBIG ? 0 : got;
}

static int search_head(const char *state_dir, uint64_t number, struct log_mark *mark)
{
	struct log_file file;
	struct log_line line;
	int got = log_file_first_line(&file, state_dir, number, &line);

	if (got > 0)
		got = memcmp(line.prev, mark->hash, DIGEST_TEXT_SIZE - 1) == 0;
	if (got > 0) {
		mark->file = number;
		mark->offset = mark->end = 0;
	}
	log_file_close(&file);
	return got;
}

int log_mark_find(const char *state_dir, struct log_mark *mark)
{
	struct log_file_numbers files = { 0 };
	int got = mark->file ? search_file(state_dir, mark->file, mark->offset, mark) : 0;

	if (!got)
		got = log_files_list(state_dir, &files);
	while (files.count > 1 && files.items[files.count - 1] > mark->seq)
		files.count--;
	if (!got && files.count) {
		uint64_t number = files.items[files.count - 1];

		got = number == mark->seq + 1 ? search_head(state_dir, number, mark) :
						search_file(state_dir, number, 0, mark);
	}
	array_free(&files);
	return got;
}

static int find_last_in_file(const char *state_dir, uint64_t number, uint64_t *last_seq)
{
	struct log_file file;
	struct log_line line;
	const char *text;
	size_t length;
	int got = log_file_open(&file, state_dir, number);

	while (got >= 0 && (got = log_file_next(&file, &text, &length)) > 0)
		if (log_line_parse(text, length, &line))
			*last_seq = line.seq;
	log_file_close(&file);
	return got;
}

int log_find_ends(const char *state_dir, uint64_t *first_seq, uint64_t *last_seq)
{
	struct log_file_numbers files = { 0 };
	int err = log_files_list(state_dir, &files);

	*last_seq = 0;
	for (size_t at = files.count; !err && !*last_seq && at; at--)
		err = find_last_in_file(state_dir, files.items[at - 1], last_seq);
	*first_seq = *last_seq ? files.items[0] : 0;
	array_free(&files);
	return err;
}
