/* SPDX-License-Identifier: BSD-2-Clause */
/* `lab status`. */
#include "cli/lab/folder.h"
#include "cli/lab/summary.h"

static int status(struct lab *lab, const struct arguments *arguments)
{
	bool managed = false;

	(void)arguments;
	for (size_t i = 0; i < lab->manager_count; i++)
		managed |= process_running(&lab->managers[i].process);
	return lab_print_status(
		lab, "", managed && process_running(&lab->simulator) ? EXIT_FINE : EXIT_FINDING);
}

static int run(struct cli *cli, const struct arguments *arguments)
{
	return lab_run(cli, arguments, status);
}

const struct command lab_status_command = {
	.name = "status",
	.usage = "",
	.summary = "show the lab's processes and where their files are",
	.description = "Exits 0 if the simulator and a subnet manager are running, and 1 if not. "
		       "For the state of the policy, use `ibtenant lab exec ibtenant status`.",
	.run = run,
};
