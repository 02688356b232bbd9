/* SPDX-License-Identifier: BSD-2-Clause */
/* Loads the keys and checkpoints that a sealed log is checked against. */
#include "lib/log_trust.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "lib/file.h"
#include "lib/log_files.h"
#include "lib/seal.h"
#include "lib/text.h"

typedef int take_line(struct log_trust *trust, const struct log_line *line);

/* Takes each record with a good signature, wherever it stands in the text. */
static int take_sealed(const char *text, size_t length, struct log_trust *trust, take_line *take)
{
	const char *end = text + length, *start;
	struct log_line line;
	int err = 0;

	while (!err && (start = memmem(text, (size_t)(end - text), LOG_LINE_START,
				       strlen(LOG_LINE_START)))) {
		size_t rest = (size_t)(end - start);
		const char *brace =
			memchr(start, '}', rest < LOG_MAX_CHECKPOINT ? rest : LOG_MAX_CHECKPOINT);

		if (brace && log_line_parse(start, (size_t)(brace + 1 - start), &line) &&
		    log_line_can_anchor(&line))
			err = take(trust, &line);
		text = start + 1;
	}
	return err;
}

static int for_each_sealed(const char *path, struct log_trust *trust, take_line *take)
{
	struct log_file file;
	const char *text;
	size_t length;
	int err = log_file_open_text(&file, path);

	while (!err && (err = log_file_next(&file, &text, &length)) > 0)
		err = take_sealed(text, length, trust, take);
	if (!err)
		err = take_sealed(file.data + file.start, log_file_torn(&file), trust, take);
	log_file_close(&file);
	return err;
}

static int add_key_member(struct log_trust *trust, const struct log_line *line, const char *member)
{
	json_t *record = log_line_json(line);
	struct public_key key;

	if (public_key_parse(json_member_text(record, member, NULL), &key))
		buf_add(&trust->keys, &key, sizeof(key));
	json_decref(record);
	return trust->keys.failed ? -ENOMEM : 0;
}

static int take_successor(struct log_trust *trust, const struct log_line *line)
{
	struct public_key signer;

	if (!log_line_is(line, "key") || !seal_key(line->text, line->length, &signer) ||
	    !public_keys_contain(&trust->keys, &signer))
		return 0;
	return add_key_member(trust, line, "new_key");
}

static int take_predecessor(struct log_trust *trust, const struct log_line *line)
{
	return add_key_member(trust, line, "old_key");
}

/* The history is a help, not a need: each line of it proves itself. */
static int read_key_history(struct log_trust *trust, const char *state_dir, take_line *take)
{
	char path[PATH_MAX];
	int err = path_join(path, state_dir, LOG_KEY_HISTORY);

	return !err && for_each_sealed(path, trust, take) == -ENOMEM ? -ENOMEM : 0;
}

int log_trust_add_keys(struct log_trust *trust, const char *path, const char *state_dir)
{
	int err = public_keys_load(path, &trust->keys);

	return err ? err : read_key_history(trust, state_dir, take_successor);
}

static int take_anchor(struct log_trust *trust, const struct log_line *line)
{
	struct anchor *anchor = BUF_PUSH(&trust->anchors, struct anchor);

	if (!anchor)
		return -ENOMEM;
	anchor->seq = line->seq;
	seal_key(line->text, line->length, &anchor->signer);
	return digest_hex(line->text, line->length, anchor->hash);
}

static int compare_anchors(const void *a, const void *b)
{
	return COMPARE(((const struct anchor *)a)->seq, ((const struct anchor *)b)->seq);
}

int log_trust_add_checkpoints(struct log_trust *trust, const char *path)
{
	size_t before = trust->anchors.length;
	int err = for_each_sealed(path, trust, take_anchor);

	if (trust->anchors.length == before)
		return err ? err : -EBADMSG;
	qsort(trust->anchors.data, BUF_COUNT(&trust->anchors, struct anchor), sizeof(struct anchor),
	      compare_anchors);
	return err;
}

int log_trust_add_folder(struct log_trust *trust, const char *state_dir)
{
	char path[PATH_MAX];
	int err = 0;

	if (!path_join(path, state_dir, LOG_CHECKPOINT))
		err = log_trust_add_checkpoints(trust, path);
	if (err != -ENOMEM && !path_join(path, state_dir, LOG_PUBLIC_KEY))
		err = log_trust_add_keys(trust, path, state_dir);
	if (!err)
		err = read_key_history(trust, state_dir, take_predecessor);
	return err == -ENOMEM ? err : 0;
}

bool log_trust_anchor_counts(const struct log_trust *trust, const struct anchor *anchor,
			     uint64_t first_seq)
{
	return anchor->seq >= first_seq || public_keys_contain(&trust->keys, &anchor->signer);
}

void log_trust_free(struct log_trust *trust)
{
	buf_free(&trust->keys);
	buf_free(&trust->anchors);
}
