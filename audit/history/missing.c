/* SPDX-License-Identifier: BSD-2-Clause */
/* Lines up the epochs that the given logs have heard of, each with its master. */
#include "audit/history/missing.h"

#include <inttypes.h>

#include "audit/history/notes.h"
#include "audit/history/peers.h"
#include "audit/pool/pool.h"

struct reign {
	uint64_t master;
	int64_t heard;       /* when any given log first tells of its epoch */
	int64_t read_before; /* when one of their managers had last read a device by then */
};

struct missing_logs {
	struct guids managers;                /* sorted */
	struct ARRAY_OF(struct reign) reigns; /* in the order of their epochs */
};

static int compare_notes(const void *first, const void *second)
{
	const struct note *a = first, *b = second;
	int order = epoch_compare(&a->epoch, &b->epoch);

	return order ? order : COMPARE(a->time, b->time);
}

static int64_t last_reading(const struct notes *notes, int64_t before)
{
	int64_t last = 0;

	array_for_each(note, notes)
		if (note->kind == NOTE_READ && note->time < before && note->time > last)
			last = note->time;
	return last;
}

struct missing_logs *missing_logs_find(const char *const *state_dirs, size_t count)
{
	struct missing_logs *missing = need(calloc(1, sizeof(*missing)));
	struct diags ignored = { 0 };
	struct peers *peers = peers_read(state_dirs, count, &ignored);
	struct notes all = { 0 };

	peers_list_missing(peers, &missing->managers);
	peers_free(peers);
	diags_free(&ignored);
	if (!missing->managers.count) {
		missing_logs_free(missing);
		return NULL;
	}
	array_sort(&missing->managers, compare_guids);
	for (size_t i = 0; i < count; i++) {
		struct notes notes = { 0 };

		notes_read(&notes, state_dirs[i]);
		array_for_each(note, &notes)
			if (note->epoch.history)
				push(&all, *note);
		array_free(&notes);
	}
	array_sort(&all, compare_notes);
	array_for_each(note, &all)
		if (note == all.items || epoch_compare(&note[-1].epoch, &note->epoch))
			push(&missing->reigns, (struct reign){ note->epoch.master, note->time,
							       last_reading(&all, note->time) });
	array_free(&all);
	return missing;
}

void missing_logs_free(struct missing_logs *missing)
{
	if (!missing)
		return;
	array_free(&missing->managers);
	array_free(&missing->reigns);
	free(missing);
}

static bool is_missing(const struct missing_logs *missing, const struct reign *reign)
{
	return array_find(&missing->managers, &reign->master, compare_guids);
}

static void blame(const struct reign *reign, const char *why, struct observation *observation)
{
	*observation = (struct observation){
		.kind = GAP_NOT_GIVEN,
		.gap = why,
		.since = observation->observed ? reign->read_before : observation->since,
		.master = reign->master,
	};
}

/* A manager that is down or paused hears of the next epoch only when it is back. */
void missing_logs_explain(const struct missing_logs *missing, int64_t time,
			  struct observation *observation)
{
	size_t heard = missing ? missing->reigns.count : 0;
	const struct reign *reign;

	while (heard && missing->reigns.items[heard - 1].heard > time)
		heard--;
	if (!heard || (!observation->observed && !gap_is_absence(observation->kind)))
		return;
	reign = &missing->reigns.items[heard - 1];
	if (!observation->observed && is_missing(missing, reign))
		blame(reign, "another subnet manager was master, and its log was not given",
		      observation);
	else if (heard < missing->reigns.count && is_missing(missing, &reign[1]) &&
		 (!observation->observed || time > reign[1].read_before))
		blame(&reign[1],
		      "another subnet manager may have been master, and its log was not given",
		      observation);
}

void missing_logs_warn(const struct observation *observation, struct diags *diags)
{
	struct buf text = { 0 };
	bool told = false;

	if (observation->observed || observation->kind != GAP_NOT_GIVEN)
		return;
	buf_printf(
		&text,
		"the log of the subnet manager 0x%016" PRIx64 ", which was master around then, "
		"is missing: run `ibtenant audit bundle --out FILE` on its host, which `ibtenant "
		"status` names, and add that file with --also",
		observation->master);
	array_for_each(diag, &diags->list)
		told |= text_is(diag->message, buf_text(&text));
	if (!told)
		diag_warning(diags, NOWHERE, "%s", buf_text(&text));
	buf_free(&text);
}
