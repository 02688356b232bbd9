/* SPDX-License-Identifier: BSD-2-Clause */
/* The changes that a report lists: all that people made, and the latest of the routine ones. */
#include <string.h>

#include "audit/report/parts.h"

#define MAX_MOVES 64

enum weight {
	UNLISTED,
	ROUTINE,
	ALWAYS,
};

static enum weight weigh(const struct past *past, const struct change *change)
{
	const char *type = change->type;

	if (!change->seq || change->repeat || change->time > past->to ||
	    (change->settled < past->from && past->request.from != INT64_MIN))
		return UNLISTED;
	if (text_is(type, "drift") || text_is(type, "outcome") || text_is(type, "port_left") ||
	    (text_is(type, "reading") && !change->stint_count))
		return UNLISTED;
	if (change->cause == CAUSE_LEASE &&
	    (text_is(type, "policy_accepted") || text_is(type, "decision")))
		return UNLISTED;
	if (change->cause == CAUSE_LEASE ||
	    (text_is(type, "refused") && strncmp(change->detail, "lease_", strlen("lease_")) == 0))
		return ROUTINE;
	return !change->actor && (text_is(type, "decision") || text_is(type, "alarm")) ? ROUTINE :
											 ALWAYS;
}

json_t *timeline_select(struct report *report)
{
	const struct past *past = report->past;
	size_t routine = 0, left_out, number = 0;

	array_for_each(change, &past->changes)
		routine += weigh(past, change) == ROUTINE;
	left_out = routine > MAX_LISTED ? routine - MAX_LISTED : 0;
	routine = 0;
	array_for_each(change, &past->changes) {
		enum weight weight = weigh(past, change);

		number++;
		if (weight == ALWAYS || (weight == ROUTINE && routine++ >= left_out))
			push(&report->timeline, (uint32_t)number);
	}
	return json_pack("{sI sI}", "count",
			 (json_int_t)report_change_count(report) + (json_int_t)left_out,
			 "routine_left_out", (json_int_t)left_out);
}

static const struct party *tenant_of(const struct stint *stint)
{
	return party_is_tenant(stint->state->party) ? stint->state->party : NULL;
}

static void add_moves(const struct past *past, const struct change *change, json_t *entry)
{
	json_t *moves = need(json_array());
	struct pool told = { 0 };

	for (uint32_t i = 0; i < change->stint_count; i++) {
		const struct stint *stint = past_stint(past, change->first_stint + i);
		const struct stint *before = past_stint(past, stint->previous);
		const struct party *from = before ? tenant_of(before) : NULL,
				   *to = tenant_of(stint);
		const char *host = stint->label->host;
		const void *move[] = { host ? (const void *)host : stint->label, from, to };

		if (!before || from == to || pool_find(&told, move, sizeof(move)))
			continue;
		pool_add(&told, move, sizeof(move), sizeof(move));
		if (told.count <= MAX_MOVES)
			append(moves,
			       json_pack("{so so so}", "host",
					 host ? json_text(host) : json_guid(stint->label->guid),
					 "from", json_text(from ? from->label : NULL), "to",
					 json_text(to ? to->label : NULL)));
	}
	put(entry, "move_count", json_integer((json_int_t)told.count));
	put(entry, "moves", moves);
	pool_free(&told);
}

json_t *report_change(const struct report *report, size_t index)
{
	uint32_t number = report->timeline.items[index];
	const struct change *change = past_change(report->past, number);
	json_t *entry = change_to_json(report->past, number);

	put(entry, "detail", json_text(change->detail));
	put(entry, "ports", json_integer(change->ports ? change->ports : change->stint_count));
	add_moves(report->past, change, entry);
	return entry;
}

int64_t report_change_time(const struct report *report, size_t index)
{
	return past_change(report->past, report->timeline.items[index])->time;
}
