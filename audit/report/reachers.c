/* SPDX-License-Identifier: BSD-2-Clause */
/* Gathers links by who was reached, by whom and on which key. */
#include "audit/report/reachers.h"

#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include "audit/report/lists.h"

struct entry {
	const struct party *subject;
	const struct party *other; /* NULL where all of a kind are summed up */
	const char *host;          /* that was split between them; else NULL */
	uint32_t kind;
	uint32_t pkey;
	/* The members above are the key in its pool. */
	struct ARRAY_OF(const struct party *) others;
	struct spans spans[BASIS_COUNT];
	struct spans breach;
};

static struct entry *entry_of(struct reachers *reachers, struct entry key,
			      const struct party *other)
{
	struct entry *entry =
		pool_add(&reachers->pool, &key, offsetof(struct entry, others), sizeof(key));
	const void *pair[] = { entry, other };
	bool *known = pool_add(&reachers->pool, pair, sizeof(pair), sizeof(pair) + 1);

	if (!entry->others.count)
		push(&reachers->entries, entry);
	if (!known[sizeof(pair)])
		push(&entry->others, other);
	known[sizeof(pair)] = true;
	return entry;
}

void reachers_add(struct reachers *reachers, const struct party *subject, const struct party *other,
		  const struct link *link)
{
	bool summed = reachers->detail == REACH_SUMMED &&
		      (other->kind == PARTY_MANAGEMENT || other->kind == PARTY_SERVICE) &&
		      !link->breach[BASIS_READ].count;
	struct entry *entry = entry_of(reachers,
				       (struct entry){ .subject = subject,
						       .other = summed ? NULL : other,
						       .kind = other->kind,
						       .pkey = link->pkey },
				       other);

	for (enum basis basis = 0; basis < BASIS_COUNT; basis++) {
		spans_add_all(&entry->spans[basis], &link->spans[basis]);
		spans_add_all(&entry->breach, &link->breach[basis]);
	}
}

void reachers_add_split(struct reachers *reachers, const struct party *subject,
			const struct party *other, const struct split *split)
{
	struct entry key = {
		.subject = subject, .other = other, .host = split->host, .kind = other->kind
	};
	struct entry *entry = entry_of(reachers, key, other);

	for (enum basis basis = 0; basis < BASIS_COUNT; basis++)
		spans_add_all(&entry->spans[basis], &split->spans);
}

static int compare_times(const struct spans *first, const struct spans *second)
{
	const struct span *a = first->items, *b = second->items;

	for (size_t i = 0; i < first->count && i < second->count; i++)
		if (a[i].from != b[i].from || a[i].until != b[i].until)
			return a[i].from != b[i].from ? COMPARE(a[i].from, b[i].from) :
							COMPARE(a[i].until, b[i].until);
	return COMPARE(first->count, second->count);
}

static int64_t subject_order(const struct party *subject)
{
	return subject ? (int64_t)subject->number : -1;
}

/* Breaches first. Entries that compare equal are told as one. */
static int compare_entries(const void *first, const void *second)
{
	const struct entry *a = *(struct entry *const *)first, *b = *(struct entry *const *)second;
	int order = COMPARE(subject_order(a->subject), subject_order(b->subject));

	order = order ? order : COMPARE(!a->breach.count, !b->breach.count);
	order = order ? order : COMPARE(a->kind, b->kind);
	order = order ? order : COMPARE(a->pkey, b->pkey);
	order = order ? order : name_compare(a->host ? a->host : "", b->host ? b->host : "");
	order = order ? order : compare_times(&a->spans[BASIS_READ], &b->spans[BASIS_READ]);
	order = order ? order : compare_times(&a->spans[BASIS_DECIDED], &b->spans[BASIS_DECIDED]);
	return order ? order : compare_times(&a->breach, &b->breach);
}

static void cut_and_sort(struct reachers *reachers)
{
	array_for_each(entry, &reachers->entries) {
		struct spans *sets[] = { &(*entry)->spans[0], &(*entry)->spans[1],
					 &(*entry)->breach };

		for (size_t i = 0; i < ARRAY_SIZE(sets); i++) {
			spans_tidy(sets[i]);
			past_clip(reachers->past, sets[i]);
		}
	}
	array_sort(&reachers->entries, compare_entries);
	reachers->sorted = true;
}

