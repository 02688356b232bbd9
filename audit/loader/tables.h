/* SPDX-License-Identifier: BSD-2-Clause */
/* PKey tables and port states that last as long as a past. Equal ones have equal addresses. */
#ifndef IBTENANT_AUDIT_LOADER_TABLES_H
#define IBTENANT_AUDIT_LOADER_TABLES_H

#include "audit/past/past.h"

const struct port_state *state_keep(struct past *past, const struct port_state *state);
const struct pkeys *table_keep(struct past *past, struct pkeys table);
const struct pkeys *table_join(struct past *past, struct pkeys table, struct pkeys more);
/* Those of `keys` that `others` covers, or with `covered` false, those that it does not. */
const struct pkeys *table_filter(struct past *past, struct pkeys keys, struct pkeys others,
				 bool covered);

#endif
