/* SPDX-License-Identifier: BSD-2-Clause */
/* Lines up the epochs that the given logs have heard of, each with its master. */
#include "audit/history/missing.h"

#include <inttypes.h>

#include "audit/history/notes.h"
#include "audit/history/peers.h"
#include "audit/pool/pool.h"

struct missing_logs {
	struct guids managers; /* sorted */
	struct notes epochs;   /* in their order, each as it was first heard of */
};

static int compare_notes(const void *first, const void *second)
{
	const struct note *a = first, *b = second;
	int order = epoch_compare(&a->epoch, &b->epoch);

	return order ? order : COMPARE(a->time, b->time);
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
			push(&missing->epochs, *note);
	array_free(&all);
	return missing;
}

void missing_logs_free(struct missing_logs *missing)
{
	if (!missing)
		return;
	array_free(&missing->managers);
	array_free(&missing->epochs);
	free(missing);
}

static bool blame(const struct missing_logs *missing, size_t at, const char *why,
		  struct observation *observation)
{
	const struct note *note = at < missing->epochs.count ? &missing->epochs.items[at] : NULL;

	if (!note || !array_find(&missing->managers, &note->epoch.master, compare_guids))
		return false;
	observation->kind = GAP_NOT_GIVEN;
	observation->gap = why;
	observation->master = note->epoch.master;
	return true;
}

void missing_logs_explain(const struct missing_logs *missing, int64_t time,
			  struct observation *observation)
{
	size_t next = missing ? missing->epochs.count : 0;

	if (!next || observation->observed || !gap_is_absence(observation->kind))
		return;
	while (next && missing->epochs.items[next - 1].time > time)
		next--;
	/* A manager that is down hears of the next epoch only when it is back. */
	if (next &&
	    !blame(missing, next - 1,
		   "another subnet manager was master, and its log was not given", observation))
		blame(missing, next,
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
