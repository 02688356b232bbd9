/* SPDX-License-Identifier: BSD-2-Clause */
/* The options that several commands of the lab have. */
#ifndef IBTENANT_CLI_LAB_COMMANDS_OPTIONS_H
#define IBTENANT_CLI_LAB_COMMANDS_OPTIONS_H

#include "cli/lab/lab.h"

/* clang-format off */
#define SM_PORT_OPTION \
	{ "sm-port", "NAME", "the manager's host, host:port or port GUID (default: management's)" }
#define TIMEOUT_OPTION { "timeout", "DURATION", "how long to wait for the sweep (default 10m)" }
/* In the order of enum config_option. */
#define CONFIG_OPTIONS \
	{ "opensm-config", "FILE", "take OpenSM's options from this opensm.conf" }, \
	{ "opensm-option", "'KEY VALUE'...", "a line for opensm.conf" }, \
	{ "plugin-option", "KEY=VALUE...", "an osmtenant option" }, \
	{ "no-plugin", NULL, "run OpenSM without the plugin" }
/* clang-format on */

#endif