static json_t *piece_to_json(const struct reachers *reachers, const struct entry *entry,
			     const struct span *span, bool breach)
{
	const struct past *past = reachers->past;
	json_t *piece = span_to_json(past, span);

	put(piece, "decided",
	    json_boolean(spans_find(&entry->spans[BASIS_DECIDED], span->from, span->until)));
	put(piece, "seen",
	    json_boolean(spans_find(&entry->spans[BASIS_READ], span->from, span->until)));
	put(piece, "breach", json_boolean(breach));
	if (reachers->detail == REACH_WHOLE) {
		put_key_use(piece, past_key_use(past, (uint16_t)entry->pkey, span));
		put(piece, "change", change_to_json(past, span->change));
	}
	return piece;
}

static void add_pieces(const struct reachers *reachers, const struct entry *entry, json_t *object)
{
	struct spans all = { 0 }, allowed = { 0 };
	const struct span *breach = entry->breach.items, *other;
	size_t breaches = entry->breach.count, others;
	json_t *pieces = need(json_array());

	spans_add_all(&all, &entry->spans[BASIS_DECIDED]);
	spans_add_all(&all, &entry->spans[BASIS_READ]);
	spans_tidy(&all);
	spans_subtract(&all, &entry->breach, &allowed);
	other = allowed.items;
	others = allowed.count;
	put_key_use(object, past_key_use(reachers->past, (uint16_t)entry->pkey, all.items));
	put(object, "breach", json_boolean(breaches));
	put(object, "span_count", json_integer((json_int_t)breaches + (json_int_t)others));
	while ((breaches || others) &&
	       (reachers->detail == REACH_WHOLE || json_array_size(pieces) < MAX_LISTED)) {
		bool is_breach = breaches && (!others || breach->from < other->from);

		append(pieces,
		       piece_to_json(reachers, entry, is_breach ? breach++ : other++, is_breach));
		--*(is_breach ? &breaches : &others);
	}
	put(object, "spans", pieces);
	array_free(&all);
	array_free(&allowed);
}

static json_t *group_to_json(const struct reachers *reachers, struct entry *const *group,
			     size_t count)
{
	const struct entry *first = group[0];
	json_t *names = need(json_object()), *object;

	for (size_t i = 0; i < count; i++)
		array_for_each(other, &group[i]->others)
			put(names, (*other)->label, json_true());
	object = need(json_pack("{ss so so so}", "kind", party_kind_name(first->kind), "names",
				sorted_names(names), "split_host", json_text(first->host), "pkey",
				first->host ? json_null() : json_pkey((uint16_t)first->pkey)));
	add_pieces(reachers, first, object);
	return object;
}

static int compare_subject(const void *subject, const void *entry)
{
	return COMPARE(subject_order(subject),
		       subject_order((*(struct entry *const *)entry)->subject));
}

json_t *reachers_to_json(struct reachers *reachers, const struct party *subject)
{
	size_t count = reachers->entries.count, at, end;
	struct entry **entries = reachers->entries.items;
	json_t *list = need(json_array());

	if (!reachers->sorted)
		cut_and_sort(reachers);
	at = lower_bound(subject, entries, count, sizeof(struct entry *), compare_subject);
	for (; at < count && entries[at]->subject == subject; at = end) {
		for (end = at + 1; end < count && !compare_entries(&entries[at], &entries[end]);)
			end++;
		/* Records that are out of order can leave one with no time in the period. */
		if (entries[at]->spans[BASIS_DECIDED].count || entries[at]->spans[BASIS_READ].count)
			append(list, group_to_json(reachers, entries + at, end - at));
	}
	return list;
}

void reachers_free(struct reachers *reachers)
{
	array_for_each(entry, &reachers->entries) {
		array_free(&(*entry)->others);
		array_free(&(*entry)->spans[BASIS_DECIDED]);
		array_free(&(*entry)->spans[BASIS_READ]);
		array_free(&(*entry)->breach);
	}
	array_free(&reachers->entries);
	pool_free(&reachers->pool);
}
