/* SPDX-License-Identifier: BSD-2-Clause */
/* What a starting plugin finds in its state folder. */
#ifndef IBTENANT_ENGINE_STORE_FOUND_STATE_H
#define IBTENANT_ENGINE_STORE_FOUND_STATE_H

#include <limits.h>

#include "policy/store.h"

struct found_state {
	struct stored_state state;
	bool blank;               /* no store, and no sign of `ibtenant activate` */
	bool lost;                /* no policy is stored, but the audit log shows one in force */
	char set_aside[PATH_MAX]; /* where a damaged store was moved to, or "" */
};

/* Touches the disk. Returns 0, or -errno with the store left as it is. */
int found_state_read(const char *state_dir, struct found_state *found, struct diags *diags);

#endif
