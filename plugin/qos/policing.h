/* SPDX-License-Identifier: BSD-2-Clause */
/* Plans the tasks that close and open policed SLs. */
#ifndef IBTENANT_PLUGIN_QOS_POLICING_H
#define IBTENANT_PLUGIN_QOS_POLICING_H

#include "plugin/qos/state.h"

/*
 * Adds a task for each running port where, since `before`, one of `levels` is to be closed (or else
 * opened), and records that intent. A new link is left to the sweep that brings it up.
 */
void qos_plan_policing(struct qos *qos, const struct qos_police *before, bool closing,
		       uint16_t levels, const struct origin *origin, struct qos_tasks *tasks);
/* Adds a task for each running port where one of `levels` must be closed before its grant. */
void qos_plan_grants(struct qos *qos, uint16_t levels, struct qos_tasks *tasks);
/* Sets each tracked port's `unpoliced`. With `unknown`, it is set on every port of this round. */
void qos_mark_unpoliced(struct qos *qos, bool unknown);

#endif
