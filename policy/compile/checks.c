/* SPDX-License-Identifier: BSD-2-Clause */
/* The last pass: limits, and warnings about what is legal but seldom meant. */
#include "policy/compile/compiler.h"
#include "policy/limits.h"

#define MAX_SPLIT_HOST_WARNINGS 10

static const struct inventory_port *port_in_other_tenant(const struct host *host,
							 const struct inventory_port **first)
{
	*first = NULL;
	for (size_t i = 0; i < host->port_count; i++) {
		const struct inventory_port *port = host->ports[i];

		if (port->tenant && !*first)
			*first = port;
		else if (port->tenant && port->tenant != (*first)->tenant)
			return port;
	}
	return NULL;
}

static void check_split_hosts(struct compiler *compiler)
{
	const struct policy *policy = compiler->policy;
	size_t split = 0;

	for (size_t i = 0; i < policy->host_count; i++) {
		const struct inventory_port *first;
		const struct inventory_port *other =
			port_in_other_tenant(&policy->hosts[i], &first);

		if (other && ++split <= MAX_SPLIT_HOST_WARNINGS)
			diag_warning(
				compiler->diags, other->tenant->place,
				"host '%s' has ports in two tenants, %s in '%s' and %s in '%s': "
				"whoever has root on it can pass traffic between them",
				policy->hosts[i].name, first->name, first->tenant->name,
				other->name, other->tenant->name);
	}
	if (split > MAX_SPLIT_HOST_WARNINGS)
		diag_warning(compiler->diags, NOWHERE, "%zu more hosts have ports in two tenants",
			     split - MAX_SPLIT_HOST_WARNINGS);
}

static bool has_full_member(const struct partition *partition)
{
	for (enum keyword keyword = 0; keyword < KEYWORD_COUNT; keyword++)
		if (partition->keywords[keyword].membership >= MEMBER_FULL)
			return true;
	for (size_t i = 0; i < partition->member_count; i++)
		if (partition->members[i].membership >= MEMBER_FULL)
			return true;
	return false;
}

/* What an HCA gets that the partition does not name. */
static const struct keyword_member *any_hca(const struct partition *partition)
{
	const struct keyword_member *hcas = &partition->keywords[KEYWORD_ALL_CAS];

	return hcas->membership ? hcas : &partition->keywords[KEYWORD_ALL];
}

static void check_membership(struct compiler *compiler, const struct partition *partition)
{
	const char *kind = partition_noun(partition);

	if (any_hca(partition)->membership >= MEMBER_FULL)
		diag_warning(compiler->diags, any_hca(partition)->place,
			     "partition '%s' makes every card a full member, so everyone reaches "
			     "everyone, unknown cards included; name the full members instead",
			     partition->name);
	if (partition->keywords[KEYWORD_ALL_VCAS].membership >= MEMBER_FULL)
		diag_warning(compiler->diags, partition->keywords[KEYWORD_ALL_VCAS].place,
			     "partition '%s' makes every virtual port a full member, so they reach "
			     "each other across tenants; name the full members instead",
			     partition->name);
	if (partition->pkey == PKEY_DEFAULT) {
		if (any_hca(partition)->membership == MEMBER_LIMITED && !has_full_member(partition))
			diag_warning(
				compiler->diags, partition->place,
				"the default partition has no full member, so no host reaches the "
				"subnet manager for path records; add full = {SELF}");
	} else if (!partition->member_count && !partition_has_keywords(partition)) {
		diag_warning(compiler->diags, partition->place,
			     "%s '%s' has no members; add some, or remove it", kind,
			     partition->name);
	} else if (!has_full_member(partition)) {
		diag_warning(
			compiler->diags, partition->place,
			"%s '%s' has only limited members, which do not reach each other; add a "
			"full one",
			kind, partition->name);
	}
}

/* Only a lease that states 'uses', as those from before 'may_use' do, can have such a service. */
static void check_lease(struct compiler *compiler, const struct partition *lease)
{
	for (size_t i = 0; i < lease->use_count; i++)
		if (!lease_pool_allows(&compiler->policy->lease_pool, lease->uses[i]))
			diag_warning(compiler->diags, lease->use_places[i],
				     "lease '%s' keeps service '%s', which the leases section does "
				     "not allow; end the lease, or add the service to 'may_use'",
				     lease->name, lease->uses[i]->name);
}

bool check_policy(struct compiler *compiler)
{
	const struct policy *policy = compiler->policy;
	/* After an error, members are missing, and warnings about that would mislead. */
	bool sound = !compiler->diags->errors;
	size_t with_keywords = 0;

	for (size_t i = 0; i < policy->partition_count; i++) {
		const struct partition *partition = &policy->partitions[i];

		if (sound)
			check_membership(compiler, partition);
		if (sound && partition->lease)
			check_lease(compiler, partition);
		if (partition->kind == PARTITION_PLAIN && partition_has_keywords(partition) &&
		    ++with_keywords == POLICY_MAX_KEYWORD_PARTITIONS + 1)
			diag_error(
				compiler->diags, partition->place,
				"over %d partitions use ALL or another keyword, and no port holds "
				"as many keys; name their members",
				POLICY_MAX_KEYWORD_PARTITIONS);
	}
	if (sound)
		check_split_hosts(compiler);
	return true;
}
