/* SPDX-License-Identifier: BSD-2-Clause */
/* What a manager is doing, and waiting for it to finish. */
#ifndef IBTENANT_CLI_LAB_PROGRESS_H
#define IBTENANT_CLI_LAB_PROGRESS_H

#include "cli/lab/lab.h"

enum manager_role {
	MANAGER_STOPPED,
	MANAGER_DISCOVERING,
	MANAGER_STANDBY,
	MANAGER_MASTER,
};

enum manager_role manager_role(struct lab *lab, const struct manager *manager);
const char *manager_role_name(enum manager_role role);
/* The manager that is master, or else the first. */
const struct manager *lab_master(struct lab *lab);
/* The plugin's whole reply to `status`; NULL, with no error, if it gives none. */
json_t *manager_plugin_status(const struct manager *manager);
int64_t manager_log_size(struct lab *lab, const struct manager *manager);

/* Waits until it has brought the subnet up or become a standby. */
int manager_wait_until_up(struct lab *lab, const struct manager *manager, int64_t timeout);
/* Asks for a heavy sweep and waits for its end. Returns 1 if it ended with errors. */
int manager_sweep(struct lab *lab, const struct manager *manager, int64_t timeout);

#endif
