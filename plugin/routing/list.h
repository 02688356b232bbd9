/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * OpenSM's list of routing engines and its roots file, which it otherwise sets once at start-up.
 * One that has been set up lives until shutdown, as OpenSM may go on using it off the list.
 */
#ifndef IBTENANT_PLUGIN_ROUTING_LIST_H
#define IBTENANT_PLUGIN_ROUTING_LIST_H

#include "plugin/core/opensm.h"
#include "plugin/routing/tenant.h"
#include "policy/policy.h"

struct routing_list;

/* NULL on failure. */
struct routing_list *routing_list_new(osm_opensm_t *osm);
/* For after OpenSM has destroyed the routing engines on its list. Gives its roots file back. */
void routing_list_free(struct routing_list *list);

/*
 * Makes the policy's routing engines and roots OpenSM's, or opensm.conf's where the policy has
 * none. Needs OpenSM's lock for writing. Returns 0, or -errno with the list as it was.
 */
int routing_list_follow(struct routing_list *list, const struct policy *policy,
			struct tenant_engine *tenant);

#endif
