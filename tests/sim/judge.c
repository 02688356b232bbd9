/* SPDX-License-Identifier: BSD-2-Clause */
/* Who was given which key, and who reaches whom. */
#include "tests/sim/judge.h"

#include <string.h>

#include "tests/sim/run.h"

struct standing {
	struct wish wish;
	unsigned int leaves;
};

static struct ARRAY_OF(struct standing) wishes;

static struct {
	/* Since each HCA was last without a partition: the tenants in whose name it was given it,
	 */
	uint64_t owners[JUDGED_HCAS][SLOTS];
	/* and the partitions that one wish has given it together with each other HCA. */
	keys_t together[JUDGED_HCAS][JUDGED_HCAS];
	keys_t found[JUDGED_HCAS];
	keys_t known[MANAGERS][JUDGED_HCAS];
	bool parted;
} judge;

void judge_reset(void)
{
	array_free(&wishes);
	memset(&judge, 0, sizeof(judge));
}

static bool is_on(int hca, unsigned int leaves)
{
	return leaves >> side_of(hca) & 1;
}

/* The tenant that a wish puts the HCA in, or NULL. Without `pinned`, it may be on any port. */
static const struct tenant *tenant_by(const struct standing *one, int hca, bool pinned)
{
	const struct wish *wish = &one->wish;
	bool known;

	if (hca >= HOST_HCAS || (pinned && !is_on(hca, one->leaves)) || wish->but >> hca & 1)
		return NULL;
	known = model_knows(wish->policy, hca, pinned);
	if (!wish->lease)
		return known ? model_tenant_of(wish->policy, host_of(hca)) : NULL;
	if (!(wish->lease->hosts >> host_of(hca) & 1))
		return NULL;
	array_for_each(other, &wishes)
		known |= !other->wish.lease && model_knows(other->wish.policy, hca, pinned);
	return known ? wish->lease : NULL;
}

static keys_t asked_for(int hca, bool pinned)
{
	keys_t keys = ONLY_DEFAULT;

	array_for_each(one, &wishes)
		keys |= tenant_keys(tenant_by(one, hca, pinned));
	return keys;
}

static void note_rights(const struct standing *one)
{
	const struct tenant *tenants[HOST_HCAS];

	for (int hca = 0; hca < HOST_HCAS; hca++)
		tenants[hca] = tenant_by(one, hca, false);
	for (int hca = 0; hca < HOST_HCAS; hca++) {
		const struct tenant *tenant = tenants[hca];

		if (!tenant)
			continue;
		judge.owners[hca][slot_of(tenant->pkey)] |= UINT64_C(1) << tenant->owner;
		for (int other = 0; other < HOST_HCAS; other++)
			if (tenants[other] == tenant)
				judge.together[hca][other] |= MEMBER_OF(slot_of(tenant->pkey));
	}
}

void judge_drop_lapsed_rights(void)
{
	for (int hca = 0; hca < JUDGED_HCAS; hca++) {
		const struct endport *port = &devices.ports[hca];
		keys_t kept = port->end.keys | judge.found[hca] | asked_for(hca, false);

		if (port->home != NONE)
			kept |= devices.edges[port->home].end.keys;
		for (int slot = 0; slot < SLOTS; slot++)
			if (!(kept & MEMBER_OF(slot)))
				judge.owners[hca][slot] = 0;
		for (int other = 0; other < JUDGED_HCAS; other++) {
			judge.together[hca][other] &= kept;
			judge.together[other][hca] &= kept;
		}
	}
}

void judge_open(struct wish wish, unsigned int leaves)
{
	struct standing *same = NULL;

	if (!leaves)
		return;
	array_for_each(one, &wishes)
		if (one->wish.policy == wish.policy && one->wish.lease == wish.lease &&
		    one->wish.but == wish.but)
			same = one;
	if (same)
		same->leaves |= leaves;
	else
		must(array_add(&wishes, (struct standing){ wish, leaves }), "allocate");
	array_for_each(one, &wishes)
		note_rights(one);
}

/* With no lease, it closes the policies. */
static void close_wishes(const struct tenant *lease, unsigned int leaves)
{
	array_for_each(one, &wishes)
		if (one->wish.lease == lease)
			one->leaves &= ~leaves;
	array_keep_if(one, &wishes, one->leaves);
}

void judge_close_all(unsigned int leaves)
{
	array_for_each(one, &wishes)
		one->leaves &= ~leaves;
	array_keep_if(one, &wishes, one->leaves);
}

void judge_replace_policies(struct wish wish, unsigned int leaves)
{
	close_wishes(NULL, leaves);
	judge_open(wish, leaves);
	judge_drop_lapsed_rights();
}

void judge_close_lease(const struct tenant *lease, unsigned int leaves)
{
	close_wishes(lease, leaves);
	judge_drop_lapsed_rights();
}

bool judge_lease_stands(const struct tenant *lease)
{
	array_for_each(one, &wishes)
		if (one->wish.lease == lease)
			return true;
	return false;
}

void judge_note_found(int hca, keys_t keys)
{
	judge.found[hca] |= keys;
}

keys_t judge_found(int hca)
{
	return judge.found[hca];
}

void judge_forget_found(keys_t partitions, unsigned int leaves)
{
	for (int hca = 0; hca < JUDGED_HCAS; hca++)
		if (is_on(hca, leaves))
			judge.found[hca] &= ~(partitions | partitions << SLOTS);
}

