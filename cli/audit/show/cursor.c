/* SPDX-License-Identifier: BSD-2-Clause */
/* A feed's cursor. It knows records by their hashes, so logs may move or come in another order. */
#include "cli/audit/show/cursor.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "cli/common/logs/failure.h"
#include "lib/base/file.h"
#include "lib/base/text.h"

#define FORMAT 1
#define MAX_SIZE ((size_t)1 << 20)

static void describe_loss(struct buf *out, uint64_t seq, uint64_t first_seq, uint64_t last_seq)
{
	if (!last_seq)
		buf_puts(out, "the log is gone, with any records that came later");
	else if (first_seq > seq + 1)
		buf_printf(out,
			   "records %" PRIu64 " to %" PRIu64
			   " expired or were removed before they were passed on",
			   seq + 1, first_seq - 1);
	else if (last_seq < seq)
		buf_printf(out,
			   "the log was cut, restored or replaced and ends at record %" PRIu64
			   ", so it has lost records %" PRIu64 " to %" PRIu64 " and any later ones",
			   last_seq, last_seq + 1, seq);
	else
		buf_puts(out, "the log was changed, restored or replaced, so any records that "
			      "followed that one are lost, and others have their numbers");
}

static bool fail_for_loss(const struct cursor *cursor, const char *state_dir,
			  const struct log_mark *mark)
{
	struct cli *cli = cursor->listing->cli;
	char time[TIME_TEXT_SIZE];
	uint64_t first_seq, last_seq;
	struct buf loss = { 0 };
	int err = log_find_ends(state_dir, &first_seq, &last_seq);

	if (err) {
		audit_fail_to_read(cli, state_dir, err);
		return false;
	}
	describe_loss(&loss, mark->seq, first_seq, last_seq);
	time_format(time, mark->time);
	cli_fail(cli,
		 "the feed stands at record %" PRIu64 " of %s, which is not in %s: %s; to go on, "
		 "%s%s%srun it with --from %s",
		 mark->seq, time, state_dir, buf_text(&loss), cursor->path ? "remove " : "",
		 cursor->path ? cursor->path : "", cursor->path ? " and " : "", time);
	buf_free(&loss);
	return false;
}

bool cursor_find(struct cursor *cursor, size_t index)
{
	const char *state_dir = cursor->listing->inputs[index].state_dir;
	int got = log_mark_find(state_dir, &cursor->marks[index]);

	if (got < 0)
		audit_fail_to_read(cursor->listing->cli, state_dir, got);
	return got ? got > 0 : fail_for_loss(cursor, state_dir, &cursor->marks[index]);
}

static bool mark_from_json(json_t *entry, struct log_mark *mark)
{
	const char *state_dir, *time, *hash;
	json_int_t seq, file, offset;

	if (json_unpack(entry, "{ss sI ss ss sI sI}", "state", &state_dir, "seq", &seq, "time",
			&time, "hash", &hash, "file", &file, "offset", &offset) ||
	    seq < 1 || file < 0 || offset < 0 || strlen(hash) != sizeof(mark->hash) - 1)
		return false;
	*mark = (struct log_mark){ .seq = (uint64_t)seq,
				   .file = (uint64_t)file,
				   .offset = (uint64_t)offset };
	memcpy(mark->hash, hash, sizeof(mark->hash));
	return time_parse(time, &mark->time);
}

static json_t *mark_to_json(const char *state_dir, const struct log_mark *mark)
{
	char time[TIME_TEXT_SIZE];

	return json_pack("{so sI ss ss sI sI}", "state", json_text(state_dir), "seq",
			 (json_int_t)mark->seq, "time", time_format(time, mark->time), "hash",
			 mark->hash, "file", (json_int_t)mark->file, "offset",
			 (json_int_t)mark->offset);
}

/* Gives the mark to the first free input that has its record. */
static bool place_mark(struct cursor *cursor, struct log_mark *mark)
{
	for (size_t i = 0; i < cursor->listing->input_count; i++) {
		if (!cursor->marks[i].seq &&
		    log_mark_find(cursor->listing->inputs[i].state_dir, mark) > 0) {
			cursor->marks[i] = *mark;
			return true;
		}
	}
	return false;
}

