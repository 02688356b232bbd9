/* SPDX-License-Identifier: BSD-2-Clause */
/* Finds the takeovers in several logs, and how far each new master's clock was behind. */
#include "audit/history/clocks.h"

#include <stdlib.h>

#include "audit/past/pool.h"
#include "lib/base/text.h"
#include "lib/log/files.h"

#define FADING 10
/* Two managers learn of one claim at about the same time, and in either order. */
#define TOLERANCE (100 * MILLISECOND)

/* A record that bears on the order of the logs. */
struct note {
	enum {
		NOTE_EPOCH,
		NOTE_RESTATED, /* by a snapshot, which does not tell when the epoch began */
		NOTE_FOLLOWED,
		NOTE_RISING, /* the role is on its way to master */
		NOTE_MASTER,
		NOTE_STANDBY,
	} kind;
	int64_t time;
	int64_t made;       /* of NOTE_FOLLOWED */
	struct epoch epoch; /* the manager's, once it had written this */
};

struct takeover {
	struct epoch after; /* the former master's epoch */
	size_t former;
	size_t log;
	int64_t time;
	int64_t behind; /* the former master's clock */
	int64_t shift;  /* the same, and what that clock was shifted by then */
};

struct notes ARRAY_OF(struct note);

struct clocks {
	const char *const *state_dirs;
	struct ARRAY_OF(struct takeover) takeovers;
	size_t count;
	struct notes notes[]; /* for each log, by time */
};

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
		/* Only the latest counts, and a busy site has millions. */
		notes->count -= last && last->kind == NOTE_FOLLOWED;
	} else if (log_line_is(line, "role")) {
		json_t *record = log_line_json(line);

		note.kind = json_member_is(record, "role", "master")  ? NOTE_MASTER :
			    json_member_is(record, "role", "standby") ? NOTE_STANDBY :
									NOTE_RISING;
		json_decref(record);
	} else {
		return;
	}
	push(notes, note);
}

static void read_file(struct notes *notes, const char *state_dir, uint64_t number)
{
	struct log_file file;
	struct log_line line;
	const char *text;
	size_t length;
	int err = log_file_open(&file, state_dir, number);

	while (!err && log_file_next(&file, &text, &length) > 0)
		if (log_line_parse(text, length, &line))
			take_note(notes, &line);
	log_file_close(&file);
}

/* A file's first snapshot tells the epoch. What a manager last heard may be in the file before. */
static void read_log(struct notes *notes, const char *state_dir)
{
	struct log_file_numbers files = { 0 };
	struct epoch *epochs;

	log_files_list(state_dir, &files);
	epochs = need(calloc(files.count + 1, sizeof(*epochs)));
	for (size_t i = 0; i < files.count; i++)
		epochs[i] = epoch_of_file(state_dir, files.items[i]);
	for (size_t i = 0; i < files.count; i++)
		if (i + 2 >= files.count || epoch_compare(&epochs[i], &epochs[i + 2]))
			read_file(notes, state_dir, files.items[i]);
	free(epochs);
	array_free(&files);
}

/* The first note of the manager that claimed this epoch; NULL if its log is not given. */
static const struct note *find_claim(const struct clocks *clocks, const struct epoch *epoch,
				     size_t *log)
{
	for (*log = 0; *log < clocks->count; ++*log)
		array_for_each(note, &clocks->notes[*log])
			if (note->epoch.own && !epoch_compare(&note->epoch, epoch))
				return note;
	return NULL;
}

/* The latest news that a manager has of another one's epoch. */
struct news {
	struct takeover takeover;
	int64_t sent; /* by the other's clock; 0 for no news */
};

static void hear(const struct clocks *clocks, const struct note *note, struct news *news)
{
	size_t former;
	const struct note *claim =
		note->epoch.own ? NULL : find_claim(clocks, &note->epoch, &former);
	int64_t sent = !claim                      ? 0 :
		       note->kind == NOTE_FOLLOWED ? note->made :
		       claim->kind == NOTE_EPOCH   ? claim->time :
						     0;

	if (!sent || (sent < news->sent && !epoch_compare(&note->epoch, &news->takeover.after)))
		return;
	news->sent = sent;
	news->takeover.after = note->epoch;
	news->takeover.former = former;
	news->takeover.behind = sent - note->time;
}

