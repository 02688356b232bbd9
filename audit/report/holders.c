/* SPDX-License-Identifier: BSD-2-Clause */
/* Who had a host, from when to when, and by whose change. */
#include <stddef.h>
#include <stdlib.h>

#include "audit/report/doubts.h"
#include "audit/report/lists.h"
#include "audit/report/questions.h"

/* The time in which one party had ports of one host. */
struct tenure {
	const char *host; /* with `party`, the key in its pool */
	const struct party *party;
	struct buf spans;
	struct buf stints; /* of const struct stint * */
};

struct row {
	const struct tenure *tenure;
	struct span span;
};

struct round_end {
	int64_t time; /* the key in its pool */
	uint32_t change;
};

struct inquiry {
	const struct past *past;
	struct pool texts;
	struct pool pool;
	struct pool round_ends;
	struct buf tenures; /* of struct tenure * */
};

static void add_stint(struct inquiry *inquiry, const struct stint *stint)
{
	const struct label *label = stint->label;
	char guid[GUID_TEXT_SIZE];
	struct tenure *tenure, key = {
		.host = pool_text(&inquiry->texts,
				  label->host ? label->host : guid_format(guid, label->guid)),
		.party = stint->state->party,
	};

	tenure = pool_add(&inquiry->pool, &key, offsetof(struct tenure, spans), sizeof(key));
	if (!tenure->stints.length)
		*PUSH(&inquiry->tenures, struct tenure *) = tenure;
	*PUSH(&tenure->stints, const struct stint *) = stint;
	spans_add(&tenure->spans, stint_span(stint));
}

static void index_rounds(struct inquiry *inquiry)
{
	uint32_t number = 0;

	FOR_EACH(const struct change, change, &inquiry->past->changes) {
		struct round_end *end;

		number++;
		if (!change->first_stint)
			continue;
		end = pool_add(&inquiry->round_ends, &change->settled, sizeof(int64_t),
			       sizeof(*end));
		end->change = number;
	}
}

static json_t *list_ports(const struct row *row)
{
	json_t *names = need(json_object());

	FOR_EACH(const struct stint *const, stint, &row->tenure->stints)
		if ((*stint)->label->name &&
		    span_meets(&row->span, (*stint)->from, (*stint)->until))
			put(names, (*stint)->label->name, json_true());
	return sorted_names(names);
}

/* A host changes hands when that is decided, so one row ends where the next begins. */
static void add_row(const struct inquiry *inquiry, const struct row *row, json_t *list)
{
	const struct round_end *end =
		pool_find(&inquiry->round_ends, &row->span.until, sizeof(int64_t));
	const struct party *party = row->tenure->party;
	const struct past *past = inquiry->past;
	struct buf one = { 0 };
	struct span span = row->span;

	if (end)
		span.until = past_change(past, end->change)->time;
	*PUSH(&one, struct span) = span;
	past_clip(past, &one);
	FOR_EACH(const struct span, cut, &one) {
		json_t *entry = span_to_json(past, cut);

		put(entry, "host", json_text(row->tenure->host));
		put(entry, "ports", list_ports(row));
		put(entry, "kind", json_string(party_kind_name(party->kind)));
		put(entry, "tenant", json_text(party_is_tenant(party) ? party->label : NULL));
		put(entry, "user", json_text(party->user));
		put(entry, "began", change_to_json(past, cut->change));
		put(entry, "ended",
		    change_to_json(past, end && cut->until != FOREVER ? end->change : 0));
		append(list, entry);
	}
	buf_free(&one);
}

static int compare_rows(const void *first, const void *second)
{
	const struct row *a = first, *b = second;
	int order = name_compare(a->tenure->host, b->tenure->host);

	order = order ? order : COMPARE(a->span.from, b->span.from);
	return order ? order : COMPARE(a->tenure->party->number, b->tenure->party->number);
}

static json_t *list_rows(struct inquiry *inquiry)
{
	json_t *list = need(json_array());
	struct buf rows = { 0 };

	FOR_EACH(struct tenure *, tenure, &inquiry->tenures) {
		spans_tidy(&(*tenure)->spans);
		FOR_EACH(const struct span, span, &(*tenure)->spans)
			*PUSH(&rows, struct row) = (struct row){ *tenure, *span };
	}
	if (rows.length)
		qsort(rows.data, BUF_COUNT(&rows, struct row), sizeof(struct row), compare_rows);
	index_rounds(inquiry);
	FOR_EACH(const struct row, row, &rows)
		add_row(inquiry, row, list);
	buf_free(&rows);
	return list;
}

json_t *ask_holders(const struct past *past, const char *name, struct diags *diags)
{
	struct inquiry inquiry = { .past = past };
	struct selection selection;
	json_t *answer = NULL;

	if (selection_init(&selection, past, &name, 1, diags)) {
		FOR_EACH(const struct stint, stint, &past->stints)
			if (selection_has(&selection, stint))
				add_stint(&inquiry, stint);
		answer = need(json_pack("{so}", "name", json_text(name)));
		put(answer, "complete", json_boolean(!add_doubts(answer, past, NULL, 0)));
		put(answer, "holders", list_rows(&inquiry));
	}
	FOR_EACH(struct tenure *, tenure, &inquiry.tenures) {
		buf_free(&(*tenure)->spans);
		buf_free(&(*tenure)->stints);
	}
	selection_free(&selection);
	buf_free(&inquiry.tenures);
	pool_free(&inquiry.texts);
	pool_free(&inquiry.pool);
	pool_free(&inquiry.round_ends);
	return answer;
}
