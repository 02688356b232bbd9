/* SPDX-License-Identifier: BSD-2-Clause */
/* Lists gaps, alarms that mean keys out of sight, and ports that did not answer. */
#include "audit/report/questions.h"

#include "audit/report/lists.h"
#include "audit/report/report.h"

struct doubt {
	const char *kind; /* with `why`, the key in its pool */
	const char *why;
	struct spans spans;
};

struct doubts {
	struct pool pool;
	struct ARRAY_OF(struct doubt *) all;
};

static void doubt(struct doubts *doubts, const char *kind, const char *why, struct span span)
{
	const char *key[] = { pool_text(&doubts->pool, kind), pool_text(&doubts->pool, why) };
	struct doubt *entry = pool_add(&doubts->pool, key, sizeof(key), sizeof(*entry));

	if (!entry->spans.count && span.from < span.until)
		push(&doubts->all, entry);
	spans_add(&entry->spans, span);
}

static void describe(const struct past *past, const struct listed_span *listed, json_t *entry)
{
	const struct doubt *subject = listed->subject;

	(void)past;
	put(entry, "kind", json_text(subject->kind));
	put(entry, "why", json_text(subject->why));
}

/* One gap can have several causes in turn, and none of them may stand for all of it. */
static void doubt_gap(struct doubts *doubts, const struct gap *gap)
{
	struct buf why = { 0 };
	const char *kind;
	json_t *words;

	json_object_foreach(gap->causes, kind, words)
		buf_printf(&why, "%s%s", why.length ? "; then " : "", json_string_value(words));
	doubt(doubts, json_object_iter_key(json_object_iter(gap->causes)), need(why.data),
	      gap->span);
	buf_free(&why);
}

static int64_t find_gaps(struct doubts *doubts, const struct past *past)
{
	int64_t bridged = 0;

	array_for_each(gap, &past->gaps) {
		if (gap->bridged)
			bridged += past_covers(past, gap->span.from, gap->span.until);
		else
			doubt_gap(doubts, gap);
	}
	return bridged;
}

static void find_unread(struct doubts *doubts, const struct past *past,
			const struct selection *selection, bool with_others)
{
	struct stint_list selected = { 0 };

	array_for_each(stint, &past->stints)
		if (selection_has(selection, stint))
			push(&selected, stint);
	array_for_each(stint, &past->stints) {
		if (stint->state->unread && selection_has(selection, stint))
			doubt(doubts, "unread", "one of these ports did not answer",
			      stint_span(stint));
		else if (with_others && past_may_reach(stint, &selected))
			doubt(doubts, "unread", "a port that was to lose their key did not answer",
			      stint_span(stint));
	}
	array_free(&selected);
}

bool add_doubts(json_t *answer, const struct past *past, const struct selection *selections,
		size_t count)
{
	struct span_list list = { 0 };
	struct doubts doubts = { 0 };
	int64_t bridged = find_gaps(&doubts, past);
	bool any;

	array_for_each(alarm, &past->alarms)
		array_for_each(span, &alarm->spans)
			if (!alarm->warning && alarm_weigh(alarm->kind) == ALARM_BLINDING)
				doubt(&doubts, alarm->kind, alarm_meaning(alarm->kind), *span);
	/* A question between two selections is not about any third port. */
	for (size_t i = 0; i < count; i++)
		find_unread(&doubts, past, &selections[i], count == 1);
	array_for_each(entry, &doubts.all) {
		span_list_add(&list, past, &(*entry)->spans, *entry);
		array_free(&(*entry)->spans);
	}
	any = list.count || past->policy_unknown;
	put(answer, "period",
	    json_pack("{so so}", "from", json_time(past->from), "to", json_time(past->to)));
	put(answer, "watched", json_boolean(past_watched(past, &(struct span){ 0, FOREVER, 0 })));
	put(answer, "doubts", span_list_finish(&list, past, MAX_LISTED, describe));
	put(answer, "bridged_gaps", json_integer(bridged));
	array_free(&doubts.all);
	pool_free(&doubts.pool);
	return any;
}
