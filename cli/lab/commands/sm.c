/* SPDX-License-Identifier: BSD-2-Clause */
/* `lab sm start` and `lab sm stop`. */
#include <string.h>

#include "cli/lab/commands/options.h"
#include "cli/lab/config.h"
#include "cli/lab/endports.h"
#include "cli/lab/folder.h"
#include "cli/lab/lab_file.h"
#include "cli/lab/managers.h"
#include "cli/lab/opensm.h"
#include "cli/lab/progress.h"
#include "cli/lab/simulator.h"
#include "cli/lab/state_guard.h"
#include "cli/lab/summary.h"

enum {
	OPTION_SM_PORT,
	OPTION_SM_POLICY,
	OPTION_SM_STATE,
	OPTION_OPENSM_CONFIG,
	OPTION_OPENSM_OPTION,
	OPTION_PLUGIN_OPTION,
	OPTION_NO_PLUGIN,
	OPTION_RESET,
	OPTION_NO_WAIT,
	OPTION_TIMEOUT,
};

static const struct cli_option start_options[] = {
	[OPTION_SM_PORT] = SM_PORT_OPTION,
	[OPTION_SM_POLICY] = { "sm-policy", "DIR",
			       "its policy folder (default: the first manager's)" },
	[OPTION_SM_STATE] = { "sm-state", "DIR",
			      "a new manager's state folder (default: inside the lab)" },
	[OPTION_OPENSM_CONFIG] = OPENSM_CONFIG_OPTION,
	[OPTION_OPENSM_OPTION] = OPENSM_OPTION_OPTION,
	[OPTION_PLUGIN_OPTION] = PLUGIN_OPTION_OPTION,
	[OPTION_NO_PLUGIN] = NO_PLUGIN_OPTION,
	[OPTION_RESET] = { "reset", NULL, "forget its earlier options, --no-plugin included" },
	[OPTION_NO_WAIT] = { "no-wait", NULL, "return as soon as OpenSM has started" },
	[OPTION_TIMEOUT] = TIMEOUT_OPTION,
	{ 0 },
};

static const char *manager_name(const struct arguments *arguments)
{
	return arguments->word_count ? arguments->words[0] : LAB_MAIN_MANAGER;
}

static int place(struct lab *lab, struct manager *manager, const char *sm_port)
{
	const struct manager *holder;
	const struct endport *endport;

	if (endports_load(lab))
		return -1;
	endport = sm_port ? endport_find(lab, manager->policy_dir, sm_port) :
			    endport_for_manager(lab, manager->policy_dir, 0);
	if (!endport)
		return -1;
	holder = endport_manager(lab, endport);
	if (holder && holder != manager)
		return lab_fail(lab, "%s belongs to the manager \"%s\"; choose another --sm-port",
				holder->port, holder->name);
	manager->node = endport->node;
	manager->port = endport_name(lab, endport);
	return 0;
}

static int choose_state(struct lab *lab, struct manager *manager, const char *wanted)
{
	const char *path = wanted ? lab_absolute(lab, wanted) : manager_path(lab, manager, "state");

	if (manager->state_dir && (!wanted || !strcmp(path, manager->state_dir)))
		return 0;
	if (manager->state_dir)
		return lab_fail(lab,
				"the manager \"%s\" keeps its state in %s; leave --sm-state out, "
				"or start one with another name",
				manager->name, manager->state_dir);
	for (const struct manager *other = lab->managers; other < manager; other++)
		if (!strcmp(other->state_dir, path))
			return lab_fail(
				lab,
				"%s belongs to the manager \"%s\"; each needs its own --sm-state",
				path, other->name);
	manager->state_dir = path;
	return state_check_free(lab, path);
}

