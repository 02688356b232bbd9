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
	struct buf others; /* of const struct party * */
	struct buf spans[BASIS_COUNT];
	struct buf breach;
};

static struct entry *entry_of(struct reachers *reachers, struct entry key,
			      const struct party *other)
{
	struct entry *entry =
		pool_add(&reachers->pool, &key, offsetof(struct entry, others), sizeof(key));
	const void *pair[] = { entry, other };
	bool *known = pool_add(&reachers->pool, pair, sizeof(pair), sizeof(pair) + 1);

	if (!entry->others.length)
		*PUSH(&reachers->entries, struct entry *) = entry;
	if (!known[sizeof(pair)])
		*PUSH(&entry->others, const struct party *) = other;
	known[sizeof(pair)] = true;
	return entry;
}

void reachers_add(struct reachers *reachers, const struct party *subject, const struct party *other,
		  const struct link *link)
{
	bool summed = reachers->detail == REACH_SUMMED &&
		      (other->kind == PARTY_MANAGEMENT || other->kind == PARTY_SERVICE) &&
		      !link->breach[BASIS_SEEN].length;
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

static int compare_times(const struct buf *first, const struct buf *second)
{
	const struct span *a = BUF_ITEMS(first, struct span), *b = BUF_ITEMS(second, struct span);

	for (size_t i = 0; i < BUF_COUNT(first, struct span) && i < BUF_COUNT(second, struct span);
	     i++)
		if (a[i].from != b[i].from || a[i].until != b[i].until)
			return a[i].from != b[i].from ? COMPARE(a[i].from, b[i].from) :
							COMPARE(a[i].until, b[i].until);
	return COMPARE(first->length, second->length);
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

	order = order ? order : COMPARE(!a->breach.length, !b->breach.length);
	order = order ? order : COMPARE(a->kind, b->kind);
	order = order ? order : COMPARE(a->pkey, b->pkey);
	order = order ? order : name_compare(a->host ? a->host : "", b->host ? b->host : "");
	order = order ? order : compare_times(&a->spans[BASIS_SEEN], &b->spans[BASIS_SEEN]);
	order = order ? order : compare_times(&a->spans[BASIS_DECIDED], &b->spans[BASIS_DECIDED]);
	return order ? order : compare_times(&a->breach, &b->breach);
}

static void cut_and_sort(struct reachers *reachers)
{
	FOR_EACH(struct entry *, entry, &reachers->entries) {
		struct buf *sets[] = { &(*entry)->spans[0], &(*entry)->spans[1],
				       &(*entry)->breach };

		for (size_t i = 0; i < ARRAY_SIZE(sets); i++) {
			spans_tidy(sets[i]);
			past_clip(reachers->past, sets[i]);
		}
	}
	if (reachers->entries.length)
		qsort(reachers->entries.data, BUF_COUNT(&reachers->entries, struct entry *),
		      sizeof(struct entry *), compare_entries);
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
	    json_boolean(spans_find(&entry->spans[BASIS_SEEN], span->from, span->until)));
	put(piece, "breach", json_boolean(breach));
	if (reachers->detail == REACH_WHOLE) {
		put_key_use(piece, past_key_use(past, (uint16_t)entry->pkey, span));
		put(piece, "change", change_to_json(past, span->change));
	}
	return piece;
}

static void add_pieces(const struct reachers *reachers, const struct entry *entry, json_t *object)
{
	struct buf all = { 0 }, allowed = { 0 };
	const struct span *breach = BUF_ITEMS(&entry->breach, struct span), *other;
	size_t breaches = BUF_COUNT(&entry->breach, struct span), others;
	json_t *pieces = need(json_array());

	spans_add_all(&all, &entry->spans[BASIS_DECIDED]);
	spans_add_all(&all, &entry->spans[BASIS_SEEN]);
	spans_tidy(&all);
	spans_subtract(&all, &entry->breach, &allowed);
	other = BUF_ITEMS(&allowed, struct span);
	others = BUF_COUNT(&allowed, struct span);
	put_key_use(object, past_key_use(reachers->past, (uint16_t)entry->pkey,
					 BUF_ITEMS(&all, struct span)));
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
	buf_free(&all);
	buf_free(&allowed);
}

static json_t *group_to_json(const struct reachers *reachers, struct entry *const *group,
			     size_t count)
{
	const struct entry *first = group[0];
	json_t *names = need(json_object()), *object;

	for (size_t i = 0; i < count; i++)
		FOR_EACH(const struct party *const, other, &group[i]->others)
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
	size_t count = BUF_COUNT(&reachers->entries, struct entry *), at, end;
	struct entry **entries = BUF_ITEMS(&reachers->entries, struct entry *);
	json_t *list = need(json_array());

	if (!reachers->sorted)
		cut_and_sort(reachers);
	at = lower_bound(subject, entries, count, sizeof(struct entry *), compare_subject);
	for (; at < count && entries[at]->subject == subject; at = end) {
		for (end = at + 1; end < count && !compare_entries(&entries[at], &entries[end]);)
			end++;
		/* Records that are out of order can leave one with no time in the period. */
		if (entries[at]->spans[BASIS_DECIDED].length ||
		    entries[at]->spans[BASIS_SEEN].length)
			append(list, group_to_json(reachers, entries + at, end - at));
	}
	return list;
}

void reachers_free(struct reachers *reachers)
{
	FOR_EACH(struct entry *, entry, &reachers->entries) {
		buf_free(&(*entry)->others);
		buf_free(&(*entry)->spans[BASIS_DECIDED]);
		buf_free(&(*entry)->spans[BASIS_SEEN]);
		buf_free(&(*entry)->breach);
	}
	buf_free(&reachers->entries);
	pool_free(&reachers->pool);
}
