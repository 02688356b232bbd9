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
	return number ? &BUF_ITEMS(&past->changes, struct change)[number - 1] : NULL;
}

const struct stint *past_stint(const struct past *past, uint32_t number)
{
	return number ? &BUF_ITEMS(&past->stints, struct stint)[number - 1] : NULL;
}

int64_t past_start(const struct past *past, const struct span *span)
{
	const struct change *change = past_change(past, span->change);

	/* In a forged log, time can run backwards. */
	return change && change->settled == span->from && change->time < span->from ? change->time :
										      span->from;
}

void past_clip(const struct past *past, struct buf *spans)
{
	struct span *items = BUF_ITEMS(spans, struct span);
	size_t kept = 0;

	FOR_EACH(struct span, span, spans)
		span->from = past_start(past, span);
	spans_tidy(spans);
	FOR_EACH(const struct span, span, spans) {
		struct span cut = *span;

		if (!past_covers(past, span->from, span->until))
			continue;
		if (cut.from < past->from)
			cut = (struct span){ past->from, span->until, 0 };
		if (cut.until > past->to)
			cut.until = FOREVER;
		items[kept++] = cut;
	}
	buf_truncate(spans, kept * sizeof(*items));
}

bool past_watched(const struct past *past, const struct span *span)
{
	int64_t from = span->from > past->from ? span->from : past->from;
	int64_t until = span->until <= past->to ? span->until : past->to + 1;
	const struct span *gap = spans_find(&past->unwatched, from, until);

	return from < until && (!gap || gap->from > from || gap->until < until);
}

bool past_may_reach(const struct stint *stint, const struct buf *others)
{
	if (!stint->state->withdrawn)
		return false;
	FOR_EACH(const struct stint *const, other, others)
		if ((*other)->from < stint->until && (*other)->until > stint->from &&
		    pkeys_reach(*stint->state->withdrawn, *(*other)->state->keys[BASIS_SEEN]))
			return true;
	return false;
}

static int compare_with_use(const void *time, const void *use)
{
	return *(const int64_t *)time >= ((const struct key_use *)use)->span.until ? 1 : -1;
}

const struct key_use *past_key_use(const struct past *past, uint16_t pkey, const struct span *span)
{
	const struct key_use *uses = BUF_ITEMS(&past->key_uses[pkey], const struct key_use);
	size_t count = BUF_COUNT(&past->key_uses[pkey], struct key_use);
	const struct change *change = past_change(past, span->change);
	/* The first moments of an answer lie in a round, before which the key may be another's. */
	int64_t from = change && change->time == span->from ? change->settled : span->from;
	size_t at = lower_bound(&from, uses, count, sizeof(*uses), compare_with_use);

	return at < count && uses[at].span.from < span->until ? &uses[at] : NULL;
}

bool past_has_tenant(const struct past *past, const struct party *party)
{
	return party_is_tenant(party) &&
	       past_covers(past, past_start(past, &party->life), party->life.until);
}

void past_narrow(struct past *past, const struct party *tenant)
{
	int64_t born = past_start(past, &tenant->life);

	past->from = born > past->from ? born : past->from;
	past->to = tenant->life.until < past->to ? tenant->life.until : past->to;
}

const struct party *past_find_tenant(const struct past *past, const char *name)
{
	const struct party *found = NULL;

	FOR_EACH(struct party *const, party, &past->parties)
		if (past_has_tenant(past, *party) && strcasecmp((*party)->name, name) == 0)
			found = *party;
	return found;
}

void past_free(struct past *past)
{
	if (!past)
		return;
	for (size_t i = 0; i < PKEY_COUNT; i++)
		buf_free(&past->key_uses[i]);
	FOR_EACH(struct statement *, statement, &past->statements) {
		buf_free(&(*statement)->items[0]);
		buf_free(&(*statement)->items[1]);
		buf_free(&(*statement)->in_force);
		buf_free(&(*statement)->lapses);
	}
	FOR_EACH(struct gap, gap, &past->gaps)
		json_decref(gap->causes);
	FOR_EACH(struct standing_alarm, alarm, &past->alarms)
		buf_free(&alarm->spans);
	buf_free(&past->stints);
	buf_free(&past->changes);
	buf_free(&past->parties);
	buf_free(&past->labels);
	buf_free(&past->statements);
	buf_free(&past->gaps);
	buf_free(&past->unwatched);
	buf_free(&past->alarms);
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
