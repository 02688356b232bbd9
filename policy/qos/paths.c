/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Writes OpenSM's QoS policy file. A path has the SL of its key, so it is the same both ways.
 *
 * Rules by key miss the queries that name none. Those match rules by the GUIDs of both ports, which
 * also choose the key: a tenant's before any other. OpenSM takes the first rule that matches.
 */
#include <inttypes.h>
#include <stdlib.h>

#include "policy/qos/qos.h"

#define KEYS_PER_LINE 16

struct holder {
	const struct partition *partition;
	uint64_t guid;
	bool full;
};

static uint8_t default_level(const struct policy *policy)
{
	return policy_default_partition(policy)->sl;
}

static bool is_shared_plain(const struct partition *partition)
{
	return partition->kind == PARTITION_PLAIN && partition->pkey != PKEY_DEFAULT;
}

/* Only such a port can share with others of its tenant a key that OpenSM picks first. */
static bool in_plain_partition(const struct decision *decision)
{
	for (size_t i = 0; i < decision->pkeys.count; i++)
		if (is_shared_plain(decision->rules[i].partition))
			return true;
	return false;
}

static bool has_plain_partition(const struct policy *policy)
{
	for (size_t i = 0; i < policy->partition_count; i++)
		if (is_shared_plain(&policy->partitions[i]))
			return true;
	return false;
}

static bool needs_rule(const struct policy *policy, const struct decision *decision,
		       const struct partition *partition, enum qos_rules which)
{
	if (which == QOS_RULES_COMPLETE && partition->sl != default_level(policy))
		return true;
	return partition == decision->tenant && in_plain_partition(decision);
}

/* Tenants first, then by key, with the full members first. */
static int compare_holders(const void *left, const void *right)
{
	const struct holder *a = left, *b = right;
	bool a_tenant = a->partition->kind == PARTITION_TENANT;
	bool b_tenant = b->partition->kind == PARTITION_TENANT;

	if (a_tenant != b_tenant)
		return COMPARE(b_tenant, a_tenant);
	if (a->partition != b->partition)
		return COMPARE(a->partition->pkey, b->partition->pkey);
	return a->full != b->full ? COMPARE(b->full, a->full) : COMPARE(a->guid, b->guid);
}

static void find_holders(const struct decisions *decisions, enum qos_rules which,
			 struct buf *holders)
{
	if (which == QOS_RULES_EXCEPTIONS && !has_plain_partition(decisions->policy))
		return;
	for (size_t i = 0; i < decisions->count; i++) {
		const struct decision *decision = &decisions->ports[i];

		for (size_t j = 0; decision->rules && j < decision->pkeys.count; j++) {
			struct holder holder = { decision->rules[j].partition, decision->guid,
						 pkey_is_full(decision->pkeys.keys[j]) };

			if (needs_rule(decisions->policy, decision, holder.partition, which))
				buf_add(holders, &holder, sizeof(holder));
		}
	}
	if (holders->length)
		qsort(holders->data, BUF_COUNT(holders, struct holder), sizeof(struct holder),
		      compare_holders);
}

struct sections {
	struct buf groups;
	struct buf levels;
	struct buf rules;
};

static void add_key_rule(const struct policy *policy, unsigned int sl, struct sections *file)
{
	size_t keys = 0;

	for (size_t i = 0; i < policy->partition_count; i++) {
		const struct partition *partition = &policy->partitions[i];

		if (partition->sl != sl)
			continue;
		if (!keys)
			buf_printf(&file->rules, "    qos-match-rule\n        qos-level-name: sl%u",
				   sl);
		buf_printf(&file->rules, "%s0x%04x",
			   keys++ % KEYS_PER_LINE ? ", " : "\n        pkey: ", partition->pkey);
	}
	if (!keys)
		return;
	buf_puts(&file->rules, "\n    end-qos-match-rule\n");
	buf_printf(&file->levels,
		   "    qos-level\n        name: sl%u\n        sl: %u\n    end-qos-level\n", sl,
		   sl);
}

static void add_group(const char *kind, const struct holder *ports, size_t count, struct buf *out)
{
	buf_printf(out, "    port-group\n        name: %s%04x\n", kind, ports->partition->pkey);
	for (size_t i = 0; i < count; i++)
		buf_printf(out, "        port-guid: 0x%016" PRIx64 "\n", ports[i].guid);
	buf_puts(out, "    end-port-group\n");
}

static void add_pair_rule(const char *source, const char *destination, uint16_t pkey,
			  struct buf *out)
{
	buf_printf(out,
		   "    qos-match-rule\n        qos-level-name: key%04x\n        source: %s%04x\n"
		   "        destination: %s%04x\n    end-qos-match-rule\n",
		   pkey, source, pkey, destination, pkey);
}

/* `ports` are one partition's. Two limited members do not reach each other on its key. */
static void add_holder_rules(const struct holder *ports, size_t count, struct sections *file)
{
	const struct partition *partition = ports->partition;
	size_t full = 0;

	while (full < count && ports[full].full)
		full++;
	if (!full)
		return;
	buf_printf(&file->levels,
		   "    qos-level\n        name: key%04x\n        sl: %u\n        pkey: 0x%04x\n"
		   "    end-qos-level\n",
		   partition->pkey, partition->sl, partition->pkey);
	add_group("full", ports, full, &file->groups);
	add_pair_rule("full", "full", partition->pkey, &file->rules);
	if (full == count)
		return;
	add_group("limited", ports + full, count - full, &file->groups);
	add_pair_rule("full", "limited", partition->pkey, &file->rules);
	add_pair_rule("limited", "full", partition->pkey, &file->rules);
}

static void add_section(const char *name, struct buf *body, struct buf *out)
{
	if (body->length)
		buf_printf(out, "\n%s\n%send-%s\n", name, buf_text(body), name);
	out->failed |= body->failed;
	buf_free(body);
}

void qos_path_rules(const struct decisions *decisions, enum qos_rules which, struct buf *out)
{
	struct sections file = { 0 };
	struct buf holders = { 0 };

	find_holders(decisions, which, &holders);

	const struct holder *ports = BUF_ITEMS(&holders, struct holder);
	size_t count = BUF_COUNT(&holders, struct holder);

	buf_printf(&file.levels,
		   "    qos-level\n        name: DEFAULT\n        sl: %u\n    end-qos-level\n",
		   default_level(decisions->policy));
	/* Keys on SL 0 need a rule only to keep them from the rules by GUID and from the default.
	 */
	for (unsigned int sl = count || default_level(decisions->policy) ? 0 : 1; sl < QOS_LEVELS;
	     sl++)
		add_key_rule(decisions->policy, sl, &file);
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && ports[end].partition == ports[first].partition)
			end++;
		add_holder_rules(ports + first, end - first, &file);
	}

	buf_puts(out, "# Generated by ibtenant, format 1. Edit the policy, not this file.\n");
	add_section("port-groups", &file.groups, out);
	add_section("qos-levels", &file.levels, out);
	add_section("qos-match-rules", &file.rules, out);
	out->failed |= holders.failed;
	buf_free(&holders);
}