/* A manager may become master before or after its claim, so each of these steps counts as one. */
static void find_takeovers(struct clocks *clocks, size_t log)
{
	struct news news = { .takeover.log = log };
	bool master = false;

	array_for_each(note, &clocks->notes[log]) {
		bool claims = note->kind == NOTE_EPOCH && note->epoch.own;

		if (note->kind >= NOTE_RISING)
			master = note->kind == NOTE_MASTER;
		if (!claims && note->kind != NOTE_RISING && note->kind != NOTE_MASTER) {
			if (note->kind == NOTE_EPOCH || note->kind == NOTE_FOLLOWED)
				hear(clocks, note, &news);
			continue;
		}
		news.takeover.time = note->time;
		if (news.sent && news.takeover.behind <= MAX_CLOCK_SKEW)
			push(&clocks->takeovers, news.takeover);
		if (master && note->epoch.own)
			news.sent = 0;
	}
}

static int compare_takeovers(const void *first, const void *second)
{
	const struct takeover *a = first, *b = second;
	int order = epoch_compare(&a->after, &b->after);

	return order ? order : COMPARE(a->time, b->time);
}

/* In the order of the epochs, as each builds on the former master's shift. */
static void find_shifts(struct clocks *clocks)
{
	array_sort(&clocks->takeovers, compare_takeovers);
	array_for_each(takeover, &clocks->takeovers) {
		int64_t place =
			clocks_place(clocks, takeover->former, takeover->time + takeover->behind);

		takeover->shift = place - takeover->time > TOLERANCE ? place - takeover->time : 0;
	}
	array_keep_if(takeover, &clocks->takeovers, takeover->shift);
}

struct clocks *clocks_compare(const char *const *state_dirs, size_t count)
{
	struct clocks *clocks = need(calloc(1, sizeof(*clocks) + count * sizeof(struct notes)));

	clocks->state_dirs = state_dirs;
	clocks->count = count;
	for (size_t i = 0; count > 1 && i < count; i++)
		read_log(&clocks->notes[i], state_dirs[i]);
	for (size_t i = 0; i < count; i++)
		find_takeovers(clocks, i);
	find_shifts(clocks);
	return clocks;
}

void clocks_free(struct clocks *clocks)
{
	if (!clocks)
		return;
	for (size_t i = 0; i < clocks->count; i++)
		array_free(&clocks->notes[i]);
	array_free(&clocks->takeovers);
	free(clocks);
}

int64_t clocks_place(const struct clocks *clocks, size_t log, int64_t time)
{
	int64_t shift = 0;

	array_for_each(takeover, &clocks->takeovers) {
		int64_t left = takeover->shift - (time - takeover->time) / FADING;

		if (takeover->log == log && time >= takeover->time && left > shift)
			shift = left;
	}
	return time + shift;
}

int64_t clocks_place_making(const struct clocks *clocks, size_t log, const struct log_line *line)
{
	const struct note *latest = NULL;
	size_t maker;
	int64_t made;

	if (!generation_was_followed(line, &made) || !made || made - line->time > MAX_CLOCK_SKEW)
		return 0;
	if (!clocks->takeovers.count)
		return made;
	array_for_each(note, &clocks->notes[log])
		if (note->time <= line->time)
			latest = note;
	return latest && find_claim(clocks, &latest->epoch, &maker) && maker != log ?
		       clocks_place(clocks, maker, made) :
		       made;
}

void clocks_place_line(const struct clocks *clocks, size_t log, int64_t previous,
		       struct log_line *line)
{
	int64_t place, made;

	if (clocks->count < 2)
		return;
	place = clocks_place(clocks, log, line->time);
	made = clocks_place_making(clocks, log, line);
	if (place <= made)
		place = made + 1;
	/* A time that goes back in one log is damage, and is left for the reader to find. */
	if (place <= previous && previous - line->time <= 2 * MAX_CLOCK_SKEW)
		place = previous + 1;
	line->shift = place - line->time;
	line->time = place;
}

void clocks_explain(const struct clocks *clocks, int64_t from, int64_t to, struct diags *diags)
{
	const struct takeover *told = NULL;

	array_for_each(takeover, &clocks->takeovers) {
		int64_t end = takeover->time + FADING * takeover->shift;
		char behind[DURATION_TEXT_SIZE], time[TIME_TEXT_SIZE], until[TIME_TEXT_SIZE];

		if (takeover->time > to || end < from ||
		    (told && told->log == takeover->log &&
		     !epoch_compare(&told->after, &takeover->after)))
			continue;
		told = takeover;
		diag_note(diags, NOWHERE,
			  "the clock of %s was behind when it took over from %s, at %s by that "
			  "clock: its records count as up to %s later than they say, until %s",
			  clocks->state_dirs[takeover->log], clocks->state_dirs[takeover->former],
			  time_format(time, takeover->time),
			  duration_format(behind, (takeover->shift + SECOND - 1) / SECOND * SECOND),
			  time_format(until, end));
	}
}
