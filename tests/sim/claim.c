/* SPDX-License-Identifier: BSD-2-Clause */
/* From the files in force to the policy and the leases that the operator wrote. */
#include "tests/sim/claim.h"

#include <stdlib.h>
#include <string.h>

#include "tests/sim/run.h"

#define LEASE_FILE "@lease-job"
#define ISOLATED_FILE "@isolated-h"
#define LEASE_KEY "pkey = "

static struct ARRAY_OF(struct sim_lease *) leases;

struct sim_lease *lease_new(struct sim_lease lease)
{
	struct sim_lease *made = malloc(sizeof(*made));

	lease.number = (int)leases.count;
	lease.tenant.owner = TENANT_NAMES + lease.number % TENANT_NAMES;
	must(made && array_add(&leases, made), "allocate");
	*made = lease;
	return made;
}

struct sim_lease *lease_numbered(int number)
{
	return (size_t)number < leases.count ? leases.items[number] : NULL;
}

void leases_free(void)
{
	array_for_each(lease, &leases)
		free(*lease);
	array_free(&leases);
}

static struct sim_lease *lease_in(const struct source *file)
{
	struct sim_lease *lease =
		lease_numbered((int)strtol(file->name + strlen(LEASE_FILE), NULL, 10));
	const char *key = memmem(file->text, file->size, LEASE_KEY, strlen(LEASE_KEY));

	must(lease && key, "read a lease");
	if (!lease->tenant.pkey && lease->duration)
		lease->expires = wall_time_of(lease->server) + lease->duration - SECOND;
	lease->tenant.pkey = (uint16_t)strtoul(key + strlen(LEASE_KEY), NULL, 16);
	return lease;
}

struct claim claim_in(const struct stored_state *state, const struct server *server)
{
	const struct bundle *files = state->in_force;
	struct claim claim = { .generation = state->generation, .policy = model_with_files(files) };

	if (files && !claim.policy)
		report("in force unasked", "m%d has a half-copied folder in force", server->index);
	if (claim.policy && claim.policy->flaw)
		report("bad edit accepted", "m%d has policy %d in force", server->index,
		       claim.policy->number);
	for (size_t i = 0; files && i < files->count; i++) {
		const char *name = files->sources[i]->name;

		if (!strncmp(name, ISOLATED_FILE, strlen(ISOLATED_FILE)))
			claim.isolated |= 1U << strtol(name + strlen(ISOLATED_FILE), NULL, 10);
		if (strncmp(name, LEASE_FILE, strlen(LEASE_FILE)) != 0)
			continue;
		must(claim.lease_count < HOSTS, "keep more leases than hosts");
		claim.leases[claim.lease_count++] = lease_in(files->sources[i]);
	}
	return claim;
}

struct claim claim_of(const struct server *server)
{
	return claim_in(&server->process.engine.state, server);
}

bool claims_equal(const struct claim *one, const struct claim *other)
{
	return one->policy == other->policy && one->isolated == other->isolated &&
	       one->lease_count == other->lease_count &&
	       !memcmp(one->leases, other->leases, sizeof(one->leases));
}

bool claim_has_lease(const struct claim *claim, const struct sim_lease *lease)
{
	for (int i = 0; i < claim->lease_count; i++)
		if (claim->leases[i] == lease)
			return true;
	return false;
}

bool claim_isolates(const struct claim *claim, int hca)
{
	return hca < HOST_HCAS && claim->isolated >> host_of(hca) & 1;
}

keys_t claim_keys(const struct claim *claim, int hca)
{
	if (hca >= MANAGER_HCA)
		return keys_of(FULL | DEFAULT_KEY);
	if (!claim->policy || !model_knows(claim->policy, hca, true) || claim_isolates(claim, hca))
		return ONLY_DEFAULT;
	if (hca == STORAGE_HCA)
		return keys_of(FULL | STORAGE_KEY) | ONLY_DEFAULT;
	for (int i = 0; i < claim->lease_count; i++)
		if (claim->leases[i]->tenant.hosts >> host_of(hca) & 1)
			return tenant_keys(&claim->leases[i]->tenant);
	return tenant_keys(model_tenant_of(claim->policy, host_of(hca)));
}
