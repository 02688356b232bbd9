/* SPDX-License-Identifier: BSD-2-Clause */
/* Skims a log for its epochs, its roles, its readings and the generations that it followed. */
#include "audit/history/notes.h"

#include "audit/pool/pool.h"
#include "lib/base/text.h"
#include "lib/log/files.h"

/* The last news of a master, the takeover and its claim may each be in a file of their own. */
#define LEAD 3

static void take_note(struct notes *notes, const struct log_line *line)
{
	const struct note *last = array_last(notes);
	struct note note = { .time = line->time };

	if (last)
		note.epoch = last->epoch;
	if (epoch_follow(&note.epoch, line)) {
		note.kind = log_line_is(line, "epoch") ? NOTE_EPOCH : NOTE_RESTATED;
	} else if (generation_was_followed(line, &note.made)) {
		note.kind = NOTE_FOLLOWED;
	} else if (log_line_is(line, "outcome") || log_line_is(line, "verified")) {
		note.kind = NOTE_READ;
	} else if (log_line_is(line, "role")) {
		json_t *record = log_line_json(line);

		note.kind = json_member_is(record, "role", "master")  ? NOTE_MASTER :
			    json_member_is(record, "role", "standby") ? NOTE_STANDBY :
									NOTE_RISING;
		json_decref(record);
	} else {
		return;
	}
	/* Of a run of these only the latest counts, and a busy site has millions. */
	if (note.kind == NOTE_FOLLOWED || note.kind == NOTE_READ)
		notes->count -= last && last->kind == note.kind;
	push(notes, note);
}

static void read_file(struct notes *notes, const char *state_dir, uint64_t number)
{
	struct log_file file;
	struct log_line line;
	int err = log_file_open(&file, state_dir, number);

	while (!err && log_file_next_record(&file, &line) > 0)
		take_note(notes, &line);
	log_file_close(&file);
}

/* A file's first snapshot tells the epoch. */
void notes_read(struct notes *notes, const char *state_dir)
{
	struct log_file_numbers files = { 0 };
	struct epoch *epochs;

	log_files_list(state_dir, &files);
	epochs = need(calloc(files.count + 1, sizeof(*epochs)));
	for (size_t i = 0; i < files.count; i++)
		epochs[i] = epoch_of_file(state_dir, files.items[i]);
	for (size_t i = 0; i < files.count; i++)
		if (i + LEAD >= files.count || epoch_compare(&epochs[i], &epochs[i + LEAD]))
			read_file(notes, state_dir, files.items[i]);
	free(epochs);
	array_free(&files);
}
