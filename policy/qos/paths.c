// SPDX-License-Identifier: BSD-2-Clause
/*
 * Writes OpenSM's QoS policy file. A path has the SL of its key, so it is the same both ways.
 *
 * The default level sets no SL. For a query that names no key, OpenSM then picks a key that both
 * ports hold and gives that partition's SL. Two ports of a tenant share the tenant's key alone
 * unless they are also in a plain partition, so only such ports need rules by GUID. As a result,
 * moving a host seldom changes the file.
 */
#include <inttypes.h>
#include <stdlib.h>

#include "policy/qos/qos.h"

#define KEYS_PER_LINE 16

/* A tenant's port that holds the key of a plain partition too. */
struct overlap {
	const struct partition *tenant;
	uint64_t guid;
	bool full;
};

static bool in_plain_partition(const struct decision *decision)
{
	for (size_t i = 0; i < decision->pkeys.count; i++) {
		const struct partition *partition = decision->rules[i].partition;

		if (partition->kind == PARTITION_PLAIN && partition->pkey != PKEY_DEFAULT)
			return true;
	}
	return false;
}

static bool has_plain_partition(const struct policy *policy)
{
	for (size_t i = 0; i < policy->partition_count; i++)
		if (policy->partitions[i].kind == PARTITION_PLAIN)
			return true;
	return false;
}

/* By tenant, with its full members first. */
static int compare_overlaps(const void *left, const void *right)
{
	const struct overlap *a = left, *b = right;

	if (a->tenant != b->tenant)
		return COMPARE(a->tenant->pkey, b->tenant->pkey);
	return a->full != b->full ? COMPARE(b->full, a->full) : COMPARE(a->guid, b->guid);
}

static void find_overlaps(const struct decisions *decisions, struct buf *overlaps)
{
	if (!has_plain_partition(decisions->policy))
		return;
	for (size_t i = 0; i < decisions->count; i++) {
		const struct decision *decision = &decisions->ports[i];
		const struct partition *tenant = decision->tenant;

		if (!tenant || !tenant->qos || !decision->rules || !in_plain_partition(decision))
			continue;

		struct overlap overlap = { tenant, decision->guid,
					   pkeys_contain(decision->pkeys,
							 tenant->pkey | PKEY_FULL) };

		buf_add(overlaps, &overlap, sizeof(overlap));
	}
	if (overlaps->length)
		qsort(overlaps->data, BUF_COUNT(overlaps, struct overlap), sizeof(struct overlap),
		      compare_overlaps);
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

		/* Keys on SL 0 are listed only to keep them from the rules by GUID. */
		if (partition->sl != sl || (!sl && partition->kind == PARTITION_TENANT))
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

static void add_group(const char *kind, const struct overlap *ports, size_t count, struct buf *out)
{
	buf_printf(out, "    port-group\n        name: %s%04x\n", kind, ports->tenant->pkey);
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

/* `ports` are one tenant's. Two limited members do not reach each other on its key. */
static void add_tenant_rules(const struct overlap *ports, size_t count, struct sections *file)
{
	const struct partition *tenant = ports->tenant;
	size_t full = 0;

	while (full < count && ports[full].full)
		full++;
	if (!full)
		return;
	buf_printf(&file->levels,
		   "    qos-level\n        name: key%04x\n        sl: %u\n        pkey: 0x%04x\n"
		   "    end-qos-level\n",
		   tenant->pkey, tenant->sl, tenant->pkey);
	add_group("full", ports, full, &file->groups);
	add_pair_rule("full", "full", tenant->pkey, &file->rules);
	if (full == count)
		return;
	add_group("limited", ports + full, count - full, &file->groups);
	add_pair_rule("full", "limited", tenant->pkey, &file->rules);
	add_pair_rule("limited", "full", tenant->pkey, &file->rules);
}

static void add_section(const char *name, struct buf *body, struct buf *out)
{
	if (body->length)
		buf_printf(out, "\n%s\n%send-%s\n", name, buf_text(body), name);
	out->failed |= body->failed;
	buf_free(body);
}

void qos_path_rules(const struct decisions *decisions, struct buf *out)
{
	struct sections file = { 0 };
	struct buf overlaps = { 0 };

	find_overlaps(decisions, &overlaps);

	const struct overlap *ports = BUF_ITEMS(&overlaps, struct overlap);
	size_t count = BUF_COUNT(&overlaps, struct overlap);

	buf_puts(&file.levels, "    qos-level\n        name: DEFAULT\n    end-qos-level\n");
	for (unsigned int sl = count ? 0 : 1; sl < QOS_LEVELS; sl++)
		add_key_rule(decisions->policy, sl, &file);
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && ports[end].tenant == ports[first].tenant)
			end++;
		add_tenant_rules(ports + first, end - first, &file);
	}

	buf_puts(out, "# Generated by ibtenant. Change the policy, not this file.\n"
		      "# A path that matches no rule has the SL of its partition.\n");
	add_section("port-groups", &file.groups, out);
	add_section("qos-levels", &file.levels, out);
	add_section("qos-match-rules", &file.rules, out);
	out->failed |= overlaps.failed;
	buf_free(&overlaps);
}
