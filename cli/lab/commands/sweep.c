/* SPDX-License-Identifier: BSD-2-Clause */
/* `lab sweep`. */
#include "cli/lab/commands/options.h"
#include "cli/lab/folder.h"
#include "cli/lab/managers.h"
#include "cli/lab/progress.h"
#include "cli/lab/summary.h"

static const struct cli_option sweep_options[] = { TIMEOUT_OPTION, { 0 } };

static const struct manager *find_master(struct lab *lab, const struct arguments *arguments)
{
	const struct manager *manager;
	enum manager_role role;

	if (!arguments->word_count) {
		manager = lab_master(lab);
	} else {
		manager = lab_require_manager(lab, arguments->words[0]);
		if (!manager)
			return NULL;
	}
	role = manager_role(lab, manager);
	if (role == MANAGER_MASTER || role == MANAGER_DISCOVERING)
		return manager;
	lab_fail(lab, "only a master sweeps, and the manager \"%s\" is %s; see `%s lab status`",
		 manager->name, manager_role_name(role), lab_command_prefix(lab));
	return NULL;
}

static int sweep(struct lab *lab, const struct arguments *arguments)
{
	const struct manager *manager;
	struct buf text = { 0 };
	int errors, exit_code;
	int64_t timeout;

	if (lab_timeout(lab, arguments->values[0], &timeout) || lab_require_running(lab))
		return -1;
	lab_unlock(lab);
	manager = find_master(lab, arguments);
	errors = manager ? manager_sweep(lab, manager, timeout) : -1;
	if (errors < 0)
		return -1;
	exit_code = lab_report_alarms(lab, manager);
	if (errors)
		exit_code = EXIT_FINDING;
	if (lab->cli->json)
		return cli_print_json(
			lab->cli, json_pack("{ss sb}", "manager", manager->name, "errors", errors),
			exit_code);
	if (errors)
		buf_printf(&text, "The sweep ended with errors; see %s\n",
			   manager_path(lab, manager, "opensm.log"));
	else
		buf_puts(&text, "The sweep has finished.\n");
	return cli_print(lab->cli, &text, exit_code);
}

static int run(struct cli *cli, const struct arguments *arguments)
{
	return lab_run(cli, arguments, sweep);
}

const struct command lab_sweep_command = {
	.name = "sweep",
	.usage = "[NAME]",
	.summary = "send SIGHUP to the master and wait for its heavy sweep",
	.description = "By default the plugin takes up changed policy files in that sweep. Exits 1 "
		       "if the "
		       "sweep ended with errors or the plugin did not accept the policy.",
	.options = sweep_options,
	.max_words = 1,
	.run = run,
};
