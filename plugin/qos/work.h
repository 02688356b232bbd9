/* SPDX-License-Identifier: BSD-2-Clause */
/* Runs lists of tasks, and keeps the backlog of those that failed. */
#ifndef IBTENANT_PLUGIN_QOS_WORK_H
#define IBTENANT_PLUGIN_QOS_WORK_H

#include "plugin/qos/state.h"

#define QOS_FIRST_RETRY (500 * MILLISECOND)

/*
 * Runs `tasks`, and leaves in it those that the deadline has kept from finishing; with none left,
 * it is freed. Those that fail join the backlog. Returns whether none did.
 */
bool qos_run_tasks(struct qos *qos, struct qos_tasks *tasks, struct qos_tally *tally);

/* Adds the task to the backlog. */
void qos_postpone(struct qos *qos, const struct qos_task *task);
bool qos_in_backlog(const struct qos *qos, ib_net64_t node);
/* Whether some switch has failed to confirm its policing. */
bool qos_policing_failed(const struct qos *qos);
/* Restates the alarm for the backlog, and plans the next attempt. */
void qos_review_backlog(struct qos *qos);

#endif
