/* SPDX-License-Identifier: BSD-2-Clause */
/* ibtenant lab: the table of its commands. */
#include "cli/cli.h"

extern const struct command lab_up_command, lab_down_command, lab_exec_command, lab_status_command,
	lab_topology_command, lab_sweep_command, lab_console_command, lab_sm_command,
	lab_etcd_command;

static const struct command *const subcommands[] = {
	&lab_up_command,       &lab_exec_command,
	&lab_down_command,     &lab_status_command,
	&lab_sweep_command,    &lab_console_command,
	&lab_sm_command,       &lab_etcd_command,
	&lab_topology_command, NULL,
};

const struct command lab_command = {
	.name = "lab",
	.summary = "try a policy on a simulated twin of a fabric",
	.description = "The lab runs the real OpenSM and the plugin on ibsim. It needs no "
		       "InfiniBand hardware "
		       "and no privileges, and it does not touch this host's cards. Each --state "
		       "folder holds "
		       "one lab; without that option, each user has a private one.\n"
		       "\n"
		       "IBTENANT_LIB_DIR names the folder of the plugin and the lab's library. "
		       "IBTENANT_LAB_PRELOAD names "
		       "libraries to "
		       "load first into OpenSM and into the programs of `lab exec`.",
	.subcommands = subcommands,
};
