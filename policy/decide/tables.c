/* SPDX-License-Identifier: BSD-2-Clause */
/* Works out each port's keys from its memberships, as OpenSM does from the rendered file. */
#include <stdlib.h>
#include <string.h>

#include "policy/decide/decider.h"
#include "policy/limits.h"

#define BUCKETS 8192

struct listing {
	const struct partition *partition;
	struct place place;
	enum membership membership;
	bool index0;
};

struct builder {
	struct decider *decider;
	uint32_t *ends;           /* for each of the policy's ports, where its listings end */
	struct listing *listings; /* by port, then by key */
	const struct partition *open[POLICY_MAX_KEYWORD_PARTITIONS + 1]; /* with keywords, by key */
	size_t open_count;
	struct table *buckets[BUCKETS];

	/* The port at hand. */
	unsigned int keywords; /* a bit for each that takes it in */
	uint16_t *keys;
	struct rule *rules;
	uint16_t count;
	uint16_t both_count;
	int index0; /* positions in `keys`; -1 for none */
	int keyword_index0;
	int service;
	size_t services;
};

static bool list_members(struct builder *builder)
{
	const struct policy *policy = builder->decider->policy;
	uint32_t total = 0;

	builder->ends = calloc(policy->port_count + 1, sizeof(*builder->ends));
	if (!builder->ends)
		return false;
	for (size_t p = 0; p < policy->partition_count; p++)
		for (size_t m = 0; m < policy->partitions[p].member_count; m++)
			builder->ends[policy->partitions[p].members[m].port - policy->ports]++;
	for (size_t i = 0; i < policy->port_count; i++) {
		uint32_t size = builder->ends[i];

		builder->ends[i] = total;
		total += size;
	}
	builder->listings = calloc((size_t)total + 1, sizeof(*builder->listings));
	for (size_t p = 0; builder->listings && p < policy->partition_count; p++) {
		const struct partition *partition = &policy->partitions[p];

		for (size_t m = 0; m < partition->member_count; m++) {
			const struct member *member = &partition->members[m];

			builder->listings[builder->ends[member->port - policy->ports]++] =
				(struct listing){ partition, member->place, member->membership,
						  member->index0 };
		}
		if (partition_has_keywords(partition) || partition->pkey == PKEY_DEFAULT)
			builder->open[builder->open_count++] = partition;
	}
	return builder->listings;
}

static unsigned int keywords_for(const struct decider *decider, size_t index)
{
	const struct decision *decision = &decider->ports[index];
	unsigned int keywords = 1U << KEYWORD_ALL;
	enum node_type type = NODE_CA;

	if (decision->seen)
		type = (enum node_type)decider->facts[index].type;
	else if (!decision->port->host && policy_find_switch(decider->policy, decision->guid))
		type = NODE_SWITCH;
	keywords |= 1U << keyword_of_type(type);
	if (decision->guid == decider->sm_guid)
		keywords |= 1U << KEYWORD_SELF;
	return keywords;
}

/* Returns the position of the entry that index 0 would take: of `both`, OpenSM puts the limited. */
static int add_keys(struct builder *builder, enum membership membership, struct rule rule)
{
	bool both = membership == MEMBER_BOTH && builder->decider->decisions->allow_both_pkeys;
	uint16_t first = builder->count;

	if (membership == MEMBER_LIMITED || both) {
		builder->keys[builder->count] = rule.partition->pkey;
		builder->rules[builder->count++] = rule;
	}
	if (membership != MEMBER_LIMITED) {
		builder->keys[builder->count] = rule.partition->pkey | PKEY_FULL;
		builder->rules[builder->count++] = rule;
	}
	builder->both_count += both;
	return first;
}

static void add_listing(struct builder *builder, const struct listing *listing)
{
	int position = add_keys(builder, listing->membership,
				(struct rule){ listing->partition, listing->place, false });

	if (listing->index0)
		builder->index0 = position;
	if (listing->partition->kind == PARTITION_SERVICE) {
		builder->service = position;
		builder->services++;
	}
}

