/* SPDX-License-Identifier: BSD-2-Clause */
/* Follows the policy and the tenants' lives. */
#ifndef IBTENANT_AUDIT_LOADER_TENANTS_H
#define IBTENANT_AUDIT_LOADER_TENANTS_H

#include "audit/loader/loader.h"

/* Brings tenants, keys and assertions up to loader->next_bundle. */
void tenants_settle(struct loader *loader, int64_t time);

#endif
