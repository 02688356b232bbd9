/* SPDX-License-Identifier: BSD-2-Clause */
/* Asks the opensm program for its version and its options file. */
#include "cli/common/opensm_program.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "cli/common/process.h"

#define UPSTREAM_CONF "/etc/opensm/opensm.conf"
#define VERSION_PREFIX "OpenSM "

/* Given its real options, it would print their keys. */
int opensm_program_run(const struct opensm_program *program, const char *const *environment,
		       struct buf *output)
{
	const char *argv[] = { program->path, "--config", "/dev/null", "--help", NULL };
	int status;

	return process_capture(argv, environment, output, &status);
}

void opensm_find_version(const struct buf *bytes, char *out, size_t size)
{
	const char *at = buf_text(bytes), *end = at + bytes->length;
	size_t prefix = strlen(VERSION_PREFIX);

	while ((at = memmem(at, (size_t)(end - at), VERSION_PREFIX, prefix)) &&
	       !isdigit((unsigned char)at[prefix]))
		at += prefix;
	snprintf(out, size, "%.*s", at ? (int)strcspn(at, "\n") : 0, at ? at : "");
}

/* The help on --config ends in "PATH will be used (if exists)". */
static void find_conf(const char *help, char out[PATH_MAX])
{
	const char *option = strstr(help, "--config");
	const char *end = option ? strstr(option, " will be used") : NULL, *start = end;

	while (start && start > option && !isspace((unsigned char)start[-1]))
		start--;
	if (start && *start == '/')
		snprintf(out, PATH_MAX, "%.*s", (int)(end - start), start);
}

int opensm_program_find(const char *path, struct opensm_program *program)
{
	static const char *const plain_run[] = { "LD_PRELOAD", NULL };
	struct buf help = { 0 };
	int error = 0;

	*program = (struct opensm_program){ .conf = UPSTREAM_CONF };
	if (path)
		snprintf(program->path, sizeof(program->path), "%s", path);
	else
		error = program_find("opensm", program->path);
	error = error ? error : opensm_program_run(program, plain_run, &help);
	opensm_find_version(&help, program->version, sizeof(program->version));
	find_conf(buf_text(&help), program->conf);
	buf_free(&help);
	return error;
}