/* The partition whose keyword asks for this port's index 0: the narrowest does. */
static const struct partition *keyword_index0_owner(const struct builder *builder)
{
	for (int keyword = KEYWORD_COUNT - 1; keyword >= 0; keyword--)
		for (size_t i = 0; (builder->keywords >> keyword & 1) && i < builder->open_count;
		     i++)
			if (builder->open[i]->keywords[keyword].index0)
				return builder->open[i];
	return NULL;
}

static void add_by_keyword(struct builder *builder, const struct partition *partition)
{
	for (int keyword = KEYWORD_COUNT - 1; keyword >= 0; keyword--) {
		const struct keyword_member *member = &partition->keywords[keyword];
		int position;

		if (!member->membership || !(builder->keywords >> keyword & 1))
			continue;
		position = add_keys(builder, member->membership,
				    (struct rule){ partition, member->place, true });
		if (member->index0 && keyword_index0_owner(builder) == partition)
			builder->keyword_index0 = position;
		return;
	}
	/* OpenSM gives the default key whatever the file says. */
	if (partition->pkey == PKEY_DEFAULT)
		add_keys(builder, builder->keywords >> KEYWORD_SELF ? MEMBER_FULL : MEMBER_LIMITED,
			 (struct rule){ partition, NOWHERE, true });
}

/* Merges the port's listings, its tenant's services and the open partitions, each by key. */
static void collect_keys(struct builder *builder, const struct inventory_port *port)
{
	size_t index = port ? (size_t)(port - builder->decider->policy->ports) : 0;
	const struct listing *listing = builder->listings + (index ? builder->ends[index - 1] : 0);
	const struct listing *end = port ? builder->listings + builder->ends[index] : listing;
	const struct partition *tenant = port ? port->tenant : NULL;
	size_t use = 0;

	if (port && port->idle)
		tenant = &builder->decider->policy->lease_pool.defaults;
	/* The default partition is the last of all, and always open. */
	for (size_t open = 0; open < builder->open_count;) {
		const struct partition *next = builder->open[open];
		bool listed = listing < end && listing->partition <= next;

		if (tenant && use < tenant->use_count &&
		    tenant->uses[use] < (listed ? listing->partition : next)) {
			add_keys(
				builder, MEMBER_LIMITED,
				(struct rule){ tenant->uses[use], tenant->use_places[use], false });
			use++;
		} else if (listed) {
			open += listing->partition == next;
			add_listing(builder, listing++);
		} else {
			add_by_keyword(builder, builder->open[open++]);
		}
	}
}

static void move_to_front(struct builder *builder, size_t position)
{
	uint16_t key = builder->keys[position];
	struct rule rule = builder->rules[position];

	for (; position; position--) {
		builder->keys[position] = builder->keys[position - 1];
		builder->rules[position] = builder->rules[position - 1];
	}
	builder->keys[0] = key;
	builder->rules[0] = rule;
}

static bool table_matches(const struct table *table, const struct builder *builder)
{
	if (table->pkeys.count != builder->count)
		return false;
	for (size_t i = 0; i < builder->count; i++) {
		const struct rule *kept = &table->rules[i];
		const struct rule *rule = &builder->rules[i];

		if (table->pkeys.keys[i] != builder->keys[i] ||
		    kept->place.line != rule->place.line || kept->place.file != rule->place.file ||
		    kept->by_keyword != rule->by_keyword)
			return false;
	}
	return true;
}

static struct table *table_new(struct decider *decider, const uint16_t *keys,
			       const struct rule *rules, uint16_t count)
{
	struct table *table = arena_alloc(decider->arena, sizeof(*table));
	uint16_t *kept_keys = arena_array(decider->arena, count, sizeof(*keys));
	struct rule *kept_rules = arena_array(decider->arena, count, sizeof(*rules));

	if (!table || !kept_keys || !kept_rules) {
		decider->no_memory = true;
		return NULL;
	}
	memcpy(kept_keys, keys, count * sizeof(*keys));
	memcpy(kept_rules, rules, count * sizeof(*rules));
	*table = (struct table){ .pkeys = { kept_keys, count },
				 .rules = kept_rules,
				 .switch_keys = count };
	return table;
}

static struct table *intern(struct builder *builder)
{
	uint32_t hash = 0;
	struct table **bucket;
	struct table *table;

