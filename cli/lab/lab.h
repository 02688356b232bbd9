/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The lab: ibsim and one or more real OpenSMs, left running between commands.
 *
 * All that one command leaves for the next is in STATE/lab:
 *
 *   lab.json      the processes and their settings (struct lab)
 *   fabric.topo   the fabric as ibsim loaded it
 *   seats.json    its ports and their names
 *   console.in    a FIFO to ibsim's console, which answers in console.out
 *   sm/NAME/      a manager's working folder: opensm.conf, opensm.log and its caches
 *
 * Functions that take a `struct lab` return 0, or -1 with an error in lab->cli->diags.
 */
#ifndef IBTENANT_CLI_LAB_LAB_H
#define IBTENANT_CLI_LAB_LAB_H

#include <limits.h>

#include "cli/cli.h"
#include "cli/lab/process.h"
#include "lib/base/arena.h"
#include "lib/ib/fattree.h"

#define LAB_MAIN_MANAGER "main"
#define LAB_MAX_MANAGERS 4 /* ibsim takes ten clients, and the operator needs some */

/* A card's port, or a switch, on the simulated fabric. */
struct seat {
	uint64_t guid;
	const char *node;        /* the simulator's name for the card or switch */
	const char *description; /* escaped */
	bool is_aggregation_node;
};

struct manager {
	const char *name;
	const char *node; /* of its seat */
	const char *port; /* its seat's name */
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
	bool exists;        /* it has a record: it is running, or it crashed */
	bool private_state; /* the lab chose the state folder, and removes it */

	const char *socket_name;
	const char *client_library; /* ibsim's stand-in for the kernel's interface */
	struct process simulator;
	int switch_count;
	int port_count;
	struct manager managers[LAB_MAX_MANAGERS];
	size_t manager_count;
	struct seat *seats; /* by GUID; loaded only when needed */
	size_t seat_count;
};

/* record.c */

/* Opens and locks the lab, calls `action` for an exit code, and closes the lab. */
typedef int lab_action(struct lab *lab, const struct arguments *arguments);
int lab_run(struct cli *cli, const struct arguments *arguments, lab_action *action);
/* Makes the lab's folders, and holds the lock on them. */
int lab_create(struct lab *lab);
int lab_save(struct lab *lab);
/* Lets other commands in. After this, lab_save() could undo their changes. */
void lab_unlock(struct lab *lab);
/* Fails, saying what to do, unless the simulator is running. */
int lab_require_running(struct lab *lab);
void lab_forget_managers(struct lab *lab);
struct manager *lab_find_manager(struct lab *lab, const char *name);
/* The same, but NULL comes with an error. */
struct manager *lab_require_manager(struct lab *lab, const char *name);

/* Records an error and returns -1. */
int lab_fail(struct lab *lab, const char *format, ...) PRINTF_LIKE(2, 3);
/* These strings last as long as the lab is open. Out of memory, the command exits. */
const char *lab_text(struct lab *lab, const char *format, ...) PRINTF_LIKE(2, 3);
const char *lab_absolute(struct lab *lab, const char *path);
/* The words that address this lab, as a shell takes them: "ibtenant --state DIR". */
const char *lab_command_prefix(struct lab *lab);

/* state.c: keeping the lab out of a real subnet manager's state folder */

int state_check_free(struct lab *lab, const char *state_dir);
/* Notes that what is in the folder now came from a lab. Call when its manager has ended. */
void state_release(struct lab *lab, const char *state_dir);

/* seat.c */

int seats_from_fabric(struct lab *lab, const struct fabric *fabric);
int seats_save(struct lab *lab);
int seats_load(struct lab *lab);
/* By port GUID, node, name in the policy or description. NULL after an error, as for the next. */
const struct seat *seat_find(struct lab *lab, const char *policy_dir, const char *name);
/* A free card, one of management's if possible. `preferred` is a port GUID that breaks ties. */
const struct seat *seat_for_manager(struct lab *lab, const char *policy_dir, uint64_t preferred);
/* The node that `name` stands for in the running lab. */
const char *seat_node(struct lab *lab, const char *name);
const char *seat_name(struct lab *lab, const struct seat *seat);
const struct manager *seat_holder(const struct lab *lab, const struct seat *seat);

