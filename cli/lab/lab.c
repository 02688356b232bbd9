/* SPDX-License-Identifier: BSD-2-Clause */
/* `lab`: its table of commands, `lab topology` and `lab console`. */
#include "cli/lab/lab.h"

#include <string.h>
#include <strings.h>

#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "lib/ib/topology.h"

#define DEFAULT_TIMEOUT (600 * SECOND)

static const struct cli_option shape_options[] = { SHAPE_OPTIONS, { 0 } };

int lab_timeout(struct lab *lab, const char *text, int64_t *timeout)
{
	*timeout = DEFAULT_TIMEOUT;
	return !text || cli_parse_duration(lab->cli, "timeout", text, timeout) ? 0 : -1;
}

static unsigned int shape_number(struct cli *cli, const struct arguments *arguments, size_t option,
				 unsigned int fallback)
{
	const char *text = arguments->values[option];
	uint64_t value = fallback;

	if (text && (!parse_u64(text, &value) || value > UINT_MAX))
		cli_fail(cli, "--%s \"%s\" is not a count; write a whole number such as %u",
			 shape_options[option].name, text, fallback);
	return (unsigned int)value;
}

struct fabric *lab_generate(struct cli *cli, const struct arguments *arguments)
{
	struct fattree_shape shape;

	shape.hosts = shape_number(cli, arguments, SHAPE_HOSTS, 8);
	shape.rails = shape_number(cli, arguments, SHAPE_RAILS, 8);
	shape.radix = shape_number(cli, arguments, SHAPE_RADIX, 64);
	shape.oversubscription = shape_number(cli, arguments, SHAPE_RATIO, 1);
	shape.management_hosts = shape_number(cli, arguments, SHAPE_MANAGEMENT, 2);
	shape.storage_hosts = shape_number(cli, arguments, SHAPE_STORAGE, 2);
	return cli->diags.errors ? NULL : fattree_generate(&shape, &cli->diags);
}

static int run_topology(struct cli *cli, const struct arguments *arguments)
{
	struct fabric *fabric = lab_generate(cli, arguments);
	struct buf text = { 0 };
	json_t *document;

	if (!fabric)
		return EXIT_TROUBLE;
	topology_write(fabric, &text);
	fabric_unref(fabric);
	if (!cli->json)
		return cli_print(cli, &text, EXIT_FINE);
	document = text.failed ? NULL : json_pack("{ss}", "topology", buf_text(&text));
	buf_free(&text);
	return cli_print_json(cli, document, EXIT_FINE);
}

const struct command lab_topology_command = {
	.name = "topology",
	.usage = "",
	.summary = "print a generated fat tree as a topology file",
	.description = "This is the fabric that `lab up` simulates for the same options. It needs "
		       "no lab.\n"
		       "\n"
		       "Example:\n"
		       "  ibtenant lab topology --hosts 32 > fabric.topo\n"
		       "  ibtenant enroll --topology fabric.topo > policy/inventory.conf",
	.options = shape_options,
	.run = run_topology,
};

static int names_needed(const char *command)
{
	command += strspn(command, " \t");
	if (!strncasecmp(command, "Link", strlen("Link")))
		return 2;
	return !strncasecmp(command, "ReLink", strlen("ReLink")) || strchr(command, '[');
}

/* The command's words as one line, with the simulator's names for the nodes in double quotes. */
static int translate(struct lab *lab, const struct arguments *arguments, struct buf *command)
{
	const char *rest = arguments->words[0];
	int names = 0;

	for (int i = 1; i < arguments->word_count; i++)
		rest = lab_text(lab, "%s %s", rest, arguments->words[i]);
	for (;; names++) {
		const char *open = strchr(rest, '"'), *close = open ? strchr(open + 1, '"') : NULL;
		const char *name;

		if (!close)
			break;
		name = seat_node(lab, lab_text(lab, "%.*s", (int)(close - open - 1), open + 1));
		if (!name)
			return -1;
		buf_printf(command, "%.*s\"%s\"", (int)(open - rest), rest, name);
		rest = close + 1;
	}
	buf_puts(command, rest);
	/* ibsim crashes on a Link that lacks a name. */
	if (strchr(rest, '"') || names < names_needed(buf_text(command)))
		return lab_fail(lab, "put node names in double quotes, and the command in single "
				     "ones: 'Unlink \"leaf01\"[3]'");
	return 0;
}

/* ibsim has no status for a command, but complains in one line that starts in these ways. */
static bool is_complaint(const char *answer)
{
	const char *line_end = strchr(answer, '\n');

	return line_end && !line_end[1] &&
	       (!strncmp(answer, "# ", 2) || !strncmp(answer, "command '", 9));
}

static int print_answer(struct lab *lab, struct buf *answer)
{
	int exit_code = is_complaint(buf_text(answer)) ? EXIT_FINDING : EXIT_FINE;
	struct buf text = { 0 };
	json_t *document;

	/* Answers quote node descriptions. */
	for (const char *rest = buf_text(answer); *rest;) {
		size_t length = strcspn(rest, "\t\n");

		text_escape(&text, rest, length);
		rest += length;
		if (*rest)
			buf_putc(&text, *rest++);
	}
	if (!lab->cli->json)
		return cli_print(lab->cli, &text, exit_code);
	document = text.failed ? NULL : json_pack("{ss}", "output", buf_text(&text));
	buf_free(&text);
	return cli_print_json(lab->cli, document, exit_code);
}

static int console(struct lab *lab, const struct arguments *arguments)
{
	struct buf command = { 0 }, answer = { 0 };
	int exit_code = -1;

	if (lab_require_running(lab))
		return -1;
	lab_unlock(lab);
	if (!translate(lab, arguments, &command) &&
	    !simulator_ask(lab, buf_text(&command), &answer))
		exit_code = print_answer(lab, &answer);
	buf_free(&command);
	buf_free(&answer);
	return exit_code;
}

static int run_console(struct cli *cli, const struct arguments *arguments)
{
	return lab_run(cli, arguments, console);
}

const struct command lab_console_command = {
	.name = "console",
	.usage = "'COMMAND'",
	.summary = "pull cables, swap cards and lose packets through ibsim's console",
	.description = "A node goes in double quotes, by its name in the policy, its description "
		       "or its GUID. "
		       "'Help' lists the commands. Exits 1 if ibsim refuses the command.\n"
		       "\n"
		       "Examples:\n"
		       "  ibtenant lab console 'Unlink \"gpu001:mlx5_0\"'\n"
		       "  ibtenant lab console 'Link \"gpu001:mlx5_0\"[1] \"leaf01\"[20]'",
	.min_words = 1,
	.max_words = -1,
	.run = run_console,
};

static const struct command *const subcommands[] = {
	&lab_up_command,     &lab_exec_command,     &lab_down_command,
	&lab_status_command, &lab_sweep_command,    &lab_console_command,
	&lab_sm_command,     &lab_topology_command, NULL,
};

const struct command lab_command = {
	.name = "lab",
	.usage = "",
	.summary = "try a policy on a simulated twin of a fabric",
	.description = "The lab runs the real OpenSM and the plugin on ibsim. It needs no "
		       "InfiniBand hardware "
		       "and no privileges, and it does not touch this host's cards. Each --state "
		       "folder holds "
		       "one lab; without that option, each user has a private one.\n"
		       "\n"
		       "IBTENANT_LIB_DIR names the plugin's folder. IBTENANT_LAB_PRELOAD names "
		       "libraries to "
		       "load first into OpenSM and into the programs of `lab exec`.",
	.subcommands = subcommands,
};
