/* SPDX-License-Identifier: BSD-2-Clause */
/* --help, from the tables that also drive parsing. */
#include "cli/common/help.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#define WIDTH 80
#define COMMAND_COLUMN 14
#define OPTION_COLUMN 24

/* Appends one line of words, folded at WIDTH, when the output stands at column `indent`. */
static void fold(struct buf *out, const char *text, size_t length, int indent)
{
	size_t room = (size_t)(WIDTH - indent);

	while (length > room) {
		const char *space = memrchr(text, ' ', room + 1);

		if (!space)
			space = memchr(text, ' ', length);
		if (!space)
			break;
		buf_printf(out, "%.*s\n%*s", (int)(space - text), text, indent, "");
		length -= (size_t)(space + 1 - text);
		text = space + 1;
	}
	buf_printf(out, "%.*s\n", (int)length, text);
}

/* The length of the prose at `text`, which ends before an empty or indented line. */
static size_t measure_paragraph(const char *text, bool *fits)
{
	const char *end = text;

	*fits = true;
	for (const char *line = text; *line && *line != '\n' && *line != ' ';) {
		end = strchrnul(line, '\n');
		*fits &= end - line <= WIDTH;
		line = *end ? end + 1 : end;
	}
	return (size_t)(end - text);
}

static void refill(struct buf *out, const char *text, size_t length)
{
	struct buf joined = { 0 };

	for (size_t i = 0; i < length; i++)
		buf_putc(&joined, text[i] == '\n' ? ' ' : text[i]);
	fold(out, buf_text(&joined), joined.length, 0);
	out->failed |= joined.failed;
	buf_free(&joined);
}

static void add_description(struct buf *out, const char *text)
{
	buf_putc(out, '\n');
	while (*text) {
		bool fits;
		size_t length = measure_paragraph(text, &fits);

		if (!length)
			length = strcspn(text, "\n");
		if (fits)
			buf_printf(out, "%.*s\n", (int)length, text);
		else
			refill(out, text, length);
		text += length + (text[length] == '\n');
	}
}

static void add_entry(struct buf *out, const char *term, const char *text, int column)
{
	if ((int)strlen(term) + 4 > column)
		buf_printf(out, "  %s\n%*s", term, column, "");
	else
		buf_printf(out, "  %-*s", column - 2, term);
	fold(out, text ? text : "", text ? strlen(text) : 0, column);
}

static void add_options(struct buf *out, const char *title, const struct cli_option *options)
{
	if (!options || !options->name)
		return;
	buf_printf(out, "\n%s:\n", title);
	for (; options->name; options++) {
		char term[WIDTH];

		snprintf(term, sizeof(term), "--%s%s%s", options->name,
			 options->argument ? " " : "", options->argument ? options->argument : "");
		add_entry(out, term, options->help, OPTION_COLUMN);
	}
}

void help_format(const struct invocation *invocation, struct buf *out)
{
	const struct command *command = invocation->command;
	const char *usage = command->subcommands ? "COMMAND ..." : command->usage;

	buf_printf(out, "Usage: %s [OPTIONS]", invocation->name);
	if (usage && *usage)
		buf_printf(out, " %s", usage);
	if (command->summary && *command->summary)
		buf_printf(out, "\n\n%c%s.", toupper((unsigned char)command->summary[0]),
			   command->summary + 1);
	buf_putc(out, '\n');
	if (command->description)
		add_description(out, command->description);
	if (command->subcommands) {
		buf_puts(out, "\nCommands:\n");
		for (const struct command *const *next = command->subcommands; *next; next++)
			add_entry(out, (*next)->name, (*next)->summary, COMMAND_COLUMN);
	}
	add_options(out, "Options", command->options);
	add_options(out, "Common options", common_options);
	if (command->subcommands)
		buf_printf(out, "\n'%s COMMAND --help' describes a command.\n", invocation->name);
}
