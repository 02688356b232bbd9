/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Writes OpenSM's QoS policy file. A path has the SL of its key, so it is the same both ways.
 *
 * Rules by key miss the queries that name none. Those match rules by the GUIDs of both ports, which
 * also choose the key: a tenant's before any other. OpenSM takes the first rule that matches.
 */
#include <inttypes.h>

#include "policy/holders.h"
#include "policy/qos/qos.h"

#define KEYS_PER_LINE 16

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

/* A holder's port is its decision, and its cause is the key's partition. */
static void find_holders(const struct decisions *decisions, enum qos_rules which,
			 struct key_index *holders)
{
	if (which == QOS_RULES_EXCEPTIONS && !has_plain_partition(decisions->policy))
		return;
	for (size_t i = 0; i < decisions->count; i++) {
		const struct decision *decision = &decisions->ports[i];

		for (size_t k = 0; decision->rules && k < decision->pkeys.count; k++) {
			const struct partition *partition = decision->rules[k].partition;

			if (needs_rule(decisions->policy, decision, partition, which))
				key_index_add(holders, decision->pkeys.keys[k], decision, NULL,
					      partition);
		}
	}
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

static void add_group(const struct key_holders *key, bool full, struct buf *out)
{
	buf_printf(out, "    port-group\n        name: %s%04x\n", full ? "full" : "limited",
		   key->pkey);
	array_for_each(holder, &key->list) {
		const struct decision *port = holder->port;

		if (full ? holder->full : holder->limited)
			buf_printf(out, "        port-guid: 0x%016" PRIx64 "\n", port->guid);
	}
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

/* Two limited members do not reach each other on its key. */
static void add_holder_rules(const struct partition *partition, const struct key_holders *key,
			     struct sections *file)
{
	if (!key->full_entries)
		return;
	buf_printf(&file->levels,
		   "    qos-level\n        name: key%04x\n        sl: %u\n        pkey: 0x%04x\n"
		   "    end-qos-level\n",
		   partition->pkey, partition->sl, partition->pkey);
	add_group(key, true, &file->groups);
	add_pair_rule("full", "full", partition->pkey, &file->rules);
	if (!key->limited_entries)
		return;
	add_group(key, false, &file->groups);
	add_pair_rule("full", "limited", partition->pkey, &file->rules);
	add_pair_rule("limited", "full", partition->pkey, &file->rules);
}

static void add_rules_by_guid(const struct key_index *holders, bool of_tenants,
			      struct sections *file)
{
	key_index_for_each(key, holders) {
		const struct partition *partition = key_holders_example(key)->cause;

		if ((partition->kind == PARTITION_TENANT) == of_tenants)
			add_holder_rules(partition, key, file);
	}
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
	struct key_index holders = { .keeps_lists = true };

	find_holders(decisions, which, &holders);

	buf_printf(&file.levels,
		   "    qos-level\n        name: DEFAULT\n        sl: %u\n    end-qos-level\n",
		   default_level(decisions->policy));
	/* Keys on SL 0 need a rule only to keep them from the default and the rules by GUID. */
	for (unsigned int sl = holders.keys.count || default_level(decisions->policy) ? 0 : 1;
	     sl < QOS_LEVELS; sl++)
		add_key_rule(decisions->policy, sl, &file);
	add_rules_by_guid(&holders, true, &file);
	add_rules_by_guid(&holders, false, &file);

	buf_puts(out, "# Generated by ibtenant, format 1. Edit the policy, not this file.\n");
	add_section("port-groups", &file.groups, out);
	add_section("qos-levels", &file.levels, out);
	add_section("qos-match-rules", &file.rules, out);
	out->failed |= holders.failed;
	key_index_free(&holders);
}
