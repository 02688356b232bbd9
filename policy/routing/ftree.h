/* SPDX-License-Identifier: BSD-2-Clause */
/* Foresees whether OpenSM's ftree engine takes a fabric. */
#ifndef IBTENANT_POLICY_ROUTING_FTREE_H
#define IBTENANT_POLICY_ROUTING_FTREE_H

#include "policy/decide.h"

/*
 * Warns if ftree would refuse the decisions' fabric, or would use it badly, and names better roots.
 * `successor` is the engine that OpenSM tries next.
 */
void ftree_check(const struct decisions *decisions, const char *successor, struct diags *diags);

#endif
