/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What this manager is to the subnet. The subnet managers elect their master, and the engine
 * follows.
 *
 *                    a sweep as master
 *   STARTING ------------------------------> MASTER <-------------------+
 *      |                                     |  |  |                    |
 *      |                        outranked    |  |  +--> REDISCOVERING --+ a sweep
 *      +-------------> YIELDING <------------+  |  own link down,       | as master
 *      |                  |                     |  lapse, no memory     |
 *      |                  v                     |                       |
 *      +--------------> STANDBY <---------------+                       |
 *                         +---------------------------------------------+
 *
 * REDISCOVERING may also go on to YIELDING or STANDBY, and YIELDING back to MASTER. Only a master
 * writes to the fabric. To enter YIELDING or STANDBY is a lapse (engine/trust/doubt.h).
 */
#ifndef IBTENANT_ENGINE_CORE_ROLE_H
#define IBTENANT_ENGINE_CORE_ROLE_H

enum role {
	ROLE_STARTING,      /* no sweep of this run has shown who is master */
	ROLE_MASTER,        /* engine->decisions is for a fabric that is ours to write to */
	ROLE_REDISCOVERING, /* it was master, and the next sweep must show that it still is */
	ROLE_YIELDING,      /* it is about to hand the subnet over, and has missed nothing yet */
	ROLE_STANDBY,       /* another manager has the subnet, so what we knew of it is void */
};

/* How far a heavy sweep has come. */
enum phase {
	PHASE_IDLE,
	PHASE_DISCOVERING,
	PHASE_CONFIGURING, /* discovery has ended, and new links are not Active yet */
};

#endif
