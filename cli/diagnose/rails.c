/* SPDX-License-Identifier: BSD-2-Clause */
/* Pairs the ports of two hosts into rails, as NCCL pairs the HCAs of the same number. */
#include "cli/diagnose/diagnosis.h"
#include "lib/base/text.h"

struct ends ARRAY_OF(const struct decision *);

/* The selected ports of one host, by name. A port that is in no host stands alone. */
struct group {
	const struct decision *const *ends;
	size_t count;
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

static struct group group_at(const struct ends *ends, size_t first)
{
	const struct host *host = host_of(ends->items[first]);
	size_t end = first + 1;

	while (host && end < ends->count && host_of(ends->items[end]) == host)
		end++;
	return (struct group){ &ends->items[first], end - first };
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

	for (size_t i = 0; i < more.count; i++) {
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

static void list_ends(struct diagnosis *run, const struct guids *guids, struct ends *ends)
{
	array_for_each(guid, guids)
		array_add(ends, decisions_find(run->decisions, *guid));
	array_sort(ends, compare_ends);
	run->failed |= ends->failed;
}

bool pair_rails(struct diagnosis *run, const struct guids *a, const struct guids *b)
{
	struct ends from = { 0 }, to = { 0 };

	list_ends(run, a, &from);
	list_ends(run, b, &to);
	for (size_t i = 0; i < from.count && run->rails.count <= MAX_RAILS;) {
		struct group one = group_at(&from, i);

		for (size_t k = 0; k < to.count;) {
			struct group other = group_at(&to, k);

			/* Two hosts that are on both sides are paired once. */
			if (compare_ends(one.ends, other.ends) < 0 || !has_all(b, one) ||
			    !has_all(a, other))
				pair_groups(run, one, other);
			k += other.count;
		}
		i += one.count;
	}
	run->failed |= run->rails.failed;
	array_free(&from);
	array_free(&to);
	return run->rails.count <= MAX_RAILS;
}
