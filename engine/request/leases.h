/* SPDX-License-Identifier: BSD-2-Clause */
/* What becomes of leases after a lapse. Needs the plugin's lock. */
#ifndef IBTENANT_ENGINE_REQUEST_LEASES_H
#define IBTENANT_ENGINE_REQUEST_LEASES_H

#include "plugin/core/plugin.h"

typedef bool lease_test(const void *context, const struct partition *lease);

/* Ends each lease that `stays` does not vouch for, with no round. False when out of memory. */
bool leases_end_unless(struct plugin *plugin, lease_test *stays, const void *context,
		       const struct origin *origin);
/* Moves to a place in the pool of keys that depends on our port, away from another manager's. */
void leases_start_elsewhere(struct plugin *plugin);

#endif
