/* SPDX-License-Identifier: BSD-2-Clause */
/* Parses the options that several commands of the lab have. */
#include "cli/lab/commands/options.h"

#include "lib/base/clock.h"

#define DEFAULT_TIMEOUT (600 * SECOND)

int lab_timeout(struct lab *lab, const char *text, int64_t *timeout)
{
	*timeout = DEFAULT_TIMEOUT;
	return !text || cli_parse_duration(lab->cli, "timeout", text, timeout) ? 0 : -1;
}
