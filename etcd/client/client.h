/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Calls to etcd's JSON gateway. A call that gets no answer is made again at the next URL, and may
 * still take effect at the last one, so every request must be safe to repeat.
 *
 * Each thread has a client of its own. It holds the cluster's lock at all times, except while a
 * call waits for the network.
 */
#ifndef IBTENANT_ETCD_CLIENT_CLIENT_H
#define IBTENANT_ETCD_CLIENT_CLIENT_H

#include <curl/curl.h>
#include <pthread.h>

#include "engine/core/store_options.h"
#include "engine/shared/store.h"
#include "etcd/format/kv.h"

/* Room for why an attempt at one URL has failed. */
#define CAUSE_SIZE 340

enum grpc_code {
	GRPC_INVALID_ARGUMENT = 3,
	GRPC_NOT_FOUND = 5,
	GRPC_PERMISSION_DENIED = 7,
	GRPC_OUT_OF_RANGE = 11,
	GRPC_UNAUTHENTICATED = 16,
};

struct login {
	char header[4096];        /* with the token, or "" */
	char refusal[CAUSE_SIZE]; /* "" unless the last login was refused */
	bool is_current;          /* no call has failed since it was accepted */
	int64_t not_before;
};

struct cluster {
	const struct store_options *options;
	char urls[STORE_MAX_URLS][STORE_URL_SIZE];
	size_t count;
	pthread_mutex_t lock;
	struct login login;
	size_t turn;  /* grows with each failure; the URL in use is turn % count */
	int halvings; /* of the size of a transaction, for an etcd with low limits */
	bool staging; /* blobs are going ahead of their head */
};

struct etcd {
	struct cluster *cluster;
	CURL *curl;

	/* Of the last call. */
	size_t member;  /* the URL that answered */
	int code;       /* gRPC's, if etcd refused it */
	bool too_large; /* which is why */
	bool unsure;    /* an attempt got no answer, and may have taken effect or may yet */
	char problem[SHARED_PROBLEM_SIZE];
};

/* It keeps `options`, and leaves the lock held. */
void cluster_open(struct cluster *cluster, const struct store_options *options);
void etcd_open(struct etcd *etcd, struct cluster *cluster);
void etcd_close(struct etcd *etcd);

/* Takes `request`. Returns the answer, or NULL with `problem` set. */
json_t *etcd_call(struct etcd *etcd, const char *path, json_t *request);
/* Takes three arrays, of which the first and the last may be NULL. False with `problem` set. */
bool etcd_txn(struct etcd *etcd, json_t *conditions, json_t *then, json_t *otherwise,
	      struct answer *answer);
/* Sets `problem`, for what was found under the prefix. Returns false. */
bool etcd_blame_data(struct etcd *etcd, const char *format, ...) PRINTF_LIKE(2, 3);

/*
 * Takes `request`, and hands each result of a stream to `take`, under the lock. It returns when the
 * stream fails, when `take` returns false, or when the cluster has turned to another URL.
 */
void etcd_stream(struct etcd *etcd, const char *path, json_t *request,
		 bool (*take)(void *context, const json_t *result), void *context);

#endif
