/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Compaction acts on the whole of etcd, and other programs may need their past. So an etcd that has
 * only our keys is compacted at once. A shared one is left to its owner, or to Kubernetes, until it
 * has used half of the default quota, and even then it keeps its last hour.
 */
#include "etcd/jobs/compact.h"

#include "lib/base/clock.h"
#include "policy/limits.h"

#define CROWDED ((int64_t)(1024 * MEBIBYTE))
#define SPARED HOUR

static struct {
	bool shared;
	/* What etcd was at the last look. */
	int64_t noted_at;
	int64_t cluster;
	int64_t revision;
} self;

static void compact(struct etcd *etcd, int64_t revision)
{
	json_decref(etcd_call(etcd, "kv/compaction",
			      json_pack("{so}", "revision", kv_integer(revision))));
}

static bool is_crowded(struct etcd *etcd)
{
	json_t *status = etcd_call(etcd, "maintenance/status", json_object());
	bool crowded = kv_member_integer(status, "dbSizeInUse") > CROWDED;

	json_decref(status);
	return crowded;
}

void compact_if_harmless(struct etcd *etcd)
{
	struct answer others = { 0 };

	/* Looking for others' keys costs a large etcd some time, so it is done once an hour. */
	if (self.shared && clock_monotonic() < self.noted_at + SPARED)
		return;
	if (etcd_txn(etcd, NULL, json_pack("[oo]", kv_find_outside(true), kv_find_outside(false)),
		     NULL, &others)) {
		if (!others.pairs.count)
			compact(etcd, others.revision);
		else if (self.shared && self.cluster == others.cluster &&
			 self.revision <= others.revision && is_crowded(etcd))
			compact(etcd, self.revision);
		self.shared = others.pairs.count;
		self.noted_at = clock_monotonic();
		self.cluster = others.cluster;
		self.revision = others.revision;
	}
	kv_free_answer(&others);
}
