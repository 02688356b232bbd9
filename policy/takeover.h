/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What a subnet manager may leave on the devices when its policy may be stale. That policy cannot
 * say which tenant a port is in now, so the port's own table does: it is the key at index 0.
 */
#ifndef IBTENANT_POLICY_TAKEOVER_H
#define IBTENANT_POLICY_TAKEOVER_H

#include "policy/decide.h"

struct running_port {
	const struct decision *decision;
	uint16_t *keys; /* index 0 first; changed in place, where 0 marks a removed key */
	uint16_t count;
	/* It was out of our reach while we were master, so we may have given its keys anew. */
	bool was_cut_off;
};

/* Whether `table` has all that `decided` gives, and no other key. Index and form do not count. */
bool takeover_agrees(struct pkeys table, struct pkeys decided);
/* Whether it is an idle port's table as the first release wrote it, which is with no service. */
bool takeover_predates_idle(struct pkeys table, const struct decision *decision);

/* Removes or limits the keys that would join tenants. Returns 0, or -ENOMEM with no change. */
int takeover_separate(const struct policy *policy, struct running_port *ports, size_t count);

#endif
