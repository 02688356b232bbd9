/* SPDX-License-Identifier: BSD-2-Clause */
/* Whether one set of ports reached another in a period, and when. */
#include <stddef.h>

#include "audit/past/reach.h"
#include "audit/past/splits.h"
#include "audit/report/doubts.h"
#include "audit/report/lists.h"
#include "audit/report/questions.h"

/* Two ports that met, at the last moment at which they did within the period. */
struct meeting {
	int64_t time;
	const struct stint *stints[2];
};

struct joining_key {
	uint64_t pkey; /* the key in its pool */
	struct spans spans[BASIS_COUNT];
	struct spans breach;
	struct ARRAY_OF(struct meeting) meetings;
};

struct inquiry {
	const struct past *past;
	struct selection sides[2];
	struct pool pool;
	struct pool moments; /* each key's times that have a meeting */
	struct ARRAY_OF(struct joining_key *) keys;
};

static unsigned int sides_of(const struct stint *stint, void *context)
{
	const struct inquiry *inquiry = context;

	return (selection_has(&inquiry->sides[0], stint) ? SIDE_NEAR : 0) |
	       (selection_has(&inquiry->sides[1], stint) ? SIDE_FAR : 0);
}

static void note_meeting(struct inquiry *inquiry, struct joining_key *key, const struct link *link,
			 const struct span *span)
{
	int64_t last = span->until <= inquiry->past->to ? span->until - 1 : inquiry->past->to;
	struct meeting meeting = { .time = last > span->from ? last : span->from };
	const int64_t moment[] = { link->pkey, meeting.time };

	if (pool_find(&inquiry->moments, moment, sizeof(moment)) ||
	    !reach_witnesses(link, BASIS_READ, meeting.time, meeting.stints))
		return;
	pool_add(&inquiry->moments, moment, sizeof(moment), sizeof(moment));
	meeting.time = last;
	push(&key->meetings, meeting);
}

static void visit(const struct link *link, void *context)
{
	struct inquiry *inquiry = context;
	const uint64_t pkey = link->pkey;
	struct joining_key *key = pool_add(&inquiry->pool, &pkey, sizeof(pkey), sizeof(*key));

	if (!key->spans[BASIS_DECIDED].count && !key->spans[BASIS_READ].count)
		push(&inquiry->keys, key);
	for (enum basis basis = 0; basis < BASIS_COUNT; basis++)
		spans_add_all(&key->spans[basis], &link->spans[basis]);
	spans_add_all(&key->breach, &link->breach[BASIS_READ]);
	array_for_each(span, &link->spans[BASIS_READ])
		if (past_covers(inquiry->past, past_start(inquiry->past, span), span->until))
			note_meeting(inquiry, key, link, span);
}

static json_t *witness_to_json(const struct stint *stint)
{
	const struct party *party = stint->state->party;

	return json_pack("{so ss so}", "port", label_to_json(stint->label), "kind",
			 party_kind_name(party->kind), "name", json_text(party->label));
}

static void describe_meeting(const struct past *past, const struct meeting *meeting, uint16_t pkey,
			     json_t *entry)
{
	int64_t found = 0;

	for (size_t i = 0; i < 2; i++) {
		const struct port_state *state = meeting->stints[i]->state;

		if (state->found > found &&
		    pkeys_cover(*state->keys[BASIS_READ], pkey | PKEY_FULL) +
				    pkeys_cover(*state->keys[BASIS_READ], pkey) >
			    pkeys_cover(*state->keys[BASIS_DECIDED], pkey | PKEY_FULL) +
				    pkeys_cover(*state->keys[BASIS_DECIDED], pkey))
			found = state->found;
	}
	put(entry, "witnesses",
	    json_pack("[oo]", witness_to_json(meeting->stints[0]),
		      witness_to_json(meeting->stints[1])));
	put(entry, "found", json_time(found));
	put(entry, "certain", json_boolean(found <= past->to));
}

