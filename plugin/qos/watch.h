/* SPDX-License-Identifier: BSD-2-Clause */
/* What QoS does at each tick, between changes. */
#ifndef IBTENANT_PLUGIN_QOS_WATCH_H
#define IBTENANT_PLUGIN_QOS_WATCH_H

#include "plugin/qos/state.h"

/* Tries the backlog again, if that is due. */
void qos_retry(struct qos *qos, int64_t now);
/* Does the next part of the periodic pass over the devices. */
void qos_watch(struct qos *qos, int64_t now);

#endif
