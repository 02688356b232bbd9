/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Isolated hosts are generated sources, one for each struct isolated_host. So they are stored and
 * recorded with the policy, and every `apply` and `rollback` carries them over.
 */
#ifndef IBTENANT_POLICY_ISOLATED_H
#define IBTENANT_POLICY_ISOLATED_H

#include <jansson.h>

#include "lib/base/array.h"
#include "policy/policy.h"

/* Of the reason that is kept with the host. The audit log has all of it. */
#define ISOLATED_REASON_SIZE 200

struct isolated_hosts ARRAY_OF(const struct isolated_host *);

/*
 * The policy's bundle with these ports (sorted) isolated: under their host's name if they are all
 * of its ports, and else each under its own. Of `how`, only `reason`, `since`, `owner`, `repair`
 * and `asked_in` are read. What is isolated already keeps its time, and its reason and owner unless
 * `how` has a reason. NULL when out of memory.
 */
struct bundle *isolated_add(const struct policy *policy, const struct guids *ports,
			    struct isolated_host how);
/*
 * Takes `policy`, and returns it with the GUID of each HCA that an isolated host has gained written
 * into that host's source. So a later change of name cannot free the HCA. NULL likewise.
 */
struct policy *isolated_remember(struct policy *policy);
/* The policy's bundle without them. NULL likewise. */
struct bundle *isolated_remove(const struct policy *policy, const struct isolated_hosts *ended);

/* Whether a bundle's source of this name isolates a host. */
bool isolated_is_source(const char *name);
const struct isolated_host *isolated_find(const struct policy *policy, const char *name);
/* How many of its ports are among `ports` (sorted). */
size_t isolated_overlap(const struct isolated_host *isolated, const struct guids *ports);

/* Appends the names of all that the policy isolates, as a host list. */
void isolated_names(const struct policy *policy, struct buf *out);
/* {"name", "repair", "reason", "since", "owner", "ports", "tenants"} */
json_t *isolated_to_json(const struct isolated_host *isolated);

#endif
