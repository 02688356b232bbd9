/* SPDX-License-Identifier: BSD-2-Clause */
/* Whether this host's OpenSM would load the plugin. No subnet manager is started to find out. */
#ifndef IBTENANT_CLI_ACTIVATE_LOADABLE_H
#define IBTENANT_CLI_ACTIVATE_LOADABLE_H

#include <limits.h>

#include "cli/cli.h"

struct installation {
	char opensm[PATH_MAX];
	char plugin[PATH_MAX];
	char version[128]; /* "OpenSM 3.3.23" */
};

/* `opensm` is the program, or NULL to search for it. False with an error in cli->diags. */
bool plugin_is_loadable(struct cli *cli, const char *opensm, struct installation *found);

#endif
