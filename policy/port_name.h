/* SPDX-License-Identifier: BSD-2-Clause */
/* A port's name as a value, for the arguments of a message. */
#ifndef IBTENANT_POLICY_PORT_NAME_H
#define IBTENANT_POLICY_PORT_NAME_H

#include "policy/policy.h"

/* Long names are cut. As an argument, name_of_port(...).text lives until the call returns. */
struct short_name {
	char text[128];
};

/* "dgx01:mlx5_0", or the GUID. */
struct short_name name_of_port(const struct policy *policy, uint64_t guid);
/* "tenants.d/acme.conf:3", or "built in". */
struct short_name name_of_place(struct place place);

#endif
