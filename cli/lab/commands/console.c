/* SPDX-License-Identifier: BSD-2-Clause */
/* `lab console`. */
#include <string.h>
#include <strings.h>

#include "cli/lab/endports.h"
#include "cli/lab/folder.h"
#include "cli/lab/progress.h"
#include "cli/lab/simulator.h"
#include "lib/base/text.h"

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

static int run(struct cli *cli, const struct arguments *arguments)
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
	.run = run,
};
