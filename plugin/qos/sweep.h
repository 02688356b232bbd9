/* SPDX-License-Identifier: BSD-2-Clause */
/* The feature's hooks for a sweep. */
#ifndef IBTENANT_PLUGIN_QOS_SWEEP_H
#define IBTENANT_PLUGIN_QOS_SWEEP_H

void qos_routed(void *self);
void qos_subnet_up(void *self);

#endif
