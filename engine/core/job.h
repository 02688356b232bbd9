/* SPDX-License-Identifier: BSD-2-Clause */
/* One port's part in a round. */
#ifndef IBTENANT_ENGINE_CORE_JOB_H
#define IBTENANT_ENGINE_CORE_JOB_H

#include "engine/core/port.h"
#include "lib/ib/pkey.h"
#include "mad/link.h"
#include "policy/decide.h"

struct job {
	struct tracked_port *port;
	const struct decision *decision;
	struct pkeys target; /* the decision's keys, or what a held port keeps */
	struct link_tables link;
	bool arrived; /* its link came up, or was first seen, in this round */
	bool stuck;   /* a revocation is not confirmed, and the link may be carrying traffic */
};

/* Whether both tables, as last read, let the port use this key. */
static inline bool job_has(const struct job *job, uint16_t pkey)
{
	return pkeys_cover(table_keys(&job->link.own), pkey) &&
	       (!job->link.edge.size || pkeys_cover(table_keys(&job->link.edge), pkey));
}

static inline bool job_has_all(const struct job *job, struct pkeys pkeys)
{
	return pkeys_cover_all(table_keys(&job->link.own), pkeys) &&
	       (!job->link.edge.size || pkeys_cover_all(table_keys(&job->link.edge), pkeys));
}

#endif
