/* SPDX-License-Identifier: BSD-2-Clause */
/* The strings and errors of an open lab. */
#include "cli/lab/lab.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/common/paths.h"

#define SHELL_SAFE "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./:@"

#define QUOTED_LINES 5
#define QUOTED_BYTES 8192

static const char *format_text(struct lab *lab, const char *format, va_list args) PRINTF_LIKE(2, 0);

static const char *format_text(struct lab *lab, const char *format, va_list args)
{
	struct buf text = { 0 };
	const char *copy;

	buf_vprintf(&text, format, args);
	copy = text.failed || !lab->arena ? NULL : arena_strdup(lab->arena, buf_text(&text));
	buf_free(&text);
	if (!copy) {
		/* Whatever is running is in lab.json, for `lab down`. */
		fputs("error: out of memory\n", stderr);
		exit(EXIT_TROUBLE);
	}
	return copy;
}

const char *lab_text(struct lab *lab, const char *format, ...)
{
	const char *text;
	va_list args;

	va_start(args, format);
	text = format_text(lab, format, args);
	va_end(args);
	return text;
}

int lab_fail(struct lab *lab, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	cli_fail(lab->cli, "%s", format_text(lab, format, args));
	va_end(args);
	return -1;
}

const char *lab_absolute(struct lab *lab, const char *path)
{
	char resolved[PATH_MAX];

	return lab_text(lab, "%s", path_make_absolute(path, resolved) ? resolved : path);
}

const char *lab_command_prefix(struct lab *lab)
{
	const char *path = lab->cli->state_dir, *from_environment = getenv("IBTENANT_STATE");
	const char *quoted = "";

	if (!lab->cli->state_given || (from_environment && !strcmp(from_environment, path)))
		return "ibtenant";
	if (!path[strspn(path, SHELL_SAFE)])
		return lab_text(lab, "ibtenant --state %s", path);
	for (; *path; path++)
		quoted = lab_text(lab, "%s%s%c", quoted, *path == '\'' ? "'\\'" : "", *path);
	return lab_text(lab, "ibtenant --state '%s'", quoted);
}

int lab_require_running(struct lab *lab)
{
	if (!lab->exists)
		return lab_fail(lab, "no lab is running in %s; start one with `%s lab up`",
				lab->state_dir, lab_command_prefix(lab));
	if (!process_running(&lab->simulator))
		return lab_fail(lab,
				"the lab's simulator is not running any more; see %s/ibsim.log, "
				"then clear up with `%s lab down`",
				lab->dir, lab_command_prefix(lab));
	return 0;
}

void lab_quote_log(struct lab *lab, const char *path)
{
	char lines[QUOTED_LINES][400], line[sizeof(lines[0])];
	FILE *log = fopen(path, "re");
	size_t count = 0;
	bool cut;

	if (!log)
		return;
	/* This fails on a short file, which is then read from its start. */
	cut = !fseek(log, -QUOTED_BYTES, SEEK_END);
	while (fgets(line, sizeof(line), log)) {
		bool continued = cut;

		cut = !strchr(line, '\n');
		line[strcspn(line, "\n")] = '\0';
		/* Leaves out banners, and the sweep's steps, which are logged only for the lab. */
		if (!continued && line[0] && !strchr("*-", line[0]) && !strstr(line, "0x04 -> "))
			memcpy(lines[count++ % QUOTED_LINES], line, sizeof(line));
	}
	fclose(log);
	for (size_t i = count > QUOTED_LINES ? count - QUOTED_LINES : 0; i < count; i++)
		diag_note(&lab->cli->diags, WHOLE_FILE(strrchr(path, '/') + 1), "%s",
			  lines[i % QUOTED_LINES]);
}