/* Blames the free input that has the mark's name, or else the first free one. */
static bool fail_to_place(const struct cursor *cursor, const char *name,
			  const struct log_mark *mark)
{
	const char *blamed = NULL;

	for (size_t i = 0; i < cursor->listing->input_count; i++) {
		const char *state_dir = cursor->listing->inputs[i].state_dir;

		if (!cursor->marks[i].seq && (!blamed || strcmp(state_dir, name) == 0))
			blamed = state_dir;
	}
	if (blamed)
		return fail_for_loss(cursor, blamed, mark);
	cli_fail(cursor->listing->cli,
		 "the cursor %s is also for the log in %s: add that with --also, or use another "
		 "cursor",
		 cursor->path, name);
	return false;
}

static bool refuse_content(const struct cursor *cursor)
{
	cli_fail(cursor->listing->cli,
		 "%s is damaged, or is not a cursor that this version can read: name another file",
		 cursor->path);
	return false;
}

static bool take_marks(struct cursor *cursor, const json_t *content)
{
	json_t *entries = json_object_get(content, "logs"), *entry;
	struct log_mark mark, lost = { 0 };
	const char *name = NULL;
	size_t i;

	if (json_member_integer(content, "cursor", 0) != FORMAT || !json_is_array(entries))
		return refuse_content(cursor);
	json_array_foreach(entries, i, entry) {
		if (!mark_from_json(entry, &mark))
			return refuse_content(cursor);
		if (!place_mark(cursor, &mark)) {
			lost = mark;
			name = json_member_text(entry, "state", "");
		}
	}
	return !name || fail_to_place(cursor, name, &lost);
}

static bool fail_to_use(const struct cursor *cursor, int err)
{
	cli_fail(cursor->listing->cli, "cannot use the cursor %s: %s", cursor->path,
		 err == -EWOULDBLOCK ? "another feed is using it" : strerror(-err));
	return false;
}

static bool load(struct cursor *cursor)
{
	struct buf text = { 0 };
	int err = file_read(cursor->path, MAX_SIZE, &text);
	size_t bom = text_bom_length(buf_text(&text), text.length);
	json_t *content = json_loadb(buf_text(&text) + bom, text.length - bom, 0, NULL);
	bool ok;

	if (err && err != -EFBIG)
		ok = err == -ENOENT || fail_to_use(cursor, err);
	else
		ok = (!err && !text.length) || take_marks(cursor, content);
	json_decref(content);
	buf_free(&text);
	return ok;
}

/* The cursor itself is replaced at each save, so it cannot carry the lock. */
static int lock(struct cursor *cursor)
{
	char path[PATH_MAX];

	if (!*cursor->path)
		return -ENOENT;
	if (snprintf(path, sizeof(path), "%s.lock", cursor->path) >= PATH_MAX)
		return -ENAMETOOLONG;
	cursor->lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
	return cursor->lock < 0 || flock(cursor->lock, LOCK_EX | LOCK_NB) < 0 ? -errno : 0;
}

bool cursor_open(struct cursor *cursor, const struct listing *listing, const char *path)
{
	int err;

	*cursor = (struct cursor){ listing, path, -1,
				   calloc(listing->input_count, sizeof(*cursor->marks)) };
	if (!cursor->marks) {
		diag_no_memory(&listing->cli->diags);
		return false;
	}
	if (!path)
		return true;
	err = lock(cursor);
	/* A cursor that cannot be saved must fail before anything is printed. */
	return err ? fail_to_use(cursor, err) : load(cursor) && cursor_save(cursor);
}

bool cursor_save(const struct cursor *cursor)
{
	struct buf text = { 0 };
	json_t *entries, *content;
	int err;

	if (!cursor->path)
		return true;
	entries = json_array();
	for (size_t i = 0; i < cursor->listing->input_count; i++)
		if (cursor->marks[i].seq)
			entries = json_append(entries,
					      mark_to_json(cursor->listing->inputs[i].state_dir,
							   &cursor->marks[i]));
	content = json_pack("{si so}", "cursor", FORMAT, "logs", entries);
	buf_add_json(&text, content, JSON_INDENT(2));
	buf_putc(&text, '\n');
	err = text.failed ? -ENOMEM : file_publish(cursor->path, text.data, text.length, 0600);
	json_decref(content);
	buf_free(&text);
	return !err || fail_to_use(cursor, err);
}

void cursor_close(struct cursor *cursor)
{
	if (cursor->lock >= 0)
		close(cursor->lock);
	free(cursor->marks);
}
