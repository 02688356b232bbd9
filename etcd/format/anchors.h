/* SPDX-License-Identifier: BSD-2-Clause */
/* The checkpoints that are kept of one manager's audit log, one on each line. */
#ifndef IBTENANT_ETCD_FORMAT_ANCHORS_H
#define IBTENANT_ETCD_FORMAT_ANCHORS_H

#include <stddef.h>

#include "lib/base/buf.h"

#define ANCHORS_MAX_SIZE ((size_t)1 << 20)

/*
 * Appends to `out`, oldest first, those lines of `text` that are worth keeping: the latest few, and
 * each one after which the log went back or changed its key. What is no signed checkpoint is left
 * out.
 */
void anchors_select(const struct buf *text, struct buf *out);

#endif
