/* SPDX-License-Identifier: BSD-2-Clause */
/* Pairs the ports of two hosts into rails, as NCCL pairs the HCAs of the same number. */
#include "cli/diagnose/diagnosis.h"
#include "lib/base/text.h"

/* The selected ports of one host, by name. A port that is in no host stands alone. */
struct group {
	const struct decision *const *ends;
	size_t count;
};

struct side {
	const struct guids *guids;
	struct ARRAY_OF(const struct decision *) ends;
	struct ARRAY_OF(struct group) groups; /* of `ends` */
};

static const struct host *host_of(const struct decision *end)
{
	return end->port ? end->port->host : NULL;
}

/* Hosts lie in one array, by name, so their addresses are in order too. */
static int compare_ends(const void *left, const void *right)
{
	const struct decision *a = *(const struct decision *const *)left;
	const struct decision *b = *(const struct decision *const *)right;

	if (host_of(a) != host_of(b))
		return COMPARE((uintptr_t)host_of(a), (uintptr_t)host_of(b));
	return host_of(a) ? name_compare(a->port->name, b->port->name) : COMPARE(a->guid, b->guid);
}

static const struct decision *namesake(struct group group, const struct decision *end)
{
	for (size_t i = 0; host_of(end) && i < group.count; i++)
		if (host_of(group.ends[i]) &&
		    !name_compare(group.ends[i]->port->name, end->port->name))
			return group.ends[i];
	return NULL;
}

/* Each port of the larger group gets its namesake, else the next port that has none, else any. */
static void pair_groups(struct diagnosis *run, struct group a, struct group b)
{
	bool swapped = b.count > a.count;
	struct group more = swapped ? b : a, fewer = swapped ? a : b;
	size_t next = 0;

	for (size_t i = 0; fewer.count && i < more.count; i++) {
		const struct decision *end = more.ends[i], *other = namesake(fewer, end);

		for (; !other && next < fewer.count; next++)
			if (!namesake(more, fewer.ends[next]))
				other = fewer.ends[next];
		if (!other)
			other = fewer.ends[i % fewer.count];
		if (other != end)
			array_add(&run->rails, (struct rail){ .ends = { swapped ? other : end,
									swapped ? end : other } });
	}
}

static bool has_all(const struct guids *guids, struct group group)
{
	for (size_t i = 0; i < group.count; i++)
		if (!array_find(guids, &group.ends[i]->guid, compare_guids))
			return false;
	return true;
}

static void list_side(struct diagnosis *run, struct side *side)
{
	array_for_each(guid, side->guids)
		array_add(&side->ends, decisions_find(run->decisions, *guid));
	array_sort(&side->ends, compare_ends);
	array_for_each(end, &side->ends) {
		struct group *last = side->groups.count ? array_last(&side->groups) : NULL;

		if (last && host_of(*end) && host_of(*end) == host_of(last->ends[0]))
			last->count++;
		else
			array_add(&side->groups, (struct group){ end, 1 });
	}
	run->failed |= side->ends.failed || side->groups.failed;
}

static void pair_all(struct diagnosis *run, const struct side *a, const struct side *b)
{
	array_for_each(one, &a->groups) {
		if (run->rails.count > MAX_RAILS)
			return;
		/* Two hosts that are on both sides are paired once. */
		array_for_each(other, &b->groups)
			if (compare_ends(one->ends, other->ends) < 0 || !has_all(b->guids, *one) ||
			    !has_all(a->guids, *other))
				pair_groups(run, *one, *other);
	}
}

/* The hosts stand in a ring, so every port is on some rail. */
static void pair_neighbours(struct diagnosis *run, const struct side *side)
{
	size_t count = side->groups.count, most_ports = 1;

	array_for_each(group, &side->groups)
		most_ports = group->count > most_ports ? group->count : most_ports;
	run->neighbours = count ? MAX_RAILS / (count * most_ports) : 0;
	if (run->neighbours)
		array_reset(&run->rails);
	for (size_t i = 0; i < count; i++)
		for (size_t step = 1; step <= run->neighbours; step++)
			pair_groups(run, side->groups.items[i],
				    side->groups.items[(i + step) % count]);
}

bool pair_rails(struct diagnosis *run, const struct guids *a, const struct guids *b)
{
	struct side sides[] = { { .guids = a }, { .guids = b ? b : a } };

	list_side(run, &sides[0]);
	list_side(run, &sides[1]);
	pair_all(run, &sides[0], &sides[1]);
	if (!b && run->rails.count > MAX_RAILS)
		pair_neighbours(run, &sides[0]);
	run->failed |= run->rails.failed;
	for (size_t i = 0; i < ARRAY_SIZE(sides); i++) {
		array_free(&sides[i].ends);
		array_free(&sides[i].groups);
	}
	return run->rails.count <= MAX_RAILS;
}