static int configure(struct lab *lab, struct manager *manager, const char *const *values)
{
	struct manager_settings settings = {
		.opensm_config = values[OPTION_OPENSM_CONFIG],
		.opensm_options = values[OPTION_OPENSM_OPTION],
		.plugin_options = values[OPTION_PLUGIN_OPTION],
		.no_plugin = values[OPTION_NO_PLUGIN] != NULL,
	};

	if (values[OPTION_RESET]) {
		json_object_clear(manager->opensm_options);
		json_object_clear(manager->plugin_options);
		manager->plugin = true;
	}
	if (values[OPTION_SM_POLICY])
		manager->policy_dir = lab_absolute(lab, values[OPTION_SM_POLICY]);
	else if (!manager->policy_dir)
		manager->policy_dir = lab->managers[0].policy_dir;
	if (choose_state(lab, manager, values[OPTION_SM_STATE]) ||
	    config_take(lab, manager, &settings))
		return -1;
	return manager->node && !values[OPTION_SM_PORT] ?
		       0 :
		       place(lab, manager, values[OPTION_SM_PORT]);
}

static int start(struct lab *lab, const struct arguments *arguments)
{
	struct manager *manager = lab_find_manager(lab, manager_name(arguments));
	int64_t timeout;

	if (lab_timeout(lab, arguments->values[OPTION_TIMEOUT], &timeout) ||
	    lab_require_running(lab))
		return -1;
	if (manager && process_running(&manager->process))
		return lab_fail(lab,
				"the manager \"%s\" is running; stop it first, or give a NAME to "
				"start another",
				manager->name);
	if (!manager)
		manager = manager_add(lab, manager_name(arguments));
	if (!manager || configure(lab, manager, arguments->values) || opensm_start(lab, manager))
		return -1;
	lab_unlock(lab);
	if (arguments->values[OPTION_NO_WAIT])
		return lab_print_status(lab, "", EXIT_FINE);
	if (manager_wait_until_up(lab, manager, timeout))
		return -1;
	return lab_print_status(lab, "", lab_report_alarms(lab, manager));
}

static int run_start(struct cli *cli, const struct arguments *arguments)
{
	return lab_run(cli, arguments, start);
}

static const struct command start_command = {
	.name = "start",
	.usage = "[NAME]",
	.summary = "start a subnet manager again, or another one",
	.description =
		"NAME defaults to \"" LAB_MAIN_MANAGER
		"\", the manager of `lab up`. One that ran before keeps its "
		"port, folders and options. A new one gets a free management port and a state "
		"folder of "
		"its own. Returns when it has brought the subnet up or become a standby. "
		"Exits as `lab up` does, but leaves the lab running on failure.\n"
		"\n"
		"Example:\n"
		"  ibtenant lab sm start standby --sm-port mgmt02 --sm-policy ./policy-copy",
	.options = start_options,
	.max_words = 1,
	.run = run_start,
};

static const struct cli_option stop_options[] = {
	{ "kill", NULL, "end it with SIGKILL, as a crash would" },
	{ 0 },
};

static int stop(struct lab *lab, const struct arguments *arguments)
{
	struct manager *manager;

	if (lab_require_running(lab))
		return -1;
	manager = lab_require_manager(lab, manager_name(arguments));
	if (!manager || opensm_stop(lab, manager, arguments->values[0] != NULL) || lab_save(lab) ||
	    simulator_drop_dead_clients(lab))
		return -1;
	return lab_print_status(lab, "", EXIT_FINE);
}

static int run_stop(struct cli *cli, const struct arguments *arguments)
{
	return lab_run(cli, arguments, stop);
}

static const struct command stop_command = {
	.name = "stop",
	.usage = "[NAME]",
	.summary = "end a subnet manager and leave the fabric running",
	.description = "NAME defaults to \"" LAB_MAIN_MANAGER
		       "\". The devices keep their tables, and a standby takes "
		       "over. Exits 0 once the manager is not running.",
	.options = stop_options,
	.max_words = 1,
	.run = run_stop,
};

const struct command lab_sm_command = {
	.name = "sm",
	.usage = "",
	.summary = "start and stop subnet managers, for restarts and failover",
	.description = "A lab can have several subnet managers, each with its own port, policy and "
		       "state.",
	.subcommands = (const struct command *const[]){ &start_command, &stop_command, NULL },
};
