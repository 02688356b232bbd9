/* SPDX-License-Identifier: BSD-2-Clause */
/* The secret keys and the priority, which must suit the fabric's other managers. */
#ifndef IBTENANT_CLI_ACTIVATE_KEYS_H
#define IBTENANT_CLI_ACTIVATE_KEYS_H

#include "cli/activate/activation.h"

bool keys_settle(struct activation *self, const struct policy *policy);
bool keys_forget_stale(struct activation *self);

#endif
