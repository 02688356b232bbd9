/* SPDX-License-Identifier: BSD-2-Clause */
/* Services, shares, plain partitions and management: who had each key in the period, and when. */
#include <stddef.h>
#include <stdlib.h>

#include "audit/report/parts.h"

struct sharer {
	const struct party *party; /* with `full` and `pkey`, the key in its pool */
	uint32_t pkey;
	uint32_t full;
	struct spans spans;
};

struct sharer_list ARRAY_OF(struct sharer *);

struct sharers {
	struct pool pool;
	struct sharer_list by_key[PKEY_COUNT];
	bool shared[PKEY_COUNT];
};

static void add_holder(struct sharers *sharers, const struct stint *stint, uint16_t pkey)
{
	struct sharer key = { stint->state->party, pkey_base(pkey), pkey_is_full(pkey), { 0 } };
	struct sharer *sharer;

	/* Every port has the default key. */
	if (!sharers->shared[key.pkey] || (pkey == PKEY_DEFAULT && !party_is_tenant(key.party)))
		return;
	sharer = pool_add(&sharers->pool, &key, offsetof(struct sharer, spans), sizeof(key));
	if (!sharer->spans.items)
		push(&sharers->by_key[key.pkey], sharer);
	spans_add(&sharer->spans, stint_span(stint));
}

static void gather(struct sharers *sharers, const struct past *past)
{
	for (size_t pkey = 1; pkey < PKEY_COUNT; pkey++)
		array_for_each(use, &past->key_uses[pkey])
			sharers->shared[pkey] |= use->kind != PARTITION_TENANT;
	array_for_each(stint, &past->stints) {
		const struct pkeys *const *keys = stint->state->keys;

		if (!stint->state->present || stint->from >= stint->until)
			continue;
		for (enum basis basis = 0; basis < BASIS_COUNT; basis++)
			for (size_t i = 0; i < keys[basis]->count && (!basis || keys[0] != keys[1]);
			     i++)
				add_holder(sharers, stint, keys[basis]->keys[i]);
	}
}

static int compare_sharers(const void *first, const void *second)
{
	const struct sharer *a = *(struct sharer *const *)first,
			    *b = *(struct sharer *const *)second;
	int order = COMPARE(party_is_tenant(a->party), party_is_tenant(b->party));

	order = order ? order : name_compare(a->party->label, b->party->label);
	order = order ? order : COMPARE(a->party->number, b->party->number);
	return order ? order : COMPARE(a->full, b->full);
}

struct listing {
	json_t *hosts;
	json_t *tenants;
	json_t *full_tenants;
	json_t *members;
	int64_t leases;
};

static void list_sharer(struct listing *listing, const struct past *past,
			const struct sharer *sharer, struct spans *spans)
{
	const struct party *party = sharer->party;
	size_t count = spans->count;

	if (party->kind == PARTY_LEASE && !sharer->full) {
		listing->leases++;
		return;
	}
	if (party_is_tenant(party))
		put(listing->tenants, party->label, json_true());
	if (sharer->full)
		put(party_is_tenant(party) ? listing->full_tenants : listing->hosts, party->label,
		    json_true());
	spans->count = count < MAX_LISTED ? count : MAX_LISTED;
	append(listing->members,
	       json_pack("{so ss sb sI so}", "name", json_text(party->label), "kind",
			 party_kind_name(party->kind), "full", sharer->full, "span_count",
			 (json_int_t)count, "spans", spans_to_json(past, spans)));
}

static json_t *partition_to_json(const struct past *past, const struct sharer_list *sharers,
				 const struct key_use *use, uint16_t pkey, struct spans *times)
{
	struct listing listing = { need(json_object()), need(json_object()), need(json_object()),
				   need(json_array()), 0 };
	struct spans spans = { 0 };

	array_for_each(sharer, sharers) {
		array_reset(&spans);
		spans_intersect(&(*sharer)->spans, times, &spans);
		past_clip(past, &spans);
		if (spans.count)
			list_sharer(&listing, past, *sharer, &spans);
	}
	array_free(&spans);
	past_clip(past, times);
	return json_pack("{so so so so so so so so sI so}", "name", json_text(use->name), "kind",
			 json_text(use->noun), "pkey", json_pkey(pkey), "place",
			 json_text(use->place), "spans", spans_to_json(past, times), "hosts",
			 sorted_names(listing.hosts), "tenants", sorted_names(listing.tenants),
			 "full_tenants", sorted_names(listing.full_tenants), "leases",
			 (json_int_t)listing.leases, "members", listing.members);
}

/* Uses of one key that follow each other under one name are one partition. */
static void list_key(const struct past *past, const struct sharer_list *sharers, uint16_t pkey,
		     json_t *list)
{
	const struct key_use *uses = past->key_uses[pkey].items;
	size_t count = past->key_uses[pkey].count;
	struct spans times = { 0 };

	for (size_t i = 0; i < count; i++) {
		if (uses[i].kind != PARTITION_TENANT &&
		    past_covers(past, past_start(past, &uses[i].span), uses[i].span.until))
			spans_add(&times, uses[i].span);
		if (!times.count || (i + 1 < count && uses[i + 1].name == uses[i].name &&
				     uses[i + 1].noun == uses[i].noun))
			continue;
		append(list, partition_to_json(past, sharers, &uses[i], pkey, &times));
		array_reset(&times);
	}
	array_free(&times);
}

void add_shared(struct scope *scope)
{
	struct sharers *sharers = need(calloc(1, sizeof(*sharers)));
	json_t *list = need(json_array());

	gather(sharers, scope->past);
	for (uint16_t pkey = 1; pkey < PKEY_COUNT; pkey++) {
		struct sharer_list *those = &sharers->by_key[pkey];

		array_for_each(sharer, those)
			spans_tidy(&(*sharer)->spans);
		array_sort(those, compare_sharers);
		list_key(scope->past, those, pkey, list);
		array_for_each(sharer, those)
			array_free(&(*sharer)->spans);
		array_free(those);
	}
	put(scope->findings, "shared", list);
	pool_free(&sharers->pool);
	free(sharers);
}
