/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The checkpoints that the managers of a shared store have sent there, as the given state folders
 * mirror them. Each belongs to the log whose key has signed it, on whichever host it was found.
 */
#ifndef IBTENANT_AUDIT_HISTORY_PEERS_H
#define IBTENANT_AUDIT_HISTORY_PEERS_H

#include "lib/base/diag.h"
#include "lib/log/trust.h"

struct peers;

/* A file that cannot be used gets a warning. `state_dirs` must outlive the result. */
struct peers *peers_read(const char *const *state_dirs, size_t count, struct diags *diags);
/* Accepts NULL. */
void peers_free(struct peers *peers);

/*
 * Adds those that a log must contain, as `stored`. A bundle need not have what came after it was
 * made, and of two copies of one log that part, as after a restore, only one.
 */
void peers_add_anchors(const struct peers *peers, size_t log, struct log_trust *trust,
		       struct diags *diags);
/* Appends the GUID of each manager that has a log which is none of those given. */
void peers_list_missing(const struct peers *peers, struct guids *guids);

#endif
