/* SPDX-License-Identifier: BSD-2-Clause */
/* What a link's tables are to hold, and how they compare. */
#ifndef IBTENANT_ENGINE_PORTS_LINK_H
#define IBTENANT_ENGINE_PORTS_LINK_H

#include "audit/record.h"
#include "engine/core/port.h"
#include "lib/ib/pkey.h"
#include "mad/link.h"

/* Wants no more than `allowed`, and nothing new. */
void link_want_at_most(struct link_tables *link, struct pkeys allowed);
void link_want_exactly(struct link_tables *link, struct pkeys pkeys);

bool link_is_as_wanted(const struct link_tables *link);
/* PROBLEM_NONE if it is as wanted, and enforced too. */
enum problem link_problem(const struct link_tables *link);
struct reading link_reading(const struct link_tables *link);

/* As records and messages say it; NULL for PROBLEM_NONE. */
const char *problem_text(enum problem problem);

#endif
