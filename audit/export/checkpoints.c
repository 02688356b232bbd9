/* SPDX-License-Identifier: BSD-2-Clause */
/* Finds the checkpoint for a period's end, and compares those of evidence with copies. */
#include "audit/export/evidence.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "audit/report/lists.h"
#include "lib/log/files.h"
#include "lib/log/reader.h"

/* A writer signs within about a second of a change. */
#define WAIT_TRIES 60
#define WAIT_STEP (50 * MILLISECOND)

/* Sets `*unsigned_seq` to the last record, if the log ends before a checkpoint covers `time`. */
static int find(const char *state_dir, int64_t time, struct buf *found, uint64_t *unsigned_seq)
{
	struct log_reader *reader = NULL;
	struct log_line line;
	int err = log_reader_open(state_dir, NULL, time, 1, &reader);

	while (err >= 0 && (err = log_reader_next(reader, &line)) > 0) {
		*unsigned_seq = log_line_is(&line, "checkpoint") ? 0 : line.seq;
		if (*unsigned_seq)
			continue;
		buf_truncate(found, 0);
		buf_add(found, line.text, line.length);
		if (line.time >= time)
			break;
	}
	log_reader_close(reader);
	return err < 0 ? err : 0;
}

static bool wait_for_signature(const char *state_dir, uint64_t seq)
{
	struct buf text = { 0 };
	bool is_signed = false;
	struct log_line line;

	for (int i = 0; !is_signed && i < WAIT_TRIES && log_is_current(state_dir); i++) {
		usleep(WAIT_STEP);
		buf_reset(&text);
		is_signed = !log_checkpoint_load(state_dir, &text, &line) && line.seq > seq;
	}
	buf_free(&text);
	return is_signed;
}

int checkpoint_collect(const char *state_dir, int64_t time, json_t *lines)
{
	uint64_t unsigned_seq = 0;
	struct buf found = { 0 };
	int err = find(state_dir, time, &found, &unsigned_seq);

	if (!err && unsigned_seq && wait_for_signature(state_dir, unsigned_seq))
		err = find(state_dir, time, &found, &unsigned_seq);
	if (!err && !seal_holds(buf_text(&found), found.length))
		err = -EBADMSG;
	if (!err)
		append(lines, json_string(buf_text(&found)));
	buf_free(&found);
	return err;
}

json_t *checkpoint_to_json(const char *line)
{
	char digest[DIGEST_TEXT_SIZE];
	struct public_key signer;
	struct log_line record;

	if (!log_line_parse(line, strlen(line), &record) || !log_line_is(&record, "checkpoint") ||
	    !log_line_can_anchor(&record) || !seal_key(line, record.length, &signer) ||
	    digest_hex(line, record.length, digest))
		return NULL;
	return need(json_pack("{sI so ss ss sn}", "seq", (json_int_t)record.seq, "time",
			      json_time(record.time), "key", signer.text, "sha256", digest,
			      "matched"));
}

static bool match(json_t *checkpoint, const struct log_trust *trust)
{
	uint64_t seq = (uint64_t)json_member_integer(checkpoint, "seq", 0);
	bool matched = false, conflict = false;

	array_for_each(anchor, &trust->anchors) {
		if (anchor->seq != seq ||
		    strcmp(anchor->signer.text, json_member_text(checkpoint, "key", "")) != 0)
			continue;
		if (strcmp(anchor->hash, json_member_text(checkpoint, "sha256", "")) == 0)
			matched = true;
		else
			conflict = true;
	}
	matched &= !conflict;
	put(checkpoint, "matched", json_boolean(matched));
	if (!matched)
		put(checkpoint, "conflict", json_boolean(conflict));
	return matched;
}

bool checkpoints_match(json_t *checkpoints, const struct log_trust *trust)
{
	json_t *checkpoint;
	bool all = true;
	size_t i;

	json_array_foreach(checkpoints, i, checkpoint)
		all &= match(checkpoint, trust);
	return all;
}
