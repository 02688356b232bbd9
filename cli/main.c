/* SPDX-License-Identifier: BSD-2-Clause */
/* The ibtenant command: its table of commands, and what happens around each of them. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/common/arguments.h"

extern const struct command enroll_command, check_command, render_command, status_command,
	show_command, why_command, plan_command, apply_command, confirm_command, rollback_command,
	verify_command, routes_command, posture_command, audit_command, import_command,
	lease_command, waive_command, lab_command, activate_command, isolate_command,
	release_command, diagnose_command, pull_command, handover_command;

/* In the order of --help. */
static const struct command *const commands[] = {
	&enroll_command,  &import_command,  &check_command,    &render_command,   &activate_command,
	&status_command,  &show_command,    &why_command,      &diagnose_command, &plan_command,
	&apply_command,   &confirm_command, &rollback_command, &pull_command,     &isolate_command,
	&release_command, &lease_command,   &waive_command,    &handover_command, &verify_command,
	&routes_command,  &posture_command, &audit_command,    &lab_command,      NULL,
};

static const struct command ibtenant_command = {
	.name = "ibtenant",
	.summary = "keep tenants apart on an InfiniBand fabric, and prove it",
	.description =
		"Exit status: 0 for fine, or yes; 1 for a finding, or no; 2 for wrong usage, "
		"or could not run.",
	.subcommands = commands,
};

/* A closed stdout must make writes fail, not send them to the next file or socket opened. */
static void occupy_closed_streams(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && errno == EBADF)
			open("/dev/null", fd == STDIN_FILENO ? O_WRONLY : O_RDONLY);
}

static const char *folder_from_environment(const char *variable, const char *fallback, bool *given)
{
	const char *value = getenv(variable);

	*given = value && *value;
	return *given ? value : fallback;
}

static int print_version(struct cli *cli)
{
	if (cli->json)
		return cli_print_json(cli, json_pack("{ss}", "version", PACKAGE_VERSION),
				      EXIT_FINE);
	puts("ibtenant " PACKAGE_VERSION);
	return EXIT_FINE;
}

static int run(struct cli *cli, const struct invocation *invocation)
{
	struct buf help = { 0 };

	if (invocation->version)
		return print_version(cli);
	if (invocation->help) {
		help_format(invocation, &help);
		return cli_print(cli, &help, EXIT_FINE);
	}
	if (cli->command->run)
		return cli->command->run(cli, &invocation->arguments);
	help_format(invocation, &help);
	fprintf(stderr, "%s\n", buf_text(&help));
	buf_free(&help);
	return cli_fail(cli, "'%s' needs a command", invocation->name);
}

int main(int argc, char **argv)
{
	struct invocation invocation;
	struct cli cli = { .argv = argv };
	int exit_code = EXIT_TROUBLE;

	occupy_closed_streams();
	cli.policy_dir =
		folder_from_environment("IBTENANT_POLICY", IBTENANT_POLICY_DIR, &cli.policy_given);
	cli.state_dir =
		folder_from_environment("IBTENANT_STATE", IBTENANT_STATE_DIR, &cli.state_given);
	if (invocation_parse(&cli, &ibtenant_command, argc, argv, &invocation))
		exit_code = run(&cli, &invocation);
	exit_code = output_finish(&cli, exit_code);
	invocation_free(&invocation);
	diags_free(&cli.diags);
	return exit_code;
}
