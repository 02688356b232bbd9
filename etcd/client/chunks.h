/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Values of any size, within etcd's limits on a request. One that is named "NAME-SIZE" lies in the
 * keys FOLDER/NAME-SIZE/00000 and on. Sets of them are JSON objects, as in etcd/format/tree.h.
 */
#ifndef IBTENANT_ETCD_CLIENT_CHUNKS_H
#define IBTENANT_ETCD_CLIENT_CHUNKS_H

#include "etcd/client/client.h"
#include "etcd/format/tree.h"

/* A transaction that needs `values` to be there. The arrays are as for etcd_txn(). */
struct upload {
	const char *folder;
	json_t *values;
	int64_t lease;
	/* The values are blobs, so it must fail if pruning ran between its parts. */
	bool fears_pruning;
	json_t *conditions, *then, *otherwise;
};

/*
 * It is one transaction if that fits, and else the values go ahead. Takes all the JSON. False with
 * `problem` set; `unsure` is then about the last transaction alone.
 */
bool chunks_upload(struct etcd *etcd, struct upload upload, struct answer *answer);
/* Fills in `values`. Returns 0, -ENOENT if a part is missing, or -EIO with `problem` set. */
int chunks_download(struct etcd *etcd, const char *folder, json_t *values);

/* How many operations one transaction may have, with room for a few more. */
size_t chunks_most_operations(const struct etcd *etcd);
/* After a failed call: whether it is worth making again with less in it. */
bool chunks_try_smaller(struct etcd *etcd);

struct blob_fetcher {
	struct fetcher fetcher;
	struct etcd *etcd;
};

struct blob_fetcher blob_fetcher(struct etcd *etcd);

#endif
