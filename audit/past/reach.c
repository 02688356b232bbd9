/* SPDX-License-Identifier: BSD-2-Clause */
/* Sums stints up into holders of keys, and finds those that reached each other. */
#include "audit/past/reach.h"

#include <stddef.h>
#include <stdlib.h>

struct search {
	const struct past *past;
	const struct reach_question *question;
	struct pool pool;
	struct ARRAY_OF(struct holder *) holders;
	struct link link;
};

static struct holder *holder_of(struct search *search, const struct stint *stint,
				unsigned int sides, uint16_t pkey)
{
	bool alone = search->question->within_parties && sides == (SIDE_NEAR | SIDE_FAR);
	struct holder key = { .party = stint->state->party,
			      .guid = alone ? stint->label->guid : 0,
			      .sides = sides,
			      .pkey = pkey };
	struct holder *holder =
		pool_add(&search->pool, &key, offsetof(struct holder, extent), sizeof(key));
	size_t count = holder->stints.count;
	uint32_t number = (uint32_t)(stint - past_stint(search->past, 1)) + 1;

	if (!count) {
		holder->extent = stint_span(stint);
		push(&search->holders, holder);
	}
	if (stint->from < holder->extent.from)
		holder->extent.from = stint->from;
	if (stint->until > holder->extent.until)
		holder->extent.until = stint->until;
	if (!count || holder->stints.items[count - 1] != number)
		push(&holder->stints, number);
	return holder;
}

static void add_stint(struct search *search, const struct stint *stint, unsigned int sides)
{
	for (enum basis basis = 0; basis < BASIS_COUNT; basis++) {
		const struct pkeys *table = stint->state->keys[basis];

		for (size_t i = 0; i < table->count; i++) {
			struct holder *holder;

			if (!pkey_base(table->keys[i]))
				continue;
			holder = holder_of(search, stint, sides, pkey_base(table->keys[i]));
			spans_add(&holder->any[basis], stint_span(stint));
			if (pkey_is_full(table->keys[i]))
				spans_add(&holder->full[basis], stint_span(stint));
		}
	}
}

static bool is_stranger(const struct party *party)
{
	return party->kind == PARTY_FREE || party->kind == PARTY_QUARANTINED;
}

/* Naming a tenant in `bridges` lets it meet strangers on that key too. A share does not. */
static bool is_named(const struct key_use *use, const struct party *party)
{
	for (size_t i = 0; i < use->bridge_count; i++)
		if (use->bridges[i] == party)
			return true;
	return is_stranger(party) && !use->owner;
}

static void find_bridged(struct search *search)
{
	struct link *link = &search->link;
	const struct party *a = link->near->party, *b = link->far->party;
	struct spans declared = { 0 };

	array_for_each(use, &search->past->key_uses[link->pkey])
		if (is_named(use, a) && is_named(use, b) &&
		    (!use->owner || use->owner == a || use->owner == b))
			spans_add(&declared, use->span);
	spans_intersect(&link->spans[BASIS_DECIDED], &declared, &link->bridged);
	array_free(&declared);
}

static void judge(struct search *search)
{
	struct link *link = &search->link;
	const struct party *a = link->near->party, *b = link->far->party;
	const struct spans *allowed = &link->spans[BASIS_DECIDED];

	if (a == b || !(party_is_tenant(a) || party_is_tenant(b)))
		return;
	if ((party_is_tenant(a) || is_stranger(a)) && (party_is_tenant(b) || is_stranger(b))) {
		find_bridged(search);
		allowed = &link->bridged;
	}
	for (enum basis basis = 0; basis < BASIS_COUNT; basis++)
		spans_subtract(&link->spans[basis], allowed, &link->breach[basis]);
}

static bool has_sides(const struct holder *near, const struct holder *far)
{
	return near->sides & SIDE_NEAR && far->sides & SIDE_FAR;
}

static bool is_in_period(const struct past *past, const struct spans *spans)
{
	const struct span *span = spans_find(spans, past->from, FOREVER);

	return span && past_start(past, span) <= past->to;
}

