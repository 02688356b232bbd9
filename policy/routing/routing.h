/* SPDX-License-Identifier: BSD-2-Clause */
/* The choice of routing engine, checked against the fabric. */
#ifndef IBTENANT_POLICY_ROUTING_ROUTING_H
#define IBTENANT_POLICY_ROUTING_ROUTING_H

#include "policy/decide.h"

/* Checks engine names, whether they would take this fabric, and whether reservations can hold. */
void routing_check(const struct decisions *decisions, const char *configured_engines,
		   struct diags *diags);

#define ROUTING_ROOTS_FILE "roots.conf"

/*
 * For a subnet manager without the plugin: appends its roots file and its opensm.conf lines, which
 * name that file in `folder`. What cannot be had that way goes into `diags` as warnings.
 */
void routing_render(const struct decisions *decisions, const char *folder, struct buf *roots_file,
		    struct buf *options, struct diags *diags);

#endif
