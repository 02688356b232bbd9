/* SPDX-License-Identifier: BSD-2-Clause */
/* Judges a cable's rate, with what we remember of it. */
#include "engine/faults/rates.h"

#include "policy/degraded.h"

static struct link_rate rate_on(const void *cables, const struct fabric_port *port)
{
	const struct cable *cable = cable_on(cables, port);

	return cable ? cable_rate(cable) : (struct link_rate){ 0 };
}

bool rate_is_degraded(const struct cables *cables, const struct decisions *decisions,
		      const struct cable *cable, struct buf *out)
{
	struct rated_link link = {
		.decisions = decisions,
		.port = cable_port(decisions->fabric, &cable->ends[0]),
		.ends = cable->modes,
		.to_endport = cable->endport != 0,
		.best = cable->best,
		.rate_on = rate_on,
		.context = cables,
	};

	return link_mbps(cable_rate(cable)) != cable->accepted_mbps && link_is_degraded(&link, out);
}
