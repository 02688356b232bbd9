/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Which tenant each port was in before a change, and in which plain partitions. The earlier policy
 * says so, or else the record that `render` keeps of it.
 */
#ifndef IBTENANT_POLICY_TENANCY_H
#define IBTENANT_POLICY_TENANCY_H

#include <jansson.h>

#include "policy/policy.h"

#define TENANCY_FILE "tenancy.json"

/* At most one is set. With neither, no port was in a tenant. */
struct tenancy {
	const struct policy *policy;
	const json_t *record;
};

struct former_tenant {
	const char *name; /* NULL if the port was in none, or in a lease */
	uint16_t pkey;
};

struct former_tenant tenancy_tenant_of(struct tenancy tenancy, uint64_t guid);
/* Whether a tenant's port was named in the plain partition with this key. */
bool tenancy_had_member(struct tenancy tenancy, uint16_t pkey, uint64_t guid);

/* Appends the record, whose bytes depend only on what the policy means. */
void tenancy_render(const struct policy *policy, struct buf *out);
/* NULL if the text is no such record. */
json_t *tenancy_parse(const char *text, size_t size);

/* Refuses a change that lets a port keep its former tenant's access. evaluate() includes this. */
void tenancy_check_change(struct tenancy before, const struct policy *policy, struct diags *diags);

#endif
