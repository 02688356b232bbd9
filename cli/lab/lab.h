/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The lab: ibsim, one or more real OpenSMs and perhaps etcd, left running between commands.
 *
 * A *manager* is one of those OpenSMs with its port, folders and options, running or not. The
 * operator's word for it is `sm`. An *endport* is a place where a manager or a program can run.
 *
 * All that one command leaves for the next is in STATE/lab:
 *
 *   lab.json      the processes and their settings (struct lab)
 *   fabric.topo   the fabric as ibsim loaded it
 *   seats.json    its endports and their names
 *   ports         what the ports remember beyond what ibsim does (devices/ports.h)
 *   console.in    a FIFO to ibsim's console, which answers in console.out
 *   sm/NAME/      a manager's working folder: opensm.conf, opensm.log and its caches
 *   etcdN/        the data of a member of etcd, which logs to etcdN.log
 *
 * In this folder, functions that take a `struct lab` return 0, or -1 with an error in
 * lab->cli->diags. Those that return a pointer give NULL with an error. Each file is declared below
 * after all that it calls.
 */
#ifndef IBTENANT_CLI_LAB_LAB_H
#define IBTENANT_CLI_LAB_LAB_H

#include "cli/cli.h"
#include "cli/common/process.h"
#include "lib/base/arena.h"

#define LAB_MAIN_MANAGER "main"
#define LAB_MAX_MANAGERS 4 /* ibsim takes ten clients, and the operator needs some */
#define LAB_MAX_ETCD_MEMBERS 3

/* An HCA's port, or a switch's port 0, on the simulated fabric. */
struct endport {
	uint64_t guid;           /* first, for compare_guids() */
	const char *node;        /* the simulator's name for the HCA or switch */
	const char *description; /* escaped */
	bool is_aggregation_node;
	uint64_t replacement; /* the GUID that the console's Replace last gave it, or 0 */
};

struct endports ARRAY_OF(struct endport *);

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

