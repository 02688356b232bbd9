/* SPDX-License-Identifier: BSD-2-Clause */
/* What each key stood for over time. */
#include "audit/loader/loader.h"

#include <string.h>

static struct key_use *current_use(const struct past *past, uint16_t pkey)
{
	const struct key_uses *uses = &past->key_uses[pkey];
	struct key_use *last = array_last(uses);

	return last && last->span.until == FOREVER ? last : NULL;
}

void key_use_end(struct past *past, uint16_t pkey, int64_t time)
{
	struct key_use *use = current_use(past, pkey);

	if (use)
		use->span.until = time;
}

static bool is_same_use(const struct key_use *a, const struct key_use *b)
{
	return a->name == b->name && a->noun == b->noun && a->owner == b->owner &&
	       a->bridge_count == b->bridge_count &&
	       (!a->bridge_count ||
		memcmp(a->bridges, b->bridges, a->bridge_count * sizeof(struct party *)) == 0);
}

void key_use_begin(struct past *past, uint16_t pkey, struct key_use use)
{
	const struct key_use *current = current_use(past, pkey);

	if (current && is_same_use(current, &use))
		return;
	key_use_end(past, pkey, use.span.from);
	push(&past->key_uses[pkey], use);
}

static void settle_partition(struct loader *loader, const struct partition *partition, int64_t time)
{
	struct past *past = loader->past;
	struct key_use use = {
		.span = { time, FOREVER, loader->round.change },
		.kind = partition->kind,
		.name = pool_text(&past->texts, partition->name),
		.noun = pool_text(&past->texts, partition->pkey == PKEY_DEFAULT ?
							"management" :
							partition_noun(partition)),
		.place = pool_text(&past->texts, name_of_place(partition->place).text),
		.owner = partition->owner ? parties_tenant(loader, partition->owner->name) : NULL,
		.bridge_count = partition->bridge_count,
	};

	if (use.bridge_count)
		use.bridges =
			need(arena_array(past->arena, use.bridge_count, sizeof(struct party *)));
	for (size_t i = 0; i < use.bridge_count; i++)
		use.bridges[i] = parties_tenant(loader, partition->bridges[i]->name);
	key_use_begin(past, partition->pkey, use);
}

void key_uses_settle(struct loader *loader, const struct policy *before, int64_t time)
{
	const struct policy *policy = loader->policy;

	for (size_t i = 0; before && i < before->partition_count; i++)
		if (!before->partitions[i].lease &&
		    !policy_find_pkey(policy, before->partitions[i].pkey))
			key_use_end(loader->past, before->partitions[i].pkey, time);
	for (size_t i = 0; i < policy->partition_count; i++)
		if (!policy->partitions[i].lease)
			settle_partition(loader, &policy->partitions[i], time);
}
