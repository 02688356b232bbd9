/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Reach between parties, key by key. A tenant's ports count as the tenant. Any other port counts as
 * the service or partition whose key it is reached by, or as "management" on the default key.
 */
#include "policy/plan/reach.h"

#include <stdlib.h>

#include "lib/base/keyed.h"
#include "lib/base/text.h"
#include "policy/holders.h"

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

struct pkeys plan_side_keys(const struct plan_side *side, const struct decision *port)
{
	const struct holding *actual = NULL;

	if (side->actual && side->actual_count)
		actual = bsearch(&port->guid, side->actual, side->actual_count, sizeof(*actual),
				 compare_guids);
	return actual ? actual->pkeys : port->pkeys;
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

/* Each holder's party is its tenant. A tenant's own key is left out, as it joins no others. */
static void list_holders(const struct plan_side *side, struct key_index *holders)
{
	const uint16_t *last = NULL;

	for (size_t i = 0; i < side->decisions->count; i++) {
		const struct decision *port = &side->decisions->ports[i];
		struct pkeys table = plan_side_keys(side, port);
		const struct partition *tenant;

		if (table.keys == last)
			continue;
		last = table.keys;
		tenant = plan_side_tenant(side, port);
		for (size_t k = 0; k < table.count; k++)
			if (!tenant || pkey_base(table.keys[k]) != tenant->pkey)
				key_index_add(holders, table.keys[k], port, tenant, NULL);
	}
}

static const char *name_of_others(const struct policy *policy, uint16_t pkey, bool full)
{
	const struct partition *partition = policy_find_pkey(policy, pkey);

	if (partition && pkey != PKEY_DEFAULT)
		return partition->name;
	return partition && full ? "management" : "other ports";
}

/* Lists each party once, as a full member if any of its ports is one. */
static void list_parties(const struct policy *policy, const struct key_holders *key,
			 struct parties *parties)
{
	struct keyed_list order = { 0 };

	array_for_each(holder, &key->list) {
		const struct partition *tenant = holder->party;

		array_add(&order, (struct keyed){ (tenant ? 2U * tenant->pkey : 0) + !holder->full,
						  .item = holder });
	}
	parties->failed |= !keyed_sort(&order);
	for (size_t i = 0; i < order.count; i++) {
		const struct holder *holder = order.items[i].item;
		const struct partition *tenant = holder->party;

		if (!i || order.items[i - 1].key / 2 != order.items[i].key / 2)
			array_add(parties,
				  (struct party){
					  tenant ? tenant->name :
						   name_of_others(policy, key->pkey, holder->full),
					  tenant, holder->full });
	}
	array_free(&order);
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
	struct key_index holders = { .keeps_lists = true };
	struct parties parties = { 0 };

	list_holders(side, &holders);
	pairs->failed |= holders.failed;
	array_for_each(key, &holders.keys) {
		array_reset(&parties);
		list_parties(side->decisions->policy, key, &parties);
		pair_parties(&parties, pairs);
	}
	array_sort(pairs, compare_pairs);
	key_index_free(&holders);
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
