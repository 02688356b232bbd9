/* SPDX-License-Identifier: BSD-2-Clause */
/* The names that a node description gives. A node-name map's text is read in the same way. */
#ifndef IBTENANT_CLI_ENROLL_DESCRIPTION_H
#define IBTENANT_CLI_ENROLL_DESCRIPTION_H

#include "lib/base/arena.h"

/* Of the names that are made from a GUID. */
#define CARD_PREFIX "card-"
#define SWITCH_PREFIX "switch-"

enum naming {
	NAMING_FINE,
	NAMING_FACTORY_DEFAULT,
	NAMING_UNFIT,
	NAMING_SHARED, /* with another device */
	NAMING_TAKEN,  /* by the policy */
};

struct described {
	enum naming naming;
	const char *name;   /* a host's or a switch's; "" unless the naming is fine */
	const char *device; /* "mlx5_0", or NULL. "localhost HCA-1" has one too */
};

/* Both return false when out of memory. */
bool describe_hca(struct arena *arena, const char *text, struct described *out);
bool describe_switch(struct arena *arena, const char *text, struct described *out);

bool is_port_name(const char *word);
/* "mlx5_0", "HCA-1", "ib0" and the like, which name no host. */
bool is_driver_name(const char *word);

#endif