	for (size_t i = 0; i < builder->count; i++)
		hash = (hash ^ builder->keys[i] ^ builder->rules[i].place.line << 16) * 2654435761U;
	bucket = &builder->buckets[(hash >> 16 ^ hash) % BUCKETS];
	for (table = *bucket; table; table = table->next)
		if (table_matches(table, builder))
			return table;
	table = table_new(builder->decider, builder->keys, builder->rules, builder->count);
	if (table) {
		table->switch_keys -= builder->both_count;
		table->next = *bucket;
		*bucket = table;
	}
	return table;
}

static void give_table(struct decider *decider, size_t index, struct table *table)
{
	if (!table)
		return;
	decider->tables[index] = table;
	decider->ports[index].pkeys = table->pkeys;
	decider->ports[index].rules = table->rules;
}

/*
 * A SHARP aggregation node is a part of its switch, on the last port, and no stranger. It gets the
 * keys that an unknown HCA would, so a false claim to be one gains no key and only avoids an alarm.
 */
static bool belongs_to_switch(const struct policy *policy, const struct fabric_port *seen)
{
	const struct fabric_port *edge = fabric_edge_port(seen);

	if (seen->node->type == NODE_SWITCH)
		return true;
	return edge && edge->number == edge->node->port_count &&
	       !policy_port_at(policy, edge->node->guid, edge->number) &&
	       fabric_is_aggregation_node(seen->node);
}

static enum port_status status_of(const struct builder *builder, const struct decision *decision)
{
	if (builder->keywords >> KEYWORD_SELF)
		return PORT_ASSIGNED;
	if (!decision->port)
		return belongs_to_switch(builder->decider->policy, decision->seen) ?
			       PORT_UNASSIGNED :
			       PORT_UNKNOWN;
	for (size_t i = 0; i < builder->count; i++) {
		if (decision->port->idle && builder->rules[i].partition->kind == PARTITION_SERVICE)
			continue;
		if (builder->rules[i].partition->kind != PARTITION_DEFAULT ?
			    builder->keys[i] != PKEY_DEFAULT || !builder->rules[i].by_keyword :
			    decision->port->management)
			return PORT_ASSIGNED;
	}
	return PORT_UNASSIGNED;
}

static void build_table(struct builder *builder, size_t index)
{
	struct decision *decision = &builder->decider->ports[index];
	int first;

	builder->keywords = keywords_for(builder->decider, index);
	builder->count = builder->both_count = 0;
	builder->index0 = builder->keyword_index0 = -1;
	builder->services = 0;
	collect_keys(builder, decision->port);

	first = builder->index0;
	/* The performance manager and the diagnostic tools send with index 0. */
	if (first < 0 && builder->services == 1 && !decision->port->management)
		first = builder->service;
	if (first < 0)
		first = builder->keyword_index0;
	move_to_front(builder, first < 0 ? builder->count - 1U : (size_t)first);

	give_table(builder->decider, index, intern(builder));
	decision->tenant = decision->port ? decision->port->tenant : NULL;
	decision->status = status_of(builder, decision);
}

void build_tables(struct decider *decider)
{
	size_t most = 2 * decider->policy->partition_count;
	struct builder *builder = calloc(1, sizeof(*builder));

	if (!builder) {
		decider->no_memory = true;
		return;
	}
	builder->decider = decider;
	builder->keys = calloc(most, sizeof(*builder->keys));
	builder->rules = calloc(most, sizeof(*builder->rules));
	if (!builder->keys || !builder->rules || !list_members(builder))
		decider->no_memory = true;
	for (size_t i = 0; !decider->no_memory && i < decider->count; i++)
		build_table(builder, i);
	free(builder->keys);
	free(builder->rules);
	free(builder->ends);
	free(builder->listings);
	free(builder);
}

void quarantine(struct decider *decider, size_t index, enum port_status status)
{
	const struct policy *policy = decider->policy;
	struct decision *decision = &decider->ports[index];
	struct rule rule = { policy_default_partition(policy), NOWHERE, true };
	uint16_t key = PKEY_DEFAULT;

	/* Without its full key, the subnet manager could answer nobody. */
	if (decision->guid == decider->sm_guid && pkeys_contain(decision->pkeys, key | PKEY_FULL))
		key |= PKEY_FULL;
	decision->status = status;
	decision->tenant = NULL;
	give_table(decider, index, table_new(decider, &key, &rule, 1));
}
