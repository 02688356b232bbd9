/* SPDX-License-Identifier: BSD-2-Clause */
/* All that could reach a tenant, a service or a host in a period. */
#include "audit/report/doubts.h"
#include "audit/report/lists.h"
#include "audit/report/questions.h"
#include "audit/report/reachers.h"

struct inquiry {
	struct selection selection;
	struct reachers reachers;
};

static unsigned int sides_of(const struct stint *stint, void *context)
{
	return selection_has(&((struct inquiry *)context)->selection, stint) ? SIDE_NEAR : SIDE_FAR;
}

/* Tenants that were asked for by name are told one by one, and all other ports together. */
static const struct party *subject_of(const struct inquiry *inquiry, const struct party *party)
{
	return party_is_tenant(party) && inquiry->selection.parties[party->number] ? party : NULL;
}

static void visit(const struct link *link, void *context)
{
	struct inquiry *inquiry = context;

	reachers_add(&inquiry->reachers, subject_of(inquiry, link->near->party), link->far->party,
		     link);
}

static void add_splits(struct inquiry *inquiry, const struct past *past)
{
	struct splits splits = { 0 };

	splits_find(past, &splits);
	array_for_each(split, &splits.found)
		for (size_t i = 0; i < 2; i++)
			if (subject_of(inquiry, (*split)->tenants[i]))
				reachers_add_split(&inquiry->reachers, (*split)->tenants[i],
						   (*split)->tenants[!i], *split);
	splits_free(&splits);
}

/* Returns whether any of the entries is a breach. */
static bool add_entries(json_t *list, struct reachers *reachers, const struct party *subject)
{
	json_t *entries = reachers_to_json(reachers, subject), *entry;
	bool breach = false;
	size_t i;

	json_array_foreach(entries, i, entry) {
		put(entry, "tenant", json_text(subject ? subject->label : NULL));
		breach |= json_member_true(entry, "breach");
		append(list, json_incref(entry));
	}
	json_decref(entries);
	return breach;
}

static json_t *answer_to_json(struct inquiry *inquiry, const struct past *past, const char *name)
{
	json_t *answer = need(json_pack("{so}", "name", json_text(name))),
	       *list = need(json_array());
	bool complete = !add_doubts(answer, past, &inquiry->selection, 1);
	bool breach = add_entries(list, &inquiry->reachers, NULL);

	array_for_each(party, &past->parties)
		if (subject_of(inquiry, *party))
			breach |= add_entries(list, &inquiry->reachers, *party);
	put(answer, "complete", json_boolean(complete));
	put(answer, "breach", json_boolean(breach));
	put(answer, "reach", list);
	return answer;
}

json_t *ask_reach(const struct past *past, const char *name, struct diags *diags)
{
	struct inquiry inquiry = { .reachers = { .past = past, .detail = REACH_WHOLE } };
	json_t *answer = NULL;

	if (selection_init(&inquiry.selection, past, &name, 1, diags)) {
		reach_ask(past, &(struct reach_question){ sides_of, visit, &inquiry, false });
		add_splits(&inquiry, past);
		answer = answer_to_json(&inquiry, past, name);
	}
	selection_free(&inquiry.selection);
	reachers_free(&inquiry.reachers);
	return answer;
}
