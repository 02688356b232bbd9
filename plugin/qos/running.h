/* SPDX-License-Identifier: BSD-2-Clause */
/* The QoS that the fabric runs with, which a policy that may be out of date must not disturb. */
#ifndef IBTENANT_PLUGIN_QOS_RUNNING_H
#define IBTENANT_PLUGIN_QOS_RUNNING_H

#include "plugin/qos/state.h"

/* Reads into qos->found what it lacks: the classes once, and each running HCA's closed SLs. */
void qos_read_running(struct qos *qos);
void qos_forget_running(struct qos *qos);
/* The feature's hook: gives the policy's classes the SLs that they run on. */
void qos_prepare(void *self, const struct change *change);
/* Changes `police` so that it disturbs nothing that runs. */
void qos_keep_running(struct qos *qos, struct qos_police *police);

#endif
