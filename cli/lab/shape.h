/* SPDX-License-Identifier: BSD-2-Clause */
/* The options that shape a generated fat tree. */
#ifndef IBTENANT_CLI_LAB_SHAPE_H
#define IBTENANT_CLI_LAB_SHAPE_H

#include "cli/cli.h"

enum {
	SHAPE_HOSTS,
	SHAPE_RAILS,
	SHAPE_RADIX,
	SHAPE_RATIO,
	SHAPE_MANAGEMENT,
	SHAPE_STORAGE,
	SHAPE_OPTION_COUNT
};

#define SHAPE_OPTIONS                                                                          \
	[SHAPE_HOSTS] = { "hosts", "N", "GPU hosts in the generated tree (default 8)" },       \
	[SHAPE_RAILS] = { "rails", "N", "ports on each of them (default 8)" },                 \
	[SHAPE_RADIX] = { "radix", "N", "ports on each switch (default 64)" },                 \
	[SHAPE_RATIO] = { "oversubscription", "N", "host ports for each uplink (default 1)" }, \
	[SHAPE_MANAGEMENT] = { "management-hosts", "N", "management hosts (default 2)" },      \
	[SHAPE_STORAGE] = { "storage-hosts", "N", "storage hosts (default 2)" }

/* A table of those options alone. */
extern const struct cli_option shape_options[];

/* The tree that they describe. NULL after an error. */
struct fabric *lab_generate(struct cli *cli, const struct arguments *arguments);

#endif
