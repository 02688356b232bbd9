/* SPDX-License-Identifier: BSD-2-Clause */
/* Makes sure of a switch before its ports are read or written. */
#include "mad/route_check.h"

#define BATCH 32
#define TRIES 3

enum answer {
	NO_ANSWER,
	ITSELF,
	ANOTHER
};

struct batch {
	const struct link_tables *asked[BATCH]; /* one link of each switch */
	enum answer answers[BATCH];
	size_t count;
};

static size_t find_switch(const struct batch *batch, uint64_t guid)
{
	size_t at = 0;

	while (at < batch->count && batch->asked[at]->switch_guid != guid)
		at++;
	return at;
}

static void ask_the_silent(const struct link_access *access, struct batch *batch)
{
	struct smp packets[BATCH];
	size_t count = 0;

	for (size_t i = 0; i < batch->count; i++)
		if (batch->answers[i] == NO_ANSWER)
			packets[count++] = smp_get(&batch->asked[i]->to_switch, SMP_NODE_INFO, 0);
	smp_run(access->channel, packets, count);
	for (size_t i = 0, next = 0; i < batch->count && next < count; i++) {
		const struct smp *reply = &packets[next];

		if (batch->answers[i] != NO_ANSWER)
			continue;
		next++;
		if (reply->error)
			continue;
		if (node_info_decode(reply->data).guid == batch->asked[i]->switch_guid)
			batch->answers[i] = ITSELF;
		else
			batch->answers[i] = ANOTHER;
	}
}

/* Returns how many of the links it dealt with. */
static size_t check_batch(const struct link_access *access, struct link_tables *const *links,
			  size_t count)
{
	struct batch batch = { .count = 0 };
	size_t taken = 0;

	for (; taken < count; taken++) {
		if (!links[taken]->switch_guid ||
		    find_switch(&batch, links[taken]->switch_guid) < batch.count)
			continue;
		if (batch.count == BATCH)
			break;
		batch.asked[batch.count++] = links[taken];
	}
	for (int try = 0; try < TRIES; try++)
		ask_the_silent(access, &batch);
	for (size_t i = 0; i < taken; i++) {
		size_t at = find_switch(&batch, links[i]->switch_guid);

		links[i]->cut_off = at < batch.count && batch.answers[at] != ITSELF;
		if (links[i]->cut_off && batch.answers[at] == ANOTHER && access->route_moved)
			access->route_moved(access->context);
	}
	return taken;
}

void links_check_routes(const struct link_access *access, struct link_tables *const *links,
			size_t count)
{
	for (size_t first = 0; first < count;)
		first += check_batch(access, links + first, count - first);
}
