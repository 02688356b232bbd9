/* SPDX-License-Identifier: BSD-2-Clause */
/* The options that several commands of the lab have. */
#ifndef IBTENANT_CLI_LAB_COMMANDS_OPTIONS_H
#define IBTENANT_CLI_LAB_COMMANDS_OPTIONS_H

#include "cli/lab/lab.h"

#define SM_PORT_OPTION                                                                       \
	{                                                                                    \
		"sm-port", "NAME",                                                           \
			"the manager's host, host:port or port GUID (default: management's)" \
	}
#define OPENSM_CONFIG_OPTION                                                           \
	{                                                                              \
		"opensm-config", "FILE", "take OpenSM's options from this opensm.conf" \
	}
#define OPENSM_OPTION_OPTION                                                \
	{                                                                   \
		"opensm-option", "'KEY VALUE'...", "a line for opensm.conf" \
	}
#define PLUGIN_OPTION_OPTION                                           \
	{                                                              \
		"plugin-option", "KEY=VALUE...", "an osmtenant option" \
	}
#define NO_PLUGIN_OPTION                                           \
	{                                                          \
		"no-plugin", NULL, "run OpenSM without the plugin" \
	}
#define TIMEOUT_OPTION                                                                \
	{                                                                             \
		"timeout", "DURATION", "how long to wait for the sweep (default 10m)" \
	}

/* Parses a --timeout, which may be NULL. */
int lab_timeout(struct lab *lab, const char *text, int64_t *timeout);

#endif
