/* SPDX-License-Identifier: BSD-2-Clause */
/* The options that choose logs and a period. */
#include "cli/common/logs/options.h"

#include <string.h>

#include "lib/base/clock.h"

bool audit_period(struct cli *cli, const char *from, const char *to, struct period *period)
{
	*period = (struct period){ INT64_MIN, INT64_MAX };
	if ((from && !cli_parse_time(cli, "from", from, &period->from)) ||
	    (to && !cli_parse_time(cli, "to", to, &period->to)))
		return false;
	if (to && strlen(to) == strlen("2026-01-31"))
		period->to += DAY - 1;
	if (period->from <= period->to)
		return true;
	cli_fail(cli, "--from %s is after --to %s: swap them", from, to);
	return false;
}
