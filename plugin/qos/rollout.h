/* SPDX-License-Identifier: BSD-2-Clause */
/* A rollout is what a change leaves to later ticks. In it, SLs close before any gets a lane. */
#ifndef IBTENANT_PLUGIN_QOS_ROLLOUT_H
#define IBTENANT_PLUGIN_QOS_ROLLOUT_H

#include "plugin/qos/state.h"

static inline bool qos_is_rolling_out(const struct qos *qos)
{
	return qos->rollout.tasks.count;
}

/*
 * Runs and frees a change's `tasks`, and records the outcome as `action`. Unless they are `urgent`,
 * what one slice leaves joins the rollout. Returns false, with an error, if a table failed.
 */
bool qos_carry_out(struct qos *qos, const char *action, struct qos_tasks *tasks, bool urgent,
		   const struct change *change);
/* During a rollout a port's SLs close and open at once, and get their lanes when it ends. */
void qos_put_lanes_last(struct qos *qos, struct qos_tasks *tasks);
/* Has the rollout come back to a node that was written while some SL had no lane. */
void qos_revisit(struct qos *qos, ib_net64_t node);
/* Starts a rollout for the SLs that got no lane in their own, once they are closed everywhere. */
void qos_release_late(struct qos *qos);
/* Does the next slice. */
void qos_roll_on(struct qos *qos);
void qos_drop_rollout(struct qos *qos);
/* The feature's hook. */
bool qos_unfinished(void *self, uint64_t generation, struct diags *diags);

#endif
