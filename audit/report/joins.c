/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What reached the tenants, and the times when that was a breach. It goes by who had each key,
 * and trusts no assertion of the policy.
 */
#include <stddef.h>

#include "audit/report/parts.h"

/* The first two are by basis. */
enum join_list {
	JOINED_AS_DECIDED,
	JOINED_AS_SEEN,
	JOINED_BY_BRIDGE,
	JOIN_LISTS
};

struct witnesses {
	int64_t time;
	const struct stint *stints[2];
};

struct joined_key {
	uint32_t list; /* with `pkey`, the key in its pool */
	uint32_t pkey;
	struct spans spans;
	struct ARRAY_OF(struct joined_party *) members;
	struct ARRAY_OF(struct witnesses) witnesses;
};

struct joined_party {
	const struct joined_key *key; /* with `party`, the key in its pool */
	const struct party *party;
	struct spans spans;
	struct spans full;
};

struct joins {
	struct scope *scope;
	struct pool pool;
	struct pool moments; /* each key's times that have witnesses */
	struct ARRAY_OF(struct joined_key *) keys;
};

static void add_member(struct joins *joins, struct joined_key *key, const struct holder *holder,
		       const struct spans *spans)
{
	struct joined_party wanted = { .key = key, .party = holder->party };
	struct joined_party *member = pool_add(
		&joins->pool, &wanted, offsetof(struct joined_party, spans), sizeof(wanted));

	if (!member->spans.count)
		push(&key->members, member);
	spans_add_all(&member->spans, spans);
	spans_intersect(&holder->full[key->list == JOINED_AS_SEEN], spans, &member->full);
}

static void add_witnesses(struct joins *joins, struct joined_key *key, const struct link *link,
			  int64_t time)
{
	const int64_t moment[] = { key->list, key->pkey, time };
	struct witnesses found = { .time = time };
	const struct stint *first;

	if (pool_find(&joins->moments, moment, sizeof(moment)) ||
	    !reach_witnesses(link, key->list == JOINED_AS_SEEN, time, found.stints))
		return;
	pool_add(&joins->moments, moment, sizeof(moment), sizeof(moment));
	first = found.stints[0];
	if (found.stints[1]->state->trouble > first->state->trouble) {
		found.stints[0] = found.stints[1];
		found.stints[1] = first;
	}
	push(&key->witnesses, found);
}

static void add_join(struct joins *joins, enum join_list list, const struct link *link,
		     const struct spans *spans)
{
	struct joined_key wanted = { .list = list, .pkey = link->pkey }, *key;
	int64_t from = joins->scope->past->from;

	if (!spans->count)
		return;
	key = pool_add(&joins->pool, &wanted, offsetof(struct joined_key, spans), sizeof(wanted));
	if (!key->members.count)
		push(&joins->keys, key);
	spans_add_all(&key->spans, spans);
	add_member(joins, key, link->near, spans);
	add_member(joins, key, link->far, spans);
	array_for_each(span, spans)
		if (span->until > from)
			add_witnesses(joins, key, link, span->from > from ? span->from : from);
}

static unsigned int sides_of(const struct stint *stint, void *context)
{
	const struct party *focus = ((struct joins *)context)->scope->focus;
	const struct party *party = stint->state->party;

	if (focus)
		return party == focus ? SIDE_NEAR : SIDE_FAR;
	return party_is_tenant(party) ? SIDE_NEAR | SIDE_FAR : SIDE_FAR;
}

/* Leases are summed up. */
static const struct party *subject_of(const struct scope *scope, const struct party *tenant)
{
	return tenant->kind == PARTY_LEASE && !scope->focus ? NULL : tenant;
}

static void visit(const struct link *link, void *context)
{
	const struct party *near = link->near->party, *far = link->far->party;
	struct joins *joins = context;
	struct scope *scope = joins->scope;

	reachers_add(&scope->reachers, subject_of(scope, near), far, link);
	scope->reached_by_hosts |= far->kind == PARTY_HOST && link->spans[BASIS_DECIDED].count;
	if (link->far->sides & SIDE_NEAR)
		reachers_add(&scope->reachers, subject_of(scope, far), near, link);
	add_join(joins, JOINED_AS_DECIDED, link, &link->breach[BASIS_DECIDED]);
	add_join(joins, JOINED_AS_SEEN, link, &link->breach[BASIS_READ]);
	add_join(joins, JOINED_BY_BRIDGE, link, &link->bridged);
}

static const struct witnesses *witnesses_in(const struct joined_key *key, const struct span *span)
{
	const struct witnesses *first = NULL;

	array_for_each(found, &key->witnesses)
		if (span_meets(span, found->time, found->time + 1) &&
		    (!first || found->time < first->time))
			first = found;
	return first;
}

static void describe_witnesses(const struct witnesses *found, json_t *entry)
{
	json_t *names = need(json_array());

	for (size_t i = 0; found && i < ARRAY_SIZE(found->stints); i++)
		append(names, label_to_json(found->stints[i]->label));
	put(entry, "witnesses", names);
	put(entry, "found", json_time(found ? found->stints[0]->state->found : 0));
}

