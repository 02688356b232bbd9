/* SPDX-License-Identifier: BSD-2-Clause */
/* Follows what each key stands for. */
#ifndef IBTENANT_AUDIT_LOADER_KEY_USES_H
#define IBTENANT_AUDIT_LOADER_KEY_USES_H

#include "audit/loader/loader.h"

void key_use_begin(struct past *past, uint16_t pkey, struct key_use use);
void key_use_end(struct past *past, uint16_t pkey, int64_t time);
/* For all keys but the leases', from loader->policy. `before` is the one compiled before it. */
void key_uses_settle(struct loader *loader, const struct policy *before, int64_t time);

#endif
