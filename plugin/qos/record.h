/* SPDX-License-Identifier: BSD-2-Clause */
/* QoS in the audit log. */
#ifndef IBTENANT_PLUGIN_QOS_RECORD_H
#define IBTENANT_PLUGIN_QOS_RECORD_H

#include "plugin/qos/state.h"

json_t *qos_classes_to_json(const struct qos_class *classes, size_t count);
void qos_record_classes(struct qos *qos, const struct origin *origin);
/* Appends a port and its closed SLs to the list for qos_record_policing(). */
json_t *qos_list_port(json_t *list, const struct policy *policy, const struct decision *decision,
		      uint16_t closed);
void qos_record_policing(struct qos *qos, json_t *ports, const struct origin *origin);
void qos_record_outcome(struct qos *qos, const char *action, const struct qos_tally *tally,
			const struct origin *origin);
void qos_record_drift(struct qos *qos, const struct qos_task *task, const struct qos_tally *tally);
/* Appends a switch's or HCA's name, and the port's number if the task has one. */
void qos_name_task(const struct qos *qos, const struct qos_task *task, struct buf *out);

#endif