bool judge_was_found(const struct tenant *tenant)
{
	for (int hca = 0; hca < HOST_HCAS; hca++)
		if (tenant->hosts >> host_of(hca) & 1 && judge.found[hca] & keys_of(tenant->pkey))
			return true;
	return false;
}

void judge_note_link_up(int hca)
{
	for (keys_t left = partitions_of(edge_end_of(hca)->keys); left; left &= left - 1) {
		int slot = __builtin_ctzll(left);

		for (int other = 0; other < JUDGED_HCAS; other++) {
			if (!(judge.owners[hca][slot] & judge.owners[other][slot]))
				continue;
			judge.together[hca][other] |= MEMBER_OF(slot);
			judge.together[other][hca] |= MEMBER_OF(slot);
		}
	}
}

void judge_forget_hca(int hca)
{
	judge.found[hca] = 0;
}

void judge_set_parted(bool parted)
{
	judge.parted = parted;
}

bool judge_is_parted(void)
{
	return judge.parted;
}

keys_t *judge_known_to(const struct server *server)
{
	return judge.known[server->index];
}

static bool are_parted(int one, int other)
{
	return judge.parted && side_of(one) != side_of(other);
}

/* A key that a switch port stops need hold others up only if it has changed owner. */
static bool may_share(int one, int other, int slot)
{
	keys_t at_edges =
		shared_partitions(end_written(edge_end_of(one)), end_written(edge_end_of(other)));

	if (judge.together[one][other] & MEMBER_OF(slot))
		return true;
	return !(at_edges & MEMBER_OF(slot)) && judge.owners[one][slot] & judge.owners[other][slot];
}

static void judge_reach(int hca)
{
	keys_t exposure = exposure_of(hca);

	for (int other = 0; other < JUDGED_HCAS; other++) {
		keys_t shared = shared_partitions(exposure, exposure_of(other));

		if (host_of(other) == host_of(hca) || are_parted(hca, other))
			continue;
		for (; shared; shared &= shared - 1)
			if (!may_share(hca, other, __builtin_ctzll(shared)))
				report("reach", "%s reaches %s by %s", hca_text(hca),
				       hca_text(other), keys_text(shared & -shared));
	}
}

void judge_all_reach(void)
{
	for (int hca = 0; hca < JUDGED_HCAS; hca++)
		judge_reach(hca);
}

/* A host with two tenants' keys could pass traffic from one to the other. */
static void judge_host(const struct server *writer, int hca, int slot, int other)
{
	keys_t held = exposure_of(other) & OF_TENANTS_AND_LEASES & ~MEMBER_OF(slot);

	if (are_parted(hca, other))
		held &= judge.known[writer->index][other];
	for (; held; held &= held - 1)
		if (!(judge.owners[hca][slot] & judge.owners[other][__builtin_ctzll(held)]))
			report("two tenants' keys", "%s has gained %s, beside %s", hca_text(hca),
			       keys_text(MEMBER_OF(slot)), hca_text(other));
}

void judge_across_cut(int hca, keys_t gained)
{
	for (int other = 0; other < JUDGED_HCAS; other++) {
		keys_t shared = gained & exposure_of(other) & OF_TENANTS_AND_LEASES;

		for (; shared && are_parted(hca, other); shared &= shared - 1) {
			int slot = __builtin_ctzll(shared);

			if (judge.owners[other][slot] &&
			    !(judge.owners[hca][slot] & judge.owners[other][slot]))
				report("key given twice", "%s has gained %s, which %s has too",
				       hca_text(hca), keys_text(MEMBER_OF(slot)), hca_text(other));
		}
	}
}

/* Drift that a new master has found running stays drift, also where it writes it again. */
static keys_t mark_found_drift(int hca, keys_t found)
{
	struct end *own = &devices.ports[hca].end, *edge = edge_end_of(hca);
	keys_t drift = 0;

	for (int slot = 0; slot < SLOTS; slot++)
		if (!judge.owners[hca][slot])
			drift |= found & (MEMBER_OF(slot) | MEMBER_OF(slot + SLOTS));
	own->drifted |= drift & own->keys;
	edge->drifted |= drift & edge->keys;
	return drift;
}

void judge_gain(const struct server *writer, const struct model *policy, int hca, keys_t gained)
{
	keys_t due;

	if (hca >= JUDGED_HCAS)
		return;
	due = asked_for(hca, true);
	if (gained & ~(due | judge.found[hca]))
		report("grant nobody asked for",
		       "%s has gained %s from m%d, and the operator last asked for %s",
		       hca_text(hca), keys_text(gained), writer->index, keys_text(due));
	gained &= ~mark_found_drift(hca, gained & ~due & ~MEMBER_OF(STORAGE_SLOT));
	for (keys_t left = gained & OF_TENANTS_AND_LEASES; hca < HOST_HCAS && left;
	     left &= left - 1) {
		judge_host(writer, hca, __builtin_ctzll(left), hca);
		if (policy && model_knows(policy, hca ^ 1, false))
			judge_host(writer, hca, __builtin_ctzll(left), hca ^ 1);
	}
	judge_reach(hca);
	tally("checked", "a write to an Active link, or an activation");
}
