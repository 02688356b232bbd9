/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Finds the end of the sealed log when a writer opens it. A line torn by a crash is dropped.
 * Anything worse is left as evidence: the log goes on in a new file, which says what was found.
 */
#include "lib/log/writer.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/file.h"
#include "lib/base/text.h"

struct recovery {
	struct log *log;
	struct buf checkpoint_text;
	struct log_line checkpoint; /* seq is 0 if there is no good one */
	uint64_t checkpoints_seen;
	uint64_t next_free; /* no record or file has this number or a higher one */
	bool started;
	bool broken;
	bool after_epoch; /* no policy has been accepted since an "epoch" record */
};

static int note_key(struct log *log, const struct log_line *line)
{
	json_t *record = NULL;

	if (log_line_is(line, "key") && json_parse(line->text, line->length, &record) == -ENOMEM)
		return -ENOMEM;
	if (!public_key_parse(json_string_value(json_object_get(record, "new_key")),
			      &log->chain_key))
		seal_key(line->text, line->length, &log->chain_key);
	json_decref(record);
	return 0;
}

/* Only a new epoch can take the numbers back: those above were never in the shared store. */
static void note_generation(struct recovery *recovery, const struct log_line *line)
{
	bool accepts = log_line_is(line, "policy_accepted");

	if (line->generation > recovery->log->last_generation || (accepts && recovery->after_epoch))
		recovery->log->last_generation = line->generation;
	recovery->after_epoch = log_line_is(line, "epoch") || (recovery->after_epoch && !accepts);
}

static int take_as_head(struct log *log, const struct log_line *line)
{
	log->head.seq = line->seq;
	if (line->time > log->head.time)
		log->head.time = line->time;
	if (log_line_is_sealed(line) && note_key(log, line))
		return -ENOMEM;
	return hasher_hex(log->hasher, line->text, line->length, log->head.hash);
}

static bool continues(const struct recovery *recovery, const struct log_line *line, uint64_t seq)
{
	const struct log_line *checkpoint = &recovery->checkpoint;

	if (line->seq != seq)
		return false;
	if (recovery->started &&
	    memcmp(line->prev, recovery->log->head.hash, DIGEST_TEXT_SIZE - 1) != 0)
		return false;
	return seq != checkpoint->seq || (line->length == checkpoint->length &&
					  memcmp(line->text, checkpoint->text, line->length) == 0);
}

static int scan_file(struct recovery *recovery, uint64_t number)
{
	struct log *log = recovery->log;
	struct log_file file;
	struct log_line line;
	const char *text;
	size_t length;
	int err = log_file_open(&file, log->state_dir, number);

	log->file_time = 0;
	while (!err && (err = log_file_next(&file, &text, &length)) > 0) {
		err = 0;
		recovery->broken = recovery->broken || !log_line_parse(text, length, &line) ||
				   !continues(recovery, &line, number + file.lines - 1);
		if (recovery->broken)
			continue;
		recovery->started = true;
		recovery->checkpoints_seen += log_line_is(&line, "checkpoint");
		if (!log->file_time)
			log->file_time = line.time;
		note_generation(recovery, &line);
		err = take_as_head(log, &line);
	}
	if (err == -EFBIG) {
		recovery->broken = true;
		err = 0;
	}
	log->file = number;
	log->size = file.size;
	log->torn_bytes = log_file_torn(&file);
	recovery->next_free = number + (file.lines ? file.lines : 1);
	log_file_close(&file);
	return err;
}

static int scan_tail(struct recovery *recovery, const uint64_t *files, size_t count)
{
	struct log *log = recovery->log;
	int err = scan_file(recovery, files[count - 1]);

	/* A crash can leave a new file without a whole line. The head is in the one before. */
	if (!err && !log->size && count > 1) {
		err = scan_file(recovery, files[count - 2]);
		if (!err)
			err = scan_file(recovery, files[count - 1]);
	}
	return err;
}

static bool state_has(const struct log *log, const char *name)
{
	char path[PATH_MAX];

	return !path_join(path, log->state_dir, name) && access(path, F_OK) == 0;
}

/* Goes on from the checkpoint if that is the newest thing known, past every number in use. */
static int step_over(struct recovery *recovery, const char *kind, const char *message)
{
	struct log *log = recovery->log;
	int err = 0;

	if (recovery->checkpoint.seq > log->head.seq)
		err = take_as_head(log, &recovery->checkpoint);
	if (log->head.seq + 1 < recovery->next_free)
		log->head.seq = recovery->next_free - 1;
	log->damage_kind = kind;
	log->damage = message;
	log->needs_new_file = true;
	log->torn_bytes = 0;
	return err;
}

static int judge(struct recovery *recovery, size_t file_count)
{
	struct log *log = recovery->log;
	/* Only the very first checkpoint can be in the log with none beside it, after a crash. */
	bool was_anchored = recovery->checkpoints_seen > 1 || log->file > 1 ||
			    (!recovery->checkpoints_seen && state_has(log, LOG_PUBLIC_KEY) &&
			     !log->chain_key.text[0]);

	if (recovery->broken)
		return step_over(recovery, "altered", "the log was altered while it was closed");
	if (recovery->checkpoint.seq > log->head.seq || log->file > log->head.seq + 1)
		return step_over(recovery, "cut",
				 "the log was cut, emptied or removed while it was closed");
	if (!recovery->checkpoint.seq && was_anchored) {
		log->damage_kind = "unanchored";
		log->damage = "the latest checkpoint was missing or damaged, so records may have "
			      "been removed unnoticed";
	}
	log->needs_new_file = !file_count;
	log->needs_trim = log->torn_bytes > 0;
	return 0;
}

int log_recover(struct log *log)
{
	struct recovery recovery = { .log = log };
	struct log_file_numbers files = { 0 };
	int err = log_checkpoint_load(log->state_dir, &recovery.checkpoint_text,
				      &recovery.checkpoint);

	log->head = (struct chain_head){ .hash = LOG_NO_HASH };
	log->chain_key.text[0] = '\0';
	log->damage = log->damage_kind = NULL;
	log->file = log->torn_bytes = 0;
	if (err == -ENOENT || err == -EBADMSG) {
		recovery.checkpoint.seq = 0;
		err = 0;
	} else if (!err) {
		err = note_key(log, &recovery.checkpoint);
	}
	if (!err)
		err = log_files_list(log->state_dir, &files);
	if (!err && files.count)
		err = scan_tail(&recovery, files.items, files.count);
	if (!err)
		err = judge(&recovery, files.count);
	array_free(&files);
	buf_free(&recovery.checkpoint_text);
	return err;
}
