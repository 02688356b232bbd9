/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The lab: ibsim and one or more real OpenSMs, left running between commands.
 *
 * A *manager* is one of those OpenSMs with its port, folders and options, running or not. The
 * operator's word for it is `sm`. An *endport* is a place where a manager or a program can run.
 *
 * All that one command leaves for the next is in STATE/lab:
 *
 *   lab.json      the processes and their settings (struct lab)
 *   fabric.topo   the fabric as ibsim loaded it
 *   seats.json    its endports and their names
 *   console.in    a FIFO to ibsim's console, which answers in console.out
 *   sm/NAME/      a manager's working folder: opensm.conf, opensm.log and its caches
 *
 * In this folder, functions that take a `struct lab` return 0, or -1 with an error in
 * lab->cli->diags. Those that return a pointer give NULL with an error.
 */
#ifndef IBTENANT_CLI_LAB_LAB_H
#define IBTENANT_CLI_LAB_LAB_H

#include "cli/cli.h"
#include "cli/common/process.h"
#include "lib/base/arena.h"

#define LAB_MAIN_MANAGER "main"
#define LAB_MAX_MANAGERS 4 /* ibsim takes ten clients, and the operator needs some */

/* An HCA's port, or a switch's port 0, on the simulated fabric. */
struct endport {
	uint64_t guid;           /* first, for compare_guids() */
	const char *node;        /* the simulator's name for the HCA or switch */
	const char *description; /* escaped */
	bool is_aggregation_node;
};

struct manager {
	const char *name;
	const char *node; /* of its endport */
	const char *port; /* its endport's name */
	const char *state_dir;
	const char *policy_dir;
	bool plugin;
	json_t *opensm_options; /* key -> value */
	json_t *plugin_options; /* key -> value, without the prefix */
	struct process process;
	int64_t log_start; /* where this run's lines begin in opensm.log */
};

struct lab {
	struct cli *cli;
	struct arena *arena; /* owns every string here */
	const char *state_dir;
	const char *dir;
	int lock;
	bool exists;        /* lab.json is there: it is running, or it crashed */
	bool private_state; /* the lab chose the state folder, and removes it */

	const char *socket_name;
	const char *client_library; /* ibsim's stand-in for the kernel's interface */
	struct process simulator;
	int switch_count;
	int port_count;
	struct manager managers[LAB_MAX_MANAGERS];
	size_t manager_count;
	struct endport *endports; /* by GUID; loaded only when needed */
	size_t endport_count;
};

/* Records an error and returns -1. */
int lab_fail(struct lab *lab, const char *format, ...) PRINTF_LIKE(2, 3);
/* These strings last as long as the lab is open. Out of memory, the command exits. */
const char *lab_text(struct lab *lab, const char *format, ...) PRINTF_LIKE(2, 3);
const char *lab_absolute(struct lab *lab, const char *path);
/* The words that address this lab, as a shell takes them: "ibtenant --state DIR". */
const char *lab_command_prefix(struct lab *lab);
/* Fails, saying what to do, unless the simulator is running. */
int lab_require_running(struct lab *lab);
/* Adds a log's last lines to the diagnostics, as notes. */
void lab_quote_log(struct lab *lab, const char *path);

#endif