static void describe(const struct past *past, const struct listed_span *listed, json_t *entry)
{
	const struct joining_key *key = listed->subject;
	const struct span *span = &listed->span;
	const struct key_use *use = past_key_use(past, (uint16_t)key->pkey, span);
	const struct meeting *last = NULL;

	array_for_each(meeting, &key->meetings)
		if (span_meets(span, meeting->time, meeting->time + 1) &&
		    (!last || meeting->time > last->time))
			last = meeting;
	put(entry, "pkey", json_pkey((uint16_t)key->pkey));
	put_key_use(entry, use);
	put(entry, "decided",
	    json_boolean(spans_find(&key->spans[BASIS_DECIDED], span->from, span->until)));
	put(entry, "breach", json_boolean(spans_find(&key->breach, span->from, span->until)));
	put(entry, "change", change_to_json(past, span->change));
	if (last)
		describe_meeting(past, last, (uint16_t)key->pkey, entry);
}

static json_t *list_split_hosts(const struct inquiry *inquiry)
{
	const bool *near = inquiry->sides[0].parties, *far = inquiry->sides[1].parties;
	json_t *list = need(json_array());
	struct splits splits = { 0 };

	splits_find(inquiry->past, &splits);
	array_for_each(split, &splits.found) {
		uint32_t a = (*split)->tenants[0]->number, b = (*split)->tenants[1]->number;

		if ((near[a] && far[b]) || (near[b] && far[a]))
			append(list,
			       json_pack("{so so}", "host", json_text((*split)->host), "spans",
					 spans_to_json(inquiry->past, &(*split)->spans)));
	}
	splits_free(&splits);
	return list;
}

static json_t *answer_to_json(struct inquiry *inquiry, const char *const names[2])
{
	json_t *answer = need(json_pack("{s{so} s{so}}", "from", "name", json_text(names[0]), "to",
					"name", json_text(names[1])));
	const struct past *past = inquiry->past;
	bool doubt = add_doubts(answer, past, inquiry->sides, 2), seen = false, decided = false;
	struct span_list list = { 0 };

	array_for_each(item, &inquiry->keys) {
		struct joining_key *key = *item;

		past_clip(past, &key->spans[BASIS_DECIDED]);
		past_clip(past, &key->breach);
		span_list_add(&list, past, &key->spans[BASIS_READ], key);
		decided |= key->spans[BASIS_DECIDED].count > 0;
		array_for_each(span, &key->spans[BASIS_READ])
			seen |= past_watched(past, span);
	}
	put(answer, "spans", span_list_finish(&list, past, SIZE_MAX, describe));
	put(answer, "split_hosts", list_split_hosts(inquiry));
	doubt |= inquiry->sides[0].has_unknown || inquiry->sides[1].has_unknown;
	doubt = (doubt && !seen) || past->damage.errors || past->policy_unknown;
	put(answer, "answer", json_string(doubt ? "cannot tell" : seen ? "yes" : "no"));
	put(answer, "reach", doubt ? json_null() : json_boolean(seen));
	put(answer, "decided", json_boolean(decided));
	return answer;
}

json_t *ask_why(const struct past *past, const char *const names[2], struct diags *diags)
{
	struct inquiry inquiry = { .past = past };
	bool known = true;
	json_t *answer = NULL;

	for (size_t i = 0; i < 2; i++)
		known &= selection_init(&inquiry.sides[i], past, &names[i], 1, diags);
	if (known) {
		reach_ask(past, &(struct reach_question){ sides_of, visit, &inquiry, true });
		answer = answer_to_json(&inquiry, names);
	}
	array_for_each(key, &inquiry.keys) {
		array_free(&(*key)->spans[BASIS_DECIDED]);
		array_free(&(*key)->spans[BASIS_READ]);
		array_free(&(*key)->breach);
		array_free(&(*key)->meetings);
	}
	selection_free(&inquiry.sides[0]);
	selection_free(&inquiry.sides[1]);
	array_free(&inquiry.keys);
	pool_free(&inquiry.pool);
	pool_free(&inquiry.moments);
	return answer;
}
