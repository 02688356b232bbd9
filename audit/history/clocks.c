/* SPDX-License-Identifier: BSD-2-Clause */
/* Finds the takeovers in several logs, and how far each new master's clock was behind. */
#include "audit/history/clocks.h"

#include <stdlib.h>

#include "audit/history/notes.h"
#include "audit/pool/pool.h"
#include "lib/base/text.h"

#define FADING 10
/* Clocks that differ by less are left alone. */
#define TOLERANCE (100 * MILLISECOND)

struct takeover {
	struct epoch after; /* the former master's epoch */
	size_t former;
	size_t log;
	int64_t time;
	int64_t behind; /* the former master's clock */
	int64_t shift;  /* the same, and what that clock was shifted by then */
};

struct clocks {
	const char *const *state_dirs;
	struct ARRAY_OF(struct takeover) takeovers;
	bool shared;
	size_t count;
	struct notes notes[]; /* for each log, by time */
};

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

/* When the manager last became master before this note; 0 if that is not on record. */
static int64_t master_since(const struct notes *notes, const struct note *note)
{
	while (note > notes->items && note->kind != NOTE_MASTER)
		note--;
	return note->kind == NOTE_MASTER ? note->time : 0;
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
	int64_t sent = note->made;

	if (!claim)
		return;
	/* Others may hear of a claim before its master has recorded it. */
	if (note->kind == NOTE_EPOCH)
		sent = master_since(&clocks->notes[former], claim);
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
		notes_read(&clocks->notes[i], state_dirs[i]);
	for (size_t i = 0; i < count; i++) {
		array_for_each(note, &clocks->notes[i])
			clocks->shared |= note->epoch.history != 0;
		find_takeovers(clocks, i);
	}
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

bool clocks_are_shared(const struct clocks *clocks)
{
	return clocks->shared;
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

int64_t clocks_before(const struct clocks *clocks, size_t log, int64_t place)
{
	int64_t shift = 0;

	array_for_each(takeover, &clocks->takeovers)
		if (takeover->log == log && takeover->time <= place && takeover->shift > shift)
			shift = takeover->shift;
	return place - shift;
}

/* When a generation that this line has followed was made, if its maker's log is given; else 0. */
static int64_t place_making(const struct clocks *clocks, size_t log, const struct log_line *line)
{
	const struct note *latest = NULL;
	size_t maker;
	int64_t made;

	if (!generation_was_followed(line, &made) || !made || made - line->time > MAX_CLOCK_SKEW)
		return 0;
	array_for_each(note, &clocks->notes[log])
		if (note->time <= line->time)
			latest = note;
	return latest && find_claim(clocks, &latest->epoch, &maker) && maker != log ?
		       clocks_place(clocks, maker, made) :
		       0;
}

void clocks_place_line(const struct clocks *clocks, size_t log, int64_t previous,
		       struct log_line *line)
{
	int64_t place, made;

	if (!clocks->shared)
		return;
	place = clocks_place(clocks, log, line->time);
	made = place_making(clocks, log, line);
	if (place <= made)
		place = made + 1;
	/* A time that goes back in one log is damage, and is left for the reader to find. */
	if (place <= previous && previous - line->time <= 2 * MAX_CLOCK_SKEW)
		place = previous + 1;
	line->shift = place - line->time;
	line->time = place;
}

bool clocks_await_claim(const struct clocks *clocks, size_t log, int64_t time, struct claim *claim)
{
	const struct notes *notes = &clocks->notes[log];

	array_for_each(note, notes) {
		if (note->time <= time || (note->kind != NOTE_EPOCH && note->kind != NOTE_STANDBY))
			continue;
		if (note->kind == NOTE_STANDBY || !note->epoch.own)
			return false;
		*claim = (struct claim){ note->epoch,
					 clocks_place(clocks, log, master_since(notes, note)) };
		return true;
	}
	return false;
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
