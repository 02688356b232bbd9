/* SPDX-License-Identifier: BSD-2-Clause */
/* The choice of routing engine, checked against the fabric. */
#ifndef IBTENANT_POLICY_ROUTING_ROUTING_H
#define IBTENANT_POLICY_ROUTING_ROUTING_H

#include "policy/decide.h"

#define TENANT_ENGINE "tenant"

/*
 * Checks engine names and reservations, and whether ftree would take this fabric. What depends on
 * the cabling is only a warning, so that a broken cable never holds up a change of keys.
 */
void routing_check(const struct decisions *decisions, const char *configured_engines,
		   struct diags *diags);

/* Warns if ftree would refuse the fabric under an opensm.conf with these engines and no roots. */
void routing_check_configured(const struct decisions *decisions, const char *engines,
			      struct diags *diags);

/*
 * Works out the `tenant` engine's paths, and reports an error for each reservation that they would
 * break. It costs about as much as routing does, so it is not part of routing_check().
 */
void routing_check_reservations(const struct decisions *decisions, struct diags *diags);

#define ROUTING_ROOTS_FILE "roots.conf"

/*
 * For a subnet manager without the plugin: appends its roots file and its opensm.conf lines, which
 * name that file in `folder`. What cannot be had that way goes into `diags` as warnings.
 */
void routing_render(const struct decisions *decisions, const char *folder, struct buf *roots_file,
		    struct buf *options, struct diags *diags);
/* Appends the content of OpenSM's root_guid_file; nothing if the policy names no roots. */
void routing_render_roots(const struct policy *policy, struct buf *out);

/* Copies the next name of a routing_engine option and moves past it. False at the end. */
#define ENGINE_NAME_SIZE 64
bool routing_next_engine(const char **list, char name[ENGINE_NAME_SIZE]);

/* Whether any tenant reserves spines. */
bool routing_has_reservations(const struct policy *policy);
/* Whether two sets of decisions ask for the same routes. */
bool routing_same_request(const struct decisions *a, const struct decisions *b);

#endif