static void describe_join(const struct past *past, const struct listed_span *listed, json_t *entry)
{
	const struct joined_key *key = listed->subject;
	const struct span *span = &listed->span;
	const struct key_use *use = past_key_use(past, (uint16_t)key->pkey, span);
	json_t *full = need(json_object()), *limited = need(json_object());
	json_t *bridged = need(json_object()), *hosts = need(json_object());

	array_for_each(member, &key->members) {
		const struct party *party = (*member)->party;
		const char *name = party_is_tenant(party) ? party->label : REPORT_OUTSIDER;

		if (!spans_find(&(*member)->spans, span->from, span->until))
			continue;
		put(spans_find(&(*member)->full, span->from, span->until) ? full : limited, name,
		    json_true());
		if (key->list == JOINED_BY_BRIDGE)
			put(bridged, name, json_true());
		if (!party_is_tenant(party))
			put(hosts, party->label, json_true());
	}
	put(entry, "pkey", json_pkey((uint16_t)key->pkey));
	put(entry, "partition", json_text(use ? use->name : NULL));
	put(entry, "full", sorted_names(full));
	put(entry, "limited", sorted_names(limited));
	put(entry, "bridged", sorted_names(bridged));
	put(entry, "hosts", sorted_names(hosts));
	put(entry, "change", change_to_json(past, span->change));
	describe_witnesses(witnesses_in(key, span), entry);
}

static void describe_incident(const struct past *past, const struct listed_span *listed,
			      json_t *entry)
{
	json_t *tenants = need(json_object()), *hosts = need(json_object());
	json_t *pkeys = need(json_object());
	const struct joins *joins = listed->subject;
	const struct span *span = &listed->span;
	const struct witnesses *first = NULL;
	bool bases[BASIS_COUNT] = { false };

	array_for_each(item, &joins->keys) {
		const struct joined_key *key = *item;
		const struct witnesses *found = witnesses_in(key, span);
		json_t *pkey;

		if (key->list == JOINED_BY_BRIDGE ||
		    !spans_find(&key->spans, span->from, span->until))
			continue;
		bases[key->list] = true;
		pkey = need(json_pkey((uint16_t)key->pkey));
		put(pkeys, json_string_value(pkey), pkey);
		first = found && (!first || found->time < first->time) ? found : first;
		array_for_each(member, &key->members)
			if (spans_find(&(*member)->spans, span->from, span->until))
				put(party_is_tenant((*member)->party) ? tenants : hosts,
				    (*member)->party->label, json_true());
	}
	put(entry, "tenants", sorted_names(tenants));
	put(entry, "hosts", sorted_names(hosts));
	put(entry, "pkeys", sorted_names(pkeys));
	put(entry, "decided", json_boolean(bases[BASIS_DECIDED]));
	put(entry, "seen", json_boolean(bases[BASIS_READ]));
	put(entry, "change", change_to_json(past, span->change));
	describe_witnesses(first, entry);
}

static void list_joins(struct joins *joins)
{
	static const char *const names[] = { "joined_as_decided", "joined_as_seen", "bridges" };
	struct span_list lists[JOIN_LISTS] = { 0 }, incidents = { 0 };
	struct scope *scope = joins->scope;

	array_for_each(key, &joins->keys) {
		array_for_each(member, &(*key)->members) {
			spans_tidy(&(*member)->spans);
			spans_tidy(&(*member)->full);
			past_clip(scope->past, &(*member)->spans);
			past_clip(scope->past, &(*member)->full);
		}
		span_list_add(&lists[(*key)->list], scope->past, &(*key)->spans, *key);
		if ((*key)->list != JOINED_BY_BRIDGE)
			spans_add_all(&scope->breaches, &(*key)->spans);
	}
	span_list_add(&incidents, scope->past, &scope->breaches, joins);
	put(scope->findings, "incidents",
	    span_list_finish(&incidents, scope->past, scope->limit, describe_incident));
	for (size_t i = 0; i < JOIN_LISTS; i++)
		put(scope->findings, names[i],
		    span_list_finish(&lists[i], scope->past, scope->limit, describe_join));
}

static void describe_split(const struct past *past, const struct listed_span *listed, json_t *entry)
{
	const struct split *split = listed->subject;

	put(entry, "host", json_text(split->host));
	put(entry, "tenants",
	    json_pack("[oo]", json_text(split->tenants[0]->label),
		      json_text(split->tenants[1]->label)));
	put(entry, "change", change_to_json(past, listed->span.change));
}

static void list_splits(struct scope *scope)
{
	struct span_list list = { 0 };
	struct splits splits = { 0 };

	splits_find(scope->past, &splits);
	array_for_each(item, &splits.found) {
		const struct party **tenants = (*item)->tenants;

		if (scope->focus && tenants[0] != scope->focus && tenants[1] != scope->focus)
			continue;
		for (size_t i = 0; i < 2; i++)
			reachers_add_split(&scope->reachers, subject_of(scope, tenants[i]),
					   tenants[!i], *item);
		span_list_add(&list, scope->past, &(*item)->spans, *item);
	}
	put(scope->findings, "split_hosts",
	    span_list_finish(&list, scope->past, scope->limit, describe_split));
	splits_free(&splits);
}

void add_joins(struct scope *scope)
{
	struct joins joins = { .scope = scope };

	reach_ask(scope->past, &(struct reach_question){ sides_of, visit, &joins, false });
	list_joins(&joins);
	list_splits(scope);
	array_for_each(key, &joins.keys) {
		array_for_each(member, &(*key)->members) {
			array_free(&(*member)->spans);
			array_free(&(*member)->full);
		}
		array_free(&(*key)->spans);
		array_free(&(*key)->members);
		array_free(&(*key)->witnesses);
	}
	array_free(&joins.keys);
	pool_free(&joins.pool);
	pool_free(&joins.moments);
}
