/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What one attempt at one URL comes to. Both functions note in `etcd` what it means for the call.
 * A cause holds no times or counts, so that an alarm stays the same while its cause does.
 */
#ifndef IBTENANT_ETCD_CLIENT_VERDICT_H
#define IBTENANT_ETCD_CLIENT_VERDICT_H

#include "etcd/client/client.h"

enum verdict {
	VERDICT_ANSWERED,
	VERDICT_REFUSED,  /* by the cluster, so no other member would say otherwise */
	VERDICT_UNUSABLE, /* this URL is, for now */
	VERDICT_SILENT,   /* it is worth asking again, as during an election */
};

/* `message` is from libcurl's error buffer. */
enum verdict judge_failure(struct etcd *etcd, CURLcode result, const char *message, char *cause);
/* Sets either `answer` or `cause`. */
enum verdict judge_response(struct etcd *etcd, const struct buf *body, json_t **answer,
			    char *cause);

#endif
