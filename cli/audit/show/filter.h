/* SPDX-License-Identifier: BSD-2-Clause */
/* Picks audit records by type, tenant, host and port, without parsing their JSON. */
#ifndef IBTENANT_CLI_AUDIT_SHOW_FILTER_H
#define IBTENANT_CLI_AUDIT_SHOW_FILTER_H

#include "cli/cli.h"
#include "lib/log/line.h"

/* Each is a set of lower-case names, as the keys of an object; NULL lets everything through. */
struct filter {
	json_t *types;
	json_t *tenants;
	json_t *hosts;
	json_t *ports; /* GUIDs, host:port and switch/number */
};

/* Fills `*set` from an option's lists, if `lists` is not NULL. False with an error. */
bool filter_add(struct cli *cli, const char *option, const char *lists, json_t **set);
bool filter_matches(const struct filter *filter, const struct log_line *line);
void filter_free(struct filter *filter);

#endif
