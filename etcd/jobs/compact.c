/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Compaction acts on the whole of etcd, and other programs may need their past. So only an etcd
 * that has no keys but ours is compacted. Any other is left to its owner.
 */
#include "etcd/jobs/compact.h"

#include "lib/base/clock.h"

/* Looking for others' keys costs a large etcd some time. */
#define BETWEEN_LOOKS_IF_SHARED HOUR

void compact_if_harmless(struct etcd *etcd)
{
	static int64_t next_look;
	struct answer others = { 0 };
	bool looked;

	if (clock_monotonic() < next_look)
		return;
	looked = etcd_txn(etcd, NULL,
			  json_pack("[oo]", kv_find_outside(true), kv_find_outside(false)), NULL,
			  &others);
	if (looked && !others.pairs.count)
		json_decref(etcd_call(etcd, "kv/compaction",
				      json_pack("{so}", "revision", kv_integer(others.revision))));
	else if (looked || etcd->code == GRPC_PERMISSION_DENIED)
		next_look = clock_monotonic() + BETWEEN_LOOKS_IF_SHARED;
	kv_free_answer(&others);
}
