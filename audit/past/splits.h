/* SPDX-License-Identifier: BSD-2-Clause */
/* Hosts with ports in two tenants. No key joins those, but the host itself can pass traffic on. */
#ifndef IBTENANT_AUDIT_PAST_SPLITS_H
#define IBTENANT_AUDIT_PAST_SPLITS_H

#include "audit/past/past.h"

struct split {
	const char *host; /* with `tenants`, the key in its pool */
	const struct party *tenants[2];
	struct spans spans; /* cut to the period, and not empty */
};

/* Start from { 0 }. */
struct splits {
	struct ARRAY_OF(struct split *) found; /* by host */
	struct pool pool;
};

void splits_find(const struct past *past, struct splits *splits);
void splits_free(struct splits *splits);

#endif
