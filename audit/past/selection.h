/* SPDX-License-Identifier: BSD-2-Clause */
/* The ports that names stand for over time: a host keeps its name when its HCA is replaced. */
#ifndef IBTENANT_AUDIT_PAST_SELECTION_H
#define IBTENANT_AUDIT_PAST_SELECTION_H

#include "audit/past/past.h"

struct selected_use {
	struct span span;
	uint16_t pkey; /* in full if only full members count */
};

struct selection {
	bool *parties; /* by number */
	bool *labels;
	struct ARRAY_OF(struct selected_use) uses;
	bool has_unknown; /* a name meant nothing in the period */
};

/*
 * Each item is what `why` takes: a host, host:port, a host list, a GUID, a switch port, a tenant, a
 * lease, a service, a share, a plain partition or "management". With `diags`, a name that meant
 * nothing in the period is an error, and the result is false. Free the selection either way.
 */
bool selection_init(struct selection *selection, const struct past *past, const char *const *items,
		    size_t count, struct diags *diags);
/* One side of an assertion, as statement.sides has them. */
void selection_of_statement(struct selection *selection, const struct past *past,
			    const struct statement *statement, size_t side);
bool selection_has(const struct selection *selection, const struct stint *stint);
void selection_free(struct selection *selection);

#endif
