/* SPDX-License-Identifier: BSD-2-Clause */
/* Look-ups in a loaded past. */
#include "audit/past/past.h"

#include <stdlib.h>
#include <strings.h>

const char *party_kind_name(enum party_kind kind)
{
	static const char *const names[] = {
		[PARTY_TENANT] = "tenant",
		[PARTY_LEASE] = "lease",
		[PARTY_MANAGEMENT] = "management",
		[PARTY_SERVICE] = "service",
		[PARTY_HOST] = "host",
		[PARTY_SWITCH] = "switch",
		[PARTY_FREE] = "free",
		[PARTY_QUARANTINED] = "quarantined",
	};

	return names[kind];
}

const struct change *past_change(const struct past *past, uint32_t number)
{
	return number ? &past->changes.items[number - 1] : NULL;
}

const struct stint *past_stint(const struct past *past, uint32_t number)
{
	return number ? &past->stints.items[number - 1] : NULL;
}

int64_t past_start(const struct past *past, const struct span *span)
{
	const struct change *change = past_change(past, span->change);

	/* In a forged log, time can run backwards. */
	return change && change->settled == span->from && change->time < span->from ? change->time :
										      span->from;
}

void past_clip(const struct past *past, struct spans *spans)
{
	struct span *items = spans->items;
	size_t kept = 0;

	array_for_each(span, spans)
		span->from = past_start(past, span);
	spans_tidy(spans);
	array_for_each(span, spans) {
		struct span cut = *span;

		if (!past_covers(past, span->from, span->until))
			continue;
		if (cut.from < past->from)
			cut = (struct span){ past->from, span->until, 0 };
		if (cut.until > past->to)
			cut.until = FOREVER;
		items[kept++] = cut;
	}
	spans->count = kept;
}

bool past_watched(const struct past *past, const struct span *span)
{
	int64_t from = span->from > past->from ? span->from : past->from;
	int64_t until = span->until <= past->to ? span->until : past->to + 1;
	const struct span *gap = spans_find(&past->unwatched, from, until);

	return from < until && (!gap || gap->from > from || gap->until < until);
}

bool past_may_reach(const struct stint *stint, const struct stint_list *others)
{
	if (!stint->state->withdrawn)
		return false;
	array_for_each(other, others)
		if ((*other)->from < stint->until && (*other)->until > stint->from &&
		    pkeys_reach(*stint->state->withdrawn, *(*other)->state->keys[BASIS_READ]))
			return true;
	return false;
}

static int compare_with_use(const void *time, const void *use)
{
	return *(const int64_t *)time >= ((const struct key_use *)use)->span.until ? 1 : -1;
}

const struct key_use *past_key_use(const struct past *past, uint16_t pkey, const struct span *span)
{
	const struct key_uses *uses = &past->key_uses[pkey];
	const struct change *change = past_change(past, span->change);
	/* The first moments of an answer lie in a round, before which the key may be another's. */
	int64_t from = change && change->time == span->from ? change->settled : span->from;
	size_t at = array_position(uses, &from, compare_with_use);

	return at < uses->count && uses->items[at].span.from < span->until ? &uses->items[at] :
									     NULL;
}

bool past_has_tenant(const struct past *past, const struct party *party)
{
	return party_is_tenant(party) &&
	       past_covers(past, past_start(past, &party->life), party->life.until);
}

bool past_narrow(struct past *past, const struct party *tenant)
{
	int64_t born = past_start(past, &tenant->life);
	bool shorter = born > past->from || tenant->life.until < past->to;

	past->from = born > past->from ? born : past->from;
	past->to = tenant->life.until < past->to ? tenant->life.until : past->to;
	return shorter;
}

const struct party *past_find_tenant(const struct past *past, const char *name)
{
	const struct party *found = NULL;

	array_for_each(party, &past->parties)
		if (past_has_tenant(past, *party) && strcasecmp((*party)->name, name) == 0)
			found = *party;
	return found;
}

void past_free(struct past *past)
{
	if (!past)
		return;
	for (size_t i = 0; i < PKEY_COUNT; i++)
		array_free(&past->key_uses[i]);
	array_for_each(statement, &past->statements) {
		array_free(&(*statement)->sides[0]);
		array_free(&(*statement)->sides[1]);
		array_free(&(*statement)->in_force);
		array_free(&(*statement)->lapses);
	}
	array_for_each(gap, &past->gaps)
		json_decref(gap->causes);
	array_for_each(alarm, &past->alarms)
		array_free(&alarm->spans);
	array_free(&past->stints);
	array_free(&past->changes);
	array_free(&past->parties);
	array_free(&past->labels);
	array_free(&past->statements);
	array_free(&past->gaps);
	array_free(&past->unwatched);
	array_free(&past->alarms);
	array_free(&past->qos_drifts);
	json_decref(past->writers);
	json_decref(past->postures);
	diags_free(&past->damage);
	pool_free(&past->texts);
	pool_free(&past->tables);
	pool_free(&past->states);
	pool_free(&past->label_pool);
	arena_free(past->arena);
	free(past->key_uses);
	free(past);
}
