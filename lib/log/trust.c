/* SPDX-License-Identifier: BSD-2-Clause */
/* Loads the keys and checkpoints that a sealed log is checked against. */
#include "lib/log/trust.h"

#include <errno.h>
#include <limits.h>
#include <string.h>

#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/log/files.h"
#include "lib/log/seal.h"

typedef int take_line(struct log_trust *trust, const struct log_line *line);

/* The signature is the last member. An earlier brace may close an actor, or stand in a name. */
static const char *find_closing_brace(const char *start, size_t length)
{
	static const char last_member[] = ",\"sig\":\"";
	const char *signature = memmem(start, length, last_member, strlen(last_member));

	return signature ? memchr(signature, '}', length - (size_t)(signature - start)) : NULL;
}

/* Takes each record with a good signature, wherever it stands in the text. */
static int take_sealed(const char *text, size_t length, struct log_trust *trust, take_line *take)
{
	const char *end = text + length, *start;
	struct log_line line;
	int err = 0;

	while (!err && (start = memmem(text, (size_t)(end - text), LOG_LINE_START,
				       strlen(LOG_LINE_START)))) {
		size_t rest = (size_t)(end - start);
		const char *brace = find_closing_brace(
			start, rest < LOG_MAX_CHECKPOINT ? rest : LOG_MAX_CHECKPOINT);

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
		array_add(&trust->keys, key);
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
	struct buf text = { 0 };
	int err = log_read_whole(path, SEAL_MAX_KEY_FILE, &text);

	if (!err)
		err = public_keys_parse(&text, &trust->keys);
	buf_free(&text);
	return err ? err : read_key_history(trust, state_dir, take_successor);
}

static int take_anchor(struct log_trust *trust, const struct log_line *line)
{
	struct anchor anchor = { .seq = line->seq, .time = line->time };
	int err = digest_hex(line->text, line->length, anchor.hash);

	seal_key(line->text, line->length, &anchor.signer);
	return err || array_add(&trust->anchors, anchor) ? err : -ENOMEM;
}

static int compare_anchors(const void *a, const void *b)
{
	const struct anchor *first = a, *second = b;

	return first->seq != second->seq ? COMPARE(first->seq, second->seq) :
					   strcmp(first->hash, second->hash);
}

/* The same checkpoint comes from the folder and from syslog, and often twice from there. */
static void sort_and_merge(struct log_trust *trust)
{
	struct anchor *anchors = trust->anchors.items;
	size_t count = trust->anchors.count, kept = 1;

	array_sort(&trust->anchors, compare_anchors);
	for (size_t i = 1; i < count; i++) {
		if (compare_anchors(&anchors[kept - 1], &anchors[i]) == 0)
			anchors[kept - 1].outside |= anchors[i].outside;
		else
			anchors[kept++] = anchors[i];
	}
	trust->anchors.count = kept;
}

int log_trust_add_checkpoints(struct log_trust *trust, const char *path)
{
	size_t before = trust->anchors.count;
	int err = for_each_sealed(path, trust, take_anchor);

	if (trust->anchors.count == before)
		return err ? err : -EBADMSG;
	sort_and_merge(trust);
	return err;
}

int log_trust_add_anchor(struct log_trust *trust, const struct anchor *anchor)
{
	struct anchor *known = array_find(&trust->anchors, anchor, compare_anchors);

	if (known)
		known->stored |= anchor->stored;
	else
		array_insert(&trust->anchors,
			     array_position(&trust->anchors, anchor, compare_anchors), *anchor);
	return trust->anchors.failed ? -ENOMEM : 0;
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
	array_free(&trust->keys);
	array_free(&trust->own_keys);
	array_free(&trust->anchors);
}
