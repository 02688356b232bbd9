/* SPDX-License-Identifier: BSD-2-Clause */
/* Whether this host's OpenSM would load the plugin. No subnet manager is started to find out. */
#ifndef IBTENANT_CLI_ACTIVATE_LOADABLE_H
#define IBTENANT_CLI_ACTIVATE_LOADABLE_H

#include "cli/cli.h"
#include "cli/common/opensm_program.h"

struct installation {
	struct opensm_program opensm;
	char plugin[PATH_MAX];
};

/* `opensm` is the program, or NULL to search for it. Both are false with an error in cli->diags. */
bool opensm_is_installed(struct cli *cli, const char *opensm, struct installation *found);
bool plugin_is_loadable(struct cli *cli, struct installation *found);

#endif