/* simulator.c */

int simulator_start(struct lab *lab, const struct fabric *fabric);
/* Runs one console command and appends its answer. */
int simulator_ask(struct lab *lab, const char *command, struct buf *answer);
/* Frees the places of clients that died without saying so. Also shows that ibsim answers. */
int simulator_drop_dead_clients(struct lab *lab);
/* Appends the settings, for process_start(), that put a program on `node` of the lab's fabric. */
int simulator_environment(struct lab *lab, const char *node, struct buf *settings);

/* config.c: opensm.conf */

struct manager_settings {
	const char *opensm_config; /* a file to start from; each of these may be NULL */
	const char *opensm_options;
	const char *plugin_options;
	bool no_plugin;
};

int config_take(struct lab *lab, struct manager *manager, const struct manager_settings *settings);
int config_write(struct lab *lab, const struct manager *manager);

/* manager.c */

/* A stopped manager with no options. NULL after an error. */
struct manager *manager_add(struct lab *lab, const char *name);
const char *manager_path(struct lab *lab, const struct manager *manager, const char *name);
int manager_start(struct lab *lab, struct manager *manager);
int manager_stop(struct lab *lab, struct manager *manager, bool kill_at_once);
/* Until it has brought the subnet up or become a standby. */
int manager_wait_until_up(struct lab *lab, const struct manager *manager, int64_t timeout);
/* Asks for a heavy sweep and waits for its end. Returns 1 if it ended with errors. */
int manager_sweep(struct lab *lab, const struct manager *manager, int64_t timeout);
/* "master", "standby", "discovering" or "stopped". */
const char *manager_role(struct lab *lab, const struct manager *manager);
/* The manager that is master, or else the first. */
const struct manager *lab_master(struct lab *lab);
/* The plugin's whole reply to `status`, or NULL. */
json_t *manager_plugin_status(const struct manager *manager);

/* The commands, and what they share. */

extern const struct command lab_up_command, lab_down_command, lab_exec_command, lab_status_command,
	lab_topology_command, lab_sweep_command, lab_console_command, lab_sm_command;

enum {
	SHAPE_HOSTS,
	SHAPE_RAILS,
	SHAPE_RADIX,
	SHAPE_RATIO,
	SHAPE_MANAGEMENT,
	SHAPE_STORAGE,
	SHAPE_OPTION_COUNT
};

#define SHAPE_OPTIONS                                                                          \
	[SHAPE_HOSTS] = { "hosts", "N", "GPU hosts in the generated tree (default 8)" },       \
	[SHAPE_RAILS] = { "rails", "N", "ports on each of them (default 8)" },                 \
	[SHAPE_RADIX] = { "radix", "N", "ports on each switch (default 64)" },                 \
	[SHAPE_RATIO] = { "oversubscription", "N", "host ports for each uplink (default 1)" }, \
	[SHAPE_MANAGEMENT] = { "management-hosts", "N", "management hosts (default 2)" },      \
	[SHAPE_STORAGE] = { "storage-hosts", "N", "storage hosts (default 2)" }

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

/* The tree that the SHAPE_OPTIONS describe. NULL after an error. */
struct fabric *lab_generate(struct cli *cli, const struct arguments *arguments);
/* Parses a --timeout, which may be NULL. */
int lab_timeout(struct lab *lab, const char *text, int64_t *timeout);
/* Prints the lab's status, then `epilogue` unless the output is JSON. Returns `exit_code`. */
int lab_print_status(struct lab *lab, const char *epilogue, int exit_code);
/* Passes the plugin's alarms on. Returns EXIT_FINDING if it is not running the policy files. */
int lab_report_alarms(struct lab *lab, const struct manager *manager);
/* Adds a log's last lines to the diagnostics, as notes. */
void lab_quote_log(struct lab *lab, const char *path);

#endif
