/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Reach between parties, key by key. A tenant's ports count as the tenant. Any other port counts as
 * the service or partition whose key it is reached by, or as "management" on the default key.
 */
#include "policy/plan/reach.h"

#include <stdlib.h>
#include <string.h>

#include "lib/base/keyed.h"
#include "lib/base/text.h"

/* Bridged tenants reach each other in pairs, which can be far more than anyone would read. */
#define MAX_PAIRS 262144

struct party {
	const char *name;
	bool tenant;
	bool full;
};

struct pair {
	const char *tenant;
	const char *other;
};

struct parties ARRAY_OF(struct party);
struct pairs ARRAY_OF(struct pair);

static int compare_holding(const void *guid, const void *holding)
{
	return COMPARE(*(const uint64_t *)guid, ((const struct holding *)holding)->guid);
}

struct pkeys plan_side_keys(const struct plan_side *side, const struct decision *port)
{
	const struct holding *held = NULL;

	if (side->held && side->held_count)
		held = bsearch(&port->guid, side->held, side->held_count, sizeof(*held),
			       compare_holding);
	return held ? held->pkeys : port->pkeys;
}

const struct partition *plan_side_tenant(const struct plan_side *side, const struct decision *port)
{
	struct pkeys table = plan_side_keys(side, port);
	const struct partition *first;

	if (table.keys == port->pkeys.keys || !table.count || pkeys_equivalent(table, port->pkeys))
		return port->tenant;
	first = policy_find_pkey(side->decisions->policy, pkey_base(table.keys[0]));
	return first && first->kind == PARTITION_TENANT ? first : NULL;
}

/* Sorted, a key's holders come together: by their tenant's key, or 0, and the full ones first. */
static void list_holders(const struct plan_side *side, struct keyed_list *holders)
{
	const uint16_t *last = NULL;

	for (size_t i = 0; i < side->decisions->count; i++) {
		const struct decision *port = &side->decisions->ports[i];
		struct pkeys table = plan_side_keys(side, port);
		const struct partition *owner = plan_side_tenant(side, port);
		uint64_t tenant = owner ? owner->pkey : 0;

		if (table.keys == last)
			continue;
		last = table.keys;
		for (size_t k = 0; k < table.count; k++) {
			uint64_t key = pkey_base(table.keys[k]);

			if (key && key != tenant)
				array_add(holders,
					  (struct keyed){ key << 16 | tenant << 1 |
								  !pkey_is_full(table.keys[k]),
							  .item = owner });
		}
	}
}

static struct party party_of(const struct policy *policy, const struct keyed *holder)
{
	const struct partition *tenant = holder->item;
	const struct partition *owner = policy_find_pkey(policy, (uint16_t)(holder->key >> 16));
	struct party party = { "other ports", tenant, !(holder->key & 1) };

	if (tenant)
		party.name = tenant->name;
	else if (owner && owner->pkey != PKEY_DEFAULT)
		party.name = owner->name;
	else if (owner && party.full)
		party.name = "management";
	return party;
}

static void add_pair(struct pairs *pairs, const struct party *a, const struct party *b)
{
	bool swap = !a->tenant || (b->tenant && name_compare(a->name, b->name) > 0);
	struct pair pair = { swap ? b->name : a->name, swap ? a->name : b->name };

	array_add(pairs, pair);
}

static void pair_parties(const struct parties *list, struct pairs *pairs)
{
	const struct party *parties = list->items;
	size_t count = list->count;

	for (size_t a = 0; a < count && pairs->count <= MAX_PAIRS; a++)
		for (size_t b = 0; parties[a].full && b < count; b++)
			if (b > a || !parties[b].full)
				add_pair(pairs, &parties[a], &parties[b]);
	pairs->failed |= list->failed;
}

static int compare_pairs(const void *a, const void *b)
{
	const struct pair *left = a;
	const struct pair *right = b;
	int order = name_compare(left->tenant, right->tenant);

	return order ? order : name_compare(left->other, right->other);
}

static void list_pairs(const struct plan_side *side, struct pairs *pairs)
{
	struct keyed_list holders = { 0 };
	struct parties parties = { 0 };
	size_t count;

	list_holders(side, &holders);
	pairs->failed |= !keyed_sort(&holders);
	count = holders.count;
	for (size_t i = 0; i < count; i++) {
		const struct keyed *holder = &holders.items[i];

		if (!i || holder[-1].key >> 1 != holder->key >> 1) {
			struct party party = party_of(side->decisions->policy, holder);

			array_add(&parties, party);
		}
		if (i + 1 == count || holder[1].key >> 16 != holder->key >> 16) {
			pair_parties(&parties, pairs);
			array_reset(&parties);
		}
	}
	array_sort(pairs, compare_pairs);
	array_free(&holders);
	array_free(&parties);
}

static size_t skip_pair(const struct pairs *pairs, size_t at, const struct pair *pair)
{
	while (at < pairs->count && !compare_pairs(&pairs->items[at], pair))
		at++;
	return at;
}

static json_t *compare_lists(const struct pairs *before, const struct pairs *after)
{
	const struct pair *old = before->items;
	const struct pair *new = after->items;
	size_t old_count = before->count;
	size_t new_count = after->count;
	json_t *changes = json_array();

	for (size_t o = 0, n = 0; o < old_count || n < new_count;) {
		int order = o == old_count ? 1 : -1;
		const struct pair *pair;

		if (o < old_count && n < new_count)
			order = compare_pairs(&old[o], &new[n]);
		pair = order < 0 ? &old[o] : &new[n];
		if (order)
			changes =
				json_append(changes, json_pack("{ss ss ss}", "tenant", pair->tenant,
							       "other", pair->other, "change",
							       order < 0 ? "lost" : "gained"));
		o = skip_pair(before, o, pair);
		n = skip_pair(after, n, pair);
	}
	return changes;
}

json_t *plan_reach(const struct plan_side *before, const struct plan_side *after, json_t **warnings)
{
	struct pairs old = { 0 };
	struct pairs new = { 0 };
	json_t *changes = NULL;

	list_pairs(before, &old);
	list_pairs(after, &new);
	if (old.count > MAX_PAIRS || new.count > MAX_PAIRS) {
		*warnings =
			json_append(*warnings, json_string("so many tenants reach each other that "
							   "changes of reach are not listed"));
		changes = json_array();
	} else if (!old.failed && !new.failed) {
		changes = compare_lists(&old, &new);
	}
	array_free(&old);
	array_free(&new);
	return changes;
}