static void try_pair(struct search *search, const struct holder *a, const struct holder *b)
{
	struct link *link = &search->link;
	bool found = false;

	if (!has_sides(a, b) && !has_sides(b, a))
		return;
	link->near = has_sides(a, b) ? a : b;
	link->far = link->near == a ? b : a;
	link->pkey = (uint16_t)a->pkey;
	array_reset(&link->bridged);
	for (enum basis basis = 0; basis < BASIS_COUNT; basis++) {
		array_reset(&link->spans[basis]);
		array_reset(&link->breach[basis]);
		spans_intersect(&a->full[basis], &b->any[basis], &link->spans[basis]);
		spans_intersect(&a->any[basis], &b->full[basis], &link->spans[basis]);
		spans_tidy(&link->spans[basis]);
		found |= is_in_period(search->past, &link->spans[basis]);
	}
	if (!found)
		return;
	judge(search);
	search->question->visit(link, search->question->context);
}

static bool is_ever_full(const struct holder *holder)
{
	return holder->full[BASIS_DECIDED].count || holder->full[BASIS_READ].count;
}

/* Tries each holder against those that begin before it ends, unless both are only limited. */
static void search_key(struct search *search, struct holder *const *holders, size_t count)
{
	size_t *next_full = need(calloc(count + 1, sizeof(*next_full)));

	next_full[count] = count;
	for (size_t i = count; i--;)
		next_full[i] = is_ever_full(holders[i]) ? i : next_full[i + 1];
	for (size_t i = 0; i < count; i++) {
		bool full = is_ever_full(holders[i]);

		for (size_t k = full ? i + 1 : next_full[i + 1];
		     k < count && holders[k]->extent.from < holders[i]->extent.until;
		     k = full ? k + 1 : next_full[k + 1])
			try_pair(search, holders[i], holders[k]);
	}
	free(next_full);
}

static int compare_holders(const void *first, const void *second)
{
	const struct holder *a = *(struct holder *const *)first,
			    *b = *(struct holder *const *)second;

	if (a->pkey != b->pkey)
		return COMPARE(a->pkey, b->pkey);
	if (a->extent.from != b->extent.from)
		return COMPARE(a->extent.from, b->extent.from);
	return a->party != b->party ? COMPARE(a->party->number, b->party->number) :
				      COMPARE(a->guid, b->guid);
}

static void gather(struct search *search)
{
	const struct past *past = search->past;

	array_for_each(stint, &past->stints) {
		unsigned int sides =
			stint->state->present ?
				search->question->sides(stint, search->question->context) :
				0;

		if (sides)
			add_stint(search, stint, sides);
	}
	array_for_each(holder, &search->holders) {
		for (enum basis basis = 0; basis < BASIS_COUNT; basis++) {
			spans_tidy(&(*holder)->any[basis]);
			spans_tidy(&(*holder)->full[basis]);
		}
	}
}

void reach_ask(const struct past *past, const struct reach_question *question)
{
	struct search search = { .past = past, .question = question, .link.past = past };
	struct holder **holders;
	size_t count;

	gather(&search);
	array_sort(&search.holders, compare_holders);
	holders = search.holders.items;
	count = search.holders.count;
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && holders[end]->pkey == holders[first]->pkey)
			end++;
		search_key(&search, holders + first, end - first);
	}
	for (enum basis basis = 0; basis < BASIS_COUNT; basis++) {
		for (size_t i = 0; i < count; i++) {
			array_free(&holders[i]->any[basis]);
			array_free(&holders[i]->full[basis]);
			array_free(&holders[i]->stints);
		}
		array_free(&search.link.spans[basis]);
		array_free(&search.link.breach[basis]);
	}
	array_free(&search.link.bridged);
	array_free(&search.holders);
	pool_free(&search.pool);
}

static const struct stint *find_witness(const struct past *past, const struct holder *holder,
					enum basis basis, int64_t time, uint16_t pkey)
{
	const struct stint *found = NULL;

	array_for_each(number, &holder->stints) {
		const struct stint *stint = past_stint(past, *number);
		const struct pkeys *const *keys = stint->state->keys;

		if (stint->from > time || stint->until <= time || !pkeys_cover(*keys[basis], pkey))
			continue;
		if (!pkeys_cover(*keys[BASIS_DECIDED], pkey))
			return stint;
		found = found ? found : stint;
	}
	return found;
}

bool reach_witnesses(const struct link *link, enum basis basis, int64_t time,
		     const struct stint *witnesses[2])
{
	const struct holder *holders[] = { link->near, link->far };

	for (size_t full = 0; full < 2; full++) {
		for (size_t i = 0; i < 2; i++)
			witnesses[i] =
				find_witness(link->past, holders[i], basis, time,
					     i == full ? link->pkey | PKEY_FULL : link->pkey);
		if (witnesses[0] && witnesses[1])
			return true;
	}
	return false;
}
