/* SPDX-License-Identifier: BSD-2-Clause */
/* How systemd runs OpenSM on this host. */
#ifndef IBTENANT_CLI_ACTIVATE_SERVICE_H
#define IBTENANT_CLI_ACTIVATE_SERVICE_H

#include "cli/activate/activation.h"

/* Chooses the port, and reads the opensm.conf of the OpenSM that runs on it. */
bool service_find(struct activation *self);
/* Leaves one OpenSM on this fabric. May move `conf` to a file of that OpenSM's own. */
bool service_settle_ports(struct activation *self);
bool service_settle_unit(struct activation *self);
/* What must be in place before opensm.conf holds keys, and what must not be before it exists. */
bool service_write_before_conf(struct activation *self);
bool service_write_after_conf(struct activation *self);

#endif
