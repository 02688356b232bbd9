/* SPDX-License-Identifier: BSD-2-Clause */
/* The lines of a tenant's evidence that tell what happened to its ports. */
#ifndef IBTENANT_AUDIT_EXPORT_PORT_LINES_H
#define IBTENANT_AUDIT_EXPORT_PORT_LINES_H

#include <jansson.h>

/* An array of them in time order, from the "ports" of report_for_tenant(). */
json_t *port_lines(const json_t *stints);

#endif
