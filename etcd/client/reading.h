/* SPDX-License-Identifier: BSD-2-Clause */
/* One linearizable look at the head and the managers. */
#ifndef IBTENANT_ETCD_CLIENT_READING_H
#define IBTENANT_ETCD_CLIENT_READING_H

#include "etcd/client/client.h"
#include "etcd/format/stored_head.h"

struct store_reading {
	int64_t cluster;
	int64_t revision;
	json_t *managers; /* as in SHARED_MANAGERS */
	bool head_is_new; /* else `stored` is empty, and the known head stands */
	struct stored_head stored;
};

/* False with `problem` set. Clear `reading` either way. */
bool store_read(struct etcd *etcd, const struct stored_head *known, struct store_reading *reading);
void store_reading_clear(struct store_reading *reading);

static inline bool same_bytes(const json_t *a, const json_t *b)
{
	return a == b || json_equal(a, b);
}

#endif
