/* SPDX-License-Identifier: BSD-2-Clause */
/* Results to stdout; diagnostics and progress to stderr. */
#include "cli/cli.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <wchar.h>

#include "lib/base/clock.h"
#include "lib/base/diag_summary.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "policy/bundle.h"

#define ERASE_LINE "\r\033[K"
#define PRINT_SIZE ((size_t)64 << 10)
#define PROGRESS_INTERVAL (100 * MILLISECOND)

static int64_t progress_shown_at; /* 0 when no progress line is on the terminal */

int cli_fail(struct cli *cli, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	diag_vadd(&cli->diags, SEVERITY_ERROR, NOWHERE, format, args);
	va_end(args);
	return EXIT_TROUBLE;
}

void cli_add_diags(struct cli *cli, const struct diags *from, const char *folder)
{
	size_t warnings = cli->diags.warnings + from->warnings;
	size_t errors = cli->diags.errors + from->errors;

	array_for_each(diag, &from->list) {
		struct place place = { diag->file, diag->line };
		char path[PATH_MAX];

		if (place.file && place.file[0] != '/' && !source_is_generated(place.file) &&
		    path_join(path, folder, place.file) == 0)
			place.file = path;
		diag_add(&cli->diags, diag->severity, place, "%s", diag->message);
	}
	/* The counts include what was dropped. */
	cli->diags.warnings = warnings;
	cli->diags.errors = errors;
	cli->diags.dropped += from->dropped;
	cli->diags.out_of_memory |= from->out_of_memory;
}

static bool is_capable_terminal(int fd)
{
	const char *term = getenv("TERM");

	return term && strcmp(term, "dumb") != 0 && isatty(fd);
}

static void paint(int fd, struct buf *out, enum colour colour, const char *text)
{
	static const char *const codes[] = {
		[COLOUR_BOLD] = "1",
		[COLOUR_RED] = "1;31",
		[COLOUR_YELLOW] = "1;33",
		[COLOUR_GREEN] = "32",
	};
	const char *no_colour = getenv("NO_COLOR");

	if ((!no_colour || !*no_colour) && is_capable_terminal(fd))
		buf_printf(out, "\033[%sm%s\033[0m", codes[colour], text);
	else
		buf_puts(out, text);
}

void cli_paint(struct buf *out, enum colour colour, const char *text)
{
	paint(STDOUT_FILENO, out, colour, text);
}

static void erase_progress(void)
{
	if (progress_shown_at)
		fputs(ERASE_LINE, stderr);
	progress_shown_at = 0;
}

void cli_progress(const char *what, size_t done, size_t total)
{
	static int64_t last_try;
	int64_t now = clock_monotonic();

	if (done == total) {
		erase_progress();
		return;
	}
	if (now - last_try < PROGRESS_INTERVAL)
		return;
	last_try = now;
	if (!is_capable_terminal(STDERR_FILENO))
		return;
	fprintf(stderr, ERASE_LINE "%s: %zu of %zu", what, done, total);
	progress_shown_at = now;
}

static int fail_to_write(struct cli *cli)
{
	int exit_code = cli_fail(cli, "cannot write to standard output: %s", strerror(errno));

	clearerr(stdout);
	return exit_code;
}

int cli_print(struct cli *cli, struct buf *text, int exit_code)
{
	erase_progress();
	if (text->failed) {
		diag_no_memory(&cli->diags);
		exit_code = EXIT_TROUBLE;
	} else if (fwrite(buf_text(text), 1, text->length, stdout) != text->length) {
		exit_code = fail_to_write(cli);
	}
	buf_free(text);
	return exit_code;
}

int cli_print_if_full(struct cli *cli, struct buf *text, int exit_code)
{
	return text->length < PRINT_SIZE ? exit_code : cli_print(cli, text, exit_code);
}

int cli_print_json(struct cli *cli, json_t *document, int exit_code)
{
	struct buf text = { 0 };

	buf_add_json(&text, document, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
	buf_putc(&text, '\n');
	json_decref(document);
	return cli_print(cli, &text, exit_code);
}

int cli_print_as(struct cli *cli, const char *member, struct buf *text, int exit_code)
{
	json_t *document;

	if (!cli->json)
		return cli_print(cli, text, exit_code);
	document = text->failed ? NULL : json_pack("{ss}", member, buf_text(text));
	buf_free(text);
	return cli_print_json(cli, document, exit_code);
}

int cli_print_result(struct cli *cli, json_t *result,
		     void (*format)(struct buf *out, const json_t *result), int exit_code)
{
	struct buf text = { 0 };

	if (cli->json || !result)
		return cli_print_json(cli, result, exit_code);
	format(&text, result);
	json_decref(result);
	return cli_print(cli, &text, exit_code);
}

static void add_diagnostic(struct buf *out, const struct diag *diag)
{
	static const enum colour colours[] = {
		[SEVERITY_NOTE] = COLOUR_BOLD,
		[SEVERITY_WARNING] = COLOUR_YELLOW,
		[SEVERITY_ERROR] = COLOUR_RED,
	};

	buf_puts(out, diag->file ? diag->file : "ibtenant");
	if (diag->line)
		buf_printf(out, ":%u", diag->line);
	buf_puts(out, ": ");
	paint(STDERR_FILENO, out, colours[diag->severity], severity_name(diag->severity));
	buf_printf(out, ": %s\n", diag->message);
}

static void print_diagnostics(const struct cli *cli)
{
	const struct diags *diags = &cli->diags;
	struct diags summary = { 0 };
	struct buf text = { 0 };
	bool summed = !cli->verbose && diags_sum_up(diags, &summary) && !summary.dropped;
	const struct diags *shown = summed ? &summary : diags;

	array_for_each(diag, &shown->list)
		add_diagnostic(&text, diag);
	if (summed)
		buf_puts(&text, "ibtenant: note: --verbose prints each message on its own line\n");
	fputs(buf_text(&text), stderr);
	if (diags->out_of_memory || text.failed)
		fputs("ibtenant: error: out of memory\n", stderr);
	if (diags->dropped)
		fprintf(stderr, "ibtenant: note: %zu more messages are not shown\n",
			diags->dropped);
	diags_free(&summary);
	buf_free(&text);
}

void cli_flush_diags(struct cli *cli)
{
	print_diagnostics(cli);
	diags_free(&cli->diags);
}

/* A stream has no orientation until it is first written to. */
static bool printed_nothing(void)
{
	return fwide(stdout, 0) == 0;
}

int output_finish(struct cli *cli, int exit_code)
{
	/* Another program's output and exit code are its own. */
	bool passed_through =
		cli->command && cli->command->words_end_the_options && !cli->diags.errors;

	erase_progress();
	if (cli->json && exit_code != EXIT_FINE && !passed_through && printed_nothing())
		exit_code = cli_print_json(cli,
					   json_pack("{so ss*}", "diagnostics",
						     diags_to_json(&cli->diags), "error",
						     cli->error[0] ? cli->error : NULL),
					   exit_code);
	errno = EIO;
	if (fflush(stdout) != 0 || ferror(stdout))
		exit_code = fail_to_write(cli);
	print_diagnostics(cli);
	return exit_code;
}
