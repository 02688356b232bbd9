/* SPDX-License-Identifier: BSD-2-Clause */
/* Leases are generated sources in a bundle, so they are checked, kept and recorded as policy is. */
#ifndef IBTENANT_POLICY_LEASE_H
#define IBTENANT_POLICY_LEASE_H

#include "policy/policy.h"

struct lease_request {
	const char *name;
	const char *hosts; /* a host list */
	const char *uses;  /* service names with commas between; NULL for the pool's */
	struct lease lease;
	uint64_t generation; /* in force; it makes each edit's text differ from every earlier one */
};

/*
 * The policy's bundle with the lease added, under the next key of the pool after `after_pkey` that
 * no partition has and `is_held` does not claim. NULL after an error, which is in `diags`.
 * The services must be ones that the pool allows. Whether the hosts are free is found when the
 * bundle is compiled.
 */
struct bundle *lease_add(const struct policy *policy, const struct lease_request *request,
			 uint16_t after_pkey, bool (*is_held)(uint16_t pkey, void *context),
			 void *context, struct diags *diags);

/*
 * The policy's bundle with the request's hosts added to a lease, under the same key. Its services
 * and its expiry change only if the request gives them. NULL after an error, which is in `diags`.
 */
struct bundle *lease_extend(const struct policy *policy, const struct partition *tenant,
			    const struct lease_request *request, struct diags *diags);
/* The same with `hosts` taken out. If no port is left, the bundle lacks the lease. */
struct bundle *lease_shrink(const struct policy *policy, const struct partition *tenant,
			    const char *hosts, uint64_t generation, struct diags *diags);

/* The policy's bundle without these leases. NULL when out of memory. */
struct bundle *lease_remove(const struct policy *policy, const struct partition **leases,
			    size_t count);

/* {"name", "pkey", "hosts": [names], "job", "user", "expires", "owner"}. */
json_t *lease_to_json(const struct partition *tenant);

#endif
