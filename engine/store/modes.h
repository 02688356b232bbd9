/* SPDX-License-Identifier: BSD-2-Clause */
/* Who can read the state folder. These touch the disk, and return 0 or -errno. */
#ifndef IBTENANT_ENGINE_STORE_MODES_H
#define IBTENANT_ENGINE_STORE_MODES_H

#include "engine/core/options.h"

/* Makes the folder if it is missing. */
int state_folder_make(const struct options *options);
/* The same, and returns a descriptor that holds its lock. -EBUSY if another manager has that. */
int state_folder_lock(const struct options *options);
/* Closes the policy, the audit log and the safety net to all but their owner. */
int state_folder_protect(const struct options *options);
/* Makes the folder. If groups may use the socket, protects it and lets them pass through. */
int state_folder_share(const struct options *options);

#endif
