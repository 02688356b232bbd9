/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A plain partition lists hosts, so its members do not follow their tenants as a share's do.
 * A change that would let a port keep its former tenant's access is refused. A policy that only
 * looks like the result of such a change gets a warning, since it may be in force already.
 */
#include <stdlib.h>
#include <strings.h>

#include "policy/decide/decider.h"
#include "policy/tenancy.h"

#define SHARE_INSTEAD "a share follows its tenants by itself"

/* What the ports that stay in one tenant hold of the partition at hand. */
struct standing {
	const struct partition *partition; /* that the rest is about */
	bool present;                      /* it has a member at all, staying or new */
	enum membership best;
};

struct examiner {
	const struct policy *policy;
	struct tenancy before;
	bool warns;
	struct diags *diags;
	struct standing *standings; /* for each partition */
	bool *provides;             /* for each port: it is a service's host */
	size_t reports[SEVERITY_ERROR + 1];
};

static bool may_report(struct examiner *examiner, enum severity severity)
{
	return ++examiner->reports[severity] <= MAX_REPORTS;
}

/* The tenant that the change takes this port out of. A new name or a new key alone is no move. */
static const char *tenant_left(const struct examiner *examiner, const struct inventory_port *port)
{
	struct former_tenant former = tenancy_tenant_of(examiner->before, port->guid);

	if (former.name && port->tenant &&
	    (port->tenant->pkey == former.pkey || !strcasecmp(port->tenant->name, former.name)))
		return NULL;
	return former.name;
}

static struct standing *standing_of(struct examiner *examiner, const struct partition *partition,
				    const struct partition *tenant)
{
	struct standing *standing = &examiner->standings[tenant - examiner->policy->partitions];

	if (standing->partition != partition)
		*standing = (struct standing){ .partition = partition };
	return standing;
}

static enum membership strength(const struct member *member)
{
	return member->membership == MEMBER_BOTH ? MEMBER_FULL : member->membership;
}

/* Members from two different tenants, which is enough to find one that is foreign to any port. */
struct witnesses {
	const struct member *any[2];
	const struct member *full[2];
};

static void remember(const struct member *pair[2], const struct member *member)
{
	if (!pair[0])
		pair[0] = member;
	else if (pair[0]->port->tenant != member->port->tenant)
		pair[1] = member;
}

static void find_tenants(struct examiner *examiner, const struct partition *partition,
			 struct witnesses *witnesses)
{
	for (size_t i = 0; i < partition->member_count; i++) {
		const struct member *member = &partition->members[i];
		struct standing *standing;

		if (!member->port->tenant)
			continue;
		standing = standing_of(examiner, partition, member->port->tenant);
		standing->present = true;
		if (strength(member) > standing->best && !tenant_left(examiner, member->port))
			standing->best = strength(member);
		remember(witnesses->any, member);
		if (strength(member) == MEMBER_FULL)
			remember(witnesses->full, member);
	}
}

/* A port of another tenant that the member reaches, unless its own tenant has as much anyway. */
static const struct member *find_kept_reach(struct examiner *examiner,
					    const struct partition *partition,
					    const struct member *member,
					    const struct witnesses *witnesses)
{
	const struct partition *tenant = member->port->tenant;
	const struct member *const *pair =
		strength(member) == MEMBER_FULL ? witnesses->any : witnesses->full;

	if (tenant && standing_of(examiner, partition, tenant)->best >= strength(member))
		return NULL;
	return pair[0] && pair[0]->port->tenant == tenant ? pair[1] : pair[0];
}

/* Every port is a limited member of the default partition, whether it is named there or not. */
static bool grants_access(const struct partition *partition, const struct member *member)
{
	return !member->port->management &&
	       (partition->pkey != PKEY_DEFAULT || member->membership != MEMBER_LIMITED);
}

