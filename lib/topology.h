/* SPDX-License-Identifier: BSD-2-Clause */
/* Topology files: what ibnetdiscover prints and ibsim reads. */
#ifndef IBTENANT_LIB_TOPOLOGY_H
#define IBTENANT_LIB_TOPOLOGY_H

#include "lib/diag.h"
#include "lib/fabric.h"

/* Reads ibnetdiscover's default, -g or -p output. NULL after an error, which is in `diags`. */
struct fabric *topology_parse(const char *name, const char *text, size_t size, struct diags *diags);
/* The same from a file or a pipe; "-" is standard input. */
struct fabric *topology_read(const char *path, struct diags *diags);

/* Appends the fabric in a form that ibsim loads. Its first node holds `fabric->sm_guid`, if set. */
void topology_write(const struct fabric *fabric, struct buf *out);

#endif
