/* SPDX-License-Identifier: BSD-2-Clause */
/* Gets and renews the token that an etcd with users asks for. */
#ifndef IBTENANT_ETCD_CLIENT_LOGIN_H
#define IBTENANT_ETCD_CLIENT_LOGIN_H

#include "etcd/client/http.h"

/* As http_attempt(), but it logs in first if that is due. */
enum verdict login_attempt(struct etcd *etcd, struct attempt attempt, json_t **answer, char *cause);

#endif
