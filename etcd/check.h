/* SPDX-License-Identifier: BSD-2-Clause */
/* `ibtenant-etcd check`: reads the store once, and changes nothing. */
#ifndef IBTENANT_ETCD_CHECK_H
#define IBTENANT_ETCD_CHECK_H

#include "engine/core/store_options.h"

/* Prints what it holds as JSON, or else an error. Returns whether it could be read. */
bool check_store(const struct store_options *options);

#endif
