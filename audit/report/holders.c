/* SPDX-License-Identifier: BSD-2-Clause */
/* Who had a host, from when to when, and by whose change. */
#include <stddef.h>

#include "audit/report/lists.h"
#include "audit/report/questions.h"

/* The time in which one party had ports of one host, in one way. */
struct tenure {
	const char *host; /* with all before `spans`, the key in its pool */
	const struct party *party;
	const struct pkeys *kept; /* NULL unless the ports are held */
	uint64_t isolated;
	struct spans spans;
	struct stint_list stints;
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
	struct ARRAY_OF(struct tenure *) tenures;
};

static void add_stint(struct inquiry *inquiry, const struct stint *stint)
{
	const struct label *label = stint->label;
	char guid[GUID_TEXT_SIZE];
	struct tenure *tenure, key = {
		.host = pool_text(&inquiry->texts,
				  label->host ? label->host : guid_format(guid, label->guid)),
		.party = stint->state->party,
		.kept = stint->state->held ? stint->state->keys[BASIS_DECIDED] : NULL,
		.isolated = stint->state->status == PORT_ISOLATED,
	};

	tenure = pool_add(&inquiry->pool, &key, offsetof(struct tenure, spans), sizeof(key));
	if (!tenure->stints.count)
		push(&inquiry->tenures, tenure);
	push(&tenure->stints, stint);
	spans_add(&tenure->spans, stint_span(stint));
}

static void index_rounds(struct inquiry *inquiry)
{
	uint32_t number = 0;

	array_for_each(change, &inquiry->past->changes) {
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

	array_for_each(stint, &row->tenure->stints)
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
	const struct pkeys *kept = row->tenure->kept;
	const struct past *past = inquiry->past;
	struct spans one = { 0 };
	struct span span = row->span;

	if (end)
		span.until = past_change(past, end->change)->time;
	push(&one, span);
	past_clip(past, &one);
	array_for_each(cut, &one) {
		json_t *entry = span_to_json(past, cut);

		put(entry, "host", json_text(row->tenure->host));
		put(entry, "ports", list_ports(row));
		put(entry, "kind", json_string(party_kind_name(party->kind)));
		put(entry, "tenant", json_text(party_is_tenant(party) ? party->label : NULL));
		put(entry, "user", json_text(party->user));
		put(entry, "held", json_boolean(kept));
		put(entry, "kept_keys", kept ? pkeys_to_json(*kept) : json_null());
		put(entry, "isolated", json_boolean(row->tenure->isolated));
		put(entry, "began", change_to_json(past, cut->change));
		put(entry, "ended",
		    change_to_json(past, end && cut->until != FOREVER ? end->change : 0));
		append(list, entry);
	}
	array_free(&one);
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
	struct ARRAY_OF(struct row) rows = { 0 };

	array_for_each(tenure, &inquiry->tenures) {
		spans_tidy(&(*tenure)->spans);
		array_for_each(span, &(*tenure)->spans)
			push(&rows, (struct row){ *tenure, *span });
	}
	array_sort(&rows, compare_rows);
	index_rounds(inquiry);
	array_for_each(row, &rows)
		add_row(inquiry, row, list);
	array_free(&rows);
	return list;
}

json_t *ask_holders(const struct past *past, const char *name, struct diags *diags)
{
	struct inquiry inquiry = { .past = past };
	struct selection selection;
	json_t *answer = NULL;

	if (selection_init(&selection, past, &name, 1, diags)) {
		array_for_each(stint, &past->stints)
			if (selection_has(&selection, stint))
				add_stint(&inquiry, stint);
		answer = need(json_pack("{so}", "name", json_text(name)));
		put(answer, "complete", json_boolean(!add_doubts(answer, past, NULL, 0)));
		put(answer, "holders", list_rows(&inquiry));
	}
	array_for_each(tenure, &inquiry.tenures) {
		array_free(&(*tenure)->spans);
		array_free(&(*tenure)->stints);
	}
	selection_free(&selection);
	array_free(&inquiry.tenures);
	pool_free(&inquiry.texts);
	pool_free(&inquiry.pool);
	pool_free(&inquiry.round_ends);
	return answer;
}
