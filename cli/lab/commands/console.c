/* SPDX-License-Identifier: BSD-2-Clause */
/* `lab console`. */
#include <string.h>
#include <strings.h>

#include "cli/common/table.h"
#include "cli/lab/lab.h"

static int names_needed(const char *command)
{
	command += strspn(command, " \t");
	if (!strncasecmp(command, "Link", strlen("Link")))
		return 2;
	return !strncasecmp(command, "ReLink", strlen("ReLink")) || strchr(command, '[');
}

/* Appends the command, with the simulator's names for the nodes in double quotes. */
static int translate(struct lab *lab, const char *rest, struct buf *command)
{
	int names = 0;

	for (;; names++) {
		const char *open = strchr(rest, '"'), *close = open ? strchr(open + 1, '"') : NULL;
		const char *name;

		if (!close)
			break;
		name = endport_node(lab, lab_master(lab)->policy_dir,
				    lab_text(lab, "%.*s", (int)(close - open - 1), open + 1));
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

static int print_answer(struct lab *lab, const char *answer)
{
	struct buf text = { 0 };

	/* Answers quote node descriptions. */
	format_lines(&text, answer, strlen(answer));
	return cli_print_as(lab->cli, "output", &text,
			    is_complaint(answer) ? EXIT_FINDING : EXIT_FINE);
}

static int pass_on(struct lab *lab, const char *line, struct buf *answer)
{
	struct buf command = { 0 };
	int error = translate(lab, line, &command);

	if (!error)
		error = simulator_ask(lab, buf_text(&command), answer);
	if (!error && (!strcasecmp(line, "Help") || !strcmp(line, "?")))
		faults_help(answer);
	buf_free(&command);
	return error;
}

static int console(struct lab *lab, const struct arguments *arguments)
{
	const char *line = arguments->words[0];
	struct buf answer = { 0 };
	int result;

	if (lab_require_running(lab))
		return -1;
	for (int i = 1; i < arguments->word_count; i++)
		line = lab_text(lab, "%s %s", line, arguments->words[i]);
	result = faults_run(lab, line, &answer);
	lab_unlock(lab);
	if (!result)
		result = pass_on(lab, line, &answer);
	if (result >= 0)
		result = print_answer(lab, buf_text(&answer));
	buf_free(&answer);
	return result;
}

const struct command lab_console_command = {
	.name = "console",
	.usage = "'COMMAND'",
	.summary = "stage faults: pull or swap cables, degrade links, replace devices",
	.description = "A node goes in double quotes, by its name in the policy, its description "
		       "or its GUID. "
		       "'Help' lists the commands. Exits 1 if ibsim refuses the command.\n"
		       "\n"
		       "Examples:\n"
		       "  ibtenant lab console 'Unlink \"gpu001:mlx5_0\"'\n"
		       "  ibtenant lab console 'ReLink \"gpu001:mlx5_0\"'\n"
		       "  ibtenant lab console 'Swap \"gpu001:mlx5_0\" \"gpu002:mlx5_1\"'\n"
		       "  ibtenant lab console 'Degrade \"leaf01\"[3] 1x'",
	.min_words = 1,
	.max_words = -1,
	.run = lab_run,
	.form = &(const struct lab_form){ console },
};
