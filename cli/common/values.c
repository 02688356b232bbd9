/* SPDX-License-Identifier: BSD-2-Clause */
/* What the values of options mean: times, durations, and lists from a repeated option. */
#include <string.h>

#include "cli/cli.h"
#include "lib/base/clock.h"

bool cli_parse_time(struct cli *cli, const char *option, const char *text, int64_t *time)
{
	if (time_parse(text, time))
		return true;
	cli_fail(cli,
		 "--%s: '%s' is not a time: write it as 2026-01-31T12:00:00Z, "
		 "2026-01-31T13:00:00.5+01:00 or 2026-01-31",
		 option, text);
	return false;
}

bool cli_parse_duration(struct cli *cli, const char *option, const char *text, int64_t *duration)
{
	if (duration_parse(text, duration) && *duration > 0)
		return true;
	cli_fail(cli, "--%s: '%s' is not a duration above zero: write it as 60s, 5m, 1h30m or 7d",
		 option, text);
	return false;
}

bool cli_list_values(struct cli *cli, const char *first, const char *repeated,
		     struct values *values)
{
	char *rest;

	if (first)
		array_add(&values->list, first);
	if (repeated)
		buf_puts(&values->text, repeated);
	for (rest = values->text.data; rest;)
		array_add(&values->list, strsep(&rest, "\n"));
	if (!values->text.failed && !values->list.failed)
		return true;
	diag_no_memory(&cli->diags);
	return false;
}

void values_free(struct values *values)
{
	if (values->release)
		values->release(values->backing);
	values->release = NULL;
	buf_free(&values->text);
	array_free(&values->list);
}
