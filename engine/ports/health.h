/* SPDX-License-Identifier: BSD-2-Clause */
/* The alarms that follow from the ports. */
#ifndef IBTENANT_ENGINE_PORTS_HEALTH_H
#define IBTENANT_ENGINE_PORTS_HEALTH_H

#include "engine/core/core.h"

/* Restates the alarms for unconfirmed and held ports; if `quarantine_too`, for quarantined ones. */
void health_review_ports(struct engine *engine, bool quarantine_too);
/* Appends why a port is not confirmed, and if it waits for another, which and how to end that. */
void health_describe_problem(const struct engine *engine, const struct tracked_port *port,
			     struct buf *out);

/* Restates the alarms for ports that keep drifting. */
void health_review_drift(struct engine *engine);
void health_forget_drift(struct engine *engine);
/* For a manager that is no longer master: clears the alarms about ports. */
void health_forget_ports(struct engine *engine);

#endif
