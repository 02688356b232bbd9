/* SPDX-License-Identifier: BSD-2-Clause */
/* `lab down`. */
#include <unistd.h>

#include "cli/lab/folder.h"
#include "cli/lab/teardown.h"

static int down(struct lab *lab, const struct arguments *arguments)
{
	const char *audit = lab_text(lab, "%s/audit", lab->state_dir);
	bool existed = lab->exists;
	struct buf text = { 0 };

	(void)arguments;
	/* Without lab.json, only a private folder is known to be ours. */
	lab->private_state |= !lab->cli->state_given;
	if ((existed || lab->private_state) && lab_remove(lab))
		return -1;
	if (lab->cli->json)
		return cli_print_json(lab->cli, json_pack("{sb}", "removed", existed), EXIT_FINE);
	buf_puts(&text, existed ? "The lab is down.\n" : "No lab is running.\n");
	if (existed && !access(audit, F_OK))
		buf_printf(&text, "Its audit log remains: `%s audit show`.\n",
			   lab_command_prefix(lab));
	return cli_print(lab->cli, &text, EXIT_FINE);
}

static int run(struct cli *cli, const struct arguments *arguments)
{
	return lab_run(cli, arguments, down);
}

const struct command lab_down_command = {
	.name = "down",
	.usage = "",
	.summary = "end the lab's processes and remove its files",
	.description = "Also clears up after a crash. A folder that was named with --state keeps "
		       "what the "
		       "plugin wrote there, the audit log included. Exits 0 once no lab is left.",
	.run = run,
};