static bool check_leavers(struct examiner *examiner, const struct partition *partition,
			  const struct witnesses *witnesses)
{
	for (size_t i = 0; i < partition->member_count; i++) {
		const struct member *member = &partition->members[i];
		const char *former = tenant_left(examiner, member->port);
		const struct member *reached;

		if (!former || !grants_access(partition, member) ||
		    !tenancy_had_member(examiner->before, partition->pkey, member->port->guid))
			continue;
		reached = find_kept_reach(examiner, partition, member, witnesses);
		if (!reached)
			continue;
		if (may_report(examiner, SEVERITY_ERROR))
			diag_error(examiner->diags, member->place,
				   "%s leaves tenant '%s' but stays in partition '%s', where it "
				   "reaches %s of tenant '%s'; take it out here, and if it is to "
				   "have that access, add it again in a later change",
				   name_of_port(examiner->policy, member->port->guid).text, former,
				   partition->name,
				   name_of_port(examiner->policy, reached->port->guid).text,
				   reached->port->tenant->name);
		return false;
	}
	return true;
}

static void check_tenantless(struct examiner *examiner, const struct partition *partition)
{
	const struct member *first = NULL;
	size_t count = 0;

	for (size_t i = 0; i < partition->member_count; i++) {
		const struct member *member = &partition->members[i];
		const struct inventory_port *port = member->port;

		if (!port->tenant && !examiner->provides[port - examiner->policy->ports] &&
		    !policy_find_switch(examiner->policy, port->guid) &&
		    grants_access(partition, member) && !count++)
			first = member;
	}
	if (first && may_report(examiner, SEVERITY_WARNING))
		diag_warning(examiner->diags, first->place,
			     "%s is in no tenant, no service and not in management, but has the "
			     "key of partition '%s', which bridges tenants (such ports: %zu); take "
			     "it out if it has left its tenant; " SHARE_INSTEAD,
			     name_of_port(examiner->policy, first->port->guid).text,
			     partition->name, count);
}

static void check_bridges_are_used(struct examiner *examiner, const struct partition *partition)
{
	for (size_t i = 0; !partition_has_keywords(partition) && i < partition->bridge_count; i++) {
		const struct partition *tenant = partition->bridges[i];

		if (!standing_of(examiner, partition, tenant)->present &&
		    may_report(examiner, SEVERITY_WARNING))
			diag_warning(examiner->diags, partition->place,
				     "partition '%s' bridges tenant '%s', but has none of its "
				     "ports; if they have changed tenant, take them out, and "
				     "remove \"%s\" from 'bridges'; " SHARE_INSTEAD,
				     partition->name, tenant->name, tenant->name);
	}
}

static void examine_partitions(struct examiner *examiner)
{
	const struct policy *policy = examiner->policy;

	for (size_t p = 0; p < policy->partition_count; p++) {
		const struct partition *service = &policy->partitions[p];

		for (size_t i = 0; service->kind == PARTITION_SERVICE && i < service->member_count;
		     i++)
			examiner->provides[service->members[i].port - policy->ports] = true;
	}
	for (size_t p = 0; p < policy->partition_count; p++) {
		const struct partition *partition = &policy->partitions[p];
		struct witnesses witnesses = { 0 };

		if (partition->kind != PARTITION_PLAIN || partition->owner)
			continue;
		find_tenants(examiner, partition, &witnesses);
		if (check_leavers(examiner, partition, &witnesses) && examiner->warns &&
		    partition->bridge_count) {
			check_tenantless(examiner, partition);
			check_bridges_are_used(examiner, partition);
		}
	}
	for (enum severity severity = SEVERITY_WARNING; severity <= SEVERITY_ERROR; severity++)
		if (examiner->reports[severity] > MAX_REPORTS)
			diag_add(examiner->diags, severity, NOWHERE,
				 "plain partitions have stale members in %zu more places",
				 examiner->reports[severity] - MAX_REPORTS);
}

static void examine(const struct policy *policy, struct tenancy before, bool warns,
		    struct diags *diags)
{
	struct examiner examiner = {
		.policy = policy,
		.before = before,
		.warns = warns,
		.diags = diags,
		.standings = calloc(policy->partition_count, sizeof(struct standing)),
		.provides = calloc(policy->port_count + 1, sizeof(bool)),
	};

	if (examiner.standings && examiner.provides)
		examine_partitions(&examiner);
	else
		diag_no_memory(diags);
	free(examiner.standings);
	free(examiner.provides);
}

void check_stale_members(const struct policy *policy, const struct policy *before,
			 struct diags *diags)
{
	examine(policy, (struct tenancy){ .policy = before }, true, diags);
}

void tenancy_check_change(struct tenancy before, const struct policy *policy, struct diags *diags)
{
	examine(policy, before, false, diags);
}
