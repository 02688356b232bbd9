/* SPDX-License-Identifier: BSD-2-Clause */
/* Whether a link is slower than it should be. The engine's alarm and `diagnose` both ask this. */
#ifndef IBTENANT_POLICY_DEGRADED_H
#define IBTENANT_POLICY_DEGRADED_H

#include "lib/ib/link_rate.h"
#include "policy/decide.h"

struct rated_link {
	const struct decisions *decisions;
	const struct fabric_port *port; /* its first end on their fabric, or NULL */
	const struct link_end *ends;    /* both, a switch's first */
	bool to_endport;
	struct link_rate best; /* that it has run at, if that is known */

	/* Gives link_running_rate() of the link on another port, or none. */
	struct link_rate (*rate_on)(const void *context, const struct fabric_port *port);
	const void *context;
};

/* If it is, appends how: "runs at 1xHDR, but both ends enable 4xHDR". */
bool link_is_degraded(const struct rated_link *link, struct buf *out);

#endif