struct etcd_member {
	int client_port;
	int peer_port;
	struct process process;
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
	const char *client_library;  /* ibsim's stand-in for the kernel's interface */
	const char *devices_library; /* ours (devices/); NULL in a lab of a release that had none */
	struct process simulator;
	int switch_count;
	int port_count;
	struct manager managers[LAB_MAX_MANAGERS];
	size_t manager_count;
	struct etcd_member etcd[LAB_MAX_ETCD_MEMBERS];
	size_t etcd_count;        /* 0 in a lab without a shared store */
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
int lab_write_file(struct lab *lab, const char *path, const char *text);
/* Fails, saying what to do, unless the simulator is running. */
int lab_require_running(struct lab *lab);
/* Adds a log's last lines to the diagnostics, as notes. */
void lab_quote_log(struct lab *lab, const char *path);

/* managers.c: a lab's list of managers. */

/* Adds one that is stopped and has no options. */
struct manager *manager_add(struct lab *lab, const char *name);
void lab_forget_managers(struct lab *lab);
/* NULL, with no error, if there is none of that name. */
struct manager *lab_find_manager(struct lab *lab, const char *name);
struct manager *lab_require_manager(struct lab *lab, const char *name);
/* The path of a file in the manager's working folder. */
const char *manager_path(struct lab *lab, const struct manager *manager, const char *name);

/*
 * lab_file.c: lab.json, in which one command leaves the lab to the next. Hold the lock on its
 * folder.
 */

/* Sets lab->exists. A missing file is no error. */
int lab_load(struct lab *lab);
int lab_save(struct lab *lab);

/* folder.c: a lab's folder, and the lock that lets one command at a time change it. */

struct lab_form {
	int (*act)(struct lab *lab, const struct arguments *arguments); /* gives the exit code */
};

/* Runs a command whose `form` is a struct lab_form, with the lab open and locked. */
int lab_run(struct cli *cli, const struct arguments *arguments);
/* Makes the lab's folders, and holds the lock on them. */
int lab_create(struct lab *lab);
/* Lets other commands in. After this, lab_save() could undo their changes. */
void lab_unlock(struct lab *lab);
/* Reads what they have changed, and fails if the lab has ended meanwhile. */
int lab_lock_again(struct lab *lab);

/* endports.c: the endports of the simulated fabric, and the names they go by. */

int endports_from_fabric(struct lab *lab, const struct fabric *fabric);
int endports_save(struct lab *lab);
int endports_load(struct lab *lab);

/* All that a port GUID, node, name in the policy or description stands for: at least one. */
int endports_select(struct lab *lab, const char *policy_dir, const char *name,
		    struct endports *found);
/* The first of those. */
const struct endport *endport_find(struct lab *lab, const char *policy_dir, const char *name);
/* The same in a running lab, giving the simulator's name for the node. */
const char *endport_node(struct lab *lab, const char *policy_dir, const char *name);
/* A free HCA, one of management's if possible. `preferred` is a port GUID that breaks ties. */
const struct endport *endport_for_manager(struct lab *lab, const char *policy_dir,
					  uint64_t preferred);
/* How many of the HCAs' ports are management's; 0 if the policy does not compile. */
size_t endports_of_management(struct lab *lab, const char *policy_dir);
const char *endport_name(struct lab *lab, const struct endport *endport);
/* Lets it be found by this GUID too, unless another has that. Saves the endports. */
int endport_add_guid(struct lab *lab, struct endport *endport, uint64_t guid);
/* The manager that runs on its node; NULL, with no error, if none does. */
const struct manager *endport_manager(const struct lab *lab, const struct endport *endport);

/* state_guard.c: keeps the lab out of a real subnet manager's state folder. */

int state_check_free(struct lab *lab, const char *state_dir);
/* Notes that what is in the folder now came from a lab. Call when its manager has ended. */
void state_release(struct lab *lab, const char *state_dir);

/* etcd.c: the managers' shared store. */

/* Gives the lab that many members, with ports that are free now. It starts none. */
int etcd_prepare(struct lab *lab, size_t count);
/* From 1, as the operator names it. */
int etcd_number(const struct lab *lab, const struct etcd_member *member);
const char *etcd_log(struct lab *lab, const struct etcd_member *member);
const char *etcd_url(struct lab *lab, const struct etcd_member *member);
/* Those of all members, with commas between. */
const char *etcd_urls(struct lab *lab);
/* Does nothing to one that is running. Also saves the lab. */
int etcd_start(struct lab *lab, struct etcd_member *member);
int etcd_stop(struct lab *lab, struct etcd_member *member);
/* Whether most members are running. */
bool etcd_has_quorum(const struct lab *lab);
/* Waits until the members that were started serve, unless they are too few for that. */
int etcd_wait_until_up(struct lab *lab);

/* config.c: a manager's options, and the opensm.conf that is written from them. */

enum config_option {
	CONFIG_FILE,
	CONFIG_OPENSM_OPTIONS,
	CONFIG_PLUGIN_OPTIONS,
	CONFIG_NO_PLUGIN,
	CONFIG_OPTION_COUNT
};

/* `values` are those of the options above, in that order. */
int config_take(struct lab *lab, struct manager *manager, const char *const *values);
int config_write(struct lab *lab, const struct manager *manager);

/* library.c: finds the libraries of ours that a lab loads. */

/* The plugin's folder. */
const char *library_folder(struct lab *lab);
/* Sets lab->devices_library. */
int library_find_devices(struct lab *lab);

/* simulator.c: ibsim: starting it, its console, and putting programs on its fabric. */

/* How many PKeys a port's table holds. */
struct table_sizes {
	unsigned int hca;
	unsigned int switch_port;
};

int simulator_start(struct lab *lab, const struct fabric *fabric, const struct table_sizes *sizes);
const char *simulator_ports_file(struct lab *lab);
/* Runs one console command and appends its answer. */
int simulator_ask(struct lab *lab, const char *command, struct buf *answer);
/* Frees the places of clients that died without saying so. Also shows that ibsim answers. */
int simulator_drop_dead_clients(struct lab *lab);
/* Appends the settings, for process_start(), that put a program on `node` of the lab's fabric. */
int simulator_environment(struct lab *lab, const char *node, struct environment *settings);

/* progress.c: what a manager is doing, and waiting for it to finish. */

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

/* Parses a --timeout for these two, which may be NULL. */
int lab_timeout(struct lab *lab, const char *text, int64_t *timeout);
/* Waits until it has brought the subnet up or become a standby. */
int manager_wait_until_up(struct lab *lab, const struct manager *manager, int64_t timeout);
/* Asks for a heavy sweep and waits for its end. Returns 1 if it ended with errors. */
int manager_sweep(struct lab *lab, const struct manager *manager, int64_t timeout);

/* faults.c: the console commands that the lab adds to ibsim's, or applies to a whole host. */

/* Returns 1 if it has run the command, and 0 if that is not one of these. Hold the lock. */
int faults_run(struct lab *lab, const char *command, struct buf *answer);
void faults_help(struct buf *out);

/* opensm.c: starts and ends a manager's OpenSM. */

/* Also saves the lab. It does not wait for a sweep. */
int opensm_start(struct lab *lab, struct manager *manager);
int opensm_stop(struct lab *lab, struct manager *manager, bool kill_at_once);

/* teardown.c: ends a lab. */

/* Ends every process, removes the lab's files and lets go of the lock. */
int lab_remove(struct lab *lab);

/* summary.c: tells the operator how the lab's processes fare. */

/* Prints the lab's status, then `epilogue` unless the output is JSON. Returns `exit_code`. */
int lab_print_status(struct lab *lab, const char *epilogue, int exit_code);
/* Passes the plugin's alarms on. Returns EXIT_FINDING if it is not running the policy files. */
int lab_report_alarms(struct lab *lab, const struct manager *manager);

#endif
