/* SPDX-License-Identifier: BSD-2-Clause */
/* What `show` says of any partition, be it a tenant or a service. */
#ifndef IBTENANT_CLI_SHOW_PARTITIONS_H
#define IBTENANT_CLI_SHOW_PARTITIONS_H

#include "cli/show/show.h"

/* By showing->name, a name or a key. NULL after an error, which calls it a `noun`. */
const struct partition *show_find_partition(const struct showing *showing, const char *noun);

/* These three return NULL when out of memory. */
json_t *show_partition_json(const struct showing *showing, const struct partition *partition);
json_t *show_member_ports(const struct showing *showing, const struct partition *partition);
/* In the order of their names. */
json_t *show_partitions_of_kind(const struct showing *showing, enum partition_kind kind,
				json_t *(*describe)(const struct showing *,
						    const struct partition *));

/* The full and the limited members of a result of show_partition_json(). */
void show_format_members(struct buf *out, const json_t *partition);

#endif
