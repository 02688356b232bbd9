/* SPDX-License-Identifier: BSD-2-Clause */
/* A manager's options, and the opensm.conf that is written from them. */
#ifndef IBTENANT_CLI_LAB_CONFIG_H
#define IBTENANT_CLI_LAB_CONFIG_H

#include "cli/lab/lab.h"

struct manager_settings {
	const char *opensm_config; /* a file to start from; each of these may be NULL */
	const char *opensm_options;
	const char *plugin_options;
	bool no_plugin;
};

int config_take(struct lab *lab, struct manager *manager, const struct manager_settings *settings);
int config_write(struct lab *lab, const struct manager *manager);

#endif
