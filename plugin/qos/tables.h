/* SPDX-License-Identifier: BSD-2-Clause */
/* Carries out one task on the devices. */
#ifndef IBTENANT_PLUGIN_QOS_TABLES_H
#define IBTENANT_PLUGIN_QOS_TABLES_H

#include "plugin/qos/state.h"

/*
 * Writes the tables that differ and reads them back, until the tally's deadline. Returns false if
 * any that it came to is not confirmed. Sets the task's `unpoliced`.
 */
bool qos_run_task(struct qos *qos, struct qos_task *task, struct qos_tally *tally);

#endif
