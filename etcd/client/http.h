/* SPDX-License-Identifier: BSD-2-Clause */
/* One request to one member. */
#ifndef IBTENANT_ETCD_CLIENT_HTTP_H
#define IBTENANT_ETCD_CLIENT_HTTP_H

#include "etcd/client/verdict.h"

/* The one request that is sent without the token. */
#define LOGIN_PATH "auth/authenticate"

struct attempt {
	size_t turn; /* as in struct cluster */
	const char *path;
	const json_t *body; /* its text */
	int64_t timeout;
};

/* Sets either `answer` or `cause`. */
enum verdict http_attempt(struct etcd *etcd, struct attempt attempt, json_t **answer, char *cause);

#endif
